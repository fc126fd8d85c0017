"""Fits one channel's model."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from shaftwatch.errors import InputError
from shaftwatch.models.artmap import ArtmapModel, Classifier
from shaftwatch.models.normal import Normal
from shaftwatch.models.session import open_session
from shaftwatch.models.vibration import FALSE_ALARMS_A_YEAR, Calibration, Thresholds, VibrationModel, VibrationSpec
from shaftwatch.monitor.vibration.forecast import Forecaster
from shaftwatch.monitor.vibration.scatter import SIGMAS_PER_CHANGE
from shaftwatch.monitor.vibration.trend import BASE, LAST, MEANS, Trend
from shaftwatch_training.export.vibration import check_forecaster, forecaster_graph
from shaftwatch_training.vibration.conditions import fit_conditions, with_lessons
from shaftwatch_training.vibration.normal import Array, Mask, find_healthy, fit_normal
from shaftwatch_training.vibration.options import FitOptions
from shaftwatch_training.vibration.selection import Ranked, choose_network
from shaftwatch_training.vibration.simple import fit_centre_forecast, fit_regression, simple_forecasters
from shaftwatch_training.vibration.steps import LEAST_STEPS, ChannelSteps
from shaftwatch_training.vibration.thresholds import fit_thresholds
from shaftwatch_training.vibration.track import Track, follow

MOMENTS = 8  # of the forecast, from the next step to the horizon
CALIBRATION_STEPS = 3000
MOST_STEPS = 100_000  # the latest ones serve the forecasters and ARTMAP; the normal and thresholds use all
LEAST_NOISE = 0.002


@dataclass(frozen=True)
class FittedChannel:
    model: VibrationModel
    graph: bytes
    ranking: list[Ranked]
    steps: int  # running, at a speed that the normal covers
    healthy_steps: int
    latest_ratio: float  # of the last steps' vibration to the normal

    @property
    def spec(self) -> VibrationSpec:
        return self.model.spec

    @property
    def artmap(self) -> ArtmapModel:
        return self.model.classifier.model


def fit_channel(steps: ChannelSteps, options: FitOptions, previous: VibrationSpec | None) -> FittedChannel:
    """An earlier model hands on its lessons, and its normal unless a new one is commissioned.

    Its thresholds go with its normal, unless another rate of false alarms is asked for.
    """
    kept = None if steps.recommissioned else previous
    lessons = previous.lessons if previous else []
    trip, horizon = steps.trip, steps.horizon
    chosen = steps.commissioning
    normal = kept.normal if kept else fit_normal(steps.speed[chosen], steps.value[chosen], steps.running_speed, trip)
    track = Track.of(normal, steps.speed, steps.value)
    known = np.isfinite(track.excess)
    if known.sum() < LEAST_STEPS // 2:
        raise InputError(
            f"{steps.name}: only {known.sum()} steps ran at speeds that the normal covers. Give more history, "
            "or fit without --previous."
        )
    speed, value = steps.speed[known], steps.value[known]
    track, trip_log = track[known], normal.to_log(trip)
    _, healthy = find_healthy(track.excess, trip_log - float(np.median(track.centre)), value > trip)
    rate = options.false_alarms_a_year or (previous.false_alarms_a_year if previous else FALSE_ALARMS_A_YEAR)
    if kept and kept.false_alarms_a_year == rate:
        thresholds = kept.thresholds
    else:
        thresholds = _thresholds(steps, normal, known, healthy, rate)
    healthy_steps, track, healthy = int(healthy.sum()), track[-MOST_STEPS:], healthy[-MOST_STEPS:]
    healthy = healthy if healthy.any() else ~healthy
    noise = _noise(track[healthy], horizon)
    followed = follow(track, horizon, noise)

    ahead = sorted({1, *(round(horizon * (moment / (MOMENTS - 1)) ** 1.5) or 1 for moment in range(MOMENTS))})
    network, ranking = choose_network(track, healthy, trip_log, horizon, noise, options.predictor, options.seed)
    centre_forecast = fit_centre_forecast(followed, ahead)
    simple = np.array([*simple_forecasters(centre_forecast, ahead), fit_regression(followed, ahead, noise)])
    graph = forecaster_graph(network, simple, centre_forecast, ahead)
    units = steps.speed_unit, steps.unit
    artmap = fit_conditions(followed, healthy, normal, trip, horizon, noise, units, options.seed)
    artmap = with_lessons(artmap, lessons)
    spec = VibrationSpec(
        unit=steps.unit,
        speed_unit=steps.speed_unit,
        speed_column=steps.speed_column,
        trip=trip,
        step_s=steps.step_s,
        aggregate=steps.aggregate,
        ahead=ahead,
        normal=normal,
        typical_speed=float(np.quantile(speed, 0.5, method="lower")),
        at_rest=_at_rest(*steps.readings, normal.running_speed),
        thresholds=thresholds,
        noise=noise,
        output_taps=network.shape.output_taps,
        states=network.shape.states,
        lessons=lessons,
        false_alarms_a_year=rate,
        calibration=_first_guess(len(simple) + 1, len(ahead), noise),
    )
    model = VibrationModel(spec, open_session(graph, "The forecaster"), Classifier(artmap))
    check_forecaster(model, network, centre_forecast, follow(track[:1000], horizon, noise))
    spec = replace(spec, calibration=_calibrate(model, track[healthy][-CALIBRATION_STEPS - 2 * horizon :]))
    latest_ratio = float(np.exp(np.median(track.excess[-30:])))
    model = VibrationModel(spec, model.session, model.classifier)
    return FittedChannel(model, graph, ranking, len(speed), healthy_steps, latest_ratio)


def _thresholds(steps: ChannelSteps, normal: Normal, known: Mask, healthy: Mask, a_year: float) -> Thresholds:
    rows = known & steps.commissioning
    healthy = healthy[steps.commissioning[known]]
    evidence = np.array(list(map(normal.evidence, steps.speed[rows].tolist(), steps.value[rows].tolist())))
    # Single readings scatter more than the steps that average them.
    changes = np.abs(np.diff(normal.excess(*steps.readings)))
    reading_spread = SIGMAS_PER_CHANGE * float(np.nanmedian(changes)) if np.isfinite(changes).any() else 0
    return fit_thresholds(
        evidence,
        healthy | (healthy.sum() < 10),
        steps.step_s,
        max(normal.usual_spread, reading_spread),
        a_year,
    )


def _at_rest(speed: Array, value: Array, running_speed: float) -> float:
    stopped = value[(speed < running_speed) & np.isfinite(value)]
    return float(np.quantile(stopped, 0.9)) if len(stopped) >= 3 else 0.0


def _noise(healthy: Track, horizon: int) -> float:
    features = follow(healthy[-CALIBRATION_STEPS * 4 :], horizon, 1.0).features
    return max(float(np.abs(features[1:, LAST] - features[:-1, MEANS + BASE]).mean()), LEAST_NOISE)


def _first_guess(forecasters: int, moments: int, noise: float) -> Calibration:
    edges = [2.1] * moments  # a normal distribution's 95th percentile, in mean absolute errors
    return Calibration([[2 * noise**2] * moments] * forecasters, [noise] * moments, (edges, edges))


def _calibrate(model: VibrationModel, healthy: Track) -> Calibration:
    """Let the gateway's own forecaster settle on healthy history. Its band swings, so the later half is averaged."""
    trend, forecaster = Trend(model.spec.horizon, model.spec.noise), Forecaster(model)
    settled = []
    for step, (excess, centre) in enumerate(zip(healthy.excess.tolist(), healthy.centre.tolist(), strict=True)):
        trend.add(excess, centre)
        forecaster.step(trend)
        if step >= len(healthy) // 2:
            settled.append(forecaster.calibration())
    low, high = np.mean([each.edges for each in settled], axis=0).tolist()
    return Calibration(settled[-1].losses, np.mean([each.errors for each in settled], axis=0).tolist(), (low, high))
