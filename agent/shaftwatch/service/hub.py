"""The state that the agent's features share. Everything here belongs to the one event loop."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from shaftwatch.config.site import Config
from shaftwatch.events import Event
from shaftwatch.field.poller import Poller
from shaftwatch.monitor.machine import MachineMonitor
from shaftwatch.readings import Reading, Signal
from shaftwatch.service.clock import Clock
from shaftwatch.snapshot import AgentStatus, ModelStatus


class Request(NamedTuple):
    user: str  # who asked, by the socket's own credentials
    arguments: dict[str, Any]


class Hub:
    """A feature is a module with `async def run(hub)`. It adds listeners and commands, and never blocks."""

    def __init__(self, config: Config, clock: Clock) -> None:
        self.config, self.clock = config, clock
        self.monitors = {name: MachineMonitor(name, machine) for name, machine in config.machines.items()}
        self.models = dict.fromkeys(config.machines, ModelStatus("none"))
        self.listeners: list[Callable[[Event], None]] = []
        self.reading_listeners: list[Callable[[float, str, dict[str, Reading]], None]] = []
        self.commands: dict[str, Callable[[Request], Awaitable[object]]] = {}
        self.pollers = {name: self._poller(name) for name in config.buses}

    def emit(self, event: Event) -> None:
        stamped = replace(event, time=self.clock.wall_s())
        for listener in self.listeners:
            listener(stamped)

    def snapshot(self) -> AgentStatus:
        machines = {name: replace(monitor.status(), model=self.models[name]) for name, monitor in self.monitors.items()}
        return AgentStatus(self.clock.wall_s(), machines, {name: bus.status() for name, bus in self.pollers.items()})

    def _poller(self, bus: str) -> Poller:
        points = {
            (name, signal): point
            for name, machine in self.config.machines.items()
            for signal, point in machine.points().items()
            if point.bus == bus
        }
        interval_s = self.config.poll_interval / self.clock.speedup
        return Poller(bus, self.config.buses[bus], points, interval_s, self._deliver, self.emit)

    def _deliver(self, readings: dict[Signal, Reading]) -> None:
        now_s = self.clock.now_s()
        by_machine: dict[str, dict[str, Reading]] = {}
        for (machine, signal), reading in readings.items():
            by_machine.setdefault(machine, {})[signal] = reading
        for machine, own in by_machine.items():
            for event in self.monitors[machine].update(now_s, own):
                self.emit(event)
            for listener in self.reading_listeners:
                listener(now_s, machine, own)
