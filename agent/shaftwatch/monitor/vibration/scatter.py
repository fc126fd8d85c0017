"""Measures how far single readings scatter on the gateway. A history of a historian's averages cannot show this."""

import math
import statistics
from collections import deque

EVERY_S = 60.0
APART = 5  # readings this far apart differ by their noise, even through a sensor's damping, and not yet by a fault
LEAST_CHANGES, MOST_CHANGES = 5, 240
SIGMAS_PER_CHANGE = 1.05  # the median difference of two normal readings is 0.954 standard deviations


class Scatter:
    def __init__(self) -> None:
        self._readings: deque[float] = deque(maxlen=APART)
        self._changes: deque[float] = deque(maxlen=MOST_CHANGES)
        self._taken_s = -math.inf
        self._sigma: float | None = 0.0

    @property
    def sigma(self) -> float:
        """Of one reading, in log. Zero until it is known. Drifts, jumps and spikes add nothing to a median change."""
        if self._sigma is None:
            self._sigma = SIGMAS_PER_CHANGE * statistics.median(self._changes)
        return self._sigma

    def is_due(self, now_s: float) -> bool:
        return now_s - self._taken_s >= EVERY_S

    def add(self, now_s: float, excess: float) -> None:
        self._taken_s = now_s
        if len(self._readings) == APART:
            self._changes.append(abs(excess - self._readings[0]))
            self._sigma = None if len(self._changes) >= LEAST_CHANGES else 0.0
        self._readings.append(excess)
