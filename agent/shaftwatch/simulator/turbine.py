"""An invented single-shaft turbine: 13,600-14,500 rpm, about 0.1 mm when healthy, tripped at 0.22 mm."""

import math
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from shaftwatch.simulator.gaspath import gas_path
from shaftwatch.simulator.scenarios import TRIP_MM

Array = NDArray[np.float64]

HOUR_S, DAY_S = 3600.0, 86400.0
LOW_RPM, HIGH_RPM, CRITICAL_RPM = 13600.0, 14500.0, 7800.0
RUN_UP_S, LOAD_CHANGE_S = 1200.0, 600.0
FINAL_RISE = 1.7  # a fault ends by adding this multiple of the healthy vibration


@dataclass(frozen=True)
class Run:
    time_s: Array  # since the start
    speed_rpm: Array
    vibration_mm: Array
    gas_path: dict[str, Array]
    trip_s: float | None  # when vibration passed the limit for good


def simulate(
    scenario: str = "healthy",
    duration_s: float = 90 * DAY_S,
    period_s: float = 1800.0,
    seed: int = 0,
    fault_s: float | None = None,
) -> Run:
    """A fault takes up the last `fault_s` of the run (by default a quarter), and trips the machine before its end."""
    rng = np.random.default_rng(seed)
    time_s = np.arange(0.0, duration_s, period_s)
    fault_s = 0.0 if scenario == "healthy" else fault_s or duration_s / 4
    onset_s = duration_s - fault_s
    speed, last_start_s = _operate(time_s, onset_s, rng)
    wander = 0.025 * _coloured_noise(len(time_s), period_s / (6 * HOUR_S), rng)
    ambient = 0.015 * np.sin(2 * np.pi * time_s / DAY_S)
    thermal_bow = 0.1 * np.exp(-(time_s - last_start_s) / HOUR_S)
    noise = 0.025 * rng.standard_normal(len(time_s))
    spikes = (rng.random(len(time_s)) < 0.001) * rng.uniform(0.1, 0.4, len(time_s))
    vibration = _healthy_mm(speed) * np.exp(wander + ambient + thermal_bow + noise + spikes)
    if fault_s and scenario != "fouling":
        vibration *= 1 + FINAL_RISE * _fault(scenario, np.clip((time_s - onset_s) / (0.9 * fault_s), 0, 1.1), rng)
    speed = np.round(speed * (1 + 0.0005 * rng.standard_normal(len(time_s))))
    vibration = np.round(vibration, 4)
    trip_s = _protect(time_s, speed, vibration, period_s)
    fouling = np.clip((time_s - onset_s) / (0.5 * fault_s), 0, 1) if scenario == "fouling" else 0.0
    return Run(time_s, speed, vibration, gas_path(time_s, speed / HIGH_RPM, fouling, rng), trip_s)


def _operate(time_s: Array, last_stop_s: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """The speed at each time, and the time of the latest start."""
    knots, starts = [(0.0, rng.uniform(LOW_RPM, HIGH_RPM))], [-DAY_S]
    stop_s = rng.uniform(8, 30) * DAY_S
    while knots[-1][0] <= time_s[-1]:
        at_s, held = knots[-1][0] + rng.uniform(2, 12) * HOUR_S, knots[-1][1]
        knots.append((at_s, held))
        if stop_s < at_s < last_stop_s - 3 * DAY_S:
            starts.append(at_s + rng.uniform(6, 48) * HOUR_S)
            knots += [(at_s + RUN_UP_S, 0.0), (starts[-1], 0.0), (starts[-1] + RUN_UP_S, LOW_RPM)]
            stop_s = starts[-1] + rng.uniform(8, 30) * DAY_S
        else:
            knots.append((at_s + LOAD_CHANGE_S, rng.uniform(LOW_RPM, HIGH_RPM)))
    moments, speeds = np.transpose(knots)
    return np.interp(time_s, moments, speeds), np.array(starts)[np.searchsorted(starts, time_s, "right") - 1]


def _healthy_mm(speed: Array) -> Array:
    """Unbalance through one critical speed, the approach to a second, and the probe's noise floor."""
    ratio = speed / CRITICAL_RPM
    first = 0.05 * ratio**2 / np.hypot(1 - ratio**2, 0.4 * ratio)
    return 0.001 + first + 0.045 * (speed / HIGH_RPM) ** 14


def _coloured_noise(count: int, decay: float, rng: np.random.Generator) -> Array:
    kept = math.exp(-decay)
    shocks = rng.standard_normal(count)
    shocks[1:] *= math.sqrt(1 - kept**2)
    return np.fromiter(accumulate(shocks.tolist(), lambda last, shock: kept * last + shock), float, count)


def _fault(scenario: str, progress: Array, rng: np.random.Generator) -> Array:
    """The fault's share of its final rise."""
    match scenario:
        case "bearing":
            return np.expm1(3 * progress) / math.expm1(3) * (1 + 0.06 * rng.standard_normal(len(progress)))
        case "unbalance":
            return progress
        case "looseness":
            return np.floor(6 * progress) / 6
        case "rub":
            return progress**2 * np.where(np.sin(40 * progress**2) > 1 - 2.2 * progress, 1.0, 0.4)
        case "blade-loss":
            return (progress > 0.9).astype(float)
    raise ValueError(f"unknown scenario {scenario!r}")


def _protect(time_s: Array, speed: Array, vibration: Array, period_s: float) -> float | None:
    """Stop the machine, in place, once vibration has stayed over the limit. Returns when it passed it."""
    samples = max(5, math.ceil(10 / period_s))
    over = np.flatnonzero(np.convolve(vibration > TRIP_MM, np.ones(samples))[: len(time_s)] == samples)
    if not len(over):
        return None
    speed[over[0] + 1 :], vibration[over[0] + 1 :] = 0.0, 0.001
    return float(time_s[over[0] - samples + 1])
