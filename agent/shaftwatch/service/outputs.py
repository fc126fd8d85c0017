"""Annunciation: what each coil should show, which events reach the commands, and the tests of both."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from shaftwatch.config.outputs import Coil, Outputs
from shaftwatch.durations import format_duration
from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.events import Event
from shaftwatch.field import codes
from shaftwatch.field.relays import Relay, RelayModule
from shaftwatch.levels import RANK, Level
from shaftwatch.monitor.codes import SENSOR_FAULT
from shaftwatch.monitor.machine import MachineMonitor
from shaftwatch.readings import Quality
from shaftwatch.service.command_output import CommandOutput
from shaftwatch.service.hub import Hub, Request
from shaftwatch.service.operators import signature

HEARTBEAT_S = 1.0  # on for this long, then off for as long
LONGEST_TEST_S = 600.0
LAST_WORD_S, RELOAD_WORD_S = 2.0, 0.4  # for the last writes at a stop, and at a reload


class Test(msgspec.Struct):
    name: str
    duration_s: float
    by: str | None = None
    why: str = ""


async def run(hub: Hub) -> None:
    if hub.config.outputs:
        await Annunciator(hub, hub.config.outputs).run()


class Annunciator:
    def __init__(self, hub: Hub, settings: Outputs) -> None:
        self._hub, self._settings = hub, settings
        self._relays = {name: Relay(name, coil) for name, coil in settings.coils.items()}
        self._commands = {name: CommandOutput(hub, name, command) for name, command in settings.commands.items()}
        by_device = defaultdict(list)
        for relay in self._relays.values():
            by_device[relay.settings.bus, relay.settings.device].append(relay)
        self._modules = {
            (bus, device): RelayModule(hub.pollers[bus].master, relays, self._wanted, self._report)
            for (bus, device), relays in by_device.items()
        }
        self._tests: dict[str, asyncio.TimerHandle] = {}
        self._hold_until_s = hub.clock.now_s() + settings.restart_hold

    async def run(self) -> None:
        hub = self._hub
        with hub.attach(on_event=self._hear, commands={"outputs": self._list, "test_output": self._test}):
            try:
                self._keep_faults_of({*self._relays, *self._commands})
                held = "Commissioning: no alarm reaches a coil or a command." if self._settings.commissioning else None
                hub.set_fault(codes.OUTPUTS_HELD_OFF, held)
                async with asyncio.TaskGroup() as tasks:
                    for module in self._modules.values():
                        tasks.create_task(module.run())
                    await asyncio.Event().wait()
            finally:
                await self._finish()

    def _hear(self, event: Event) -> None:
        self._wake()
        if not self._settings.commissioning:
            for command in self._commands.values():
                command.hear(event)

    def _wake(self) -> None:
        for module in self._modules.values():
            module.wake()

    def _wanted(self, relay: Relay) -> bool | None:
        """A test shows the bad news: an alarm, no health, no heartbeat. So it can never hide any."""
        follows, testing = relay.settings.follows, relay.name in self._tests
        if follows == "heartbeat":
            beating = not testing and self._hub.advancing()
            return beating and time.monotonic() % (2 * HEARTBEAT_S) < HEARTBEAT_S
        if follows == "health":
            return not testing and self._healthy(relay)
        if testing or self._settings.commissioning:
            return testing
        monitors = self._monitors(relay.settings)
        if any(RANK[monitor.annunciated] >= RANK[Level(follows)] for monitor in monitors):
            return True
        if relay.settings.on_fault == "alarm" and any(map(_has_sensor_fault, monitors)):
            return True
        # The coil may still show an alarm from before the start, which the monitors have had no chance to find.
        unjudged = relay.tried is None and (
            self._hub.clock.now_s() < self._hold_until_s or not any(map(_reads_vibration, monitors))
        )
        return None if unjudged else False

    def _healthy(self, relay: Relay) -> bool:
        """To come on, every reading must be good. After that, a single bad one is no fault."""
        hub, monitors = self._hub, self._monitors(relay.settings)
        return (
            hub.advancing()
            and hub.faults.keys() <= {(codes.OUTPUT_FAULT, relay.name)}
            and not any(_has_sensor_fault(each) or hub.models[each.name].state == "failed" for each in monitors)
            and (bool(relay.wanted) or all(map(_reads_everything, monitors)))
        )

    def _monitors(self, coil: Coil) -> list[MachineMonitor]:
        return [self._hub.monitors[name] for name in coil.machines or self._hub.monitors]

    def _report(self, relay: Relay, before: bool | None) -> None:
        if relay.fault or not relay.failures:
            self._hub.set_fault(codes.OUTPUT_FAULT, relay.fault and f"Output {relay.name}: {relay.fault}.", relay.name)
        if relay.shown is not None and relay.shown != bool(before) and relay.settings.follows != "heartbeat":
            state = "active" if relay.shown else "inactive"
            self._hub.emit(codes.OUTPUT_SWITCHED.event("noted", f"Output {relay.name} reads back {state}."))

    def _keep_faults_of(self, names: set[str]) -> None:
        for code, name in list(self._hub.faults):
            if code == codes.OUTPUT_FAULT and name not in names:
                self._hub.set_fault(code, None, name)

    async def _list(self, request: Request) -> object:
        faults = {name: event.message for (code, name), event in self._hub.faults.items() if code == codes.OUTPUT_FAULT}
        shown = {name: relay.shown for name, relay in self._relays.items()}
        kinds = {name: relay.settings.follows for name, relay in self._relays.items()}
        return {
            name: {"kind": kind, "active": shown.get(name), "testing": name in self._tests, "fault": faults.get(name)}
            for name, kind in {**kinds, **dict.fromkeys(self._commands, "command")}.items()
        }

    async def _test(self, request: Request) -> object:
        test = msgspec.convert(request.arguments, Test)
        if test.name not in self._relays and test.name not in self._commands:
            names = ", ".join([*self._relays, *self._commands])
            raise InputError(f"There is no output {test.name!r}. Use one of: {names}.")
        if not 0 < test.duration_s <= LONGEST_TEST_S:
            raise InputError(f"A test lasts at most {format_duration(LONGEST_TEST_S)}. Shorten --for.")
        user = signature(request.user, test.by, test.why)
        lasting = "" if test.name in self._commands else f" for {format_duration(test.duration_s)}"
        fact = f"Output {test.name} is tested{lasting} by {user}. This is not an alarm."
        event = replace(codes.OUTPUT_TEST.event("noted", fact), user=user, reason=test.why or None)
        self._hub.emit(event)
        if test.name in self._commands:
            sent = self._commands[test.name].send(replace(event, time=self._hub.journal.time_s()))
            problem = await asyncio.shield(sent) if sent else "too many events wait for it"
        else:
            problem = await self._test_coil(self._relays[test.name], test.duration_s)
        if problem:
            raise ShaftwatchError(f"Output {test.name} failed its test: {problem}.")
        return {"name": test.name, "message": fact}

    async def _test_coil(self, relay: Relay, duration_s: float) -> str | None:
        """Start the test, and wait for its read-back."""
        if relay.name in self._tests:
            self._tests[relay.name].cancel()
        timer = self._tests[relay.name] = asyncio.get_running_loop().call_later(duration_s, self._end_test, relay.name)
        relay.shown, relay.due_s, relay.failures, relay.fault = None, 0.0, 0, None
        tested = self._wanted(relay)
        self._wake()
        while relay.shown != tested and not relay.fault and self._tests.get(relay.name) is timer:
            await asyncio.sleep(0.02)
        return None if relay.shown == tested else relay.fault or "it ended before the coil was read back"

    def _end_test(self, name: str) -> None:
        self._tests.pop(name).cancel()
        self._hub.emit(codes.OUTPUT_TEST.event("noted", f"The test of output {name} is over."))

    async def _finish(self) -> None:
        """Tests end. At a stop, health and heartbeat go off too, and alarm coils stay as they are."""
        owed = [self._relays[name] for name in self._tests]
        for relay in owed:
            self._end_test(relay.name)
            relay.wanted = self._wanted(relay)
        if self._hub.stopping:
            signs_of_life = [each for each in self._relays.values() if each.settings.follows in ("health", "heartbeat")]
            for relay in signs_of_life:
                relay.wanted, relay.must_write = False, True
            owed += signs_of_life
        for command in self._commands.values():
            command.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_WORD_S if self._hub.stopping else RELOAD_WORD_S):
                await asyncio.gather(*(self._modules[r.settings.bus, r.settings.device].serve(r) for r in set(owed)))


def _has_sensor_fault(monitor: MachineMonitor) -> bool:
    return any(alarm.code is SENSOR_FAULT for alarm in monitor.board.counting())


def _reads_vibration(monitor: MachineMonitor) -> bool:
    readings = monitor.readings
    return any(readings[name].quality is Quality.GOOD for name in monitor.channels)


def _reads_everything(monitor: MachineMonitor) -> bool:
    readings = monitor.readings
    out_of_service = [name for name, channel in monitor.channels.items() if not channel.settings.in_service]
    return all(
        readings[name].quality is Quality.GOOD for name in monitor.settings.points() if name not in out_of_service
    )
