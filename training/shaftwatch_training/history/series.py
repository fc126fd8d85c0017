"""One tag's samples: gathered from every table that has it, in order, each moment once."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaftwatch.errors import InputError
from shaftwatch_training.history.cells import Floats, Grid, Ints
from shaftwatch_training.history.clock import Clock, wall_to_utc
from shaftwatch_training.history.findings import Findings, quoted

Rows = slice | NDArray[Any]
_HOUR_S = 3600
_STRAY_S = 20 * 24 * _HOUR_S


@dataclass(frozen=True, eq=False)
class Series:
    time_s: Floats
    values: NDArray[Any]
    """Numbers, with NaN for a bad sample; or text, for a label."""
    by_event: bool
    """Whether it has moments of its own, rather than a cell in each row of a wide table."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """Some rows of a grid in the order logged, and their times in UTC."""

    grid: Grid
    rows: Rows
    time_s: Floats

    def row(self, index: int) -> int:
        return int((range(len(self.grid.lines))[self.rows] if isinstance(self.rows, slice) else self.rows)[index])

    def at(self, index: int) -> str:
        return self.grid.at(self.row(index))

    def keep(self, wanted: NDArray[np.bool_]) -> "Timeline":
        if wanted.all():
            return self
        rows = np.arange(len(self.grid.lines))[self.rows] if isinstance(self.rows, slice) else self.rows
        return Timeline(self.grid, rows[wanted], self.time_s[wanted])


def timeline(grid: Grid, rows: Rows, stamps_s: Floats, zone: str | None, is_wall: bool, findings: Findings) -> Timeline:
    """`zone` places wall times. Without it they stay as they are."""
    line = Timeline(grid, rows, stamps_s[rows])
    line = line.keep(np.isfinite(line.time_s))
    if not (is_wall and zone) and (line.time_s[1:] > line.time_s[:-1]).all():
        return line
    steps = np.diff(line.time_s)
    if (steps < 0).sum() > (steps > 0).sum():  # newest first
        rows = slice(None, None, -1) if isinstance(line.rows, slice) else line.rows[::-1]
        line, steps = Timeline(grid, rows, line.time_s[::-1]), -steps[::-1]
    if is_wall and zone:
        line = replace(line, time_s=wall_to_utc(line.time_s, zone))
        if (skipped := np.isnan(line.time_s)).any():
            label = f"Rows left out for a time that the clocks of {zone} skipped"
            findings.count(label, skipped.sum(), line.at(int(skipped.argmax())))
        line = line.keep(~skipped)
    elif is_wall:
        line = _without_repeated_hours(line, steps, findings)
    line = _without_stray_dates(line, findings)
    if (back := np.diff(line.time_s) < 0).any():
        findings.count("Steps back in time, put in order", back.sum(), f"after {line.at(int(back.argmax()))}")
    return line


def _without_repeated_hours(line: Timeline, steps: Floats, findings: Findings) -> Timeline:
    """Where clocks went back and the zone is not known, the second pass has no place, and must not mix in."""
    turns = np.flatnonzero((steps < 0) & (steps >= -_HOUR_S))
    if not len(turns) or (steps < 0).sum() > max(2, len(steps) / 100):
        return line
    keep = np.ones(len(line.time_s), dtype=np.bool_)
    for turn in turns:
        before_s, after_s = line.time_s[turn : turn + 2]
        month = np.datetime64(int(after_s), "s").astype("M8[M]").astype(int) % 12 + 1
        hour = after_s // _HOUR_S
        if month in (3, 4, 10, 11) and hour % 24 in (23, 0, 1, 2, 3) and before_s // _HOUR_S == hour:
            following = line.time_s[turn + 1 : turn + 100_000]
            again = int(np.append((following > before_s) | (following < after_s), True).argmax())
            if before_s - after_s >= _HOUR_S / 4:
                keep[turn + 1 : turn + 1 + again] = False
                place = f"{line.at(int(turn) + 1)}; give --timezone to keep them"
                findings.count("Rows left out where the clocks went back", again, place)
    return line.keep(keep)


def _without_stray_dates(line: Timeline, findings: Findings) -> Timeline:
    """A lone row that is out of order and weeks outside the rest has a mistyped month or year."""
    time_s = line.time_s
    back = np.diff(time_s) < 0
    if not 0 < back.sum() <= max(2, len(back) / 50):
        return line
    away_s = np.minimum(np.abs(time_s[1:-1] - time_s[:-2]), np.abs(time_s[1:-1] - time_s[2:]))
    lone = np.pad((back[:-1] | back[1:]) & (away_s > _STRAY_S) & (time_s[:-2] < time_s[2:]), 1)
    stray = lone & ((time_s > time_s[~lone].max() + _STRAY_S) | (time_s < time_s[~lone].min() - _STRAY_S))
    findings.count("Rows left out for a date far from all others", stray.sum(), line.at(int(stray.argmax())))
    return line.keep(~stray)


def merge(name: str, pieces: list[tuple[Timeline, Series]], clock: Clock, findings: Findings) -> Series:
    """Of samples at one moment the first logged stands, so that later rows never change earlier ones."""
    pieces = sorted((piece for piece in pieces if len(piece[1].time_s)), key=lambda piece: piece[1].time_s.min())
    if not pieces:
        return Series(np.empty(0), np.empty(0), True)
    parts = [series for _, series in pieces]
    time_s = np.concatenate([part.time_s for part in parts]) if len(parts) > 1 else parts[0].time_s
    values = np.concatenate([part.values for part in parts]) if len(parts) > 1 else parts[0].values
    by_event = any(part.by_event for part in parts)
    if (time_s[1:] > time_s[:-1]).all():
        return Series(time_s, values, by_event)
    order = np.argsort(time_s, kind="stable")
    time_s, values = time_s[order], values[order]
    first = np.append(True, time_s[1:] > time_s[:-1])
    if values.dtype.kind == "f":
        _check_overlaps(name, pieces, findings)
        _count_repeats(name, pieces, order, Series(time_s, values, by_event), first, clock, findings)
    return Series(time_s[first], values[first], by_event)


def _check_overlaps(name: str, pieces: list[tuple[Timeline, Series]], findings: Findings) -> None:
    """Tables that cover the same days at different moments may be of different machines."""
    for (one, earlier), (other, later) in itertools.pairwise(pieces):
        inside = later.time_s[later.time_s < earlier.time_s.max()]
        if len(inside) > 10 and np.isin(inside, earlier.time_s).mean() < 0.5:
            both = f"{one.grid.place} and {other.grid.place}"
            if one.grid.workbook and one.grid.workbook == other.grid.workbook:
                raise InputError(f"{both} both have {quoted(name)} for the same days. Choose one with --sheet.")
            findings.say(f"{both} cover the same days, and were merged. They must be of one machine.")


def _count_repeats(
    name: str,
    pieces: list[tuple[Timeline, Series]],
    order: Ints,
    merged: Series,
    first: NDArray[np.bool_],
    clock: Clock,
    findings: Findings,
) -> None:
    repeats = np.flatnonzero(~first)
    if not len(repeats):
        return
    ends = np.cumsum([len(series.time_s) for _, series in pieces])

    def place(index: int) -> str:
        piece = int(np.searchsorted(ends, order[index], side="right"))
        return pieces[piece][0].at(order[index] - (ends[piece - 1] if piece else 0))

    again, before = merged.values[repeats], merged.values[repeats - 1]
    clashes = repeats[np.abs(again - before) > 1e-3 * np.abs(before)]  # more than two exports' rounding
    findings.count("Repeated samples left out", len(repeats) - len(clashes), f"{quoted(name)} at {place(repeats[0])}")
    if not len(clashes):
        return
    row = clashes[0]
    example = (
        f"{quoted(name)} at {clock.show(merged.time_s[row])} is {merged.values[row - 1]:g} in {place(row - 1)} "
        f"and {merged.values[row]:g} in {place(row)}"
    )
    if len(clashes) > max(3, first.sum() / 5):
        raise InputError(
            f"{example}; {len(clashes):,} samples clash so. If these are several machines, give one machine's files, "
            "or choose with --sheet or --where COL=TEXT. If the times have lost their seconds or their AM and PM, "
            "export them in full."
        )
    findings.count("Samples left out for a second value at one time", len(clashes), example)
