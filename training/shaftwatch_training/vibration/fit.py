"""Fits every vibration channel of a machine, and writes the result as a model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from shaftwatch.errors import InputError
from shaftwatch.models import vibration
from shaftwatch.models.manifest import FORMAT, Manifest, Part, to_json
from shaftwatch.models.model import Model, load_model
from shaftwatch.models.vibration import VibrationSpec
from shaftwatch.readings import SPEED
from shaftwatch.units import conversion
from shaftwatch_training.export.folder import write_parts
from shaftwatch_training.history import History
from shaftwatch_training.vibration.channel import FittedChannel, fit_channel
from shaftwatch_training.vibration.options import FitOptions
from shaftwatch_training.vibration.steps import channel_steps


@dataclass(frozen=True)
class Fit:
    channels: dict[str, FittedChannel]

    @property
    def model(self) -> Model:
        """The same as saving and loading it."""
        parts = {name: channel.model for name, channel in self.channels.items()}
        return Model(Manifest(FORMAT, self._parts()), parts, None)

    def save(self, folder: Path) -> None:
        parts = self._parts()
        files: dict[str, bytes] = {}
        for part, channel in zip(parts, self.channels.values(), strict=True):
            contents = {"spec": to_json(channel.spec), "forecaster": channel.graph, "artmap": to_json(channel.artmap)}
            files |= {part.files[role]: content for role, content in contents.items()}
        write_parts(folder, parts, files)

    def _parts(self) -> list[Part]:
        """Files are numbered, since a channel's name is the user's text."""
        return [
            Part(
                kind=vibration.KIND,
                version=vibration.VERSION,
                name=name,
                inputs={SPEED: channel.spec.speed_unit, name: channel.spec.unit},
                files={
                    "spec": f"vibration-{number}.json",
                    "forecaster": f"forecaster-{number}.onnx",
                    "artmap": f"artmap-{number}.json",
                },
            )
            for number, (name, channel) in enumerate(self.channels.items(), 1)
        ]


def fit_vibration(history: History, options: FitOptions, progress: Callable[[str], None] = lambda text: None) -> Fit:
    history = history.measured()
    previous = _previous_specs(history, options)
    channels = {}
    with threadpool_limits(1):  # the matrices are small, and the result must not depend on the number of cores
        for name in history.vibration:
            progress(f"Fitting {name}")
            spec = previous.get(name)
            steps = channel_steps(history, name, options, spec.normal.running_speed if spec else None)
            if spec and not _same_units(spec, steps.unit, steps.speed_unit):
                raise InputError(
                    f"{options.previous} is in {spec.unit} and {spec.speed_unit}, but this fit is in {steps.unit} and "
                    f"{steps.speed_unit}. Give --unit {spec.unit}, or fit without --previous."
                )
            channels[name] = fit_channel(steps, options, spec)
    return Fit(channels)


def _previous_specs(history: History, options: FitOptions) -> dict[str, VibrationSpec]:
    """By this history's channel names."""
    if options.previous is None:
        return {}
    specs = {name: part.spec for name, part in load_model(options.previous).vibration.items()}
    if len(specs) == len(history.vibration) == 1:
        return dict(zip(history.vibration, specs.values(), strict=True))
    if not specs.keys() & history.vibration.keys():
        raise InputError(
            f"{options.previous} has the channels {', '.join(specs)}, but the history has "
            f"{', '.join(history.vibration)}. Give the model of this machine."
        )
    return specs


def _same_units(spec: VibrationSpec, unit: str | None, speed_unit: str | None) -> bool:
    try:
        return conversion(spec.unit, unit) == conversion(spec.speed_unit, speed_unit) == 1
    except ValueError:
        return False
