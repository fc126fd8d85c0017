"""The causes that a plant's model can name, each with its signature as a polynomial in the conditions."""

from typing import NamedTuple

import numpy as np

from shaftwatch.errors import InputError
from shaftwatch.models.gaspath_format import Cause, Signal
from shaftwatch.models.gaspath_units import find_unit
from shaftwatch_training.gaspath.baseline import Baseline
from shaftwatch_training.gaspath.engine.cycle import FAULTS
from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.engine.matching import Engine
from shaftwatch_training.gaspath.noise import excess
from shaftwatch_training.gaspath.patterns import LARGEST_SEVERITY, MULTIPLE
from shaftwatch_training.gaspath.samples import Samples
from shaftwatch_training.gaspath.signals import sizes

TYPICAL_SEVERITY = LARGEST_SEVERITY / 2  # the signatures are secants to here
MODEL_ERROR = 0.06  # of each influence coefficient; this model's and pyCycle's differ by about as much
SIZE_ERROR = 0.04  # and of a whole signature's size, which widens only the range of a severity
LABELLED_ERROR = 0.03
FEWEST_RECORDS = 20
SIMULATED_TRANSIENTS, SIMULATED_MOMENTS = 6, 20
SMOOTH = 1e-3  # the ridge on signatures that only part of the region has pinned down

ACTIONS = {
    "compressor_flow": "consider a wash",
    "compressor_efficiency": "consider a wash",
    "compressor_turbine_flow": "inspect the compressor turbine",
    "compressor_turbine_efficiency": "inspect the compressor turbine",
    "free_turbine_flow": "inspect the free turbine",
    "free_turbine_efficiency": "inspect the free turbine",
    "combustor_pressure_recovery": "inspect the combustor",
    "combustor_efficiency": "check the fuel and its nozzles",
    "inlet_pressure_recovery": "check the inlet filter",
}
FOULING = FAULTS.index("compressor_flow"), FAULTS.index("compressor_efficiency")
MODULE_PAIRS = [tuple(FAULTS[fault] for fault in pair) for pair in MULTIPLE]


class Signature(NamedTuple):
    cause: Cause
    coefficients: Array  # (term, sensor): the deviation for each unit of severity


def steady_module_signatures(
    engine: Engine, baseline: Baseline, conditions: list[Signal], sensors: list[Signal]
) -> list[Signature]:
    given = dict(zip(_names(conditions), (baseline.points * sizes(conditions)).T, strict=True))
    responses = -engine.influence(given, _names(sensors), TYPICAL_SEVERITY).transpose(0, 2, 1)
    return _module_signatures(baseline.basis.solve(baseline.points, responses), responses)


def transient_module_signatures(
    engine: Engine, baseline: Baseline, conditions: list[Signal], sensors: list[Signal], samples: Samples, at: Array
) -> list[Signature]:
    """The dynamic model follows the fuel flow of some recorded transients. `at` holds the samples' conditions."""
    transients = np.split(np.arange(len(samples)), samples.starts()[1:])
    chosen = [
        rows[:: -(-len(rows) // SIMULATED_MOMENTS)]
        for rows in transients[:: -(-len(transients) // SIMULATED_TRANSIENTS)]
    ]
    severities, runs = TYPICAL_SEVERITY * np.eye(len(FAULTS)), []
    for rows in chosen:
        values = at[rows, : len(conditions)] * sizes(conditions)
        given = dict(zip(_names(conditions), values.mean(axis=0), strict=True)) | {"fuel": values[:, 0]}
        runs.append(engine.transient_response(samples.time_s[rows], given, _names(sensors), severities))
    responses = np.concatenate(runs) / TYPICAL_SEVERITY
    return _module_signatures(baseline.basis.solve(at[np.concatenate(chosen)], responses, ridge=SMOOTH), responses)


def sensor_signatures(baseline: Baseline, conditions: list[Signal], sensors: list[Signal]) -> list[Signature]:
    """A bias in a sensor moves its own deviation. A bias in a condition moves the baseline of all of them."""
    found, points = [], baseline.points
    for sensor, axis in zip(sensors, np.eye(len(sensors)), strict=True):
        coefficients = np.outer(np.arange(len(baseline.coefficients)) == 0, axis)
        found.append(Signature(_bias(sensor, np.zeros((len(axis), len(axis)))), coefficients))
    for index, condition in enumerate(conditions):
        if baseline.basis.gain[index] and _can_drift(condition, points[:, index], is_load=index == 0):
            nudged = points * (1 + 1e-4 * np.eye(points.shape[1])[index])
            responses = (baseline.expect(points) / baseline.expect(nudged) - 1) / 1e-4
            within_range = baseline.basis.half_width[index] / baseline.basis.centre[index]  # beyond it, none is judged
            cause = _bias(condition, _relative_scatter(responses, MODEL_ERROR), min(LARGEST_SEVERITY, within_range))
            found.append(Signature(cause, baseline.basis.solve(points, responses)))
    return found


def labelled_signature(
    label: str, baseline: Baseline, at: Array, deviations: Array, severities: Array | None, noise: Array
) -> Signature:
    """Without given severities, a fault's severity is the deviation of the sensor that it moves most."""
    if len(deviations) < FEWEST_RECORDS:
        raise InputError(
            f"The label {label!r} has {len(deviations)} usable samples, but a class needs {FEWEST_RECORDS}, each with "
            "all its readings, any severity above zero, and conditions within those of the healthy rows. "
            "Add records, or remove these."
        )
    precision = np.linalg.inv(noise)

    def along(signatures: Array) -> Array:
        weighted = signatures @ precision
        return np.asarray((weighted * deviations).sum(axis=-1) / (weighted * signatures).sum(axis=-1))

    if severities is None:
        mean = deviations.mean(axis=0)
        severities = along(mean / np.abs(mean).max())
    count, power = len(deviations), np.mean(severities**2)
    coefficients = baseline.basis.solve(at, deviations, severities, SMOOTH + 2 / count)
    responses = baseline.basis.evaluate(at, coefficients)
    rest = deviations - along(responses)[:, None] * responses
    by_chance = (1 + np.sqrt(len(noise) / count)) ** 2  # the most that so few records of pure noise would show
    scatter = (excess(rest.T @ rest / count, noise, by_chance) + noise / count) / power
    cause = Cause(
        name=label,
        kind="labelled",
        subject=label,
        action="act as for the earlier cases of it",
        largest=max(LARGEST_SEVERITY, float(np.quantile(severities, 0.95))),
        scatter=(scatter + _relative_scatter(responses, LABELLED_ERROR)).tolist(),
    )
    return Signature(cause, coefficients)


def _module_signatures(coefficients: Array, responses: Array) -> list[Signature]:
    return [
        Signature(
            Cause(
                name=fault,
                kind="module",
                subject=fault.replace("_", " "),
                action=ACTIONS[fault],
                largest=LARGEST_SEVERITY,
                scatter=_relative_scatter(responses[:, index], MODEL_ERROR).tolist(),
            ),
            coefficients[:, index],
        )
        for index, fault in enumerate(FAULTS)
    ]


def _can_drift(condition: Signal, values: Array, is_load: bool) -> bool:
    """A shaft speed is counted, so it does not drift. A bias in percent means nothing on a scale that nears zero."""
    unit = find_unit(condition.unit)
    if condition.name in ("speed", "output_speed") or (unit and unit.quantity == "speed"):
        return False
    return is_load or bool(values.min() > values.max() / 2)


def _bias(signal: Signal, scatter: Array, largest: float = LARGEST_SEVERITY) -> Cause:
    return Cause(
        name=f"{signal.name}_sensor",
        kind="sensor",
        subject=signal.name,
        action=f"check the {signal.name} sensor",
        largest=float(largest),
        scatter=scatter.tolist(),
    )


def _relative_scatter(responses: Array, error: float) -> Array:
    mean = responses.mean(axis=0)
    return np.asarray(np.diag(error**2 * np.mean(responses**2, axis=0)) + SIZE_ERROR**2 * np.outer(mean, mean))


def _names(signals: list[Signal]) -> list[str]:
    return [signal.name for signal in signals]
