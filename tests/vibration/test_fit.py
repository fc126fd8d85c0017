import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.models.manifest import ModelError
from shaftwatch.models.model import load_model
from shaftwatch_training.vibration import channel
from support.histories import NOTICE, fitted, frame, replayed, simulated, steady
from support.programs import DEMO_MODEL, train


def normal_of(fit, speed=14000):
    return fit.channels["vibration"].spec.normal.band(speed)[1]


def quick(history, **options):
    return fitted(history, predictor="arx", **options)


def test_fit_then_replay_from_the_command_line_is_repeatable(tmp_path):
    simulated(days=10).to_csv(tmp_path / "history.csv", index=False)
    simulated("bearing", days=6, seed=1, fault_days=3).to_csv(tmp_path / "later.csv", index=False)
    for name in ("a", "b"):
        done = train("fit", tmp_path / "history.csv", "--trip", 0.22, "--out", tmp_path / name, "--json")
        assert done.exit_code == 0, done.output
    assert train("replay", tmp_path / "a", tmp_path / "later.csv", "--out", tmp_path / "rows.csv").exit_code == 0

    ranking = json.loads(done.stdout)["channels"]["vibration"]["ranking"]
    kinds = {row["name"].split(",")[0] for row in ranking}
    assert kinds == {"Jordan", "Elman", "fully connected", "FIR", "ARX", "ARMAX", "repeat the last value"}
    assert [row["error"] < 1 for row in ranking if row["chosen"]] == [True]
    for part in [*(tmp_path / "a").glob("*.json"), *(tmp_path / "a").glob("*.onnx")]:
        assert part.read_bytes() == (tmp_path / "b" / part.name).read_bytes()
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert len(rows) == 6 * 48
    assert list(rows.level.drop_duplicates()) == ["normal", "advisory", "warning", "danger", "stopped"]


@pytest.mark.parametrize("predictor", ["arx", "jordan", "elman", "fcrnn"])
def test_sixty_rows_give_a_model_that_warns(predictor):
    model = fitted(frame(steady(60)), predictor=predictor).model
    rows = replayed(model, frame(np.r_[steady(300, seed=1), np.linspace(0.1, 0.2, 40)]))

    assert (rows.level[:300] == "normal").all()
    assert rows.level.iloc[-1] == "warning"


def test_an_export_that_onnxruntime_disagrees_with_is_refused(monkeypatch):
    export = channel.forecaster_graph

    def faulty(network, *rest):
        return export(replace(network, weights=0.5 * network.weights), *rest)

    monkeypatch.setattr(channel, "forecaster_graph", faulty)
    with pytest.raises(ShaftwatchError, match="onnxruntime disagrees"):
        fitted(frame(steady(100)))


@pytest.mark.parametrize(
    ("history", "options", "message"),
    [
        (frame(steady(59)), {}, "59 usable rows .* needs 60"),
        (frame(steady(100), speed=0.0), {}, "never above zero"),
        (frame(steady(100, level=100)), {}, "same unit"),
        (frame(steady(100)), {"trip": 220}, "same unit"),
        (frame(steady(100)), {"trip": {"turbine": 0.22}}, "the channels are vibration"),
        (frame(steady(100)), {"step_s": 600}, "leak"),
        (frame(steady(100)), {"horizon_s": 60}, "--horizon"),
        (frame(steady(100)), {"healthy": ("2020-01-01..2020-02-01",)}, "--healthy"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_the_cause(history, options, message):
    with pytest.raises(InputError, match=message):
        quick(history, **options)


def test_faults_and_trips_in_the_history_do_not_pollute_the_normal():
    fault = np.r_[np.linspace(0.1, 0.25, 200), np.zeros(20)]
    values = np.r_[steady(400), fault, steady(200, seed=1), fault]
    fit = quick(frame(values, np.where(values > 0, 14000, 0)))

    assert normal_of(fit) == pytest.approx(0.1, rel=0.02)
    assert replayed(fit.model, frame(np.r_[steady(50), steady(60, 0.115)])).level.iloc[-1] == "advisory"


def test_a_refit_keeps_the_commissioned_normal_unless_healthy_dates_are_named(tmp_path):
    quick(frame(steady(200))).save(tmp_path)
    drifted = frame(np.r_[steady(100), steady(400, 0.125)])

    assert normal_of(quick(drifted)) == pytest.approx(0.125, rel=0.02)
    assert normal_of(quick(drifted, previous=tmp_path)) == pytest.approx(0.1, rel=0.02)
    assert normal_of(quick(drifted, healthy=("..2025-01-02",))) == pytest.approx(0.1, rel=0.02)
    assert normal_of(quick(drifted, exclude=("2025-01-03..",))) == pytest.approx(0.1, rel=0.02)
    assert normal_of(quick(drifted, previous=tmp_path, healthy=("2025-01-05..",))) == pytest.approx(0.125, rel=0.02)


def test_a_rebaseline_in_the_gateways_export_overrides_the_previous_normal(tmp_path):
    quick(frame(steady(200))).save(tmp_path)
    export = frame(np.r_[steady(400), steady(100, 0.125)])
    export.loc[400:430, "rebaseline:vibration"] = 1

    assert normal_of(quick(export, previous=tmp_path)) == pytest.approx(0.125, rel=0.02)


def test_accepting_more_false_alarms_lowers_the_thresholds():
    history = frame(steady(2000, noise=0.15))
    strict, lax = (quick(history, false_alarms_a_year=rate).channels["vibration"].spec for rate in (0.1, 100))

    assert lax.thresholds.windows[0] < 0.8 * strict.thresholds.windows[0]


def test_a_coarse_sensor_with_zeros_and_gaps_raises_no_alarm():
    def flights(seed):
        speed = np.tile(np.r_[np.zeros(30), np.full(100, 26.0), np.linspace(26, 92, 200), np.full(200, 92.0)], 3)
        shake = speed / 600 + 0.012 * np.random.default_rng(seed).standard_normal(len(speed)) * (speed > 0)
        return frame(np.round(shake.clip(0) * 32) / 32, speed, "1s").drop(index=range(700, 760))

    rows = replayed(quick(flights(0), trip=0.45, horizon_s=30).model, flights(1))

    assert not rows.level.isin(NOTICE).any()
    assert (rows.level[rows.speed > 20] == "normal").mean() > 0.95


def test_several_channels_have_their_own_limits_and_longer_steps_are_means():
    history = frame(steady(900), period="10min").rename(columns={"vibration": "drive end [mm]"})
    history["free end [mm]"] = steady(900, 0.2, seed=1)
    fit = quick(history, trip={"": 0.22, "free end": 0.5}, step_s=1800)
    history.loc[800:, "free end [mm]"] = 0.26
    rows = replayed(fit.model, history)

    assert [(each.spec.trip, each.spec.aggregate) for each in fit.channels.values()] == [(0.22, "mean"), (0.5, "mean")]
    assert len(rows) == 2 * 300
    assert rows.groupby("channel")["level"].last().to_dict() == {"drive end": "normal", "free end": "advisory"}


def test_a_taught_period_is_recognised_and_survives_a_refit_and_the_rest_is_not_forgotten(tmp_path):
    healthy, model = frame(steady(300)), tmp_path / "model"
    quick(healthy).save(model)
    episode = frame(np.r_[steady(96), np.linspace(0.1, 0.125, 96), steady(96, 0.125)])
    episode.to_csv(tmp_path / "episode.csv", index=False)
    assert "faulty" not in set(replayed(load_model(model), episode).condition)

    done = train("teach", model, tmp_path / "episode.csv", "--period", "2025-01-05..", "--label", "faulty")

    assert done.exit_code == 0, done.output
    for taught in (load_model(model), quick(healthy, previous=model).model):
        conditions = replayed(taught, episode).condition
        assert (conditions[:96] == "normal").all()
        assert (conditions[192:] == "faulty").mean() > 0.9


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("manifest.json", lambda text: text.replace(b'"format": 1', b'"format": 2'), "Upgrade"),
        ("manifest.json", lambda text: text.replace(b'"vibration-1.json"', b'"../vibration-1.json"'), "damaged"),
        ("vibration-1.json", lambda text: text[:100], "damaged"),
        ("vibration-1.json", lambda text: text.replace(b'"output_taps": ', b'"output_taps": 1'), "belong together"),
        ("forecaster-1.onnx", lambda text: text[:100], "not a usable ONNX"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(tmp_path, name, damage, message):
    for path in DEMO_MODEL.iterdir():
        (tmp_path / path.name).write_bytes(damage(path.read_bytes()) if path.name == name else path.read_bytes())

    with pytest.raises(ModelError, match=message):
        load_model(tmp_path)
