"""Choosing the columns, and what is noticed about their values."""

import re
import subprocess
import sys

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from shaftwatch.spreadsheet import as_cell, from_cell
from shaftwatch_training.commands._history import history_options
from shaftwatch_training.history import ReadOptions, read_history, write_csv
from support.exports import assert_same, clean, notes, read, refusal


def with_header(header):
    frame = clean()
    return pd.concat([frame, *[frame.vibration] * (header.count(",") - 2)], axis=1).set_axis(header.split(","), axis=1)


@pytest.mark.parametrize(
    ("header", "units"),
    [
        ("time,speed [rpm],compressor [mm],turbine [µm pk-pk],T3 [K]", {"compressor": "mm", "turbine": "um pk-pk"}),
        ("time,speed [rpm],vibration [mm],exhaust [mm/s RMS]", {"vibration": "mm", "exhaust": "mm/s rms"}),
        ("time,speed [rpm],load end [mm],pressure side [mm]", {"load end": "mm", "pressure side": "mm"}),
        ("Time,N1 (RPM),Vibration (DE),oil", {"Vibration (DE)": None}),
        ("stamp,speed_rpm,vib_mm_s,vib_alarm_limit,speed_setpoint", {"vib_mm_s": "mm/s"}),
        ("time,speed [rpm],bearing", {"bearing": None}),
        ("time,speed [rpm],probe [mil],casing expansion [mm]", {"probe": "mil"}),
    ],
)
def test_names_and_units_pick_the_channels(tmp_path, header, units):
    assert read(tmp_path, with_header(header)).units == {"speed": "rpm", **units}


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("time,speed,VT101,TT202", "Found: 'speed', 'VT101', 'TT202'. Name it with --vibration"),
        ("time,speed,vib_x,vib_y", "could be 'vib_x', 'vib_y'"),
        ("time,speed,vibration,vibration", "could be 'vibration #1', 'vibration #2'"),
        ("time,speed,oil_temp", "--vibration"),
        ("time,speed,T3 [K]", "--vibration"),
        ("time,hp_speed,vibration,lp_speed", "could be 'hp_speed', 'lp_speed'. Name it with --speed"),
    ],
)
def test_a_choice_that_names_leave_open_is_asked(tmp_path, header, expected):
    assert expected in refusal(tmp_path, with_header(header))


def test_told_channels_win_over_preferred_ones(tmp_path):
    frame = with_header("time,speed,A [mm],B [mm],C")

    assert list(read(tmp_path, frame, prefer=("c", "absent")).vibration) == ["c"]
    assert list(read(tmp_path, frame, prefer=("c",), vibration=("B [mm]",)).vibration) == ["B"]
    assert "no column or tag 'D' for --vibration" in refusal(tmp_path, frame, vibration=("D",))


def test_a_models_dead_channel_is_unknown_throughout(tmp_path):
    assert np.isnan(read(tmp_path, clean().assign(vibration=""), prefer=("vibration",)).vibration["vibration"]).all()


def test_a_hand_kept_log_keeps_its_period_and_has_its_slips_listed(tmp_path):
    frame = clean(300, period="2h")
    frame["time"] += pd.to_timedelta(np.random.default_rng(0).integers(-10, 25, 300), unit="min")
    frame["vibration"] = frame.vibration.round(3)
    frame.loc[[20, 90, 150, 200], "vibration"] = 1.2, 0.012, 0.21, 0.4  # the last is a real spike
    frame.loc[250, "speed"] = 300
    frame = frame.drop(range(5, 300, 16))

    history = read(tmp_path, frame)

    assert_same(history, frame)
    assert history.period_s == 7200
    assert [(slip.value, slip.likely) for slip in history.slips] == [
        (300, 3000),
        (1.2, 0.12),
        (0.012, 0.12),
        (0.21, 0.12),
    ]
    assert "is 1.2 at 2024-01-13" in notes(history)
    assert history.counts["Gaps"] >= 15


@pytest.mark.parametrize(("period", "spike"), [("10s", 1.2), ("30min", 1.45), ("30min", 0.21)])
def test_a_spike_in_logged_data_is_no_slip(tmp_path, period, spike):
    frame = clean(period=period)
    frame.loc[20, "vibration"] = spike

    assert read(tmp_path, frame).slips == []


def test_a_run_up_is_no_slip(tmp_path):
    frame = clean(period="2h")
    frame.loc[20:23, "speed"] = 0, 0, 0, 300

    assert read(tmp_path, frame).slips == []


def test_the_gateways_marks_of_a_new_normal_are_no_channel(tmp_path):
    frame = clean().rename(columns={"vibration": "fan vibration"})
    frame["rebaseline:fan vibration"] = np.where(frame.index.isin([50, 51]), "1", "")
    frame["clock"] = np.where(frame.index < 9, "estimated", "")

    history = read(tmp_path, frame)

    assert_same(history, clean())
    assert history.rebaselined_s == {"fan vibration": history.time_s[50]}


def drawn_through(real, period="30min", start=None):
    time = pd.date_range(start or real.time.iloc[0], real.time.iloc[-1], freq=period)
    at, known = time.as_unit("s").asi8, pd.DatetimeIndex(real.time).as_unit("s").asi8
    return pd.DataFrame({"time": time, **{name: np.interp(at, known, real[name]) for name in ("speed", "vibration")}})


@pytest.mark.parametrize("period", ["1h", "30min", "5min"])
@pytest.mark.parametrize("digits", ["%.4f", "%.6g", "%r"])
def test_interpolation_is_noticed_and_the_real_samples_recovered(tmp_path, period, digits):
    real = clean(period="2h").round({"vibration": 4})
    history = read(tmp_path, drawn_through(real, period).to_csv(index=False, float_format=lambda x: digits % float(x)))

    assert history.interpolated
    assert "interpolated between samples 2 h apart" in notes(history)
    assert_same(history.measured(), real)
    assert (history.measured().period_s, history.measured().interpolated) == (7200, False)


def test_samples_at_uneven_rows_are_recovered():
    real = clean(600).sample(150, random_state=0).sort_index()

    assert_same(read_history(drawn_through(real)).measured(), real)


def test_samples_that_fell_between_rows_are_noticed_but_not_made_up():
    history = read_history(drawn_through(clean(period="2h"), start="2024-01-11 22:07"))

    assert history.interpolated
    assert history.measured() is history


NOISE = np.random.default_rng(0).normal(size=3000)
RAMP = np.linspace(0, 1, 3000)
HONEST = {
    "constant": np.full(3000, 0.12),
    "coarse": np.round((0.5 + 0.02 * NOISE) * 32) / 32,
    "coarse and rising": np.round((1 + 90 * RAMP + 0.01 * NOISE) * 32) / 32,
    "rounded": (0.12 + 0.0007 * NOISE).round(3),
    "held": np.repeat(0.12 + 0.004 * NOISE[:750], 4),
    "smooth": 0.12 + 0.05 * np.sin(60 * RAMP),
    "smooth and rounded": (0.12 + 0.05 * np.sin(60 * RAMP)).round(4),
    "ramp": (0.1 + RAMP).round(5),
    "random walk": (1 + 0.002 * NOISE.cumsum()).round(3),
}


@pytest.mark.parametrize("sensor", HONEST)
def test_coarse_steady_and_smooth_sensors_are_not_accused(sensor):
    assert not read_history(clean(3000).assign(vibration=HONEST[sensor])).interpolated


def test_written_names_stay_text_and_read_back(tmp_path):
    frame = (
        clean(3).rename(columns={"vibration": "=1+1 [mm]"}).assign(note=["@x", 'a,"b"', None], drift=[-1, np.nan, 2])
    )

    write_csv(tmp_path / "out.csv", frame)

    written = pd.read_csv(tmp_path / "out.csv", keep_default_na=False, dtype=str)
    assert list(written) == ["time", "speed", "'=1+1 [mm]", "note", "drift"]
    assert (list(written.note), list(written.drift)) == (["'@x", 'a,"b"', ""], ["-1", "", "2"])
    assert list(read_history(tmp_path / "out.csv").vibration) == ["=1+1"]


@settings(derandomize=True)
@given(st.text("'=+-@\t\r a", max_size=5))
def test_no_cell_starts_a_formula_and_every_name_comes_back(name):
    assert not re.match(r"[\t\r]|\s*[=+@-]", as_cell(name))
    assert from_cell(as_cell(name)) == name


def test_the_options_reach_a_command_as_one_value():
    seen = []
    command = click.command()(history_options(lambda read_options: seen.append(read_options)))

    CliRunner().invoke(command, ["--vibration", "a", "--vibration", "b", "--date-order", "dmy", "--hold", "2h"])

    assert seen == [ReadOptions(vibration=("a", "b"), date_order="dmy", hold=7200)]


def test_the_options_import_nothing_heavy():
    code = (
        "import sys, shaftwatch_training.commands._history; sys.exit('pandas' in sys.modules or 'numpy' in sys.modules)"
    )

    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
