"""The operators' commands, against a real agent that reads a Modbus device with time sped up."""

import asyncio
import getpass
import json
import threading
from contextlib import contextmanager, suppress

import pytest

from shaftwatch.config.site import load_config
from shaftwatch.service.agent import run_agent
from shaftwatch.service.baselines import FILE, in_force
from shaftwatch.service.clock import Clock
from shaftwatch.service.hub import Hub
from shaftwatch.simulator.playback import MACHINE
from support.agents import command, stored_events
from support.device import modbus_device, write_config
from support.programs import DEMO_MODEL, wait_until

CALM, HIGH, QUIET = 1000, 2500, 300  # in steps of 0.0001 mm


class Site:
    def __init__(self, config, registers):
        self.config, self.registers = config, registers

    def run(self, *words):
        return command(self.config, *words)

    def machine(self):
        done = self.run("status", "--json")
        return None if done.exit_code else json.loads(done.stdout)["machines"]["GT-1"]

    def state(self, code):
        return next((alarm["state"] for alarm in self.machine()["alarms"] if alarm["code"] == code), "normal")

    def normal(self):
        assessment = self.machine()["channels"]["compressor"]["assessment"]
        return assessment and assessment["normal"] and assessment["normal"][1]

    def events(self, **matching):
        return [event for event in stored_events(self.config) if matching.items() <= event.items()]

    @contextmanager
    def agent(self):
        async def watch():
            task = asyncio.create_task(run_agent(Hub(load_config(self.config), Clock(60))))
            await asyncio.to_thread(stop.wait)
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

        stop, thread = threading.Event(), threading.Thread(target=lambda: asyncio.run(watch()))
        thread.start()
        try:
            wait_until(self.machine)
            yield
        finally:
            stop.set()
            thread.join()


@pytest.fixture
def site(tmp_path):
    registers = [14000, CALM]
    channel = {**MACHINE["vibration"]["compressor"], "trip_latch": True}
    with modbus_device(lambda: registers) as bus:
        machine = {"model": str(DEMO_MODEL), "vibration": {"compressor": channel}}
        yield Site(write_config(tmp_path, bus, machine, poll_interval="1s"), registers)


def test_ack_reset_and_shelve_record_who_and_why_and_outlast_a_restart(site):
    with site.agent():
        site.registers[1] = HIGH
        wait_until(lambda: site.state("TRIP_LIMIT") == "unacknowledged")
        refused = site.run("reset", "--code", "trip_limit")
        assert refused.exit_code == 1 and "the cause lasts" in refused.stderr
        assert "TRIP_LIMIT acknowledged" in site.run("ack", "--by", "Ann", "--why", "seen").stdout
        assert site.run("shelve", "GT-1", "--code", "SENSOR_FAULT", "--for", "7d", "--why", "new cable").exit_code == 0
        site.registers[1] = CALM
        wait_until(lambda: site.state("TRIP_LIMIT") == "latched_acknowledged")
    with site.agent():
        assert (site.state("TRIP_LIMIT"), site.state("SENSOR_FAULT")) == ("latched_acknowledged", "shelved")
        wait_until(lambda: site.machine()["channels"]["compressor"]["value"])
        done = site.run("reset", "GT-1", "compressor", "--code", "TRIP_LIMIT", "--json")
        assert [change["state"] for change in json.loads(done.stdout)["changes"]] == ["cleared"]
        assert site.run("shelve", "--end").exit_code == 0
        assert (site.state("TRIP_LIMIT"), site.state("SENSOR_FAULT")) == ("normal", "normal")
        for words, message in (
            (["ack", "GT-9"], "Name one of: GT-1"),
            (["ack", "GT-1", "fan"], "no signal 'fan'"),
            (["reset", "--code", "TRIP"], "TRIP_LIMIT"),
            (["shelve", "GT-1", "compressor"], "needs a reason"),
            (["shelve", "GT-1", "compressor", "--for", "30d", "--why", "x"], "at most 7 d"),
        ):
            done = site.run(*words)
            assert done.exit_code == 2 and message in done.stderr

    (event,) = site.events(code="TRIP_LIMIT", state="acknowledged")
    assert event["user"].startswith("Ann (login ") and event["reason"] == "seen"
    assert site.run("ack").exit_code == 1  # the agent is down


def test_a_rebaseline_ends_the_advisory_outlasts_a_restart_and_can_be_undone(site):
    state_dir = load_config(site.config).state_dir
    site.registers[1] = QUIET
    with site.agent():
        wait_until(lambda: site.state("NORMAL_MISMATCH") == "unacknowledged")
        commissioned = site.normal()
        shown = wait_until(lambda: site.run("rebaseline", "--dry-run").stdout)
        assert "old normal" in shown and "new normal  0.03 mm" in shown
        assert in_force(state_dir, "GT-1") == {}
        assert site.run("rebaseline", "--why", "new sensor").exit_code == 0
        assert site.state("NORMAL_MISMATCH") == "normal"
        assert wait_until(site.normal) == pytest.approx(0.03)
    with site.agent():
        assert wait_until(site.normal) == pytest.approx(0.03)
    assert site.run("rebaseline", "--undo", "--why", "wrong sensor").exit_code == 0
    assert in_force(state_dir, "GT-1") == {}
    assert "no rebaseline to undo" in site.run("rebaseline", "--undo", "--why", "again").stderr

    offline = json.loads(site.run("rebaseline", "--last", "5h", "--why", "offline", "--json").stdout)
    assert [offline["channels"][0][age][1] for age in ("old", "new")] == pytest.approx([commissioned, 0.03])
    assert [event["reason"] for event in site.events(code="REBASELINE")] == ["new sensor", "wrong sensor", "offline"]
    assert getpass.getuser() in site.events(code="REBASELINE")[-1]["user"]

    (state_dir / FILE).write_text('{"version": 2}')
    assert "has format 2" in site.run("rebaseline", "--dry-run").stderr


def test_a_rebaseline_with_the_agent_stopped_ends_the_advisory_and_keeps_a_shelf(site):
    site.registers[1] = QUIET
    with site.agent():
        site.run("shelve", "GT-1", "compressor", "--code", "SENSOR_FAULT", "--for", "7d", "--why", "new cable")
        wait_until(lambda: site.state("NORMAL_MISMATCH") == "unacknowledged")
        wait_until(lambda: site.run("rebaseline", "--dry-run").exit_code == 0)

    assert site.run("rebaseline", "--why", "new sensor").exit_code == 0
    assert site.events(code="NORMAL_MISMATCH")[-1]["state"] == "cleared"
    with site.agent():
        assert (site.state("NORMAL_MISMATCH"), site.state("SENSOR_FAULT")) == ("normal", "shelved")


def test_a_slip_in_the_configuration_does_not_keep_an_operator_from_the_running_agent(site):
    site.registers[1] = HIGH
    with site.agent():
        wait_until(lambda: site.state("TRIP_LIMIT") == "unacknowledged")
        site.config.write_text(site.config.read_text().replace("trip:", "trp:"))
        assert "TRIP_LIMIT acknowledged" in site.run("ack").stdout


def test_a_rebaseline_is_refused_during_a_warning_even_with_the_agent_stopped(site):
    site.registers[1] = HIGH
    with site.agent():
        wait_until(lambda: site.machine()["level"] == "danger")
        refusals = [site.run("rebaseline", "--why", "it is noisy")]
    refusals.append(site.run("rebaseline", "--why", "it is noisy"))
    assert [(done.exit_code, "has TRIP_LIMIT" in done.stderr) for done in refusals] == [(1, True)] * 2


def test_a_rebaseline_never_learns_from_before_the_last_stop(site):
    with site.agent():
        wait_until(lambda: site.run("rebaseline", "--dry-run").exit_code == 0)
        site.registers[:] = 0, 0
        wait_until(lambda: "since its last stop" in site.run("rebaseline", "--dry-run").stderr)
        site.registers[:] = 14000, QUIET
        assert "new normal  0.03 mm" in wait_until(lambda: site.run("rebaseline", "--dry-run").stdout)
