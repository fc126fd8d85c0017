"""Random readings, verdicts, operators, restarts and model switches, against what must always hold."""

import msgspec
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from shaftwatch.config.machines import Startup, Vote
from shaftwatch.levels import RANK
from shaftwatch.snapshot import MachineStatus
from support.rig import CALM, OVER_ALERT, OVER_TRIP, RUNNING, Rig, ScriptedJudge, machine

values = st.sampled_from([None, 0.001, CALM, 0.16, OVER_ALERT, 0.21, OVER_TRIP, 1.0])
speeds = st.sampled_from([None, 0.0, 5000.0, RUNNING, RUNNING, 16000.0])
verdicts = st.fixed_dictionaries(dict.fromkeys(["trip_likely", "changed", "mismatch"], st.booleans()))


class Plant(RuleBasedStateMachine):
    @initialize(
        latch=st.booleans(),
        delay=st.sampled_from([0, 3]),
        period_s=st.sampled_from([1, 600]),
        startup=st.sampled_from([None, Startup(multiplier=2, duration=5)]),
        needs=st.sampled_from([1, 2]),
        failed=st.sampled_from(["drop", "agree", "disagree"]),
    )
    def commission(self, latch, delay, period_s, startup, needs, failed):
        votes = [Vote(channels=["x", "y"], needs=needs, failed_channel=failed)]
        self.latch, self.judge = latch, ScriptedJudge()
        limits = {"alert": 14500, "trip": 15500, "low": 9000}
        self.rig = Rig(machine("xy", limits, startup, votes, latch=latch, delay=delay), period_s=period_s)

    def active(self):
        return {(alarm.code, alarm.channel) for alarm in self.rig.monitor.alarm_statuses() if alarm.active}

    @rule(x=values, y=values, speed=speeds, times=st.sampled_from([1, 4, 12]))
    def poll(self, x, y, speed, times):
        before = self.active()
        self.rig.poll(x, speed, times, y=y)
        if None in (x, y, speed):
            assert RANK[self.rig.level] >= RANK["unknown"]
        if self.latch:
            assert {alarm for alarm in before if alarm[0] in ("TRIP_LIMIT", "SHUTDOWN_WARNING")} <= self.active()
        if times == 12 and x == y == 1.0:
            assert self.rig.level == "danger"

    @rule()
    def lose_every_sensor(self):
        before = self.active()
        self.rig.poll(None, None, times=5)
        assert {alarm for alarm in before if alarm[0] != "OUTVOTED"} <= self.active()  # that one may win the vote

    @rule(says=verdicts)
    def judge_anew(self, says):
        self.judge.says = says

    @rule(present=st.booleans())
    def switch_model(self, present):
        before, self.judge = self.active(), ScriptedJudge()
        self.rig.monitor.attach({"x": self.judge} if present else {})
        assert self.active() == before

    @rule(down_s=st.sampled_from([-1e9, 1, 1e6]))
    def restart(self, down_s):
        def kept():
            listed = self.rig.monitor.alarm_statuses()
            return [(a.code, a.channel, a.active, a.acknowledged, a.first_out, a.state == "shelved") for a in listed]

        before = kept()
        self.rig.restart(down_s)
        assert kept() == before

    @rule()
    def acknowledge(self):
        before = self.active()
        self.rig.ack()
        assert self.active() == before - {("PROBABLE_TRIP", None)}
        assert all(alarm.acknowledged for alarm in self.rig.monitor.alarm_statuses())

    @rule()
    def reset(self):
        before = self.active()
        self.rig.reset()
        for name, channel in self.rig.monitor.channels.items():
            if channel.reading.value is None or channel.reading.value > 0.22:
                assert before & {("TRIP_LIMIT", name)} <= self.active()

    @rule(duration_s=st.sampled_from([2, 5000]), channel=st.sampled_from([None, "x"]))
    def shelve(self, duration_s, channel):
        level = self.rig.level
        self.rig.shelve(duration_s, channel=channel)
        assert self.rig.level == level

    @invariant()
    def the_events_tell_the_whole_story(self):
        told = set()
        for event in self.rig.events:
            if event.state in ("raised", "suppressed"):
                told.add((event.code, event.channel))
            elif event.state == "cleared":
                told.remove((event.code, event.channel))
        assert told - {("STARTUP_MULTIPLIER", None)} == self.active()

    @invariant()
    def the_level_covers_every_alarm_and_each_level_has_one_first_out(self):
        status = self.rig.monitor.status()
        for alarm in status.alarms:
            if alarm.active and alarm.code != "PROBABLE_TRIP" and RANK[alarm.level] >= RANK["warning"]:
                assert RANK[status.level] >= RANK[alarm.level]
                assert alarm.state == "shelved" or RANK[status.annunciated] >= RANK[alarm.level]
        firsts = [alarm.level for alarm in status.alarms if alarm.first_out]
        assert len(firsts) == len(set(firsts))
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(status), type=MachineStatus) == status


TestPlant = Plant.TestCase
TestPlant.settings = settings(max_examples=60, stateful_step_count=30, derandomize=True, deadline=None)
