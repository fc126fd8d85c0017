"""Conditions that must last before they count."""

from typing import Self

from shaftwatch.config.machines import Limited

READINGS = 3  # however far apart readings are, one or two are a spike
_JITTER_S = 0.01  # three polls of 1 s make 3 s, even if the last reply is a little quicker than the first


class Delayed:
    """Changes state once the opposite has held for the delay and for three readings. A delay of 0 means at once."""

    __slots__ = ("_count", "active", "delay_s", "since_s")

    def __init__(self, delay_s: float) -> None:
        self.delay_s = delay_s
        self.active = False
        self.since_s = 0.0  # when the latest run of opposite readings began
        self._count = 0

    def update(self, now_s: float, present: bool) -> bool:
        """Take one reading, and return the state."""
        if present is self.active:
            self._count = 0
            return present
        if not self._count:
            self.since_s = now_s
        self._count += 1
        if not self.delay_s or (self._count >= READINGS and now_s - self.since_s + _JITTER_S >= self.delay_s):
            self.active, self._count = present, 0
        return self.active

    def interrupt(self) -> None:
        """Take a bad reading. A recovery starts again, but a rise does not, or a flaky sensor could hide one."""
        if self.active:
            self._count = 0

    def force(self, active: bool) -> None:
        self.active, self._count = active, 0


class Limit(Delayed):
    """An upper limit with a delay and hysteresis."""

    __slots__ = ("clears_at", "latches", "value")

    def __init__(self, value: float, delay_s: float, hysteresis: float, latches: bool) -> None:
        super().__init__(delay_s)
        self.value, self.clears_at, self.latches = value, value * (1 - hysteresis), latches

    @classmethod
    def alert(cls, value: float, settings: Limited) -> Self:
        return cls(value, settings.delay, settings.hysteresis, settings.latch)

    @classmethod
    def trip(cls, value: float, settings: Limited) -> Self:
        return cls(
            value,
            settings.delay if settings.trip_delay is None else settings.trip_delay,
            settings.hysteresis if settings.trip_hysteresis is None else settings.trip_hysteresis,
            settings.latch if settings.trip_latch is None else settings.trip_latch,
        )

    def check(self, now_s: float, value: float, multiplier: float = 1.0) -> bool:
        """The multiplier holds off a new alarm. It never clears a standing one."""
        return self.update(now_s, bool(value > (self.clears_at if self.active else self.value * multiplier)))
