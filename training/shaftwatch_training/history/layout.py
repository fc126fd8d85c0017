"""What a grid's columns are: its times, and whether it is wide, long or several tables side by side."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from shaftwatch.errors import InputError
from shaftwatch_training.history.cells import Column, Grid, Kind, distinct, flags, trimmed
from shaftwatch_training.history.findings import Findings, listing, quoted
from shaftwatch_training.history.header import TIME_NAMES
from shaftwatch_training.history.names import key, split_unit, squashed, words
from shaftwatch_training.history.options import ReadOptions
from shaftwatch_training.history.quality import quality_subject

_TAG_NAMES = (
    *("tag", "tagname", "tagpath", "point", "pointname", "itemname", "item", "signal", "variable", "field", "channel"),
    *("parameter", "metric", "attribute", "sensor", "name", "measurement", "tagid", "pointid", "nodeid"),
)
_VALUE_NAMES = ("value", "val", "reading", "tagvalue", "numericvalue", "wert", "valor", "valeur", "average", "avg")
_UNIT_NAMES = ("unit", "units", "uom", "engunits", "engineeringunits", "unitsabbreviation")
_CLOCK_NAMES = {"time", "hour", "timeofday", "clock", "zeit", "uhrzeit", "hora", "heure"}
_NUMERIC_CLOCK = re.compile(r"\d{1,6}(?:\.0)?|\d\d?[.,]\d+(?:e-\d+)?")
_TOTALS = r"(?i)^\W*(?:(?:grand |sub)?totals?|sum|average|avg|mean|min(?:imum)?|max(?:imum)?|count|std\w*)\W*$"


@dataclass(eq=False)
class Layout:
    """One table. A long one has `tag`, and one column in `values`."""

    grid: Grid
    time: list[Column]
    values: list[Column]
    quality: dict[Column, list[Column]]
    tag: Column | None = None
    unit: Column | None = None


def find_layouts(grid: Grid, options: ReadOptions, findings: Findings) -> list[Layout]:
    for condition in options.where:
        grid = _rows_where(grid, condition)
    if not len(grid.lines):
        return []
    return [_layout(table, options, findings) for table in _side_by_side(grid)]


def name_lone_values(layouts: list[Layout]) -> None:
    """In an export of a file or sheet for each tag, every column is Value, and the file's name is the tag's."""
    lone = [
        (layout.grid, column)
        for layout in layouts
        for column in layout.values
        if squashed(column.name) in _VALUE_NAMES[:4] and not layout.tag
        if sum(other.kind is Kind.NUMBER and quality_subject(other.name) is None for other in layout.values) == 1
    ]
    for grid, column in lone if len(lone) > 1 else ():
        column.name = re.sub(r"[_ -]+(?:19|20)\d\d[-_\d]*$", "", grid.title) or column.name


def _rows_where(grid: Grid, condition: str) -> Grid:
    name, equals, wanted = condition.partition("=")
    column = next((column for column in grid.columns if key(column.name) == key(name)), None)
    if not equals or column is None:
        raise InputError(
            f"--where {quoted(condition)} must be like machine=GT-1, with a column of {grid.place}: {_names(grid)}."
        )
    texts, codes = distinct(column.cells)
    return grid.keep(np.array([key(text) == key(wanted) for text in texts])[codes])


def _names(grid: Grid) -> str:
    return listing(column.name for column in grid.columns if column.name)


def _has_time_name(column: Column) -> bool:
    name = words(column.name)
    if squashed(column.name) in ("t", "ts") and column.kind is Kind.NUMBER:  # T is as often a temperature
        return column.unit in ("s", "ms", "min", "h") or (column.name.islower() and _is_ordered(column))
    extras = {"s", "ms", "sec", "min", "h", "hours", "local", "in", "sample", "excel", "serial"}
    rest = [word for word in name if word not in extras]
    return squashed(column.name) in TIME_NAMES or (bool(rest) and set(rest) <= TIME_NAMES - {"t"})


def _is_ordered(column: Column) -> bool:
    numbers = [float(cell) for cell in column.sample if re.fullmatch(r"\d+\.?\d*", cell)]
    return len(set(numbers)) > 1 and sorted(numbers) in (numbers, numbers[::-1])


def _side_by_side(grid: Grid) -> list[Grid]:
    """A new table starts at a time column that follows numbers, if it follows a gap or is named like the first."""
    dated = [index for index, column in enumerate(grid.columns) if column.kind is Kind.TIME or _has_time_name(column)]
    starts = [0]
    for before, index in itertools.pairwise(dated):
        column, gap = grid.columns[index], grid.columns[index - 1]
        follows_numbers = any(other.kind is Kind.NUMBER for other in grid.columns[before + 1 : index])
        leads_numbers = any(other.kind is Kind.NUMBER for other in grid.columns[index + 1 : index + 3])
        alike = not column.name or TIME_NAMES & set(words(column.name)) & set(words(grid.columns[dated[0]].name))
        if follows_numbers and leads_numbers and (alike or (gap.kind is Kind.EMPTY and not gap.name)):
            starts.append(index)
    return [replace(grid, columns=grid.columns[a:b]) for a, b in itertools.pairwise([*starts, len(grid.columns)])]


def _layout(grid: Grid, options: ReadOptions, findings: Findings) -> Layout:
    time = _time_columns(grid, options)
    if not time:
        grid = _without_remarks(grid, findings)
    others = [
        column for column in grid.columns if column not in time and (column.name or column.kind is not Kind.EMPTY)
    ]
    _name_apart(grid, others)
    flagging = [column for column in others if quality_subject(re.sub(r" #\d+$", "", column.name)) is not None]
    values = [column for column in others if column not in flagging]
    value, tag = _long_form(values, options) if time else (None, None)
    if value and tag:
        return Layout(grid, time, [value], {value: flagging}, tag, _named(values, _UNIT_NAMES))
    quality = {column: _quality_of(column, others, flagging) for column in values}
    # Flags stay readable as labels: Status may be what a gas-path file calls its faults.
    return Layout(grid, time, others, quality)


def _time_columns(grid: Grid, options: ReadOptions) -> list[Column]:
    """None, one, or a date and a time of day."""
    filled = [column for column in grid.columns if column.kind is not Kind.EMPTY]
    clocks = sorted(filter(_is_time_of_day, filled), key=lambda column: squashed(column.name) not in _CLOCK_NAMES)
    dates = [column for column in filled if column not in clocks and _is_date(column)]
    if options.time:
        told = _told_time(grid, options.time)
        if told in clocks and dates:
            return [_one_of(grid, dates), told]
        return [told, *clocks[:1]] if told in dates and not _has_time_of_day(told) else [told] if told else []
    if full := list(filter(_has_time_of_day, dates)):
        return [_one_of(grid, full)]
    if dates and clocks:
        return [_one_of(grid, dates), clocks[0]]
    named = [column for column in filled if _has_time_name(column) and column not in dates]
    numeric = [column for column in named if column.kind is Kind.NUMBER]
    if numeric or dates:
        return [_one_of(grid, numeric or dates)]
    return ([column for column in clocks if column.kind is Kind.CLOCK] or named)[:1]


def _told_time(grid: Grid, name: str) -> Column | None:
    for index, column in enumerate(grid.columns):
        if key(split_unit(name)[0]) in (key(column.name), _stand_in(index)):
            return column
    if grid.workbook is None:
        raise InputError(f"{grid.place} has no column {quoted(name)} for --time. It has {_names(grid)}.")
    return None  # perhaps a sheet of notes


def _is_date(column: Column) -> bool:
    return column.kind is Kind.TIME or (column.kind is Kind.NUMBER and squashed(column.name) in ("date", "datum"))


def _is_time_of_day(column: Column) -> bool:
    if column.kind is Kind.CLOCK or squashed(column.name) not in _CLOCK_NAMES:
        return column.kind is Kind.CLOCK
    if column.kind is Kind.TIME:  # a spreadsheet puts a bare time on the first day of its calendar
        return all(cell.startswith(("1899", "1900", "1904")) for cell in column.sample[:3])
    return column.kind is Kind.NUMBER and all(map(_NUMERIC_CLOCK.fullmatch, column.sample[:10]))


def _has_time_of_day(column: Column) -> bool:
    if column.kind is Kind.NUMBER:
        return any(re.search(r"[.,]0*[1-9]|\d{9}", cell) for cell in column.sample)
    timed = [cell for cell in column.sample if re.search(r"\d(?:[ T_]+\d\d?[:.h-]?\d\d|:\d\d)", cell[6:])]
    return any(not re.search(r"[ T](?:0?0:00(?::00[.0]*)?|12:00(?::00)? AM)$", cell) for cell in timed)


def _one_of(grid: Grid, columns: list[Column]) -> Column:
    """Of several time columns: the one in UTC, or the end of an interval, when its average is first known."""
    for fits in ({"utc", "gmt"}, {"end", "to"}):
        chosen = [column for column in columns if fits & {*words(column.name), key(column.unit or "")}]
        if len(chosen) == 1 and (_has_time_name(chosen[0]) or not any(map(_has_time_name, columns))):
            return chosen[0]
    plain = [column for column in columns if key(column.name) in ("time", "timestamp")]
    for chosen in (columns, plain, list(filter(_has_time_name, columns))):
        if len(chosen) == 1:
            return chosen[0]
    names = listing(column.name for column in columns)
    raise InputError(f"{grid.place} has several columns of times: {names}. Choose one with --time.")


def _without_remarks(grid: Grid, findings: Findings) -> Grid:
    """With no time to tell them by, rows of data are those that have a number and are not totals."""
    numeric = [column for column in grid.columns if column.kind is Kind.NUMBER]
    if not numeric or (grid.separator is None and grid.workbook is None):
        return grid
    data = np.any(
        [flags(pc.match_substring_regex(trimmed(column.cells), r"^\W*\d")) for column in numeric[:10]], axis=0
    )
    data &= ~flags(pc.match_substring_regex(trimmed(grid.columns[0].cells), _TOTALS + "|^# "))
    remarks = ~data & grid.columns[0].filled()
    findings.count("Rows left out as remarks or totals", remarks.sum(), grid.at(remarks.argmax()))
    return grid if data.all() else grid.keep(data)


def _stand_in(index: int) -> str:
    return f"column {index + 1}"


def _name_apart(grid: Grid, columns: list[Column]) -> None:
    """Number the columns that share a name, so that none is taken for another."""
    repeats, seen = Counter(key(column.name) for column in columns), Counter[str]()
    for column in columns:
        name = key(column.name)
        seen[name] += 1
        if not name:
            column.name = _stand_in(grid.columns.index(column))
        elif repeats[name] > 1:
            column.name = f"{column.name} #{seen[name]}"


def _named(columns: list[Column], names: tuple[str, ...]) -> Column | None:
    by_name = {squashed(column.name): column for column in columns}
    return next((by_name[name] for name in names if name in by_name), None)


def _long_form(columns: list[Column], options: ReadOptions) -> tuple[Column | None, Column | None]:
    """The value and tag columns, if one column holds the readings of every tag."""
    if any(key(column.name) in ("speed", key(options.speed or "speed")) for column in columns):
        return None, None
    tag, value = _named(columns, _TAG_NAMES), _named(columns, _VALUE_NAMES)
    numeric = [column for column in columns if column.kind is Kind.NUMBER and column is not tag]
    texts = [column for column in columns if column.kind is Kind.TEXT and squashed(column.name) not in _UNIT_NAMES]
    if tag is None and texts and (len(texts) == 1 or texts[0].name.startswith("column ")):
        # Under any name, a column of tags has no empty cell and repeats a few texts.
        sample = texts[0].sample
        tag = texts[0] if value or (not texts[0].cells.null_count and 1 < len(set(sample)) <= len(sample) / 2) else None
    if value is None and len(numeric) == 1 and not {"vibration", "vib", "speed", "rpm"} & set(words(numeric[0].name)):
        value = numeric[0]
    return value, tag


def _quality_of(column: Column, columns: list[Column], flagging: list[Column]) -> list[Column]:
    """A flag is about the column that it names. Unnamed, it is about all, or if there are several, the one before."""
    subjects = {flag: quality_subject(re.sub(r" #\d+$", "", flag.name)) for flag in flagging}
    after = columns[columns.index(column) + 1 :][:1] if flagging else []
    return [
        flag
        for flag, subject in subjects.items()
        if subject == squashed(column.name) or (not subject and (flag in after or " #" not in flag.name))
    ]
