"""A machine's alarm state as it is stored, so that a restart or a reload clears nothing."""

import msgspec
from msgspec.structs import replace

from shaftwatch.monitor.alarms import Memory

VERSION = 1


class SavedAlarm(msgspec.Struct, frozen=True):
    code: str
    channel: str | None
    memory: Memory


class Saved(msgspec.Struct, frozen=True):
    version: int
    now_s: float  # the monitor's time, which means nothing to another process
    wall_s: float  # the same moment on a clock that goes on across restarts
    alarms: list[SavedAlarm]
    starting: bool = False  # the start-up multiplier was on


class _Versioned(msgspec.Struct):
    version: int


def state_key(machine: str) -> str:
    """Where the journal keeps it."""
    return f"alarms/{machine}"


def read_saved(stored: bytes | str) -> Saved:
    """Raises ValueError if the state is damaged or newer."""
    version = msgspec.json.decode(stored, type=_Versioned).version
    if version > VERSION:
        raise ValueError(f"its format is version {version}, and this shaftwatch reads up to {VERSION}")
    return msgspec.json.decode(stored, type=Saved)


def retimed(saved: Saved, memory: Memory, now_s: float, wall_s: float) -> Memory:
    """Move the times to a new monitor's clock. A wall clock that went back counts as no time at all."""
    shift_s = now_s - saved.now_s - max(wall_s - saved.wall_s, 0.0)
    return replace(
        memory,
        since_s=None if memory.since_s is None else memory.since_s + shift_s,
        shelved_until_s=None if memory.shelved_until_s is None else memory.shelved_until_s + shift_s,
    )
