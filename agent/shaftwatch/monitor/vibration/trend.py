"""The running features of a channel. Training and the gateway both compute them here.

`excess` is a reading's log ratio to the normal for its speed, and `centre` is that normal in log.
"""

import math
from collections import deque

RATES = (0.5, 0.25, 0.15, 0.1, 0.03)  # of the exponential means that the forecasters start from
BASE = 1  # the network predicts each step's surprise against the mean at this place in RATES
MOST_SURPRISE = 8.0  # in scales: keeps the tanh layer's inputs in range

# The places in `Trend.features`.
LAST, MEANS = 0, 1
PAST = MEANS + len(RATES)
CENTRE, CENTRE_OFFSET, CENTRE_CHANGE, SCALE, NETWORK_INPUTS = range(PAST + 1, PAST + 6)


class Despiker:
    """The median of the last three values, so that one alone counts for nothing."""

    def __init__(self) -> None:
        self.values: deque[float] = deque(maxlen=3)

    def add(self, value: float) -> float:
        """The lower of the first two."""
        self.values.append(value)
        return sorted(self.values)[(len(self.values) - 1) // 2]


class Trend:
    def __init__(self, horizon: int, noise: float) -> None:
        self._past_rate = min(1.2 / horizon, 0.2)
        self._noise = self._roughness = noise
        self._despiker = Despiker()
        self.count = 0
        self.means = [0.0] * len(RATES)
        self.level = 0.0  # the excess now, without spikes
        self.past = 0.0  # the excess about a horizon ago
        self.surprise = 0.0  # of the latest step, in scales
        self.scale = 1.2 * noise
        self.jitter = noise  # like the scale, but from step to step, so that a steady rise is not taken for noise
        self.features: list[float] = []
        self._despiked = self._centre = self._usual_centre = 0.0

    @property
    def ceiling(self) -> float:
        """The most that the last readings support, in log. A forecast above it leans on one spike."""
        return max(self._despiked, self.level) + max(self._centre, self._usual_centre)

    def add(self, excess: float, centre: float) -> None:
        self.count += 1
        if self.count == 1:
            self.means, self._centre = [excess] * len(RATES), centre
        else:
            self.jitter += 0.05 * (max(0.75 * abs(excess - self.features[LAST]), 0.5 * self._noise) - self.jitter)
        young = 1 / self.count  # until a mean has filled, it is the plain average
        surprise = excess - self.means[BASE]
        self.surprise = _clip(surprise / self.scale)
        self._roughness += 0.05 * (abs(surprise) - self._roughness)
        self.scale = scale = max(self._roughness, 1.2 * self._noise)
        self.means = [mean + max(rate, young) * (excess - mean) for mean, rate in zip(self.means, RATES, strict=True)]
        self._despiked = despiked = self._despiker.add(excess)
        settled = 1 / max(1, self.count - 2)
        self.level += max(0.5, settled) * (despiked - self.level)
        self.past += max(self._past_rate, settled) * (despiked - self.past)
        self._usual_centre += max(0.01, young) * (centre - self._usual_centre)
        change, self._centre = centre - self._centre, centre
        base = self.means[BASE]
        self.features = [
            excess,
            *self.means,
            self.past,
            centre,
            centre - self._usual_centre,
            change,
            scale,
            _clip((base - self.past) / scale) / 2,
            math.tanh(2 * base),
            _clip(change / scale) / 2,
        ]

    def restart(self) -> None:
        """After a stop, readings from before it say nothing about the level now."""
        self._despiker.values.clear()
        self.level = min(self.level, self.past)


def _clip(scaled: float) -> float:
    return max(-MOST_SURPRISE, min(MOST_SURPRISE, scaled))
