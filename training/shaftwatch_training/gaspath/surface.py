"""Full polynomials in the operating conditions, which hold the baseline and the signatures."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from shaftwatch.models.gaspath_evidence import Indices
from shaftwatch_training.gaspath.engine.gas import Array

RIDGE = 1e-7  # for each sample; it settles the terms that the samples leave open
MARGIN, LEAST_MARGIN = 0.1, 0.003  # a condition may pass its range by this share of the range, or of its value
LEVERAGE_MARGIN = 2.0


@dataclass(frozen=True)
class Basis:
    """The terms of a polynomial, and the region in which the samples pin it down."""

    centre: Array
    gain: Array  # 1 over half the range, and 0 for a condition that never varied
    half_width: Array  # of the region's box
    factors: Indices  # (term, degree): 0 picks the constant 1, and k the k-th condition
    leverage: Array  # (term, term): terms times this are shorter than 1 within the region

    def terms(self, conditions: Array) -> Array:
        scaled = np.column_stack([np.ones(len(conditions)), (conditions - self.centre) * self.gain])
        return np.asarray(scaled[:, self.factors].prod(axis=2))

    def reach(self, conditions: Array) -> Array:
        """Over 1 outside the box, and also inside it at a combination unlike any sample, such as hot and full load."""
        box = (np.abs(conditions - self.centre) / self.half_width).max(axis=1)
        return np.asarray(np.maximum(box, np.linalg.norm(self.terms(conditions) @ self.leverage, axis=1)))

    def solve(self, conditions: Array, targets: Array, weights: Array | None = None, ridge: float = RIDGE) -> Array:
        """Least squares for `targets` = `weights` * polynomial, with the coefficients along the first axis."""
        terms = self.terms(conditions) if weights is None else self.terms(conditions) * weights[:, None]
        normal = terms.T @ terms
        penalty = ridge * normal[0, 0] * np.diag(np.arange(len(normal)) > 0)
        solution = np.linalg.solve(normal + penalty, terms.T @ targets.reshape(len(terms), -1))
        return solution.reshape(len(normal), *targets.shape[1:])

    def evaluate(self, conditions: Array, coefficients: Array) -> Array:
        return np.tensordot(self.terms(conditions), coefficients, 1)


def make_basis(conditions: Array, degree: int) -> Basis:
    centre, span = (conditions.max(axis=0) + conditions.min(axis=0)) / 2, np.ptp(conditions, axis=0)
    varied = span > 1e-5 * np.abs(centre)
    gain = varied * 2 / np.where(varied, span, 1)
    half_width = span / 2 + np.maximum(np.maximum(MARGIN * span, LEAST_MARGIN * np.abs(centre)), 1e-9)
    factors = np.array(list(combinations_with_replacement(range(1 + len(centre)), degree)))
    terms = Basis(centre, gain, half_width, factors, np.empty(0)).terms(conditions)
    leverage = np.linalg.inv(np.linalg.cholesky(terms.T @ terms + RIDGE * len(terms) * np.eye(len(factors)))).T
    longest = np.linalg.norm(terms @ leverage, axis=1).max()
    return Basis(centre, gain, half_width, factors, leverage / (LEVERAGE_MARGIN * longest))
