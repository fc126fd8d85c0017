"""The density of a fault class: unit Gaussian noise around a severity that is uniform from none to the largest.

`z` is a whitened pattern, and each `v` a whitened signature at the largest severity. Their last axis is the
sensors, and the others broadcast. The factor (2 pi)^(-m/2), which all classes share, is left out.
"""

import math

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

NODES = 16  # of the quadrature over a pair's second severity
REACH = 4.5  # standard deviations that those nodes cover, either side of the best fit
TINY = 1e-3  # a signature shorter than this is no signature

# The gateway has no scipy. log Phi(-x) + x^2 / 2 is nearly straight in log(1 + x), so a table holds it to 1e-6,
# and a straight line to 0.04 beyond x = 30.
_KNOTS = np.linspace(0, math.log1p(30), 1000)
_TAIL = np.array([math.log(math.erfc(x / math.sqrt(2)) / 2) + x * x / 2 for x in np.expm1(_KNOTS)])


def log_tail(x: Array) -> Array:
    """The logarithm of the chance that a standard normal variable exceeds x."""
    knot = np.log1p(np.abs(x))
    far = np.interp(knot, _KNOTS, _TAIL) - np.maximum(knot - _KNOTS[-1], 0) - x * x / 2
    return np.asarray(np.where(x >= 0, far, np.log1p(-np.exp(far))))


def log_sum(logs: Array, axis: int = -1) -> Array:
    top = logs.max(axis=axis, keepdims=True)
    return np.asarray(np.log(np.exp(logs - top).sum(axis=axis)) + top.squeeze(axis))


def dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("...m,...m->...", a, b))


def single_log_density(z: Array, v: Array) -> Array:
    return _along_line(dot(z, z), dot(z, v), dot(v, v))


def pair_log_density(z: Array, v1: Array, v2: Array) -> Array:
    """Two independent severities: the first in closed form, the second by the midpoint rule where it matters."""
    zz, z1, z2, v11, v12, v22 = (
        dot(a, b)[..., None] for a, b in ((z, z), (z, v1), (z, v2), (v1, v1), (v1, v2), (v2, v2))
    )
    across = np.maximum(v22 - v12**2 / np.maximum(v11, TINY**2), TINY**2)
    first = np.clip((z1 * v22 - z2 * v12) / (np.maximum(v11, TINY**2) * across), 0, 1)
    best = np.clip((z2 - first * v12) / np.maximum(v22, TINY**2), 0, 1)
    low, high = np.maximum(best - REACH / np.sqrt(across), 0), np.minimum(best + REACH / np.sqrt(across), 1)
    second = low + (high - low) * (np.arange(NODES) + 0.5) / NODES
    logs = _along_line(zz - 2 * second * z2 + second**2 * v22, z1 - second * v12, v11)
    return log_sum(logs + np.log((high - low) / NODES))


def _along_line(zz: Array, zv: Array, vv: Array) -> Array:
    length = np.maximum(np.sqrt(vv), TINY)
    t = zv / length
    beyond = np.abs(t - length / 2)  # Phi(L - t) - Phi(-t) is symmetric about L / 2; this side keeps its digits
    near, far = log_tail(beyond - length / 2), log_tail(beyond + length / 2)
    mass = near + np.log(-np.expm1(np.minimum(far - near, -1e-300)))
    return np.asarray((t * t - zz) / 2 + mass + np.log(math.sqrt(2 * math.pi) / length))
