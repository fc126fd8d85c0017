"""Looks at single readings between a model's steps, since a sudden rise must not wait hours for the next one."""

import math
from collections import deque

from shaftwatch.monitor.vibration.departure import CALM_JUDGEMENTS, Latch

GLANCE_S, URGENT_GLANCE_S = 15.0, 0.9
SUDDEN_SPREADS = 5.0  # a jump is at least this many standard deviations of one reading


class JumpWatch:
    def __init__(self, step_s: float) -> None:
        self._step_s = step_s
        self.at_rest = True
        self._recent = deque([0.0] * 3, maxlen=3)
        self._latch = Latch(CALM_JUDGEMENTS)
        self._glanced_s, self._was_urgent = -math.inf, False

    @property
    def jumped(self) -> bool:
        return self._latch.on

    def is_due(self, now_s: float, urgent: bool, between_steps: bool) -> bool:
        """An urgent glance is followed by another, so that separate spikes never add up to a jump."""
        if self._step_s <= (2 * URGENT_GLANCE_S if between_steps else GLANCE_S):
            return False  # the steps are quick enough
        if now_s - self._glanced_s < (URGENT_GLANCE_S if urgent or self._was_urgent else GLANCE_S):
            return False
        self._glanced_s, self._was_urgent = now_s, urgent
        return True

    def glance(self, excess: float, threshold: float) -> float:
        """Returns the level that the last three glances have all reached."""
        self._recent.append(excess)
        level = min(self._recent)
        self._latch.update(raised=level > threshold, calm=level < 0.7 * threshold)
        self.at_rest = excess < threshold / 2 and not self.jumped
        return level
