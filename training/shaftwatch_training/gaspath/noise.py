"""How a healthy engine's deviations scatter, alone and pooled.

Real errors persist from one sample to the next, so a pool's mean is far less certain than white noise would make
it. Its covariance is therefore measured on pools, and never derived from that of single samples.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from shaftwatch_training.gaspath.baseline import LEAST_NOISE
from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.patterns import noise_of

ASSUMED_PERSISTENCE = 0.1  # the share of the variance that no pooling removes, where no history can tell
TAIL = 1e-3
FEWEST_INDEPENDENT = 4.0


class Noise(NamedTuple):
    pooled: Array  # the covariance of a full pool's mean
    white: Array  # the part of one sample's covariance that averages away
    pools: float  # roughly how many independent pools it was measured on

    def single(self, pool: int) -> Array:
        return self.pooled + self.white * (1 - 1 / pool)


def assumed_noise(sensors: list[str], pool: int) -> Noise:
    total = np.diag(noise_of(sensors) ** 2)
    white = (1 - ASSUMED_PERSISTENCE) * total
    return Noise(total - white + white / pool, white, np.inf)


def measure_noise(deviations: Array, means: Array, pool: int) -> Noise:
    """From single samples and from the means of their pools. A steady offset counts as noise too."""
    floor = LEAST_NOISE**2 * np.eye(deviations.shape[1])
    single, pooled = deviations.T @ deviations / len(deviations) + floor, means.T @ means / len(means) + floor
    pools = _independent_pools(means, len(deviations) / pool)
    # Few pools give poor correlations, which whitening would magnify, so those of single samples steady them.
    ratio = np.sqrt(np.maximum(np.diag(pooled) / np.diag(single), 1 / pool))
    doubt = len(single) ** 2 / (len(single) ** 2 + pools)
    pooled = (1 - doubt) * pooled + doubt * single * np.outer(ratio, ratio)
    # The variances are only estimates, and so are the directions in which they seem smallest.
    pooled *= (special.stdtrit(pools, TAIL) / special.ndtri(TAIL)) ** 2 * (1 + (1 - doubt) * 2 * len(single) / pools)
    return Noise(pooled, excess(single, pooled, 1.0) * pool / max(pool - 1, 1), pools)


def _independent_pools(means: Array, separate: float) -> float:
    """Overlapping pools tell half as much again as `separate` ones, and less if each resembles the next."""
    apart = max(1, round(len(means) / separate))
    kept = (means[apart:] * means[:-apart]).mean(axis=0) / ((means**2).mean(axis=0) + LEAST_NOISE**2)
    likeness = float(np.clip(np.median(kept), 0, 0.9))
    return max(FEWEST_INDEPENDENT, min(len(means), 1.5 * separate) * (1 - likeness) / (1 + likeness))


def excess(covariance: Array, over: Array, times: float) -> Array:
    """What `covariance` has beyond `times` `over`, in the directions where it has more."""
    root = np.linalg.cholesky(over)
    inverse = np.linalg.inv(root)
    sizes, directions = np.linalg.eigh(inverse @ covariance @ inverse.T)
    half = root @ directions * np.sqrt(np.maximum(sizes - times, 0))
    return np.asarray(half @ half.T)
