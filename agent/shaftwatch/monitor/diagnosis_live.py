"""Gas-path diagnosis on the gateway, one poll at a time."""

import math
from collections import deque
from collections.abc import Mapping

import numpy as np

from shaftwatch.config.machines import Machine
from shaftwatch.models.gaspath import Comparison, GasPathModel
from shaftwatch.models.gaspath_evidence import pool
from shaftwatch.models.gaspath_units import conversion
from shaftwatch.models.manifest import ModelError
from shaftwatch.monitor.diagnosis import Diagnosis, State
from shaftwatch.monitor.diagnosis_advisory import Advisory
from shaftwatch.monitor.diagnosis_samples import Sampler
from shaftwatch.monitor.diagnosis_words import diagnose_pools

PAUSES = {
    State.WAITING: "waiting for the first steady sample",
    State.STOPPED: "not judged while the machine is stopped or idle",
    State.UNSTEADY: "not judged until the load settles",
    State.OUTSIDE: "not judged at these conditions, which the model has not seen; refit with history that has them",
    State.NO_READING: "not judged without a reading of {}",
}


class LiveDiagnoser:
    """`conversions` holds the scale and offset to the model's unit, for each signal that the site reads."""

    def __init__(self, model: GasPathModel, conversions: Mapping[str, tuple[float, float]]) -> None:
        self._model, spec = model, model.spec
        self._inputs = [(signal.name, *conversions.get(signal.name, (1.0, 0.0))) for signal in spec.signals]
        self._sampler = Sampler(spec.sampling, len(spec.conditions))
        self._advisory = Advisory(spec, (sensor.name for sensor in spec.sensors if sensor.name not in conversions))
        self._samples: deque[Comparison] = deque(maxlen=spec.pool)
        self._latest = _paused(State.WAITING)

    def update(self, now_s: float, values: Mapping[str, float | None]) -> Diagnosis:
        row = [
            math.nan if (value := values.get(name)) is None else value * scale + offset
            for name, scale, offset in self._inputs
        ]
        sample = self._sampler.add(now_s, row)
        if isinstance(sample, list):
            self._latest = self._judge(now_s, sample)
        elif sample is not State.WAITING:
            missing = [name for name, _, _ in self._inputs if values.get(name) is None]
            return self._advisory.show(_paused(sample, *missing))
        return self._advisory.show(self._latest)

    def _judge(self, now_s: float, sample: list[float]) -> Diagnosis:
        compared = self._model.compare(np.array([sample]))
        if not compared.reach[0] <= 1:
            return _paused(State.OUTSIDE)
        self._samples.append(compared)
        deviations, signatures, _ = map(np.concatenate, zip(*self._samples, strict=True))
        (found,) = diagnose_pools(self._model, pool(deviations, signatures, len(deviations)).take(slice(-1, None)))
        self._advisory.update(now_s, found)
        return found


def _paused(state: State, *missing: str) -> Diagnosis:
    return Diagnosis(state=state, message=PAUSES[state].format(", ".join(missing)), missing=list(missing))


def make_diagnoser(model: GasPathModel | None, machine: Machine) -> LiveDiagnoser | None:
    """None unless the model has a gas-path part and the site reads channels for it. Raises ModelError on a misfit."""
    if model is None or not machine.gas_path:
        return None
    points, spec = machine.points(), model.spec
    names = ", ".join(signal.name for signal in spec.signals)
    absent = [signal.name for signal in spec.signals if signal.name not in points]
    if any(signal.name in absent for signal in spec.conditions) or len(absent) == len(spec.sensors):
        raise ModelError(
            f"The gas-path model reads {names}, but the machine has no {', '.join(absent)}. "
            "Add them under gas_path in the configuration, or refit without them."
        )
    conversions = {}
    for signal in spec.signals:
        if signal.name in points:
            unit = points[signal.name].unit
            if (found := conversion(unit, signal.unit)) is None:
                raise ModelError(
                    f"The gas-path model takes {signal.name} in {signal.unit}, but the machine reads it in {unit}, "
                    "which does not convert. Correct its unit in the configuration, or refit."
                )
            conversions[signal.name] = found
    return LiveDiagnoser(model, conversions)
