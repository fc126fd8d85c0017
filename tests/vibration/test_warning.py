"""What the demo's model says about the simulated turbine."""

import numpy as np
import pandas as pd
import pytest

from shaftwatch.config.machines import machine_for_replay
from support.histories import NOTICE, TRIP, frame, replayed, simulated, steady


def first(rows, levels):
    return int(np.flatnonzero(rows.level.isin(levels))[0])


def episodes(flags):
    return int((flags & ~flags.shift(fill_value=False)).sum())


def test_a_healthy_year_with_starts_and_stops_is_quiet_and_its_band_is_honest(demo):
    rows = replayed(demo, simulated(days=365, seed=7))

    assert episodes(rows.level == "stopped") > 10
    assert not rows.level.isin(["warning", "danger"]).any()
    assert episodes(rows.level == "advisory") <= 2
    later = rows.vibration.shift(-20)
    scored = rows.forecast.notna() & (rows.level.shift(-20) == "normal")
    assert later.between(rows.forecast_low, rows.forecast_high)[scored].mean() == pytest.approx(0.91, abs=0.02)
    assert (rows.forecast - later)[scored].abs().mean() < 0.9 * (rows.vibration - later)[scored].abs().mean()


@pytest.mark.parametrize("scenario", ["bearing", "unbalance", "looseness", "rub"])
def test_each_gradual_fault_gives_an_advisory_then_a_warning_before_a_fixed_alert_would(demo, scenario):
    rows = replayed(demo, simulated(scenario, days=8, seed=3, fault_days=3))
    fixed_alert = np.flatnonzero((rows.vibration > 0.75 * TRIP).rolling(3).min() > 0)[0]
    onset, trip = 5 * 48, first(rows, ["danger"])

    assert onset <= first(rows, NOTICE) <= first(rows, ["warning"]) < fixed_alert < trip
    assert rows.trip_probability[:onset].max() < 0.01 < 0.4 < rows.trip_probability[trip - 1]
    assert rows.condition[trip - 1] == "faulty"
    assert (rows.condition[:onset].dropna() == "normal").mean() > 0.99


def test_the_band_widens_as_the_machine_gets_rougher(demo):
    values = np.r_[steady(300), steady(900, noise=0.1, seed=1)]
    rows = replayed(demo, frame(values))

    assert rows.vibration.shift(-20).between(rows.forecast_low, rows.forecast_high)[400:-20].mean() > 0.85


@pytest.mark.parametrize("level", [0.1, 0.125])
def test_a_spike_changes_no_level(demo, level):
    values = np.r_[steady(50), np.linspace(0.1, level, 200), steady(150, level)]
    spiked = values.copy()
    spiked[[330, 350, 352]] = 0.5, 0.21, 0.09

    assert replayed(demo, frame(spiked)).level.equals(replayed(demo, frame(values)).level)


def test_a_doubling_far_below_the_limit_is_an_advisory_and_no_warning(demo):
    history = frame(np.r_[steady(60), steady(40, 0.25)])

    rows = replayed(demo, history, machine_for_replay({"vibration": 1.0}, {}))

    assert set(rows.level) == {"normal", "advisory"}


def test_a_fault_over_weeks_is_warned_of_no_later_than_by_a_fixed_alert(demo):
    rows = replayed(demo, simulated("bearing", days=40, seed=1, fault_days=30))

    assert first(rows, ["warning"]) <= np.flatnonzero((rows.vibration > 0.75 * TRIP).rolling(3).min() > 0)[0]


def test_a_slow_drift_never_becomes_normal(demo):
    rows = replayed(demo, frame(steady(3000) * np.minimum(np.linspace(1, 1.5, 3000), 1.3)))

    assert (rows.level[1200:] == "advisory").all()


def test_alarms_clear_once_the_vibration_is_back_to_normal(demo):
    rows = replayed(demo, frame(np.r_[steady(50), np.linspace(0.1, 0.19, 30), steady(120)]))

    assert rows.level[79] == "warning"
    assert (rows.level[-20:] == "normal").all()


def test_later_rows_change_no_earlier_answer(demo):
    history = simulated("bearing", days=8, fault_days=3)
    whole = replayed(demo, history)
    cut = first(whole, ["warning"]) + 1

    pd.testing.assert_frame_equal(replayed(demo, history[:cut]), whole[:cut])


def test_at_an_unseen_speed_the_model_says_so_and_the_fixed_limits_judge(demo):
    rows = replayed(demo, frame(np.r_[steady(20), steady(20, 0.14), steady(20, 0.18)], [14000] * 20 + [9000] * 40))

    assert (rows.condition[20:] == "unfamiliar").all()
    assert rows.forecast[20:].isna().all()
    assert (rows.level[20:40] == "unknown").all()
    assert (rows.level[43:] == "warning").all()


def test_the_sites_trip_limit_is_used_without_a_refit(demo):
    history = frame(np.r_[steady(60), np.linspace(0.1, 0.135, 40)])
    lowered = replayed(demo, history, machine_for_replay({"vibration": 0.15}, {}))

    assert "warning" not in set(replayed(demo, history).level)
    assert lowered.level.iloc[-1] == "warning"
    assert lowered.condition.isna().all()  # ARTMAP was taught by the old limit


def test_a_file_in_another_unit_gives_the_same_levels(demo):
    history = simulated("bearing", days=8, fault_days=3)
    microns = history.assign(vibration=1000 * history.vibration).rename(columns={"vibration": "vibration [um]"})
    ours, theirs = replayed(demo, history), replayed(demo, microns)

    assert theirs.level.equals(ours.level)
    assert np.allclose(theirs.forecast, 1000 * ours.forecast, rtol=1e-4, equal_nan=True)
