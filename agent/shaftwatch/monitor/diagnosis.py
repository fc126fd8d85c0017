"""What a model says about a machine's gas path."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Protocol

import msgspec


class State(StrEnum):
    HEALTHY = "healthy"
    FAULT = "fault"
    UNKNOWN = "unknown"  # not healthy, but like no known fault
    WAITING = "waiting"  # for the next sample
    STOPPED = "stopped"
    UNSTEADY = "unsteady"
    OUTSIDE = "outside"  # of the conditions that the model was fitted for
    NO_READING = "no_reading"


class Suspect(msgspec.Struct, frozen=True):
    """The range holds the severity at least nine times in ten, if this is the cause."""

    name: str
    probability: float
    severity_percent: float
    low_percent: float
    high_percent: float


class Diagnosis(msgspec.Struct, frozen=True, kw_only=True):
    state: State
    advisory: bool = False  # already debounced
    judged: bool = False  # it has seen enough to have raised the advisory, were there cause
    message: str = ""
    finding: str = ""  # the suspects' names, joined by " or " or " and "; or "unknown"
    probability: float | None = None  # that the finding is true
    suspects: list[Suspect] = []
    departure: float | None = None  # from healthy; over 1 is significant
    samples: int = 0
    deviations_percent: dict[str, float] = {}
    missing: list[str] = []  # signals without a reading


class Diagnoser(Protocol):
    def update(self, now_s: float, values: Mapping[str, float | None]) -> Diagnosis:
        """Take the latest value of each of the machine's signals; None is a bad reading."""
