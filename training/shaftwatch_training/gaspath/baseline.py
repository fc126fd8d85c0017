"""The healthy engine's readings at any operating point. Conditions and readings count from true zero."""

from dataclasses import dataclass, replace

import numpy as np

from shaftwatch.models.gaspath_evidence import Indices, Mask
from shaftwatch.models.gaspath_format import Signal
from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.engine.matching import Engine
from shaftwatch_training.gaspath.signals import sizes
from shaftwatch_training.gaspath.surface import Basis, make_basis

QUADRATIC, MODEL_DEGREE = 2, 4
POINTS = 2000
FOLDS = 10
WILD = 12.0  # robust standard deviations: further out, a reading is a glitch and not noise
LEAST_NOISE = 1e-4

# The region that a baseline from the engine model covers. The second two are relative to design.
ENVELOPE = {"ambient_temperature": (243.0, 323.0), "humidity": (0.0, 1.0)}
RELATIVE_ENVELOPE = {"ambient_pressure": (0.9, 1.06), "output_speed": (0.8, 1.05)}
CORRECTED_SPEEDS = (0.8, 1.04)


@dataclass(frozen=True)
class Baseline:
    basis: Basis
    coefficients: Array  # (term, sensor)
    points: Array  # conditions that cover its region

    def expect(self, conditions: Array) -> Array:
        return self.basis.evaluate(conditions, self.coefficients)

    def deviations(self, conditions: Array, readings: Array) -> Array:
        """NaN outside the region."""
        inside = self.basis.reach(conditions) <= 1
        return np.where(inside[:, None], readings / self.expect(conditions) - 1, np.nan)


def fit_quadratic(conditions: Array, readings: Array) -> Baseline:
    points = conditions[:: -(-len(conditions) // POINTS)]
    return _fit(make_basis(conditions, QUADRATIC), conditions, readings, points)


def model_baseline(
    engine: Engine, conditions: list[Signal], sensors: list[Signal], random: np.random.Generator
) -> Baseline:
    """A quartic through the engine model, so that the gateway has no equations to solve."""
    ranges = ENVELOPE | {
        name: (low * engine.rated[name], high * engine.rated[name]) for name, (low, high) in RELATIVE_ENVELOPE.items()
    }
    around = {signal.name: random.uniform(*ranges[signal.name], POINTS) for signal in conditions[1:]}
    theta = around.get("ambient_temperature", engine.rated["ambient_temperature"]) / engine.rated["ambient_temperature"]
    speed = engine.rated["speed"] * np.sqrt(theta) * random.uniform(*CORRECTED_SPEEDS, POINTS)
    values = engine.steady({"speed": speed, **around}) | around
    points, readings = (
        np.column_stack([values[signal.name] for signal in signals]) / sizes(signals)
        for signals in (conditions, sensors)
    )
    return _fit(make_basis(points, MODEL_DEGREE), points, readings, points)


def scaled_to(baseline: Baseline, deviations: Array) -> Baseline:
    """Takes each sensor's systematic error into the baseline."""
    return replace(baseline, coefficients=baseline.coefficients * (1 + np.median(deviations, axis=0)))


def held_out_deviations(conditions: Array, readings: Array, starts: Indices) -> Array:
    """Each stretch of the history against a quadratic fitted on the rest, so that the baseline's own error shows."""
    deviations = np.empty_like(readings)
    edges = starts[np.arange(1, FOLDS) * len(starts) // FOLDS]
    for rows in np.split(np.arange(len(readings)), edges):
        rest = fit_quadratic(np.delete(conditions, rows, axis=0), np.delete(readings, rows, axis=0))
        deviations[rows] = rest.deviations(conditions[rows], readings[rows])
    return deviations


def plausible(conditions: Array, readings: Array) -> Mask:
    """Leaves out what is far from all the rest, such as a historian's -9999, before it can bend a fit."""
    values = np.hstack([conditions, readings])
    low, high = np.nanquantile(values, [0.02, 0.98], axis=0)
    slack = 2 * (high - low) + 0.1 * np.abs(high)
    return np.asarray(((values >= low - slack) & (values <= high + slack)).all(axis=1) & (readings > 0).all(axis=1))


def tame(deviations: Array) -> Mask:
    distance = np.abs(deviations - np.nanmedian(deviations, axis=0))
    spread = np.maximum(np.nanquantile(distance, 0.8, axis=0) / 1.28, LEAST_NOISE)
    return np.asarray((distance <= WILD * spread).all(axis=1))


def _fit(basis: Basis, conditions: Array, readings: Array, points: Array) -> Baseline:
    """It is the relative error that counts, so each reading is weighted by its own inverse."""
    columns = [basis.solve(conditions, np.ones(len(column)), 1 / column) for column in readings.T]
    return Baseline(basis, np.column_stack(columns), points)
