"""The model of one vibration channel: its settings in JSON, its forecasters in ONNX, and its ARTMAP."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from shaftwatch.models.artmap import ArtmapModel, Classifier
from shaftwatch.models.manifest import ModelError, Part, read_file, read_json, require_version
from shaftwatch.models.normal import Normal
from shaftwatch.models.session import open_session
from shaftwatch.monitor.steps import Aggregate

KIND, VERSION = "vibration", 1
MOST_HORIZON_STEPS = 3600
FALSE_ALARMS_A_YEAR = 1.0
TREND_FEATURES, ARTMAP_FEATURES = 14, 4  # as many as `Trend` gives

Positive = Annotated[float, msgspec.Meta(gt=0)]
Count = Annotated[int, msgspec.Meta(ge=0, le=256)]


class Thresholds(msgspec.Struct, frozen=True):
    """The log ratios to normal that count as a change."""

    windows: tuple[Positive, Positive, Positive]  # for the last 3 steps, the last few, and the last 15 or so
    sudden: Positive  # for single readings, between steps
    least: float  # no threshold falls below this, however far the machine runs in
    wander: float  # the normal follows vibration down only where it falls further than this


class Calibration(msgspec.Struct, frozen=True):
    """Where the blend and the band start from. Each list has an entry for each moment of the forecast."""

    losses: list[list[Positive]]  # each forecaster's mean squared error
    errors: list[Positive]  # the blend's mean absolute error
    edges: tuple[list[float], list[float]]  # the band's lower and upper width, in expected errors


class Lesson(msgspec.Struct, frozen=True):
    """A period that an engineer taught to ARTMAP, kept so that a refit can teach it again."""

    label: str
    period: str
    samples: list[tuple[float, float, float, float]]


class VibrationSpec(msgspec.Struct, frozen=True, kw_only=True):
    unit: str | None
    speed_unit: str | None
    trip: Positive  # the limit that ARTMAP's examples were labelled by
    step_s: Positive
    aggregate: Aggregate
    ahead: Annotated[list[Annotated[int, msgspec.Meta(ge=1, le=MOST_HORIZON_STEPS)]], msgspec.Meta(min_length=1)]
    normal: Normal
    typical_speed: float
    at_rest: float  # the most that the sensor read with the machine stopped
    thresholds: Thresholds
    noise: Positive  # the mean absolute surprise of a healthy step, in log
    output_taps: Count  # the network's
    states: Count
    calibration: Calibration
    lessons: list[Lesson] = []
    false_alarms_a_year: Positive = FALSE_ALARMS_A_YEAR  # that the thresholds were set for
    speed_column: str | None = None  # as the fit was told it, for a replay

    @property
    def horizon(self) -> int:
        """In steps."""
        return self.ahead[-1]

    @property
    def horizon_s(self) -> float:
        return self.horizon * self.step_s

    @property
    def memory_s(self) -> float:
        """This much history rebuilds a judge's state."""
        return max(200, 3 * self.horizon) * self.step_s


@dataclass(frozen=True)
class VibrationModel:
    """Holds no state, so any number of judges can share it."""

    spec: VibrationSpec
    session: Any
    classifier: Classifier

    def run(self, state: NDArray[np.float32]) -> NDArray[np.float32]:
        """From [1, trend features + output taps + states], to each forecaster's path and then the next states."""
        result: NDArray[np.float32] = self.session.run(["forecasts"], {"state": state})[0][0]
        return result


def load_vibration(folder: Path, part: Part) -> VibrationModel:
    require_version(part, VERSION)
    if set(part.files) != {"spec", "forecaster", "artmap"}:
        raise ModelError(f"The manifest in {folder} lacks a file of the channel {part.name}. Refit the model.")
    graph = folder / part.files["forecaster"]
    model = VibrationModel(
        read_json(folder / part.files["spec"], VibrationSpec),
        open_session(read_file(graph), str(graph)),
        Classifier(read_json(folder / part.files["artmap"], ArtmapModel)),
    )
    if not _is_consistent(model):
        raise ModelError(f"The files of the channel {part.name} in {folder} do not belong together. Copy it again.")
    return model


def _is_consistent(model: VibrationModel) -> bool:
    spec, calibration = model.spec, model.spec.calibration
    ends = [(end.name, end.shape) for end in (*model.session.get_inputs(), *model.session.get_outputs())]
    expected = [
        ("state", [1, TREND_FEATURES + spec.output_taps + spec.states]),
        ("forecasts", [1, len(calibration.losses) * len(spec.ahead) + spec.states]),
    ]
    return (
        ends == expected
        and spec.ahead == sorted(set(spec.ahead))
        and all(len(row) == len(spec.ahead) for row in (*calibration.losses, calibration.errors, *calibration.edges))
        and len(model.classifier.model.features) == ARTMAP_FEATURES
    )
