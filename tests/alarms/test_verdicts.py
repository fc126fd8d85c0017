import pytest
from msgspec.structs import replace

from shaftwatch.config.buses import Point
from shaftwatch.monitor.assessment import Forecast
from shaftwatch.monitor.diagnosis import Diagnosis, State
from shaftwatch.readings import Reading
from support.rig import CALM, OVER_ALERT, Rig, ScriptedJudge, machine

WARNING = "SHUTDOWN_WARNING"
UNSEEN = 16000


def judged(settings=None, **says):
    judge = ScriptedJudge()
    rig = Rig(settings, judge)
    rig.poll(times=20)
    judge.says = says
    return rig, judge


def forecast(*time_to_trip_s):
    return Forecast((1800, 36000), [0.2] * 2, [0.1] * 2, [0.3] * 2, 0.72, time_to_trip_s)


@pytest.mark.parametrize(
    ("times_s", "words"),
    [
        ((5400, 10800, 28800), "about 3 h (from 1.5 h to 8 h)"),
        ((5400, 10800, None), "about 3 h (from 1.5 h to much later)"),
        ((5400, None, None), "1.5 h at the soonest"),
    ],
)
def test_the_shutdown_warning_gives_the_time_to_trip_with_its_range_and_why(times_s, words):
    rig, _ = judged(trip_likely=True, why="It is 60 % above normal.", forecast=forecast(*times_s))
    assert rig.poll(0.16) == [f"{WARNING} raised"]
    for part in (words, "within 10 h is 72 %", "60 % above normal", "0.16 mm", "0.22 mm", "14000 rpm", "reduce load"):
        assert part in rig.message(WARNING)


def test_a_warning_beyond_the_trip_limit_gives_no_time_to_trip():
    rig, _ = judged(trip_likely=True, forecast=forecast(0, 0, 0))
    rig.poll(0.23)
    assert "to trip" not in rig.message(WARNING)


def test_a_warning_for_a_slow_fault_does_not_claim_that_a_trip_is_coming():
    rig, _ = judged(trip_likely=True, forecast=replace(forecast(None, None, None), trip_probability=0.02))
    rig.poll(0.17)
    assert rig.message(WARNING).startswith("Risen to near the trip limit")


def test_readings_that_the_model_disbelieves_clear_nothing():
    rig, judge = judged(changed=True, trip_likely=True)
    rig.poll(0.16)
    judge.says = {"mismatch": True}
    assert rig.poll(0.01, times=30) == ["NORMAL_MISMATCH raised"]


def test_a_corrected_scale_ends_the_mismatch_without_waiting_for_a_slow_models_steps():
    class Slow(ScriptedJudge):
        steps = property(lambda self: 0, lambda self, count: None)

    rig, _ = judged(mismatch=True)
    rig.poll(0.01)
    assert rig.restart() + rig.poll(times=50) == []
    rig.monitor.attach({"x": Slow()})
    assert rig.poll(times=3) == []
    assert rig.poll() == ["NORMAL_MISMATCH cleared"]


def test_a_models_steps_do_not_begin_before_the_speed_has_been_read():
    rig = Rig(judge=(judge := ScriptedJudge()))
    rig.monitor.update(0.0, {"x": Reading(CALM)})
    assert judge.steps == 0


def test_a_warning_for_a_jump_promises_no_time():
    rig, _ = judged(trip_likely=True, forecast=forecast(0.0, None, None))
    rig.poll(0.18)
    assert "at any moment" in rig.message(WARNING)


def test_a_model_that_judges_replaces_the_stand_in_but_not_the_sites_alert():
    assert judged()[0].hold(OVER_ALERT) == []
    assert judged(machine(alert=0.17))[0].hold(OVER_ALERT) == [f"{WARNING} raised"]


@pytest.mark.parametrize(
    ("speed", "says"), [(None, {}), (0, {}), (UNSEEN, {}), (5000, {}), (14000, {"mismatch": True})]
)
def test_the_stand_in_judges_whenever_the_model_cannot(speed, says):
    rig, _ = judged(**says)
    assert f"{WARNING} raised" in rig.hold(OVER_ALERT, speed)
    assert rig.monitor.status().channels["x"].stand_in


def test_a_warning_that_gains_a_forecast_says_so_once():
    rig, judge = judged(machine(alert=0.17))
    rig.hold(OVER_ALERT)
    changes = []
    for likely in (True, False, True):
        judge.says = {"trip_likely": likely}
        changes += rig.hold(OVER_ALERT)
    assert changes == [f"{WARNING} updated"]


def test_a_mismatch_is_its_own_advisory_and_names_both_causes():
    rig, _ = judged(mismatch=True)
    assert rig.poll() == ["NORMAL_MISMATCH raised"]
    assert rig.level == "advisory"
    assert "scaling is wrong, or the machine has changed" in rig.message("NORMAL_MISMATCH")


def test_an_unseen_speed_is_reported_without_flooding_the_log_on_every_start():
    rig, _ = judged()
    rig.poll(speed=UNSEEN)
    assert rig.level == "unknown"
    assert rig.hold(speed=UNSEEN) + rig.hold() == ["SPEED_UNSEEN raised", "SPEED_UNSEEN cleared"]
    for _ in range(3):
        assert rig.poll(speed=UNSEEN, times=300) + rig.hold() == []
    assert rig.poll(speed=UNSEEN, times=1000) == ["SPEED_UNSEEN raised"]
    assert rig.hold(speed=None) == ["SENSOR_FAULT raised"]


def test_a_standing_advisory_does_not_spoil_the_reset_of_a_latch():
    rig, _ = judged(machine(alert=0.17, latch=True), changed=True)
    rig.hold(OVER_ALERT)
    rig.hold()
    assert (rig.reset(), rig.refusals) == ([f"{WARNING} cleared"], [])
    assert rig.reset() == [] and "VIBRATION_CHANGE" in rig.refusals[0]


@pytest.mark.parametrize("lost", [{"value": None}, {"speed": None}, {"speed": 0}, {"speed": UNSEEN}])
def test_a_verdict_holds_while_the_model_cannot_judge(lost):
    rig, judge = judged(trip_likely=True)
    rig.poll()
    judge.says = {}
    rig.poll(times=50, **lost)
    assert rig.level == "warning"


@pytest.mark.parametrize("verdict", ["trip_likely", "changed"])
@pytest.mark.parametrize("restart", [False, True])
def test_a_new_model_clears_an_alarm_only_after_it_has_had_time_to_judge(verdict, restart):
    rig, _ = judged(**{verdict: True})
    (raised,) = rig.poll()
    if restart:
        assert rig.restart() + rig.poll(times=50) == []
    rig.monitor.attach({"x": ScriptedJudge()})
    assert rig.poll(times=9) == []
    assert rig.poll() == [raised.replace("raised", "cleared")]


def test_a_new_model_with_long_steps_must_also_end_three_of_them():
    rig, _ = judged(trip_likely=True)
    rig.poll()
    slow = ScriptedJudge()
    rig.monitor.attach({"x": slow})
    for _ in range(50):
        slow.steps = -1
        assert rig.poll() == []
    assert rig.poll(times=3) == [f"{WARNING} cleared"]


def test_a_first_model_does_not_overrule_the_stand_in_at_once():
    rig = Rig()
    rig.hold(OVER_ALERT)
    rig.monitor.attach({"x": ScriptedJudge()})
    assert rig.poll(OVER_ALERT, times=10) == []
    assert rig.hold(OVER_ALERT) == [f"{WARNING} cleared"]
    assert "The model sees no trip coming" in rig.message(WARNING)


def test_a_verdict_with_no_model_left_can_be_reset_but_one_with_a_model_cannot():
    rig, _ = judged(trip_likely=True)
    rig.poll()
    assert rig.reset() == []
    rig.monitor.attach({})
    assert rig.poll(times=50) == []
    assert rig.reset() + rig.hold() == [f"{WARNING} cleared"]


def test_a_stop_ends_the_warning_and_suppresses_the_advisory_until_the_next_run():
    rig, judge = judged(trip_likely=True, changed=True)
    rig.poll()
    assert rig.hold(0.001, speed=0) == ["PROBABLE_TRIP raised", f"{WARNING} cleared"]
    assert (rig.level, rig.state("VIBRATION_CHANGE")) == ("stopped", "suppressed")
    judge.says = {"changed": True}
    assert rig.hold() == []
    assert rig.level == "advisory"


def test_a_machine_that_starts_with_a_dead_speed_sensor_is_not_taken_as_stopped():
    rig, _ = judged(changed=True)
    rig.poll()
    rig.hold(0.001, speed=0)
    rig.hold(CALM, speed=None)
    assert rig.level == "advisory"


def test_a_changed_trip_limit_asks_for_a_refit():
    rig, judge = judged()
    judge.needs_refit = True
    assert rig.monitor.status().channels["x"].needs_refit


class ScriptedDiagnoser:
    def __init__(self, **says):
        self.says = says

    def update(self, now_s, values):
        return Diagnosis(state=State.FAULT, message="the compressor is fouled", **self.says)


def test_a_gas_path_advisory_follows_its_finding_and_outlasts_a_model_switch():
    rig = Rig(machine(gas_path={"t3": Point(bus="b", register=5)}))
    first, second = ScriptedDiagnoser(advisory=True, finding="fouling"), ScriptedDiagnoser()
    rig.monitor.attach({}, first)
    assert rig.hold(t3=600) == ["GAS_PATH raised"]
    first.says["finding"] = "erosion"
    assert rig.hold(t3=600) == ["GAS_PATH raised"]
    rig.monitor.attach({}, second)
    assert rig.hold(t3=None) == ["SENSOR_FAULT raised"]
    assert rig.level == "advisory"
    second.says["judged"] = True
    assert rig.poll(t3=None) == ["GAS_PATH cleared"]
