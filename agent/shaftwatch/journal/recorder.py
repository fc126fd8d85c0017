"""Gathers one machine's readings into rows of history, in memory."""

import math
from array import array
from collections import deque
from collections.abc import Iterable, Mapping

from shaftwatch.config.journal import JournalSettings
from shaftwatch.journal.chunks import RECENT_PERIOD_S, Chunk, Tier
from shaftwatch.journal.sources import Source
from shaftwatch.readings import Reading

_CHUNK_ROWS = 60
_CAPTURE_LAG_S = 1.0  # the longest wait between an event and the call to capture it


class Series:
    """The rows of one tier that storage has yet to see."""

    def __init__(self, machine: str, tier: Tier, period_s: float, sources: dict[str, Source]) -> None:
        self.heading = machine, tier, period_s, sources
        self._full: list[Chunk] = []
        self._stamps_s: list[float] = []
        self._cells = array("f")
        self._has_grown = False

    def add(self, stamp_s: float, cells: Iterable[float]) -> None:
        self._stamps_s.append(round(stamp_s, 3))
        self._cells.extend(cells)
        self._has_grown = True
        if len(self._stamps_s) == _CHUNK_ROWS:
            self._full = self.unsaved()
            self._stamps_s, self._cells, self._has_grown = [], array("f"), False

    def unsaved(self) -> list[Chunk]:
        growing = [Chunk(*self.heading, self._stamps_s.copy(), self._cells.tobytes())] if self._has_grown else []
        return self._full + growing

    def take(self) -> list[Chunk]:
        chunks = self.unsaved()
        self._full, self._has_grown = [], False
        return chunks


class Summary:
    """Makes a row of last, mean, maximum and count for each period."""

    def __init__(self, series: Series, period_s: float, poll_interval_s: float, signals: int) -> None:
        self.series, self._period_s, self._signals = series, period_s, signals
        self._lead_s = min(period_s, poll_interval_s) / 2  # periods end between polls, so jitter moves no reading
        self.due_s = -math.inf
        self._clear()

    def add(self, values: list[tuple[int, float]]) -> None:
        sums, counts, peaks = self._sums, self._counts, self._peaks
        for index, value in values:
            sums[index] += value
            counts[index] += 1
            if not value <= peaks[index]:  # which also replaces NaN
                peaks[index] = value

    def end_row(self, stamp_s: float, last: list[float]) -> None:
        means = [total / count if count else math.nan for total, count in zip(self._sums, self._counts, strict=True)]
        self.series.add(stamp_s, last + means + self._peaks + self._counts)
        self._clear()

    def begin_row(self, stamp_s: float) -> None:
        on_time = stamp_s < self.due_s + self._period_s
        self.due_s = (self.due_s if on_time else stamp_s - self._lead_s) + self._period_s

    def _clear(self) -> None:
        self._sums, self._counts = [0.0] * self._signals, [0.0] * self._signals
        self._peaks = [math.nan] * self._signals


class Recorder:
    def __init__(
        self, machine: str, sources: dict[str, Source], settings: JournalSettings, poll_interval_s: float
    ) -> None:
        self.settings = sources, settings, poll_interval_s
        self._before_s, self._after_s = settings.before_event, settings.after_event
        self._index = {name: index for index, name in enumerate(sources)}
        periods: dict[Tier, float] = {"history": max(float(settings.period), poll_interval_s)}
        if (recent_s := max(RECENT_PERIOD_S, poll_interval_s)) < settings.period:
            periods["recent"] = recent_s
        self._summaries = [
            Summary(Series(machine, tier, period_s, sources), period_s, poll_interval_s, len(sources))
            for tier, period_s in periods.items()
        ]
        self._capture = Series(machine, "event", poll_interval_s, sources)
        self._series = [self._capture, *(summary.series for summary in self._summaries)]
        self._polls: deque[tuple[float, array[float]]] = deque()
        self._capture_until_s = -math.inf
        self._last = [math.nan] * len(sources)
        self._last_s: float | None = None

    def add(self, stamp_s: float, readings: Mapping[str, Reading]) -> None:
        for summary in self._summaries:
            if stamp_s >= summary.due_s:
                if self._last_s is not None:
                    summary.end_row(self._last_s, self._last)
                summary.begin_row(stamp_s)
        self._last_s = stamp_s
        good = []
        for name, reading in readings.items():
            index, value = self._index[name], reading.value
            self._last[index] = math.nan if value is None else value
            if value is not None:
                good.append((index, value))
        for summary in self._summaries:
            summary.add(good)
        self._keep_poll(stamp_s)

    def capture(self, stamp_s: float) -> None:
        """Keep every poll around this moment."""
        self._capture_until_s = stamp_s + self._after_s
        while self._polls:
            self._capture.add(*self._polls.popleft())

    def finish(self) -> None:
        """End the rows that are under way."""
        if self._last_s is not None:
            for summary in self._summaries:
                summary.end_row(self._last_s, self._last)

    def unsaved(self) -> list[Chunk]:
        return [chunk for series in self._series for chunk in series.unsaved()]

    def uncaptured(self) -> list[Chunk]:
        """The latest polls, which are stored only if an event follows."""
        series = Series(*self._capture.heading)
        for poll in self._polls:
            series.add(*poll)
        return series.take()

    def take(self) -> list[Chunk]:
        return [chunk for series in self._series for chunk in series.take()]

    def _keep_poll(self, stamp_s: float) -> None:
        if stamp_s <= self._capture_until_s:
            self._capture.add(stamp_s, self._last)
            return
        self._polls.append((stamp_s, array("f", self._last)))
        while self._polls[0][0] < stamp_s - self._before_s - _CAPTURE_LAG_S:
            self._polls.popleft()
