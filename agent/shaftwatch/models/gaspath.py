"""A model's gas-path part: an ONNX graph of the healthy engine and its fault signatures, and the JSON around it."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shaftwatch.models.gaspath_density import Array
from shaftwatch.models.gaspath_evidence import Evidence, pool
from shaftwatch.models.gaspath_format import VERSION, Mode, Spec
from shaftwatch.models.gaspath_units import zero_of
from shaftwatch.models.manifest import ModelError, Part, read_json, require_version
from shaftwatch.models.session import open_session

WILDEST = 0.99  # a deviation is cut to this size, so that one absurd reading cannot spoil the sums


class Comparison(NamedTuple):
    deviations: Array  # (sample, sensor); NaN where a reading is missing
    signatures: Array  # (sample, cause, sensor)
    reach: Array  # over 1 where the conditions lie outside those that the model was fitted for


class GasPathModel:
    """Values are in the order of `spec.signals` and in their units."""

    def __init__(self, spec: Spec, graph: bytes, name: str = "The gas-path graph") -> None:
        self.spec, self.graph, self._session = spec, graph, open_session(graph, name)
        self._zeros = np.array([zero_of(signal.unit) for signal in spec.signals])
        try:  # files that disagree must fail now, and not in the middle of a poll
            self.evidence = Evidence(spec)
            self.answers(self.examples()[-1])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(f"{name} does not fit its JSON: {error}. Copy the model again, or refit it.") from error

    def expect(self, conditions: Array) -> list[Array]:
        """The healthy readings, the signatures and the reach. Conditions and readings count from true zero."""
        given = np.clip(conditions, -1e30, 1e30).astype(np.float32)
        return [np.nan_to_num(output).astype(float) for output in self._session.run(None, {"conditions": given})]

    def compare(self, values: Array, lags: Array | None = None) -> Comparison:
        conditions, readings = np.hsplit(values + self._zeros, [len(self.spec.conditions)])
        lags = np.zeros((len(values), len(self.spec.lags_s))) if lags is None else lags
        expected, signatures, reach = self.expect(np.hstack([conditions, lags]))
        deviations = np.clip(readings / np.maximum(expected, 1e-30) - 1, -WILDEST, WILDEST)
        return Comparison(deviations, signatures, np.where((expected > 0).all(axis=1), reach, np.inf))

    def examples(self) -> list[dict[str, float]]:
        """Inputs for test vectors: the healthy engine, then each sensor reading high."""
        healthy = {signal.name: value for signal, value in zip(self.spec.signals, self.spec.typical, strict=True)}
        return [healthy, *(healthy | {sensor.name: 1.03 * healthy[sensor.name]} for sensor in self.spec.sensors)]

    def answers(self, values: Mapping[str, float]) -> list[float]:
        """One sample through the graph and the evidence: its departure, deviations and each cause's severity."""
        found = self.compare(np.array([[values[signal.name] for signal in self.spec.signals]]))
        pools = pool(found.deviations, found.signatures, 1)
        severities = self.evidence.explain(pools).severity[0]
        return [self.evidence.departure(pools).item(), *found.deviations[0].tolist(), *severities.tolist()]


def load_gaspath(folder: Path, part: Part, mode: Mode = "steady") -> GasPathModel | None:
    """None if the part was not fitted for this mode. The gateway uses only the steady one."""
    require_version(part, VERSION)
    if mode not in part.files:
        return None
    try:
        path = folder / part.files[f"{mode}_graph"]
        graph = path.read_bytes()
    except (KeyError, OSError) as error:
        raise ModelError(
            f"{folder} lacks its gas-path graph. Copy the whole folder that `gaspath fit` wrote."
        ) from error
    return GasPathModel(read_json(folder / part.files[mode], Spec), graph, str(path))
