"""A table before its meaning is known, and what kind of thing each cell looks like."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shaftwatch_training.history.findings import quoted
from shaftwatch_training.history.names import is_unit, key

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

PADDING = ' \t\xa0"'
# These run in both Python's engine and Arrow's (RE2), so they use only what the two share.
_DATE = (
    r"\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{1,4}\.?|\d{1,4}(?:st|nd|rd|th)?[-/. ]*[^\d\s:,./-]{3,9}[-/., ]*\d{2,4}"
    r"|[a-z]{3,9}[-/. ]+\d{1,2}(?:st|nd|rd|th)?[-/., ]+\d{2,4}|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일]|\d{8}"
)
CLOCK = r"(?P<clock>\d{1,2}[:.h-]\d\d(?:[:.-]\d\d)?|\d{6}|\d{4}|\d\d?)(?P<fraction>[.,:]\d+)? ?(?P<rest>[a-z+-].*)?"
DATE_TIME = rf"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?(?P<date>{_DATE})(?:(?:[t_ ,:-]*| at ){CLOCK})?$"
_DATE_TIME = re.compile(DATE_TIME)
_CLOCK_ONLY = re.compile(r"(?i)(?:\d+ days?,? )?\d+(?::\d\d(?::\d\d)?|\.\d\d\.\d\d)(?:[.,]\d+)? ?(?:[a-z+-].*)?")
_DOTTED_CLOCK = re.compile(r"\d\d?\.(?:00|1[3-9]|[2-5]\d)\.[0-5]\d")
_NUMBER = re.compile(r"(?i)([+-]?(?:\d+(?:[.,' ]\d{3})*(?:[.,]\d+|\.)?|[.,]\d+)(?:e[+-]?\d+)?) ?([^\d.,].*|)")
_NO_READING = re.compile(
    r"bad.*|.*(?:time ?out|fail|error|no good|no data|no result|no sample|range|not connect|invalid|offline).*"
    r"|#.*|n/?a|[+-]?(?:nan|inf|infinity)|null|none|shutdown|intf shut|scan off|pt created|configure|[-?*.]+"
)


class Kind(Enum):
    EMPTY = auto()
    NUMBER = auto()
    TIME = auto()  # a date, with or without a time of day
    CLOCK = auto()  # a time of day, or a duration
    NO_READING = auto()  # what a historian or spreadsheet writes in place of a number
    TEXT = auto()


def split_number(cell: str) -> tuple[str, str] | None:
    """The digits and the unit of a cell such as '1 234,5 rpm'."""
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2019", "'").strip("='\" ")
    found = _NUMBER.fullmatch(text)
    return (found[1], found[2]) if found and (not found[2] or is_unit(found[2])) else None


@functools.lru_cache(maxsize=4096)
def kind_of(cell: str) -> Kind:
    text = key(cell[:100]).strip('"')
    if not text:
        return Kind.EMPTY
    if split_number(text):
        return Kind.NUMBER
    if _DATE_TIME.fullmatch(text) and " day" not in text:
        return Kind.TIME
    if _CLOCK_ONLY.fullmatch(text):
        return Kind.CLOCK
    return Kind.NO_READING if _NO_READING.fullmatch(text) else Kind.TEXT


def usual_kind(cells: list[str]) -> Kind:
    kinds = Counter(map(kind_of, cells))
    known = [kind for kind in (Kind.TIME, Kind.CLOCK, Kind.NUMBER, Kind.TEXT) if kinds[kind]]
    usual = max(known, key=kinds.__getitem__) if known else Kind.EMPTY
    # 18.00.00 has the shape of a date, but no month is 00.
    if usual is Kind.TIME and 2 * sum(bool(_DOTTED_CLOCK.fullmatch(cell)) for cell in cells) > kinds[usual]:
        return Kind.CLOCK
    return usual


def is_text(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim(cells if is_text(cells) else cells.cast(pa.string()), PADDING)


def distinct(cells: pa.ChunkedArray) -> tuple[list[str], NDArray[np.int32]]:
    """The different texts, trimmed, and each row's place among them, so that rules run once a text."""
    text = cells if is_text(cells) else cells.cast(pa.string())
    encoded = pc.dictionary_encode(text, null_encoding="encode").combine_chunks()
    return [(one or "").strip(PADDING) for one in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()


def in_parallel(function: Callable[[pa.ChunkedArray], pa.ChunkedArray], cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow's functions use one core each, but release the interpreter's lock."""
    if cells.num_chunks < 2:
        return function(cells)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        parts = pool.map(function, (pa.chunked_array([chunk]) for chunk in cells.chunks if len(chunk)))
        return pa.chunked_array([chunk for part in parts for chunk in part.chunks])


def flags(cells: pa.ChunkedArray) -> Mask:
    return np.asarray(cells.fill_null(False), dtype=np.bool_)


@dataclass(eq=False)
class Column:
    name: str
    unit: str | None
    cells: pa.ChunkedArray

    @functools.cached_property
    def sample(self) -> list[str]:
        """Some filled cells from all along the column."""
        filled = self.cells.drop_null() if self.cells.null_count > len(self.cells) / 2 else self.cells
        starts = range(0, len(filled), max(10, len(filled) // 12))
        return [str(cell).strip() for at in starts for cell in filled.slice(at, 10).to_pylist() if cell is not None]

    @functools.cached_property
    def kind(self) -> Kind:
        of = self.cells.type
        if pa.types.is_integer(of) or pa.types.is_floating(of) or pa.types.is_decimal(of):
            return Kind.NUMBER if self.sample else Kind.EMPTY
        return usual_kind(self.sample)

    def filled(self) -> Mask:
        if is_text(self.cells):
            return flags(pc.not_equal(trimmed(self.cells), ""))
        return ~flags(pc.is_null(self.cells, nan_is_null=True))


@dataclass(eq=False)
class Grid:
    """The named columns of one file, sheet or DataFrame."""

    place: str
    columns: list[Column]
    lines: range | NDArray[Any]
    """Where each row is, as an editor or spreadsheet counts."""
    separator: str | None = None
    """None for workbooks and typed tables."""
    workbook: str | None = None
    title: str = ""
    """The name of the file or sheet."""

    def at(self, row: int | np.integer[Any]) -> str:
        return f"{self.place}, {'line' if self.separator else 'row'} {self.lines[int(row)]}"

    def show(self, column: Column, row: int | np.integer[Any]) -> str:
        cell = column.cells[int(row)].as_py()
        return f"{self.at(row)}: {quoted(column.name)} is {'empty' if cell is None else quoted(cell)}"

    def keep(self, rows: Mask) -> "Grid":
        wanted = pa.array(rows)
        columns = [Column(column.name, column.unit, column.cells.filter(wanted)) for column in self.columns]
        lines = np.flatnonzero(rows) + self.lines.start if isinstance(self.lines, range) else self.lines[rows]
        return replace(self, columns=columns, lines=lines)
