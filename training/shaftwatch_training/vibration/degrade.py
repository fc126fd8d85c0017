"""Copies of healthy history with simulated degradation laid over them.

Most histories hold no fault, and a predictor that has seen none forecasts a return to normal just when it matters.
"""

import numpy as np

from shaftwatch_training.vibration.normal import Array, smoothed
from shaftwatch_training.vibration.track import Track

QUICKEST, SLOWEST = 0.5, 20.0  # horizons from a fault's onset to the trip


def degraded_copies(healthy: Track, trip_log: float, horizon: int, rows: int, rng: np.random.Generator) -> list[Track]:
    """Copies with about this many rows in all. Each starts healthy, and ends soon after a trip if it has one."""
    steady = Track(healthy.speed, healthy.centre, healthy.excess - smoothed(healthy.excess, 101))
    copies: list[Track] = []
    while sum(map(len, copies)) < rows:
        lead_in = int(rng.integers(20, 60))
        steps = horizon * np.exp(rng.uniform(np.log(QUICKEST), np.log(SLOWEST)))
        length = lead_in + int(np.clip(1.3 * steps, 2 * horizon, 8 * horizon)) + 5
        base = steady[(rng.integers(len(steady)) + np.arange(length)) % len(steady)]
        progress = np.maximum(np.arange(length) - lead_in, 0) / max(steps, 2.0)
        added = _rise(len(copies), progress, rng) * (trip_log - np.median(base.centre))
        added += np.cumsum(rng.standard_normal(length) * np.minimum(added, 1)) * rng.uniform(0, 0.2) / np.sqrt(horizon)
        excess = base.excess * (1 + np.maximum(added, 0) * rng.uniform(0, 2)) + added  # a failing machine is rougher
        past_trip = np.flatnonzero(base.centre + added > trip_log + 0.15)
        copies.append(
            Track(base.speed, base.centre, excess)[: max(past_trip[0], lead_in) + 3 if len(past_trip) else None]
        )
    return copies


def _rise(number: int, progress: Array, rng: np.random.Generator) -> Array:
    """The share of the way to the trip limit. The kinds take turns, so that a few copies hold them all."""
    kinds: list[Array] = [
        np.expm1(3 * np.minimum(progress, 3)) / np.expm1(3),  # growth that feeds on itself
        progress,  # a ramp
        np.where(progress > 0, rng.uniform(0.1, 0.6), 0.0),  # a step that stays
        rng.uniform(0.2, 0.7) * np.sin(np.pi * np.minimum(progress, 1)) ** 2,  # a swell that passes
    ]
    return kinds[number % len(kinds)]
