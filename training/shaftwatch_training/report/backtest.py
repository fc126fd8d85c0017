"""Tries a model on history that it was not fitted on, through the agent's own monitor."""

from dataclasses import dataclass, field, replace

import numpy as np

from shaftwatch.durations import format_duration
from shaftwatch.errors import InputError
from shaftwatch.models.model import Model
from shaftwatch.models.vibration import VibrationModel
from shaftwatch.monitor.pairing import pair, scales
from shaftwatch.readings import SPEED
from shaftwatch.units import conversion, format_value
from shaftwatch_training.history import History
from shaftwatch_training.progress import Progress, by_tenths
from shaftwatch_training.report.alarms import LEAST_RUNNING_S
from shaftwatch_training.report.record import Record, make_record, stretches
from shaftwatch_training.report.trial import Trial, make_trial
from shaftwatch_training.vibration.fit import Fit, fit_vibration
from shaftwatch_training.vibration.normal import Array
from shaftwatch_training.vibration.options import FitOptions
from shaftwatch_training.vibration.replay import Replay, replay
from shaftwatch_training.vibration.selection import Ranked
from shaftwatch_training.vibration.steps import LEAST_STEPS, in_ranges

EARLIER_SHARE, LEAST_EARLIER_SHARE = 0.6, 0.25
LEAST_EARLIER_STEPS = LEAST_STEPS + 5  # a few may be lost to slips and stops
LEAST_LATER_STEPS = 30
# These keep the backtest of a long history about as quick as its fit.
MOST_EARLIER_ROWS, MOST_LATER_ROWS, MOST_LATER_STEPS = 400_000, 500_000, 100_000
MODEST_SHARE = 0.25


@dataclass(frozen=True)
class Evidence:
    """All that the report knows about one channel."""

    name: str
    part: VibrationModel  # the model that the report is about
    record: Record
    trial: Trial | None
    doubt: str = ""  # why there is no trial, or why it proves nothing
    ranking: list[Ranked] = field(default_factory=list)
    learnt: slice | None = None  # the record's rows that a backtest's own model was fitted on
    dead: list[str] = field(default_factory=list)  # the machine's channels that have no model


_INTERPOLATED = (
    "The export is interpolated, so each value holds some of the next and any test on it flatters. "
    "Export recorded values."
)


def backtest(fit: Fit, history: History, options: FitOptions, progress: Progress) -> list[Evidence]:
    """The model has seen all of its history. So a second one is fitted on the earlier part, and tried on the rest."""
    history, found = history.measured(), []
    excluded = in_ranges(history, history.time_s, options.exclude)
    for name, channel in fit.channels.items():
        spec = channel.spec
        value = np.where(excluded, np.nan, history.vibration[name] * conversion(history.units.get(name), spec.unit))
        record = make_record(spec, spec.trip, history.period_s, history.time_s, history.speed, value)
        evidence = Evidence(name, channel.model, record, None, _INTERPOLATED * (name in history.drawn), channel.ranking)
        found.append(_tried(evidence, _alone(history, name, value, spec.unit), options, progress))
    return [replace(found[0], dead=history.dead), *found[1:]]


def _alone(history: History, name: str, value: Array, unit: str | None) -> History:
    return replace(history, vibration={name: value}, units={SPEED: history.units.get(SPEED), name: unit}, drawn={})


def _tried(evidence: Evidence, history: History, options: FitOptions, progress: Progress) -> Evidence:
    name, record, spec = evidence.name, evidence.record, evidence.record.spec
    first = _split(record)
    if len(record) - first < LEAST_LATER_STEPS * record.rows_a_step:
        needed = format_duration((LEAST_EARLIER_STEPS + LEAST_LATER_STEPS) * spec.step_s)
        return replace(evidence, doubt=f"The history is too short to hold any back for a test, which needs {needed}.")
    learnt = slice(max(first - max(MOST_EARLIER_ROWS, len(record) - first, round(200 * record.rows_a_step)), 0), first)
    # A kept normal may have been learnt from the later part, so the backtest learns its own.
    options = replace(options, previous=None, trip=spec.trip, false_alarms_a_year=spec.false_alarms_a_year)
    options = replace(options, step_s=spec.step_s, horizon_s=spec.horizon_s, aggregate=spec.aggregate)
    start_s, split_s = record.time_s[[learnt.start, first]]
    progress(f"Backtest of {name}: fitting the earlier part")
    try:
        model = fit_vibration(_between(history, start_s, split_s), options).model
    except InputError as error:
        return replace(evidence, doubt=f"No test model could be fitted on the earlier part of the history: {error}")
    replaying = by_tenths(progress, f"Backtest of {name}: replaying the later part")
    result = replay(model, _between(history, split_s, np.inf), progress=replaying)
    return replace(evidence, trial=make_trial(model.vibration[name], record, result, name, first), learnt=learnt)


def _split(record: Record) -> int:
    """The later part's first row. It moves back, where it can, to take in the whole of a fault or the last trip."""
    least = round(max(LEAST_EARLIER_STEPS * record.rows_a_step, LEAST_EARLIER_SHARE * len(record)))
    first = round(EARLIER_SHARE * len(record))
    wanted = min([first, *record.trips[-1:]])
    for start, end in zip(*stretches(record.fault), strict=True):
        if start <= wanted < end and start > least:
            first = int(start - 2 * record.spec.horizon * record.rows_a_step)
    return max(first, least, len(record) - _most_later_rows(record))


def _most_later_rows(record: Record) -> int:
    """The bound gives way where a modest share of the history is enough for a monthly rate."""
    most, enough = min(MOST_LATER_ROWS, MOST_LATER_STEPS * record.rows_a_step), 1.05 * LEAST_RUNNING_S / record.period_s
    return round(max(most, enough) if enough <= MODEST_SHARE * len(record) else most)


def _between(history: History, start_s: float, end_s: float) -> History:
    rows = slice(*np.searchsorted(history.time_s, [start_s, end_s]))
    vibration = {name: values[rows] for name, values in history.vibration.items()}
    return replace(history, time_s=history.time_s[rows], speed=history.speed[rows], vibration=vibration)


def replayed(model: Model, history: History, result: Replay, fitted: tuple[float, float] | None) -> list[Evidence]:
    """`fitted` is the first and last time of the model's own history, where that is known."""
    found = []
    for name, part in pair(model, result.machine).items():
        per_speed, scale = scales(part, result.machine, name)
        trip, speed, value = result.machine.vibration[name].trip, result.signals[SPEED], result.signals[name]
        record = make_record(
            part.spec, trip / scale, history.period_s, history.time_s, speed / per_speed, value / scale
        )
        if not len(record):
            running = format_value(part.spec.normal.running_speed, part.spec.speed_unit)
            doubt = f"There is no good reading with the machine running, which is from a speed of {running}."
            found.append(Evidence(name, part, record, None, doubt))
            continue
        first, doubt = 0, _INTERPOLATED * history.interpolated
        if fitted and record.time_s[-1] >= fitted[0]:
            first = int(np.searchsorted(record.time_s, fitted[1], "right"))
        if first == len(record):
            first, doubt = 0, "The model was fitted on this history, so these figures flatter it. Replay later history."
        found.append(Evidence(name, part, record, make_trial(part, record, result, name, first), doubt))
    return found
