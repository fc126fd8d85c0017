"""What a model says about a machine's gas path."""

from collections.abc import Mapping
from typing import Protocol

import msgspec


class Diagnosis(msgspec.Struct, frozen=True, kw_only=True):
    state: str
    advisory: bool = False  # already debounced
    message: str = ""


class Diagnoser(Protocol):
    def update(self, now_s: float, values: Mapping[str, float | None]) -> Diagnosis:
        """Take the latest value of each of the machine's signals; None is a bad reading."""
