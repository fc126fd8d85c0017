"""Tells a trip from an ordinary stop."""

from shaftwatch.events import Event
from shaftwatch.monitor import codes
from shaftwatch.monitor.alarms import Alarm

# Vibration falls with the speed, so a warning often clears during the run-down, minutes before the stop.
RUN_DOWN_S = 1800.0
RECOVERY_S = 60.0  # a machine that holds its speed this long after a warning has not tripped
HELD_SPEED = 0.9


class TripWatch:
    def __init__(self, machine: str) -> None:
        self.alarm = Alarm(codes.PROBABLE_TRIP, machine)
        self.cause: Alarm | None = None  # the warning that stands, or that ended a moment ago
        self._speed: float | None = None
        self._ended_s: float | None = None

    def note(self, now_s: float, standing: list[Alarm], speed: float | None) -> None:
        """Take the warnings and dangers whose cause lasts, worst first."""
        if not standing:
            self._ended_s = now_s if self._ended_s is None else self._ended_s
        elif self.cause is None or self._ended_s is not None or standing[0].code.level != self.cause.code.level:
            self.cause, self._speed, self._ended_s = standing[0], speed, None

    def follow(self, now_s: float, speed: float | None) -> None:
        if self._ended_s is None:
            self._speed = max(self._speed or 0.0, speed or 0.0)
        elif speed and now_s - self._ended_s >= RECOVERY_S and speed >= HELD_SPEED * (self._speed or 0.0):
            self.cause = None

    def stop(self, now_s: float, stopped_s: float) -> list[Event]:
        """The machine has been at rest since `stopped_s`."""
        cause, self.cause = self.cause, None
        if cause is None or (self._ended_s is not None and stopped_s - self._ended_s > RUN_DOWN_S):
            return []
        return self.alarm.start(
            now_s, f"The machine stopped during {cause.code.name} on {cause.channel}, so it has probably tripped."
        )
