"""Do the readings fit the model at all? If not, the scaling or the sensor is wrong, or the machine has changed."""

import statistics
from collections import deque

from shaftwatch.models.normal import Normal

READINGS = 3
MOST_RATIO = 2.0  # either way, for the first readings
LEAST_RATIO = 0.25  # ever after: a probe that has come loose reads low, and would pass for a smooth machine


class ScalingCheck:
    """Once the readings have agreed with the normal, a rise is the machine's. A collapse never is.

    A ratio counts only beyond the channel's own `threshold`, since a coarse sensor near zero doubles for nothing.
    """

    def __init__(self, normal: Normal, threshold: float) -> None:
        self._normal, self._threshold = normal, threshold
        self._recent: deque[tuple[float, float]] = deque(maxlen=READINGS)
        self.passed = False
        self.ratio: float | None = None  # to the normal, while it is too far

    @property
    def collapsed(self) -> bool:
        return self.passed and self.ratio is not None

    def add(self, speed: float, value: float, usual: float) -> None:
        ratio = value / max(usual, 1e-12)
        if self.passed and self.ratio is None and ratio >= LEAST_RATIO:
            self._recent.clear()
            return
        self._recent.append((ratio, self._normal.evidence(speed, value)))
        if len(self._recent) == READINGS:
            ratio, evidence = map(statistics.median, zip(*self._recent, strict=True))
            if self.passed:
                fits = ratio >= LEAST_RATIO or evidence > -1.5 * self._threshold
            else:
                self.passed = fits = 1 / MOST_RATIO <= ratio <= MOST_RATIO or abs(evidence) < self._threshold
            self.ratio = None if fits else ratio
