"""What carries over from one command to the next, and what a command must not overwrite."""

import json
import shutil

import pandas as pd
import pytest

from shaftwatch.models.model import load_model
from support.histories import frame, steady
from support.programs import train

QUICK = "--trip", 0.22, "--predictor", "arx", "--no-report", "--json"


def two_channels(level=0.1):
    rows = frame(steady(100, level).round(4)).rename(columns={"vibration": "DE [mm]"})
    return rows.assign(**{"NDE [mm]": steady(100, level, seed=1).round(4)})


def saved(folder, rows, name="history.csv"):
    rows.to_csv(folder / name, index=False)
    return folder / name


def fit(folder, rows, *options):
    return train("fit", saved(folder, rows), *QUICK, "--out", folder / "model", *options)


def specs(folder):
    return {name: part.spec for name, part in load_model(folder / "model").vibration.items()}


def replay(model, folder, rows):
    done = train("replay", model, saved(folder, rows, "later.csv"), "--out", folder / "rows.csv")
    assert done.exit_code == 0, done.output
    return pd.read_csv(folder / "rows.csv")


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    assert fit(folder, two_channels(), "--false-alarms", "2/month").exit_code == 0
    return folder


@pytest.mark.parametrize("reading", ["Bad", 0, 0.0713])
def test_a_dead_channel_does_not_cost_the_others_their_model(tmp_path, reading):
    done = fit(tmp_path, two_channels().assign(**{"gear [mm]": reading}), "--trip", "gear=0.3")

    assert list(specs(tmp_path)) == ["DE", "NDE"]
    assert "no good reading: 'gear'" in done.stdout


def test_a_dead_channel_shows_in_the_verdict(tmp_path):
    path = saved(tmp_path, two_channels().assign(**{"NDE [mm]": "Bad"}))
    done = train("fit", path, "--trip", 0.22, "--predictor", "arx", "--out", tmp_path / "model")

    assert "There is no model of 'NDE'" in done.stdout.split("Verdict")[1]


@pytest.mark.parametrize("rows", [two_channels().assign(**{"NDE [mm]": "Bad"}), two_channels().iloc[:, :3]])
def test_a_refit_drops_a_channels_normal_only_if_told_to(tmp_path, earlier, rows):
    done = fit(tmp_path, rows, "--previous", earlier / "model")

    assert done.exit_code == 2
    assert "NDE is missing, never changes or has no good reading" in done.stderr
    assert fit(tmp_path, rows, "--previous", earlier / "model", "--vibration", "DE").exit_code == 0


def test_a_refit_keeps_each_normal_whatever_the_letter_case(tmp_path, earlier):
    fit(tmp_path, two_channels(0.11).rename(columns={"NDE [mm]": "nde [mm]"}), "--previous", earlier / "model")

    new, old = specs(tmp_path)["nde"], specs(earlier)["NDE"]
    assert (new.normal, new.thresholds, new.false_alarms_a_year) == (old.normal, old.thresholds, 24)


def test_a_refit_sets_new_thresholds_for_a_new_rate_of_false_alarms(tmp_path):
    rows = frame(steady(400, noise=0.1))
    fit(tmp_path, rows, "--false-alarms", "0.001/year")
    strict = specs(tmp_path)["vibration"]
    fit(tmp_path, rows, "--false-alarms", "100/year", "--previous", tmp_path / "model")

    lax = specs(tmp_path)["vibration"]
    assert lax.normal == strict.normal
    assert lax.thresholds.windows[0] < strict.thresholds.windows[0]


def test_a_trip_limit_may_name_its_channel_as_the_header_does(tmp_path):
    fit(tmp_path, two_channels(), "--trip", "NDE [mm]=0.25")

    assert [spec.trip for spec in specs(tmp_path).values()] == [0.22, 0.25]


def test_two_nameless_trip_limits_are_refused(tmp_path):
    done = fit(tmp_path, two_channels(), "--trip", 0.3)

    assert done.exit_code == 2
    assert "sets one limit twice" in done.stderr


def test_dates_that_hold_no_row_are_pointed_out(tmp_path):
    done = fit(tmp_path, two_channels(), "--exclude", "2015-01-01..2015-01-02", "--exclude", "..2025-01-01 03:00")

    notes = [note for note in json.loads(done.stdout)["notes"] if "holds no row" in note]
    assert notes == ["--exclude 2015-01-01..2015-01-02 holds no row of this history. Check its dates."]


def test_replay_takes_the_speed_that_the_fit_was_told(tmp_path):
    rows = two_channels().assign(N2=9000.0)
    fit(tmp_path, rows, "--speed", "n2")

    assert set(replay(tmp_path / "model", tmp_path, rows).speed) == {9000}
    assert set(replay(tmp_path / "model", tmp_path, rows.drop(columns="N2")).speed) == {14000}


def test_a_channel_that_the_files_lack_is_unknown_and_the_others_are_judged(tmp_path, earlier):
    rows = replay(earlier / "model", tmp_path, two_channels().drop(columns="NDE [mm]"))
    period = "--period", "2025-01-02..2025-01-03", "--label", "normal", "--channel", "de"
    taught = train("teach", shutil.copytree(earlier / "model", tmp_path / "model"), tmp_path / "later.csv", *period)

    assert rows.groupby("channel")["level"].agg(set).to_dict() == {"DE": {"normal"}, "NDE": {"unknown"}}
    assert taught.exit_code == 0


def test_replay_gives_readings_back_exactly_in_their_own_unit(tmp_path, earlier):
    history = two_channels(100).round({"DE [mm]": 1}).rename(columns=lambda name: name.replace("mm", "um"))

    assert list(replay(earlier / "model", tmp_path, history).query("channel == 'DE'").vibration) == list(
        history["DE [um]"]
    )


@pytest.mark.parametrize("name", ["rows.xlsx", "rows.csv.gz", "-"])
def test_csv_is_not_written_under_another_formats_name(tmp_path, earlier, name):
    done = train("replay", earlier / "model", earlier / "history.csv", "--out", tmp_path / name)

    assert (done.exit_code, list(tmp_path.iterdir())) == (2, [])


@pytest.mark.parametrize("out", [".", "report.html/model"])
def test_a_fit_leaves_someones_own_report_alone(tmp_path, earlier, out):
    (tmp_path / "report.html").write_text("Outage report")

    done = train("fit", earlier / "history.csv", "--trip", 0.22, "--out", tmp_path / out)

    assert done.exit_code == 2
    assert (tmp_path / "report.html").read_text() == "Outage report"
