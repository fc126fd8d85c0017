"""Noticing values that a historian drew on a straight line between two samples. Each contains the next sample.

A drawn value lies on the line between its neighbours to within the file's rounding. So does any value of a steady or
coarse sensor, so evidence counts only where the line slopes by more than rounding, or where the bends keep time.
"""

from dataclasses import dataclass

import numpy as np

from shaftwatch_training.history.cells import Floats, Mask

_BLOCK, _BLOCKS = 20_000, 5
_LEAST_BENDS = 12


@dataclass(frozen=True)
class Drawn:
    """How one channel was interpolated."""

    every_s: float | None
    """The period of the real samples, if they have one."""
    phase_s: float = 0.0
    recoverable: bool = True
    """False when the real samples fell between the rows, and so are not in the file."""

    def real(self, time_s: Floats, values: Floats) -> Mask:
        if self.every_s is not None:
            turns = (time_s - self.phase_s) / self.every_s
            return np.asarray(np.abs(turns - np.round(turns)) * self.every_s < 1e-2)
        bend, rise, rounding = _shape(time_s, values)
        return np.asarray(~((bend <= rounding) & (rise > 0)))


def find_interpolation(time_s: Floats, values: Floats) -> Drawn | None:
    if len(time_s) < 3 * _LEAST_BENDS or not np.isfinite(values).any():
        return None
    if len(time_s) > _BLOCK * _BLOCKS:
        starts = np.linspace(0, len(time_s) - _BLOCK, _BLOCKS).astype(np.int64)
        rows = (starts[:, None] + np.arange(_BLOCK)).ravel()
        time_s, values = time_s[rows], values[rows]
        values[::_BLOCK] = np.nan  # no line runs from one block to the next
    bend, rise, rounding = _shape(time_s, values)
    bent = bend > rounding
    if bent.sum() < _LEAST_BENDS:
        return None
    return _regular(time_s, bent, rise > 0) or _irregular(values, bend, rise, rounding)


def _shape(time_s: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each value's distance from its neighbours' line, that line's rise, and what rounding could explain."""
    share = (time_s[1:-1] - time_s[:-2]) / (time_s[2:] - time_s[:-2])
    rise = values[2:] - values[:-2]
    bend = np.abs(values[1:-1] - values[:-2] - share * rise)
    bend, rise = (np.pad(part, 1, constant_values=np.nan) for part in (bend, np.abs(rise)))
    return bend, rise, 1.01 * _rounding(values)


def _rounding(values: Floats) -> Floats:
    """The worth of the last digit, whether the file keeps so many decimals or so many significant digits."""
    size = np.where(np.isfinite(values) & (values != 0), np.abs(values), 1.0)
    leading = 10 ** np.floor(np.log10(size))
    some = slice(None, None, max(1, len(size) // 2000))

    def last_digit(numbers: Floats) -> float:
        exact = (n for n in range(10) if np.abs(np.round(numbers, n) - numbers).max() < 1e-12 * numbers.max())
        return 10.0 ** -next(exact, 12)

    by_digits = leading * last_digit(size[some] / leading[some])
    # Historians store single precision, whatever they print.
    return np.asarray(np.maximum(np.maximum(by_digits, last_digit(size[some])), size * 2.0**-22))


def _regular(time_s: Floats, bent: Mask, moving: Mask) -> Drawn | None:
    """Bends that come only at every few rows are real samples at a longer period."""
    bends_s = time_s[bent]
    between_s = np.round(np.diff(bends_s), 3)
    gaps_s, counts = np.unique(between_s, return_counts=True)
    every_s = float(gaps_s[(counts >= counts.max() / 4).argmax()])
    if every_s < max(1.9 * float(np.median(np.diff(time_s))), 0.1):
        return None
    drawn = Drawn(every_s, float(bends_s[(between_s == every_s).argmax()]))
    real = drawn.real(time_s, time_s)
    return drawn if real[bent].mean() >= 0.98 and moving[~real].mean() > 0.02 else None


def _irregular(values: Floats, bend: Floats, rise: Floats, rounding: Floats) -> Drawn | None:
    """Noise puts a value exactly on the line less often than just beside it. Interpolation does the reverse."""
    levels = np.unique(values[np.isfinite(values)])
    step = np.maximum(rounding, np.median(np.diff(levels)))
    sloped = rise >= np.maximum(4 * rounding, 2 * step)
    straight = sloped & (bend <= rounding)
    beside = sloped & (bend > rounding) & (bend <= 3 * step)
    sharp = bend > 3 * step
    if straight.sum() < max(2 * _LEAST_BENDS, 3 * beside.sum(), 0.02 * (rise > 0).sum()) or sharp.sum() < _LEAST_BENDS:
        return None
    # A real sample on a row bends the line once. One that fell between two rows bends it at both.
    bent = bend > rounding
    starts = np.flatnonzero(straight[:-3] & bent[1:-2])
    pairs = bent[starts + 2] & ~bent[starts + 3]
    return Drawn(None, recoverable=bool(len(starts) and pairs.mean() < 0.5))
