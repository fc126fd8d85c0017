"""Kills, power cuts, a full or hung disk and a stepped clock, dealt to a real agent process.

The tests run each briefly, and benchmarks/durability.py at length. The power cut is simulated: see synced_copy.c.
"""

import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from shaftwatch.errors import ShaftwatchError
from shaftwatch.events import Event
from shaftwatch.journal.store import read_events
from shaftwatch.service.client import ask
from support.agents import CHANNEL, one_channel
from support.device import modbus_device, write_config
from support.programs import Agent, background, require, wait_until

LOW, HIGH = 1000, 2500
YEAR_S = 365 * 86400

# The agent, with its wall clock shifted by the number in a file, on a boot of a given name.
LAUNCHER = """
import os, pathlib, time
from shaftwatch.__main__ import main
from shaftwatch.service.clock import Clock
true_time, shift = time.time, pathlib.Path(os.environ["CLOCK_SHIFT"])
time.time = lambda: true_time() + float(shift.read_text())
Clock.boot = lambda self: (os.environ["BOOT"], time.monotonic() - float(os.environ["BOOTED_S"]))
main()
"""


class Gateway:
    """A folder that stands for one gateway: its state, its clock and what its disk has synced."""

    def __init__(self, folder, bus, machine, shimmed=False, **settings):
        self.folder, self.state_dir = folder, folder / "state"
        self.config = write_config(folder, bus, machine, **settings)
        self.synced, self.stall = folder / "synced", folder / "stall"
        self._environment = {**os.environ, "CLOCK_SHIFT": str(folder / "shift"), "BOOT": "0", "BOOTED_S": "0"}
        self.shift_clock(0)
        if shimmed:
            self.synced.mkdir()
            source, shim = Path(__file__).with_name("synced_copy.c"), folder / "synced_copy.so"
            subprocess.run([require("gcc"), "-shared", "-fPIC", "-o", shim, source], check=True)
            self._environment |= {
                "LD_PRELOAD": str(shim),
                "SYNCED_COPY": str(self.synced),
                "STALL_FILE": str(self.stall),
            }

    @contextmanager
    def agent(self):
        log_path, words = self.folder / "agent.log", [sys.executable, "-c", LAUNCHER, "run", "-c", self.config]
        with log_path.open("w") as log, background(words, stderr=log, env=self._environment) as process:
            yield Agent(self.config, process, log_path)

    def shift_clock(self, by_s):
        (self.folder / "shift.new").write_text(str(by_s))
        (self.folder / "shift.new").replace(self.folder / "shift")

    def lose_power(self):
        """After a kill: unsynced writes are lost, and the next boot thinks that it is 1970."""
        shutil.rmtree(self.state_dir, ignore_errors=True)
        shutil.copytree(self.synced, self.state_dir, ignore=shutil.ignore_patterns("*.partial"))
        self._environment |= {"BOOT": str(int(self._environment["BOOT"]) + 1), "BOOTED_S": str(time.monotonic())}
        self.shift_clock(60 - time.time())

    def machine(self):
        """None until the agent answers and has polled."""
        with suppress(ShaftwatchError):
            machine = ask(self.state_dir, "status")["machines"]["GT-1"]
            return machine if machine["channels"]["compressor"]["quality"] == "good" else None


def kill_repeatedly(folder, rounds, power_cut, seed=0):
    """Returns counts of what was stored and of what was lost. A second channel chatters, so the disk is never idle."""
    chance, registers, chatter = random.Random(seed), [14000, LOW], random.Random(seed)
    machine = {"vibration": {"compressor": {**CHANNEL, "latch": True}, "chatter": {**CHANNEL, "register": 2}}}
    tally = dict.fromkeys(["kills", "events stored", "events lost", "latches checked", "latches lost"], 0)
    with modbus_device(lambda: [*registers, chatter.choice([LOW, HIGH])]) as bus:
        gateway = Gateway(folder, bus, machine, power_cut, journal={"flush_interval": "100ms"})
        for number in range(rounds):
            latched = _latch_is_stored(read_events(gateway.state_dir))
            with gateway.agent() as agent:
                if number % 4 == 3:
                    time.sleep(chance.uniform(0.1, 0.6))  # somewhere in the start
                else:
                    shown = _latch_is_shown(wait_until(gateway.machine))
                    tally["latches checked"] += latched
                    tally["latches lost"] += latched and not shown
                    _latch_anew(gateway, registers, chance, surely=number == 0)
                seen = read_events(gateway.state_dir)
                agent.process.kill()
                agent.process.wait()
            registers[1] = LOW
            if power_cut:
                gateway.lose_power()
            kept = read_events(gateway.state_dir)
            tally["kills"] += 1
            tally["events stored"] = len(kept)
            tally["events lost"] += len(set(seen) - set(kept))
    return tally, kept


def _latch_anew(gateway, registers, chance, surely):
    for verb in ("ack", "reset"):
        ask(gateway.state_dir, verb, machine="GT-1", channel="compressor")
    registers[1] = HIGH
    if surely:
        wait_until(lambda: _latch_is_stored(read_events(gateway.state_dir)))
    time.sleep(chance.uniform(0, 0.15))
    registers[1] = LOW
    time.sleep(chance.uniform(0, 0.1))


def _latch_is_stored(events):
    changes = [event.state for event in events if (event.code, event.channel) == ("TRIP_LIMIT", "compressor")]
    return [state for state in changes if state in ("raised", "cleared")][-1:] == ["raised"]


def _latch_is_shown(machine):
    return any((a["code"], a["channel"], a["active"]) == ("TRIP_LIMIT", "compressor", True) for a in machine["alarms"])


class Stopwatch:
    """A device that counts the seconds from a reading over the limit to the alarm's log line."""

    def __init__(self):
        self._value, self._replies_s = LOW, []
        self.delays_s = []

    def registers(self):
        if self._value == HIGH:
            self._replies_s.append(time.monotonic())
        return [14000, self._value]

    def time_alarms(self, agent, count, before_each=lambda: None):
        for _ in range(count):
            before_each()
            raised = agent.log().count("TRIP_LIMIT raised")
            self._replies_s, self._value = [], HIGH
            deadline_s = time.monotonic() + 60
            while agent.log().count("TRIP_LIMIT raised") == raised:
                assert time.monotonic() < deadline_s, agent.log()
                time.sleep(0.002)
            self.delays_s.append(time.monotonic() - self._replies_s[0])
            self._value = LOW
            wait_until(lambda raised=raised: agent.log().count("TRIP_LIMIT cleared") > raised)


@contextmanager
def _timed(folder, **options):
    stopwatch = Stopwatch()
    with modbus_device(stopwatch.registers) as bus:
        gateway = Gateway(folder, bus, one_channel(), **options)
        with gateway.agent() as agent:
            wait_until(gateway.machine)
            yield gateway, agent, stopwatch


def undisturbed(folder, alarms):
    with _timed(folder) as (gateway, agent, stopwatch):
        stopwatch.time_alarms(agent, alarms)
    return stopwatch.delays_s, read_events(gateway.state_dir)


def stepping_clock(folder, alarms):
    """The clock steps by years, back and forth, before each alarm."""
    shifts_s = iter([-50 * YEAR_S, 20 * YEAR_S] * alarms)
    with _timed(folder) as (gateway, agent, stopwatch):
        stopwatch.time_alarms(agent, alarms, lambda: gateway.shift_clock(next(shifts_s)))
        agent.wait_for_log("CLOCK_STEPPED")
    return stopwatch.delays_s, read_events(gateway.state_dir)


def hung_disk(folder, alarms):
    """No sync returns until the alarms are over."""
    with _timed(folder, shimmed=True) as (gateway, agent, stopwatch):
        gateway.stall.touch()
        stopwatch.time_alarms(agent, alarms)
        gateway.stall.unlink()
    return stopwatch.delays_s, read_events(gateway.state_dir)


def full_disk(folder, alarms):
    """Needs `on_small_disk`. Another program takes every byte, the journal's reserve included, and then relents."""
    with _timed(folder, journal={"flush_interval": "100ms"}) as (gateway, agent, stopwatch):
        reserve, filler = gateway.state_dir / "journal.reserve", gateway.state_dir / "filler"
        wait_until(reserve.exists)
        _fill(filler)
        agent.wait_for_log("history is not stored")
        stopwatch.time_alarms(agent, 1)
        wait_until(lambda: any(event.code == "TRIP_LIMIT" for event in read_events(gateway.state_dir)))
        stopwatch.time_alarms(agent, alarms - 1, lambda: _fill(filler))
        assert gateway.machine()
        filler.unlink()
        agent.wait_for_log("JOURNAL_FAILED cleared")
    return stopwatch.delays_s, read_events(gateway.state_dir)


def on_small_disk(folder, alarms):
    """Runs `full_disk` with a 16 MB file system as the state folder, mounted where no other process sees it."""
    (folder / "state").mkdir()
    script = 'mount -t tmpfs -o size=16m tmpfs "$1/state" && exec "$0" -m support.hardship "$1" "$2"'
    words = [require("unshare"), "--map-root-user", "--mount", "sh", "-c", script, sys.executable, folder, str(alarms)]
    done = subprocess.run(words, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False)
    if done.stderr.startswith(("unshare:", "mount:")):
        raise PermissionError(done.stderr)
    assert done.returncode == 0, done.stderr
    return msgspec.json.decode(done.stdout, type=tuple[list[float], list[Event]])


def _fill(path):
    with suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(65536))


if __name__ == "__main__":
    print(msgspec.json.encode(full_disk(Path(sys.argv[1]), int(sys.argv[2]))).decode())
