"""Putting tags that were sampled at different moments on one time axis.

A row holds each tag's latest sample at or before its time, never a later one and never a blend. Rows follow the
fastest of the leading tags (vibration, for a history), so that none of its samples is lost or made up.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaftwatch.durations import format_duration
from shaftwatch_training.history import limits
from shaftwatch_training.history.cells import Floats, Mask
from shaftwatch_training.history.findings import Findings, quoted
from shaftwatch_training.history.series import Series

OPENING = 200
"""How a tag was logged is judged on this many first samples, so that later rows cannot change earlier ones."""
_LATE = 1.75  # periods; a sample later than this was skipped


@dataclass(frozen=True)
class _Tag:
    series: Series
    period_s: float
    hold_s: Floats
    """How long each sample stands."""
    at_rest: Mask
    """Whether the machine stood still at each sample."""


def align(
    tags: dict[str, Series], leading: list[str], hold_s: float | None, findings: Findings
) -> tuple[Floats, dict[str, NDArray[Any]]]:
    sampled = {name: series for name, series in tags.items() if len(series.time_s)}
    first = next(iter(tags.values()))
    if not sampled or all(_shares_rows(series, first) for series in tags.values()):
        return first.time_s, {name: series.values for name, series in tags.items()}
    usual_s = min(_period_s(series.time_s) for series in sampled.values())
    speeds = [series for name, series in sampled.items() if name not in leading]
    described = {
        name: _describe(series, usual_s, speeds if name in leading else None, hold_s)
        for name, series in sampled.items()
    }
    leader = _leader([described[name] for name in leading if name in described] or list(described.values()))
    others = [tag for tag in described.values() if tag is not leader and tag.series.values.dtype.kind == "f"]
    time_s = _ends_of_rounds(leader, others)
    time_s = np.sort(np.concatenate([time_s, _rows_in_silences(leader, others, time_s)]), kind="stable")
    if _ends_inside_a_scan([leader, *others]):
        time_s = time_s[:-1]
    limits.refuse_above(limits.MAX_CELLS, len(time_s) * len(tags), "cells once aligned", "The history")
    unknown = np.full(len(time_s), np.nan)
    return time_s, {
        name: _held(name, described[name], time_s, findings) if name in sampled else unknown for name in tags
    }


def _shares_rows(series: Series, other: Series) -> bool:
    return not series.by_event and (series.time_s is other.time_s or np.array_equal(series.time_s, other.time_s))


def _ends_inside_a_scan(tags: list[_Tag]) -> bool:
    """Tags that came together all along, but the file ends before the last of them came once more."""
    counts = [len(tag.series.time_s) for tag in tags]
    if max(counts) != min(counts) + 1 or min(counts) < 2:
        return False
    shared_s = np.array([tag.series.time_s[[0, min(counts) - 1]] for tag in tags])
    return bool((np.ptp(shared_s, axis=0) <= tags[0].period_s / 4).all())


def _period_s(time_s: Floats) -> float:
    """The scan period: the usual interval among the shortest, since a tag logged on change skips scans."""
    steps = np.diff(time_s[:OPENING])
    if not len(steps):
        return np.inf
    return round(float(np.median(steps[steps <= 1.5 * np.quantile(steps, 0.1, method="lower")])), 3) or 0.001


def _describe(series: Series, usual_s: float, speeds: list[Series] | None, hold_s: float | None) -> _Tag:
    """`speeds` are the tags that do not lead, or None if this is one of them."""
    period_s = _period_s(series.time_s)
    brief_s = _LATE * (period_s if np.isfinite(period_s) else usual_s)
    at_rest = np.asarray(series.values == 0)
    for speed in speeds or ():
        if (zero := np.append(False, speed.values == 0)).any():
            at_rest |= zero[np.searchsorted(speed.time_s, series.time_s, side="right")]
    holds_s = np.full(len(series.time_s), brief_s if hold_s is None else hold_s)
    if hold_s is None and series.by_event:
        holds_s[_logged_on_change(series, brief_s, OPENING if speeds is None else 20, at_rest)] = np.inf
    return _Tag(series, period_s, holds_s, at_rest)


def _logged_on_change(series: Series, late_s: float, too_few: int, at_rest: Mask) -> Mask:
    """At each sample, whether silence after it means no change. A periodic tag that falls silent is lost instead.

    A tag logged on change does not repeat itself, and shows why: it skips scans, or often comes back to the value
    before last, as a periodic tag would come back to the last.
    """
    values = series.values
    skipped = np.diff(series.time_s, prepend=series.time_s[0]) > late_s
    repeated = np.append(False, values[1:] == values[:-1]) & ~skipped
    returned = np.append([False, False], values[2:] == values[:-2])[: len(values)]
    seen = np.arange(len(values), dtype=np.int32)
    skips, repeats, returns = (np.cumsum(rows, dtype=np.int32) for rows in (skipped, repeated, returned))
    likely = (seen < too_few) | at_rest | (skips >= np.maximum(3, seen // 50)) | ((returns >= 5) & (repeats == 0))
    return np.asarray(likely & ~repeated & (repeats <= seen // 50))


def _leader(tags: list[_Tag]) -> _Tag:
    """The fastest of those that are there from the start."""
    earliest = min(tags, key=lambda tag: tag.series.time_s[0])
    present = [tag for tag in tags if tag.series.time_s[0] <= earliest.series.time_s[0] + earliest.period_s]
    fastest_s = min(tag.period_s for tag in present)
    return min((tag for tag in present if tag.period_s <= 1.25 * fastest_s), key=lambda tag: tag.series.time_s[0])


def _ends_of_rounds(leader: _Tag, others: list[_Tag]) -> Floats:
    """The leader's moments, each put off until the tags that are scanned just after it have come in."""
    starts_s = ends_s = leader.series.time_s
    deadline_s = starts_s + np.minimum(leader.period_s, np.diff(starts_s, append=np.inf)) / 4
    for tag in others:
        if tag.period_s > leader.period_s / 1.5 and not np.array_equal(tag.series.time_s, starts_s):
            next_s = np.append(tag.series.time_s, np.nan)[np.searchsorted(tag.series.time_s, starts_s)]
            ends_s = np.where(next_s <= deadline_s, np.maximum(ends_s, next_s), ends_s)
    return ends_s


def _rows_in_silences(leader: _Tag, others: list[_Tag], rows_s: Floats) -> Floats:
    """A row for each scan that the leader skipped, unless that was an outage."""
    period_s = leader.period_s
    if not np.isfinite(period_s):
        period_s = min((tag.period_s for tag in others), default=np.inf)
    last_s = max(rows_s[-1], *(tag.series.time_s[-1] for tag in [leader, *others]))
    room = np.diff(rows_s, append=last_s) / period_s
    room[-1] += 0.5 if abs(room[-1] - round(room[-1])) < 1e-4 else 0  # a scan at the very end is complete
    counts = np.maximum(np.floor(room - 0.5 + 1e-4), 0)
    standing = _stands_in_silence(leader, others)
    # Outside an unchanged spell, rows go only as far as other tags report.
    ends_s = np.append(rows_s[1:], np.inf)
    heard_s = rows_s.copy()
    silent = np.flatnonzero(counts)
    for tag in others:
        latest = np.maximum(np.searchsorted(tag.series.time_s, ends_s[silent] - period_s / 2) - 1, 0)
        heard_s[silent] = np.maximum(heard_s[silent], tag.series.time_s[latest])
    counts = np.where(standing, counts, np.minimum(counts, np.ceil((heard_s - rows_s) / period_s - 1e-4)))
    limits.refuse_above(limits.MAX_ROWS, counts.sum(), "rows once held values are filled in", "The history")
    whole = counts.astype(np.int64)
    after = np.repeat(np.arange(len(rows_s)), whole)
    scans = np.arange(len(after)) - np.repeat(np.cumsum(whole) - whole, whole) + 1
    time_s = np.round((rows_s[after] + scans * period_s) * 1e6) / 1e6
    wanted = standing[after] & (time_s - rows_s[after] <= leader.hold_s[after])
    for tag in others:
        reported = np.searchsorted(tag.series.time_s, [time_s - period_s * 0.999, time_s], side="right")
        wanted |= reported[1] > reported[0]
    return np.asarray(time_s[wanted])


def _stands_in_silence(leader: _Tag, others: list[_Tag]) -> Mask:
    """Tags that have always come together are logged by scan, so a silence of all is an outage, or a stop."""
    series = leader.series
    told = np.isfinite(leader.hold_s) & (leader.hold_s > _LATE * leader.period_s)
    if not np.isinf(leader.hold_s).any():
        return np.asarray(told)
    apart = leader.at_rest.copy()
    apart[:1] |= np.diff(series.time_s[:2]).sum() <= 10 * leader.period_s  # too early to tell
    for tag in others:
        so_far = np.searchsorted(tag.series.time_s, series.time_s + leader.period_s / 2)
        apart |= so_far != np.arange(1, len(series.time_s) + 1)
    return np.asarray(np.isinf(leader.hold_s) & apart)


def _held(name: str, tag: _Tag, time_s: Floats, findings: Findings) -> NDArray[Any]:
    series = tag.series
    if np.array_equal(series.time_s, time_s):
        return series.values
    latest = np.searchsorted(series.time_s, time_s, side="right") - 1
    age_s = time_s - series.time_s[latest]
    known = (latest >= 0) & (age_s <= tag.hold_s[latest])
    if series.values.dtype.kind != "f":
        return np.where(known, series.values[latest], "")
    values = np.where(known, series.values[latest], np.nan)
    held = np.isfinite(values) & (age_s > 0)
    if held.any():
        longest = f"{quoted(name)} for up to {format_duration(age_s[held].max())}"
        findings.count("Values held from a tag's previous sample", held.sum(), longest)
    remedy = f"{quoted(name)}; if it is logged only on change, give --hold"
    findings.count("Values unknown because their tag had fallen silent", (~known & (latest >= 0)).sum(), remedy)
    return values
