"""Turns readings into a model's steps. Training and the gateway both use this, so they see the same series."""

import math
from typing import Literal, NamedTuple

Aggregate = Literal["last", "mean"]


class Step(NamedTuple):
    speed: float | None
    value: float | None
    missed: int  # whole steps that passed before it with no reading


class Stepper:
    """Steps count from the first reading, and each ends with the reading nearest to its due time."""

    def __init__(self, step_s: float, aggregate: Aggregate, running_speed: float) -> None:
        self._step_s, self.aggregate, self._running_speed = step_s, aggregate, running_speed
        self._due_s = self._last_s = math.nan
        self._speed = self._value = 0.0
        self._count = 0

    def add(self, now_s: float, speed: float | None, value: float | None) -> Step | None:
        """Take a reading, and return the step if this reading ends one."""
        if math.isnan(self._due_s):
            self._due_s = self._last_s = now_s
        # The next reading should be as far off as the last one was, so "nearest" needs no look ahead.
        reach_s = now_s + min(now_s - self._last_s, self._step_s) / 2
        self._last_s = now_s
        self._collect(speed, value)
        if reach_s < self._due_s:
            return None
        missed = int((reach_s - self._due_s) // self._step_s)
        self._due_s += (missed + 1) * self._step_s
        count, self._count = self._count, 0
        return Step(self._speed / count, self._value / count, missed) if count else Step(speed, value, missed)

    def _collect(self, speed: float | None, value: float | None) -> None:
        if speed is not None and speed < self._running_speed:
            self._count = 0  # a mean over running and standing still would describe neither
        elif speed is not None and value is not None:
            if self._count and self.aggregate == "mean":
                self._speed, self._value, self._count = self._speed + speed, self._value + value, self._count + 1
            else:
                self._speed, self._value, self._count = speed, value, 1
