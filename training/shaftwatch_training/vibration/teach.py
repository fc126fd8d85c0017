"""Teaches a model's ARTMAP a period that an engineer has labelled, without refitting the rest."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from shaftwatch.errors import InputError
from shaftwatch.models import vibration
from shaftwatch.models.manifest import to_json
from shaftwatch.models.model import load_model
from shaftwatch.models.vibration import Lesson, VibrationSpec
from shaftwatch.monitor.steps import Stepper
from shaftwatch.monitor.vibration.condition import FAULTY, NORMAL
from shaftwatch_training.artmap import predict
from shaftwatch_training.export.folder import write_parts
from shaftwatch_training.history import History
from shaftwatch_training.history.names import key
from shaftwatch_training.vibration.columns import in_model_units
from shaftwatch_training.vibration.conditions import samples_of, with_lessons
from shaftwatch_training.vibration.normal import Array
from shaftwatch_training.vibration.steps import in_ranges, running_steps
from shaftwatch_training.vibration.track import Track, follow

MOST_SAMPLES = 200  # of one lesson


@dataclass(frozen=True)
class Taught:
    channel: str
    steps: int
    recognised_before: float  # the share of the period's steps that ARTMAP gave this label
    recognised_after: float


def teach_period(folder: Path, history: History, period: str, label: str, channel: str | None = None) -> Taught:
    """Change the model in `folder`. `period` is START..END; the history should begin a horizon before it."""
    if label not in (NORMAL, FAULTY):
        raise InputError(f"The label is {label!r}, but must be {NORMAL} or {FAULTY}.")
    model = load_model(folder)
    names = [name for name in model.vibration if channel is None or key(name) == key(channel)]
    if len(names) != 1:
        raise InputError(f"The model has the channels {', '.join(model.vibration)}. Choose one with --channel.")
    name = names[0]
    spec, before = model.vibration[name].spec, model.vibration[name].classifier.model
    samples = _samples(spec, history, *in_model_units(model, history, name), period)
    if not len(samples):
        raise InputError(f"In {period} the machine never ran at a speed that the model knows. Check the dates.")
    lesson = Lesson(label, period, samples[:: -(-len(samples) // MOST_SAMPLES)].tolist())
    after = with_lessons(before, [lesson])
    parts = [part for part in model.manifest.parts if part.kind == vibration.KIND]
    files = next(part.files for part in parts if part.name == name)
    taught = replace(spec, lessons=[*spec.lessons, lesson])
    write_parts(folder, parts, {files["spec"]: to_json(taught), files["artmap"]: to_json(after)})
    shares = (float(np.mean(np.asarray(predict(artmap, samples)) == label)) for artmap in (before, after))
    return Taught(name, len(samples), *shares)


def _samples(spec: VibrationSpec, history: History, speeds: Array, values: Array, period: str) -> Array:
    normal = spec.normal
    stepper = Stepper(spec.step_s, spec.aggregate, normal.running_speed)
    time_s, speed, value = running_steps(history.time_s, speeds, values, stepper, normal.running_speed)
    track = Track.of(normal, speed, value)
    known = np.isfinite(track.excess)
    wanted = in_ranges(history, time_s[known], (period,))
    if not wanted.any():
        return np.empty(0)
    return samples_of(follow(track[known], spec.horizon, spec.noise), normal, spec.trip)[wanted]
