import random

import pytest

from shaftwatch.config.machines import Channel, Machine, Speed
from shaftwatch.field.frozen import FreezeWatch
from shaftwatch.readings import Quality, Reading


def noise(seconds, level=0.12, spread=0.002, step=0.0001):
    dice = random.Random(1)
    return [round(dice.gauss(level, spread) / step) * step for _ in range(seconds)]


def accused(values, speeds=None, **keys):
    """The seconds at which the channel is called frozen."""
    channel = Channel(bus="skid", register=0, trip=0.22, **{"scale": 0.0001, **keys})
    watch = FreezeWatch(Machine(speed=speeds and Speed(bus="rack", register=0), vibration={"a": channel}))
    seconds = []
    for second, value in enumerate(values):
        if speeds:
            watch.screen(second, {"speed": Reading(speeds[second])})
        reading = watch.screen(second, {"a": Reading(value)})["a"]
        if reading.quality is Quality.FROZEN:
            assert reading.value is None
            seconds.append(second)
    return seconds


@pytest.mark.parametrize("speeds", [[14000] * 800, None])
def test_a_lively_sensor_that_stops_moving_is_noticed_until_it_moves_again(speeds):
    assert accused(noise(300) + [0.1234] * 400 + noise(100), speeds) == list(range(360, 700))


def test_a_sensor_that_freezes_at_zero_on_a_running_machine_is_noticed():
    assert accused(noise(300) + [0.0] * 100, [14000] * 400)


def test_a_sensor_that_never_moved_is_noticed_once_it_ignores_a_change_of_speed():
    assert accused([0.1234] * 2000, [10000] * 1000 + [14000] * 1000)[0] == 1000


@pytest.mark.parametrize(
    "values",
    [
        [0.12] * 9000,
        noise(3000, level=0.125, step=0.01) + [0.12] * 6000,
        [second**1.5 // 1 * 0.0001 for second in range(100)] + [0.1] * 8900,
        [value for value in noise(90) for _ in range(100)],
    ],
    ids=["steady", "flickers between two steps", "rises and settles", "updates slowly"],
)
def test_a_coarse_or_slow_sensor_is_not_accused(values):
    assert not accused(values, [14000] * 9000)


def test_a_coarse_sensor_need_not_follow_the_speed():
    assert not accused([0.05] * 2000, [10000] * 1000 + [14000] * 1000, scale=0.01)


@pytest.mark.parametrize("speeds", [[14000] * 300 + [0] * 5000, [14000] * 300 + [120] * 5000, None])
def test_a_stopped_machine_is_not_accused(speeds):
    assert not accused(noise(300) + [0.001] * 5000, speeds)


def test_a_site_can_set_the_time_or_switch_it_off():
    values = noise(300) + [0.1234] * 400

    assert accused(values, frozen_after=200)[0] == 500
    assert not accused(values, frozen_after=0)


def test_a_saturated_sensor_is_believed_for_long_enough_to_raise_its_alarm():
    assert accused(noise(300) + [0.5] * 400, delay=100)[0] == 500
