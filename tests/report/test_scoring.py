"""Alarms that are laid out by hand, scored against made-up readings."""

import dataclasses

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some
from msgspec.structs import replace

from shaftwatch.config.machines import machine_for_replay
from shaftwatch.models.model import load_model
from shaftwatch.models.normal import Normal
from shaftwatch.monitor import codes
from shaftwatch_training.history import Clock
from shaftwatch_training.report.alarms import MONTH_S, Lead, poisson_rate, score_alarms
from shaftwatch_training.report.backtest import Evidence
from shaftwatch_training.report.forecasts import Steps, score_forecasts
from shaftwatch_training.report.record import make_record, marked, stretches
from shaftwatch_training.report.svg import LEFT, RIGHT, Chart, number_axis, time_axis
from shaftwatch_training.report.trial import Trial
from shaftwatch_training.report.verdict import judge
from support.programs import DEMO_MODEL

HOUR_S = 3600.0
(PART,) = load_model(DEMO_MODEL).vibration.values()
NORMAL = Normal(0.1, 10.0, [90.0, 110.0], [100.0], [np.log(0.3)], [0.02], 0.02)  # 0.2 at speed 100
SPEC = replace(PART.spec, step_s=HOUR_S, ahead=[1, 10], normal=NORMAL, trip=1.0, aggregate="last")
SETTINGS = machine_for_replay({"v": 1.0}, {}).vibration["v"]


def record_of(value, speed=100.0):
    hours = np.arange(len(value))
    return make_record(SPEC, 1.0, HOUR_S, hours * HOUR_S, np.broadcast_to(speed, hours.shape), np.asarray(value))


def calm(hours=2000):
    return np.full(hours, 0.2)


def failing(hours=2000):
    """Passes 75 % of the limit 32 hours before the limit, and the limit 10 hours before the end."""
    return np.maximum(0.2, 1.004 + 0.008 * (np.arange(hours) - hours + 10))


def lanes_of(record, *spans, code=codes.VIBRATION_CHANGE):
    states = ((hour, state) for span in spans for hour, state in zip(span, ("raised", "cleared"), strict=False))
    return score_alarms(record, [(hour * HOUR_S, code.event(state, "")) for hour, state in states], SETTINGS, 0)


def outcomes(record, *spans):
    return [episode.outcome for episode in lanes_of(record, *spans).notice.episodes]


def verdict_of(record, *spans, code=codes.VIBRATION_CHANGE, lead=Lead(HOUR_S, HOUR_S, 0), accepted=1.0):  # noqa: B008
    lanes = lanes_of(record, *spans, code=code)
    trial = Trial(PART, record, 0, [], lanes, np.isfinite(record.usual), None, None, {1: lead}, [])
    record = dataclasses.replace(record, spec=msgspec.structs.replace(record.spec, false_alarms_a_year=accepted))
    return judge([Evidence("v", PART, record, trial)]).channels["v"]


def test_an_alarm_that_clears_with_nothing_after_it_is_false():
    assert outcomes(record_of(calm()), (100, 105), (110, 120), (500, 510)) == ["false", "false"]


def test_an_alarm_is_not_false_when_a_trip_follows_even_if_it_cleared_first():
    assert outcomes(record_of(failing()), (100, 110), (1820, 1830), (1950,)) == ["false", "trip", "trip"]


def test_an_alarm_is_not_false_when_a_fault_follows_without_a_trip():
    value = calm()
    value[1000:1100] = 0.5
    assert outcomes(record_of(value), (950, 960), (1005, 1120), (1500, 1510)) == ["fault", "fault", "false"]


def test_an_alarm_that_stands_when_the_history_ends_is_not_called_false():
    assert outcomes(record_of(calm()), (1900,)) == ["open"]
    verdict = verdict_of(record_of(calm()), (1900,))
    assert (verdict.status, verdict.false_alarms.count, verdict.false_alarms.running_s) == ("check", 0, 1900 * HOUR_S)


def test_only_the_alarm_that_lasts_until_the_trip_gives_the_lead():
    record = record_of(failing())
    assert record.trips.tolist() == [1990]
    assert lanes_of(record, (1850, 1860), (1940,)).lead(1990) == Lead(50 * HOUR_S, 0, 29 * HOUR_S)
    assert lanes_of(record, (1850, 1860)).lead(1990).notice_s == 0
    assert lanes_of(record, (1992,)).lead(1990).notice_s == 0


def test_a_stop_adds_nothing_to_a_lead():
    speed = np.full(2000, 100.0)
    speed[1950:1970] = 0
    record = record_of(failing(), speed)
    assert lanes_of(record, (1940,)).lead(record.trips[0]).notice_s == 30 * HOUR_S


def test_a_spike_is_no_trip_unless_the_machine_stops_on_it():
    value, speed = calm(), np.full(2000, 100.0)
    value[[300, 301, 900]], speed[901:950] = 1.5, 0
    assert record_of(value, speed).trips.tolist() == [900]


def test_an_alarm_is_not_false_when_the_machine_stops_on_a_rise_between_two_readings():
    value, speed = calm(), np.full(2000, 100.0)
    value[897:900], speed[900:950] = 0.7, 0
    assert outcomes(record_of(value, speed), (898, 900)) == ["fault"]


def test_rates_have_the_exact_poisson_interval():
    none, three = poisson_rate(0, MONTH_S), poisson_rate(3, 2 * MONTH_S)
    assert (none.low, none.high) == (0, pytest.approx(-np.log(0.05)))
    assert (three.low, three.a_month, three.high) == pytest.approx((0.818 / 2, 1.5, 7.754 / 2), rel=1e-3)


def test_the_verdict_follows_the_false_alarms_and_the_length_of_the_test():
    long, many = record_of(calm()), [(hour, hour + 5) for hour in range(100, 900, 200)]
    assert verdict_of(long).status == verdict_of(long, (100, 105)).status == "fit"
    assert verdict_of(record_of(calm(300))).status == verdict_of(record_of(calm(300)), (9, 12)).status == "unproven"
    assert verdict_of(long, *many).status == "unfit"
    assert verdict_of(long, *many, accepted=24).status == "fit"
    assert verdict_of(long, (100, 900)).status == "check"
    assert verdict_of(long, (100, 105), code=codes.SHUTDOWN_WARNING).status == "check"
    assert verdict_of(long, lead=Lead(0, 0, 0)).status == "check"


def test_running_at_an_unknown_speed_is_no_evidence():
    verdict = verdict_of(record_of(calm(), np.repeat([200.0, 100.0], 1000)))
    assert (verdict.status, verdict.false_alarms.running_s) == ("check", 1000 * HOUR_S)


def test_a_history_that_ends_with_a_lost_sensor_does_not_end_normal():
    value = calm()
    value[1900:] = np.nan
    verdict = verdict_of(record_of(value))
    assert (verdict.status, verdict.ending.level) == ("check", "unknown")


def test_a_forecast_is_scored_against_the_value_at_its_horizon():
    record = record_of(0.2 + 0.001 * np.arange(100))
    value = record.value
    steps = Steps(np.arange(100), record.time_s, value, value + 0.001, value + 0.005, value, value + 0.011)
    skill = score_forecasts(record, steps)
    assert (skill.forecasts, skill.next_error, skill.horizon_error, skill.coverage) == pytest.approx((90, 0, 0.5, 1))


@given(some.lists(some.booleans(), min_size=1))
def test_stretches_mark_their_own_flags(flags):
    assert marked(len(flags), *stretches(np.array(flags))).tolist() == flags


@given(some.integers(0, 199_999))
def test_thinning_keeps_a_peak_of_one_reading(row):
    time_s, value = np.arange(200_000.0), np.zeros(200_000)
    value[row] = 1
    chart = Chart("", number_axis(0, 200_000, (LEFT, RIGHT), ""), number_axis(0, 1, (300, 77), ""))
    chart.line("", time_s, value)
    ((_, path),) = chart.paths
    assert ",77" in path
    assert len(path) < 20_000


@pytest.mark.parametrize("span_s", [7, 600, 86400, 3e7, 1e9])
@pytest.mark.parametrize("clock", [Clock(), Clock("Europe/Oslo"), Clock(elapsed=True)])
def test_a_time_axis_has_a_few_ticks_inside_it(span_s, clock):
    time_s = 1.7432e9 * (not clock.elapsed) + np.linspace(0, span_s, 500)
    ticks = time_axis(time_s, clock).ticks
    assert 2 <= len(ticks) <= 10
    assert all(time_s[0] <= tick <= time_s[-1] for tick, _ in ticks)
