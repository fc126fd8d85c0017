"""Load, read, replay and report, for the command and the Python API alike."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from shaftwatch.config.machines import Machine, choose_machine
from shaftwatch.config.site import load_config
from shaftwatch.errors import InputError
from shaftwatch.models.model import Model, load_model
from shaftwatch_training.history import History, ReadOptions, Sources
from shaftwatch_training.progress import Progress, by_tenths
from shaftwatch_training.report.folder import read_span_s, with_gas_path
from shaftwatch_training.vibration.columns import read_for
from shaftwatch_training.vibration.replay import Replay, replay

if TYPE_CHECKING:
    from shaftwatch_training.report.vibration import Report


@dataclass(frozen=True)
class Replayed:
    model: Model
    history: History
    result: Replay

    def events(self) -> list[dict[str, Any]]:
        """With times in the history's own terms."""
        times = self.history.clock.format(np.array([time_s for time_s, _ in self.result.events], float)).tolist()
        return [
            {**msgspec.to_builtins(event), "time": time}
            for time, (_, event) in zip(times, self.result.events, strict=True)
        ]

    def report(self, title: str, folder: Path) -> "Report":
        """`folder` is the model's."""
        from shaftwatch_training.report.vibration import replay_report  # it brings numba, which a replay does not need

        report = replay_report(title, self.model, self.history, self.result, read_span_s(folder))
        return replace(report, html=with_gas_path(report.html, folder))


def replay_model(
    folder: Path,
    sources: Sources,
    read_options: ReadOptions,
    progress: Progress,
    config: Path | None = None,
    machine: str | None = None,
) -> Replayed:
    """`config` is a gateway's, whose limits, delays and units then apply."""
    model, site = load_model(folder), _site(config, machine)
    progress("Reading the history")
    history = read_for(model, sources, read_options)
    return Replayed(model, history, replay(model, history, site, by_tenths(progress, "Replaying")))


def _site(config: Path | None, machine: str | None) -> Machine | None:
    if config is None:
        if machine:
            raise InputError("--machine picks one of a configuration's machines. Give that file with --config.")
        return None
    machines = load_config(config).machines
    return machines[choose_machine(machines, machine)]
