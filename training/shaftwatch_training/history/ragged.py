"""Rows of a delimited file that have more or fewer cells than its header."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shaftwatch.errors import InputError
from shaftwatch_training.history.cells import Column, Kind
from shaftwatch_training.history.findings import Findings, quoted
from shaftwatch_training.history.header import Row


def trusted_rows(place: str, table: pa.Table, rows: dict[int, Row], findings: Findings) -> dict[int, Row]:
    """Of the ragged rows, by line number, those that merely lack or add empty cells at their end."""
    width, total = table.num_columns, len(table) + len(rows)
    if long := [line for line, row in rows.items() if any(row[width:])]:
        first = f"{place}, line {long[0]}"
        if len(long) > max(2, total / 20) or len(long) == total:
            raise InputError(
                f"{first} has {len(rows[long[0]])} cells, but the header has {width}; {len(long):,} rows are so. "
                "If a decimal comma or a remark holds the separator, save the file with semicolons or with quotes."
            )
        findings.count("Rows left out for having more cells than the header", len(long), first)
    kept = {line: row for line, row in rows.items() if len(row) > 1 and any(row) and not any(row[width:])}
    short = [line for line, row in kept.items() if len(row) < width]
    if len(short) > max(2, total / 100):
        findings.count("Rows that end early, read as empty from there", len(short), f"{place}, line {short[0]}")
        return kept
    # Where rows are whole as a rule, one that lacks a number was cut off, or has its cells in the wrong columns.
    numeric = [Column("", None, cells).kind is Kind.NUMBER for cells in table.columns] if short else []
    if broken := [line for line in short if any(numeric[len(kept[line]) :])]:
        example = f"{place}, line {broken[0]}: {quoted(' '.join(kept[broken[0]]))}"
        findings.count("Rows left out for having too few cells", len(broken), example)
    for line in broken:
        del kept[line]
    return kept


def put_back(table: pa.Table, lines: NDArray[Any], rows: dict[int, Row]) -> tuple[list[pa.ChunkedArray], NDArray[Any]]:
    """The columns with `rows` in their places, and the line number of every row."""
    if not rows:
        return table.columns, lines
    lines = np.concatenate([lines, np.array(list(rows), dtype=lines.dtype)])
    order = np.argsort(lines, kind="stable")
    columns = []
    for index, column in enumerate(table.columns):
        more = pa.array([row[index] or None if index < len(row) else None for row in rows.values()], pa.large_string())
        columns.append(pa.chunked_array([*column.cast(pa.large_string()).chunks, more]).take(order))
    return columns, lines[order]
