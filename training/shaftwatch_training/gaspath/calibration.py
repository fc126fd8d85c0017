"""Sets the test for health to its false-alarm rate, and finds which causes the sensors can tell apart."""

import numpy as np
from msgspec.structs import replace
from scipy import optimize, special
from scipy.sparse.csgraph import connected_components

from shaftwatch.models.gaspath_evidence import Evidence, Pools, length_limit
from shaftwatch.models.gaspath_format import Separation, Spec
from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.scoring import diagnosis_matrix

ALIKE_DEGREES = 12.0  # two models of one engine can differ by nearly this, so a smaller angle proves nothing
ANY_PATTERN_SHARE = 0.1  # of the false alarms, spent on departures in no known direction
FAINTEST = 6.0  # standard deviations at the largest severity; a fainter cause gets no more of the false alarms
HEALTHY_POOLS, PATTERNS = 200_000, 300
NINE_IN_TEN = 1.28


def calibrate(spec: Spec, signatures: Array, random: np.random.Generator) -> Spec:
    """`signatures` is (operating point, cause, sensor)."""
    typical = np.linalg.solve(np.linalg.cholesky(spec.covariance), signatures.mean(axis=0).T).T
    lengths = np.maximum(np.linalg.norm(typical, axis=1), 1e-9)
    directions, strengths = typical / lengths[:, None], lengths * [cause.largest for cause in spec.causes]
    thresholds, pattern_threshold = _thresholds(spec, directions, strengths, random)
    causes = [
        replace(cause, threshold=float(threshold), group=int(group))
        for cause, threshold, group in zip(spec.causes, thresholds, _groups(spec, directions, strengths), strict=True)
    ]
    return replace(spec, causes=causes, pattern_threshold=pattern_threshold)


def widen(spec: Spec, departures: Array, pools: float) -> Spec:
    """Real noise has heavier tails than a Gaussian, so widen it until held-out healthy pools keep the rate.

    An excess that chance could give, among so many independent `pools`, widens nothing.
    """
    allowed = min(spec.false_alarm_rate + np.sqrt(spec.false_alarm_rate / pools), 0.5)
    factor = max(1.0, float(np.quantile(departures, 1 - allowed))) ** 2
    covariance, white = (np.multiply(matrix, factor).tolist() for matrix in (spec.covariance, spec.white))
    return replace(spec, covariance=covariance, white=white)


def separation(spec: Spec, signatures: Array, random: np.random.Generator) -> Separation:
    """Statistical testing of full pools. Each pattern's signature is off by the error that the model allows for."""
    evidence, names = Evidence(spec), [cause.name for cause in spec.causes]
    of_cause = np.array([cause.group for cause in spec.causes])
    groups = [[names[index] for index in np.flatnonzero(of_cause == group)] for group in range(of_cause.max() + 1)]
    outcomes = []
    for index in [None, *range(len(names))]:
        pools = _simulate(spec, signatures, index, random)
        departed, outcome = evidence.departure(pools) > 1, np.zeros(len(pools.counts), dtype=int)
        if departed.any():
            verdicts = evidence.explain(pools.take(departed))
            likeliest = (verdicts.shares * verdicts.named).argmax(axis=1)
            outcome[departed] = np.where(verdicts.known, 1 + of_cause[likeliest], 1 + len(groups))
        outcomes.append(outcome)
    truth = np.repeat(np.arange(len(outcomes)), list(map(len, outcomes)))
    matrix = diagnosis_matrix(truth, np.concatenate(outcomes), len(groups) + 2)
    lengths = np.median(evidence.project(_simulate(spec, signatures, None, random))[2], axis=0)
    least = [(cause.threshold + NINE_IN_TEN) / length for cause, length in zip(spec.causes, lengths, strict=True)]
    return Separation(
        groups,
        ["healthy", *names],
        ["healthy", *map(" or ".join, groups), "unknown"],
        matrix.round(3).tolist(),
        {
            name: round(float(severity), 5) if severity < 0.5 else None
            for name, severity in zip(names, least, strict=True)
        },
    )


def _thresholds(spec: Spec, directions: Array, strengths: Array, random: np.random.Generator) -> tuple[Array, float]:
    """A faint cause gains most from a lower threshold, so it gets more of the false alarms."""
    signed = np.array([cause.kind == "sensor" for cause in spec.causes])
    shares = np.where(signed, 0.25, 1) / np.maximum(strengths, FAINTEST) * np.minimum(strengths / FAINTEST, 1) ** 2
    shares = np.maximum(shares / shares.sum(), 1e-4) * (1 - ANY_PATTERN_SHARE)
    noise = random.standard_normal((HEALTHY_POOLS, directions.shape[1]), dtype=np.float32)
    lengths = np.linalg.norm(noise, axis=1)
    noise, lengths = noise[lengths > 1.2], lengths[lengths > 1.2]
    along = directions.astype(np.float32) @ noise.T
    along[signed] = np.abs(along[signed])

    def thresholds(spend: float) -> tuple[Array, float]:
        chances = np.minimum(spend * spec.false_alarm_rate * np.append(shares / (1 + signed), ANY_PATTERN_SHARE), 0.1)
        return -special.ndtri(chances[:-1]), float(-special.ndtri(chances[-1]))

    def surplus(spend: float) -> float:
        each, pattern = thresholds(spend)
        alarms = (along > each[:, None].astype(np.float32)).any(axis=0)
        alarms |= lengths > length_limit(np.asarray(directions.shape[1]), pattern)
        return float(alarms.sum() / HEALTHY_POOLS - spec.false_alarm_rate)

    return thresholds(optimize.brentq(surplus, 0.1, 100, rtol=0.01))


def _groups(spec: Spec, directions: Array, strengths: Array) -> Array:
    signed = np.array([cause.kind == "sensor" for cause in spec.causes])
    cosines = directions @ directions.T
    alike = np.where(signed | signed[:, None], np.abs(cosines), cosines) > np.cos(np.radians(ALIKE_DEGREES))
    seen = strengths > 1  # a cause that the sensors hardly show is mistaken for health, not for its neighbours
    return np.asarray(connected_components(alike & seen & seen[:, None], directed=False)[1])


def _simulate(spec: Spec, signatures: Array, index: int | None, random: np.random.Generator) -> Pools:
    count, origin = PATTERNS * (10 if index is None else 1), np.zeros(len(spec.sensors))
    at = signatures[random.integers(len(signatures), size=count)]
    deviations = random.multivariate_normal(origin, spec.covariance, count)
    if index is not None:
        cause = spec.causes[index]
        severity = random.uniform(-cause.largest if cause.kind == "sensor" else 0, cause.largest, (count, 1))
        deviations += severity * (at[:, index] + random.multivariate_normal(origin, cause.scatter, count))
    return Pools(deviations, at, np.full(deviations.shape, spec.pool))
