"""The data that predictors read, and the ways of running through it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Series:
    """An unbroken record. Taps and state start at zero, so centre the values and scale them to about one."""

    u: Array  # [time, inputs]
    y: Array  # [time]
    weight: Array | None = None  # of each y as a target; at zero it still feeds the taps and the state

    def __post_init__(self) -> None:
        if self.y.ndim != 1 or self.u.ndim != 2 or len(self.u) != len(self.y):
            raise ValueError(f"u must be [time, inputs] and y [time], but they are {self.u.shape} and {self.y.shape}")
        if not (np.isfinite(self.u).all() and np.isfinite(self.y).all()):
            raise ValueError("a series must be finite: split it where readings are missing")
        weight = self.weights()
        if weight.shape != self.y.shape or not (np.isfinite(weight) & (weight >= 0)).all():
            raise ValueError("each sample needs one finite weight of zero or more")

    def weights(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight


@dataclass(frozen=True)
class Loop:
    """What the output taps are fed. The default is the open loop: always the measured values."""

    steps: int = 1  # above one, closed-loop windows of this length branch off the open loop
    stride: int = 1  # a window opens at every so many samples
    hold_inputs: bool = True  # a window keeps the inputs of its first sample, as a real forecast must
    free_after: int | None = None  # a free run: only so many measured values are fed, then the predictions

    def __post_init__(self) -> None:
        if self.steps < 1 or self.stride < 1:
            raise ValueError("steps and stride must be at least one")
        if self.free_after is not None and self.steps > 1:
            raise ValueError("a free run has no windows")

    @property
    def closed(self) -> bool:
        return self.steps > 1 or self.free_after is not None


OPEN_LOOP = Loop()


class Run:
    """Series laid end to end. Sample t gives `depth[t]` consecutive rows: the predictions of y[t], y[t + 1], ..."""

    def __init__(self, series: Sequence[Series], loop: Loop) -> None:
        lengths = [len(one.y) for one in series]
        self.loop = loop
        self.u = np.ascontiguousarray(np.concatenate([one.u for one in series]), dtype=np.float64)
        self.y = np.concatenate([one.y for one in series], dtype=np.float64)
        self.weight = np.concatenate([one.weights() for one in series], dtype=np.float64)
        self.age: Indices = np.concatenate([np.arange(length) for length in lengths])
        self.remaining: Indices = np.repeat(lengths, lengths) - self.age
        self.measured = self.age < (len(self.y) if loop.free_after is None else loop.free_after)
        opens = (self.age % loop.stride == 0) & (self.weight > 0)
        self.depth: Indices = np.where(opens, np.minimum(loop.steps, self.remaining), 1)

    def rows(self) -> tuple[Indices, Indices]:
        """Each row's sample, and how far ahead of it the row looks."""
        time = np.repeat(np.arange(len(self.y)), self.depth)
        return time, np.arange(len(time)) - np.repeat(np.cumsum(self.depth) - self.depth, self.depth)


def delayed(values: Array, delays: range) -> Array:
    """[time, delay]: the values so many samples earlier, and zero before the first."""
    taps = np.zeros((len(values), len(delays)))
    for column, delay in enumerate(delays):
        taps[delay:, column] = values[: max(len(values) - delay, 0)]
    return taps
