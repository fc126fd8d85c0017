"""An event is one change, for the log, the journal and the publishers."""

from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from shaftwatch.levels import Level


class Event(msgspec.Struct, frozen=True, kw_only=True):
    id: int | None = None  # the journal's, rising and never reused; None until it is read from there
    time: float = 0.0  # Unix seconds; the service stamps it, since the monitor has no clock
    doubtful_time: bool = False  # the gateway's clock was not to be trusted
    code: str
    state: str  # raised, cleared, or noted for a one-off
    level: Level
    machine: str | None = None
    channel: str | None = None
    message: str
    user: str | None = None  # who did it, if a person did
    reason: str | None = None  # and why


class Code(msgspec.Struct, frozen=True):
    """A kind of event. Each part of the agent declares its own as module constants."""

    name: str
    level: Level
    action: str = ""  # what the technician should do

    def event(self, state: str, fact: str, machine: str | None = None, channel: str | None = None) -> Event:
        over = state == "cleared"
        fact = fact.encode(errors="replace").decode()  # a file name need not be valid text, but JSON must
        return Event(
            code=self.name,
            state=state,
            level=Level.NORMAL if over else self.level,
            machine=machine,
            channel=channel,
            message=fact if over else f"{fact} {self.action}".rstrip(),
        )


def iso_time(time_s: float, timespec: str = "milliseconds") -> str:
    return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=time_s)).isoformat(timespec=timespec)


def as_json(event: Event) -> dict[str, Any]:
    """The event as other programs get it."""
    return {**msgspec.to_builtins(event), "time": iso_time(event.time)}
