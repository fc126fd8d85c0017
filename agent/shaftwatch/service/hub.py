"""The state that the agent's features share. Everything here belongs to the one event loop."""

import asyncio
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from shaftwatch.config.buses import Point
from shaftwatch.config.site import Config
from shaftwatch.errors import ShaftwatchError
from shaftwatch.events import Code, Event
from shaftwatch.field.frozen import FreezeWatch
from shaftwatch.field.poller import Poller
from shaftwatch.journal.live import Journal
from shaftwatch.monitor.machine import MachineMonitor
from shaftwatch.monitor.saved import state_key
from shaftwatch.readings import Reading, Signal
from shaftwatch.service import codes
from shaftwatch.service.clock import Clock
from shaftwatch.snapshot import AgentStatus, AlarmStatus, MachineStatus, ModelStatus

STALL_GRACE_S = 5.0
RECOVERED_S = 10.0  # a part that has run this long since it failed counts as working


class Request(NamedTuple):
    user: str  # who asked, by the socket's own credentials
    arguments: dict[str, Any]


EventListener = Callable[[Event], None]
ReadingListener = Callable[[float, str, dict[str, Reading]], None]
Command = Callable[[Request], Awaitable[object]]


class Hub:
    """A feature is a module with `async def run(hub)`. It attaches listeners and commands, and never blocks."""

    def __init__(self, config: Config, clock: Clock, config_hash: str = "") -> None:
        self.config, self.clock, self.config_hash = config, clock, config_hash
        self.journal = Journal(config, clock, self.emit, self.set_fault)
        self.monitors: dict[str, MachineMonitor] = {}
        self.models: dict[str, ModelStatus] = {}
        self.trends_per_h: dict[str, dict[str, float | None]] = {}
        self.pollers: dict[str, Poller] = {}
        self.listeners: list[EventListener] = []
        self.reading_listeners: list[ReadingListener] = []
        self.commands: dict[str, Command] = {}
        self.faults: dict[tuple[Code, str], Event] = {}  # the agent's own, by code and subject, while they stand
        self._failed_s: dict[str, float] = {}
        self._freezes: dict[str, FreezeWatch] = {}
        self._assessed_s: dict[str, float] = {}  # when each bus's readings were last judged, by time.monotonic
        self._patience_s: dict[str, float] = {}
        self._restored: dict[str, MachineMonitor] = {}
        self.reloading = self.stopping = False  # why features are being cancelled
        self.settled = asyncio.Event()  # clear while features are starting, so that commands wait for them
        self._held: list[tuple[str, dict[Signal, Reading]]] | None = None
        self.configure(config)

    @contextmanager
    def attach(
        self,
        on_event: EventListener | None = None,
        on_readings: ReadingListener | None = None,
        commands: Mapping[str, Command] | None = None,
    ) -> Iterator[None]:
        """They last as long as the `with` block, and so end with a feature that is cancelled."""
        self.listeners += [on_event] if on_event else []
        self.reading_listeners += [on_readings] if on_readings else []
        self.commands.update(commands or {})
        try:
            yield
        finally:
            if on_event:
                self.listeners.remove(on_event)
                self._forgive(on_event)
            if on_readings:
                self.reading_listeners.remove(on_readings)
                self._forgive(on_readings)
            self.commands = {name: run for name, run in self.commands.items() if run is not (commands or {}).get(name)}

    def emit(self, event: Event) -> None:
        dated = self.journal.timeline.dated(event)
        self.journal.add_event(dated)
        for listener in tuple(self.listeners):
            self._tell(listener, dated)

    def announce(self, machine: str, events: list[Event]) -> None:
        """Emit a monitor's events, and store its alarms in the same transaction."""
        for event in events:
            self.emit(event)
        self.save_alarms(machine)

    def save_alarms(self, machine: str) -> None:
        saved = self.monitors[machine].save(self.clock.now_s(), self.journal.time_s())
        self.journal.save(state_key(machine), saved.decode())

    def restore_alarms(self) -> dict[str, list[Event]]:
        """Give each new monitor the alarms that stood before the restart or the reload. Returns what to announce."""
        now = self.clock.now_s(), self.journal.time_s()
        events = {
            name: monitor.restore(saved, *now)
            for name, monitor in self.monitors.items()
            if self._restored.get(name) is not monitor and (saved := self.journal.load(state_key(name), str))
        }
        self._restored = dict(self.monitors)
        return events

    def set_fault(self, code: Code, fact: str | None, subject: str = "", machine: str | None = None) -> None:
        """Raise one of the agent's own faults, or with None clear it. Only a change makes an event."""
        key = code, subject
        if fact is not None:
            is_new, self.faults[key] = key not in self.faults, code.event("raised", fact, machine)
            if is_new:
                self.emit(self.faults[key])
        elif self.faults.pop(key, None):
            self.emit(code.event("cleared", f"The fault is over{subject and f' ({subject})'}.", machine))

    def snapshot(self) -> AgentStatus:
        machines = {name: self._machine_status(name) for name in self.monitors}
        buses = {name: bus.status() for name, bus in self.pollers.items()}
        faults = [AlarmStatus(fault.code, fault.level, None, fault.message) for fault in self.faults.values()]
        return AgentStatus(self.clock.wall_s(), machines, buses, self.config_hash, self.clock.now_s(), faults)

    def stalled_buses(self) -> list[str]:
        """Those whose readings have not been judged for too long. A dead device is no stall."""
        now_s = time.monotonic()
        return [bus for bus, last_s in self._assessed_s.items() if now_s - last_s > self._patience_s[bus]]

    def advancing(self) -> bool:
        """Whether polling and assessing really go on."""
        return not self.stalled_buses()

    def configure(self, config: Config) -> None:
        """Take up a configuration. The machines and buses that it leaves as they were go on undisturbed."""
        kept = {name for name in self.monitors if config.machines.get(name) == self.config.machines[name]}
        monitors = {
            name: self.monitors[name] if name in kept else MachineMonitor(name, machine)
            for name, machine in config.machines.items()
        }
        self._freezes = {
            name: self._freezes[name] if name in kept else FreezeWatch(machine)
            for name, machine in config.machines.items()
        }
        kept_buses = self.unchanged_buses(config)
        pollers = {bus: self.pollers[bus] if bus in kept_buses else self._poller(config, bus) for bus in config.buses}
        self.models = {name: self.models[name] if name in kept else ModelStatus("none") for name in config.machines}
        self._assessed_s = {bus: time.monotonic() for bus in config.buses if points_on(config, bus)}
        self._patience_s = {bus: _slowest_poll_s(config, bus) for bus in self._assessed_s}
        self.trends_per_h = {name: trends for name, trends in self.trends_per_h.items() if name in kept}
        if self._held:
            self._held[:] = [(bus, readings) for bus, readings in self._held if bus in kept_buses]
        self.config, self.monitors, self.pollers = config, monitors, pollers
        self.journal.configure(config)

    def unchanged_buses(self, config: Config) -> set[str]:
        def plan(of: Config, bus: str) -> object:
            return of.buses.get(bus), of.poll_interval, points_on(of, bus)

        return {bus for bus in self.pollers if plan(config, bus) == plan(self.config, bus)}

    @contextmanager
    def holding_readings(self) -> Iterator[None]:
        """Readings wait while the features that must hear every alarm are being replaced."""
        held = self._held = []
        try:
            yield
        finally:
            self._held = None
            for bus, readings in held:
                self._deliver(bus, readings)

    def _machine_status(self, name: str) -> MachineStatus:
        status = self.monitors[name].status(self.clock.offset_s())
        for key, trend_per_h in self.trends_per_h.get(name, {}).items():
            if trend_per_h is not None and status.channels[key].value is not None:
                status.channels[key] = replace(status.channels[key], trend_per_h=trend_per_h)
        return replace(status, model=self.models[name])

    def _poller(self, config: Config, bus: str) -> Poller:
        interval_s, deliver = config.poll_interval / self.clock.speedup, partial(self._deliver, bus)
        return Poller(bus, config.buses[bus], points_on(config, bus), interval_s, deliver, self.emit)

    def _deliver(self, bus: str, readings: dict[Signal, Reading]) -> None:
        if self._held is not None:
            self._held.append((bus, readings))
            return
        now_s = self.clock.now_s()
        by_machine: dict[str, dict[str, Reading]] = {}
        for (machine, signal), reading in readings.items():
            by_machine.setdefault(machine, {})[signal] = reading
        assessed = True
        for machine, read in by_machine.items():
            own = self._freezes[machine].screen(now_s, read)
            self.journal.add_readings(now_s, machine, own)
            assessed &= self._assess(now_s, machine, own)
            for listener in self.reading_listeners:
                self._tell(listener, now_s, machine, own)
        if assessed and readings:
            self._assessed_s[bus] = time.monotonic()

    def _assess(self, now_s: float, machine: str, readings: dict[str, Reading]) -> bool:
        try:
            events = self.monitors[machine].update(now_s, readings)
        except Exception as error:
            self.monitors[machine].attach({})
            if self.models[machine].state != "none":
                self.models[machine] = replace(self.models[machine], state="failed")
            fact = f"Judging failed, so any model is dropped and the fixed limits run alone. {describe(error)}"
            self.set_fault(codes.MONITOR_FAILED, fact, machine, machine)
            self._failed_s[machine] = now_s
            return False
        if now_s - self._failed_s.get(machine, now_s) > RECOVERED_S:
            del self._failed_s[machine]
            self.set_fault(codes.MONITOR_FAILED, None, machine, machine)
        if events:
            self.announce(machine, events)
        return True

    def _tell(self, listener: Callable[..., None], *news: object) -> None:
        try:
            listener(*news)
        except Exception as error:
            name = _name_of(listener)
            self.set_fault(codes.FEATURE_FAILED, f"{name} failed, and monitoring goes on. {describe(error)}", name)

    def _forgive(self, listener: Callable[..., None]) -> None:
        self.set_fault(codes.FEATURE_FAILED, None, _name_of(listener))


def points_on(config: Config, bus: str) -> dict[Signal, Point]:
    return {
        (name, signal): point
        for name, machine in config.machines.items()
        for signal, point in machine.points().items()
        if point.bus == bus
    }


def _slowest_poll_s(config: Config, bus: str) -> float:
    devices = {point.device for point in points_on(config, bus).values()}
    return STALL_GRACE_S + 3 * config.poll_interval + 4 * config.buses[bus].timeout * len(devices)


def describe(error: BaseException) -> str:
    """One sentence on a failure: the product's own message, or else what broke and where."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ShaftwatchError):
        return str(error)
    frames = list(traceback.walk_tb(error.__traceback__))[-1:]
    place = "".join(f" ({Path(frame.f_code.co_filename).name}, line {line})" for frame, line in frames)
    return f"{type(error).__name__}: {error}{place}."


def _name_of(listener: Callable[..., None]) -> str:
    return getattr(listener, "__qualname__", "A listener")
