"""Likely typing slips in a hand-kept log. They are listed and never altered: a real spike looks the same."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shaftwatch_training.history.cells import Floats

_SHORTEST_ROUND_S = 600  # nobody types a reading more often
_AROUND = 3


@dataclass(frozen=True)
class Slip:
    time_s: float
    channel: str
    value: float
    likely: float


def find_slips(channel: str, time_s: Floats, period_s: float, values: Floats) -> list[Slip]:
    """Lone values that would sit among their neighbours with the decimal mark moved, or two digits swapped."""
    running = np.flatnonzero(values > 0)
    if period_s < _SHORTEST_ROUND_S or len(running) <= 2 * _AROUND:
        return []
    # Even times under an hour apart are most likely a logger's, whose spikes are real. Only an exact fit counts there.
    by_hand = period_s >= 3600 or np.mean(np.abs(np.diff(time_s) - period_s) < 30) < 0.9
    padded = np.pad(values[running], _AROUND, mode="reflect")
    windows = sliding_window_view(padded, 2 * _AROUND + 1)
    before, value, after = windows[:, _AROUND - 1], windows[:, _AROUND], windows[:, _AROUND + 1]
    lone = (value > 1.3 * np.maximum(before, after)) | (value < np.minimum(before, after) / 1.3)
    rows = np.flatnonzero(lone[1:-1] & (running[2:] - running[:-2] == 2)) + 1  # not next to a stop or a lost reading
    around = np.sort(np.delete(windows[rows], _AROUND, axis=1))
    usual, spread = np.median(around, axis=1), around[:, -2] - around[:, 1]
    clear = (spread < usual / 2) & (np.abs(value[rows] - usual) > 6 * spread)
    slips = []
    for row, middle, width in zip(rows[clear], usual[clear], spread[clear], strict=True):
        typed = float(value[row])
        moved = [typed * 10.0**power for power in (-3, -2, -1, 1, 2, 3)]
        near = max(0.3 * middle, 2 * width) if by_hand else max(0.02 * middle, 2 * width)
        fits = [one for one in moved if max(abs(one - before[row]), abs(one - after[row])) <= near]
        if by_hand and not fits:
            close = max(abs(before[row] - middle), abs(after[row] - middle)) <= near / 2
            fits = [one for one in _swapped(typed) if close and abs(one - middle) <= max(0.03 * middle, width)]
        if fits:
            slips.append(Slip(float(time_s[running[row]]), channel, typed, float(f"{fits[0]:.10g}")))
    return slips


def _swapped(value: float) -> list[float]:
    """The values with two neighbouring digits exchanged. Nobody types more than a few digits."""
    text = f"{value:.10g}"
    pairs = [at for at in range(len(text) - 1) if text[at : at + 2].isdigit() and len(text) <= 6 and "e" not in text]
    return [float(text[:at] + text[at + 1] + text[at] + text[at + 2 :]) for at in pairs]
