"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import ArrayLike

from shaftwatch.spreadsheet import as_cell
from shaftwatch_training.history.cells import is_text


def write_csv(path: Path, columns: Mapping[str, ArrayLike] | pd.DataFrame) -> None:
    """Write columns of equal length. NaN and None become empty cells, and text never becomes a formula."""
    table = pa.Table.from_pandas(pd.DataFrame(columns), preserve_index=False)
    arrays, quoting = [], "none"
    for cells in table.columns:
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if is_text(cells):
            encoded = pc.dictionary_encode(cells).combine_chunks()
            texts = [as_cell(text) for text in encoded.dictionary.to_pylist()]
            cells = pa.array(texts, pa.string()).take(encoded.indices)
            if re.search('[,;"\t\r\n]', "".join(texts)):
                quoting = "needed"
        arrays.append(cells)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(map(as_cell, table.column_names))
        file.flush()
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
        pyarrow.csv.write_csv(pa.table(arrays, table.column_names), file.buffer, options)
