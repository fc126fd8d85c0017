"""Runs a gas-path model over history, with the gateway's own sampling, evidence and advisory."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shaftwatch.errors import InputError
from shaftwatch.models.gaspath import GasPathModel, load_gaspath
from shaftwatch.models.gaspath_evidence import pool
from shaftwatch.models.gaspath_format import KIND
from shaftwatch.models.manifest import read_manifest
from shaftwatch.monitor.diagnosis import Diagnosis, State
from shaftwatch.monitor.diagnosis_advisory import Advisory
from shaftwatch.monitor.diagnosis_words import diagnose_pools
from shaftwatch_training.gaspath.samples import (
    Recording,
    Samples,
    read_tables,
    record,
    steady_samples,
    transient_samples,
)
from shaftwatch_training.gaspath.signals import read_values
from shaftwatch_training.history import ReadOptions, Sources

BLOCK = 1000  # samples weighed at once
LEAST_INSIDE = 0.7  # of a transient's moments, which must lie within the conditions that the model has seen


@dataclass(frozen=True)
class Diagnoses:
    rows: pd.DataFrame  # one for each row of the history, or for each transient
    latest: Diagnosis | None  # of the last row that was judged
    notes: list[str]


def open_model(folder: Path, transients: bool = False) -> GasPathModel:
    """A model that was fitted only on transients opens as such unasked."""
    for part in read_manifest(folder).parts:
        if part.kind == KIND and (
            model := (not transients and load_gaspath(folder, part)) or load_gaspath(folder, part, "transient")
        ):
            return model
    command = "gaspath fit --transients" if transients else "gaspath fit"
    raise InputError(f"{folder} has no such gas-path model. Add one with `shaftwatch-train {command}`.")


def diagnose(model: GasPathModel, sources: Sources, read_options: ReadOptions | None = None) -> Diagnoses:
    """`sources` is a DataFrame or some paths. No row's diagnosis uses a later row."""
    spec = model.spec
    tables = read_tables(sources, read_options, apart=bool(spec.lags_s))
    recordings = [
        record(table, read_values(table, spec.signals, spec.sensors), spec.sampling.step_s) for table in tables
    ]
    notes = list(tables[0].notes) if len(tables) == 1 else []
    seen = np.any([np.isfinite(recording.values).any(axis=0) for recording in recordings], axis=0)
    absent = ", ".join(signal.column for signal, read in zip(spec.signals, seen, strict=True) if not read)
    if not seen[len(spec.conditions) :].any():
        raise InputError(f"The history has no readings of {absent}. Give files with the columns that were fitted.")
    if absent:
        notes.append(f"There are no readings of {absent}.")
    rows, latest = _transients(model, recordings) if spec.lags_s else _steady(model, recordings[0])
    if all(table.time_s is not None for table in tables):
        time_s = np.concatenate([recording.time_s for recording in recordings])
        rows.insert(1, "time", tables[0].clock.format(time_s[rows["row"] - 1]))
    return Diagnoses(rows, latest, notes)


def _steady(model: GasPathModel, recording: Recording) -> tuple[pd.DataFrame, Diagnosis | None]:
    samples, states = steady_samples(recording, model.spec.sampling, len(model.spec.conditions))
    states[samples.rows] = State.OUTSIDE  # until it is judged
    blocks = (samples.values[start : start + BLOCK] for start in range(0, len(samples), BLOCK))
    samples = samples.take(np.concatenate([np.empty(0), *(model.compare(block).reach for block in blocks)]) <= 1)
    advisory, cells, found = Advisory(model.spec), [], None
    for now_s, found in zip(samples.time_s.tolist(), _pooled(model, samples), strict=True):
        advisory.update(now_s, found)
        cells.append((*_cells(model, found), advisory.standing.finding if advisory.standing else ""))
    rows = pd.DataFrame(cells, index=samples.rows, columns=[*_columns(model), "advisory"]).reindex(range(len(states)))
    states[samples.rows] = rows["state"].to_numpy()[samples.rows]
    rows["state"], rows["advisory"] = states.astype(str), rows["advisory"].astype("str").ffill().fillna("")
    rows.insert(0, "row", rows.index + 1)
    return rows, found


def _pooled(model: GasPathModel, samples: Samples) -> Iterator[Diagnosis]:
    for start in range(0, len(samples), BLOCK):
        earlier = min(start, model.spec.pool - 1)
        deviations, signatures, _ = model.compare(samples.values[start - earlier : start + BLOCK])
        yield from diagnose_pools(model, pool(deviations, signatures, model.spec.pool).take(slice(earlier, None)))


def _transients(model: GasPathModel, recordings: list[Recording]) -> tuple[pd.DataFrame, Diagnosis | None]:
    spec, cells, latest = model.spec, [], None
    samples = transient_samples(recordings, spec.sampling, len(spec.conditions), spec.lags_s)
    if not len(samples):
        raise InputError("No transient was found. Each needs at least five rows of the running machine.")
    for moments in np.split(np.arange(len(samples)), samples.starts()[1:]):
        transient = samples.take(moments)
        deviations, signatures, reach = model.compare(transient.values, transient.lags)
        inside = reach <= 1
        if inside.mean() < LEAST_INSIDE or np.isnan(deviations[inside]).all():
            found = Diagnosis(state=State.OUTSIDE if inside.mean() < LEAST_INSIDE else State.NO_READING)
        else:
            pools = transient.take(inside).pools(deviations[inside], signatures[inside], spec.pool)
            found = latest = next(diagnose_pools(model, pools))
        cells.append((transient.rows[0] + 1, *_cells(model, found)))
    return pd.DataFrame(cells, columns=["row", *_columns(model)]).astype({"state": "str"}), latest


def _columns(model: GasPathModel) -> list[str]:
    sensors = [f"{sensor.name}_deviation" for sensor in model.spec.sensors]
    return [
        "state",
        "finding",
        "probability",
        "severity",
        "severity_low",
        "severity_high",
        "departure",
        *sensors,
        "message",
    ]


def _cells(model: GasPathModel, found: Diagnosis) -> tuple[Any, ...]:
    """The severity is the likeliest suspect's. It and the deviations are in percent."""
    first = found.suspects[0] if found.suspects else None
    severities = (first.severity_percent, first.low_percent, first.high_percent) if first else (np.nan,) * 3
    return (
        found.state.value,
        found.finding,
        np.nan if found.probability is None else found.probability,
        *severities,
        np.nan if found.departure is None else round(found.departure, 3),
        *(found.deviations_percent.get(sensor.name, np.nan) for sensor in model.spec.sensors),
        found.message,
    )
