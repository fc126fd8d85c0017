"""The units of gas-path signals. A deviation is a ratio, so temperatures and pressures must count from true zero."""

from typing import NamedTuple

ATMOSPHERE_PA = 101_325.0
PSI_PA = 6894.757
POUND_KG = 0.45359237


class Unit(NamedTuple):
    """In SI, with speeds in rpm, a value is (value + zero) * size."""

    quantity: str
    size: float
    zero: float = 0.0


_PRESSURES = {"Pa": 1.0, "hPa": 1e2, "mbar": 1e2, "kPa": 1e3, "bar": 1e5, "MPa": 1e6, "psi": PSI_PA}
UNITS = {
    "K": Unit("temperature", 1),
    "degC": Unit("temperature", 1, 273.15),
    "degF": Unit("temperature", 1 / 1.8, 459.67),
    "degR": Unit("temperature", 1 / 1.8),
    **{name: Unit("pressure", size) for name, size in _PRESSURES.items()},
    **{name + "g": Unit("pressure", size, ATMOSPHERE_PA / size) for name, size in _PRESSURES.items()},
    "kg/s": Unit("flow", 1),
    "kg/h": Unit("flow", 1 / 3600),
    "t/h": Unit("flow", 1 / 3.6),
    "lb/s": Unit("flow", POUND_KG),
    "lb/h": Unit("flow", POUND_KG / 3600),
    "W": Unit("power", 1),
    "kW": Unit("power", 1e3),
    "MW": Unit("power", 1e6),
    "hp": Unit("power", 745.7),
    "rpm": Unit("speed", 1),
    "Hz": Unit("speed", 60),
    "%": Unit("fraction", 0.01),
}
_SPELLINGS = {
    **{name.lower(): name for name in UNITS},
    **{name.lower() + "a": name for name in _PRESSURES},
    **{"c": "degC", "f": "degF", "r": "degR", "1/min": "rpm", "kg/hr": "kg/h", "lb/hr": "lb/h", "%rh": "%"},
}
_DECORATION = str.maketrans("", "", " ()°º")


def find_unit(text: str | None) -> Unit | None:
    name = _SPELLINGS.get((text or "").lower().translate(_DECORATION))
    return UNITS[name] if name else None


def zero_of(text: str | None) -> float:
    """What to add to a reading so that it counts from true zero."""
    unit = find_unit(text)
    return unit.zero if unit else 0.0


def conversion(source: str | None, target: str | None) -> tuple[float, float] | None:
    """The scale and offset from one unit to the other, or None if there are none. An unstated unit is the other."""
    if not source or not target or source.lower() == target.lower():
        return 1.0, 0.0
    old, new = find_unit(source), find_unit(target)
    if not old or not new or old.quantity != new.quantity:
        return None
    return old.size / new.size, old.zero * old.size / new.size - new.zero
