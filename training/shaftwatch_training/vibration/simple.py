"""The simple forecasters that are blended with the network. Each is a weighted sum of the trend's features."""

import numpy as np

from shaftwatch.models.vibration import TREND_FEATURES
from shaftwatch.monitor.vibration.trend import CENTRE, CENTRE_CHANGE, CENTRE_OFFSET, LAST, MEANS, PAST, RATES
from shaftwatch_training.vibration.normal import Array
from shaftwatch_training.vibration.track import Followed

_UNIT = np.eye(TREND_FEATURES)
# Damped trends: the rates of the quick and the slow mean, and the share of their slope that is carried forward.
TRENDS = ((0.25, 0.03, 0.5), (0.5, 0.15, 0.3))
MOST_TREND_STEPS = 60
LEAST_PAIRS = 30


def fit_centre_forecast(followed: Followed, ahead: list[int]) -> Array:
    """[moment, feature]: the normal at the speed to come. That speed is unknown, so it is forecast too."""
    causes = _UNIT[[CENTRE_OFFSET, CENTRE_CHANGE]]
    slopes = _regress(followed.features, _UNIT[CENTRE], causes, ahead, ridge=1e-9)
    return np.asarray(_UNIT[CENTRE] + np.clip(slopes, -1, [0, 2]) @ causes)


def fit_regression(followed: Followed, ahead: list[int], noise: float) -> Array:
    """[moment, feature]: least squares on this history. It sees only differences, so it never pulls to the normal."""
    last = _UNIT[LAST] + _UNIT[CENTRE]
    causes = np.vstack([_UNIT[MEANS : PAST + 1] - _UNIT[LAST], _UNIT[[CENTRE_OFFSET, CENTRE_CHANGE]]])
    ridge = noise**2 * (0.002 + 5 / len(followed.features))
    return np.asarray(last + _regress(followed.features, last, causes, ahead, ridge) @ causes)


def _regress(features: Array, target: Array, causes: Array, ahead: list[int], ridge: float) -> Array:
    """[moment, cause]: how the target's change follows from the causes. Both are weights on the features."""
    outcome, known = features @ target, features @ causes.T
    slopes = np.zeros((len(ahead), len(causes)))
    for moment, steps in enumerate(ahead):
        if len(outcome) - steps >= LEAST_PAIRS:  # otherwise those of the moment before stay
            before = known[:-steps]
            gram = before.T @ before + ridge * len(before) * np.eye(len(causes))
            slopes[moment:] = np.linalg.solve(gram, before.T @ (outcome[steps:] - outcome[:-steps]))
    return slopes


def simple_forecasters(centre_forecast: Array, ahead: list[int]) -> Array:
    """[forecaster, moment, feature]: the last value, then levels and damped trends above the coming normal."""

    def mean(rate: float) -> Array:
        return np.array(_UNIT[MEANS + RATES.index(rate)])

    def trend(quick: float, slow: float, carried: float) -> Array:
        quick_lag, slow_lag = 1 / quick - 1, 1 / slow - 1
        slope = (mean(quick) - mean(slow)) / (slow_lag - quick_lag)
        return np.asarray(mean(quick) + np.outer(quick_lag + carried * np.minimum(ahead, MOST_TREND_STEPS), slope))

    levels = [_UNIT[LAST], *map(mean, (0.5, 0.25, 0.1, 0.03)), _UNIT[PAST], *(trend(*each) for each in TRENDS)]
    last_value = np.tile(_UNIT[LAST] + _UNIT[CENTRE], (len(ahead), 1))
    return np.array([last_value, *(level + centre_forecast for level in levels)])
