import math
import subprocess
import sys

import pytest
from msgspec.structs import replace

from shaftwatch.config.machines import Startup, Vote
from support.rig import CALM, OVER_ALERT, OVER_TRIP, Rig, machine


def test_good_readings_within_the_limits_are_normal_without_a_model_or_a_speed():
    rig = Rig(machine(speed=False))
    assert rig.level == "unknown"
    assert rig.hold() == []
    assert rig.level == "normal"


@pytest.mark.parametrize(("period_s", "polls"), [(0.1, 31), (1, 4), (60, 3), (7200, 3)])
def test_a_limit_needs_its_delay_and_three_readings_to_raise_and_to_clear(period_s, polls):
    rig = Rig(period_s=period_s)
    assert rig.poll(OVER_TRIP, times=polls - 1) == []
    assert rig.poll(OVER_TRIP) == ["SHUTDOWN_WARNING raised", "TRIP_LIMIT raised"]
    assert rig.poll(CALM, times=polls - 1) == []
    assert rig.poll(CALM) == ["SHUTDOWN_WARNING cleared", "TRIP_LIMIT cleared"]


def test_spikes_hours_apart_are_no_alarm():
    rig = Rig(period_s=7200)
    for _ in range(5):
        assert rig.poll(9.0, times=2) + rig.poll(CALM) == []


def test_a_delay_of_zero_means_at_once_and_the_trip_limit_can_have_its_own():
    assert Rig(machine(trip_delay=0)).poll(OVER_TRIP) == ["TRIP_LIMIT raised"]


def test_hysteresis_holds_an_alarm_just_below_its_limit():
    rig = Rig(machine(alert=0.15, hysteresis=0.2, trip_hysteresis=0.02))
    rig.hold(OVER_TRIP)
    assert rig.hold(0.217) == []
    assert rig.hold(0.215) == ["TRIP_LIMIT cleared"]
    assert rig.hold(0.121) == []
    assert rig.hold(0.119) == ["SHUTDOWN_WARNING cleared"]


def test_three_quarters_of_the_trip_limit_stands_in_unless_the_site_has_an_alert():
    rig = Rig()
    assert rig.hold(0.164) == []
    assert rig.hold(0.166) == ["SHUTDOWN_WARNING raised"]
    assert "75 % of the trip limit" in rig.message("SHUTDOWN_WARNING")
    assert Rig(machine(alert=0.2)).hold(0.19) == []


def test_a_message_gives_value_limit_speed_and_action():
    rig = Rig()
    rig.hold(OVER_TRIP)
    for part in ("vibration 0.25 mm", "trip limit 0.22 mm", "speed 14000 rpm", "Unload and stop"):
        assert part in rig.message("TRIP_LIMIT")


@pytest.mark.parametrize("value", [None, math.nan, math.inf, -math.inf, -3.2])
def test_a_bad_reading_is_never_a_number_and_clears_nothing(value):
    rig = Rig()
    rig.poll(value)
    assert rig.level == "unknown"
    rig.hold(OVER_TRIP)
    assert rig.poll(value, times=100) == ["SENSOR_FAULT raised"]
    assert rig.level == "danger"
    status = rig.monitor.status().channels["x"]
    assert status.value is None and status.quality != "good" and status.cause


def test_a_flaky_sensor_cannot_hide_a_rise_or_fake_a_recovery():
    rig = Rig()
    for value, level in ((OVER_TRIP, "danger"), (CALM, "danger")):
        for _ in range(5):
            rig.poll(value)
            rig.poll(None)
        assert rig.level == level


def test_the_fixed_limits_need_no_speed():
    rig = Rig()
    assert rig.hold(CALM, speed=None) == ["SENSOR_FAULT raised"]
    assert (rig.level, rig.monitor.channels["x"].level) == ("unknown", "normal")
    assert "TRIP_LIMIT raised" in rig.hold(OVER_TRIP, speed=None)


def test_zero_speed_is_a_stop_only_if_the_vibration_agrees():
    rig = Rig()
    assert rig.hold(0.002, speed=0) == []
    assert rig.level == "stopped"
    assert rig.hold(CALM, speed=0) == ["SENSOR_FAULT raised"]
    assert rig.level == "unknown"
    assert rig.monitor.status().speed is None
    assert "vibration is that of a running machine" in rig.message("SENSOR_FAULT")
    assert rig.hold() == ["SENSOR_FAULT cleared"]


def test_speed_limits():
    rig = Rig(machine(speed={"alert": 14600, "trip": 15000, "trip_latch": True}))
    assert rig.hold(speed=14700) == ["SPEED_HIGH raised"]
    assert rig.hold(speed=15100) == ["OVERSPEED raised"]
    assert rig.hold(speed=None) == ["SENSOR_FAULT raised"]
    assert rig.level == "danger"
    assert rig.hold() == ["SPEED_HIGH cleared", "OVERSPEED latched", "SENSOR_FAULT cleared"]
    assert rig.reset() == ["OVERSPEED cleared"]


def test_low_speed_is_an_alarm_only_once_the_machine_has_run_up():
    rig = Rig(machine(speed={"low": 13000}), period_s=60)
    assert rig.poll(speed=9000, times=20) + rig.hold() == []
    assert rig.poll(speed=9000, times=6) == ["SPEED_LOW raised"]
    assert rig.hold(0, speed=0) == ["SPEED_LOW cleared"]
    assert rig.poll(speed=9000, times=20) == []


def starting_rig():
    rig = Rig(machine(startup=Startup(multiplier=2, duration=60)))
    rig.hold(0, speed=0)
    assert rig.poll(CALM, speed=500) == ["STARTUP_MULTIPLIER raised"]
    return rig


def test_the_startup_multiplier_is_shown_and_ends_by_itself():
    rig = starting_rig()
    assert rig.poll(OVER_TRIP, times=59) == []
    assert (rig.monitor.status().multiplier, rig.monitor.status(100).multiplier_until) == (2, 165)
    assert rig.hold(OVER_TRIP) == ["STARTUP_MULTIPLIER cleared", "SHUTDOWN_WARNING raised", "TRIP_LIMIT raised"]


def test_the_multiplied_limit_still_alarms():
    rig = starting_rig()
    assert "TRIP_LIMIT raised" in rig.hold(0.45)
    assert "x2 during start-up" in rig.message("TRIP_LIMIT")
    assert rig.hold(OVER_TRIP) == []


def test_a_restart_never_arms_the_multiplier():
    rig = starting_rig()
    assert rig.restart() == ["STARTUP_MULTIPLIER cleared"]
    assert "TRIP_LIMIT raised" in rig.hold(OVER_TRIP, speed=3000)


def test_a_speed_sensor_that_drops_out_does_not_arm_the_multiplier():
    rig = Rig(machine(startup=Startup(multiplier=2)))
    rig.hold(CALM, speed=0)
    assert "TRIP_LIMIT raised" in rig.hold(OVER_TRIP)


def test_the_multiplier_is_off_by_default():
    rig = Rig()
    rig.hold(0, speed=0)
    assert "TRIP_LIMIT raised" in rig.hold(OVER_TRIP, speed=3000)


def voting_rig(needs, failed_channel="drop", names="xyz"):
    return Rig(machine(names, votes=[Vote(channels=list(names), needs=needs, failed_channel=failed_channel)]))


def test_a_lone_channel_is_outvoted_but_never_hidden():
    rig = voting_rig(2)
    assert rig.hold(y=OVER_TRIP) == ["OUTVOTED raised"]
    assert rig.level == "advisory"
    rig.hold(y=OVER_TRIP, x=OVER_ALERT)
    assert rig.level == "warning"
    assert "OUTVOTED cleared" in rig.hold(y=OVER_TRIP, x=OVER_TRIP)
    assert rig.level == "danger"
    first = {(alarm.code, alarm.channel) for alarm in rig.monitor.alarm_statuses() if alarm.first_out}
    assert first == {("SHUTDOWN_WARNING", "y"), ("TRIP_LIMIT", "y")}


def test_a_restart_does_not_change_a_vote():
    rig = voting_rig(2)
    for values in ({"y": OVER_TRIP}, {"y": OVER_TRIP, "x": OVER_ALERT}):
        rig.hold(**values)
        assert rig.restart() + rig.hold(**values) == []


@pytest.mark.parametrize(
    ("names", "rule", "level"),
    [("xy", "drop", "danger"), ("xyz", "drop", "advisory"), ("xyz", "agree", "danger"), ("xy", "disagree", "advisory")],
)
def test_a_failed_channel_votes_by_the_stated_rule(names, rule, level):
    rig = voting_rig(2, rule, names)
    assert rig.hold(y=None) == ["SENSOR_FAULT raised"]
    rig.hold(x=OVER_TRIP, y=None)
    assert rig.level == level


def test_a_channel_out_of_service_is_shown_but_bears_on_nothing():
    settings = machine("xy")
    settings.vibration["y"] = replace(settings.vibration["y"], in_service=False)
    rig = Rig(settings)
    assert rig.hold(y=OVER_TRIP) == ["SHUTDOWN_WARNING suppressed", "TRIP_LIMIT suppressed"]
    assert (rig.level, rig.monitor.annunciated) == ("normal", "normal")
    assert rig.state("TRIP_LIMIT", "y") == "out_of_service"


def test_the_monitor_imports_no_numpy():
    program = "import sys, shaftwatch.monitor.machine, shaftwatch.monitor.operating; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_a_reply_that_comes_a_moment_early_does_not_cost_a_whole_poll():
    rig = Rig(period_s=0.999)
    assert rig.poll(OVER_TRIP, times=3) == []
    assert "TRIP_LIMIT raised" in rig.poll(OVER_TRIP)
