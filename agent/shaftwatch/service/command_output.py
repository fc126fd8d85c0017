"""An output that runs a local command: which events it gets, and its queue."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from shaftwatch.config.outputs import LocalCommand
from shaftwatch.events import Event
from shaftwatch.field import codes
from shaftwatch.field.local_command import run_command
from shaftwatch.levels import RANK, Level
from shaftwatch.service.hub import Hub

MOST_WAITING = 1000


class CommandOutput:
    """Runs are in order, one at a time, on a thread of their own. Those that wait outlast a reload."""

    def __init__(self, hub: Hub, name: str, settings: LocalCommand) -> None:
        self._hub, self.name, self._settings = hub, name, settings
        self._runner = ThreadPoolExecutor(1, f"output {name}")
        self._waiting = 0
        self._reporting = self._closed = False
        self._standing: set[tuple[str, str | None, str | None]] = {
            (alarm.code, machine, alarm.channel)
            for machine, monitor in hub.monitors.items()
            for alarm in monitor.alarm_statuses()
            if alarm.active and self._covers(alarm.level, machine)
        }

    def hear(self, event: Event) -> None:
        """The command gets what reaches its level, and later the clearing of the same."""
        key = event.code, event.machine, event.channel
        if self._reporting:
            return  # its own fault, which would start it again
        if event.state in ("raised", "updated", "noted") and self._covers(event.level, event.machine):
            if event.state == "raised":
                self._standing.add(key)
            self.send(event)
        elif event.state == "cleared" and key in self._standing:
            self._standing.remove(key)
            self.send(event)

    def send(self, event: Event) -> "asyncio.Future[str | None] | None":
        if self._waiting >= MOST_WAITING:
            self._report(f"{MOST_WAITING} events wait for it, so new ones are dropped")
            return None
        self._waiting += 1
        run = asyncio.get_running_loop().run_in_executor(self._runner, run_command, self._settings, event)
        run.add_done_callback(self._ended)
        return run

    def close(self) -> None:
        self._closed = True
        self._runner.shutdown(wait=False, cancel_futures=self._hub.stopping)

    def _covers(self, level: Level, machine: str | None) -> bool:
        machines = self._settings.machines
        return RANK[level] >= RANK[Level(self._settings.level)] and (not machines or machine in (None, *machines))

    def _ended(self, run: "asyncio.Future[str | None]") -> None:
        self._waiting -= 1
        if not run.cancelled() and not self._closed:
            self._report(run.result())

    def _report(self, problem: str | None) -> None:
        self._reporting = True
        self._hub.set_fault(codes.OUTPUT_FAULT, problem and f"Output {self.name}: {problem}.", self.name)
        self._reporting = False
