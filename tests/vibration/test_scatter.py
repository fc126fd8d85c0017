"""A model whose history was smooth, as a historian's averages are, meets live readings that are not."""

import math
import random
from itertools import groupby

import pytest

from shaftwatch.monitor.vibration.judge import VibrationJudge
from shaftwatch.monitor.vibration.scatter import Scatter

POLL_S, DAY_S = 5, 86400


@pytest.fixture
def poll(demo):
    judge, noise = VibrationJudge(demo.vibration["vibration"], 0.22), random.Random(0)
    now_s, wobble = 0, 0.0

    def poll(seconds, value, sigma, kept=0.0):
        nonlocal now_s, wobble
        verdicts = []
        for _ in range(seconds // POLL_S):
            now_s, wobble = now_s + POLL_S, kept * wobble + math.sqrt(1 - kept**2) * noise.gauss(0, sigma)
            verdicts.append(judge.update(now_s, 14000.0, value * math.exp(wobble)))
        return verdicts

    return poll


@pytest.mark.parametrize(("sigma", "kept"), [(0.1, 0.92), (0.13, 0.0)], ids=["damped", "white"])
def test_noisy_readings_around_the_normal_raise_nothing(poll, sigma, kept):
    assert not any(verdict.changed or verdict.trip_likely for verdict in poll(10 * DAY_S, 0.098, sigma, kept))


def test_a_small_lasting_rise_is_still_found_under_the_noise(poll):
    poll(DAY_S, 0.098, 0.1, 0.92)

    assert poll(DAY_S // 2, 0.114, 0.1, 0.92)[-1].changed


def test_no_noise_hides_a_jump_to_where_a_fixed_alert_would_stand(poll):
    assert not poll(DAY_S, 0.085, 0.15)[-1].changed

    assert poll(30, 0.17, 0.0)[-1].trip_likely


def test_a_changed_channel_whose_peaks_come_near_the_limit_is_warned_of_once(poll):
    poll(DAY_S, 0.098, 0.1, 0.92)
    assert poll(DAY_S, 0.114, 0.1, 0.92)[-1].changed

    verdicts = poll(DAY_S, 0.135, 0.1, 0.92)

    assert sum(on for on, _ in groupby(verdict.trip_likely for verdict in verdicts)) == 1


def test_a_quiet_channel_keeps_its_fitted_threshold(poll):
    poll(DAY_S, 0.098, 0.02)

    assert poll(60, 0.13, 0.0)[-1].changed


def test_drifts_jumps_and_spikes_are_not_scatter():
    scatter, noise = Scatter(), random.Random(0)
    for minute in range(240):
        scatter.add(60 * minute, noise.gauss(0, 0.05) + minute / 500 + (minute > 120) + (minute % 50 == 0))

    assert scatter.sigma == pytest.approx(0.05, rel=0.25)
