"""The record that the vibration study runs on: a machine's running samples, joined into one series."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shaftwatch.durations import format_duration
from shaftwatch.errors import InputError
from shaftwatch.simulator.turbine import DAY_S, simulate
from shaftwatch_training.history import ReadOptions, read_history
from shaftwatch_training.predictors.series import Array

PAPER_STEP_S = 7200.0
LEAST_SAMPLES, MOST_SAMPLES = 100, 10_000
RUNNING_SHARE = 0.5  # of the usual top speed
LIVES = ("bearing", "unbalance", "looseness", "rub") * 3


@dataclass(frozen=True, eq=False)
class Record:
    source: str
    unit: str | None
    step_s: float
    speed: Array
    vibration: Array
    notes: list[str]


def simulated_record(seed: int) -> Record:
    """Lives that each end in a trip, so that every part of the split holds normal and faulty running."""
    runs = [simulate(fate, 20 * DAY_S, PAPER_STEP_S, seed * len(LIVES) + life) for life, fate in enumerate(LIVES)]
    speed = np.concatenate([run.speed_rpm for run in runs])
    vibration = np.concatenate([run.vibration_mm for run in runs])
    running = _running(speed, vibration)
    return Record("the simulated turbine", "mm", PAPER_STEP_S, speed[running], vibration[running], [])


def read_record(files: Sequence[Path], options: ReadOptions, step_s: float | None) -> Record:
    history = read_history(list(files), options).measured()
    source, notes = ", ".join(file.name for file in files), list(history.notes)
    if history.interpolated:
        raise InputError(f"{source} holds interpolated values, so no score on it is causal. Export the raw readings.")
    name, vibration = next(iter(history.vibration.items()))
    if len(history.vibration) > 1:
        notes.append(f"The study uses the channel {name}. Choose another with --vibration.")
    running = np.flatnonzero(_running(history.speed, vibration))
    if len(running) < LEAST_SAMPLES:
        raise InputError(
            f"{source} has {len(running)} readings of {name} with the machine running, but the study needs "
            f"{LEAST_SAMPLES}. Give more history, or name the right column with --speed."
        )
    ticks = np.round((history.time_s[running] - history.time_s[0]) / history.period_s)
    every = max(round((step_s or PAPER_STEP_S) / history.period_s), 1)
    if step_s is None and len(np.unique(ticks // every)) < LEAST_SAMPLES:
        every = 1
    kept = running[np.diff(ticks // every, append=np.inf) > 0]  # each step's last reading
    step_s = every * history.period_s
    if len(kept) < LEAST_SAMPLES:
        raise InputError(
            f"{source} gives {len(kept)} running samples of {name} at a step of {format_duration(step_s)}, "
            f"but the study needs {LEAST_SAMPLES}. Give more history, or a shorter --step."
        )
    if len(kept) > MOST_SAMPLES:
        notes.append(f"The study uses the latest {MOST_SAMPLES:,} of {len(kept):,} samples.")
        kept = kept[-MOST_SAMPLES:]
    return Record(f"{name} in {source}", history.units.get(name), step_s, history.speed[kept], vibration[kept], notes)


def _running(speed: Array, vibration: Array) -> NDArray[np.bool_]:
    turning = (speed > 0) & (vibration > 0)
    top_speed = np.percentile(speed[turning], 95) if turning.any() else 0.0
    return np.asarray(turning & (speed >= RUNNING_SHARE * top_speed))
