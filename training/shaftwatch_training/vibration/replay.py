"""Runs a history through the agent's own monitor."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from shaftwatch.config.machines import Machine, machine_for_replay
from shaftwatch.errors import InputError
from shaftwatch.events import Event
from shaftwatch.models.model import Model
from shaftwatch.monitor.assessment import Assessment
from shaftwatch.monitor.machine import MachineMonitor
from shaftwatch.monitor.pairing import make_judges, pair, scales
from shaftwatch.readings import SPEED, Quality, Reading
from shaftwatch_training.history import History
from shaftwatch_training.vibration.columns import factor, in_model_units, parts_by_column
from shaftwatch_training.vibration.normal import Array

COLUMNS = [
    *("time", "channel", "speed", "vibration", "level", "condition", "trip_probability"),
    *("forecast_next", "forecast", "forecast_low", "forecast_high", "normal_low", "normal", "normal_high"),
]
_TEXT = ("channel", "level", "condition")
_MISSING = Reading.bad(Quality.INVALID, "the history has no good value here")
_PROGRESS_ROWS = 10_000


@dataclass(frozen=True)
class Replay:
    rows: pd.DataFrame  # one a step and channel, with COLUMNS; `time` is in Unix seconds
    events: list[tuple[float, Event]]
    machine: Machine  # its channels give the unit and the trip limit of the rows
    signals: dict[str, Array]  # the readings, in the machine's names and units


def replay(
    model: Model, history: History, site: Machine | None = None, progress: Callable[[float], None] = lambda done: None
) -> Replay:
    """With a site's settings, its limits, delays, units and channel names apply. `progress` gets the share done."""
    if not model.vibration:
        raise InputError("The model has no vibration part. Fit one with `shaftwatch-train fit`.")
    machine = site or _default_machine(model, history)
    monitor, judges = MachineMonitor("replay", machine), make_judges(model, machine)
    monitor.attach(judges)
    signals = _signals(model, history, machine)
    channels = [(name, monitor.channels[name], judge) for name, judge in judges.items()]
    steps = dict.fromkeys(judges, 0)
    rows: list[tuple[object, ...]] = []
    events: list[tuple[float, Event]] = []
    first_s, columns = float(history.time_s[0]), [values.tolist() for values in signals.values()]
    for number, (time_s, *values) in enumerate(zip(history.time_s.tolist(), *columns, strict=True)):
        row = dict(zip(signals, values, strict=True))
        readings = {name: Reading(value) if value == value else _MISSING for name, value in row.items()}
        events += [(time_s, event) for event in monitor.update(time_s - first_s, readings)]
        for name, channel, judge in channels:
            if judge.steps != steps[name]:
                steps[name] = judge.steps
                rows.append((time_s, name, row[SPEED], row[name], channel.level.value, *_numbers(judge.assessment)))
        if number % _PROGRESS_ROWS == 0:
            progress(number / len(history.time_s))
    table = pd.DataFrame(rows, columns=COLUMNS).astype({name: float for name in COLUMNS if name not in _TEXT})
    return Replay(table, events, machine, signals)


def _numbers(assessment: Assessment) -> tuple[object, ...]:
    forecast, normal = assessment.forecast, assessment.normal or (None,) * 3
    if forecast is None:
        return assessment.condition, *(None,) * 5, *normal
    at_horizon = forecast.median[-1], forecast.low[-1], forecast.high[-1]
    return assessment.condition, forecast.trip_probability, forecast.median[0], *at_horizon, *normal


def _default_machine(model: Model, history: History) -> Machine:
    """In the history's own names and units, with the model's trip limits."""
    parts = parts_by_column(model, history)
    units = {name: history.units.get(name) or part.spec.unit for name, part in parts.items()}
    trips = {name: part.spec.trip * factor(name, part.spec.unit, units[name]) for name, part in parts.items()}
    names = dict(zip(parts, parts if len(parts) == 1 else model.vibration, strict=True))
    return machine_for_replay(
        {names[name]: trip for name, trip in trips.items()},
        {SPEED: history.units.get(SPEED), **{names[name]: unit for name, unit in units.items()}},
    )


def _signals(model: Model, history: History, machine: Machine) -> dict[str, Array]:
    """The history in the machine's names and units."""
    signals: dict[str, Array] = {}
    for channel, (name, part) in zip(model.vibration, pair(model, machine).items(), strict=True):
        unit, times = machine.vibration[name].unit, scales(part, machine, name)
        signals[SPEED], signals[name] = in_model_units(model, history, channel, unit, times)
    return signals
