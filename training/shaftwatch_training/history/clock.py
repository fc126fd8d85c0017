"""Time zones, and times in and out in the terms of one history."""

import contextlib
import datetime
import functools
import re
import zoneinfo
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from shaftwatch.durations import parse_duration
from shaftwatch.errors import InputError
from shaftwatch_training.history.cells import Floats
from shaftwatch_training.history.findings import quoted

_OFFSET = re.compile(r"(?i)(?:utc|gmt|z)? ?(?:([+-])(0?\d|1[0-4])(?::?([0-5]\d))?)?")
_DATE = re.compile(r"\d{4}-\d\d?-\d\d?")


@functools.cache
def find_zone(name: str) -> datetime.tzinfo | None:
    """A zone such as Europe/Oslo, UTC or +02:00."""
    if found := _OFFSET.fullmatch(name.strip()):
        offset = datetime.timedelta(hours=int(found[2] or 0), minutes=int(found[3] or 0))
        return datetime.timezone(-offset if found[1] == "-" else offset)
    for spelling in (name, name.title()):
        with contextlib.suppress(zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            return zoneinfo.ZoneInfo(spelling)
    return None


def _index(time_s: ArrayLike) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.round(np.asarray(time_s, dtype=np.float64) * 1e6).astype(np.int64).astype("M8[us]"))


def _seconds(index: pd.DatetimeIndex) -> Floats:
    return np.where(index.isna(), np.nan, index.as_unit("us").asi8 / 1e6)


def wall_to_utc(wall_s: Floats, zone: str) -> Floats:
    """Place one tag's wall times, given in the order logged. Times that the clock skipped become NaN."""
    index, tz = _index(wall_s), find_zone(zone)
    time_s = _seconds(index.tz_localize(tz, ambiguous="NaT", nonexistent="NaT"))
    doubtful = np.flatnonzero(np.isnan(time_s))
    for night in np.unique(wall_s[doubtful] // 86400):
        rows = doubtful[wall_s[doubtful] // 86400 == night]
        summer = [np.full(len(rows), flag) for flag in (True, False)]
        passes = [_seconds(index[rows].tz_localize(tz, ambiguous=flags, nonexistent="NaT")) for flags in summer]
        time_s[rows] = np.where(_second_pass(wall_s[rows]), np.maximum(*passes), np.minimum(*passes))
    return time_s


def _second_pass(wall_s: Floats) -> NDArray[np.bool_]:
    """Which rows of the hour that comes twice are of its second time round."""
    steps = np.diff(wall_s, prepend=wall_s[0])
    if (steps < 0).any():
        return np.asarray(np.cumsum(steps < 0) > 0)
    return np.asarray((steps == 0) & (np.arange(len(steps)) > 0))  # hourly, or sorted by the wall clock


@dataclass(frozen=True)
class Clock:
    zone: str | None = None
    """None if neither the files nor the user named one. Times are then taken as UTC, and written with no zone."""
    elapsed: bool = False

    def format(self, time_s: ArrayLike) -> NDArray[np.str_]:
        """ISO 8601, with as many decimals as the times need."""
        utc = _index(np.atleast_1d(time_s))
        wall = utc.tz_localize("UTC").tz_convert(find_zone(self.zone or "UTC")).tz_localize(None).to_numpy()
        micros = wall.astype(np.int64)
        text = np.datetime_as_string(wall, "us" if (micros % 1000).any() else "ms" if (micros % 10**6).any() else "s")
        if self.zone is None:
            return text
        offsets, codes = np.unique((wall - utc.to_numpy()) // np.timedelta64(1, "m"), return_inverse=True)
        names = [f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" if m else "Z" for m in offsets.tolist()]
        return np.strings.add(text, np.array(names, dtype=np.str_)[codes])

    def show(self, time_s: float) -> str:
        """One time, for a sentence."""
        return str(self.format(time_s)[0]).replace("T", " ")

    def parse(self, text: str) -> float:
        """A user's date or time, in the history's zone unless it names its own. Elapsed time also takes 36h."""
        text = text.strip()
        with contextlib.suppress(ValueError):
            if _DATE.match(text):
                moment = pd.Timestamp(text)
                if moment.tzinfo is None:
                    zone = find_zone(self.zone or "UTC")
                    moment = moment.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
                return moment.timestamp()
            if self.elapsed:
                return parse_duration(text + "s" if text[-1:].isdigit() else text)
        example = "90min or 36h" if self.elapsed else "2024-01-31 or 2024-01-31T14:30"
        raise InputError(f"{quoted(text)} is not a time. Write it like {example}.")

    def parse_range(self, text: str) -> tuple[float, float]:
        """START..END as `start_s <= time_s < end_s`. Either side may be empty, and a bare date is that whole day."""
        start, dots, end = (part.strip() for part in text.partition(".."))
        if not dots and not _DATE.fullmatch(start):
            raise InputError(f"{quoted(text)} is not a range. Write it like 2024-01-01..2024-03-31.")
        end = end if dots else start
        start_s, end_s = self.parse(start) if start else -np.inf, self.parse(end) if end else np.inf
        if _DATE.fullmatch(end):
            end_s = self.parse(f"{pd.Timestamp(end) + pd.Timedelta(days=1):%Y-%m-%d}")
        if end_s <= start_s:
            raise InputError(f"{quoted(text)} does not end after it starts. Put the earlier time first.")
        return start_s, end_s
