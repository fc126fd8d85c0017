"""Picks samples of steady running from readings. Fitting, `gaspath diagnose` and the gateway all use it."""

import math
from collections.abc import Sequence

from shaftwatch.models.gaspath_format import Sampling
from shaftwatch.monitor.diagnosis import State

DRIFT = 2.0  # in load tolerances: readings further apart than this are not averaged together


class Steadiness:
    """The load is steady while its quick and slow running means agree, once both have had time to form."""

    def __init__(self, sampling: Sampling) -> None:
        self._settle_s, self._tolerance = sampling.settle_s, sampling.load_tolerance
        self.forget()

    def forget(self) -> None:
        self.load = self._slow = math.nan  # `load` is the quick mean
        self._known_s = 0.0

    def update(self, elapsed_s: float, load: float) -> bool:
        if math.isnan(self.load):
            self.load = self._slow = load
        kept = math.exp(-3 * elapsed_s / self._settle_s) if self._settle_s else 0.0
        self.load, self._slow = load + (self.load - load) * kept**6, load + (self._slow - load) * kept
        self._known_s += elapsed_s
        return self._known_s >= self._settle_s and abs(self.load - self._slow) <= self._tolerance


class Sampler:
    """Once a step, gives the mean of the latest steady readings. A missing value is NaN.

    The first `conditions` values set the operating point, the load first. `period_s` is the time that the first
    reading stands for, which is none on a gateway.
    """

    def __init__(self, sampling: Sampling, conditions: int, period_s: float = 0.0) -> None:
        self._sampling, self._conditions, self._period_s = sampling, conditions, period_s
        self._steadiness = Steadiness(sampling)
        self._last_s = self._due_s = -math.inf
        self._sums: list[float] = []
        self._counts: list[int] = []
        self._covered_s = 0.0

    def add(self, now_s: float, values: Sequence[float]) -> list[float] | State:
        """The sample, or the reason that there is none."""
        sampling = self._sampling
        elapsed_s = now_s - self._last_s if math.isfinite(self._last_s) else self._period_s
        self._last_s = now_s
        if reason := self._unfit(elapsed_s, values):
            if reason is not State.NO_READING:
                self._sums = []
            return reason
        self._collect(elapsed_s, values)
        early = now_s + min(elapsed_s, sampling.step_s) / 2 < self._due_s
        if early or self._covered_s < min(sampling.step_s / 2, sampling.settle_s):
            return State.WAITING
        sums, self._sums, self._due_s = self._sums, [], now_s + sampling.step_s
        return [
            math.nan if math.isnan(value) else total / count
            for total, count, value in zip(sums, self._counts, values, strict=True)
        ]

    def _unfit(self, elapsed_s: float, values: Sequence[float]) -> State | None:
        if math.isnan(values[0]):
            return State.NO_READING
        if values[0] <= self._sampling.running_load:
            self._steadiness.forget()
            return State.STOPPED
        if not self._steadiness.update(elapsed_s, values[0]):
            return State.UNSTEADY
        if any(map(math.isnan, values[: self._conditions])) or all(map(math.isnan, values[self._conditions :])):
            return State.NO_READING
        return None

    def _collect(self, elapsed_s: float, values: Sequence[float]) -> None:
        reach = DRIFT * self._sampling.load_tolerance
        if not self._sums or abs(self._steadiness.load - self._sums[0] / self._counts[0]) > reach:
            self._sums, self._counts, self._covered_s = [0.0] * len(values), [0] * len(values), 0.0
        self._covered_s += elapsed_s
        for index, value in enumerate(values):
            if not math.isnan(value):
                self._sums[index] += value
                self._counts[index] += 1
