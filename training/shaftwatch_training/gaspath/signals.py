"""Which columns are the load, the other conditions and the sensors, and what their units are."""

import re
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from shaftwatch.errors import InputError
from shaftwatch.models.gaspath_format import Signal
from shaftwatch.models.gaspath_units import UNITS, Unit, conversion, find_unit, zero_of
from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.engine.matching import LOADS, OUTPUTS, SURROUNDINGS, Engine, Values
from shaftwatch_training.gaspath.options import FitOptions
from shaftwatch_training.gaspath.patterns import STEADY_SENSORS
from shaftwatch_training.history import Table
from shaftwatch_training.history.table import is_dead

MOST_CONDITIONS, MOST_SENSORS = 6, 24

# The unit of each name that the engine model knows, where no history says otherwise.
USUAL_UNITS = {
    **dict.fromkeys(["t3", "t4", "t45", "t5", "ambient_temperature"], "K"),
    **dict.fromkeys(["p3", "p45", "p5", "ambient_pressure"], "kPa"),
    **dict.fromkeys(["fuel", "air_flow"], "kg/s"),
    **dict.fromkeys(["speed", "output_speed"], "rpm"),
    "power": "kW",
    "humidity": "%",
}
SYNONYMS = {"fuel_flow": "fuel", "relative_humidity": "humidity"}
# How far a signal's high readings may be from the design point, as a factor, before its unit is doubted.
PLAUSIBLE = {"temperature": 1.3, "speed": 1.5, "pressure": 2.5, "flow": 5.0, "power": 8.0}


def choose_signals(
    table: Table | None, options: FitOptions, engine: Engine | None
) -> tuple[list[Signal], list[Signal]]:
    """The conditions, load first, and the sensors. What is not given is found by the engine model's names."""

    def chosen(given: Sequence[str], usual: Sequence[str], taken: Sequence[Signal] = ()) -> list[Signal]:
        names = {signal.name for signal in taken}
        found = [name for name in usual if name not in names and (table is None or _find(table, name))]
        return [_signal(text, table) for text in given or found]

    loads = ("fuel",) if options.transients else LOADS
    load = chosen([options.load] if options.load else [], loads)[:1]
    conditions = load + chosen(options.conditions, SURROUNDINGS if table else SURROUNDINGS[:2])
    sensors = chosen(options.sensors, OUTPUTS if table else STEADY_SENSORS, conditions)
    columns = f" The columns are {', '.join(table.columns)}." if table else ""
    if not load:
        raise InputError(
            f"No column is named {' or '.join(loads)}. Name the one that sets the load with --load.{columns}"
        )
    if not sensors:
        raise InputError(f"No gas-path sensor was found. Name each with --sensor.{columns}")
    _check_names(conditions, sensors)
    signals = _with_units([*conditions, *sensors], options.units)
    if engine:
        _check_roles(conditions, sensors, loads)
    if table:
        _refuse_dead(table, sensors)
    if engine:
        _check_units(signals, table, engine)
    return signals[: len(conditions)], signals[len(conditions) :]


def read_values(table: Table, signals: Sequence[Signal], optional: Sequence[Signal] = ()) -> Array:
    """A column for each signal, in its unit. An optional signal that the table lacks is all NaN."""
    columns = []
    for signal in signals:
        name = _find(table, signal.column) or _find(table, signal.name)
        if name not in table.columns and signal in optional:
            columns.append(np.full(len(table), np.nan))
            continue
        values, unit = table.column(name or signal.column), table.units.get(name or "")
        if (change := conversion(unit, signal.unit)) is None:
            raise InputError(
                f"The column {name} is in {unit}, which does not convert to {signal.unit}. Correct its header."
            )
        columns.append(np.where(np.isfinite(values), values * change[0] + change[1], np.nan))
    return np.column_stack(columns)


def zeros(signals: Sequence[Signal]) -> Array:
    return np.array([zero_of(signal.unit) for signal in signals])


def sizes(signals: Sequence[Signal]) -> Array:
    """What turns each signal, counted from true zero, into the engine model's unit."""
    return np.array([_unit(signal).size for signal in signals])


def in_usual_units(values: Values, names: Sequence[str]) -> Array:
    """The engine model's results, with a column for each name."""
    return np.column_stack([values[name] / UNITS[USUAL_UNITS[name]].size for name in names])


def _plain(name: str) -> str:
    """Letter case, and what stands between the words, make no difference."""
    plain = "_".join(re.split(r"[\s_-]+", name.lower()))
    return SYNONYMS.get(plain, plain)


def _find(table: Table, name: str) -> str | None:
    return table.find(name) or next((have for have in table.columns if _plain(have) == _plain(name)), None)


def _unit(signal: Signal) -> Unit:
    return find_unit(signal.unit) or UNITS[USUAL_UNITS[signal.name]]


def _signal(text: str, table: Table | None) -> Signal:
    name, _, column = ("", "", text) if table and table.find(text) else text.partition("=")
    name, column = (name.strip(), column.strip()) if column else ("", name)
    if table:
        column = _find(table, column) or column
        table.column(column)
    name = name or column
    name = _plain(name) if _plain(name) in USUAL_UNITS else name
    return Signal(name, column, table.units.get(column) if table else USUAL_UNITS.get(name))


def _check_names(conditions: list[Signal], sensors: list[Signal]) -> None:
    if len(conditions) > MOST_CONDITIONS or len(sensors) > MOST_SENSORS:
        raise InputError(
            f"The limit is {MOST_CONDITIONS} conditions with the load, and {MOST_SENSORS} sensors. Give fewer."
        )
    for words in zip(*((signal.name, signal.column) for signal in [*conditions, *sensors]), strict=True):
        if twice := [word for word in words if words.count(word) > 1]:
            raise InputError(f"{twice[0]} is given twice. Give each signal once: as the load, a condition or a sensor.")


def _refuse_dead(table: Table, sensors: list[Signal]) -> None:
    for sensor in sensors:
        if is_dead(table.column(sensor.column)):
            raise InputError(
                f"{sensor.column} never changes or has no good reading, so it tells nothing. "
                "Name the others with --sensor."
            )


def _with_units(signals: list[Signal], given: Sequence[str]) -> list[Signal]:
    for text in given:
        name, _, unit = (part.strip() for part in text.rpartition("="))
        named = [signal for signal in signals if name.lower() in (signal.name.lower(), signal.column.lower())]
        if not named or not unit:
            names = ", ".join(signal.name for signal in signals)
            raise InputError(f"--unit {text} names no signal. Write NAME=UNIT, with one of {names}.")
        signals = [replace(signal, unit=unit) if signal is named[0] else signal for signal in signals]
    return signals


def _check_roles(conditions: list[Signal], sensors: list[Signal], loads: Sequence[str]) -> None:
    kinds = (
        ("--load", conditions[:1], loads),
        ("--condition", conditions[1:], SURROUNDINGS),
        ("--sensor", sensors, OUTPUTS),
    )
    for option, signals, known in kinds:
        for signal in signals:
            if signal.name not in known:
                raise InputError(
                    f"The engine model cannot take {signal.name} as {option}. "
                    f"Write {option} NAME={signal.column}, where NAME is one of {', '.join(known)}."
                )


def _check_units(signals: list[Signal], table: Table | None, engine: Engine) -> None:
    """Sizes can suggest a unit but not prove one, since gauge and absolute pressures look alike."""
    rated = engine.rated | {
        name: value.item() for name, value in engine.steady({"speed": engine.rated["speed"]}).items()
    }
    wrong, suggestions = [], []
    for signal in signals:
        quantity = UNITS[USUAL_UNITS[signal.name]].quantity
        readings = table.column(signal.column) if table else np.empty(0)
        misfits = {
            name: _misfit(readings, unit, rated[signal.name])
            for name, unit in UNITS.items()
            if unit.quantity == quantity
        }
        unit = find_unit(signal.unit)
        if unit is None or unit.quantity != quantity or _misfit(readings, unit, rated[signal.name]) > 1:
            wrong.append(f"{signal.column} ({signal.unit or 'no unit'})")
            best = min(misfits, key=lambda name: misfits[name] + 0.5 * name.endswith("g"))
            suggestions.append(f"--unit {signal.name}={best}")
    if wrong:
        raise InputError(
            f"The engine model needs each signal's unit, and these are missing or do not suit the engine: "
            f"{', '.join(wrong)}. By their sizes they would be: {' '.join(suggestions)}. Check each before you add it; "
            "a gauge pressure is kPag, barg or psig. If the units are right, check the engine file."
        )


def _misfit(readings: Array, unit: Unit, rated: float) -> float:
    """Over 1 if the readings cannot be of this engine in this unit."""
    readings = readings[np.isfinite(readings)]
    if not len(readings) or unit.quantity not in PLAUSIBLE:
        return 0.0
    high = (np.quantile(readings, 0.95) + unit.zero) * unit.size
    return float(abs(np.log(max(high, 1e-30) / rated)) / np.log(PLAUSIBLE[unit.quantity]))
