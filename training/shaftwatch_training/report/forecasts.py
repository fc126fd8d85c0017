"""Sets each forecast beside what then happened."""

from dataclasses import dataclass

import msgspec
import numpy as np
import pandas as pd

from shaftwatch_training.report.record import Record, Rows
from shaftwatch_training.vibration.normal import Array

LEAST_FORECASTS = 20


class Skill(msgspec.Struct, frozen=True):
    """Errors are mean absolute ones, as a share of that of repeating the last value."""

    forecasts: int
    next_error: float | None  # None where the last value was never wrong
    horizon_error: float | None
    coverage: float  # the share of outcomes inside the 90 % band


@dataclass(frozen=True)
class Steps:
    """The model's running steps. Each forecast stands at the step that made it."""

    rows: Rows  # of the record
    time_s: Array
    value: Array  # as the model makes a step: the last reading, or the mean
    next: Array
    median: Array
    low: Array
    high: Array


def steps_of(record: Record, replayed: pd.DataFrame, scale: float) -> Steps:
    """`replayed` holds one channel's rows, in a unit of which `scale` make one of the model's."""
    replayed = replayed[np.isin(replayed["time"], record.time_s)]
    time_s = replayed["time"].to_numpy()
    rows = np.searchsorted(record.time_s, time_s)
    value = record.value[rows]
    if record.spec.aggregate == "mean":
        firsts = np.minimum(np.searchsorted(record.time_s, time_s - record.spec.step_s + record.period_s / 2), rows)
        sums = np.append(0, np.cumsum(record.value))
        value = (sums[rows + 1] - sums[firsts]) / (rows + 1 - firsts)
    columns = ("forecast_next", "forecast", "forecast_low", "forecast_high")
    return Steps(rows, time_s, value, *(replayed[name].to_numpy() / scale for name in columns))


def score_forecasts(record: Record, steps: Steps) -> Skill | None:
    if len(steps.rows) < LEAST_FORECASTS:
        return None
    spec = record.spec
    soon, late = (_outcomes(steps, ahead_s, spec.step_s) for ahead_s in (spec.step_s, spec.horizon_s))
    known = np.isfinite(late + steps.median)
    if known.sum() < LEAST_FORECASTS:
        return None
    coverage = float(np.mean(((steps.low <= late) & (late <= steps.high))[known]))
    return Skill(int(known.sum()), _error(steps, steps.next, soon), _error(steps, steps.median, late), coverage)


def _outcomes(steps: Steps, ahead_s: float, step_s: float) -> Array:
    """The value this long after each step; NaN if the machine was not running then."""
    due_s = steps.time_s + ahead_s
    later = np.minimum(np.searchsorted(steps.time_s, due_s - step_s / 2), len(due_s) - 1)
    return np.where(np.abs(steps.time_s[later] - due_s) <= step_s / 2, steps.value[later], np.nan)


def _error(steps: Steps, forecast: Array, outcome: Array) -> float | None:
    known = np.isfinite(forecast + outcome)
    ours, last = (float(np.abs(each - outcome)[known].sum()) for each in (forecast, steps.value))
    return ours / last if last > 1e-9 * ours else None
