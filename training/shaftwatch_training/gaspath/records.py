"""A history as samples to fit on: which are healthy, and which are labelled with a fault."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shaftwatch.errors import InputError
from shaftwatch.models.gaspath_evidence import Mask
from shaftwatch.models.gaspath_format import Sampling, Signal
from shaftwatch.monitor.diagnosis import State
from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.engine.matching import Engine
from shaftwatch_training.gaspath.options import FitOptions
from shaftwatch_training.gaspath.samples import Samples, record, steady_samples, transient_samples
from shaftwatch_training.gaspath.signals import read_values, sizes, zeros
from shaftwatch_training.history import Table

UNTIMED_STEP_S, UNTIMED_TRANSIENT_STEP_S = 3600.0, 1.0
LAGS_S = (1.5, 6.0)  # around a gas generator's own time constant
IDLE = 0.1  # of a high load
LOWEST_SPEED = 0.78  # of design; under the load that this gives, the engine model's maps do not hold
TOLERANCE, LEAST_TOLERANCE = 0.03, 0.005  # a steady load moves by less than this share of its range, or of itself
MOST_LABELS = 30


@dataclass(frozen=True)
class Records:
    samples: Samples
    conditions: Array  # from true zero, with the lags
    readings: Array
    labels: NDArray[np.str_]  # empty where healthy
    severities: Array | None

    def __len__(self) -> int:
        return len(self.samples)

    def take(self, keep: Mask) -> "Records":
        severities = None if self.severities is None else self.severities[keep]
        return Records(
            self.samples.take(keep), self.conditions[keep], self.readings[keep], self.labels[keep], severities
        )


def plan_sampling(tables: list[Table], load: Signal, options: FitOptions, engine: Engine | None) -> Sampling:
    modelled = np.empty(0)
    if engine:
        modelled = engine.steady({"speed": engine.rated["speed"] * np.array([LOWEST_SPEED, 1])})[load.name] / sizes(
            [load]
        )
    loads = np.concatenate([read_values(table, [load])[:, 0] for table in tables] or [modelled])
    if not (loads > 0).any():
        raise InputError(f"The load, {load.column}, is never above zero. Choose another column with --load.")
    running = modelled[0] if engine else IDLE * np.quantile(loads[loads > 0], 0.95)
    low, high = np.quantile(loads[loads > running] if (loads > running).any() else [running], [0.02, 0.98])
    untimed_s = UNTIMED_TRANSIENT_STEP_S if options.transients else UNTIMED_STEP_S
    period_s = min((record(table, loads, untimed_s).period_s for table in tables), default=untimed_s)
    return Sampling(
        step_s=options.step_s or (period_s if np.isfinite(period_s) else untimed_s),
        settle_s=options.settle_s,
        hold_s=options.hold_s,
        running_load=float(running),
        load_tolerance=float(max(TOLERANCE * (high - low), LEAST_TOLERANCE * high)),
    )


def lags_for(sampling: Sampling, options: FitOptions) -> list[float]:
    return [lag_s * max(1, sampling.step_s) for lag_s in LAGS_S] if options.transients else []


def collect(
    tables: list[Table], conditions: list[Signal], sensors: list[Signal], sampling: Sampling, options: FitOptions
) -> tuple[Records, list[str]]:
    """The samples that have every reading, and notes on what was left out."""
    signals, notes = [*conditions, *sensors], []
    recordings = [record(table, read_values(table, signals), sampling.step_s) for table in tables]
    if tables[0].time_s is None and options.step_s is None:
        notes.append(f"There is no time column, so rows are taken as {sampling.step_s:g} s apart. If not, give --step.")
    if len(conditions) == 1:
        notes.append("There is no ambient condition, so a change of weather may pass for a fault. Add --condition.")
    if options.transients:
        samples = transient_samples(recordings, sampling, len(conditions), lags_for(sampling, options))
    else:
        samples, states = steady_samples(recordings[0], sampling, len(conditions))
        skipped = Counter(states[states != State.WAITING].tolist())
        notes += [f"Left out {count:,} rows: {state.replace('_', ' ')}." for state, count in skipped.items()]
    at, readings = np.hsplit(samples.values + zeros(signals), [len(conditions)])
    labels = np.concatenate([_labels(table, options) for table in tables])[samples.rows]
    if len(kinds := np.unique(labels)) > MOST_LABELS:
        raise InputError(
            f"--label {options.label} has {len(kinds):,} values, over the limit of {MOST_LABELS}. Merge some."
        )
    severities = None
    if options.severity:
        severities = np.concatenate([table.column(options.severity) for table in tables])[samples.rows] / 100
    lost = np.isnan(readings)
    notes += [
        f"Left out {count:,} samples without a reading of {sensor.name}."
        for sensor, count in zip(sensors, lost.sum(axis=0), strict=True)
        if count
    ]
    return Records(samples, np.hstack([at, samples.lags]), readings, labels, severities).take(
        lost.sum(axis=1) == 0
    ), notes


def _labels(table: Table, options: FitOptions) -> NDArray[np.str_]:
    if options.label is None:
        return np.full(len(table), "")
    if (name := table.find(options.label)) in table.labels:
        labels = np.strings.strip(table.labels[str(name)].astype(str))
    else:
        labels = np.array(["" if np.isnan(code) else f"{code:g}" for code in table.column(options.label)])
    labels = np.strings.lower(labels)
    return np.where(np.isin(labels, [word.lower() for word in options.healthy]), "", labels)
