"""Fits a plant's gas-path model from its history, its engine's data sheet, or both."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from shaftwatch.errors import InputError
from shaftwatch.models.gaspath import GasPathModel
from shaftwatch.models.gaspath_evidence import Evidence
from shaftwatch.models.gaspath_format import Signal, Spec
from shaftwatch_training.export.gaspath import export_model, write_gaspath
from shaftwatch_training.gaspath import calibration, causes
from shaftwatch_training.gaspath.baseline import model_baseline
from shaftwatch_training.gaspath.causes import Signature
from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.engine.matching import Engine, load_engine
from shaftwatch_training.gaspath.engine.newton import NotConverged
from shaftwatch_training.gaspath.health import Health, learn_health
from shaftwatch_training.gaspath.noise import assumed_noise
from shaftwatch_training.gaspath.options import FitOptions
from shaftwatch_training.gaspath.records import Records, collect, lags_for, plan_sampling
from shaftwatch_training.gaspath.samples import read_tables
from shaftwatch_training.gaspath.signals import choose_signals, zeros
from shaftwatch_training.history import ReadOptions, Sources

MOST_CHECKED = 20_000  # of the healthy samples, for the false-alarm rate
NO_HISTORY = (
    "Without history, the baseline is the data sheet's engine and the noise is assumed. A real engine differs from "
    "that by more than a fault does, so use this to choose sensors, and fit on healthy history before you deploy."
)


@dataclass(frozen=True)
class Fitted:
    model: GasPathModel
    samples: int  # healthy ones
    false_alarms: float | None  # the share of held-out healthy pools that fail the test for health
    notes: list[str]

    def save(self, folder: Path) -> None:
        """The folder's other parts stay."""
        write_gaspath(folder, self.model)


def fit(sources: Sources | None, options: FitOptions, read_options: ReadOptions | None = None) -> Fitted:
    """`sources` is a DataFrame or some paths. With None, the engine model alone is used."""
    _check(options, has_history=sources is not None)
    try:
        return _fit(sources, options, read_options)
    except NotConverged as error:
        raise InputError(
            f"{options.engine} describes an engine that cannot run at some of these conditions. "
            "Check its figures, and the units of the load and the conditions."
        ) from error


def _fit(sources: Sources | None, options: FitOptions, read_options: ReadOptions | None) -> Fitted:
    random = np.random.default_rng(options.seed)
    engine = load_engine(options.engine) if options.engine else None
    tables = [] if sources is None else read_tables(sources, read_options, apart=options.transients)
    conditions, sensors = choose_signals(tables[0] if tables else None, options, engine)
    sampling = plan_sampling(tables, conditions[0], options, engine)
    records, notes = collect(tables, conditions, sensors, sampling, options) if tables else (None, [NO_HISTORY])
    notes = [*(tables[0].notes if len(tables) == 1 else []), *notes]
    from_model = options.baseline == "model" or not tables
    modelled = model_baseline(engine, conditions, sensors, random) if engine and from_model else None
    if records is not None:
        health = learn_health(records, modelled, sensors, options, notes)
    elif modelled:
        health = Health(modelled, assumed_noise([sensor.name for sensor in sensors], options.pool), options.pool)
    signatures, pairs = _signatures(engine, health, records, conditions, sensors)
    spec = Spec(
        baseline="model" if from_model else "quadratic",
        held=conditions[0].name,
        conditions=conditions,
        sensors=sensors,
        lags_s=lags_for(sampling, options),
        sampling=sampling,
        pool=health.pool,
        covariance=health.noise.pooled.tolist(),
        white=health.noise.white.tolist(),
        false_alarm_rate=options.false_alarm_percent / 100,
        causes=[signature.cause for signature in signatures],
        pairs=pairs,
        fouling=causes.FOULING if engine else None,  # the engine's faults come first
        typical=_typical(health, conditions, sensors),
    )
    coefficients = np.stack([signature.coefficients for signature in signatures], axis=1)
    spec, false_alarms = _calibrated(spec, health, coefficients, random)
    return Fitted(export_model(spec, health.baseline, coefficients), len(health.deviations), false_alarms, notes)


def _check(options: FitOptions, has_history: bool) -> None:
    needs = [
        (not has_history and not options.engine, "Give some history files, an engine with --engine, or both."),
        (
            options.baseline == "model" and not options.engine,
            "--baseline model needs an engine. Give one with --engine.",
        ),
        (options.severity and not options.label, "--severity needs the column of labels too. Give it with --label."),
        (
            not has_history and (options.label or options.transients or options.baseline == "quadratic"),
            "--label, --transients and --baseline quadratic work on history. Give some files.",
        ),
        (
            options.transients and options.baseline == "model",
            "The baseline of transients is fitted on healthy recordings. Leave out --baseline model.",
        ),
        (not 1 <= options.pool <= 1000, "--pool must be from 1 to 1000."),
        (not 0.01 <= options.false_alarm_percent <= 10, "--false-alarms must be from 0.01 to 10 percent."),
    ]
    for broken, message in needs:
        if broken:
            raise InputError(message)


def _signatures(
    engine: Engine | None, health: Health, records: Records | None, conditions: list[Signal], sensors: list[Signal]
) -> tuple[list[Signature], list[tuple[int, int]]]:
    """A label replaces the engine model's fault of that name. A label "a + b" lets those two come together."""
    baseline, healthy, found = health.baseline, health.records, []
    if engine and healthy and healthy.samples.events is not None:
        found = causes.transient_module_signatures(
            engine, baseline, conditions, sensors, healthy.samples, healthy.conditions
        )
    elif engine:
        found = causes.steady_module_signatures(engine, baseline, conditions, sensors)
    labels = sorted(set(records.labels.tolist()) - {""}) if records else []
    found += [_learn(label, records, health) for label in labels if records and "+" not in label]
    by_name = {each.cause.name: each for each in [*found, *causes.sensor_signatures(baseline, conditions, sensors)]}
    names = list(by_name)
    together = [[part.strip() for part in label.split("+")] for label in labels if "+" in label]
    for pair in together:
        if len(set(pair)) != 2 or not set(pair) <= set(names):
            raise InputError(f"The label {' + '.join(pair)!r} must join two of {', '.join(names)}. Rename it.")
    places = [sorted(map(names.index, pair)) for pair in [*together, *(causes.MODULE_PAIRS if engine else [])]]
    return list(by_name.values()), sorted({(pair[0], pair[-1]) for pair in places})


def _typical(health: Health, conditions: list[Signal], sensors: list[Signal]) -> list[float]:
    point = health.baseline.points[:1]
    values = np.append(point[0, : len(conditions)], health.baseline.expect(point)) - zeros([*conditions, *sensors])
    return list(values.tolist())


def _learn(label: str, records: Records, health: Health) -> Signature:
    faulty = records.take((records.labels == label) & (True if records.severities is None else records.severities > 0))
    deviations = health.baseline.deviations(faulty.conditions, faulty.readings)
    usable = np.abs(deviations).max(axis=1) < 0.5
    faulty = faulty.take(usable)
    return causes.labelled_signature(
        label,
        health.baseline,
        faulty.conditions,
        deviations[usable],
        faulty.severities,
        health.noise.single(health.pool),
    )


def _calibrated(
    spec: Spec, health: Health, coefficients: Array, random: np.random.Generator
) -> tuple[Spec, float | None]:
    basis, healthy, false_alarms = health.baseline.basis, health.records, None
    typical = basis.evaluate(health.baseline.points, coefficients)
    spec = calibration.calibrate(spec, typical, random)
    if healthy:
        rows = slice(-MOST_CHECKED, None)
        signatures = basis.evaluate(healthy.conditions[rows], coefficients)
        pools = healthy.samples.take(rows).pools(health.deviations[rows], signatures, spec.pool)
        spec = calibration.widen(spec, Evidence(spec).departure(pools), min(health.noise.pools, len(pools.counts)))
        false_alarms = float(np.mean(Evidence(spec).departure(pools) > 1))
    return replace(spec, separation=calibration.separation(spec, typical, random)), false_alarms
