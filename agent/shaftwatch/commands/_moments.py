"""The `--since` and `--until` options."""

import math
from datetime import datetime
from typing import TYPE_CHECKING

import click

from shaftwatch.durations import parse_duration
from shaftwatch.errors import InputError

if TYPE_CHECKING:
    from shaftwatch.journal.timeline import Timeline


def moment(text: str) -> float:
    """A click type: Unix time for a date, or zero and below for so many seconds ago."""
    try:
        return -parse_duration(text)
    except ValueError:
        pass
    try:
        return max(1.0, datetime.fromisoformat(text).timestamp())
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time. Write it like 2h, 7d, 2026-03-01 or 2026-03-01T14:30Z.") from None


def stamps_of(timeline: "Timeline", since_s: float | None, until_s: float | None) -> tuple[float, float]:
    """Both moments on the journal's steady clock."""

    def stamp_s(moment_s: float | None, otherwise: float) -> float:
        if moment_s is None:
            return otherwise
        return timeline.stamp_at(moment_s if moment_s > 0 else timeline.time_s() + moment_s)

    first_s, last_s = stamp_s(since_s, -math.inf), stamp_s(until_s, math.inf)
    if first_s > last_s:
        raise InputError("--since is later than --until. Swap them.")
    return first_s, last_s


since_option = click.option(
    "--since", "since_s", type=moment, help="So long ago (2h, 7d), or an ISO date or time, local unless it has a zone."
)
until_option = click.option("--until", "until_s", type=moment, help="Written like --since.")
