"""What a sensor delivers. A bad reading is never a number."""

from enum import StrEnum
from typing import Self

import msgspec

SPEED = "speed"  # the name of a machine's speed among its signals

Signal = tuple[str, str]  # machine, and the signal's name within it


class Quality(StrEnum):
    GOOD = "good"
    WAITING = "waiting"  # not read yet
    NO_REPLY = "no_reply"
    REFUSED = "refused"  # the device sent an exception
    INVALID = "invalid"  # the device sent something that is not a measurement
    FROZEN = "frozen"  # the value has stopped moving, though the machine runs
    STALE = "stale"  # the monitor has stopped advancing


class Reading(msgspec.Struct, frozen=True):
    value: float | None  # None unless the quality is good
    quality: Quality = Quality.GOOD
    cause: str = ""  # for a technician: what was seen, where, and what to check

    @classmethod
    def bad(cls, quality: Quality, cause: str = "") -> Self:
        return cls(None, quality, cause)
