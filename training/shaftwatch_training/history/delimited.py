"""CSV and its relatives, as a grid of text."""

import contextlib
import csv
import io
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import webencodings
from numpy.typing import NDArray

from shaftwatch.errors import InputError
from shaftwatch_training.history import limits
from shaftwatch_training.history.cells import Column, Grid, Kind, flags, is_text, kind_of
from shaftwatch_training.history.findings import Findings, quoted
from shaftwatch_training.history.header import HEAD_ROWS, TIME_NAMES, Header, Row, find_header
from shaftwatch_training.history.names import squashed
from shaftwatch_training.history.ragged import put_back, trusted_rows

_HEAD_BYTES = 2**21
_SEPARATORS = "\t;|, "
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?")
_DECIMAL = re.compile(r"-?\d+(?:\.\d+)?")
ENCODING_REMEDY = "Save it as UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16."


def read_delimited(path: Path, packing: str | None, encoding: str | None, findings: Findings) -> Grid | None:
    """None if the file has no rows of data."""
    if encoding and not webencodings.lookup(encoding):
        raise InputError(f"--encoding {quoted(encoding)} is not known. Try cp1252, utf-16, shift_jis or gbk.")
    with pa.input_stream(path, packing) as stream:
        text, codec = webencodings.decode(stream.read(_HEAD_BYTES), encoding or "utf-8")
    if text[:1000].count("\0") > len(text[:1000]) / 100 + 1:
        raise InputError(f"{path} is not CSV, Excel or Parquet, or is text in an unusual encoding. {ENCODING_REMEDY}")
    lines = list(itertools.islice(io.StringIO(text, newline=None), HEAD_ROWS))
    separator = _find_separator(lines)
    head = [_split(line, separator) for line in lines]
    limits.refuse_above(limits.MAX_COLUMNS, max(map(len, head), default=0), "columns", str(path))
    if any(line.count('"') % 2 for line in lines):
        head = _split_across_lines(lines, separator)
    if (header := find_header(head)) is None:
        if len(head) > 1 and len(head[1]) == 1 and _find_separator(head[1]) in head[1][0] and lines[1].startswith('"'):
            raise InputError(f"{path} has each whole line in quotes, as one cell. Split it into columns.")
        return None
    width = _find_width(header, head[header.data_row :])
    read = pyarrow.csv.ReadOptions(
        block_size=2**22,
        skip_rows=header.data_row,
        column_names=[str(index) for index in range(width)],
        encoding=codec.codec_info.name,
    )
    is_plain = separator == "," and not packing and not any('"' in line for line in lines[header.data_row :])
    try:
        typed = _parse_typed(path, read, header, head) if is_plain else None
        table, ragged = (typed, {}) if typed else _parse_as_text(path, packing, read, separator)
    except (pa.ArrowInvalid, UnicodeError) as error:
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            raise InputError(f"{path} is not {codec.name} text throughout. {ENCODING_REMEDY}") from None
        raise InputError(f"{path} has a line of megabytes or a quote that never closes. Export it again.") from None
    cells, numbers = _with_ragged_rows(str(path), table, ragged, header.data_row + 1, separator, findings)
    names = itertools.chain(zip(header.names, header.units, strict=True), itertools.repeat(("", None)))
    grid = Grid(str(path), [Column(*next(names), column) for column in cells], numbers, separator)
    _refuse_open_quotes(grid, separator)
    return grid


def _split(line: str, separator: str) -> Row:
    try:
        return next(csv.reader([line.strip(" \n")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line[:100]]


def _split_across_lines(lines: list[str], separator: str) -> list[Row]:
    """One row a line still, so that indices stay line numbers: a cell that wraps leaves empty rows after it."""
    reader = csv.reader((line[:100_000] for line in lines), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    for row in reader:
        taken = lines[len(rows) : reader.line_num]
        if len(taken) > 10:  # no wrapped cell, but a stray quote
            rows += [_split(line, separator) for line in taken]
        else:
            rows += [row, *([] for _ in taken[1:])]
    return rows


def _find_separator(lines: list[str]) -> str:
    """The one that cuts the most numbers and times out of the lines."""
    if lines and (told := re.fullmatch(r'(?i)"?sep=([ -~\t])"?\W*', lines[0])):
        return told[1]
    filled = [line[:2000] for line in lines if any(map(str.isdigit, line))][-20:]

    def values(separator: str) -> float:
        kinds = Counter(kind_of(cell) for line in filled for cell in _split(line, separator))
        # Spaces also stand between date and time, and around other separators.
        return (kinds[Kind.NUMBER] + kinds[Kind.TIME] + kinds[Kind.CLOCK]) * (0.45 if separator == " " else 1)

    present = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in filled) > len(filled)]
    return max(present, key=values, default=",")


def _find_width(header: Header, rows: list[Row]) -> int:
    """As wide as most rows, so that few need parsing twice, unless that would take in cells past the header."""
    named = max((index + 1 for index, name in enumerate(header.names) if name), default=len(header.names))
    usual = Counter(len(row) for row in rows if len(row) > 1).most_common(1)
    width = max(named, usual[0][0] if usual else 1)
    overflows = any(any(row[len(header.names) :]) for row in rows if len(row) == width)
    return len(header.names) if overflows else width


def _parse_typed(path: Path, read: pyarrow.csv.ReadOptions, header: Header, head: list[Row]) -> pa.Table | None:
    """The short way, for ISO times and plain decimals: no text is kept, and all cores work. None if a row is odd."""
    types = dict.fromkeys(read.column_names, pa.string())
    rows = head[header.data_row :][:20]
    for column, name, cells in zip(read.column_names, header.names, zip(*rows, strict=False), strict=False):
        if all(map(_ISO_TIME.fullmatch, cells)):
            types[column] = pa.timestamp("us")
        elif all(map(_DECIMAL.fullmatch, cells)) and "." in "".join(cells) and squashed(name) not in TIME_NAMES:
            types[column] = pa.float64()
    parse = pyarrow.csv.ParseOptions(quote_char=False, ignore_empty_lines=False)
    convert = pyarrow.csv.ConvertOptions(column_types=types, strings_can_be_null=True, null_values=[""])
    pool = pa.system_memory_pool()  # Arrow's own takes longer to fault its pages in than the parsing takes
    with contextlib.suppress(pa.ArrowInvalid), pa.OSFile(str(path), memory_pool=pool) as stream:
        return pyarrow.csv.read_csv(stream, read, parse, convert, pool)
    return None


def _parse_as_text(
    path: Path, packing: str | None, read: pyarrow.csv.ReadOptions, separator: str
) -> tuple[pa.Table, dict[int, str]]:
    """Every cell as text, and by line number the rows of another width."""
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = row.text
        return "skip"

    read.use_threads = False  # only then does Arrow know the line number of a ragged row
    parse = pyarrow.csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
    )
    convert = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(read.column_names, pa.string()), strings_can_be_null=True, null_values=[""]
    )
    batches, size = [], 0
    with pa.input_stream(path, packing) as stream:
        reader = pyarrow.csv.open_csv(stream, read, parse, convert)
        for batch in reader:
            batches.append(batch)
            size += batch.nbytes
            # A gzip file states its size only modulo 4 GiB. Offsets at most quadruple what text takes.
            limits.refuse_above(4 * limits.MAX_BYTES, size, "bytes in memory", str(path))
    return pa.Table.from_batches(batches, reader.schema), ragged


def _with_ragged_rows(
    place: str, table: pa.Table, ragged: dict[int, str], first_line: int, separator: str, findings: Findings
) -> tuple[list[pa.ChunkedArray], range | NDArray[Any]]:
    """The columns, and the line number of every row."""
    total = len(table) + len(ragged)
    limits.refuse_above(limits.MAX_ROWS, total, "rows", place)
    if not ragged:
        return table.columns, range(first_line, first_line + total)
    rows = {line: _split(text, separator) for line, text in ragged.items() if not text.startswith(("#", "//"))}
    for line in rows:
        if len(ragged[line].splitlines()) > 1 and separator in ragged[line].splitlines()[1]:
            raise _open_quote(f"{place}, line {line}")
    lines = np.delete(np.arange(first_line, first_line + total, dtype=np.int32), np.array(list(ragged)) - first_line)
    return put_back(table, lines, trusted_rows(place, table, rows, findings))


def _refuse_open_quotes(grid: Grid, separator: str) -> None:
    """A stray quote makes one cell of all the rows up to the next quote, and they would be lost unseen."""
    mark = re.escape(separator) if separator != "\t" else r"\t"
    swallowed_row = rf"[\r\n](?:[^\r\n]*{mark}){{{min(len(grid.columns) - 1, 100)}}}"
    for column in grid.columns:
        if is_text(column.cells) and (pc.max(pc.binary_length(column.cells)).as_py() or 0) > 40:
            rows = np.flatnonzero(flags(pc.match_substring_regex(column.cells, swallowed_row)))
            if len(rows):
                raise _open_quote(grid.at(rows[0]))


def _open_quote(place: str) -> InputError:
    return InputError(f"{place}: a quote opens here and takes in the rows below. Close it or remove it.")
