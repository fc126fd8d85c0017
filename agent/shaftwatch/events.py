"""An event is one change, for the log, the journal and the publishers."""

import msgspec

from shaftwatch.levels import Level


class Event(msgspec.Struct, frozen=True, kw_only=True):
    time: float = 0.0  # Unix seconds; the service stamps it, since the monitor has no clock
    code: str
    state: str  # raised, cleared, or noted for a one-off
    level: Level
    machine: str | None = None
    channel: str | None = None
    message: str


class Code(msgspec.Struct, frozen=True):
    """A kind of event. Each part of the agent declares its own as module constants."""

    name: str
    level: Level
    action: str = ""  # what the technician should do

    def event(self, state: str, fact: str, machine: str | None = None, channel: str | None = None) -> Event:
        over = state == "cleared"
        return Event(
            code=self.name,
            state=state,
            level=Level.NORMAL if over else self.level,
            machine=machine,
            channel=channel,
            message=fact if over else f"{fact} {self.action}".rstrip(),
        )
