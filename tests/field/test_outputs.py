"""Outputs in a real hub, with simulated devices and time."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from unittest import mock

import pytest
import serial

from shaftwatch.config.outputs import LocalCommand
from shaftwatch.config.site import load_config
from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.events import Code
from shaftwatch.field.local_command import run_command
from shaftwatch.journal.codes import JOURNAL_FAILED
from shaftwatch.levels import Level
from shaftwatch.service import command_output, outputs
from shaftwatch.service.clock import Clock
from shaftwatch.service.hub import Hub, Request
from support.bus import Unit, Wire, simulated
from support.device import write_config
from support.programs import wait_until
from support.rig import ScriptedJudge

HORN, WELL, BEAT = range(3)
QUIET, LOUD, NO_VALUE = 1000, 2000, 0xFFFF
EVENT = Code("TEST", Level.WARNING).event("raised", "$(touch pwned); `id`", "GT-1")


class Site:
    """Device 1 is the sensor and device 2 the relay module, on one RS-485 line."""

    def __init__(self, folder):
        self.folder, self.events = folder, []
        self.sensor, self.module = Unit({0: 14000, 1: QUIET}), Unit(coils=dict.fromkeys(range(3), 0))
        self.wire, self.coils = Wire("rtu", {1: self.sensor, 2: self.module}, folder), self.module.coils

    @asynccontextmanager
    async def running(self, horn=(), **settings):
        at = {"bus": "turbine", "device": 2}
        coils = {
            "horn": {**at, "coil": HORN, **dict(horn)},
            "well": {**at, "coil": WELL, "follows": "health"},
            "beat": {**at, "coil": BEAT, "follows": "heartbeat"},
        }
        bus = {**self.wire.plug().settings, "timeout": "200ms"}
        path = write_config(self.folder, bus, poll_interval="500ms", outputs={"coils": coils, **settings})
        self.hub = Hub(load_config(path), Clock())
        self.hub.listeners.append(self.events.append)
        self.feature = asyncio.create_task(outputs.run(self.hub))
        self.polling = asyncio.create_task(self.hub.pollers["turbine"].run())
        await asyncio.sleep(2)
        yield
        self.hub.stopping = True
        await end(self.feature)
        await end(self.polling)
        self.wire.unplug()

    async def vibrate(self, count, seconds=15):
        self.sensor.holding[1] = count
        await asyncio.sleep(seconds)

    async def test(self, name, duration_s=5):
        return await self.hub.commands["test_output"](Request("ada", {"name": name, "duration_s": duration_s}))

    def writes(self, coil):
        return [(at_s, ask.count > 0) for at_s, ask in self.wire.requests if (ask.function, ask.address) == (5, coil)]

    def logged(self, code):
        return [event for event in self.events if event.code == code]


async def end(task):
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.mark.parametrize("invert", [False, True])
@simulated
async def test_a_coil_follows_the_warning_and_a_lost_sensor_does_not_release_it(site, invert):
    states = []
    async with site.running({"invert": invert}, restart_hold=0):
        for count in (QUIET, LOUD, NO_VALUE, QUIET):
            await site.vibrate(count)
            states.append((site.coils[HORN] != invert, site.coils[WELL]))

    assert states == [(False, True), (True, True), (True, False), (False, True)]
    assert not site.logged("OUTPUT_FAULT")


@simulated
async def test_the_coil_request_is_the_next_on_the_bus_after_the_reply_that_completes_the_alarm(site):
    asked = []
    async with site.running():
        site.hub.listeners.append(lambda event: event.level is Level.WARNING and asked.append(len(site.wire.requests)))
        await site.vibrate(LOUD)

    assert (2, 5, HORN, 0xFF00) in [request for _, request in site.wire.requests][asked[0] : asked[0] + 2]


@simulated
async def test_a_coil_can_be_set_to_alarm_for_a_lost_sensor(site):
    async with site.running({"on_fault": "alarm"}):
        await site.vibrate(NO_VALUE)

    assert site.coils[HORN]


@simulated
async def test_a_run_up_through_speeds_that_the_model_has_not_seen_is_no_sensor_fault(site):
    async with site.running({"on_fault": "alarm"}):
        site.hub.monitors["GT-1"].attach({"compressor": ScriptedJudge()})
        site.sensor.holding[0] = 16000
        await site.vibrate(QUIET)

        assert site.logged("SPEED_UNSEEN")
        assert (site.coils[HORN], site.coils[WELL]) == (False, True)


@pytest.mark.parametrize(("count", "written"), [(LOUD, [True]), (NO_VALUE, []), (QUIET, [False])])
@simulated
async def test_a_restart_releases_an_alarm_coil_only_once_the_machine_is_seen_to_be_well(site, count, written):
    site.coils[HORN], site.sensor.holding[1] = 1, count
    async with site.running():
        await asyncio.sleep(25)
        assert site.coils[HORN]
        await asyncio.sleep(30)

    assert [on for _, on in site.writes(HORN)] == written


@simulated
async def test_a_stop_ends_health_and_leaves_the_alarm_but_a_reload_changes_nothing(site):
    async with site.running():
        await site.vibrate(LOUD)
        site.wire.requests.clear()
        await end(site.feature)
        site.feature = asyncio.create_task(outputs.run(site.hub))
        await asyncio.sleep(3)
        assert [on for _, on in site.writes(HORN) + site.writes(WELL)] == [True, True]

    assert site.coils == {HORN: 1, WELL: 0, BEAT: 0}


@simulated
async def test_the_heartbeat_and_health_stop_when_readings_are_no_longer_judged(site, monkeypatch):
    async with site.running():
        await asyncio.sleep(10)
        beats = [on for _, on in site.writes(BEAT)][-8:]
        monkeypatch.setattr(site.hub.pollers["turbine"], "_deliver", lambda readings: None)
        await asyncio.sleep(15)
        site.wire.requests.clear()
        await asyncio.sleep(10)
        assert (site.writes(BEAT), site.coils[WELL]) == ([], 0)

    assert beats in ([True, False] * 4, [False, True] * 4)


@pytest.mark.parametrize("trouble", ["stuck", "dead", "echo and dead"])
@simulated
async def test_a_write_that_does_not_read_back_is_a_fault_until_it_does(site, trouble):
    site.wire.echo, site.module.dead, site.module.stuck = "echo" in trouble, "dead" in trouble, "stuck" in trouble
    async with site.running():
        await site.vibrate(LOUD, 120)
        assert "Output horn reads back active." not in [event.message for event in site.events]
        polls = site.hub.pollers["turbine"].status().polls
        site.module.dead = site.module.stuck = False
        await asyncio.sleep(20)
        assert (site.coils[HORN], site.coils[WELL]) == (1, 1)

    assert [event.state for event in site.logged("OUTPUT_FAULT") if "horn" in event.message] == ["raised", "cleared"]
    assert polls >= 235


@simulated
async def test_a_module_that_reboots_gets_its_states_back(site):
    async with site.running():
        await site.vibrate(LOUD)
        site.coils.update(dict.fromkeys(site.coils, 0))
        await asyncio.sleep(3)
        assert (site.coils[HORN], site.coils[WELL]) == (1, 1)


@simulated
async def test_commissioning_holds_everything_off_but_a_test(site, monkeypatch):
    monkeypatch.setattr(command_output.CommandOutput, "send", lambda self, event: site.events.append(EVENT))
    async with site.running(commissioning=True, commands={"page": {"run": "/bin/true"}}):
        await site.vibrate(LOUD)
        assert (site.coils[HORN], site.coils[WELL]) == (0, 0)
        await site.test("horn")
        assert site.coils[HORN]

    assert site.logged("SHUTDOWN_WARNING")
    assert site.logged("OUTPUTS_HELD_OFF")
    assert not site.logged("TEST")
    assert not site.coils[HORN]


@simulated
async def test_a_test_is_logged_expires_and_hides_no_alarm(site):
    async with site.running():
        await site.test("horn")
        await site.test("well")
        during = site.coils[HORN], site.coils[WELL]
        await asyncio.sleep(6)
        after = site.coils[HORN], site.coils[WELL]
        await site.test("horn", 10)
        await site.vibrate(LOUD)
        with pytest.raises(InputError, match="at most 10 min"):
            await site.test("horn", 3600)
        site.module.stuck = True
        with pytest.raises(ShaftwatchError, match="reads back on"):
            await site.test("well")

    assert (during, after, site.coils[HORN]) == ((1, 0), (0, 1), 1)
    assert site.logged("OUTPUT_TEST")[0].user == "ada"
    assert len(site.logged("OUTPUT_TEST")) == 8


@simulated
async def test_a_command_gets_what_reaches_its_level_and_then_the_clearing(site, monkeypatch):
    sent = []
    monkeypatch.setattr(command_output.CommandOutput, "send", lambda self, event: sent.append(event))
    async with site.running(commands={"page": {"run": "/bin/true"}}):
        for count in (NO_VALUE, LOUD, QUIET):
            await site.vibrate(count)

    assert [(event.code, event.state) for event in sent] == [
        ("SHUTDOWN_WARNING", each) for each in ("raised", "cleared")
    ]


def test_a_command_gets_json_on_stdin_and_no_shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert run_command(LocalCommand(run=["/usr/bin/tee", "$HOME; x"]), EVENT) is None
    assert [path.name for path in tmp_path.iterdir()] == ["$HOME; x"]
    assert json.loads(Path("$HOME; x").read_text())["message"] == EVENT.message


def test_a_command_that_is_missing_or_fails_is_reported(tmp_path):
    assert "cannot be started" in run_command(LocalCommand(run=[str(tmp_path / "none")]), EVENT)
    assert "status 3" in run_command(LocalCommand(run=[sys.executable, "-Sc", "raise SystemExit(3)"]), EVENT)


def test_a_command_that_hangs_is_killed_with_its_children(tmp_path):
    script = f"sleep 100 & echo $! > {tmp_path}/child; wait"

    assert "killed" in run_command(LocalCommand(run=["/bin/sh", "-c", script], timeout=1.0), EVENT)

    def gone():
        with suppress(OSError):
            return ") Z" in Path(f"/proc/{int((tmp_path / 'child').read_text())}/stat").read_text()
        return True

    wait_until(gone)


def test_a_failing_command_is_one_fault_and_is_not_run_for_that_fault(tmp_path):
    settings = {"commands": {"page": {"run": "/bin/false", "level": "advisory"}}}
    config = load_config(write_config(tmp_path, {"protocol": "rtu", "port": "unused"}, outputs=settings))
    events = []

    async def page_twice():
        hub = Hub(config, Clock())
        output = command_output.CommandOutput(hub, "page", config.outputs.commands["page"])
        hub.listeners += [events.append, output.hear]
        with mock.patch.object(command_output, "run_command", wraps=run_command) as runs:
            for _ in range(2):
                await output.send(EVENT)
        output.close()
        return runs.call_count

    assert asyncio.run(page_twice()) == 2
    assert [(event.code, "status 1" in event.message) for event in events] == [("OUTPUT_FAULT", True)]


@simulated
async def test_a_frozen_sensor_is_a_sensor_fault_and_ends_health(site):
    async with site.running():
        for second in range(60):
            await site.vibrate(QUIET + second * 7 % 11 + second % 2, 1)
        assert site.coils[WELL]
        await asyncio.sleep(70)
        assert not site.coils[WELL]

    assert "frozen" in site.logged("SENSOR_FAULT")[0].message


@simulated
async def test_coils_work_while_storage_fails(site):
    async with site.running():  # this hub's journal is never opened, so nothing is ever stored
        site.hub.set_fault(JOURNAL_FAILED, "The disk is full.")
        await site.vibrate(LOUD)
        assert (site.coils[HORN], site.coils[WELL]) == (1, 0)


@simulated
async def test_a_coil_request_does_not_reopen_a_bus_that_a_reload_has_closed(site):
    async with site.running():
        await end(site.polling)
        await asyncio.sleep(5)
        serial.Serial(str(site.wire.path), exclusive=True).close()
