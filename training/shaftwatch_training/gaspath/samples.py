"""Samples from a history: of steady running, as the gateway would take them, or of recorded transients."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shaftwatch.models.gaspath_evidence import Indices, Mask, Pools, pool
from shaftwatch.models.gaspath_format import Sampling
from shaftwatch.monitor.diagnosis import State
from shaftwatch.monitor.diagnosis_samples import Sampler, Steadiness
from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.history import ReadOptions, Sources, Table, read_table
from shaftwatch_training.history.sources import list_files

GAP_PERIODS = 5  # a longer pause between rows ends a recording
LONGEST_RECORDING_S = 600.0  # a longer one is a log, in which the transients have to be found
FEWEST_MOMENTS = 5


@dataclass(frozen=True)
class Recording:
    """One table's signals. Without a time column, its rows are taken to be a step apart."""

    time_s: Array
    values: Array

    @property
    def period_s(self) -> float:
        gaps = np.diff(self.time_s)
        return float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else np.inf


@dataclass(frozen=True)
class Samples:
    rows: Indices  # the last row of each, counted through all the recordings
    time_s: Array
    values: Array  # (sample, signal)
    lags: Array  # (sample, lag)
    events: Indices | None = None  # the transient that each belongs to

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, keep: Mask | Indices | slice) -> "Samples":
        events = None if self.events is None else self.events[keep]
        return Samples(self.rows[keep], self.time_s[keep], self.values[keep], self.lags[keep], events)

    def starts(self) -> Indices:
        """Where each transient begins. Each steady sample stands alone."""
        return np.flatnonzero(np.diff(self.rows if self.events is None else self.events, prepend=-1))

    def pools(self, deviations: Array, signatures: Array, size: int) -> Pools:
        """A pool for each transient, or for each run of `size` steady samples."""
        if self.events is None:
            return pool(deviations, signatures, size).take(slice(size - 1, None))
        seen, starts = np.isfinite(deviations), self.starts()
        counts = np.add.reduceat(seen.astype(float), starts)
        weights = 1 / np.maximum(counts, 1)
        means = np.add.reduceat(np.nan_to_num(deviations), starts) * weights
        return Pools(means, np.add.reduceat(signatures * seen[:, None], starts) * weights[:, None], counts)


def read_tables(sources: Sources, options: ReadOptions | None, apart: bool) -> list[Table]:
    """Recordings of transients are read apart, since each may count its time from zero."""
    options = options or ReadOptions()
    if apart and not isinstance(sources, pd.DataFrame):
        given = [sources] if isinstance(sources, str | os.PathLike) else sources
        return [read_table(path, options) for source in given for path in list_files([source])]
    return [read_table(sources, options)]


def record(table: Table, values: Array, step_s: float) -> Recording:
    return Recording(np.arange(len(table), dtype=np.float64) * step_s if table.time_s is None else table.time_s, values)


def steady_samples(recording: Recording, sampling: Sampling, conditions: int) -> tuple[Samples, NDArray[np.object_]]:
    """Also gives each row's reason for ending no sample."""
    sampler = Sampler(sampling, conditions, min(recording.period_s, max(sampling.step_s, sampling.settle_s)))
    states = np.full(len(recording.time_s), State.WAITING, dtype=object)
    rows, values = [], np.empty_like(recording.values)
    for row, now_s in enumerate(recording.time_s.tolist()):
        found = sampler.add(now_s, recording.values[row].tolist())
        if isinstance(found, list):
            rows.append(row)
            values[row] = found
        else:
            states[row] = found
    return Samples(np.array(rows, dtype=int), recording.time_s[rows], values[rows], np.empty((len(rows), 0))), states


def transient_samples(
    recordings: Sequence[Recording], sampling: Sampling, conditions: int, lags_s: Sequence[float]
) -> Samples:
    time_s = np.concatenate([recording.time_s for recording in recordings])
    values = np.vstack([recording.values for recording in recordings])
    lags, transients, first = np.zeros((len(time_s), len(lags_s))), [], 0
    for recording in recordings:
        known = np.isfinite(recording.values[:, :conditions]).all(axis=1)
        running = first + np.flatnonzero(known & (recording.values[:, 0] > sampling.running_load))
        first += len(recording.time_s)
        for rows in np.split(running, 1 + np.flatnonzero(np.diff(time_s[running]) > GAP_PERIODS * recording.period_s)):
            if len(rows) >= FEWEST_MOMENTS:
                lags[rows] = np.column_stack([_lag(time_s[rows], values[rows, 0], lag_s) for lag_s in lags_s])
                transients += [rows[part] for part in _transients(time_s[rows], values[rows, 0], sampling)]
    rows = np.concatenate([np.empty(0, dtype=int), *transients])
    events = np.repeat(np.arange(len(transients)), list(map(len, transients)))
    return Samples(rows, time_s[rows], values[rows], lags[rows], events)


def _lag(time_s: Array, load: Array, lag_s: float) -> Array:
    """How far the load has run ahead of a first-order lag on it, as a logarithm. A recording starts steady."""
    steps = zip(np.diff(np.log(load)).tolist(), np.exp(-np.diff(time_s) / lag_s / 2).tolist(), strict=True)
    ahead = accumulate(steps, lambda last, step: (last * step[1] + step[0]) * step[1], initial=0.0)
    return np.fromiter(ahead, float, len(load))


def _transients(time_s: Array, load: Array, sampling: Sampling) -> list[Indices]:
    if time_s[-1] - time_s[0] <= LONGEST_RECORDING_S:
        return [np.arange(len(time_s))]
    steadiness = Steadiness(sampling)
    elapsed_s = np.diff(time_s, prepend=time_s[0] - sampling.settle_s)
    moving = np.flatnonzero([not steady for steady in map(steadiness.update, elapsed_s.tolist(), load.tolist())])
    return [run for run in np.split(moving, 1 + np.flatnonzero(np.diff(moving) > 1)) if len(run) >= FEWEST_MOMENTS]
