"""Each channel's recent past, thinned for the page. The journal has no normal band, so this follows the snapshots."""

import math
from array import array
from pathlib import Path

from shaftwatch.journal.database import reading
from shaftwatch.journal.history import HistoryReader, Trend
from shaftwatch.journal.store import get_timeline
from shaftwatch.publish.board import STALE_AFTER_S, View
from shaftwatch.publish.outlook import normal_band
from shaftwatch.snapshot import MachineStatus

SPANS_S = (600, 7200, 86400, 604800)
SLICES = 240
MINUTE_S = 60

Point = tuple[float, float, float, float, float]  # seconds from now, mean, peak, and the normal band or NaN


class Ring:
    """One span of one channel, in equal slices of time. Its size never changes."""

    def __init__(self, span_s: float) -> None:
        self._slice_s = span_s / SLICES
        self._numbers = array("q", [-1] * SLICES)  # which slice since 1970 each place holds
        self._joined = bytearray(SLICES)  # whether there was no break since the slice before, however long ago
        self._counts, self._means, self._peaks, self._lows, self._highs = (array("f", [0] * SLICES) for _ in range(5))

    def add(self, time_s: float, mean: float, peak: float, band: tuple[float, float] | None, joined: bool) -> None:
        number = int(time_s // self._slice_s)
        at = number % SLICES
        if self._numbers[at] != number:
            self._numbers[at], self._joined[at] = number, joined
            self._counts[at], self._means[at], self._peaks[at] = 0, 0, peak
            self._lows[at] = self._highs[at] = math.nan
        self._counts[at] += 1
        self._means[at] += (mean - self._means[at]) / self._counts[at]
        self._peaks[at] = max(self._peaks[at], peak)
        if band:  # the slice's band covers every speed that it saw
            self._lows[at], self._highs[at] = min(band[0], self._lows[at]), max(band[1], self._highs[at])

    def points(self, now_s: float) -> list[Point | None]:
        """Oldest first, with None where readings are missing."""
        newest = int(now_s // self._slice_s)
        points: list[Point | None] = []
        for number in range(newest - SLICES + 1, newest + 1):
            at = number % SLICES
            if self._numbers[at] != number:
                continue
            if points and not self._joined[at] and self._numbers[at - 1] != number - 1:
                points.append(None)
            offset_s = min(0.0, (number + 0.5) * self._slice_s - now_s)
            points.append((offset_s, self._means[at], self._peaks[at], self._lows[at], self._highs[at]))
        return points


class Trends:
    def __init__(self, first: View) -> None:
        self.rings = {
            (name, channel): {span_s: Ring(span_s) for span_s in SPANS_S}
            for name, machine in first.status.machines.items()
            for channel in machine.channels
        }
        self._started_s = first.status.time
        self._previous = first

    def follow(self, view: View) -> None:
        previous, self._previous = self._previous, view
        unbroken = view.advanced_s - previous.advanced_s < STALE_AFTER_S
        for (machine, name), rings in self.rings.items():
            channel = view.status.machines[machine].channels[name]
            if channel.value is not None:
                band = normal_band(channel)
                joined = unbroken and previous.status.machines[machine].channels[name].value is not None
                for ring in rings.values():
                    ring.add(view.status.time, channel.value, channel.value, band, joined)

    def fill(self, machine: str, span_s: int, stored: Trend) -> None:
        """Add what was recorded before this process began."""
        for channel, means in stored.mean.items():
            for time_s, mean, peak in zip(stored.time_s, means, stored.maximum[channel], strict=True):
                middle_s = time_s - span_s / SLICES / 2
                if middle_s < self._started_s and mean is not None and peak is not None:
                    self.rings[machine, channel][span_s].add(middle_s, mean, peak, None, False)


def stored_trend(state_dir: Path, name: str, machine: MachineStatus, span_s: int) -> Trend:
    units = {key: channel.unit for key, channel in machine.channels.items()}
    with reading(state_dir) as database:
        reader = HistoryReader(database, get_timeline(database), name, units)
        return reader.trend(span_s, SLICES, fine=span_s / SLICES < MINUTE_S)
