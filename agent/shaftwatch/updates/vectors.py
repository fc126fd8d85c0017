"""Test vectors: the office records what a model answers, and the gateway must get the same."""

import math
from collections.abc import Iterable, Sequence

from shaftwatch.models.manifest import ModelError
from shaftwatch.models.model import Model
from shaftwatch.models.vibration import VibrationModel
from shaftwatch.monitor.vibration.judge import VibrationJudge
from shaftwatch.readings import SPEED
from shaftwatch.updates.signed import Vector

TOLERANCE = 1e-3  # absolute and relative; processors differ by about a thousandth of this
CALM_STEPS = RISING_STEPS = 24
_VALUE = "vibration"

Readings = Sequence[dict[str, float]]


def make_vectors(model: Model) -> list[Vector]:
    questions = [("vibration", name, _rise(part)) for name, part in model.vibration.items()]
    if model.gas_path:
        questions.append(("gaspath", "", model.gas_path.examples()))
    vectors = [Vector(*question, _answers(model, *question)) for question in questions]
    if not all(math.isfinite(answer) for vector in vectors for answer in vector.answers):
        raise ModelError("The model gives answers that are not numbers. Refit it.")
    return vectors


def disagreement(model: Model, vectors: Iterable[Vector]) -> str | None:
    """The first way in which the model departs from its vectors, if there is one."""
    by_part = {(vector.kind, vector.name): vector for vector in vectors}
    for kind, name in [*(("vibration", name) for name in model.vibration), *[("gaspath", "")] * bool(model.gas_path)]:
        part, vector = f"its {kind} part {name}".rstrip(), by_part.get((kind, name))
        if not (vector and vector.answers):
            return f"{part} has none"
        answers = _answers(model, kind, name, vector.readings)
        if len(answers) != len(vector.answers):
            return f"{part} gave {len(answers)} answers, not {len(vector.answers)}"
        for found, expected in zip(answers, vector.answers, strict=True):
            if not math.isclose(found, expected, rel_tol=TOLERANCE, abs_tol=TOLERANCE):
                return f"{part} gave {found:.5g}, not {expected:.5g}"
    return None


def _rise(part: VibrationModel) -> list[dict[str, float]]:
    """A reading a step: within the normal band, then up to the trip limit."""
    speed = part.spec.typical_speed
    _, middle, high = part.spec.normal.band(speed)
    shares = [0.0] * CALM_STEPS + [(step + 1) / RISING_STEPS for step in range(RISING_STEPS)]
    return [
        {SPEED: speed, _VALUE: middle + (high - middle) * math.sin(step) / 2 + share * (part.spec.trip - middle)}
        for step, share in enumerate(shares)
    ]


def _answers(model: Model, kind: str, name: str, readings: Readings) -> list[float]:
    if kind == "gaspath" and model.gas_path:
        return [answer for values in readings for answer in model.gas_path.answers(values)]
    spec = model.vibration[name].spec
    judge, answers = VibrationJudge(model.vibration[name], spec.trip), []
    for step, values in enumerate(readings):
        if ahead := judge.update(step * spec.step_s, values[SPEED], values[_VALUE]).forecast:
            ends = (ahead.median[0], ahead.median[-1], ahead.low[-1], ahead.high[-1])
            answers += [ahead.trip_probability, *(value / spec.trip for value in ends)]
    return answers
