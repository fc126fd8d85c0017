import json
import shutil

import numpy as np
import pandas as pd
import pytest

from shaftwatch.errors import InputError
from shaftwatch.models.manifest import read_manifest
from shaftwatch.models.model import load_model
from shaftwatch_training.gaspath.diagnose import diagnose, open_model
from shaftwatch_training.gaspath.fit import fit
from shaftwatch_training.gaspath.options import FitOptions
from shaftwatch_training.gaspath.patterns import STEADY_SENSORS, TRANSIENT_SENSORS
from support.gas_path import ENGINE, ENGINE_FILE, STEADY_UNITS, fitted, history, severities, transients, units
from support.programs import DEMO_MODEL, train

FOULED = severities(compressor_flow=0.025)


def latest(frame, model=None):
    return diagnose(model or fitted().model, frame).latest


def test_a_healthy_engine_is_given_no_fault():
    rows = diagnose(fitted().model, history(1000)).rows
    assert (rows["state"] == "healthy").mean() > 0.97
    assert (rows["advisory"] == "").all()


def test_fouling_is_named_with_its_severity_and_a_remedy():
    found = latest(history(20, FOULED))
    (suspect,) = found.suspects
    assert found.finding == "compressor_flow"
    assert 2 < suspect.low_percent < 2.5 < suspect.high_percent < 3
    assert found.message.startswith("compressor flow down 2.")
    assert found.message.endswith("probability 0.99; consider a wash")


@pytest.mark.parametrize(
    ("faults", "finding"),
    [
        ({"compressor_turbine_efficiency": 0.04}, "compressor_efficiency or compressor_turbine_efficiency"),
        ({"combustor_efficiency": 0.04}, "combustor_efficiency or fuel_sensor"),
        ({"compressor_flow": 0.04, "compressor_efficiency": 0.015}, "compressor_flow and compressor_efficiency"),
        ({"compressor_flow": 0.1}, "compressor_flow"),
        ({"compressor_flow": 0.04, "free_turbine_flow": 0.04}, "unknown"),
        ({"compressor_flow": -0.04}, "unknown"),
    ],
)
def test_findings(faults, finding):
    assert latest(history(20, severities(**faults))).finding == finding


def test_early_fouling_does_not_pass_for_a_clogged_inlet():
    rows = diagnose(fitted().model, history(300, severities(compressor_flow=0.012, compressor_efficiency=0.003))).rows
    assert rows["finding"].str.contains("compressor_flow").mean() > 0.95


@pytest.mark.parametrize(("sensor", "bias"), [("t45", 0.02), ("p3", -0.02), ("fuel", -0.03), ("t3", -0.6)])
def test_a_biased_sensor_is_blamed_and_not_the_engine(sensor, bias):
    frame = history(20)
    found = latest(frame.assign(**{sensor: frame[sensor] * (1 + bias)}))
    assert found.finding == f"{sensor}_sensor"
    assert found.suspects[0].severity_percent == pytest.approx(100 * bias, abs=0.6)
    assert f"{sensor} reads {'high' if bias > 0 else 'low'} by" in found.message


def test_a_missing_sensor_is_left_out_and_said_to_be():
    found = latest(history(20, FOULED).drop(columns="t5"))
    assert (found.finding, found.missing) == ("compressor_flow", ["t5"])
    assert "judged without t5" in found.message


def test_rows_that_cannot_be_judged_say_why():
    frame = history(20)
    frame.loc[3, "speed"], frame.loc[5, "ambient_temperature"], frame.loc[7, "ambient_temperature"] = 0, np.nan, 320
    rows = diagnose(fitted().model, frame).rows
    assert rows["state"][[3, 5, 7]].tolist() == ["stopped", "no_reading", "outside"]
    assert latest(frame.assign(speed=0.0)) is None


def test_no_diagnosis_sees_a_later_row():
    frame = history(1100, np.linspace(0, 1, 1100)[:, None] * FOULED)
    whole, part = (diagnose(fitted().model, rows).rows for rows in (frame, frame[:1020]))
    pd.testing.assert_frame_equal(whole[:1020], part)


def test_fewer_sensors_separate_fewer_faults_and_the_fit_says_so_beforehand():
    def report(*sensors):
        words = [f"--sensor={name}" for name in sensors]
        return json.loads(train("gaspath", "fit", "--engine", ENGINE_FILE, *words, "--json").stdout)["separation"]

    six, two = report(*STEADY_SENSORS), report("p3", "t45")
    assert ["compressor_efficiency", "compressor_turbine_efficiency"] in six["groups"]
    assert ["free_turbine_flow"] in six["groups"]
    assert ["free_turbine_flow"] not in two["groups"]
    assert two["detectable"]["free_turbine_efficiency"] is None
    assert np.sum(six["matrix"], axis=1) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("load", ["speed", "power"])
def test_the_model_baseline_covers_conditions_that_the_history_never_saw(load):
    def frame(speed, ambient_k, faults=0.0):
        values = ENGINE.steady({"speed": speed, "ambient_temperature": ambient_k}, faults)
        noise = 1 + 0.004 * np.random.default_rng(0).standard_normal((len(speed), 6))
        readings = pd.DataFrame({name: values[name] for name in STEADY_SENSORS}) * noise * [1.02, 1, 0.99, 1, 1, 1.03]
        return readings.assign(**{load: values[load]}, ambient_temperature=ambient_k)

    given = units(load, "ambient_temperature", *STEADY_SENSORS)
    options = FitOptions(engine=ENGINE_FILE, baseline="model", load=load, units=given)
    model = fit(frame(np.full(400, 14400.0), 288.0), options).model
    assert model.spec.held == load
    assert latest(frame(np.full(10, 13000.0), 270.0), model).state == "healthy"
    worn = frame(np.full(10, 13000.0), 270.0, severities(compressor_turbine_flow=0.03))
    assert latest(worn, model).finding == "compressor_turbine_flow"


def test_glitches_in_the_healthy_history_do_not_blunt_the_model():
    frame = history(600)
    frame.loc[[5, 300], "p3"], frame.loc[50, "t5"], frame.loc[70, "ambient_temperature"] = 1e9, 1000, 999
    clean, dirty = (fit(rows, FitOptions()) for rows in (history(600), frame))
    assert np.diag(dirty.model.spec.covariance) == pytest.approx(np.diag(clean.model.spec.covariance), rel=0.15)
    assert "Left out 4 samples with wild readings." in dirty.notes


@pytest.mark.parametrize("severity", ["size", None])
def test_classes_are_learnt_from_labelled_records(severity):
    size = np.linspace(0.5, 2, 150)
    records = [
        history(600).assign(fault="Healthy"),
        history(150, size[:, None] * severities(compressor_flow=0.01), 1).assign(fault="Dirty", size=size),
        history(150, size[:, None] * severities(free_turbine_flow=0.01), 2).assign(fault="eroded", size=size),
        history(1).assign(fault="dirty + eroded"),
    ]
    model = fit(pd.concat(records, ignore_index=True), FitOptions(label="fault", severity=severity)).model
    found = latest(history(10, severities(compressor_flow=0.04), 3), model)
    assert found.finding == "dirty"
    assert found.suspects[0].severity_percent == pytest.approx(4 if severity else 4 * 1.8, rel=0.15)
    both = history(10, severities(compressor_flow=0.03, free_turbine_flow=0.03), 4)
    assert latest(both, model).finding == "dirty and eroded"


def test_recorded_transients_are_fitted_and_diagnosed_beside_the_steady_model(tmp_path):
    healthy, model = transients(np.zeros((20, 9))), tmp_path / "model"
    for number in range(20):  # a file each, with time counted from zero
        recording = healthy[15 * number : 15 * number + 15].assign(time=np.arange(15) / 2)
        recording.to_csv(tmp_path / f"{number}.csv", index=False)
    fitted().save(model)
    words = [f"--unit={unit}" for unit in units("fuel", "ambient_temperature", *TRANSIENT_SENSORS)]
    words += ["--transients", "--time-unit=s", "--engine", ENGINE_FILE, "--out", model]
    done = train("gaspath", "fit", *sorted(tmp_path.glob("*.csv")), *words)
    assert done.exit_code == 0, done.stderr

    faults = np.array([severities(), severities(free_turbine_flow=0.03), severities(compressor_turbine_flow=0.02)])
    transients(faults, seed=1).to_csv(tmp_path / "later.csv", index=False)
    done = train("gaspath", "diagnose", model, tmp_path / "later.csv", "--transients", "--json")
    findings = [each["finding"] for each in json.loads(done.stdout)["transients"]]
    assert findings == ["", "free_turbine_flow", "compressor_turbine_flow"]
    assert load_model(model).gas_path.spec == fitted().model.spec


def test_transients_are_found_in_a_continuous_log():
    def log(changes, seed, bias=0.0):
        random = np.random.default_rng(seed)
        fuel = np.repeat(np.resize([0.12, 0.2], changes + 1), 300)
        speed = pd.Series(fuel**0.2).ewm(halflife=1.5).mean() * (1 + 0.003 * random.standard_normal(len(fuel)))
        t5 = 900 * fuel**0.1 * (1 + bias + 0.003 * random.standard_normal(len(fuel)))
        time = pd.date_range("2025-01-01", periods=len(fuel), freq="s")
        return pd.DataFrame({"time": time, "fuel": fuel, "speed": speed, "t5": t5})

    model = fit(log(20, 0), FitOptions(transients=True)).model
    rows = diagnose(model, log(3, 1, bias=0.02)).rows
    assert rows["finding"].tolist() == ["t5_sensor"] * 3
    assert rows["row"].tolist() == pytest.approx([301, 601, 901], abs=1)


def test_the_commands_take_a_plants_own_names_and_units(tmp_path):
    def export(frame, name):
        columns = {"N1 [rpm]": frame["speed"], "Inlet [degC]": frame["ambient_temperature"] - 273.15}
        columns |= {"CDP [barg]": frame["p3"] / 1e5 - 1.01325, "EGT [degF]": frame["t45"] * 1.8 - 459.67}
        pd.DataFrame(columns | {"Gas": frame["fuel"] * 3600}).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    signals = "--load speed=N1 --condition ambient_temperature=Inlet --sensor p3=CDP --sensor t45=EGT --sensor fuel=Gas"
    words = ["gaspath", "fit", export(history(500), "healthy.csv"), "--engine", ENGINE_FILE, *signals.split()]
    assert "--unit fuel=kg/h" in train(*words).stderr
    assert "Cannot be told apart" in train(*words, "--unit", "fuel=kg/h", "--out", tmp_path / "model").stdout
    later = export(history(40, FOULED, 1), "later.csv")
    done = train("gaspath", "diagnose", tmp_path / "model", later, "--out", tmp_path / "rows.csv")
    assert "raised  compressor flow down 2." in done.stdout
    assert pd.read_csv(tmp_path / "rows.csv")["severity"].iloc[-1] == pytest.approx(2.5, abs=0.4)
    assert train("gaspath", "diagnose", tmp_path / "model", later, "--out", later).exit_code == 2


def test_names_are_found_as_people_write_them():
    frame = history(200).rename(columns={"ambient_temperature": "Ambient Temperature", "fuel": "Fuel flow", "t3": "T3"})
    model = fit(frame, FitOptions()).model
    assert {signal.name for signal in model.spec.signals} == set(history(1))
    assert latest(history(10), model).missing == []


def test_a_fit_is_repeatable_and_keeps_the_folders_other_parts(tmp_path):
    for name in ("a", "b"):
        fit(history(200), FitOptions()).save(shutil.copytree(DEMO_MODEL, tmp_path / name))
    assert [part.kind for part in read_manifest(tmp_path / "a").parts] == ["gaspath", "vibration"]
    assert all(path.read_bytes() == (tmp_path / "b" / path.name).read_bytes() for path in (tmp_path / "a").iterdir())


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda rows: rows[:50], {}, "50 usable healthy samples"),
        (lambda rows: rows.drop(columns="speed").rename(columns={"fuel": "gas"}), {}, "--load"),
        (lambda rows: rows.assign(speed=0.0), {}, "never above zero"),
        (lambda rows: rows.assign(t3=600.0), {}, "t3 never changes"),
        (lambda rows: rows.assign(t3=rows["t3"] - 650), {}, "--unit t3=UNIT"),
        (lambda rows: rows, {"sensors": ("t9",)}, "no column of numbers named"),
        (lambda rows: rows, {"sensors": ("t3", "T3")}, "given twice"),
        (lambda rows: rows, {"units": ("t9=K",)}, "names no signal"),
        (lambda rows: rows, {"baseline": "model"}, "--engine"),
        (lambda rows: rows.assign(oil=1.0), {"engine": ENGINE_FILE, "sensors": ("oil",)}, "--sensor NAME=oil"),
        (lambda rows: rows, {"engine": ENGINE_FILE, "units": (*STEADY_UNITS, "t5=degC")}, "--unit t5=K"),
        (lambda rows: rows.assign(fault=["worn"] * 5 + ["ok"] * 195), {"label": "fault"}, "'worn' has . usable"),
        (lambda rows: rows.assign(fault="good"), {"label": "fault"}, "--healthy"),
        (lambda rows: rows, {"transients": True}, "usable healthy transients"),
    ],
)
def test_a_fit_that_cannot_work_is_refused_with_its_cause(change, options, cause):
    with pytest.raises(InputError, match=cause):
        fit(change(history(200)), FitOptions(**options))


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("gaspath-steady.json", lambda spec: spec | {"covariance": [[1.0, 0], [0, 1]]}, "does not fit its JSON"),
        ("gaspath-steady.json", lambda spec: spec | {"pairs": [[0, 99]]}, "does not fit its JSON"),
        ("gaspath-steady.json", lambda spec: spec | {"pool": 0}, "damaged"),
        ("manifest.json", lambda top: top | {"parts": [top["parts"][0] | {"version": 2}]}, "Upgrade"),
    ],
)
def test_a_damaged_or_newer_part_is_refused(tmp_path, name, damage, cause):
    fitted().save(tmp_path)
    (tmp_path / name).write_text(json.dumps(damage(json.loads((tmp_path / name).read_text()))))
    with pytest.raises(InputError, match=cause):
        open_model(tmp_path)


@pytest.mark.parametrize("reading", ["Bad", 0.0])
def test_a_dead_sensor_is_named_as_the_cause_of_a_failed_fit(reading):
    with pytest.raises(InputError, match="t5 never changes or has no good reading"):
        fit(history(200).assign(t5=reading), FitOptions(engine=ENGINE_FILE, units=STEADY_UNITS))


def test_a_lost_sensor_is_not_blamed_for_what_the_others_show():
    rows = history(100, severities(free_turbine_flow=0.01, free_turbine_efficiency=0.05)).drop(columns="t5")
    findings = " ".join(diagnose(fitted().model, pd.concat([rows, history(1000).drop(columns="t5")])).rows["finding"])
    assert "free_turbine" in findings
    assert "t5_sensor" not in findings


def test_diagnose_reads_a_folder_and_never_writes_over_the_model(tmp_path):
    model, exports = tmp_path / "model", tmp_path / "exports"
    fitted().save(model)
    exports.mkdir()
    history(20).to_csv(exports / "today.csv", index=False)
    assert train("gaspath", "diagnose", model, exports, "--out", tmp_path / "rows.csv").exit_code == 0
    assert train("gaspath", "diagnose", model, exports, "--out", model / "manifest.json").exit_code == 2
    assert open_model(model).spec == fitted().model.spec
