import random

import pytest

from shaftwatch.config.site import load_config
from shaftwatch.models.model import load_model
from shaftwatch.monitor.baseline import Baseline
from shaftwatch.service.client import recent_history
from shaftwatch.updates.parts import Parts
from support.programs import DEMO_MODEL
from support.releases import NORMAL_MM, RPM, altered_model


@pytest.mark.parametrize("aggregate", ["last", "mean"])
def test_a_rebuilt_judge_forecasts_as_one_that_saw_every_row(site, aggregate):
    noise = random.Random(1)
    site.record([NORMAL_MM * (noise.gauss(1, 0.03) + max(row - 800, 0) / 500) for row in range(1000)])
    config, model = load_config(site.config), load_model(altered_model(site.folder / "model", aggregate=aggregate))
    rebuilt, live = (Parts(model, config.machines["GT-1"], {}) for _ in range(2))
    rows = recent_history(config, "GT-1", rebuilt.memory_s, rebuilt.step_s)

    given = rebuilt.recall(rows, 0.0)["compressor"]
    for row in rows:
        live.judges["compressor"].update(-row.age_s, RPM, row.values(aggregate)["compressor"])

    ours, theirs = (parts.judges["compressor"].assessment for parts in (rebuilt, live))
    assert ours.forecast.median == pytest.approx(theirs.forecast.median)
    assert ours.changed and theirs.changed
    assert len(given) < len(rows) / 3


def test_noisy_readings_are_recalled_as_means_by_a_model_that_was_fitted_on_smooth_ones(site):
    noise = random.Random(1)
    site.record([NORMAL_MM * noise.gauss(1, 0.12) for _ in range(6000)], period_s=10.0)
    config = load_config(site.config)
    parts = Parts(load_model(DEMO_MODEL), config.machines["GT-1"], {})

    given = parts.recall(recent_history(config, "GT-1", parts.memory_s, parts.step_s), 0.0)["compressor"]

    assert [step.value for step in given[1:25]] == pytest.approx([NORMAL_MM] * 24, rel=0.04)


def test_readings_from_before_a_new_normal_are_not_judged_against_it(site):
    site.record([NORMAL_MM] * 500 + [0.6 * NORMAL_MM] * 20)
    config = load_config(site.config)
    rows = recent_history(config, "GT-1", 1e6, 1800)
    period = {"start": rows[-20].time_s, "end": rows[-1].time_s, "unit": "mm", "speed_unit": "rpm"}
    baseline = Baseline(**period, speeds=[RPM] * 20, values=[0.6 * NORMAL_MM] * 20)
    parts = Parts(load_model(DEMO_MODEL), config.machines["GT-1"], {"compressor": baseline})

    assert len(parts.recall(rows, 0.0)["compressor"]) == 20
    assert not parts.judges["compressor"].assessment.changed


def test_a_history_that_begins_with_a_lost_sensor_still_gives_a_forecast(site):
    site.record([float("nan"), NORMAL_MM, NORMAL_MM], period_s=1.0)
    config = load_config(site.config)
    parts = Parts(load_model(DEMO_MODEL), config.machines["GT-1"], {})
    parts.recall(recent_history(config, "GT-1", 1e6), 0.0)

    assert parts.judges["compressor"].assessment.forecast
