"""Long tables, and tags sampled at their own moments."""

import numpy as np
import pandas as pd
import pytest

from shaftwatch_training.history import read_history
from support.exports import assert_same, clean, long_form, notes, read, refusal, save, seconds

CLEAN = clean()
LONG = long_form(CLEAN)
COARSE = CLEAN.assign(speed=np.repeat([3000, 0, 2900, 3000], 30), vibration=CLEAN.vibration.round(3))
COARSE.loc[30:59, "vibration"] = 0
COARSE.loc[119, "vibration"] = 0.2


def on_change(frame):
    rows = long_form(frame)
    return rows[rows.groupby("tag").value.diff() != 0]


def delayed(rows, tag, by):
    time = rows.time + pd.to_timedelta((rows.tag == tag) * by, unit="s")
    return rows.assign(time=time).sort_values("time", kind="stable")


def sparse(rows):
    return rows.pivot(index="time", columns="tag", values="value").reset_index()


def side_by_side(frame):
    speed, vibration = frame[["time", "speed"]], frame[["time", "vibration"]]
    return pd.concat([speed, pd.DataFrame({"": []}), vibration], axis=1)


FORMS = {
    "by time": LONG,
    "by tag": LONG.sort_values("tag", kind="stable"),
    "newest first": LONG[::-1],
    "other names": LONG.set_axis(["TagName", "DateTime", "Val"], axis=1).assign(Description="a probe"),
    "unknown names": LONG.set_axis(["Messstelle", "Zeit", "Messwert"], axis=1),
    "plant tags": LONG.replace({"speed": "GT1.ShaftSpeed", "vibration": "GT1.BRG1_VIB"}),
    "with units": LONG.replace({"speed": "ST1", "vibration": "VT1"}).assign(Units=["RPM", "mm"] * 60 * 2),
    "no header": LONG.to_csv(index=False, header=False),
    "export details": "Report,Trend\nStart,2024-01-11 22:00\n" + LONG.to_csv(index=False),
    "decimal comma": LONG.to_csv(index=False, sep=";", decimal=","),
    "a tag of words": pd.concat([LONG, long_form(CLEAN[["time"]].assign(mode="Auto"))]),
    "parquet": LONG.astype({"tag": "category"}).to_parquet(),
    "side by side": side_by_side(CLEAN),
    "side by side under tag names": "speed,,,vibration,\nTime,Value,,Time,Value\n"
    + side_by_side(CLEAN).to_csv(index=False, header=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_wide_result(tmp_path, form):
    assert_same(read(tmp_path, FORMS[form]), CLEAN)


@pytest.mark.parametrize("header", [None, ["Timestamp", "Value"]])
def test_a_file_for_each_tag(tmp_path, header):
    for name in ("speed", "vibration"):
        save(tmp_path, CLEAN[["time", name]].to_csv(index=False, header=header or True), f"{name}.csv")

    assert_same(read_history(tmp_path), CLEAN)


@pytest.mark.parametrize("shape", [pd.DataFrame, sparse])
def test_tags_logged_on_change_give_every_scan(tmp_path, shape):
    assert_same(read(tmp_path, shape(on_change(COARSE))), COARSE)


@pytest.mark.parametrize("shape", [pd.DataFrame, sparse])
@pytest.mark.parametrize("tag", ["speed", "vibration"])
def test_a_row_is_stamped_when_its_last_tag_came_in(tmp_path, shape, tag):
    history = read(tmp_path, shape(delayed(LONG, tag, 7)))

    assert_same(history, CLEAN.assign(time=CLEAN.time + pd.Timedelta(seconds=7)))


def test_a_fine_sensor_logged_on_change_gives_the_scans_of_a_stop(tmp_path):
    frame = clean(400)
    frame.loc[300:330, ["speed", "vibration"]] = 0, 0.001

    assert_same(read(tmp_path, on_change(frame)), frame)


def test_an_outage_during_a_stop_stays_a_gap(tmp_path):
    frame = clean(400)
    frame.loc[300:330, ["speed", "vibration"]] = 0, 0.001
    frame = frame.drop(range(303, 350))

    assert_same(read(tmp_path, long_form(frame)), frame)


def test_a_slower_tag_is_held_and_never_filled_backwards(tmp_path):
    rows = LONG[(LONG.tag == "vibration") | (LONG.index % 8 == 4)]

    assert_same(read(tmp_path, rows), CLEAN.assign(speed=CLEAN.speed.where(CLEAN.index % 4 == 2).ffill()))


def test_a_faster_speed_adds_no_rows(tmp_path):
    assert_same(read(tmp_path, LONG[(LONG.tag == "speed") | (LONG.index % 14 == 1)]), CLEAN[::7])


def test_a_bad_sample_ends_the_hold(tmp_path):
    lost = pd.DataFrame({"tag": ["speed"], "time": [CLEAN.time[10]], "value": [3000], "quality": ["Bad"]})

    history = read(tmp_path, pd.concat([on_change(COARSE).assign(quality="Good"), lost]))

    assert_same(history, COARSE.assign(speed=COARSE.speed.mask(COARSE.index.isin(range(10, 30)))))


def test_a_periodic_tag_that_falls_silent_is_lost(tmp_path):
    rows = LONG[(LONG.tag == "speed") | (LONG.time <= CLEAN.time[60])]

    history = read(tmp_path, rows)

    assert np.isnan(history.vibration["vibration"][62:]).all()
    assert len(history.time_s) == 120
    assert "--hold" in notes(history)
    assert np.isfinite(read(tmp_path, rows, hold=5 * 3600).vibration["vibration"]).sum() == 71


def test_an_outage_of_all_tags_stays_a_gap(tmp_path):
    frame = CLEAN.drop([5, 6, 7, *range(50, 90)])

    assert_same(read(tmp_path, long_form(frame)), frame)


def test_empty_cells_of_a_dead_sensor_are_not_held(tmp_path):
    frame = CLEAN.assign(vibration=CLEAN.vibration.mask(CLEAN.index > 9))

    assert_same(read(tmp_path, frame), frame)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("quality", "Good", "Bad"),
        ("Quality", "GoodLocalOverride", "Uncertain"),
        ("OPCQuality", 192, 0),
        ("StatusCode", 0, 0x80050000),
        ("status", 0, -246),
        ("Status", "OK", "Comm Fail"),
        ("Questionable", False, True),
        ("IsGood", 1, 0),
    ],
)
def test_quality_codes(tmp_path, name, good, bad):
    expected = CLEAN.assign(vibration=CLEAN.vibration.mask(CLEAN.index == 3))

    assert_same(read(tmp_path, LONG.assign(**{name: np.where(LONG.index == 7, bad, good)})), expected)
    assert_same(read(tmp_path, CLEAN.assign(**{f"vibration {name}": np.where(CLEAN.index == 3, bad, good)})), expected)


def test_quality_codes_that_could_go_either_way_are_asked_about(tmp_path):
    rows = LONG.assign(quality=(LONG.index == 7).astype(int))

    assert "'0', '1'" in refusal(tmp_path, rows)
    assert np.isnan(read(tmp_path, rows, good_quality=("0",)).vibration["vibration"]).sum() == 1


def test_an_alarm_status_drops_no_reading(tmp_path):
    assert_same(read(tmp_path, CLEAN.assign(status=["OK", "ALARM", "Fault"] * 40)), CLEAN)


def jittered():
    jitter = pd.to_timedelta(np.random.default_rng(1).integers(0, 60, len(LONG)), unit="s")
    return LONG.assign(time=LONG.time + jitter).sort_values("time")


CUT = {
    "wide with clashes": pd.concat([CLEAN, clean(seed=1)[40:43]]).sort_values("time", kind="stable"),
    "long": LONG,
    "on change": on_change(COARSE),
    "sparse": sparse(delayed(LONG, "speed", 900)),
    "jittered": jittered(),
}


@pytest.mark.parametrize("form", CUT)
def test_a_file_cut_short_gives_the_same_earlier_rows(form):
    rows = CUT[form]
    whole = read_history(rows)

    for cut in range(12, len(rows), 3):
        early = read_history(rows[:cut])
        # Tags logged on change do not show whether the last scan is complete.
        done = len(early.time_s) - (form == "on change")
        assert early.time_s[-1] >= seconds(rows.time)[cut - 1] - 3700
        np.testing.assert_array_equal(early.time_s[:done], whole.time_s[:done])
        np.testing.assert_array_equal(early.speed[:done], whole.speed[:done])
        np.testing.assert_array_equal(early.vibration["vibration"][:done], whole.vibration["vibration"][:done])


def test_no_row_holds_a_later_sample():
    rows = jittered()
    stamped = rows.assign(value=seconds(rows.time))  # each value is the time at which it was measured

    history = read_history(stamped)

    assert len(history.time_s) == 120
    assert (history.speed <= history.time_s).all()
    assert (history.vibration["vibration"] <= history.time_s).all()
