"""Units of vibration and speed, converted only where that is exact."""

import math
import re
from typing import NamedTuple

# Spellings, and their size in the first unit of each quantity.
_SIZES = {
    "displacement": {
        "mm millimetre millimetres millimeter millimeters": 1.0,
        "um \N{GREEK SMALL LETTER MU}m micron microns micrometre micrometres micrometer micrometers": 0.001,
        "mil mils thou": 0.0254,
        "in inch inches": 25.4,
        "m": 1000.0,
    },
    "velocity": {
        "mm/s mm/sec": 1.0,
        "um/s \N{GREEK SMALL LETTER MU}m/s": 0.001,
        "in/s in/sec inch/s ips": 25.4,
        "m/s": 1000.0,
    },
    "acceleration": {"m/s2 m/s^2 m/s\N{SUPERSCRIPT TWO}": 1.0, "mm/s2 mm/s^2": 0.001, "g": 9.80665, "mg": 0.00980665},
    "speed": {"rpm r/min rev/min 1/min min-1": 1.0, "krpm": 1000.0, "hz rps rev/s": 60.0, "rad/s": 30 / math.pi},
    "percent": {"% percent pct %rpm": 1.0},
}
_UNITS = {
    spelling: (quantity, size)
    for quantity, sizes in _SIZES.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}
_DETECTORS = {  # peak-to-peak comes first, since it ends in "peak"
    "peak-to-peak": r"(?:peak|pk|p)-?(?:to)?-?(?:peak|pk|p)",
    "peak": r"(?:(?:0|zero)-?(?:to)?-?)?(?:peak|pk)|0-?p",
    "RMS": r"r\.?m\.?s\.?",
}


class Unit(NamedTuple):
    quantity: str  # for a unit that is not in the table, its own spelling: it fits itself alone
    size: float
    detector: str | None


def parse_unit(text: str) -> Unit:
    """Read a unit such as `mm`, `um pp` or `in/s (RMS)`."""
    name = re.sub(r"[\s_,()\[\]]", "", text.casefold())
    for detector, pattern in _DETECTORS.items():
        if found := re.fullmatch(rf"(.*?)-?(?:{pattern})", name):
            return Unit(*_UNITS.get(found[1], (found[1], 1.0)), detector)
    return Unit(*_UNITS.get(name, (name, 1.0)), None)


def conversion(source: str | None, target: str | None) -> float:
    """What a value in `source` is multiplied by to be in `target`. Raises ValueError if nothing is exact.

    A side that names no unit, or no detector, adopts the other's.
    """
    if not source or not target:
        return 1.0
    have, want = parse_unit(source), parse_unit(target)
    if have.detector and want.detector and have.detector != want.detector:
        raise ValueError(f"{have.detector} cannot be converted to {want.detector} without the waveform")
    if not have.quantity or not want.quantity:
        return 1.0
    if have.quantity != want.quantity:
        raise ValueError(f"{source} cannot be converted to {target} exactly")
    return have.size / want.size


def format_value(value: float, unit: str | None) -> str:
    """Four significant digits, and never an exponent for a large value."""
    digits = f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
    return f"{digits} {unit}" if unit else digits
