"""CSV that is safe to open in a spreadsheet."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from shaftwatch.spreadsheet import as_cell


def write_csv(path: Path, columns: Mapping[str, ArrayLike] | pd.DataFrame) -> None:
    """Write columns of equal length. NaN and None become empty cells, and text never becomes a formula."""
    frame = pd.DataFrame(columns).rename(columns=as_cell)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map(as_cell, na_action="ignore")
    frame.to_csv(path, index=False)
