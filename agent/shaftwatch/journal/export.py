"""A machine's history as the wide CSV that `shaftwatch-train fit` reads."""

import csv
from collections.abc import Iterable, Mapping
from typing import TextIO

from shaftwatch.events import iso_time
from shaftwatch.journal.history import Row, Statistic
from shaftwatch.spreadsheet import as_cell


def write_csv(
    file: TextIO,
    rows: Iterable[Row],
    units: Mapping[str, str | None],
    statistic: Statistic,
    baselines_s: Mapping[str, tuple[float, float]],
    marks_clock: bool,
) -> int:
    """`baselines_s` holds the Unix times between which a channel showed its new normal. Returns the row count."""
    writer = csv.writer(file, lineterminator="\n")
    names = [as_cell(f"{name} [{unit}]" if unit else name) for name, unit in units.items()]
    writer.writerow(["time", *names, *(f"rebaseline:{name}" for name in baselines_s), *["clock"] * marks_clock])
    count, last_time = 0, ""
    for row in rows:
        if (time := iso_time(row.time_s)) == last_time:
            continue
        cells = ["" if value is None else f"{value:.7g}" for value in row.values(statistic).values()]
        cells += ["1" if start_s <= row.time_s <= end_s else "" for start_s, end_s in baselines_s.values()]
        writer.writerow([time, *cells, *["estimated" if row.doubtful else ""] * marks_clock])
        count, last_time = count + 1, time
    return count
