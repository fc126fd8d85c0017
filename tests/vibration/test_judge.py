"""A model with half-hour steps, polled every second as on a gateway."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shaftwatch.monitor.steps import Step, Stepper
from shaftwatch.monitor.vibration.judge import VibrationJudge


@pytest.fixture
def poll(demo):
    judge, clock = VibrationJudge(demo.vibration["vibration"], 0.22), itertools.count()

    def poll(seconds, value, speed=14000.0):
        return [judge.update(next(clock), speed, value) for _ in range(seconds)][-1]

    return poll


def test_a_sudden_rise_is_noticed_within_a_minute_and_says_why(poll):
    assert not poll(300, 0.098).changed

    verdict = poll(60, 0.19)

    assert verdict.changed
    assert verdict.trip_likely
    assert verdict.forecast.time_to_trip_s == (0, None, None)
    assert verdict.forecast.median[0] == pytest.approx(0.19, rel=0.05)
    assert "% above its normal for this speed, after a jump that began" in verdict.why


def test_a_moderate_jump_is_an_advisory_until_steps_confirm_it(poll):
    poll(300, 0.098)

    verdict = poll(60, 0.15)

    assert (verdict.changed, verdict.trip_likely) == (True, False)


def test_a_gradual_rise_near_the_limit_keeps_its_time_to_trip_between_steps(poll):
    for half_hours in range(40):
        poll(1800, 0.098 + 0.002 * half_hours)

    verdict = poll(600, 0.177)

    assert verdict.trip_likely
    assert verdict.forecast.time_to_trip_s[1] > 3600
    assert poll(5, 0.215).forecast.time_to_trip_s == (0, None, None)


def test_the_time_to_trip_does_not_flicker_while_the_steps_catch_up_with_a_jump(poll):
    poll(12 * 1800, 0.165)
    noise = random.Random(0)

    verdicts = [poll(1, noise.gauss(0.193, 0.005)) for _ in range(4 * 1800)]

    sudden = (verdict.forecast.time_to_trip_s == (0, None, None) for verdict in verdicts)
    assert [each for each, _ in itertools.groupby(sudden)] == [False, True, False]


def test_a_burst_of_a_few_seconds_is_not_a_change(poll):
    poll(295, 0.098)

    assert not poll(25, 0.15).changed
    assert not poll(60, 0.098).changed


def test_spikes_near_the_limit_are_not_a_change(poll):
    for _ in range(10):
        poll(3, 0.098)
        assert not poll(2, 0.21).changed


def test_a_rise_within_seconds_is_warned_of_as_soon_as_by_a_fixed_alert_and_the_warning_passes_with_it(poll):
    poll(5, 0.098)

    assert poll(3, 0.18).trip_likely
    assert not poll(400, 0.098).trip_likely


def test_a_lost_sensor_clears_no_verdict(poll):
    poll(300, 0.098)
    poll(60, 0.19)

    verdict = poll(7200, None)

    assert (verdict.state, verdict.changed, verdict.trip_likely) == ("no_data", True, True)


def test_first_readings_far_from_the_normal_are_a_mismatch_until_they_agree(poll):
    verdict = poll(100, 0.0098)
    assert verdict.mismatch
    assert "0.1 times" in verdict.why

    assert not poll(100, 0.098).mismatch


def test_a_probe_that_comes_loose_is_a_mismatch_and_clears_no_warning(poll):
    poll(300, 0.098)
    poll(60, 0.19)

    verdict = poll(3 * 3600, 0.008)

    assert (verdict.mismatch, verdict.changed, verdict.trip_likely) == (True, True, True)
    assert not poll(60, 0.19).mismatch


def test_a_step_is_the_mean_of_its_running_readings():
    stepper = Stepper(4.0, "mean", running_speed=100)
    readings = [(1000, 9.0), (0, 0.0), (1000, 1.0), (None, None), (2000, 3.0)]

    steps = [stepper.add(second, *reading) for second, reading in enumerate(readings)]

    assert steps == [Step(1000, 9.0, 0), None, None, None, Step(1500, 2.0, 0)]


@given(st.lists(st.floats(-0.15, 0.15), min_size=2, max_size=50))
def test_each_round_of_a_log_ends_one_step_though_it_is_early_or_late(lateness):
    stepper = Stepper(1.0, "last", running_speed=100)

    steps = [stepper.add(round_ + late, 1000, 1.0) for round_, late in enumerate(lateness)]

    assert steps == [Step(1000, 1.0, 0)] * len(lateness)


reading = st.none() | st.floats(-1e6, 1e6) | st.floats(0.05, 0.3)


@given(st.lists(st.tuples(st.floats(0, 4000), st.none() | st.floats(0, 2e4) | st.just(14000.0), reading), max_size=80))
def test_any_readings_give_an_ordered_band_and_a_probability(demo, readings):
    judge, now_s = VibrationJudge(demo.vibration["vibration"], 0.22), 0.0
    for gap_s, speed, value in readings:
        now_s += gap_s
        if forecast := judge.update(now_s, speed, value).forecast:
            assert 0 <= forecast.trip_probability <= 1
            assert all(0 <= a <= b <= c for a, b, c in zip(forecast.low, forecast.median, forecast.high, strict=True))
