"""Simulated faults, laid over healthy running, for a history that has no trip to measure a warning by."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shaftwatch.config.machines import machine_for_replay
from shaftwatch.models.manifest import FORMAT, Manifest
from shaftwatch.models.model import Model
from shaftwatch.models.vibration import VibrationModel
from shaftwatch_training.history import Clock, History
from shaftwatch_training.report.alarms import Lanes, Lead, score_alarms
from shaftwatch_training.report.record import make_record
from shaftwatch_training.vibration.normal import Array
from shaftwatch_training.vibration.replay import replay

# The share of the way to the trip limit, against the share of the fault's time.
SHAPES: dict[str, Callable[[Array], Array]] = {
    "A steady rise": lambda share: share,
    "A rise that quickens": lambda share: share**3,
    "A rise in four steps": lambda share: 1.1 * np.floor(4 * share) / 4,
}
HORIZONS = (2, 8)  # from the onset to the trip limit
LEAST_STEPS, MOST_STEPS = 10, 1200  # of a fault
LEAD_IN_STEPS = 60
LEAST_HEALTHY_STEPS = 20
_NAME = "vibration"


@dataclass(frozen=True)
class Simulation:
    shape: str
    duration_s: float  # from the onset to the trip
    lead: Lead
    lanes: Lanes


def simulate_faults(part: VibrationModel, trip: float, speed: Array, value: Array) -> list[Simulation]:
    """`speed` and `value` are healthy steps. Each fault starts at another place in them."""
    if len(value) < LEAST_HEALTHY_STEPS:
        return []
    lengths = sorted({int(np.clip(count * part.spec.horizon, LEAST_STEPS, MOST_STEPS)) for count in HORIZONS})
    faults = [(shape, length) for shape in SHAPES for length in lengths]
    found = []
    for number, (shape, length) in enumerate(faults):
        steps = np.arange(-LEAD_IN_STEPS, 2 * length)
        rows = (number * len(value) // len(faults) + steps + LEAD_IN_STEPS) % len(value)
        added = SHAPES[shape](np.maximum(steps, 0) / length) * (trip - np.median(value))
        found.append(_run(part, trip, shape, speed[rows], value[rows] + added))
    return [simulation for simulation in found if simulation]


def _run(part: VibrationModel, trip: float, shape: str, speed: Array, value: Array) -> Simulation | None:
    spec = part.spec
    time_s = spec.step_s * np.arange(len(value), dtype=float)
    trips = make_record(spec, trip, spec.step_s, time_s, speed, value).trips
    if not len(trips) or trips[0] <= LEAD_IN_STEPS:
        return None
    time_s, speed, value = (each[: trips[0] + 3] for each in (time_s, speed, value))
    history = History(time_s, speed, {_NAME: value}, {}, spec.step_s, False, [], {}, Clock(elapsed=True))
    site = machine_for_replay({_NAME: trip}, {})
    result = replay(Model(Manifest(FORMAT, []), {_NAME: part}, None), history, site)
    record = make_record(spec, trip, spec.step_s, time_s, speed, value)
    lanes = score_alarms(record, result.events, site.vibration[_NAME], LEAD_IN_STEPS)
    return Simulation(shape, (int(trips[0]) - LEAD_IN_STEPS) * spec.step_s, lanes.lead(trips[0]), lanes)
