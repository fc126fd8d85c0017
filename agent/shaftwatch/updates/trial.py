"""Tries a staged model before it may judge: its test vectors, the machine's history, and a fault laid over that.

These functions run in a child process.
"""

import statistics
from itertools import cycle
from pathlib import Path

from shaftwatch.config.site import Config
from shaftwatch.durations import format_duration
from shaftwatch.models.manifest import ModelError
from shaftwatch.models.model import load_model
from shaftwatch.monitor.assessment import Judge, Past
from shaftwatch.monitor.pairing import normal_of, pair, scales
from shaftwatch.service.baselines import in_force
from shaftwatch.service.client import recent_history
from shaftwatch.updates.child import Broken, limit_memory, limit_time
from shaftwatch.updates.parts import Parts
from shaftwatch.updates.signed import Refused, Vector
from shaftwatch.updates.vectors import disagreement

VECTORS_S = 20.0  # of the processor's time, loading included
PART_S = 60.0  # for each part on the history
SETTLING_STEPS = 12  # before the rise, and again at its top
LEAST_RISE_STEPS = 24


def check_vectors(folder: Path, vectors: list[Vector]) -> str:
    limit_memory()
    limit_time(VECTORS_S)
    try:
        model = load_model(folder)
    except ModelError as error:
        raise Refused(f"Its model cannot be loaded. {error}") from error
    if found := disagreement(model, vectors):
        raise Broken(
            f"The model failed its test vectors: {found}. Sign it with the release of shaftwatch that the gateway runs."
        )
    return "gave the answers that it gave where it was signed."


def try_on_history(folder: Path, config: Config, name: str) -> str:
    """An alarm on the history counts for nothing: the machine may well deserve it."""
    limit_memory()
    limit_time(VECTORS_S)
    machine, model, baselines = config.machines[name], load_model(folder), in_force(config.state_dir, name)
    try:
        parts = Parts(model, machine, baselines)
        if parts.gas_path_misfit:
            raise ModelError(parts.gas_path_misfit)
    except ModelError as error:
        raise Refused(f"It does not fit the machine's channels or units. {error}") from error
    if not (parts.judges or parts.diagnoser):
        raise Refused("It has no part for any of the machine's channels. Fit it on this machine's history.")
    limit_time(PART_S * len(model.manifest.parts))
    rows = recent_history(config, name, parts.memory_s, parts.step_s)
    past, recorded = parts.recall(rows, 0.0), False
    for channel, part in pair(model, machine).items():
        judge, spec = parts.judges[channel], part.spec
        running = _running(past[channel], judge) if machine.vibration[channel].in_service else []
        recorded |= bool(running)
        per_speed, scale = scales(part, machine, channel)
        usual = normal_of(part, baselines.get(channel)).band(spec.typical_speed)[1] * scale
        known = [reading for reading in running if spec.normal.covers(reading[0] / per_speed)]
        base = (known or running or [(spec.typical_speed * per_speed, usual)])[-LEAST_RISE_STEPS:]
        trip = machine.vibration[channel].trip
        if not _warns(judge, base, trip, spec.step_s, max(2 * spec.horizon, LEAST_RISE_STEPS)):
            speed, value = map(statistics.median, zip(*base, strict=True))
            raise Refused(
                f"The model stayed silent on {channel} when a rise to the trip limit ({trip:g}) was laid over readings "
                f"of about {value:.3g} at speed {speed:.5g}. It expects about {usual:.3g} at speed "
                f"{spec.typical_speed * per_speed:.5g}. Check the scaling, or refit on history that has these speeds."
            )
    history = f"{format_duration(rows[0].age_s)} of history" if rows else ""
    if not parts.judges:
        return f"ran on {history}." if rows else "found no history to run on."
    over = history if recorded else "its own normal, as there is no recent history of running"
    return f"answered a rise to the trip limit, laid over {over}."


def _running(past: list[Past], judge: Judge) -> list[tuple[float, float]]:
    """Vibration counts too, so that a model which takes the machine for stopped is still put to the test."""
    return [
        (speed, value)
        for _, speed, value in past
        if speed and value is not None and (speed >= judge.running_speed or value > judge.running_vibration)
    ]


def _warns(judge: Judge, base: list[tuple[float, float]], trip: float, step_s: float, rise_steps: int) -> bool:
    """Carry on with the last readings, and lift them to the trip limit."""
    shares = [0.0] * SETTLING_STEPS + [step / rise_steps for step in range(rise_steps)] + [1.0] * SETTLING_STEPS
    for step, (share, (speed, value)) in enumerate(zip(shares, cycle(base)), 1):
        said = judge.update(step * step_s, speed, value + share * max(trip - value, 0.0))
        # Finding the machine far above its normal is an alarm too, and the stand-in alert limit then stays in force.
        if said.trip_likely or (said.mismatch and said.normal and value > said.normal[2]):
            return True
    return False
