"""One alarm, through the states of ISA-18.2. Each method returns the events of its change, if there is one."""

import msgspec

from shaftwatch.durations import format_duration
from shaftwatch.events import Code, Event
from shaftwatch.levels import RANK, Level
from shaftwatch.snapshot import AlarmState, AlarmStatus


class Memory(msgspec.Struct, omit_defaults=True):
    """The part of an alarm that survives a restart. Its times are the monitor's."""

    present: bool = False  # the cause lasts
    latched: bool = False
    unacknowledged: bool = False
    first_out: bool = False
    grounds: str = ""  # what raised it, where an alarm can have several causes
    message: str = ""
    note: str = ""
    since_s: float | None = None
    shelved_until_s: float | None = None


class Alarm:
    def __init__(
        self, code: Code, machine: str, channel: str | None = None, *, latches: bool = False, in_service: bool = True
    ) -> None:
        self.code, self.machine, self.channel = code, machine, channel
        self.memory = Memory()
        self.in_service = in_service
        self.suppressed = False  # by design; whoever raises the alarm sets this
        self.serious = RANK[code.level] >= RANK[Level.WARNING]
        self._latches = latches and in_service

    @property
    def active(self) -> bool:
        return self.memory.present or self.memory.latched

    @property
    def shelved(self) -> bool:
        return self.memory.shelved_until_s is not None

    @property
    def counts(self) -> bool:
        """Whether it bears on the level."""
        return self.active and self.in_service and not self.suppressed

    @property
    def state(self) -> AlarmState:
        memory = self.memory
        if not self.in_service:
            return AlarmState.OUT_OF_SERVICE if self.active else AlarmState.NORMAL
        if self.shelved:
            return AlarmState.SHELVED
        if self.suppressed and self.active:
            return AlarmState.SUPPRESSED
        if memory.present:
            return AlarmState.UNACKNOWLEDGED if memory.unacknowledged else AlarmState.ACKNOWLEDGED
        if memory.latched:
            return AlarmState.LATCHED if memory.unacknowledged else AlarmState.LATCHED_ACKNOWLEDGED
        return AlarmState.RETURNED if memory.unacknowledged else AlarmState.NORMAL

    def start(self, now_s: float, fact: str, grounds: str = "") -> list[Event]:
        """The cause has come, or come back."""
        memory = self.memory
        memory.present, memory.latched, memory.unacknowledged = True, False, True
        memory.since_s, memory.grounds = now_s, grounds
        memory.note = memory.note if self.shelved else ""
        memory.message = f"{fact} {self.code.action}".rstrip()
        return [self._event("suppressed" if self.shelved or not self.in_service else "raised", memory.message)]

    def revise(self, fact: str, grounds: str) -> list[Event]:
        """The same alarm, on new grounds."""
        self.memory.grounds, self.memory.message = grounds, f"{fact} {self.code.action}".rstrip()
        return [self._event("updated", self.memory.message)]

    def end(self, fact: str) -> list[Event]:
        """The cause is over."""
        if not self._latches:
            return self.clear(fact)
        self.memory.present, self.memory.latched = False, True
        return [self._event("latched", f"{fact} The alarm holds until `shaftwatch reset`.")]

    def clear(self, fact: str) -> list[Event]:
        """A warning or worse that nobody has acknowledged stays listed, as returned."""
        memory = self.memory
        memory.present = memory.latched = False
        memory.unacknowledged &= self.serious
        memory.first_out &= memory.unacknowledged
        return [self._event("cleared", fact, Level.NORMAL)]

    def acknowledge(self, note: str) -> list[Event]:
        if not self.memory.unacknowledged:
            return []
        self.memory.unacknowledged = False
        self.memory.first_out &= self.active
        if not self.shelved:
            self.memory.note = f"Acknowledged {note}"
        return [self._event("acknowledged", f"Acknowledged {note}", Level.NORMAL)]

    def shelve(self, now_s: float, duration_s: float, note: str) -> list[Event]:
        self.memory.shelved_until_s = now_s + duration_s
        self.memory.note = f"Shelved for {format_duration(duration_s)} {note}"
        return [self._event("shelved", self.memory.note, Level.NORMAL)]

    def unshelve(self, fact: str) -> list[Event]:
        """An alarm that is still active comes back as new, so it cannot return unseen."""
        if not self.shelved:
            return []
        self.memory.shelved_until_s, self.memory.note = None, ""
        events = [self._event("unshelved", fact, Level.NORMAL)]
        if self.active and self.in_service:
            self.memory.unacknowledged = True
            events.append(self._event("raised", f"Back from the shelf and still active. {self.memory.message}"))
        return events

    def status(self, epoch_s: float) -> AlarmStatus:
        memory = self.memory
        return AlarmStatus(
            code=self.code.name,
            level=self.code.level,
            channel=self.channel,
            message=memory.message if self.active or memory.unacknowledged else "",
            state=self.state,
            active=self.active,
            acknowledged=not memory.unacknowledged,
            first_out=memory.first_out,
            since=None if memory.since_s is None else round(epoch_s + memory.since_s, 3),
            shelved_until=None if memory.shelved_until_s is None else round(epoch_s + memory.shelved_until_s, 3),
            note=memory.note,
        )

    def _event(self, state: str, message: str, level: Level | None = None) -> Event:
        return Event(
            code=self.code.name,
            state=state,
            level=level or self.code.level,
            machine=self.machine,
            channel=self.channel,
            message=message,
        )
