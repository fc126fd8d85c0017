"""A machine's speed and vibration."""

from dataclasses import dataclass

import numpy as np

from shaftwatch.errors import InputError
from shaftwatch_training.history.clock import Clock
from shaftwatch_training.history.options import ReadOptions
from shaftwatch_training.history.table import Floats, Sources, read_table


@dataclass(frozen=True)
class History:
    time_s: Floats
    speed: Floats
    vibration: dict[str, Floats]
    units: dict[str, str | None]
    period_s: float
    interpolated: bool
    notes: list[str]
    counts: dict[str, int]
    clock: Clock

    def measured(self) -> "History":
        return self


def read_history(sources: Sources, options: ReadOptions = ReadOptions()) -> History:
    table = read_table(sources, options)
    if table.time_s is None:
        raise InputError("There is no column of times. Name it with --time.")
    speed = options.speed or "speed"
    names = options.vibration or [name for name in table.columns if name != speed]
    vibration = {name: table.column(name) for name in names}
    period_s = round(float(np.median(np.diff(table.time_s))), 3)
    units = dict.fromkeys(["speed", *names])
    counts = {"Rows read": len(table)}
    return History(
        table.time_s, table.column(speed), vibration, units, period_s, False, table.notes, counts, table.clock
    )
