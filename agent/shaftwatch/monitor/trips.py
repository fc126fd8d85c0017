"""Tells a trip from an ordinary stop."""

from shaftwatch.events import Event
from shaftwatch.monitor import codes
from shaftwatch.monitor.alarms import Alarm

# Vibration falls with the speed, so a warning often clears during the run-down, minutes before the stop.
RUN_DOWN_S = 1800.0
# A machine that keeps this share of its speed for this long after a warning is not running down.
HELD_SPEED, HELD_S = 0.98, 60.0


class TripWatch:
    def __init__(self, machine: str) -> None:
        self.alarm = Alarm(codes.PROBABLE_TRIP, machine)
        self.cause: Alarm | None = None  # the warning that stands, or that ended a moment ago
        self._ended_s: float | None = None
        self._speed, self._speed_s = 0.0, 0.0

    def note(self, now_s: float, standing: list[Alarm], speed: float | None) -> None:
        """Take the warnings and dangers whose cause lasts, worst first."""
        if standing:
            self.cause, self._ended_s = standing[0], None
        elif self._ended_s is None:
            self._ended_s, self._speed, self._speed_s = now_s, speed or 0.0, now_s

    def follow(self, now_s: float, speed: float | None) -> None:
        if self._ended_s is None or speed is None:
            return
        if speed < HELD_SPEED * self._speed:
            self._speed, self._speed_s = speed, now_s
        elif now_s - self._speed_s >= HELD_S:
            self.cause = None

    def stop(self, now_s: float, stopped_s: float) -> list[Event]:
        """The machine has been at rest since `stopped_s`."""
        cause, self.cause = self.cause, None
        if cause is None or (self._ended_s is not None and stopped_s - self._ended_s > RUN_DOWN_S):
            return []
        fact = f"The machine stopped during {cause.code.name} on {cause.channel}, so it has probably tripped."
        return self.alarm.start(now_s, fact)
