"""Sets the advisory's thresholds from a channel's healthy history and the false alarms that the user accepts."""

import math

import numpy as np

from shaftwatch.models.vibration import Thresholds
from shaftwatch.monitor.vibration.departure import Windows
from shaftwatch.monitor.vibration.jumps import SUDDEN_SPREADS
from shaftwatch_training.vibration.normal import Array, Mask, smoothed
from shaftwatch_training.vibration.options import YEAR_S

# Log ratios. A short history cannot show how far a machine wanders, and nobody would inspect one for less.
FLOORS = (0.2, 0.12, 0.08)
MARGIN = 1.25  # above the history's own excursions
ABOVE_AVERAGE = 0.06  # a machine that is no rougher than its healthy history was on average is never reported
MOST_RUNNING_IN = 0.3  # a history that starts rougher than this starts with a fault
EPISODE_STEPS = 50
# A spread measured over few swings is often too low, and a tenth too low gives five times the false alarms.
DOUBT, MOST_DOUBT = 2.0, 0.2  # the share added to it: this over the root of the swings, and at most


def fit_thresholds(
    evidence: Array, healthy: Mask, step_s: float, reading_spread: float, false_alarms_a_year: float
) -> Thresholds:
    """`evidence` holds the steps in time order."""
    running_in = np.arange(len(evidence)) < np.argmax(healthy)
    average = float(np.minimum(evidence, MOST_RUNNING_IN)[healthy | running_in].mean())
    evidence = evidence[healthy]
    settled = min(int(np.argmax(smoothed(evidence) <= 0.02)), len(evidence) // 3)  # running-in is no wander
    wander = evidence[settled:] - smoothed(evidence[settled:], max(31, len(evidence) // 3))  # nor is a drift
    windows = Windows()
    levels = np.array([(*windows.add(excess), windows.longest) for excess in wander.tolist()])
    allowed_a_step = false_alarms_a_year / len(FLOORS) * step_s / YEAR_S
    short, medium, long = (
        max(floor, _rare_level(level, allowed_a_step)) for floor, level in zip(FLOORS, levels.T, strict=False)
    )
    return Thresholds(
        windows=(short, medium, long),
        sudden=max(short, SUDDEN_SPREADS * reading_spread),
        least=average + ABOVE_AVERAGE,
        wander=3 * _sigma(levels[:, -1]),
    )


def _sigma(level: Array) -> float:
    """From the upper tail, since that is the side that alarms."""
    return max(float(np.quantile(level, 0.975)) / 1.96, 0.0)


def _rare_level(level: Array, allowed_a_step: float) -> float:
    """The level passed no more often than allowed: by Rice's formula, and by the history's own peaks."""
    crossings = max(int(np.sum((level[1:] > 0) & (level[:-1] <= 0))), 1)
    sigma = _sigma(level) * (1 + min(DOUBT / math.sqrt(crossings), MOST_DOUBT))
    by_formula = sigma * math.sqrt(2 * math.log(max(crossings / len(level) / allowed_a_step, 1.0)))
    peaks = np.sort(np.maximum.reduceat(level, np.arange(0, len(level), EPISODE_STEPS)))[::-1]
    return max(by_formula, MARGIN * float(peaks[min(int(allowed_a_step * len(level)), len(peaks) - 1)]))
