"""What the Python API returns."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from shaftwatch.errors import ShaftwatchError
from shaftwatch_training.api.arguments import PathLike
from shaftwatch_training.export.files import Files, save_files, scratch_folder
from shaftwatch_training.history import Clock
from shaftwatch_training.history.clock import find_zone
from shaftwatch_training.replaying import Replayed
from shaftwatch_training.report.folder import REPORT
from shaftwatch_training.report.verdict import Verdict
from shaftwatch_training.report.vibration import Report

_EVENT_COLUMNS = ["code", "state", "level", "channel", "message"]


@dataclass(frozen=True)
class Page:
    """A report. A notebook shows it in place."""

    html: str = field(repr=False)

    def save(self, path: PathLike) -> None:
        Path(path).write_text(self.html, "utf-8", "replace")

    def _repr_html_(self) -> str:
        """In a frame, so that its styles stay out of the notebook's."""
        return f'<iframe sandbox srcdoc="{escape(self.html)}" style="width: 100%; height: 80vh; border: 0"></iframe>'


@dataclass(frozen=True)
class Model:
    """A model folder, held in memory. No function changes one: each returns a new model."""

    name: str
    files: Files = field(repr=False)
    summary: dict[str, Any] = field(default_factory=dict, repr=False)
    """What the command that made it prints with --json. Empty for a loaded model."""
    verdict: Verdict | None = field(default=None, repr=False)
    """The backtest's. None for a loaded model, and for one fitted without a report."""

    @property
    def report(self) -> Page:
        if REPORT not in self.files:
            raise ShaftwatchError(f"{self.name} has no report. Fit it with one, or use replay(model, history).report.")
        return Page(self.files[REPORT].decode())

    def save(self, folder: PathLike) -> None:
        """Write the folder that `fit --out` writes. Its parts of other kinds stay."""
        save_files(self.files, Path(folder))


@contextmanager
def on_disk(model: Model) -> Iterator[Path]:
    """Messages name the model, and not the scratch folder that it is in."""
    with scratch_folder(model.files) as folder:
        try:
            yield folder
        except ShaftwatchError as error:
            error.args = (str(error).replace(str(folder), model.name),)
            raise


class Replay:
    """What the gateway would have said. Times are in the history's zone; elapsed ones are Timedeltas."""

    def __init__(self, model: Model, replayed: Replayed) -> None:
        self._model, self._replayed = model, replayed
        result, clock = replayed.result, replayed.history.clock
        self.rows: pd.DataFrame = result.rows.assign(time=_times(result.rows["time"].to_numpy(), clock))
        """One a step and channel, with the columns of `replay --out`."""
        events = pd.DataFrame([msgspec.to_builtins(event) for _, event in result.events], columns=_EVENT_COLUMNS)
        events.insert(0, "time", _times(np.array([time_s for time_s, _ in result.events]), clock))
        self.events: pd.DataFrame = events
        """Each alarm's raising and clearing."""
        self.notes: list[str] = replayed.history.notes
        """What was read, and what was left out."""

    def __repr__(self) -> str:
        return f"<Replay of {self._model.name!r}: {len(self.rows):,} rows, {len(self.events):,} events>"

    @property
    def verdict(self) -> Verdict:
        return self._report.verdict

    @property
    def report(self) -> Page:
        return Page(self._report.html)

    @cached_property
    def _report(self) -> Report:
        with on_disk(self._model) as folder:
            return self._replayed.report(self._model.name, folder)


def _times(time_s: np.ndarray, clock: Clock) -> pd.Index:
    micros = np.round(time_s * 1e6).astype(np.int64)
    if clock.elapsed:
        return pd.TimedeltaIndex(micros.astype("m8[us]"))
    times = pd.DatetimeIndex(micros.astype("M8[us]"))
    return times.tz_localize("UTC").tz_convert(find_zone(clock.zone)) if clock.zone else times
