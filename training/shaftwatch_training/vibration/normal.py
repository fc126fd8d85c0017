"""Fits the normal vibration for each speed, apart from running-in and from faults in the history."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shaftwatch.models.normal import Normal, within

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

RUNNING_SHARE = 0.1  # of the top speed
MOST_ROWS = 40_000  # more rows than this no longer change a curve of a few dozen knots
LEVEL_ROWS = 21  # the window that tells a change of level from noise
LEAST_SPREAD = 0.005
SMOOTH_POWER = 5.0  # away from a resonance, vibration grows no faster than this power of speed
RESONANCE_SHIFT = 0.02  # of the speed


def find_running_speed(speed: Array) -> float:
    """A tenth of the top speed: above a turning gear, and below any idle."""
    known = speed[np.isfinite(speed) & (speed > 0)]
    if not len(known):
        return np.inf
    turning = known[known >= RUNNING_SHARE * np.quantile(known, 0.999)]
    return RUNNING_SHARE * float(np.quantile(turning, 0.95))


def fit_normal(speed: Array, value: Array, running_speed: float, trip: float) -> Normal:
    """Fit to running rows in time order."""
    offset = _offset(value, trip)
    level = np.log(np.maximum(value, 0) + offset)
    top_speed = running_speed / RUNNING_SHARE
    healthy = value <= trip
    for _ in range(2):  # the second pass leaves out the faults that the first one found
        rows = np.flatnonzero(healthy)
        seen = _seen_ranges(speed[rows], top_speed)
        rows = _thinned(rows[within(seen, speed[rows])], speed, top_speed)
        knots = _knots(speed[rows], top_speed)
        curve, noise = _separate(speed[rows], level[rows], knots)
        excess = np.where(within(seen, speed), level - np.interp(speed, knots, curve), np.nan)
        typical, healthy = find_healthy(excess, np.log(trip + offset) - np.median(level[rows]), value > trip)
    spread = np.hypot(_spread(speed[rows], noise, knots), _resonance_spread(knots, curve))
    usual_spread = float(np.median(np.interp(speed[rows], knots, spread)))
    return Normal(
        offset, running_speed, seen, knots.tolist(), (curve + typical).tolist(), spread.tolist(), usual_spread
    )


def find_healthy(excess: Array, trip_excess: float, over_trip: Mask) -> tuple[float, Mask]:
    """The usual level, and the rows that are no part of a fault.

    Faults only add vibration, so the lower half of the levels shows how far a healthy machine wanders.
    A fault reaches back, and on, to where the level was within that wander.
    """
    level = np.nan_to_num(smoothed(excess), nan=np.nanmedian(excess))
    usual = level <= np.quantile(level, 0.8)  # its median is healthy while faults take under 60 % of the history
    for _ in range(5):
        typical = float(np.median(level[usual]))
        wander = max(typical - float(np.quantile(level[usual], 0.16)), LEAST_SPREAD)
        usual = level <= typical + max(4 * wander, 0.25 * trip_excess)
    # Two rows in succession over the limit are a trip, and the three rows either side belong to it.
    tripped = np.convolve(over_trip[1:] & over_trip[:-1], np.ones(8))[3 : 3 + len(level)] > 0
    raised = (level > typical + wander) | tripped
    stretches = np.cumsum(np.diff(raised, prepend=False)) * raised
    healthy = ~np.isin(stretches, stretches[~usual | tripped]) & ~over_trip
    return typical, healthy if healthy.sum() >= 0.2 * len(healthy) else usual


def smoothed(excess: Array, rows: int = LEVEL_ROWS) -> Array:
    """A centred median, for describing history. Nothing that is deployed or scored may use it."""
    return pd.Series(excess).rolling(rows, center=True, min_periods=1).median().to_numpy()


def _thinned(rows: NDArray[np.intp], speed: Array, top_speed: float) -> NDArray[np.intp]:
    """At most about MOST_ROWS. Common speeds give up rows, so that the few from starts and stops stay."""
    if len(rows) <= MOST_ROWS:
        return rows
    _, band, counts = np.unique(np.round(100 * speed[rows] / top_speed), return_inverse=True, return_counts=True)
    return rows[np.random.default_rng(0).random(len(rows)) < MOST_ROWS / len(counts) / counts[band]]


def _offset(value: Array, trip: float) -> float:
    """A tenth of the trip limit, or a few steps of a coarse sensor."""
    distinct, counts = np.unique(value, return_counts=True)
    common = distinct[counts >= max(3, 0.02 * len(value))]
    step = float(np.median(np.diff(common))) if len(common) > 1 else 0.0
    return max(0.1 * trip, min(2 * step, trip))


def _seen_ranges(speed: Array, top_speed: float) -> list[float]:
    """Ranges with enough readings nearby to tell what is normal there."""
    ordered = np.sort(speed)
    reach, margin = 0.05 * top_speed, 0.02 * top_speed
    nearby = np.searchsorted(ordered, ordered + reach, "right") - np.searchsorted(ordered, ordered - reach)
    dense = ordered[nearby >= min(np.clip(0.005 * len(speed), 3, 30), nearby.max())]
    groups = np.split(dense, np.flatnonzero(np.diff(dense) > 2 * reach) + 1)
    return [float(edge) for group in groups for edge in (group[0] - margin, group[-1] + margin)]


def _knots(speed: Array, top_speed: float) -> Array:
    """Close together where readings are many, but never so close that they would fit the tachometer's jitter."""
    ordered = np.sort(speed)
    least_gap, usual_gap = 0.005 * top_speed, np.ptp(speed) / 50
    rows = [0]
    while True:
        nearest, usual = np.searchsorted(ordered, ordered[rows[-1]] + np.array([least_gap, usual_gap]))
        row = max(rows[-1] + 10, nearest, min(usual, rows[-1] + len(speed) // 30))
        if row >= len(speed):
            break
        rows.append(row)
    if np.ptp(speed) >= least_gap:
        rows = [*(rows[:-1] or rows), len(speed) - 1]
    return ordered[rows]


def _hats(position: Array, knots: Array) -> Array:
    """The basis of a curve that is straight between its knots."""
    return np.column_stack([np.interp(position, knots, row) for row in np.eye(len(knots))])


def _separate(speed: Array, level: Array, knots: Array) -> tuple[Array, Array]:
    """Split the level into a curve against speed, a drift in time and noise. Returns the curve and the noise.

    Without the drift, a machine that ran in or degraded at one speed would seem rough at that speed.
    """
    count = len(speed)
    moments = np.linspace(0, count - 1, int(np.clip(count // 15, 2, 24)))
    basis = np.hstack([_hats(speed, knots), _hats(np.arange(count, dtype=float), moments)])
    penalty = np.zeros((basis.shape[1], basis.shape[1]))
    bends, drifts = np.diff(np.eye(len(knots)), 2, axis=0), np.diff(np.eye(len(moments)), axis=0)
    penalty[: len(knots), : len(knots)] = bends.T @ bends + 1e-9 * np.eye(len(knots))
    # What either could explain goes to speed.
    penalty[len(knots) :, len(knots) :] = (
        count / len(moments) * (0.02 * drifts.T @ drifts + 1e-4 * np.eye(len(moments)))
    )
    weights = np.ones(count)
    for _ in range(8):  # Huber's weights, so that spikes count for little
        weighted = basis.T * weights
        fitted = np.linalg.solve(weighted @ basis + penalty, weighted @ level).astype(float)
        noise = level - basis @ fitted
        scale = max(float(np.mean(np.abs(noise))), LEAST_SPREAD)
        weights = 1 / np.maximum(1, np.abs(noise) / (1.5 * scale))
    return fitted[: len(knots)], noise


def _spread(speed: Array, noise: Array, knots: Array) -> Array:
    """Each knot's own spread, drawn towards the overall one where it has few readings."""
    overall = max(float(np.mean(np.abs(noise))), LEAST_SPREAD)
    hats, prior_rows = _hats(speed, knots), 30
    local = (hats.T @ np.abs(noise) + prior_rows * overall) / (hats.sum(axis=0) + prior_rows)
    spread: Array = np.sqrt(np.pi / 2) * np.maximum(local, 0.7 * overall)
    return spread


def _resonance_spread(knots: Array, curve: Array) -> Array:
    """A resonance moves a little from run to run, so the normal is less sure on its flanks."""
    powers = np.abs(np.diff(curve) / np.diff(np.log(knots)))
    steepest = np.maximum(np.append(powers, 0), np.append(0, powers))
    spread: Array = RESONANCE_SHIFT * np.maximum(steepest - SMOOTH_POWER, 0)
    return spread
