"""A machine's history as the wide CSV that `shaftwatch-train fit` reads."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import TextIO

from shaftwatch.events import iso_time
from shaftwatch.journal.history import Row, Statistic
from shaftwatch.journal.sources import Source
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


class Rescalings:
    """Notes which of the rows that pass were decoded or scaled otherwise than today."""

    def __init__(self, today: Mapping[str, Source]) -> None:
        self._today = today
        self._until_s: dict[str, float] = {}

    def watch(self, rows: Iterable[Row]) -> Iterator[Row]:
        for sources, alike in groupby(rows, key=lambda row: row.sources):
            for row in alike:
                yield row
            for name, source in sources.items():
                if name in self._today and not source.agrees(self._today[name]):
                    self._until_s[name] = row.time_s

    def notes(self) -> list[str]:
        return [
            f"Until {(until := iso_time(until_s + 1, 'seconds'))}, {name} was read with another register, type or "
            f"scaling. If that was a mistake, export again with --since {until}."
            for name, until_s in self._until_s.items()
        ]
