"""Chooses the recurrent network by its closed-loop error on later history that no candidate was fitted on."""

from dataclasses import dataclass

import numpy as np

from shaftwatch.monitor.vibration.trend import BASE, LAST, MEANS, SCALE
from shaftwatch_training.predictors import Kind, Linear, Loop, Network, Shape, fit_armax, fit_arx, fit_fir, train
from shaftwatch_training.vibration.degrade import degraded_copies
from shaftwatch_training.vibration.normal import Array, Mask
from shaftwatch_training.vibration.options import Predictor
from shaftwatch_training.vibration.track import Followed, Track, excess_path, follow

MOST_ROLLED = 30  # steps that the network runs in closed loop; its forecast for later ones stays there
MOST_CHANGE = 0.7  # in log: the furthest that it may forecast from the present level
INPUTS = 3
SIZES = ((2, 4), (5, 8))  # delays and hidden units
KINDS: tuple[Kind, ...] = ("jordan", "elman", "fcrnn")
BLOCK = 500


@dataclass(frozen=True)
class Ranked:
    """Errors are the mean over the closed-loop forecast, as a share of that of repeating the last value."""

    name: str
    error: float  # on the later history as it was
    degraded_error: float  # on copies of it with simulated degradation
    chosen: bool = False


@dataclass(frozen=True)
class _Part:
    real: list[Followed]
    degraded: list[Followed]


def choose_network(
    track: Track, healthy: Mask, trip_log: float, horizon: int, noise: float, predictor: Predictor, seed: int
) -> tuple[Network, list[Ranked]]:
    """The first 70 % of the history trains, the next 15 % stops the training, and the last 15 % ranks."""
    rng, rolled = np.random.default_rng(seed), min(horizon, MOST_ROLLED)

    def part(start: float, end: float, rows: int) -> _Part:
        span = slice(int(start * len(track)), int(end * len(track)))
        calm = track[span][healthy[span]] if healthy[span].sum() >= 5 else track[healthy]
        tracks = _blocks(track[span], healthy[span], 2 * rows), degraded_copies(calm, trip_log, rolled, rows, rng)
        return _Part(*([follow(each, horizon, noise) for each in group] for group in tracks))

    *fitted, later = part(0, 0.7, 3000), part(0.7, 0.85, 1000), part(0.85, 1, 1500)
    training, stopping = ([each.series for each in (*part.real, *part.degraded)] for part in fitted)

    def trained(shape: Shape) -> Network:
        start = train(shape, training, stopping, seed=seed, weight_decay=1e-3, huber=3.0, max_iterations=15, patience=4)
        closed = Loop(steps=min(rolled, 8), stride=5)
        return train(
            shape, training, stopping, loop=closed, start=start, weight_decay=1e-3, huber=3.0, max_iterations=6
        )

    arx = fit_arx(training, 0, 3)
    baselines = {"FIR, 3 delays": fit_fir(training, 3), "ARMAX, 3 delays": fit_armax(training, 0, 3, 2)}
    networks = {
        _name(shape): trained(shape)
        for kind in KINDS
        if predictor in ("auto", kind)
        for shape in (Shape(kind, INPUTS, 0, delays, hidden, linear_path=True) for delays, hidden in SIZES)
    }
    models: dict[str, Network | Linear] = {**networks, "ARX, 3 delays": arx, **baselines}
    errors = {
        name: [_relative_error(model, each, rolled) for each in (later.real, later.degraded)]
        for name, model in models.items()
    }
    errors["repeat the last value"] = [1.0, 1.0]
    best = min(networks, key=lambda name: sum(errors[name]), default="ARX, 3 delays")
    ranking = [Ranked(name, real, degraded, name == best) for name, (real, degraded) in errors.items()]
    return networks.get(best, arx.network), sorted(ranking, key=lambda row: row.error + row.degraded_error)


def _name(shape: Shape) -> str:
    kind = {"jordan": "Jordan", "elman": "Elman", "fcrnn": "fully connected"}[shape.kind]
    delays = "" if shape.kind == "elman" else f", {shape.output_taps} delays"
    return f"{kind}{delays}, {shape.hidden} units"


def _blocks(track: Track, healthy: Mask, rows: int) -> list[Track]:
    """About this many rows, in blocks spread over the track. Faults are rare, so they get up to half."""
    if len(track) <= rows:
        return [track]
    starts = np.arange(0, len(track) - BLOCK + 1, BLOCK)
    faulty = ~np.minimum.reduceat(healthy, starts)

    def spread(among: np.ndarray, count: int) -> list[int]:
        return [int(among[int(place)]) for place in np.linspace(0, len(among) - 1, min(count, len(among)))]

    chosen = spread(starts[faulty], rows // BLOCK // 2)
    return [track[start : start + BLOCK] for start in chosen + spread(starts[~faulty], rows // BLOCK - len(chosen))]


def forecast_excess(model: Network | Linear, followed: Followed, steps: int) -> Array:
    """[t, k]: the excess k + 1 steps after row t, for all rows but the last."""
    with np.errstate(all="ignore"):  # an unstable candidate overflows, and then ranks last
        change = followed.features[:-1, [SCALE]] * excess_path(model.forecast(followed.series, steps)[1:])
    bounded: Array = np.clip(np.nan_to_num(change, nan=MOST_CHANGE), -MOST_CHANGE, MOST_CHANGE)
    return followed.features[:-1, [MEANS + BASE]] + bounded


def _relative_error(model: Network | Linear, tracks: list[Followed], steps: int) -> float:
    ours = last = 1e-9
    for followed in tracks:
        excess = followed.features[:, LAST]
        later = np.append(excess[1:], np.full(steps - 1, np.nan))
        outcomes = np.lib.stride_tricks.sliding_window_view(later, steps)
        ours += np.nansum(np.abs(forecast_excess(model, followed, steps) - outcomes))
        last += np.nansum(np.abs(excess[:-1, None] - outcomes))
    return float(ours / last)
