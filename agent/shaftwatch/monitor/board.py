"""All of one machine's alarms: what they add up to, which came first, and their shelves."""

import math

from msgspec.structs import replace

from shaftwatch.events import Event
from shaftwatch.levels import RANK, Level, worst
from shaftwatch.monitor import codes
from shaftwatch.monitor.alarms import Alarm
from shaftwatch.monitor.saved import Saved, SavedAlarm, retimed
from shaftwatch.snapshot import AlarmState


class Board:
    def __init__(self, machine: str, alarms: list[Alarm]) -> None:
        self._machine = machine
        self.alarms = sorted(alarms, key=lambda alarm: -RANK[alarm.code.level])
        self._by_name = {(alarm.code.name, alarm.channel): alarm for alarm in alarms}
        # A trip that is over is news, not a state of the machine: it is listed, but bears on no level.
        self._of_state = [alarm for alarm in self.alarms if alarm.code is not codes.PROBABLE_TRIP]
        self.level, self.annunciated = Level.STOPPED, Level.NORMAL
        self.next_expiry_s = math.inf

    def refresh(self) -> None:
        counting = self.counting()
        self.level = worst([Level.STOPPED, *(alarm.code.level for alarm in counting)])
        self.annunciated = worst([Level.NORMAL, *(alarm.code.level for alarm in counting if not alarm.shelved)])
        ends_s = (alarm.memory.shelved_until_s for alarm in self.alarms)
        self.next_expiry_s = min((end_s for end_s in ends_s if end_s is not None), default=math.inf)

    def listed(self) -> list[Alarm]:
        return [alarm for alarm in self.alarms if alarm.state is not AlarmState.NORMAL]

    def counting(self) -> list[Alarm]:
        """Those that bear on the level, worst first."""
        return [alarm for alarm in self._of_state if alarm.counts]

    def standing(self) -> list[Alarm]:
        """The warnings and dangers whose cause lasts, worst first."""
        return [alarm for alarm in self.counting() if alarm.serious and alarm.memory.present]

    def mark_first_out(self, events: list[Event]) -> None:
        """Mark the first warning, and the first danger, to be raised while no other of its level was active."""
        raised = [self._by_name.get((event.code, event.channel)) for event in events if event.state == "raised"]
        for index, event in enumerate(events):
            alarm = self._by_name.get((event.code, event.channel))
            if event.state != "raised" or alarm is None or not alarm.serious or alarm not in self._of_state:
                continue
            peers = [other for other in self._of_state if other.code.level is alarm.code.level and other is not alarm]
            later = raised[raised.index(alarm) :]
            if not any(other.counts and not other.shelved and other not in later for other in peers):
                for other in peers:
                    other.memory.first_out = False
                alarm.memory.first_out = True
                if peers:
                    events[index] = replace(event, message=f"{event.message} (First out.)")

    def expire(self, now_s: float) -> list[Event]:
        due = [
            alarm for alarm in self.alarms if (until_s := alarm.memory.shelved_until_s) is not None and until_s <= now_s
        ]
        return [event for alarm in due for event in alarm.unshelve("The shelving has expired.")]

    def save(self) -> list[SavedAlarm]:
        return [SavedAlarm(alarm.code.name, alarm.channel, replace(alarm.memory)) for alarm in self.listed()]

    def restore(self, saved: Saved, now_s: float, wall_s: float) -> list[Event]:
        events = []
        for entry in saved.alarms:
            memory = retimed(saved, entry.memory, now_s, wall_s)
            if alarm := self._by_name.get((entry.code, entry.channel)):
                alarm.memory = memory
            elif memory.present or memory.latched:
                events.append(
                    Event(
                        code=entry.code,
                        state="cleared",
                        level=Level.NORMAL,
                        machine=self._machine,
                        channel=entry.channel,
                        message="The configuration no longer has this signal or limit.",
                    )
                )
        return events
