"""From pooled deviations to verdicts: is the engine healthy, and if not, what is the cause and how bad is it?

Arrays have a row for each pool. Later axes are named where they appear.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaftwatch.models.gaspath_density import Array, dot, log_sum, pair_log_density, single_log_density
from shaftwatch.models.gaspath_format import Spec

Mask = NDArray[np.bool_]
Indices = NDArray[np.int64]

# Prior weights, against 1 for each fault of the engine.
SENSOR_PRIOR, PAIR_PRIOR, HEALTHY_PRIOR = 0.25, 0.25, 0.25
# Fouling is the commonest fault. It costs flow, and up to this share of that in efficiency. Without a class of its
# own, that mixture passes for a clogged inlet.
FOULING_PRIOR, FOULING_RATIO = 3.0, 0.4
# One severity in twenty is taken from a wider range, so that a large fault is still recognised.
WIDE_SHARE, WIDE_FAULT, WIDE_SENSOR = 0.05, 5.0, 20.0
MISFIT = 3.1  # the normal deviate of the fit beyond which a pattern is unknown: 0.1 % of known ones
RIVAL = 1 / 3  # another explanation is named too if it has this share of the best one's probability
BOTH = 0.8  # the probability from which two causes are stated together,
CLEAR = 4.0  # if each severity is this many standard deviations from none
SEVERITY_RIDGE = 0.25**-2  # keeps the severity of a cause that no sensor shows finite


class Pools(NamedTuple):
    deviations: Array  # (pool, sensor): the mean over the pool's samples
    signatures: Array  # (pool, cause, sensor), for each unit of severity
    counts: Array  # (pool, sensor): the samples in that mean

    def take(self, rows: Mask | slice) -> "Pools":
        return Pools(*(part[rows] for part in self))


class Verdicts(NamedTuple):
    """For pools that are not healthy."""

    known: Mask  # some class fits the pattern
    named: Mask  # (pool, cause)
    together: Mask  # both named causes are present, not just one of those named
    probability: Array  # that this statement is true
    shares: Array  # (pool, cause): the probability that each is present
    severity: Array  # (pool, cause)
    severity_sd: Array


class _Fit(NamedTuple):
    log_density: Array  # (pool, class)
    misfit: Array  # (pool, class): relative to its limit
    severity: Array  # (pool, class, cause)
    variance: Array


def pool(deviations: Array, signatures: Array, size: int) -> Pools:
    """Each sample pooled with those before it. A sensor is left out where its latest reading is missing."""
    seen = np.isfinite(deviations)

    def total(values: Array) -> Array:
        sums = np.cumsum(values, axis=0, dtype=float)
        sums[size:] -= sums[:-size].copy()
        return sums

    counts = total(seen.astype(float)) * seen
    weights = seen / np.maximum(counts, 1)
    return Pools(
        total(np.nan_to_num(deviations)) * weights, total(signatures * seen[:, None]) * weights[:, None], counts
    )


def length_limit(dimensions: Array, deviate: float) -> Array:
    """The length that unit noise exceeds as rarely as a normal variable exceeds `deviate` (Wilson and Hilferty)."""
    dimensions = np.maximum(dimensions, 1)
    return np.asarray(np.sqrt(dimensions * (1 - 2 / 9 / dimensions + deviate * np.sqrt(2 / 9 / dimensions)) ** 3))


class Evidence:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        causes = spec.causes
        self._full, self._white = np.array(spec.covariance), np.array(spec.white)
        self._scatter = np.array([cause.scatter for cause in causes])
        self._largest = np.array([cause.largest for cause in causes])
        self._thresholds = np.array([cause.threshold for cause in causes])
        self._signed = np.array([cause.kind == "sensor" for cause in causes])
        pairs = [*spec.pairs, *filter(None, [spec.fouling])]
        self._classes = [np.arange(len(causes))[:, None], *([np.array(pairs)] if pairs else [])]
        self._members = np.vstack([np.eye(len(causes), dtype=bool)[kind].any(axis=1) for kind in self._classes])
        self._alike = np.array([[one.group == other.group for other in causes] for one in causes])
        self._covers = self._members @ self._alike  # (class, cause): the class speaks for that cause's group
        if spec.fouling:
            self._covers[-1] = self._alike[spec.fouling[0]]
        pair_priors = [PAIR_PRIOR] * len(spec.pairs) + [FOULING_PRIOR] * bool(spec.fouling)
        self._log_prior = np.log([*np.where(self._signed, SENSOR_PRIOR, 1), *pair_priors])

    def project(self, pools: Pools) -> tuple[Array, Array, Array]:
        """In standard deviations: the pattern along each signature, its length, and each signature's length."""
        z, v, _ = _whiten(self._covariance(pools.counts), pools.deviations, pools.signatures)
        lengths = np.maximum(np.sqrt(dot(v, v)), 1e-9)
        along = dot(v, z[:, None]) / lengths
        return np.where(self._signed, np.abs(along), along), np.sqrt(dot(z, z)), lengths

    def departure(self, pools: Pools) -> Array:
        """The test for health. A healthy engine exceeds 1 at the model's false-alarm rate."""
        along, length, _ = self.project(pools)
        limit = length_limit((pools.counts > 0).sum(axis=1), self._spec.pattern_threshold)
        return np.asarray(np.maximum((along / self._thresholds).max(axis=1), length / limit))

    def explain(self, pools: Pools) -> Verdicts:
        covariance = self._covariance(pools.counts)
        z, v, log_scale = _whiten(covariance, pools.deviations, pools.signatures)
        fits = [self._fit(pools, covariance, classes, z, v) for classes in self._classes]
        fit = _Fit(*(np.concatenate(parts, axis=1) for parts in zip(*fits, strict=True)))
        logs = fit.log_density + self._log_prior
        healthy = math.log(HEALTHY_PRIOR) - dot(z, z) / 2 - log_scale
        posterior = np.exp(logs - log_sum(np.column_stack([logs, healthy]))[:, None])

        weights = np.where(self._members, logs[:, :, None], -np.inf)  # of the classes, were each cause present
        weights = np.exp(weights - weights.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        severity = (weights * fit.severity).sum(axis=1)
        variance = (weights * (fit.variance + (fit.severity - severity[:, None]) ** 2)).sum(axis=1)

        visible = np.abs(pools.signatures).max(axis=2) > 0
        named, together, probability = self._name(posterior, severity / np.sqrt(variance), visible)
        known = (fit.misfit[np.arange(len(logs)), logs.argmax(axis=1)] <= 1) & named.any(axis=1)
        return Verdicts(known, named, together, probability, posterior @ self._members, severity, np.sqrt(variance))

    def _covariance(self, counts: Array) -> Array:
        """A sensor that is left out gets unit variance, and its deviation and signatures are zero."""
        shared = np.clip(np.maximum(counts[:, :, None], counts[:, None, :]), 1, self._spec.pool)
        covariance = self._full + self._white * (1 / shared - 1 / self._spec.pool)
        return np.where(_both(counts > 0), covariance, np.eye(len(self._full)))

    def _fit(self, pools: Pools, covariance: Array, classes: Indices, z: Array, v: Array) -> _Fit:
        """`classes` has a row of one or two causes for each. A signature's error counts by its fitted severity."""
        rough = _severities(z[:, None], v[:, classes])[0]
        scatter = np.einsum("pkj,kjab->pkab", rough**2, self._scatter[classes]) * _both(pools.counts > 0)[:, None]
        z, v, log_scale = _whiten(
            covariance[:, None] + scatter, pools.deviations[:, None], pools.signatures[:, classes]
        )
        severity, variance = _severities(z, v)
        signed = self._signed[classes]
        severity = np.where(signed, severity, np.maximum(severity, 0))
        rest = z - (severity[..., None] * v).sum(axis=-2)
        freedom = (pools.counts > 0).sum(axis=1, keepdims=True) - classes.shape[1]

        def log_density(stretch: Array | float) -> Array:
            largest = np.tile(self._largest[classes] * stretch, (len(z), 1, 1))
            if self._spec.fouling and classes.shape[1] == 2:  # it is the last pair
                largest[:, -1, 1] = FOULING_RATIO * severity[:, -1, 0]
            ends = v * largest[..., None]
            start = z + (ends * signed[..., None]).sum(axis=-2)  # a sensor's range begins at minus its largest
            spans = np.moveaxis(ends * (1 + signed[..., None]), -2, 0)
            return single_log_density(start, *spans) if len(spans) == 1 else pair_log_density(start, *spans)

        usual = log_density(1.0) + math.log(1 - WIDE_SHARE)
        wide = log_density(np.where(signed, WIDE_SENSOR, WIDE_FAULT)) + math.log(WIDE_SHARE)
        places = np.eye(len(self._signed))[classes]
        return _Fit(
            np.logaddexp(usual, wide) - log_scale,
            np.sqrt(dot(rest, rest)) / length_limit(freedom, MISFIT),
            np.einsum("pkj,kjc->pkc", severity, places),
            np.einsum("pkj,kjc->pkc", variance, places),
        )

    def _name(self, posterior: Array, sizes: Array, visible: Mask) -> tuple[Mask, Mask, Array]:
        """The likeliest cause, with those that look like it and any close rival; or a pair, if both are clear.

        `sizes` are the severities in their own standard deviations. A bias in a lost sensor is not `visible`.
        """
        rows = np.arange(len(posterior))
        chances = posterior @ self._covers
        best = chances.argmax(axis=1)
        rivals = (posterior * ~self._covers.T[best]) @ self._covers > RIVAL * chances[rows, best, None]
        named = (self._alike[best] | rivals) & visible & (self._signed | (sizes > 0))
        top = self._members[posterior.argmax(axis=1)]
        both = (posterior * (top.astype(int) @ self._members.T == 2)).sum(axis=1)
        together = (both >= BOTH) & ((top & (np.abs(sizes) > CLEAR)).sum(axis=1) == 2)
        either = (posterior * (named @ self._members.T)).sum(axis=1)
        return np.where(together[:, None], top, named), together, np.where(together, both, either)


def _both(seen: Mask) -> Mask:
    return seen[:, :, None] & seen[:, None, :]


def _whiten(covariance: Array, pattern: Array, signatures: Array) -> tuple[Array, Array, Array]:
    """Also gives the logarithm of the volume that whitening shrinks to 1."""
    root = np.linalg.cholesky(covariance)
    inverse = np.linalg.inv(root)
    log_scale = np.log(np.diagonal(root, axis1=-2, axis2=-1)).sum(axis=-1)
    return (inverse @ pattern[..., None])[..., 0], signatures @ inverse.mT, log_scale


def _severities(z: Array, v: Array) -> tuple[Array, Array]:
    """Least-squares severities and their variances."""
    covariance = np.linalg.inv(v @ v.mT + SEVERITY_RIDGE * np.eye(v.shape[-2]))
    return (covariance @ v @ z[..., None])[..., 0], np.diagonal(covariance, axis1=-2, axis2=-1)
