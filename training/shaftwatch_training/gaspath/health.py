"""Learns the healthy engine from its records: the baseline, and the noise around it."""

from typing import NamedTuple

import numpy as np

from shaftwatch.errors import InputError
from shaftwatch.models.gaspath_format import Signal
from shaftwatch_training.gaspath.baseline import (
    Baseline,
    fit_quadratic,
    held_out_deviations,
    plausible,
    scaled_to,
    tame,
)
from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.noise import Noise, measure_noise
from shaftwatch_training.gaspath.options import FitOptions
from shaftwatch_training.gaspath.records import Records

FEWEST_POOLS, FEWEST_SAMPLES, FEWEST_TRANSIENTS = 10, 100, 10
TRIMMINGS = 3


class Health(NamedTuple):
    baseline: Baseline
    noise: Noise
    pool: int
    records: Records | None = None
    deviations: Array = np.empty(0)  # of those records, held out


def learn_health(
    records: Records, modelled: Baseline | None, sensors: list[Signal], options: FitOptions, notes: list[str]
) -> Health:
    """Without a `modelled` baseline, a quadratic is fitted. What is left out is added to `notes`."""
    healthy = records.take(records.labels == "")
    _require_enough(healthy, options, notes)
    _require_ratios(healthy, sensors)
    kept = _without_glitches(healthy, modelled)
    if len(kept) < len(healthy):
        beyond = ", or beyond the engine model's range" if modelled else ""
        notes.append(f"Left out {len(healthy) - len(kept):,} samples with wild readings{beyond}.")
    _require_enough(kept, options, notes, share=0.8)
    at, readings = kept.conditions, kept.readings
    if modelled:
        baseline = scaled_to(modelled, modelled.deviations(at, readings))
        deviations = baseline.deviations(at, readings)
    else:
        baseline, deviations = fit_quadratic(at, readings), held_out_deviations(at, readings, kept.samples.starts())
    inside = np.asarray(np.isfinite(deviations).all(axis=1))
    kept, deviations = kept.take(inside), deviations[inside]
    _require_enough(kept, options, [*notes, "Its conditions must also recur, so that the baseline can be tested."], 0.5)
    pool = len(kept) // len(kept.samples.starts()) if options.transients else options.pool
    means = kept.samples.pools(deviations, deviations[:, None], pool).deviations
    return Health(baseline, measure_noise(deviations, means, pool), pool, kept, deviations)


def _without_glitches(healthy: Records, modelled: Baseline | None) -> Records:
    kept = healthy.take(plausible(healthy.conditions, healthy.readings))
    if modelled:
        kept = kept.take(modelled.basis.reach(kept.conditions) <= 1)
    for _ in range(TRIMMINGS):
        if len(kept):
            baseline = modelled or fit_quadratic(kept.conditions, kept.readings)
            kept = kept.take(tame(baseline.deviations(kept.conditions, kept.readings)))
    return kept


def _require_enough(healthy: Records, options: FitOptions, notes: list[str], share: float = 1.0) -> None:
    count = len(healthy.samples.starts())
    needed = FEWEST_TRANSIENTS if options.transients else max(FEWEST_SAMPLES, FEWEST_POOLS * options.pool)
    if count < share * needed:
        kind = "transients" if options.transients else "samples of steady running"
        remedy = " Rows count as healthy if their label is empty or is named by --healthy." if options.label else ""
        raise InputError(
            f"The history has {count} usable healthy {kind}, but a fit needs {needed}. "
            f"Give more history.{remedy} {' '.join(notes)}".strip()
        )


def _require_ratios(healthy: Records, sensors: list[Signal]) -> None:
    for sensor, readings in zip(sensors, healthy.readings.T, strict=True):
        if np.ptp(readings) == 0:
            raise InputError(f"{sensor.column} never changes while the machine runs. Name the others with --sensor.")
        if np.quantile(readings, 0.1) <= 0:
            raise InputError(
                f"{sensor.column} is often zero or less while the machine runs, so it has no relative deviation. "
                f"Name the others with --sensor, or state a unit such as degC or barg with --unit {sensor.name}=UNIT."
            )
