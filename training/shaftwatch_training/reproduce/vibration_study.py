"""The vibration paper's protocol, with two checks that it lacks.

The paper interpolates its samples fourfold and finds a far smaller error. But an interpolated point already
holds part of the next measurement. The causal score forecasts each measured sample from earlier measured
ones alone, and the control repeats everything on noise, where there is nothing to predict.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from shaftwatch.errors import InputError
from shaftwatch_training.predictors import Linear, Network, Series, Shape, fit_armax, fit_arx, fit_fir, train
from shaftwatch_training.predictors.series import Array
from shaftwatch_training.reproduce.vibration_records import Record

FOURFOLD = 4
STEPS_AHEAD = 5
LEAD_IN = 3  # samples that fill the taps, and are not scored
JORDAN, ELMAN, FCRNN = Shape("jordan", 1, 3, 3, 10), Shape("elman", 1, 2, 2, 10), Shape("fcrnn", 1, 2, 2, 10)

COLUMNS = ("all", "train", "validation", "test", "closed_loop", "five_steps", "causal")
# Each experiment's network, its interpolation, and the errors that the paper gives, in square millimetres.
EXPERIMENTS = (
    (JORDAN, 1, (6.6568e-4, 5.7681e-4, 0.0011, 9.7165e-4, 6.9016e-4, 0.0011)),
    (JORDAN, FOURFOLD, (5.3344e-5, 2.3430e-5, 3.7031e-5, 2.9791e-5, 6.7290e-4, 0.0021)),
    (FCRNN, FOURFOLD, (1.7409e-5,)),
)


class Experiment(TypedDict):
    network: str
    delays: int
    interpolated: bool
    step_s: float
    paper: dict[str, float]  # mean squared errors, by column
    ours: dict[str, float]
    noise: dict[str, float]


class Study(TypedDict):
    source: str
    unit: str | None
    samples: int
    step_s: float
    notes: list[str]
    experiments: list[Experiment]
    causal: dict[str, float]  # of other predictors, fitted to the measured samples


@dataclass(frozen=True, eq=False)
class Split:
    """A standardised series, cut 80/10/10 in time order. Every `factor`th sample is a measured one."""

    series: Series
    factor: int
    variance: float
    training: slice
    validation: slice
    test: slice

    def part(self, scored: slice) -> list[Series]:
        rows = slice(scored.start - LEAD_IN, scored.stop)
        y = self.series.y[rows]
        return [Series(self.series.u[rows], y, (np.arange(len(y)) >= LEAD_IN).astype(np.float64))]

    def fit(self, shape: Shape, seed: int) -> Network:
        return train(shape, self.part(self.training), self.part(self.validation), seed=seed, method="lm-tenfold")

    def error(self, predictions: Array, rows: slice) -> float:
        return float(np.mean((predictions - self.series.y)[rows] ** 2) * self.variance)

    def ahead(self, model: Network | Linear, steps: int) -> Array:
        """Each sample's prediction from the vibration up to `steps` before it. Speed is known, as in the paper."""
        forecast = model.forecast(self.series, steps, hold_inputs=False)[:, -1]
        return np.pad(forecast, (steps - 1, 0))[: len(forecast)]

    def causal_error(self, predictions: Array) -> float:
        return self.error(predictions, slice(self.test.start + self.factor - 1, None, self.factor))


def split(record: Record, factor: int) -> Split:
    count = len(record.speed)
    ends = round(0.8 * count), round(0.9 * count)
    variance = float(record.vibration[: ends[0]].var())
    if not np.ptp(record.vibration[: ends[0]]):
        raise InputError(f"The first 80 % of {record.source} is constant. Choose a working channel with --vibration.")

    def prepared(values: Array) -> Array:
        known = values[: ends[0]]
        standard = (values - known.mean()) / (known.std() if np.ptp(known) else abs(known[0]))
        return np.asarray(np.interp(np.arange((count - 1) * factor + 1) / factor, np.arange(count), standard))

    series = Series(prepared(record.speed)[:, None], prepared(record.vibration))
    first, second = ((end - 1) * factor + 1 for end in ends)  # each part ends on a measured sample
    return Split(series, factor, variance, slice(LEAD_IN, first), slice(first, second), slice(second, None))


def score(data: Split, network: Network) -> dict[str, float]:
    one_step, everything = network.predict(data.series), slice(LEAD_IN, None)
    errors = [
        *(data.error(one_step, rows) for rows in (everything, data.training, data.validation, data.test)),
        data.error(network.simulate(data.series, LEAD_IN), everything),
        data.error(data.ahead(network, STEPS_AHEAD), data.test),
        data.causal_error(data.ahead(network, data.factor)),
    ]
    return dict(zip(COLUMNS, errors, strict=True))


def other_predictors(data: Split, seed: int) -> dict[str, float]:
    training = data.part(data.training)
    models: dict[str, Network | Linear] = {
        "fir": fit_fir(training, 3),
        "arx": fit_arx(training, 3, 3),
        "armax": fit_armax(training, 3, 3, 2),
        **{shape.kind: data.fit(shape, seed) for shape in (JORDAN, ELMAN, FCRNN)},
    }
    predictions = {name: model.predict(data.series) for name, model in models.items()}
    return {name: data.causal_error(y) for name, y in {"last_value": np.roll(data.series.y, 1), **predictions}.items()}


def run_study(record: Record, seed: int, progress: Callable[[str], None]) -> Study:
    y = record.vibration
    noise = replace(record, vibration=np.random.default_rng(seed).normal(y.mean(), y.std(), len(y)))
    experiments = []
    for number, (shape, factor, published) in enumerate(EXPERIMENTS, start=1):
        progress(f"Experiment {number} of {len(EXPERIMENTS)}")
        ours, control = (score(data, data.fit(shape, seed)) for data in (split(record, factor), split(noise, factor)))
        experiments.append(
            Experiment(
                network=shape.kind,
                delays=shape.input_delays,
                interpolated=factor > 1,
                step_s=record.step_s / factor,
                paper=dict(zip(COLUMNS, published, strict=False)),
                ours=ours,
                noise=control,
            )
        )
    return Study(
        source=record.source,
        unit=record.unit,
        samples=len(y),
        step_s=record.step_s,
        notes=record.notes,
        experiments=experiments,
        causal=other_predictors(split(record, 1), seed),
    )
