"""Matches a model's parts to a machine's channels, units and baselines."""

from collections.abc import Iterable, Mapping

from shaftwatch.config.machines import Machine
from shaftwatch.errors import InputError
from shaftwatch.models.manifest import ModelError
from shaftwatch.models.model import Model
from shaftwatch.models.normal import Normal, rebased
from shaftwatch.models.vibration import VibrationModel
from shaftwatch.monitor.assessment import Assessment, Judge, Past
from shaftwatch.monitor.baseline import Baseline
from shaftwatch.monitor.steps import Aggregate
from shaftwatch.monitor.vibration.judge import VibrationJudge
from shaftwatch.units import conversion


def make_judges(model: Model, machine: Machine, baselines: Mapping[str, Baseline] | None = None) -> dict[str, Judge]:
    """A judge for each channel that the model knows. Raises ModelError if its channels or units do not fit."""
    judges: dict[str, Judge] = {}
    for name, part in pair(model, machine).items():
        per_speed, scale = scales(part, machine, name)
        try:
            normal = normal_of(part, (baselines or {}).get(name))
        except InputError as error:
            remedy = "Run `shaftwatch rebaseline` again, or take it back with --undo."
            raise ModelError(f"The rebaseline of {name} does not fit this model. {error} {remedy}") from error
        judge = VibrationJudge(part, machine.vibration[name].trip, scale=scale, normal=normal)
        judges[name] = judge if per_speed == 1 else _OtherSpeedUnit(judge, per_speed)
    return judges


def pair(model: Model, machine: Machine) -> dict[str, VibrationModel]:
    """One channel pairs with a one-channel model; several pair by name."""
    parts = model.vibration
    if parts and machine.speed is None:
        raise ModelError("The model judges vibration by speed, but the machine has no `speed`. Configure one.")
    if len(parts) == len(machine.vibration) == 1:
        return dict(zip(machine.vibration, parts.values(), strict=True))
    if missing := [name for name in parts if name not in machine.vibration]:
        raise ModelError(
            f"The model has the channel {missing[0]}, but the machine has {', '.join(machine.vibration)}. "
            "Rename the channel in the configuration, or refit."
        )
    return dict(parts)


def scales(part: VibrationModel, machine: Machine, name: str) -> tuple[float, float]:
    """The site's units for each of the model's: of speed, and of vibration."""
    speed_unit = machine.speed.unit if machine.speed else None
    per_speed = _scale("the speed", part.spec.speed_unit, speed_unit)
    return per_speed, _scale(name, part.spec.unit, machine.vibration[name].unit)


def normal_of(part: VibrationModel, baseline: Baseline | None) -> Normal:
    """The normal to judge against, in the model's units. Raises InputError if the baseline does not fit."""
    if baseline is None:
        return part.spec.normal
    try:
        readings = baseline.in_units(part.spec.speed_unit, part.spec.unit)
    except ValueError as error:
        raise InputError(f"It was recorded in another unit, and {error}.") from error
    return rebased(part.spec.normal, *readings)


def _scale(signal: str, fitted: str | None, read: str | None) -> float:
    try:
        return conversion(fitted, read)
    except ValueError as error:
        raise ModelError(
            f"The model was fitted with {signal} in {fitted}, but the configuration reads it in {read}, and {error}. "
            "Correct the unit in the configuration, or refit on history from this sensor."
        ) from error


class _OtherSpeedUnit:
    """A judge that is given speeds in another unit than its model's."""

    def __init__(self, judge: Judge, per_speed: float) -> None:
        self._judge, self._per_speed = judge, per_speed
        self.assessment, self.steps, self.needs_refit = judge.assessment, judge.steps, judge.needs_refit
        self.running_speed, self.running_vibration = judge.running_speed * per_speed, judge.running_vibration

    def update(self, now_s: float, speed: float | None, value: float | None) -> Assessment:
        self.assessment = self._judge.update(now_s, None if speed is None else speed / self._per_speed, value)
        self.steps = self._judge.steps
        return self.assessment

    def survey(self, readings: Iterable[Past]) -> Aggregate:
        return self._judge.survey(each._replace(speed=each.speed and each.speed / self._per_speed) for each in readings)

    def trust(self) -> None:
        self._judge.trust()
