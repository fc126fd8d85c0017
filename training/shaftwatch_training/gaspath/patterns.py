"""The paper's statistical testing: classes of faults, and their patterns with random severity and noise.

The paper lists neither its sensors nor its faults, so this set-up is a reconstruction. It is frozen.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shaftwatch_training.gaspath.engine.cycle import FAULTS
from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.engine.matching import Engine, deviations
from shaftwatch_training.gaspath.scoring import Classes, Labels

# The error amplitude a of each variable's deviation, which is three standard deviations.
AMPLITUDES = {"p3": 0.015, "p45": 0.015, "t3": 0.025, "t45": 0.015, "t5": 0.02, "fuel": 0.02}
OTHER_AMPLITUDE = 0.02  # such as speed and power
STEADY_SENSORS = ["p3", "p45", "t3", "t45", "t5", "fuel"]
TRANSIENT_SENSORS = ["p3", "p45", "t3", "t45", "t5", "speed", "power"]
LARGEST_SEVERITY = 0.05

SINGLE: Classes = [(fault,) for fault in range(len(FAULTS))]
MULTIPLE: Classes = [(0, 1), (2, 3), (4, 5), (6, 7)]
TRANSIENT: Classes = SINGLE[:8]
MODES = np.linspace(1, 0.85, 11)  # of compressor speed
MOMENTS_S = np.linspace(0.5, 7, 14)


def noise_of(sensors: list[str]) -> Array:
    return np.array([AMPLITUDES.get(name, OTHER_AMPLITUDE) / 3 for name in sensors])


@dataclass(frozen=True)
class Source:
    """Whitened patterns, which are 3 Z in the paper's notation."""

    signatures: Array  # of the linear model, a row for each fault at its largest severity
    respond: Callable[[Array], Array]  # the noiseless patterns of some rows of severities

    def draw(
        self, classes: Classes, count: int, random: np.random.Generator, noise: float = 1.0
    ) -> tuple[Array, Labels]:
        labels = np.repeat(np.arange(len(classes)), count)
        present = np.array([[fault in faults for fault in range(len(FAULTS))] for faults in classes])[labels]
        clean = self.respond(present * random.uniform(0, LARGEST_SEVERITY, present.shape))
        return clean + random.normal(0, noise, clean.shape), labels


def steady_source(engine: Engine, mode: float = 1.0) -> Source:
    conditions = {"speed": mode * engine.rated["speed"]}
    healthy, noise = engine.steady(conditions), noise_of(STEADY_SENSORS)
    return Source(
        -LARGEST_SEVERITY * engine.influence(conditions, STEADY_SENSORS)[0].T / noise,
        lambda severities: deviations(engine.steady(conditions, severities), healthy, STEADY_SENSORS) / noise,
    )


def polynomial_source(severities: Array, responses: Array) -> Source:
    """Single faults, interpolated through `responses` (severity, fault, variable) and through zero at none."""
    powers = np.arange(1, len(severities) + 1)
    terms = np.linalg.solve(severities[:, None] ** powers, responses.reshape(len(powers), -1)).reshape(responses.shape)
    return Source(
        LARGEST_SEVERITY * responses[0] / severities[0],
        lambda wanted: np.asarray(sum(wanted**power @ term for power, term in zip(powers, terms, strict=True))),
    )


@dataclass(frozen=True)
class Ramp:
    """The fuel flow moves between those of the first and last modes."""

    accelerating: bool = True
    duration_s: float = 4.0
    ambient_temperature_k: float = 288.15

    def conditions(self, engine: Engine, time_s: Array) -> dict[str, Array]:
        ambient = {"ambient_temperature": np.asarray(self.ambient_temperature_k)}
        high, low = engine.steady({"speed": MODES[[0, -1]] * engine.rated["speed"], **ambient})["fuel"]
        ends = (low, high) if self.accelerating else (high, low)
        return {"fuel": np.interp(time_s, [0, self.duration_s], ends), **ambient}


def transient_source(engine: Engine, ramp: Ramp) -> Source:
    """A fault's response is smooth in its severity, so four runs of each stand for all, to 1e-4 of the noise."""
    nodes = LARGEST_SEVERITY * np.array([0.2, 0.5, 0.8, 1])
    severities, time_s = np.vstack([node * np.eye(len(FAULTS)) for node in nodes]), np.concatenate([[0], MOMENTS_S])
    responses = engine.transient_response(time_s, ramp.conditions(engine, time_s), TRANSIENT_SENSORS, severities)[1:]
    responses /= noise_of(TRANSIENT_SENSORS)
    return polynomial_source(nodes, responses.transpose(1, 0, 2).reshape(len(nodes), len(FAULTS), -1))
