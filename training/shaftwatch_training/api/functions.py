"""One function for each command. A history is a DataFrame or some paths, and bad input raises `InputError`."""

import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal, Unpack

import pandas as pd

from shaftwatch.models.model import load_model
from shaftwatch.monitor.steps import Aggregate
from shaftwatch_training.api import arguments
from shaftwatch_training.api.arguments import Duration, PathLike, Reading, Texts
from shaftwatch_training.api.results import Model, Replay, on_disk
from shaftwatch_training.export.files import read_files
from shaftwatch_training.fitting import fit_model
from shaftwatch_training.gaspath import diagnose as gas_diagnose
from shaftwatch_training.gaspath import fit as gas_fit
from shaftwatch_training.gaspath import options as gas_options
from shaftwatch_training.gaspath.summaries import summarise_fit
from shaftwatch_training.history import Sources
from shaftwatch_training.progress import on_stderr, silent
from shaftwatch_training.replaying import replay_model
from shaftwatch_training.report.folder import add_gas_path
from shaftwatch_training.signing import Signed, load_key, sign_model
from shaftwatch_training.vibration.columns import read_for
from shaftwatch_training.vibration.options import FitOptions, Predictor, parse_rate
from shaftwatch_training.vibration.teach import teach_period


def load(folder: PathLike) -> Model:
    """Read a model folder."""
    load_model(Path(folder))  # refuses what a gateway would
    return Model(Path(folder).resolve().name, read_files(Path(folder)))


def fit(
    history: Sources,
    *,
    trip: float | Mapping[str, float],
    unit: str | None = None,
    horizon: Duration | None = None,
    step: Duration | None = None,
    aggregate: Aggregate | None = None,
    predictor: Predictor = "auto",
    false_alarms: str | None = None,
    healthy: Texts = (),
    exclude: Texts = (),
    previous: Model | PathLike | None = None,
    seed: int = 0,
    name: str = "Machine",
    report: bool = True,
    progress: bool = True,
    **reading: Unpack[Reading],
) -> Model:
    """Learn a machine's vibration, as `shaftwatch-train fit` does with the options of the same names.

    `trip` is one limit, or one for each channel. `name` heads the report. `progress` goes to stderr.
    """
    arguments.require_choice("predictor", predictor, Predictor)
    arguments.require_choice("aggregate", aggregate, Aggregate)
    read_options = arguments.read_options(reading)
    rate = None if false_alarms is None else arguments.parsed("false_alarms", false_alarms, parse_rate)
    with ExitStack() as stack:
        options = FitOptions(
            trip=arguments.limits(trip),
            unit=unit,
            horizon_s=arguments.seconds("horizon", horizon),
            step_s=arguments.seconds("step", step),
            aggregate=aggregate,
            predictor=predictor,
            false_alarms_a_year=rate,
            healthy=arguments.date_ranges("healthy", healthy),
            exclude=arguments.date_ranges("exclude", exclude),
            previous=None if previous is None else stack.enter_context(on_disk(_model(previous))),
            seed=arguments.checked_seed(seed),
        )
        out, say = stack.enter_context(on_disk(Model(name, {}))), on_stderr if progress else silent
        fitted = fit_model(history, out, options, read_options, say, title=name if report else None)
        if fitted.report_error:
            warnings.warn(fitted.report_error, RuntimeWarning, stacklevel=2)
        return Model(name, read_files(out), fitted.summary, fitted.verdict)


def replay(
    model: Model | PathLike,
    history: Sources,
    *,
    config: PathLike | None = None,
    machine: str | None = None,
    progress: bool = True,
    **reading: Unpack[Reading],
) -> Replay:
    """Run a history through the agent's own monitor. With a gateway's `config`, its limits, delays and units apply."""
    model, site, say = _model(model), Path(config) if config else None, on_stderr if progress else silent
    with on_disk(model) as folder:
        return Replay(model, replay_model(folder, history, arguments.read_options(reading), say, site, machine))


def teach(
    model: Model | PathLike,
    history: Sources,
    *,
    period: str,
    label: Literal["normal", "faulty"],
    channel: str | None = None,
    **reading: Unpack[Reading],
) -> Model:
    """A copy of the model, whose ARTMAP has learnt that `period` (START..END) of the history had this label."""
    model = _model(model)
    with on_disk(model) as folder:
        read = read_for(load_model(folder), history, arguments.read_options(reading))
        taught = teach_period(folder, read, period, label, channel)
        return replace(model, files=read_files(folder), summary=asdict(taught))


def fit_gas_path(
    history: Sources | None = None,
    *,
    into: Model | PathLike | None = None,
    engine: PathLike | None = None,
    load: str | None = None,
    conditions: Texts | Mapping[str, str] = (),
    sensors: Texts | Mapping[str, str] = (),
    units: Texts | Mapping[str, str] = (),
    baseline: gas_options.Baseline | None = None,
    label: str | None = None,
    severity: str | None = None,
    healthy: Texts = gas_options.FitOptions.healthy,
    transients: bool = False,
    pool: int = gas_options.FitOptions.pool,
    false_alarm_percent: float = gas_options.FitOptions.false_alarm_percent,
    step: Duration | None = None,
    settle: Duration | None = None,
    advisory_hold: Duration | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Model:
    """Learn the healthy gas path, as `shaftwatch-train gaspath fit` does. A copy of the model `into` gains it."""
    arguments.require_choice("baseline", baseline, gas_options.Baseline)
    durations: dict[str, Any] = {
        "step_s": arguments.seconds("step", step),
        "settle_s": arguments.seconds("settle", settle, zero=True),
        "hold_s": arguments.seconds("advisory_hold", advisory_hold, zero=True),
    }
    options = gas_options.FitOptions(
        engine=Path(engine) if engine else None,
        load=load,
        conditions=arguments.pairs(conditions),
        sensors=arguments.pairs(sensors),
        units=arguments.pairs(units),
        baseline=baseline,
        label=label,
        severity=severity,
        healthy=arguments.several(healthy),
        transients=transients,
        pool=pool,
        false_alarm_percent=false_alarm_percent,
        seed=arguments.checked_seed(seed),
        **{name: value for name, value in durations.items() if value is not None},
    )
    model = Model("Machine", {}) if into is None else _model(into)
    fitted = gas_fit.fit(history, options, arguments.read_options(reading))
    with on_disk(model) as folder:
        fitted.save(folder)
        add_gas_path(folder, model.name)
        return replace(model, files=read_files(folder), summary=summarise_fit(fitted))


def diagnose(
    model: Model | PathLike, history: Sources, *, transients: bool = False, **reading: Unpack[Reading]
) -> pd.DataFrame:
    """The gas-path diagnosis of each row, as in `gaspath diagnose --out`. `attrs["notes"]` says what was read."""
    with on_disk(_model(model)) as folder:
        gas_path = gas_diagnose.open_model(folder, transients)
    found = gas_diagnose.diagnose(gas_path, history, arguments.read_options(reading))
    found.rows.attrs["notes"] = found.notes
    return found.rows


def sign(
    model: Model | PathLike,
    *,
    key: PathLike,
    machine: str,
    sequence: int,
    out: PathLike,
    passphrase: str | None = None,
) -> Signed:
    """Write the signed file that a gateway installs. An encrypted key needs `passphrase` or SHAFTWATCH_PASSPHRASE."""
    with on_disk(_model(model)) as folder:
        return sign_model(folder, load_key(Path(key), lambda: passphrase or ""), machine, sequence, Path(out))


def _model(given: Model | PathLike) -> Model:
    return given if isinstance(given, Model) else load(given)
