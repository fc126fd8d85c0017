import json
from dataclasses import replace

import numpy as np
import pytest

from shaftwatch_training.history import ReadOptions
from shaftwatch_training.reproduce.vibration_records import read_record, simulated_record
from shaftwatch_training.reproduce.vibration_study import FCRNN, split
from support.programs import train


def history_file(folder, rows, minutes=30, speed=None, vibration=None):
    random = np.random.default_rng(0)
    time = np.datetime64("2024-01-01T00:00:00") + np.arange(rows) * np.timedelta64(minutes, "m")
    speed = random.integers(13_600, 14_500, rows) if speed is None else np.broadcast_to(speed, rows)
    vibration = random.uniform(0.09, 0.11, rows).round(5) if vibration is None else np.broadcast_to(vibration, rows)
    path = folder / "history.csv"
    path.write_text("time,speed,vibration\n" + "".join(map("{},{},{}\n".format, time, speed, vibration)))
    return path, vibration


def test_interpolation_flatters_even_noise_but_not_the_causal_score():
    study = json.loads(train("reproduce", "vibration", "--json").stdout)

    measured, interpolated, _ = study["experiments"]
    assert "simulated" in study["source"]
    for source in "paper", "ours", "noise":
        assert interpolated[source]["all"] < 0.2 * measured[source]["all"]
    for source in "ours", "noise":
        assert interpolated[source]["causal"] > 0.8 * measured[source]["causal"]


def test_the_causal_score_does_not_see_the_sample_that_it_predicts():
    record = simulated_record(0)
    data = split(record, 4)
    network, index = data.fit(FCRNN, seed=0), len(record.speed) - 20
    changed = split(replace(record, vibration=record.vibration + (np.arange(len(record.speed)) >= index)), 4)
    row = 4 * index

    assert changed.ahead(network, 4)[row] == data.ahead(network, 4)[row]
    assert network.predict(changed.series)[row] != network.predict(data.series)[row]
    one_miss = data.series.y + (np.arange(len(data.series.y)) == row)
    assert data.causal_error(one_miss) > 0 == data.causal_error(data.series.y + np.roll(one_miss - data.series.y, 1))


def test_a_file_is_sampled_every_two_hours_without_its_stops(tmp_path):
    path, vibration = history_file(tmp_path, 600, speed=np.where(np.arange(600) < 560, 14_000, 0))

    record = read_record([path], ReadOptions(), None)

    assert record.step_s == 7200
    np.testing.assert_allclose(record.vibration, vibration[3:560:4])


def test_a_short_file_at_constant_speed_runs_at_its_own_period(tmp_path):
    path, _ = history_file(tmp_path, 150, minutes=1, speed=3000)

    result = train("reproduce", "vibration", path)

    assert result.exit_code == 0
    assert "150 running samples of vibration in history.csv" in result.stdout
    assert "6.66e-04" in result.stdout
    assert "nan" not in result.stdout


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ({"rows": 1}, [], "needs 100"),
        ({"rows": 300, "speed": 0}, [], "--speed"),
        ({"rows": 300}, ["--step", "1d"], "shorter --step"),
        ({"rows": 300, "vibration": 0.1}, [], "constant"),
    ],
)
def test_history_with_too_little_to_learn_is_refused(tmp_path, content, options, message):
    result = train("reproduce", "vibration", history_file(tmp_path, **content)[0], *options)

    assert result.exit_code == 2
    assert message in result.stderr
