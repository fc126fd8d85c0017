import json

import pytest

from shaftwatch.errors import InputError
from shaftwatch.monitor.machine import MachineMonitor
from support.rig import CALM, OVER_ALERT, OVER_TRIP, Rig, machine

WARNING = "SHUTDOWN_WARNING"


def warned(**limits):
    rig = Rig(machine(**limits))
    assert rig.hold(OVER_ALERT) == [f"{WARNING} raised"]
    return rig


def test_an_acknowledged_alarm_stays_until_its_cause_ends():
    rig = warned()
    assert rig.state(WARNING) == "unacknowledged"
    assert rig.ack() + rig.ack() == [f"{WARNING} acknowledged"]
    assert (rig.state(WARNING), rig.level) == ("acknowledged", "warning")
    rig.hold()
    assert rig.monitor.alarm_statuses() == []


def test_a_warning_that_nobody_saw_stays_listed_but_holds_no_level():
    rig = warned()
    rig.hold()
    assert (rig.state(WARNING), rig.level) == ("returned_unacknowledged", "normal")
    rig.ack()
    assert rig.state(WARNING) == "normal"


def test_a_latched_alarm_needs_a_reset_and_an_acknowledgement_is_not_one():
    rig = warned(latch=True)
    assert rig.hold() == [f"{WARNING} latched"]
    assert rig.state(WARNING) == "latched_unacknowledged"
    rig.ack()
    assert (rig.state(WARNING), rig.level) == ("latched_acknowledged", "warning")
    assert rig.reset() == [f"{WARNING} cleared"]
    assert (rig.state(WARNING), rig.level) == ("normal", "normal")


def test_a_reset_is_not_an_acknowledgement():
    rig = warned(latch=True)
    rig.hold()
    rig.reset()
    assert rig.state(WARNING) == "returned_unacknowledged"


@pytest.mark.parametrize(
    ("values", "reason"),
    [([OVER_ALERT], "cause lasts"), ([*[CALM] * 4, OVER_ALERT], "cause lasts"), ([*[CALM] * 4, None], "no usable")],
)
def test_a_reset_is_refused_while_the_cause_lasts_or_may(values, reason):
    rig = warned(latch=True)
    for value in values:
        rig.poll(value)
    assert rig.reset() == []
    assert reason in rig.refusals[0]
    assert rig.level == "warning"


def test_first_out_names_the_channel_that_went_first():
    rig = Rig(machine("xy"))
    rig.hold(y=OVER_ALERT)
    rig.hold(OVER_ALERT)
    assert [(alarm.channel, alarm.first_out) for alarm in rig.monitor.alarm_statuses()] == [("x", False), ("y", True)]
    assert ["First out" in event.message for event in rig.events] == [True, False]
    rig.hold()
    rig.hold(x=OVER_ALERT)
    assert [alarm.channel for alarm in rig.monitor.alarm_statuses() if alarm.first_out] == ["x"]


def test_shelving_silences_the_outputs_but_not_the_level_and_expires():
    rig = warned()
    rig.ack()
    assert rig.shelve(60) == [f"{WARNING} shelved"]
    assert (rig.state(WARNING), rig.level, rig.monitor.annunciated) == ("shelved", "warning", "normal")
    assert rig.poll(OVER_ALERT, times=59) == []
    assert rig.poll(OVER_ALERT) == [f"{WARNING} unshelved", f"{WARNING} raised"]
    assert (rig.state(WARNING), rig.monitor.annunciated) == ("unacknowledged", "warning")


def test_an_alarm_shelved_in_advance_is_logged_as_suppressed_and_a_worse_one_still_sounds():
    rig = Rig()
    rig.shelve(60, code=WARNING)
    assert rig.hold(OVER_TRIP) == [f"{WARNING} suppressed", "TRIP_LIMIT raised"]
    assert rig.monitor.annunciated == "danger"


def test_an_acknowledgement_leaves_the_reason_for_shelving_in_view():
    rig = warned()
    rig.shelve(60)
    rig.ack()
    assert rig.monitor.alarm_statuses()[0].note == "Shelved for 60 s by ann: test"


def test_nothing_is_shelved_for_good():
    with pytest.raises(InputError, match="at most 7 d"):
        warned().shelve(8 * 86400)


def test_a_stop_during_a_warning_is_a_probable_trip_until_acknowledged():
    rig = warned()
    assert rig.hold(0, speed=0) == ["PROBABLE_TRIP raised", f"{WARNING} cleared"]
    assert rig.level == "stopped"
    rig.restart()
    assert rig.hold(0, speed=0) + rig.hold() + rig.reset() == []
    assert rig.state("PROBABLE_TRIP", None) == "unacknowledged"
    assert "PROBABLE_TRIP cleared" in rig.ack()
    assert rig.monitor.alarm_statuses() == []


def run_down(rig):
    return [
        change for speed in range(13900, -400, -20) for change in rig.poll(speed / 2e5 * (speed > 0), max(speed, 0))
    ]


def test_a_trip_is_recognised_though_its_warning_clears_during_the_run_down():
    assert run_down(warned()) == [f"{WARNING} cleared", "PROBABLE_TRIP raised"]


def test_a_stop_after_a_recovery_is_no_trip():
    rig = warned()
    rig.poll(times=120)
    assert run_down(rig) == []


def test_a_trip_while_the_agent_was_down_is_recognised():
    rig = warned()
    rig.restart(down_s=86400)
    assert "PROBABLE_TRIP raised" in rig.hold(0, speed=0)


def test_a_failed_speed_sensor_is_no_trip():
    assert warned().hold(OVER_ALERT, speed=0) == ["SENSOR_FAULT raised"]


def test_a_restart_neither_clears_nor_repeats_an_alarm():
    rig = warned()
    rig.ack()
    assert rig.restart() == []
    assert (rig.state(WARNING), rig.level) == ("acknowledged", "warning")
    assert rig.hold(OVER_ALERT) == []
    assert rig.hold() == [f"{WARNING} cleared"]


def test_a_latch_survives_a_restart():
    rig = warned(latch=True)
    rig.hold()
    rig.restart()
    assert rig.hold() == []
    assert rig.state(WARNING) == "latched_unacknowledged"


@pytest.mark.parametrize(("down_s", "left_s"), [(40, 60), (1e6, 1), (-1e9, 100)])
def test_a_shelf_survives_a_restart_and_no_clock_lengthens_it(down_s, left_s):
    rig = warned()
    rig.shelve(100)
    rig.restart(down_s)
    assert rig.poll(OVER_ALERT, times=left_s - 1) == []
    assert rig.state(WARNING) == "shelved"
    assert f"{WARNING} unshelved" in rig.poll(OVER_ALERT)


def test_the_alarm_of_a_channel_that_is_no_longer_configured_is_closed_in_the_log():
    assert warned().restart(settings=machine("y")) == [f"{WARNING} cleared"]


@pytest.mark.parametrize(("stored", "reason"), [(b"\xff{", "malformed"), (json.dumps({"version": 2}), "version 2")])
def test_damaged_or_newer_state_is_reported_and_monitoring_goes_on(stored, reason):
    (event,) = MachineMonitor("GT-1", machine()).restore(stored, 0, 0)
    assert event.code == "ALARM_STATE_LOST"
    assert reason in event.message
