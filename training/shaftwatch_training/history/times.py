"""The times of a table's rows, from one column or from a date and a time of day."""

import contextlib
import re
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shaftwatch.durations import parse_duration
from shaftwatch.errors import InputError
from shaftwatch_training.history.cells import Column, Floats, Grid, Kind, flags, is_text, trimmed
from shaftwatch_training.history.clock import find_zone
from shaftwatch_training.history.dates import Parsed, parse_clocks, parse_date_times
from shaftwatch_training.history.findings import Findings, quoted
from shaftwatch_training.history.names import key, split_unit, words
from shaftwatch_training.history.numbers import NumberReader
from shaftwatch_training.history.options import DateOrder, ReadOptions

_DAY_S = 86400
_EXCEL_1970 = 25569
_UNIX_S = (3e8, 4.2e9)  # 1979 to 2103
_COMPACT = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\d{4}|\d{6})?")
_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?([+-]\d\d(?::?\d\d)?)$")


class Basis(Enum):
    WALL = auto()  # as a clock on the wall showed, in a zone that the cells do not name
    UTC = auto()
    ELAPSED = auto()


@dataclass(frozen=True)
class Stamps:
    time_s: Floats
    """NaN for a row that has no time."""
    basis: Basis
    zone: str | None = None
    """The zone that the header or the first cell names."""
    order: DateOrder | None = None


def read_times(grid: Grid, columns: list[Column], options: ReadOptions, findings: Findings) -> Stamps:
    """`columns` is the time column, or a date and a time of day."""
    first = columns[0]
    options = replace(options, date_order=options.date_order or _order_in_header(first))
    if len(columns) == 2:
        stamps = _date_and_clock(grid, first, columns[1], options, findings)
    elif first.kind is Kind.CLOCK:
        stamps = _durations(grid, first)
    else:
        stamps = _one_column(grid, first, options, findings)
    if stamps.basis is Basis.WALL:
        stamps = replace(stamps, zone=_zone_in_header(columns[-1]) or _zone_in_header(first))
    time_s = stamps.time_s
    if stamps.basis is not Basis.ELAPSED:
        # A logger without a clock writes the first day of its calendar, or the last.
        earliest_s: float = 2 * _DAY_S if (time_s > _UNIX_S[0]).any() else 0
    else:
        earliest_s = -_UNIX_S[0]  # time before a trigger is negative
    time_s[(time_s < earliest_s) | (time_s > 2 * _UNIX_S[1])] = np.nan
    _account_for_untimed_rows(grid, columns, time_s, findings)
    np.round(time_s, 6, out=time_s)
    return stamps


def _order_in_header(column: Column) -> DateOrder | None:
    found = re.search(r"(dd)\Wmm\Wyy|(mm)\Wdd\Wyy|yy\Wmm\Wdd", key(f"{column.name} {column.unit}"))
    return None if not found else "dmy" if found[1] else "mdy" if found[2] else "ymd"


def _zone_in_header(column: Column) -> str | None:
    if column.unit and find_zone(column.unit):
        return column.unit
    named = re.search(r"(?:^|[\W_])((?:utc|gmt)(?: ?[+-][\d:]+)?)\W*$", key(column.name))
    return named[1].upper() if named and find_zone(named[1]) else None


def _one_column(grid: Grid, column: Column, options: ReadOptions, findings: Findings) -> Stamps:
    cells = column.cells
    if pa.types.is_timestamp(cells.type):
        return Stamps(_seconds(cells), Basis.UTC if cells.type.tz else Basis.WALL, cells.type.tz)
    if column.kind is Kind.NUMBER and (options.time_unit or not all(map(_COMPACT.fullmatch, column.sample[:5]))):
        return _from_numbers(grid, column, options, findings)
    offset = _OFFSET.search(column.sample[0]) if column.sample else None
    zone = offset[1] if offset else None
    # Arrow reads ISO 8601 directly. One cell of another kind sends the column the longer way.
    for tz, basis in ((None, Basis.WALL), ("UTC", Basis.UTC)):
        with contextlib.suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            ends = pa.chunked_array([*cells[:1].chunks, *cells[-1:].chunks])
            if is_text(cells) and len(ends.cast(pa.timestamp("ns", tz))):
                return Stamps(_seconds(cells.cast(pa.timestamp("ns", tz))), basis, zone)
    parsed = parse_date_times(grid, column, options.date_order, bool(options.timezone))
    return _placed(grid, column, parsed.day_s + parsed.clock_s, parsed)


def _seconds(cells: pa.ChunkedArray) -> Floats:
    micros = cells.cast(pa.timestamp("us", cells.type.tz), safe=False).cast(pa.int64())
    time_s = np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in micros.chunks], dtype=np.float64)
    time_s /= 1e6
    return time_s


def _placed(grid: Grid, column: Column, time_s: Floats, parsed: Parsed) -> Stamps:
    if parsed.offset_s is None:
        return Stamps(time_s, Basis.WALL, order=parsed.order)
    zoned = np.isfinite(parsed.offset_s)
    if (bare := np.isfinite(time_s) & ~zoned).any():
        raise InputError(
            f"{grid.show(column, bare.argmax())}, with no time zone, but {grid.show(column, zoned.argmax())}. "
            "Write all of the times in one way."
        )
    minutes = int(parsed.offset_s[zoned.argmax()] // 60)
    zone = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    return Stamps(time_s - parsed.offset_s, Basis.UTC, zone, parsed.order)


def _date_and_clock(grid: Grid, date: Column, clock: Column, options: ReadOptions, findings: Findings) -> Stamps:
    days = _one_column(grid, date, options, findings)
    # A log sheet has the date on the day's first round only.
    written = np.maximum.accumulate(np.where(date.filled(), np.arange(len(days.time_s)), 0))
    day_s = days.time_s[written] // _DAY_S * _DAY_S
    if clock.kind is Kind.NUMBER and not all(re.fullmatch(r"\d\d?\.[0-5]\d", cell) for cell in clock.sample):
        return replace(days, time_s=day_s + _numeric_clock_s(grid, clock, options))
    if clock.kind is Kind.TIME:  # a spreadsheet's time of day, on the first day of its calendar
        parsed = parse_date_times(grid, clock, "ymd", True)
    else:
        parsed = parse_clocks(grid, clock, bool(options.timezone))
        day_s += parsed.day_s
    return _placed(grid, clock, day_s + parsed.clock_s, replace(parsed, order=days.order))


def _numeric_clock_s(grid: Grid, clock: Column, options: ReadOptions) -> Floats:
    """A time of day as a spreadsheet's fraction, as an hour, or as 1430 or 143000."""
    values = NumberReader(grid, options).read(clock)
    top = np.nanmax(values)
    if top < 1:
        return _snapped_s(values)
    if not (values % 1 > 0).any():
        digits = values * (10_000 if top <= 24 else 100 if top <= 2400 else 1)
        hours, minutes, seconds = digits // 10_000, digits // 100 % 100, digits % 100
        if not ((hours > 24) | (minutes > 59) | (seconds > 59)).any():
            return hours * 3600 + minutes * 60 + seconds
    raise InputError(f"{grid.show(clock, np.nanargmax(values))}, which is no time of day. Write it like 14:30.")


def _durations(grid: Grid, column: Column) -> Stamps:
    if pa.types.is_duration(column.cells.type):
        return Stamps(column.cells.to_numpy() / np.timedelta64(1, "s"), Basis.ELAPSED)
    parsed = parse_clocks(grid, column, zone_given=True)
    time_s = parsed.day_s + parsed.clock_s
    rows = np.flatnonzero(np.isfinite(time_s))
    steps = np.diff(time_s[rows])
    if (steps < 0).any() and (steps > 0).any():
        turn = rows[1 + (steps * np.median(steps) < 0).argmax()]
        raise InputError(
            f"{grid.show(column, turn)}: the times start again here, and no column gives the date. Export the date too."
        )
    return Stamps(time_s, Basis.ELAPSED)


def _from_numbers(grid: Grid, column: Column, options: ReadOptions, findings: Findings) -> Stamps:
    values = NumberReader(grid, options).read(column)
    values[np.isinf(values)] = np.nan
    some = values[np.isfinite(values)][:1000]
    middle = float(np.median(some)) if len(some) else 0.0
    unit = options.time_unit or _unit_in_header(column)
    if unit is None or unit in ("s", "ms"):
        for per_second in (1e3,) if unit == "ms" else (1.0,) if unit == "s" else (1.0, 1e3, 1e6, 1e9):
            if _UNIX_S[0] < middle / per_second < _UNIX_S[1]:
                findings.say(f"{quoted(column.name)} holds Unix times.")
                return Stamps(values / per_second, Basis.UTC)
    if unit == "excel" or (unit is None and _is_excel(grid, column, some)):
        findings.say(f"{quoted(column.name)} holds Excel's day numbers.")
        return Stamps(_snapped_s(values) - _EXCEL_1970 * _DAY_S, Basis.WALL)
    remedy = "" if unit else " If it counts something else, give --time-unit."
    findings.say(f"{quoted(column.name)} holds elapsed time in {unit or 's'}, written from 1970-01-01.{remedy}")
    return Stamps(np.round(values * parse_duration(f"1{unit or 's'}"), 3), Basis.ELAPSED)


def _unit_in_header(column: Column) -> str | None:
    for word in (column.unit or "", *words(column.name)[-1:]):
        with contextlib.suppress(ValueError):
            return {0.001: "ms", 1: "s", 60: "min", 3600: "h", _DAY_S: "d"}[parse_duration(f"1 {word}")]
    return None


def _is_excel(grid: Grid, column: Column, some: Floats) -> bool:
    """Day numbers of 1980 to 2100 are also seconds of a day, but those seldom step by 0.0069."""
    if not len(some) or "elapsed" in words(column.name) or not np.mean((some > 29_000) & (some < 73_000)) > 0.9:
        return False
    steps = np.abs(np.diff(np.unique(some)))
    step = round(float(np.median(steps)), 7) if len(steps) else 0
    if {"date", "datum", "excel", "serial"} & set(words(column.name)) or (step < 1 and step != round(step, 2)):
        return True
    raise InputError(
        f"{grid.show(column, column.filled().argmax())}, which could be Excel's day number or elapsed seconds. "
        "Give --time-unit excel or --time-unit s."
    )


def _snapped_s(days: Floats) -> Floats:
    """Days as seconds, rounded to what their decimals can tell: five decimals hold whole seconds."""
    some = days[np.isfinite(days)][:1000]
    decimals = next((count for count in range(4, 8) if np.abs(np.round(some, count) - some).max() < 1e-10), 8)
    return np.round(days * _DAY_S, decimals - 5)


def _account_for_untimed_rows(grid: Grid, columns: list[Column], time_s: Floats, findings: Findings) -> None:
    """Remarks, totals and empty rows are left out. Many times that cannot be read mean a misread, and stop it."""
    untimed = np.isnan(time_s)
    if not untimed.any():
        return
    rest = grid.keep(untimed)
    timing = [rest.columns[grid.columns.index(column)] for column in columns]
    _refuse_other_headers(rest, timing[0])
    used = np.any([column.filled() for column in rest.columns], axis=0)
    attempts = [flags(pc.match_substring_regex(trimmed(column.cells), r"^(?:[A-Za-z]+\W+)?\d")) for column in timing]
    attempted = np.any(attempts, axis=0)
    if untimed.all() or attempted.sum() > max(3, (~untimed).sum() / 10):
        row = attempted.argmax()
        raise InputError(
            f"{' and '.join(rest.show(column, row) for column in timing)}, which is not a time that can be read "
            f"({len(rest.lines):,} such rows). Write times like 2024-01-31 14:30, or name another column with --time."
        )
    findings.count("Rows left out for having no time", used.sum(), rest.show(timing[-1], used.argmax()))


def _refuse_other_headers(untimed: Grid, time: Column) -> None:
    """Exports pasted one below another repeat the header. If it changes, the columns no longer mean the same."""
    names = {key(column.name) for column in untimed.columns if column.name}
    rows = zip(*(trimmed(column.cells[:10_000]).to_pylist() for column in untimed.columns[:50]), strict=True)
    for index, row in enumerate(rows):
        pairs = [split_unit(cell or "") for cell in row]
        if key(time.name) in names & {key(name) for name, _ in pairs} and sum(map(bool, row)) > 1:
            for column, (name, unit) in zip(untimed.columns, pairs, strict=False):
                if name and (key(name) not in key(column.name) or unit not in (None, column.unit)):
                    raise InputError(
                        f"{untimed.at(index)}: another table starts here, with other columns or units. "
                        "Save each table as a file of its own, and give them all."
                    )
