"""Read, fit, backtest and write. The commands, the Python API and the fleet all come through here."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from shaftwatch.config.machines import Machine, choose_machine
from shaftwatch.config.site import load_config
from shaftwatch.errors import InputError
from shaftwatch.models.model import Model, load_model
from shaftwatch_training.export.folder import existing_parts
from shaftwatch_training.history import History, ReadOptions, Sources, read_history
from shaftwatch_training.progress import Progress, by_tenths
from shaftwatch_training.report.folder import read_basis, remove_report, with_gas_path, write_report
from shaftwatch_training.report.verdict import Verdict
from shaftwatch_training.report.vibration import Report, fit_report, replay_report
from shaftwatch_training.vibration.fit import fit_vibration
from shaftwatch_training.vibration.options import FitOptions
from shaftwatch_training.vibration.replay import Replay, replay
from shaftwatch_training.vibration.summary import summarise


@dataclass(frozen=True)
class Fitted:
    summary: dict[str, Any]
    verdict: Verdict | None = None  # None if there is no report
    report_error: str | None = None


def fit_model(
    sources: Sources,
    out: Path,
    options: FitOptions,
    read_options: ReadOptions,
    progress: Progress,
    *,
    title: str | None,
) -> Fitted:
    """The report is headed `title`; without one there is none. The model is safely written before it is begun."""
    existing_parts(out)  # refuses an unsuitable folder before the work, not after it
    progress("Reading the history")
    history = read_history(sources, read_options)
    fit = fit_vibration(history, options, progress)
    fit.save(out)
    remove_report(out)
    summary = summarise(fit, history)
    if title is None:
        return Fitted(summary)
    try:
        report = fit_report(title, fit, history, options, progress)
        write_report(out, report.html)
    except Exception as error:
        return Fitted(summary, None, f"The model is complete, but its report failed ({type(error).__name__}: {error}).")
    return Fitted(summary, report.verdict)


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

    def report(self, title: str, folder: Path) -> Report:
        """`folder` is the model's."""
        report = replay_report(title, self.model, self.history, self.result, read_basis(folder))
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
    history = read_history(sources, replace(read_options, prefer=tuple(model.vibration)))
    return Replayed(model, history, replay(model, history, site, by_tenths(progress, "Replaying")))


def _site(config: Path | None, machine: str | None) -> Machine | None:
    if config is None:
        if machine:
            raise InputError("--machine picks one of a configuration's machines. Give that file with --config.")
        return None
    machines = load_config(config).machines
    return machines[choose_machine(machines, machine)]
