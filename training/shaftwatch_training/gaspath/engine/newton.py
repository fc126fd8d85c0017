"""Newton's method on many small systems at once."""

from collections.abc import Callable

import numpy as np

from shaftwatch.errors import ShaftwatchError
from shaftwatch_training.gaspath.engine.gas import Array

TOLERANCE = 1e-9
PROBE = 1e-7
LONGEST_STEP = 0.3  # the unknowns are logarithms
MAX_STEPS = 40


class NotConverged(ShaftwatchError):
    """The engine has no operating point under some of the conditions asked for."""


def find_roots(residuals: Callable[[Array], Array], start: Array) -> Array:
    """Solve every column of `start`. One that does not converge is an error: dropping it would bias a study."""
    x = start
    with np.errstate(all="ignore"):
        for _ in range(MAX_STEPS):
            errors = residuals(x)
            if np.all(np.abs(errors) < TOLERANCE) or not np.isfinite(errors).all():
                break
            slopes = np.stack([(residuals(x + PROBE * axis[:, None]) - errors) / PROBE for axis in np.eye(len(x))])
            try:
                step = np.linalg.solve(slopes.T, errors.T[..., None])[..., 0].T
            except np.linalg.LinAlgError:
                break
            x = x - step / np.maximum(1, np.abs(step).max(axis=0) / LONGEST_STEP)
    if not np.all(np.abs(errors) < TOLERANCE):
        raise NotConverged("The engine model found no operating point.")
    return x
