"""Dates and times of day written as text.

A long history has few different dates and at most 86,400 times of day, so each cell is cut into those parts and
pandas parses every different part once.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shaftwatch.errors import InputError
from shaftwatch_training.history.cells import DATE_TIME, Column, Floats, Grid, distinct, in_parallel, trimmed
from shaftwatch_training.history.findings import quoted
from shaftwatch_training.history.options import DateOrder

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_MONTH_SPELLINGS = (
    "jan ene gen jän", "feb fev fév", "mar mär mrz mrt", "apr avr abr", "may mai mei mag maj", "jun juin giu",
    "jul juil lug", "aug aoû ago", "sep set", "oct okt ott out", "nov", "dec dez déc dic des",
)  # fmt: skip
_MONTHS = {start: number for number, starts in enumerate(_MONTH_SPELLINGS, 1) for start in starts.split()}
# CST, IST and BST are left out: each names more than one zone.
_OFFSETS_H = {
    **{"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "eet": 2, "eest": 3},
    **{"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "jst": 9, "aest": 10, "aedt": 11},
}
_REST = re.compile(r"(?:([ap])\.?m\.?|h|hrs|uhr)? ?([a-z]*) ?(?:([+-])(\d\d?):?(\d\d)?)?(?: ?\[.*\]| [a-z]+)?")
_CLOCK_ONLY = (
    r"(?i)^(?:(?P<days>\d+) days?,? )?(?P<clock>\d+[:.h]\d\d(?:[:.]\d\d)?)(?P<fraction>[.,]\d+)? ?(?P<rest>[a-z+-].*)?$"
)


class UnsettledOrder(InputError):
    """The dates read well in more than one order. Another file of the same history may settle it."""


@dataclass(frozen=True)
class Parsed:
    """NaN marks a cell that could not be read."""

    day_s: Floats
    clock_s: Floats
    """Since midnight; zero where a cell has only a date."""
    offset_s: Floats | None
    """From UTC; None if no cell names a zone."""
    order: DateOrder | None = None
    """The order that the dates themselves proved."""


def parse_date_times(grid: Grid, column: Column, order: DateOrder | None, zone_given: bool) -> Parsed:
    parts = in_parallel(_cut_into_parts, column.cells)
    dates, codes = distinct(pc.struct_field(parts, "date"))
    day_s, proved = _read_dates(dates, order, lambda index: grid.show(column, int((codes == index).argmax())))
    return Parsed(day_s[codes], *_read_clocks(grid, column, parts, zone_given), proved)


def parse_clocks(grid: Grid, column: Column, zone_given: bool) -> Parsed:
    """A column of times of day, or of durations such as 1 day, 02:00:00."""
    parts = pc.extract_regex(trimmed(column.cells), _CLOCK_ONLY)
    day_s = _each(pc.struct_field(parts, "days"), lambda days: float(days or 0) * 86400)
    day_s[np.asarray(pc.is_null(parts))] = np.nan
    return Parsed(day_s, *_read_clocks(grid, column, parts, zone_given, most_hours=np.inf))


def _cut_into_parts(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    text, odd_spaces = trimmed(cells), r"[\s\x{a0}\x{202f}]{2,}|[\t\x{a0}\x{202f}]"
    if pc.any(pc.match_substring_regex(text, odd_spaces)).as_py():
        text = pc.replace_substring_regex(text, odd_spaces, " ")
    return pc.extract_regex(text, DATE_TIME)


def _each(cells: pa.ChunkedArray, read: Callable[[str], float]) -> Floats:
    texts, codes = distinct(cells)
    return np.array([read(text) for text in texts], dtype=np.float64)[codes]


def _read_clocks(
    grid: Grid, column: Column, parts: pa.ChunkedArray, zone_given: bool, most_hours: float = 24
) -> tuple[Floats, Floats | None]:
    clock_s = _each(pc.struct_field(parts, "clock"), lambda clock: _seconds(clock, most_hours))
    clock_s += _each(pc.struct_field(parts, "fraction"), lambda fraction: float("0." + fraction[1:]))
    rests, codes = distinct(pc.struct_field(parts, "rest"))
    offsets_s = np.full(len(rests), np.nan)
    for index, rest in enumerate(rests):
        if not rest:
            continue
        rows = codes == index
        found = _REST.fullmatch(rest.lower())
        if not found:
            clock_s[rows] = np.nan
            continue
        half, zone, sign, hours, minutes = found.groups()
        if half:
            rows &= clock_s < 13 * 3600
            clock_s[rows] = clock_s[rows] % 43200 + 43200 * (half == "p")
        if sign:
            offsets_s[index] = int(sign + "1") * (int(hours) * 3600 + int(minutes or 0) * 60)
        elif zone in _OFFSETS_H:
            offsets_s[index] = _OFFSETS_H[zone] * 3600
        elif zone and not zone_given:
            raise InputError(
                f"{grid.show(column, rows.argmax())}, and {quoted(zone.upper())} does not name one time zone. "
                "Name it, such as --timezone America/Chicago."
            )
        elif zone:
            return _without_zones(grid, column, parts, most_hours), None
    return clock_s, offsets_s[codes] if np.isfinite(offsets_s).any() else None


def _without_zones(grid: Grid, column: Column, parts: pa.ChunkedArray, most_hours: float) -> Floats:
    """Wall times, for --timezone to place: a column with BST in summer has GMT in winter."""
    rest = pc.replace_substring_regex(pc.struct_field(parts, "rest"), r"(?i)^([ap]\.?m\b)?.*", r"\1")
    fields = [pc.struct_field(parts, "clock"), pc.struct_field(parts, "fraction"), rest]
    bare = pc.make_struct(*fields, field_names=["clock", "fraction", "rest"])
    return _read_clocks(grid, column, bare, True, most_hours)[0]


def _seconds(clock: str, most_hours: float) -> float:
    fields = re.findall(r"\d\d?" if clock.isdigit() else r"\d+", clock)
    hours, minutes, seconds = map(float, [*fields, 0, 0, 0][:3])
    return hours * 3600 + minutes * 60 + seconds if hours <= most_hours and minutes < 60 and seconds <= 60 else np.nan


def _fields(date: str) -> tuple[list[str], DateOrder | None]:
    """A date's three numbers, and their order if its spelling fixes that."""
    if len(date) == 8 and date.isdigit():
        return [date[:4], date[4:6], date[6:]], "ymd"
    fields = re.findall(r"\d+|[^\W\d]{3,}", date.lower())
    if len(fields) != 3:
        return ["0", "0", "0"], "ymd"
    numbers = [f if f.isdigit() else str(_MONTHS.get(f[:4]) or _MONTHS.get(f[:3], 0)) for f in fields]
    if len(fields[0]) == 4 and fields[0].isdigit():
        return numbers, "ymd"
    return numbers, "mdy" if not fields[0].isdigit() else "dmy" if not fields[1].isdigit() else None


def _days_s(dates: list[tuple[list[str], DateOrder | None]], order: DateOrder) -> Floats:
    texts = []
    for fields, fixed in dates:
        own = "ymd" if fixed == "dmy" and order == "ymd" and len(fields[2]) <= 2 else fixed or order
        day, month, year = (fields[own.index(part)] for part in "dmy")
        century = "" if len(year) != 2 else "19" if year >= "70" else "20"
        texts.append(f"{century}{year} {month} {day}")
    days = pd.to_datetime(texts, format="%Y %m %d", errors="coerce").to_numpy("M8[s]")
    return np.where(np.isnat(days), np.nan, days.astype(np.float64))


def _read_dates(
    texts: list[str], told: DateOrder | None, show: Callable[[int], str]
) -> tuple[Floats, DateOrder | None]:
    dates = [_fields(text) for text in texts]
    open_ = np.array([fixed is None for _, fixed in dates])
    if not open_.any():
        return _days_s(dates, told or "dmy"), None
    days = {order: _days_s(dates, order) for order in _ORDERS}
    read = {order: np.isfinite(day_s) & open_ for order, day_s in days.items()}
    only_dmy, only_mdy = read["dmy"] & ~read["mdy"], read["mdy"] & ~read["dmy"]
    if told:
        if (against := (read["dmy"] | read["mdy"]) & ~read[told]).sum() > read[told].sum() / 10:
            raise InputError(
                f"{show(int(against.argmax()))}, which is no date in the order {told}. Check --date-order."
            )
        return days[told], None
    order: DateOrder = "mdy" if only_mdy.sum() > only_dmy.sum() else "dmy"
    # 24/02/13 is a date either way round, but the wrong way makes years of a history's days.
    if read["ymd"].sum() >= max(1, read[order].sum()) and (
        not read[order].any() or np.ptp(days["ymd"][read["ymd"]]) < np.ptp(days[order][read[order]])
    ):
        raise UnsettledOrder(
            f"{show(int(open_.argmax()))}, which could start with the year. Give --date-order ymd, dmy or mdy."
        )
    if only_dmy.any() and only_mdy.any():
        raise InputError(
            f"{show(int(only_dmy.argmax()))}, with the day first, but {show(int(only_mdy.argmax()))}, with the month "
            "first. Correct the dates, or give --date-order dmy or mdy to leave out a few that do not fit."
        )
    differ = read["dmy"] & read["mdy"] & (days["dmy"] != days["mdy"])
    proof = only_dmy | only_mdy
    other: DateOrder = "mdy" if order == "dmy" else "dmy"
    # One date alone may be a typing slip, so it counts only if it also makes the history the shorter.
    doubtful = proof.sum() == 1 and differ.any() and np.ptp(days[other][differ]) < np.ptp(days[order][differ])
    if differ.any() and (doubtful or not proof.any()):
        index = int(differ.argmax())
        either = (f"{pd.Timestamp(days[way][index], unit='s'):%d %B %Y} (--date-order {way})" for way in days)
        raise UnsettledOrder(
            f"{show(index)}, and the dates do not show whether the day or the month is first. "
            f"Give the one that is meant: {next(either)} or {next(either)}."
        )
    _refuse_half_converted(days[order], open_, differ, show)
    return days[order], order if proof.any() else None


def _refuse_half_converted(day_s: Floats, open_: np.ndarray, differ: np.ndarray, show: Callable[[int], str]) -> None:
    """A spreadsheet set to the other order swaps day and month where it can, and leaves the rest as text."""
    converted = ~open_ & np.isfinite(day_s)
    days = pd.to_datetime(day_s[converted], unit="s")
    if converted.sum() > 1 and not differ.any() and (days.day <= 12).all() and days.month.nunique() > 1:
        raise InputError(
            f"{show(int(converted.argmax()))}, but {show(int(open_.argmax()))}. A spreadsheet seems to have swapped "
            "day and month in some dates and left the rest as text. Use the original export."
        )
