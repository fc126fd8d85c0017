"""Limits on a machine's speed."""

from shaftwatch.config.machines import Speed
from shaftwatch.events import Event
from shaftwatch.monitor import codes
from shaftwatch.monitor.alarms import Alarm
from shaftwatch.monitor.limits import Delayed, Limit
from shaftwatch.readings import SPEED
from shaftwatch.units import format_value


class SpeedLimits:
    def __init__(self, machine: str, settings: Speed) -> None:
        self._settings = settings
        self._high: dict[Alarm, Limit] = {}
        for code, value, make in (
            (codes.SPEED_HIGH, settings.alert, Limit.alert),
            (codes.OVERSPEED, settings.trip, Limit.trip),
        ):
            if value:
                limit = make(value, settings)
                self._high[Alarm(code, machine, SPEED, latches=limit.latches)] = limit
        self._low, self._low_alarm = Delayed(settings.low_delay), Alarm(codes.SPEED_LOW, machine, SPEED)
        self._ran = False  # has been above the low limit since the last stop, so a run-up raises nothing
        self.alarms = [*self._high, *([self._low_alarm] if settings.low else [])]

    def update(self, now_s: float, speed: float | None, stopped: bool) -> list[Event]:
        if speed is None:
            for condition in (*self._high.values(), self._low):
                condition.interrupt()
            return []
        events = []
        for alarm, limit in self._high.items():
            if limit.check(now_s, speed) is not alarm.memory.present:
                events += self._change(now_s, alarm, speed, limit.value)
        if (low := self._settings.low) and self._is_low(now_s, speed, low, stopped) != self._low_alarm.active:
            events += self._change(now_s, self._low_alarm, speed, low)
        return events

    def resume(self) -> None:
        for alarm, limit in self._high.items():
            limit.force(alarm.memory.present)
        self._low.force(self._low_alarm.active)
        self._ran = self._low.active

    def objection(self, alarm: Alarm, speed: float | None) -> str | None:
        """Why a latched alarm cannot be reset now."""
        if speed is None:
            return "the sensor gives no usable reading, so the cause may last"
        return "the speed is above the limit again" if speed > self._high[alarm].value else None

    def _is_low(self, now_s: float, speed: float, low: float, stopped: bool) -> bool:
        settings = self._settings
        if stopped:
            self._low.force(False)
        self._ran = not stopped and (self._ran or speed >= low)
        self._low.delay_s = settings.delay if self._low.active else settings.low_delay
        edge = low * (1 + settings.hysteresis) if self._low.active else low
        return self._low.update(now_s, self._ran and bool(speed < edge))

    def _change(self, now_s: float, alarm: Alarm, speed: float, limit: float) -> list[Event]:
        shown, edge = (format_value(value, self._settings.unit) for value in (speed, limit))
        if alarm.memory.present:
            return alarm.end(f"The speed is {shown}, against a limit of {edge}.")
        side = "below" if alarm is self._low_alarm else "above"
        return alarm.start(now_s, f"The speed is {shown}, {side} its limit of {edge}.")
