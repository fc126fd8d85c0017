import csv
import json
from datetime import datetime

import numpy as np
import pytest

from shaftwatch.events import iso_time
from shaftwatch.monitor.baseline import Baseline
from shaftwatch.service.baselines import Change, write_changes
from shaftwatch_training.history import read_history
from support.agents import CHANNEL, SetClock, command


def exported(site, *words):
    done = command(site.config, "export", *words)
    assert done.exit_code == 0, done.output
    return list(csv.reader(done.stdout.splitlines()))


def test_the_export_is_wide_with_units_and_empty_where_the_sensor_was_lost(site):
    site.record([0.1234, None, 0.125])
    times = [iso_time(site.clock.start_s + second) for second in (1, 2, 3)]

    assert exported(site) == [
        ["time", "speed [rpm]", "compressor [mm]"],
        [times[0], "14000", "0.1234"],
        [times[1], "14000", ""],
        [times[2], "14000", "0.125"],
    ]


def test_a_long_history_comes_at_the_journals_period_and_a_recent_one_each_second(site):
    site.record(range(180))
    site.clock.elapsed_s += 8 * 3600
    since = iso_time(site.clock.wall_s())
    site.record(range(120))

    assert [row[2] for row in exported(site)[1:]] == ["59", "119", "179", "59", "119"]
    assert [row[2] for row in exported(site, "--value", "mean", "--until", since)[1:]] == ["29.5", "89.5", "149.5"]
    assert len(exported(site, "--since", since)[1:]) == 120


def test_training_reads_an_export_across_a_power_cut_with_the_clock_at_1970(site, tmp_path):
    values = np.random.default_rng(0).normal(0.1, 0.005, 400).round(4)
    site.record(values[:200].tolist())
    site.clock = SetClock(30.0, boot="second")
    site.record(values[200:].tolist())
    report = json.loads(command(site.config, "export", "--out", tmp_path / "history.csv", "--json").stdout)

    rows = exported(site)
    assert [row[3] for row in rows] == ["clock", *[""] * 200, *["estimated"] * 200]
    assert min(np.diff([datetime.fromisoformat(row[0]).timestamp() for row in rows[1:]])) == 1
    assert report["rows"] == 400
    history = read_history([tmp_path / "history.csv"])
    assert history.vibration["compressor"] == pytest.approx(values)


def test_a_name_that_looks_like_a_formula_stays_text(site):
    site.configure({"vibration": {"compressor": CHANNEL, '=HYPERLINK("x"),y': CHANNEL}})
    site.record([0.1])

    assert '\'=HYPERLINK("x"),y [mm]' in exported(site)[0]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["--machine", "GT-9"], 2, "one of: GT-1"),
        (["--json"], 2, "--out"),
        (["--rate", "poll", "--value", "mean"], 2, "--value"),
        (["--until", "2020-01-01"], 1, "no such history"),
    ],
)
def test_a_refusal_names_its_cause(site, words, status, cause):
    site.record([0.1])
    done = command(site.config, "export", *words)

    assert (done.exit_code, cause in done.stderr) == (status, True)


def test_an_export_with_nothing_to_write_spares_the_earlier_file(site, tmp_path):
    (tmp_path / "history.csv").write_text("earlier")

    assert command(site.config, "export", "--out", tmp_path / "history.csv").exit_code == 1
    assert (tmp_path / "history.csv").read_text() == "earlier"


def test_training_learns_of_a_rebaseline_from_the_export(site, tmp_path):
    site.record(np.random.default_rng(0).normal(0.1, 0.005, 300).tolist())
    start_s = site.clock.start_s + 200
    baseline = Baseline(start=start_s, end=start_s + 49, unit="mm", speed_unit="rpm", speeds=[14000], values=[0.1])
    write_changes(site.state_dir, "GT-1", [Change("ann", "overhaul", {"compressor": baseline})])
    command(site.config, "export", "--out", tmp_path / "history.csv")

    assert [row[3] for row in exported(site)] == ["rebaseline:compressor", *[""] * 199, *["1"] * 50, *[""] * 51]
    assert read_history([tmp_path / "history.csv"]).rebaselined_s == {"compressor": start_s}
