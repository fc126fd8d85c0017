"""One machine: the monitor that the agent, replay, the report and an update's trial all run."""

from collections.abc import Mapping

from shaftwatch.config.machines import Machine
from shaftwatch.events import Event
from shaftwatch.levels import Level, worst
from shaftwatch.monitor import codes
from shaftwatch.monitor.assessment import Judge
from shaftwatch.monitor.channel import ChannelMonitor
from shaftwatch.monitor.diagnosis import Diagnoser, Diagnosis
from shaftwatch.readings import SPEED, Quality, Reading
from shaftwatch.snapshot import AlarmStatus, MachineStatus


class MachineMonitor:
    def __init__(self, name: str, settings: Machine) -> None:
        self.name, self.settings = name, settings
        self.channels = {key: ChannelMonitor(name, key, channel) for key, channel in settings.vibration.items()}
        self.readings = dict.fromkeys([SPEED, *settings.points()], Reading.bad(Quality.WAITING))
        self._diagnoser: Diagnoser | None = None
        self._diagnosis: Diagnosis | None = None

    def attach(self, judges: Mapping[str, Judge], diagnoser: Diagnoser | None = None) -> None:
        """Switch to a model's parts, between two polls."""
        for name, channel in self.channels.items():
            channel.judge = judges.get(name)
        self._diagnoser = diagnoser

    def update(self, now_s: float, readings: Mapping[str, Reading]) -> list[Event]:
        """Take new readings of some of the machine's signals, and return what changed."""
        self.readings.update(readings)
        speed = self.readings[SPEED].value
        events: list[Event] = []
        for name, reading in readings.items():
            if name in self.channels:
                events += self.channels[name].update(now_s, speed, reading)
        if self._diagnoser:
            was = bool(self._diagnosis and self._diagnosis.advisory)
            found = self._diagnoser.update(now_s, {name: reading.value for name, reading in self.readings.items()})
            self._diagnosis = found
            if found.advisory != was:
                events.append(codes.GAS_PATH.event("cleared" if was else "raised", found.message, self.name))
        return events

    @property
    def level(self) -> Level:
        degraded = [Level.ADVISORY] if self._diagnosis and self._diagnosis.advisory else []
        return worst([*(channel.level for channel in self.channels.values()), *degraded])

    def status(self) -> MachineStatus:
        raised = [event for channel in self.channels.values() for event in channel.alarms.values()]
        return MachineStatus(
            level=self.level,
            speed=self.readings[SPEED].value,
            speed_quality=self.readings[SPEED].quality,
            speed_unit=self.settings.speed.unit if self.settings.speed else None,
            channels={name: channel.status() for name, channel in self.channels.items()},
            alarms=[AlarmStatus(event.code, event.level, event.channel, event.message) for event in raised],
            gas_path=self._diagnosis,
        )
