"""A channel's normal vibration at each speed.

Vibration is judged as log(value + offset), so that a change counts by its ratio. The offset keeps zeros and
the steps of a coarse sensor from looking like large ratios.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray

from shaftwatch.errors import InputError

BAND_SIGMAS = 2.0
LEAST_REBASE_ROWS = 10


class Normal(msgspec.Struct, frozen=True):
    offset: float
    running_speed: float  # below this the machine is stopped
    seen: list[float]  # the speed ranges that the history covers: from, to, from, to ...
    speeds: list[float]  # the knots of the two curves below
    centre: list[float]  # log(value + offset)
    spread: list[float]  # the standard deviation of one reading about the centre
    usual_spread: float

    def __post_init__(self) -> None:
        if not 0 < len(self.speeds) == len(self.centre) == len(self.spread) or len(self.seen) % 2:
            raise ValueError("the normal's lists do not match")
        if min(self.offset, self.usual_spread, *self.spread, *(b - a for a, b in pairwise(self.speeds))) <= 0:
            raise ValueError("the normal needs rising speeds, and an offset and spreads above zero")

    def covers(self, speed: float) -> bool:
        return bisect_right(self.seen, speed) % 2 == 1

    def at(self, speed: float) -> tuple[float, float]:
        """The centre and the spread. Beyond the last knots, theirs."""
        after = bisect_right(self.speeds, speed)
        if after in (0, len(self.speeds)):
            end = max(after - 1, 0)
            return self.centre[end], self.spread[end]
        share = (speed - self.speeds[after - 1]) / (self.speeds[after] - self.speeds[after - 1])
        return (
            self.centre[after - 1] + share * (self.centre[after] - self.centre[after - 1]),
            self.spread[after - 1] + share * (self.spread[after] - self.spread[after - 1]),
        )

    def to_log(self, value: float) -> float:
        return math.log(max(value, 0.0) + self.offset)

    def from_log(self, level: float) -> float:
        return max(math.exp(level) - self.offset, 0.0)

    def evidence(self, speed: float, value: float) -> float:
        """The log ratio to the normal, discounted at speeds where the channel is noisier than usual."""
        centre, spread = self.at(speed)
        return (self.to_log(value) - centre) * min(1.0, self.usual_spread / spread)

    def band(self, speed: float) -> tuple[float, float, float]:
        """Low, middle and high, in the channel's unit. About 95 % of healthy readings lie inside."""
        centre, spread = self.at(speed)
        width = BAND_SIGMAS * spread
        return self.from_log(centre - width), self.from_log(centre), self.from_log(centre + width)

    def excess(self, speeds: ArrayLike, values: ArrayLike) -> np.ndarray:
        """Each reading's log ratio to the normal; NaN where the history does not cover its speed."""
        speed = np.asarray(speeds, dtype=float)
        excess = np.log(np.maximum(values, 0.0) + self.offset) - np.interp(speed, self.speeds, self.centre)
        return np.where(within(self.seen, speed), excess, np.nan)


def within(ranges: list[float], speeds: NDArray[np.float64]) -> NDArray[np.bool_]:
    """`Normal.covers` for many speeds at once."""
    return np.asarray(np.searchsorted(ranges, speeds, "right") % 2 == 1)


def rebased(normal: Normal, speeds: Sequence[float], values: Sequence[float]) -> Normal:
    """The same curve against speed, moved to the level of these readings."""
    excess = normal.excess(speeds, values)
    excess = excess[np.isfinite(excess)]
    if len(excess) < LEAST_REBASE_ROWS:
        raise InputError(
            f"Only {len(excess)} readings were taken at speeds that the model knows, but a new normal needs "
            f"{LEAST_REBASE_ROWS}. Let the machine run for longer, or choose a longer period."
        )
    shift = float(np.median(excess))
    return replace(normal, centre=[centre + shift for centre in normal.centre])
