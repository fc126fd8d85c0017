"""One signal's latest reading, and the alarm for losing it."""

import math

from shaftwatch.events import Event
from shaftwatch.monitor import codes
from shaftwatch.monitor.alarms import Alarm
from shaftwatch.monitor.limits import Delayed
from shaftwatch.readings import Quality, Reading
from shaftwatch.units import format_value


class Sensor:
    def __init__(
        self, machine: str, name: str, unit: str | None, delay_s: float, loss: str, *, in_service: bool = True
    ) -> None:
        """`loss` says what goes unwatched without this signal."""
        self.reading = Reading.bad(Quality.WAITING)
        self.fault = Delayed(delay_s)
        self.alarm = Alarm(codes.SENSOR_FAULT, machine, name, in_service=in_service)
        self.least = -math.inf  # no true reading is this low
        self._unit, self._loss = unit, loss

    def take(self, now_s: float, reading: Reading) -> bool:
        """Return whether the alarm has to change."""
        value = reading.value
        if value is not None and not self.least < value < math.inf:
            reading = Reading.bad(Quality.INVALID, f"{value:g} cannot be a measurement. Check its type and scale")
        self.reading = reading
        return self.fault.update(now_s, reading.value is None) is not self.alarm.memory.present

    def annunciate(self, now_s: float) -> list[Event]:
        if self.fault.active is self.alarm.memory.present:
            return []
        if self.fault.active:
            cause = self.reading.cause or self.reading.quality.replace("_", " ")
            return self.alarm.start(now_s, f"No usable reading: {cause}. {self._loss}")
        return self.alarm.end(f"The sensor reads again: {self.shown()}.")

    def shown(self) -> str:
        value = self.reading.value
        return "unknown" if value is None else format_value(value, self._unit)
