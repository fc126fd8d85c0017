"""Files and DataFrames, opened as grids. A file's first bytes tell its format, whatever its name."""

import datetime
import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from shaftwatch.errors import InputError
from shaftwatch_training.history import limits
from shaftwatch_training.history.cells import Column, Grid, is_text
from shaftwatch_training.history.delimited import read_delimited
from shaftwatch_training.history.findings import Findings, listing, places, quoted
from shaftwatch_training.history.header import HEAD_ROWS, find_header
from shaftwatch_training.history.names import key, split_unit
from shaftwatch_training.history.options import ReadOptions

Sources = Sequence[str | os.PathLike[str]] | str | os.PathLike[str] | pd.DataFrame

_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".gz"}
_ZIP, _OLD_EXCEL, _PARQUET, _GZIP = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b"


def open_grids(sources: Sources, options: ReadOptions, findings: Findings) -> list[Grid]:
    if isinstance(sources, pd.DataFrame):
        if sources.empty:
            raise InputError("The DataFrame has no rows of data.")
        return [_from_frame(sources)]
    paths = list_files([sources] if isinstance(sources, str | os.PathLike) else sources)
    folder = next((one for one in paths[0].parents if all(path.is_relative_to(one) for path in paths)), Path())
    findings.folder = f"{folder}{os.sep}" if folder.name else ""
    size = 0
    for path in paths:
        size += _unpacked_size(path)
        limits.refuse_above(limits.MAX_BYTES, size, "bytes up to this file", str(path))
    grids = []
    for path in paths:
        try:
            found = list(_open(path, options, findings))
        except (OSError, zipfile.BadZipFile, pa.ArrowException) as error:
            raise InputError(f"{path} is damaged or cut short ({quoted(error)}). Export or copy it again.") from None
        findings.count("Files with no rows of data", not found, str(path))
        for grid in found:
            grid.title = grid.title or Path(path.name.removesuffix(".gz")).stem
        grids += found
    if not grids:
        raise InputError(
            f"{places(map(str, paths))}: no rows of data in the first {HEAD_ROWS} lines. "
            "A table needs a row of names, such as time,speed,vibration, and rows of numbers below it."
        )
    return grids


def list_files(sources: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """Sorted, so that the order in which they were given changes nothing."""
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        raise InputError("A history is one DataFrame, or some paths. Join several DataFrames with pandas.concat.")
    paths = set()
    for source in map(Path, sources):
        if source.is_dir():
            inside = (path for path in source.iterdir() if not path.name.startswith((".", "~$")))
            paths |= {path for path in inside if path.suffix.lower() in _SUFFIXES}
        else:
            paths.add(source)
    if not paths:
        raise InputError(f"There are no history files in {listing(sources)}. Give CSV, Excel or Parquet files.")
    limits.refuse_above(limits.MAX_FILES, len(paths), "files", "The history")
    for path in paths:
        if not path.is_file() or not os.access(path, os.R_OK):
            problem = "is not a file that can be read" if path.exists() else "does not exist"
            raise InputError(f"{path} {problem}. Check the path and its permissions.")
    return sorted(paths)


def _packing(path: Path) -> str | None:
    with path.open("rb") as file:
        return "gzip" if file.read(2) == _GZIP else None


def _unpacked_size(path: Path) -> int:
    size = path.stat().st_size
    if size < 20 or not _packing(path):
        return size
    with path.open("rb") as file:
        file.seek(-4, os.SEEK_END)
        # gzip ends with the size. A file cut short ends with anything, but nothing packs more than 1032-fold.
        stated = int.from_bytes(file.read(), "little")
    return stated if size < stated < 1032 * size else size


def _open(path: Path, options: ReadOptions, findings: Findings) -> Iterator[Grid]:
    packing = _packing(path)
    with pa.input_stream(path, packing) as stream:
        magic = stream.read(4)
    if magic not in (_ZIP, _OLD_EXCEL, _PARQUET):
        yield from filter(None, [read_delimited(path, packing, options.encoding, findings)])
        return
    with pa.input_stream(path, packing) as stream:
        data = stream.read_buffer(_unpacked_size(path))
    yield from _from_parquet(path, data) if magic == _PARQUET else _from_workbook(path, data.to_pybytes(), options)


def _from_parquet(path: Path, data: pa.Buffer) -> Iterator[Grid]:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(data))
    rows, width = file.metadata.num_rows, file.metadata.num_columns
    limits.refuse_above(limits.MAX_ROWS, rows, "rows", str(path))
    limits.refuse_above(limits.MAX_CELLS, rows * width, "cells", str(path))
    if rows:
        table = file.read()
        names = [re.sub(r"^__index_level_\d+__$", "", name) for name in table.column_names]
        yield _typed_grid(str(path), names, table.columns)


def _from_frame(frame: pd.DataFrame) -> Grid:
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame.columns]
    series: list[pd.Series[float] | pd.Index[float]] = [values for _, values in frame.items()]
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        if str(name or "") not in names and (name or not pd.api.types.is_numeric_dtype(index)):
            names.insert(level, str(name or ""))
            series.insert(level, index)
    arrays = [pa.array(values.astype("string") if values.dtype == object else values) for values in series]
    return _typed_grid("The DataFrame", names, [pa.chunked_array(getattr(a, "chunks", [a])) for a in arrays])


def _typed_grid(place: str, names: list[str], arrays: list[pa.ChunkedArray]) -> Grid:
    columns = []
    for name, cells in zip(names, arrays, strict=True):
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if pa.types.is_string_view(cells.type) or pa.types.is_time(cells.type) or pa.types.is_date(cells.type):
            cells = cells.cast(pa.string())
        if is_text(cells) or pa.types.is_primitive(cells.type) or pa.types.is_decimal(cells.type):
            columns.append(Column(*split_unit(name), cells))
    return Grid(place, columns, range(1, len(arrays[0]) + 1))


def _from_workbook(path: Path, data: bytes, options: ReadOptions) -> Iterator[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    size = len(data)
    if data.startswith(_ZIP):
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
    limits.refuse_above(limits.MAX_WORKBOOK_BYTES, size, "bytes unpacked", str(path))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [name for name in book.sheet_names if options.sheet is None or key(name) == key(options.sheet)]
        if not names:
            raise InputError(f"{path} has no sheet {quoted(options.sheet)}. Give --sheet {listing(book.sheet_names)}.")
        for name in names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = [list(map(_as_text, row)) for row in sheet.to_python()]
            if header := find_header(rows[:HEAD_ROWS]):
                cells = zip(*rows[header.data_row :], strict=True)
                arrays = [pa.chunked_array([[cell or None for cell in column]], pa.string()) for column in cells]
                columns = list(map(Column, header.names, header.units, arrays))
                first = (sheet.start or (0, 0))[0] + header.data_row + 1
                lines = range(first, first + len(arrays[0]))
                yield Grid(f"{path}, sheet {quoted(name)}", columns, lines, workbook=str(path), title=name)
    except CalamineError as error:
        raise InputError(
            f"{path} is not a workbook that can be read ({quoted(error)}). "
            "Unpack it if it is an archive, and remove its password if it has one."
        ) from None


def _as_text(cell: object) -> str:
    """A sheet's column may mix typed cells and text, so all become text that reads back exactly."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" if text[-4:-3] == "." and "e" not in text else text  # 1.2340 cannot be a thousand and more
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ", "milliseconds" if cell.microsecond else "seconds")
    return str(cell)
