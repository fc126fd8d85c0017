"""One channel's running readings, and what hindsight says of them.

Hindsight looks at later rows. It only marks the alarms as right or wrong; no model is ever shown it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shaftwatch.models.vibration import VibrationSpec
from shaftwatch.monitor.limits import READINGS
from shaftwatch_training.vibration.normal import Array, Mask, smoothed

Rows = NDArray[np.intp]

# Shares of the way from the normal to the trip limit.
FAULT_PEAK, FAULT_ONSET = 0.2, 0.05
LEVEL_STEPS = 21  # of the running median
FAULT_HORIZONS = 0.5  # a rise that passes sooner, and without a trip, is no fault
FOLLOW_HORIZONS = 10  # an alarm this long before a fault may have been its first sign


def stretches(flags: Mask) -> tuple[Rows, Rows]:
    """The first row of each run of true flags, and the row after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def marked(count: int, starts: Rows, ends: Rows) -> Mask:
    """The reverse of `stretches`. They may overlap."""
    return np.cumsum(np.bincount(starts, minlength=count + 1) - np.bincount(ends, minlength=count + 1))[:count] > 0


@dataclass(frozen=True)
class Record:
    """In the model's units. Stops and bad readings are left out."""

    spec: VibrationSpec
    trip: float
    period_s: float
    time_s: Array
    speed: Array
    value: Array
    stops: Mask  # the machine's next reading was at rest
    lost_s: Array  # the times at which the machine was not at rest, but gave no usable reading

    def __len__(self) -> int:
        return len(self.time_s)

    @property
    def rows_a_step(self) -> float:
        return max(self.spec.step_s / self.period_s, 1.0)

    @cached_property
    def run_s(self) -> Array:
        """Running time up to each row. Leads and rates count in it, so a stop or a gap adds to neither."""
        gaps_s = np.diff(self.time_s, prepend=self.time_s[:1] - self.period_s)
        return np.cumsum(np.where(gaps_s > 1.75 * self.period_s, self.period_s, gaps_s))

    @cached_property
    def usual(self) -> Array:
        """The normal at each row's speed; NaN where the model does not know that speed."""
        normal = self.spec.normal
        logs = np.log(np.maximum(self.value, 0) + normal.offset) - normal.excess(self.speed, self.value)
        usual: Array = np.maximum(np.exp(logs) - normal.offset, 0)
        return usual

    @cached_property
    def progress(self) -> Array:
        """The share of the way from the normal to the trip limit."""
        return (self.value - self.usual) / np.maximum(self.trip - self.usual, 0.1 * self.trip)

    @cached_property
    def _over_limit(self) -> tuple[Rows, Rows]:
        """The runs above the trip limit that are no spike: they last, or the machine stops on them."""
        starts, ends = stretches(self.value > self.trip)
        real = (ends - starts >= READINGS) | self.stops[ends - 1] | ((ends == len(self)) & (ends - starts > 1))
        return starts[real], ends[real]

    @cached_property
    def trips(self) -> Rows:
        """Where the trip limit was passed. A machine that hovers about the limit has tripped once."""
        starts, ends = self._over_limit
        quiet_s = self.run_s[starts] - np.append(-np.inf, self.run_s[ends - 1])[:-1]
        firsts: Rows = starts[quiet_s > FOLLOW_HORIZONS * self.spec.horizon_s]
        return firsts

    @cached_property
    def fault(self) -> Mask:
        """The rows of a lasting rise, from its onset, of a trip, and of a rise that the machine stopped on."""
        raised = self.progress > FAULT_PEAK  # a slow log misses the trip itself, and shows only the stop
        tripped = marked(len(self), *self._over_limit) | (self.stops & raised & np.append(False, raised[:-1]))
        level = smoothed(self.progress, round(LEVEL_STEPS * self.rows_a_step))
        starts, ends = stretches((level > FAULT_ONSET) | tripped)
        high, over = (np.append(0, np.cumsum(flags)) for flags in (level > FAULT_PEAK, tripped))
        lasts = high[ends] - high[starts] >= FAULT_HORIZONS * self.spec.horizon * self.rows_a_step
        real = lasts | (over[ends] > over[starts])
        return marked(len(self), starts[real], ends[real])

    @cached_property
    def healthy(self) -> Mask:
        """The rows that are neither in a fault nor shortly before one. Only an alarm on these can be false."""
        starts, ends = stretches(self.fault)
        return ~marked(len(self), self.row_after(starts, -FOLLOW_HORIZONS * self.spec.horizon_s), ends)

    def row_after(self, rows: Rows, running_s: float) -> Rows:
        return np.searchsorted(self.run_s, self.run_s[rows] + running_s)


def make_record(spec: VibrationSpec, trip: float, period_s: float, time_s: Array, speed: Array, value: Array) -> Record:
    running = (speed >= spec.normal.running_speed) & np.isfinite(value)
    at_rest = speed < spec.normal.running_speed
    stops, lost_s = np.append(at_rest[1:], False), time_s[~running & ~at_rest]
    return Record(
        spec, trip, period_s or spec.step_s, time_s[running], speed[running], value[running], stops[running], lost_s
    )
