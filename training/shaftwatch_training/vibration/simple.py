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
    centre = followed.features[:, CENTRE]
    causes = followed.features[:, [CENTRE_OFFSET, CENTRE_CHANGE]]
    weights, slopes = np.tile(_UNIT[CENTRE], (len(ahead), 1)), np.zeros(2)
    for row, steps in zip(weights, ahead, strict=True):
        if len(centre) - steps >= LEAST_PAIRS:  # otherwise those of the moment before
            known = causes[:-steps]
            changes = centre[steps:] - centre[:-steps]
            slopes[:] = np.linalg.solve(known.T @ known + 1e-6 * np.eye(2), known.T @ changes)
        row[[CENTRE_OFFSET, CENTRE_CHANGE]] = np.clip(slopes, -1, [0, 2])
    return weights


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
