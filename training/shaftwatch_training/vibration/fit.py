"""Fits every vibration channel of a machine, and writes the result as a model."""

from collections.abc import Callable
from dataclasses import dataclass, field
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
from shaftwatch_training.history.names import key
from shaftwatch_training.vibration.channel import FittedChannel, fit_channel
from shaftwatch_training.vibration.options import FitOptions
from shaftwatch_training.vibration.steps import channel_steps, in_ranges


@dataclass(frozen=True)
class Fit:
    channels: dict[str, FittedChannel]
    notes: list[str] = field(default_factory=list)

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
    return Fit(channels, _empty_ranges(history, options))


def _empty_ranges(history: History, options: FitOptions) -> list[str]:
    """A mistyped year is likely, but no error: a fleet's ranges outlive its files."""
    return [
        f"{option} {dates} holds no row of this history. Check its dates."
        for option, ranges in (("--healthy", options.healthy), ("--exclude", options.exclude))
        for dates in ranges
        if not in_ranges(history, history.time_s, (dates,)).any()
    ]


def _previous_specs(history: History, options: FitOptions) -> dict[str, VibrationSpec]:
    """By this history's channel names."""
    if options.previous is None:
        return {}
    specs = {name: part.spec for name, part in load_model(options.previous).vibration.items()}
    if len(specs) == len(history.vibration) == 1 and not history.dead:
        return dict(zip(history.vibration, specs.values(), strict=True))
    by_key = {key(name): spec for name, spec in specs.items()}
    found = {name: by_key[key(name)] for name in history.vibration if key(name) in by_key}
    if not found:
        raise InputError(
            f"{options.previous} has the channels {', '.join(specs)}, but the history has "
            f"{', '.join(history.vibration)}. Give the model of this machine."
        )
    if not history.named and (lost := [name for name in specs if key(name) not in map(key, found)]):
        raise InputError(
            f"{lost[0]} is missing, never changes or has no good reading, so this fit would lose its commissioned "
            "normal. Give history in which it works, or name the other channels with --vibration."
        )
    return found


def _same_units(spec: VibrationSpec, unit: str | None, speed_unit: str | None) -> bool:
    try:
        return conversion(spec.unit, unit) == conversion(spec.speed_unit, speed_unit) == 1
    except ValueError:
        return False
