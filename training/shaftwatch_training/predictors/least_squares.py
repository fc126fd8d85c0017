"""Levenberg-Marquardt, gradient descent and early stopping, for any model that can give its Jacobian."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Literal

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dposv
from threadpoolctl import ThreadpoolController

from shaftwatch_training.predictors.series import Array

Method = Literal["lm", "lm-tenfold", "backprop"]

BLOCK_ROWS = 128  # a block of the Jacobian stays in the processor's cache until it has been multiplied
FIRST_DAMPING = 1e-3
DAMPING_RANGE = (1e-12, 1e10)
FIRST_RATE, LEAST_RATE, MOMENTUM = 0.05, 1e-12, 0.9


@dataclass(frozen=True, eq=False)
class Readout:
    """The last weights, if the errors are exactly linear in them. They can then be solved for with no new pass."""

    basis: Array  # d errors / d those weights
    jacobian: Callable[[Array], Iterable[Array]]  # the whole Jacobian, at weights that differ only in those


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One forward pass. `jacobian` is called only if the step is accepted, and can reuse what the pass computed."""

    errors: Array  # prediction minus target, flat
    jacobian: Callable[[], Iterable[Array]]  # d errors / d weights in consecutive blocks of rows; may be overwritten
    readout: Readout | None = None


@dataclass(frozen=True, eq=False)
class Objective:
    """The weighted mean of the squared errors, plus sum(decay * weights**2)."""

    evaluate: Callable[[Array], Evaluation]
    row_weights: Array | None = None
    decay: Array | float = 0.0
    huber: float | None = None  # beyond this size an error counts linearly, so that spikes do not steer the fit

    def loss(self, weights: Array, errors: Array) -> float:
        with np.errstate(over="ignore", invalid="ignore"):  # a trial step may make a closed loop diverge
            counted = errors if self.huber is None else np.clip(errors, -self.huber, self.huber)
            costs = errors * errors if self.huber is None else counted * (2 * errors - counted)
            total = costs.sum() if self.row_weights is None else costs @ self.row_weights
            loss = float(total / self._total_weight(errors) + (self.decay * weights) @ weights)
        return loss if math.isfinite(loss) else math.inf

    def __call__(self, weights: Array) -> float:
        return self.loss(weights, self.evaluate(weights).errors)

    def linearise(self, weights: Array, at: Evaluation, curvature: bool = True) -> tuple[Array, Array]:
        """Half the loss's gradient, and the lower triangle of half its Gauss-Newton Hessian."""
        scale = self._row_scale(at.errors)
        errors = at.errors if scale is None else at.errors * scale
        share = 1 / self._total_weight(errors)
        gradient, hessian = np.zeros(len(weights)), np.zeros((len(weights), len(weights)), order="F")
        start = 0
        for block in at.jacobian():
            rows = slice(start, start + len(block))
            start = rows.stop
            if scale is not None:
                block *= scale[rows, None]
            gradient += errors[rows] @ block
            if curvature:
                hessian = dsyrk(share, block.T, beta=1.0, c=hessian, lower=True, overwrite_c=True)
        hessian.flat[:: len(weights) + 1] += self.decay
        return share * gradient + self.decay * weights, hessian

    def solve_readout(self, weights: Array, at: Evaluation, damping: float) -> tuple[Array, Evaluation]:
        """Variable projection: fit the linear weights to the others. It saves about a third of the iterations."""
        if (readout := at.readout) is None:
            return weights, at
        last = slice(-readout.basis.shape[1], None)
        part = replace(self, decay=np.broadcast_to(self.decay, len(weights))[last])
        gradient, hessian = part.linearise(weights[last], Evaluation(at.errors, lambda: [readout.basis.copy()]))
        if (step := _damped_step(hessian, gradient, damping)) is None:
            return weights, at
        solved = weights.copy()
        solved[last] += step
        return solved, Evaluation(at.errors + readout.basis @ step, lambda: readout.jacobian(solved))

    def _total_weight(self, errors: Array) -> float:
        return len(errors) if self.row_weights is None else float(self.row_weights.sum())

    def _row_scale(self, errors: Array) -> Array | None:
        weights = self.row_weights
        if self.huber is not None:
            robust = self.huber / np.maximum(np.abs(errors), self.huber)
            weights = robust if weights is None else robust * weights
        return None if weights is None else np.sqrt(weights)


def levenberg_marquardt(objective: Objective, weights: Array, tenfold: bool = False) -> Iterator[Array]:
    """Yield the weights after each accepted step, until no step lowers the loss.

    The damping follows the ratio of real to predicted gain (Nielsen's rule), which wastes fewer trial steps
    than Marquardt's factor of ten. `tenfold` gives his plain recipe, which solves for no readout either.
    """

    def attempt(trial: Array, damping: float) -> tuple[Array, Evaluation, float]:
        at = objective.evaluate(trial)
        if not tenfold:
            trial, at = objective.solve_readout(trial, at, damping)
        return trial, at, objective.loss(trial, at.errors)

    damping = FIRST_DAMPING
    weights, at, loss = attempt(weights, damping)
    if not tenfold:  # on few or noisy rows, a bold first step would overfit before early stopping could act
        damping = max(damping, loss * len(weights) / len(at.errors))
    while math.isfinite(loss):
        gradient, hessian = objective.linearise(weights, at)
        growth = 2.0
        while True:
            step = _damped_step(hessian, gradient, damping)
            if step is not None:
                trial, at, trial_loss = attempt(weights + step, damping)
                if trial_loss < loss:
                    break
            damping *= 10 if tenfold else growth
            growth *= 2
            if damping > DAMPING_RANGE[1]:
                yield weights  # solving for the readout alone may have reached the minimum
                return
        gain_ratio = min((loss - trial_loss) / float(step @ (damping * step - gradient)), 1.0)
        damping = max(damping * (0.1 if tenfold else max(1 / 3, 1 - (2 * gain_ratio - 1) ** 3)), DAMPING_RANGE[0])
        weights, loss = trial, trial_loss
        yield weights


def _damped_step(hessian: Array, gradient: Array, damping: float) -> Array | None:
    damped = hessian.copy(order="F")
    damped.flat[:: len(gradient) + 1] += damping
    _, step, failed = dposv(damped, -gradient, lower=True, overwrite_a=True)
    return None if failed or not np.isfinite(step).all() else np.asarray(step)


def gradient_descent(objective: Objective, weights: Array) -> Iterator[Array]:
    """Batch back-propagation's delta rule with momentum. The rate grows while the loss falls, and halves if not."""
    at = objective.evaluate(weights)
    loss, rate, step = objective.loss(weights, at.errors), FIRST_RATE, np.zeros_like(weights)
    while math.isfinite(loss):
        gradient, _ = objective.linearise(weights, at, curvature=False)
        while True:
            step = MOMENTUM * step - rate * gradient
            at = objective.evaluate(weights + step)
            if (trial_loss := objective.loss(weights + step, at.errors)) < loss:
                break
            rate, step = rate / 2, np.zeros_like(weights)
            if rate < LEAST_RATE:
                return
        weights, loss, rate = weights + step, trial_loss, rate * 1.05
        yield weights


def minimise(
    objective: Objective,
    start: Array,
    validation: Callable[[Array], float] | None = None,
    *,
    method: Method = "lm",
    max_iterations: int = 100,
    patience: int = 6,
) -> Array:
    """The weights with the least validation loss, once `patience` steps in a row have not lowered it."""
    steps = {
        "lm": levenberg_marquardt(objective, start),
        "lm-tenfold": levenberg_marquardt(objective, start, tenfold=True),
        "backprop": gradient_descent(objective, start),
    }[method]
    # One thread is faster on blocks this small, and gives the same weights on any number of cores.
    with _thread_pools().limit(limits=1, user_api="blas"):
        best, least, waited = start, validation(start) if validation else math.inf, 0
        for weights in islice(steps, max_iterations):
            if validation is None:
                best = weights
            elif (loss := validation(weights)) < least:
                best, least, waited = weights, loss, 0
            elif (waited := waited + 1) >= patience:
                break
    return best


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
