"""Times in and out, in the terms of one history."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Clock:
    def format(self, time_s: ArrayLike) -> NDArray[np.str_]:
        micros = np.round(np.asarray(time_s, dtype=np.float64) * 1e6).astype(np.int64)
        return np.datetime_as_string(micros.astype("M8[us]"), unit="ms" if (micros % 10**6).any() else "s")

    def parse(self, text: str) -> float:
        return pd.Timestamp(text).timestamp()

    def parse_range(self, text: str) -> tuple[float, float]:
        start, _, end = text.partition("..")
        return self.parse(start) if start else -np.inf, self.parse(end) if end else np.inf
