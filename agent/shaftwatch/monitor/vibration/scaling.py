"""Do the first readings fit the model at all? If not, the scaling is wrong or the machine has changed."""

import statistics
from collections import deque

from shaftwatch.models.normal import Normal

READINGS = 3
MOST_RATIO = 2.0
LEAST_SPREADS = 5.0  # a coarse sensor near zero doubles without meaning it


class ScalingCheck:
    """Once the readings have agreed with the normal, it says no more: later changes are the machine's."""

    def __init__(self, normal: Normal) -> None:
        self._normal = normal
        self._recent: deque[tuple[float, float]] = deque(maxlen=READINGS)
        self.passed = False
        self.ratio: float | None = None  # to the normal, while it is too far

    def add(self, speed: float, value: float) -> None:
        centre, spread = self._normal.at(speed)
        usual = max(self._normal.from_log(centre), 1e-12)
        self._recent.append((value / usual, (self._normal.to_log(value) - centre) / spread))
        if len(self._recent) == READINGS:
            ratio, spreads = map(statistics.median, zip(*self._recent, strict=True))
            self.passed = 1 / MOST_RATIO <= ratio <= MOST_RATIO or abs(spreads) < LEAST_SPREADS
            self.ratio = None if self.passed else ratio
