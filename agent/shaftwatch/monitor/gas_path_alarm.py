"""Turns a gas-path diagnosis into an alarm."""

from collections.abc import Mapping

from shaftwatch.events import Event
from shaftwatch.monitor import codes
from shaftwatch.monitor.alarms import Alarm
from shaftwatch.monitor.diagnosis import Diagnoser, Diagnosis


class GasPathAlarm:
    def __init__(self, machine: str) -> None:
        self.alarm = Alarm(codes.GAS_PATH, machine)
        self.diagnoser: Diagnoser | None = None
        self.diagnosis: Diagnosis | None = None
        self._inherited = False  # raised by an earlier model, or before a restart

    def attach(self, diagnoser: Diagnoser | None) -> None:
        self.diagnoser, self.diagnosis, self._inherited = diagnoser, None, True

    def update(self, now_s: float, values: Mapping[str, float | None]) -> list[Event]:
        if self.diagnoser is None:
            return []
        found = self.diagnosis = self.diagnoser.update(now_s, values)
        self._inherited &= not (found.judged or found.advisory)
        memory = self.alarm.memory
        if found.advisory and (not memory.present or found.finding != memory.grounds):
            return self.alarm.start(now_s, _sentence(found.message), found.finding)
        if memory.present and not found.advisory and not self._inherited:
            return self.alarm.end(_sentence(found.message))
        return []


def _sentence(message: str) -> str:
    return f"{message[:1].upper()}{message[1:].rstrip('.')}."
