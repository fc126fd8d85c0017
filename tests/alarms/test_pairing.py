import dataclasses

import pytest

from shaftwatch.models.manifest import ModelError
from shaftwatch.models.model import load_model
from shaftwatch.monitor.baseline import Baseline
from shaftwatch.monitor.pairing import make_judges
from support.programs import DEMO_MODEL
from support.rig import RUNNING, Rig, machine


@pytest.fixture(scope="module")
def model():
    return load_model(DEMO_MODEL)


@pytest.fixture(scope="module")
def usual(model):
    (part,) = model.vibration.values()
    return part.spec.normal.band(RUNNING)[1]


def rig_with(model, settings, baselines=None):
    rig = Rig(settings, period_s=1800)
    rig.monitor.attach(make_judges(model, settings, baselines))
    return rig


def test_other_units_give_the_same_alarms_at_the_same_moments(model, usual):
    def story(settings, per_mm, per_rpm):
        rig = rig_with(model, settings)
        growth = [usual * 1.012 ** max(row - 40, 0) for row in range(130)]
        changes = [rig.poll(value * per_mm, RUNNING * per_rpm) for value in growth]
        return changes, rig.hold(0, speed=0), rig.monitor.status().channels["x"].needs_refit

    plain = story(machine(), 1, 1)
    assert ["SHUTDOWN_WARNING raised"] in plain[0] and "PROBABLE_TRIP raised" in plain[1]
    assert story(machine(speed={"unit": "Hz"}, unit="mils pp", trip=0.22 / 0.0254), 1 / 0.0254, 1 / 60) == plain


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (machine(unit="mm/s"), "x in mm, but the configuration reads it in mm/s"),
        (machine(speed={"unit": "%"}), "the speed in rpm"),
        (machine(speed=False), "has no `speed`"),
        (machine("xy"), "the machine has x, y"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(model, settings, message):
    with pytest.raises(ModelError, match=message):
        make_judges(model, settings)


def test_several_channels_pair_by_name_and_the_rest_keep_their_fixed_limits(model):
    (part,) = model.vibration.values()
    assert list(make_judges(dataclasses.replace(model, vibration={"y": part}), machine("xy"))) == ["y"]


def test_wrong_scaling_raises_the_mismatch_advisory(model, usual):
    rig = rig_with(model, machine())
    assert rig.poll(usual / 10, times=10) == ["NORMAL_MISMATCH raised"]


def test_a_baseline_moves_the_normal_whatever_unit_it_was_recorded_in(model, usual):
    readings = {"speeds": [RUNNING] * 20, "values": [usual * 100] * 20}
    rig = rig_with(model, machine(), {"x": Baseline(start=0, end=1, unit="um", speed_unit="rpm", **readings)})
    assert rig.poll(usual / 10, times=10) == []
    assert rig.monitor.channels["x"].assessment.normal[1] == pytest.approx(usual / 10)
