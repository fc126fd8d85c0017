"""Every column of some history files, on one time axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shaftwatch.errors import InputError
from shaftwatch_training.history.clock import Clock
from shaftwatch_training.history.options import ReadOptions

Sources = Sequence[Path] | pd.DataFrame
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Table:
    time_s: Floats | None
    columns: dict[str, Floats]
    labels: dict[str, NDArray[np.object_]]
    units: dict[str, str | None]
    clock: Clock
    notes: list[str]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def find(self, name: str) -> str | None:
        return next((have for have in [*self.columns, *self.labels] if have.lower() == name.lower()), None)

    def column(self, name: str, option: str = "") -> Floats:
        if (found := self.find(name)) not in self.columns:
            raise InputError(f"There is no column of numbers named {name!r}. Found: {', '.join(self.columns)}.")
        return self.columns[str(found)]


def read_table(sources: Sources, options: ReadOptions = ReadOptions()) -> Table:
    frame = sources.copy() if isinstance(sources, pd.DataFrame) else pd.concat(map(pd.read_csv, sources))
    time_s = None
    if (name := options.time or "time") in frame:
        time_s = pd.to_datetime(frame.pop(name), utc=True, format="ISO8601").to_numpy("M8[us]").astype(np.int64) / 1e6
    columns = {str(name): frame[name].to_numpy(np.float64) for name in frame.select_dtypes("number")}
    labels = {str(name): frame[name].fillna("").to_numpy(object) for name in frame if name not in columns}
    return Table(time_s, columns, labels, dict.fromkeys(columns), Clock(), [f"Read {len(frame):,} rows."])
