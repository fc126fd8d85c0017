"""Cells to numbers. Whatever is not a reading becomes NaN, never a guess."""

import contextlib
import functools
import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shaftwatch.errors import InputError
from shaftwatch_training.history.cells import (
    PADDING,
    Column,
    Floats,
    Grid,
    Mask,
    distinct,
    flags,
    in_parallel,
    is_text,
    split_number,
    trimmed,
)
from shaftwatch_training.history.findings import listing
from shaftwatch_training.history.names import clean_unit
from shaftwatch_training.history.options import ReadOptions

_PLAIN = r"^[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?$"
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234: about one, or above a thousand
_MARKS = {"point": ".", "comma": ","}


class NumberReader:
    """Reads the columns of one grid, whose other cells can tell what 1,234 means."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self._grid = grid
        self._told = _MARKS.get(options.decimal or "")

    def read(self, column: Column) -> Floats:
        """Also sets the column's unit, if its cells carry one."""
        cells = column.cells
        if not is_text(cells):
            if pa.types.is_boolean(cells.type) or pa.types.is_temporal(cells.type):
                return np.full(len(cells), np.nan)
            if pa.types.is_float32(cells.type) or pa.types.is_decimal(cells.type):
                cells = cells.cast(pa.string())  # 0.12 as it prints, not 0.119999997
            return _floats(cells)
        with contextlib.suppress(pa.ArrowInvalid):
            values = _floats(cells)
            return values if self._point_is_decimal else self._settle_thousands(column, cells, values)
        text = trimmed(cells)
        values = _floats(in_parallel(_plain_numbers, text))
        odd = np.isnan(values) & flags(pc.is_valid(text))
        if odd.any():
            values[odd] = self._read_odd(column, text.filter(odd))
        return self._settle_thousands(column, text, values)

    @functools.cached_property
    def _votes(self) -> Counter[str | None]:
        samples = (column.sample for column in self._grid.columns[:50] if is_text(column.cells))
        return Counter(_decimal_mark(cell) for sample in samples for cell in sample)

    @functools.cached_property
    def _point_is_decimal(self) -> bool:
        return self._file_mark(".") == "."

    def _file_mark(self, written: str) -> str | None:
        """The grid's decimal mark, as far as it bears on cells such as 1.234 (`written` is a point) or 1,234."""
        if self._told:
            return self._told
        if written == "." and self._grid.separator == "," and not self._votes[","]:
            return "."
        for mark, other in (".,", ",."):
            if self._votes[mark] > 10 * self._votes[other]:
                return mark
        return "." if written == "." and self._grid.separator != ";" and not self._votes[","] else None

    def _read_odd(self, column: Column, text: pa.ChunkedArray) -> Floats:
        """Cells with thousands marks, units or unusual digits, and words."""
        cells, codes = distinct(text)
        parts = [split_number(cell) or ("", "") for cell in cells]
        units = {clean_unit(unit) for digits, unit in parts if digits and unit} | {column.unit}
        if len(units - {None}) > 1:
            raise InputError(
                f"{self._grid.place}: {listing([column.name])} mixes the units {listing(sorted(filter(None, units)))}. "
                "Convert it to one."
            )
        column.unit = next(filter(None, units), None)
        numbers = np.full(len(cells), np.nan)
        for index, (digits, _) in enumerate(parts):
            if re.match(_EITHER, digits):
                mark = self._file_mark(digits[-4])
                if mark is None:
                    raise self._ambiguous(column, pc.index(trimmed(column.cells), cells[index]).as_py())
            else:
                mark = _decimal_mark(digits)
            with contextlib.suppress(ValueError):
                numbers[index] = float("".join("." if c == mark else "" if c in ".,' " else c for c in digits))
        return numbers[codes]

    def _settle_thousands(self, column: Column, text: pa.ChunkedArray, values: Floats) -> Floats:
        """`values` took every lone mark as decimal. Correct those where it stands between thousands."""
        either = flags(pc.match_substring_regex(text, _EITHER))
        if not either.any():
            return values
        has = {mark: flags(pc.match_substring(text, mark)) & np.isfinite(values) for mark in ".,"}
        for written, other in (".,", ",."):
            rows = either & has[written]
            if rows.any() and self._is_thousands(column, values, rows, has[written] & ~either, has[other] & ~either):
                values[rows] = np.round(values[rows] * 1000)
        return values

    def _is_thousands(self, column: Column, values: Floats, rows: Mask, same: Mask, other: Mask) -> bool:
        """`same` and `other` are the column's clear cells that have the mark of `rows`, and the other mark."""
        first = int(rows.argmax())
        written: str = column.cells[first].as_py().strip(PADDING)[-4]
        if self._told:
            return self._told != written
        if (same & (np.abs(values) < 1000)).any():
            return False  # 0,5 or 12,25 in the same column
        mark = self._file_mark(written)
        # Among small values such as 1.25, a lone 1,234 is more likely a slip of the hand than a thousand.
        if mark is None or (mark != written and other.any() and np.abs(values[other]).max() < 100):
            raise self._ambiguous(column, first)
        return mark != written

    def _ambiguous(self, column: Column, row: int) -> InputError:
        return InputError(
            f"{self._grid.show(column, row)}, where the mark could be decimal or stand between thousands, "
            "and the other numbers do not tell. Give --decimal point or --decimal comma."
        )


def _plain_numbers(text: pa.ChunkedArray) -> pa.ChunkedArray:
    plain = pc.if_else(pc.match_substring_regex(text, _PLAIN), text, None)
    return pc.replace_substring(plain, ",", ".").cast(pa.float64())


def _floats(cells: pa.ChunkedArray) -> Floats:
    chunks = cells.cast(pa.float64(), safe=False).chunks
    return np.concatenate([np.empty(0), *(chunk.to_numpy(zero_copy_only=False) for chunk in chunks)])


def _decimal_mark(cell: str) -> str | None:
    """The decimal mark that this cell proves, if any."""
    digits = (split_number(cell) or ("",))[0]
    marks = re.findall("[.,]", digits)
    if not marks or re.match(_EITHER, digits):
        return None
    last: str = marks[-1]
    return last if marks.count(last) == 1 else {".": ",", ",": "."}[last]
