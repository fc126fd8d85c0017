"""The simulated turbine's gas path, and its fouling.

The signals are simple power laws, with the fouling signatures that NASA pyCycle gives for a similar engine. They owe
nothing to the engine model that diagnoses them, so the diagnosis has a model's usual error to cope with.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

DAY_S = 86400.0
STANDARD_K, STANDARD_KPA = 288.15, 101.325
FLOW_LOSS, EFFICIENCY_LOSS = 0.03, 0.005  # of a fully fouled compressor
NOISE, DRIFT = 0.004, 0.001


class _Law(NamedTuple):
    rated: float
    exponents: tuple[float, float, float]  # of corrected speed, ambient temperature and ambient pressure
    influence: tuple[float, float]  # of compressor flow and efficiency


_LAWS = {
    "p3": _Law(1368.0, (3.2, 0, 1), (1.11, -0.59)),
    "p45": _Law(342.0, (3.0, 0, 1), (1.12, -0.66)),
    "t3": _Law(661.0, (1.0, 1, 0), (0.23, -0.71)),
    "t45": _Law(1005.0, (1.7, 1, 0), (0.47, -1.57)),
    "t5": _Law(799.0, (1.3, 1, 0), (0.36, -1.62)),
    "fuel": _Law(0.217, (5.1, 0.6, 1), (1.67, -2.41)),
}

# Each signal's unit, and what one count of its register is worth. Registers follow in this order.
SIGNALS = {
    "ambient_temperature": ("K", 0.01),
    "ambient_pressure": ("kPa", 0.01),
    **dict.fromkeys(["p3", "p45"], ("kPa", 0.1)),
    **dict.fromkeys(["t3", "t45", "t5"], ("K", 0.1)),
    "fuel": ("kg/s", 0.00001),
}


def gas_path(
    time_s: Array, relative_speed: Array, fouling: Array | float, rng: np.random.Generator
) -> dict[str, Array]:
    """The readings of SIGNALS. `fouling` runs from 0, clean, to 1."""

    def wave(period_days: float) -> Array:
        return np.asarray(np.sin(2 * np.pi * (time_s / (period_days * DAY_S) + rng.random())))

    theta = 1 + (5 * wave(1) + 6 * wave(9.7)) / STANDARD_K
    delta = 1 + 0.012 * wave(5.3)
    readings = {"ambient_temperature": STANDARD_K * theta, "ambient_pressure": STANDARD_KPA * delta}
    speed = np.maximum(relative_speed, 0) / np.sqrt(theta)
    for name, (rated, (by_speed, by_theta, by_delta), (by_flow, by_efficiency)) in _LAWS.items():
        at_rest = {"p": STANDARD_KPA * delta, "t": STANDARD_K * theta}.get(name[0], 0.0)
        healthy = np.maximum(rated * speed**by_speed * theta**by_theta * delta**by_delta, at_rest)
        change = -fouling * (by_flow * FLOW_LOSS + by_efficiency * EFFICIENCY_LOSS) * (speed > 0)
        error = NOISE * rng.standard_normal(len(time_s)) + DRIFT * (wave(rng.uniform(1, 3)) + wave(rng.uniform(3, 9)))
        readings[name] = healthy * (1 + change + error)
    return readings


def points(bus: str, first_register: int) -> dict[str, dict[str, object]]:
    """The `gas_path` section of a machine that reads the simulator."""
    return {
        name: {"bus": bus, "register": register, "scale": scale, "unit": unit}
        for register, (name, (unit, scale)) in enumerate(SIGNALS.items(), first_register)
    }


def registers(readings: dict[str, Array], row: int) -> list[int]:
    return [round(readings[name][row] / scale) for name, (_, scale) in SIGNALS.items()]
