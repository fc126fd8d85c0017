import subprocess
import sys
from dataclasses import fields

import pandas as pd
import pytest

import shaftwatch_training as st
from shaftwatch.updates import signed
from shaftwatch_training.api.arguments import Reading
from shaftwatch_training.history import ReadOptions
from shaftwatch_training.signing import generate_keys
from support import gas_path
from support.histories import simulated
from support.programs import train


def test_fit_and_replay_give_what_the_commands_give(tmp_path):
    frame, later = simulated(days=2)[:80], simulated("bearing", days=4, fault_days=2)
    frame.to_csv(tmp_path / "a.csv", index=False)
    later.to_csv(tmp_path / "b.csv", index=False)
    train("fit", tmp_path / "a.csv", "--trip", 0.22, "--horizon", "5h", "--no-report", "--out", tmp_path / "model")
    train("replay", tmp_path / "model", tmp_path / "b.csv", "--out", tmp_path / "rows.csv")

    model = st.fit(frame.set_index("time"), trip=0.22, horizon=pd.Timedelta(hours=5), report=False)
    result = st.replay(model, later)

    assert model.files == st.load(tmp_path / "model").files
    written = pd.read_csv(tmp_path / "rows.csv", parse_dates=["time"])
    pd.testing.assert_frame_equal(result.rows, written, check_dtype=False)
    assert "SHUTDOWN_WARNING" in result.events.code.tolist()


def test_a_saved_model_loads_as_it_was(healthy_model, tmp_path):
    healthy_model.save(tmp_path / "GT-1")
    assert st.load(tmp_path / "GT-1").files == healthy_model.files
    assert "&lt;h2&gt;Fit to deploy" in st.load(tmp_path / "GT-1").report._repr_html_()


def test_replay_keeps_the_historys_time_zone(healthy_model):
    frame = simulated(days=1)
    rows = st.replay(healthy_model, frame, timezone="Europe/Oslo").rows
    assert rows.time.tolist() == frame.time.dt.tz_localize("Europe/Oslo").tolist()


def test_teaching_returns_a_new_model_that_knows_the_period(healthy_model):
    frame, before = simulated(days=3), dict(healthy_model.files)
    frame["vibration"] *= 1.9
    taught = st.teach(healthy_model, frame, period="2025-01-02..2025-01-03", label="normal")
    assert taught.summary["recognised_after"] > taught.summary["recognised_before"]
    assert healthy_model.files == before != taught.files


def test_a_gas_path_part_joins_a_model_and_diagnoses(healthy_model):
    both = st.fit_gas_path(gas_path.history(400), into=healthy_model, units=gas_path.STEADY_UNITS, pool=5)
    later = gas_path.history(30, seed=1)
    later["t5"] *= 1.04
    assert "t5" in st.diagnose(both, later).finding.iloc[-1]
    assert healthy_model.files.keys() < both.files.keys()
    assert "Gas-path diagnosis" in both.report.html
    with pytest.raises(st.InputError, match=r"^GT-1 has no such gas-path model"):
        st.diagnose(healthy_model, later)


def test_a_signed_model_verifies(healthy_model, tmp_path):
    generate_keys(tmp_path, "secret")
    out = tmp_path / "GT-1.swm"
    st.sign(healthy_model, key=tmp_path / "signing.key", machine="GT-1", sequence=7, out=out, passphrase="secret")
    release = signed.unpack(out.read_bytes(), signed.read_trusted_keys([tmp_path / "signing.pub"]))
    assert (release.sequence, release.files["manifest.json"]) == (7, healthy_model.files["manifest.json"])


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"predictor": "lstm"}, "must be one of"),
        ({"horizon": 10}, "a number with a unit"),
        ({"step": "0"}, "longer than zero"),
        ({"false_alarms": "few"}, "like 1/year"),
        ({"trip": "high"}, "must be a number"),
        ({"healthy": ("2025-01-01", "2025-01-20")}, "one range or two days"),
        ({"date_order": "day"}, "date_order"),
        ({"vibration": "nothing"}, "'nothing'"),
        ({"seed": -1}, "zero or more"),
    ],
)
def test_a_wrong_argument_is_named(wrong, message):
    with pytest.raises(st.InputError, match=message):
        st.fit(simulated(days=2), **{"trip": 0.22} | wrong)


def test_every_reading_option_is_an_argument_and_no_other_is():
    assert set(Reading.__annotations__) == {field.name for field in fields(ReadOptions)} - {"prefer", "prefer_speed"}
    with pytest.raises(TypeError, match="horizn"):
        st.fit(simulated(days=2), trip=0.22, horizn="5h")


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from shaftwatch_training.__main__ import commands; commands(['--help'], standalone_mode=False); "
        "sys.exit(' '.join({'numpy', 'pandas', 'jinja2', 'joblib'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
