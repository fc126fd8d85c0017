"""Finding the names, the units and the first row of data among a table's first rows."""

from collections import Counter
from dataclasses import dataclass

from shaftwatch_training.history.cells import Kind, kind_of, usual_kind
from shaftwatch_training.history.names import clean_unit, is_unit, key, split_unit, squashed

HEAD_ROWS = 300
TIME_NAMES = frozenset(
    {"time", "timestamp", "datetime", "date", "dateandtime", "ts", "t", "tstamp", "utc", "epoch", "unix", "unixtime"}
    | {"elapsed", "elapsedtime", "seconds", "zeit", "datum", "uhrzeit", "zeitstempel", "fecha", "hora", "heure"}
)
_VALUES = (Kind.NUMBER, Kind.TIME, Kind.CLOCK)
Row = list[str]


@dataclass(frozen=True)
class Header:
    names: list[str]
    """Empty where a column has none."""
    units: list[str | None]
    data_row: int
    """The index of the first row of data."""


def find_header(head: list[Row]) -> Header | None:
    """The header is the row that has words where the rows below have values. None if no row holds data."""
    width = max(map(len, head), default=0)
    rows = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in head]
    body = [row for row in rows if any(kind_of(cell) in _VALUES for cell in row[:50]) and not _is_comment(row)]
    body = body[len(body) // 2 :][-30:]
    kinds = [usual_kind([row[column] for row in body]) for column in range(width)]
    typed = [column for column, kind in enumerate(kinds) if kind in _VALUES]
    if not typed:
        return None
    anchor = next((column for column in typed if kinds[column] is not Kind.NUMBER), None)
    is_data = [
        _holds_data(row, typed, anchor) and len(raw) >= min(2, width) for row, raw in zip(rows, head, strict=True)
    ]
    wordy = [0 if data else _count_words(row, typed) for row, data in zip(rows, is_data, strict=True)]
    last = max((index for index, data in enumerate(is_data) if data), default=None)
    if last is None:
        return None
    best = max(wordy[:last], default=0)
    # Export details such as "Start,2024-01-01" look like data, but come before the wordiest row.
    start = is_data.index(True, wordy.index(best) if best and not _headless(rows, is_data) else 0)
    top = max((index + 1 for index in range(start) if is_data[index]), default=0)
    block = [index for index in range(top, start) if any(rows[index])]
    units = [index for index in block[1:] if _is_units_row(rows[index], typed)]
    named = [index for index in block if index not in units and 2 * wordy[index] >= max(best - 1, 1)]
    if not named:
        return Header([""] * len(head[start]), [None] * len(head[start]), start)
    chosen = max(named, key=lambda index: (_rank(rows[index], wordy[index]), index))
    above = rows[chosen - 1] if chosen - 1 in block else [""] * width
    below = [rows[index] for index in units if index > chosen]
    names, unit_list = _name_columns(rows[chosen][: len(head[chosen])], above, below[0] if below else [""] * width)
    return Header(names, unit_list, start)


def _is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith(("# ", "//", "##"))


def _headless(rows: list[Row], is_data: list[bool]) -> bool:
    """Data from the very first row on: a wordy row further down is a remark, not the header."""
    return len(rows) > 20 and all(is_data[:20])


def _holds_data(row: Row, typed: list[int], anchor: int | None) -> bool:
    if _is_comment(row):
        return False
    if anchor is not None:
        return kind_of(row[anchor]) in (Kind.TIME, Kind.CLOCK)
    kinds = [kind_of(row[column]) for column in typed[:50]]
    return Kind.NUMBER in kinds and kinds[0] is not Kind.TEXT and 2 * kinds.count(Kind.TEXT) < len(kinds)


def _count_words(row: Row, typed: list[int]) -> int:
    """A word such as Time counts twice, since a row of units or descriptions is as wordy as the names."""
    names_time = any(
        squashed(split_unit(row[column])[0]) in TIME_NAMES - {"t", "ts", "utc", "seconds"} for column in typed
    )
    return sum(kind_of(row[column]) in (Kind.TEXT, Kind.NO_READING) for column in typed) + names_time


def _is_units_row(row: Row, typed: list[int]) -> bool:
    cells = [row[column] for column in typed if row[column]]
    if any(squashed(cell) in TIME_NAMES - {"utc", "seconds"} for cell in cells) and not any(map(is_unit, cells[1:])):
        return False
    if key(row[0]).rstrip(":") in ("unit", "units", "uom", "eng units", "engunits", "engineering units"):
        return True
    # One-letter names such as N and T look like units, so a row of those counts only if all of it does.
    units = [cell for cell in cells if is_unit(cell) or cell[0] + cell[-1] in ("[]", "()")]
    return bool(cells) and (len(units) == len(cells) or 2 * sum(len(unit) > 1 for unit in units) >= len(cells))


def _rank(row: Row, wordy: int) -> tuple[bool, int, bool]:
    return not _is_comment(row) and key(row[0]) != "description", wordy, len(set(row)) == len(row)


def _name_columns(row: Row, above: Row, units_row: Row) -> tuple[list[str], list[str | None]]:
    pairs = [split_unit(cell.lstrip("# ") if index == 0 else cell) for index, cell in enumerate(row)]
    repeats = Counter(key(name) for name, _ in pairs)
    names, group = [], ""
    for (name, _), over in zip(pairs, above, strict=False):
        group = over or group  # a merged cell holds its text in its first column only
        if group and name and repeats[key(name)] > 1 and squashed(name) not in TIME_NAMES:
            name = group if key(name) == "value" else f"{group} {name}"
        names.append(name)
    units = [unit or clean_unit(cell) for (_, unit), cell in zip(pairs, units_row, strict=False)]
    return names, units
