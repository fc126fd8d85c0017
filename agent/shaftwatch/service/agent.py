"""Starts the journal, the buses and the features, keeps them running, and replaces them on a reload."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from shaftwatch.config.site import Config, load_with_hash
from shaftwatch.errors import InputError
from shaftwatch.service import codes
from shaftwatch.service.hub import Hub, describe
from shaftwatch.service.lifecycle import journal_open, sole_agent
from shaftwatch.service.notify import notify
from shaftwatch.service.supervisor import supervise

# Modules of this package. The early ones hear the first poll; the late ones, with their libraries, load beside it.
EARLY_FEATURES = ["operators", "outputs", "watchdog"]
LATE_FEATURES = ["bus_access", "models", "publish", "trends"]
OPTIONAL_FEATURES = {"outputs", "publish"}  # imported only when their section is configured


async def run_agent(hub: Hub) -> None:
    """Watch until cancelled."""
    await Agent(hub).run()


class Agent:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._reloads: asyncio.Queue[Path] = asyncio.Queue(1)

    def reload(self, config_path: Path) -> None:
        with suppress(asyncio.QueueFull):
            self._reloads.put_nowait(config_path)

    async def run(self) -> None:
        hub = self._hub
        async with sole_agent(hub.config.state_dir), journal_open(hub):
            try:
                self._start("journal", hub.journal.keep)
                self._start("control", partial(_run_feature, "control", hub))
                await self._start_early()
                self._start("inspection", hub.journal.inspect)
                notify("READY=1")
                while True:
                    await self._start_late()
                    await self._reload()
            finally:
                notify("STOPPING=1")
                hub.reloading, hub.stopping = False, True
                await self._stop(
                    [*LATE_FEATURES, "outputs"], 5.0
                )  # the buses are still there for the outputs' last word
                await self._stop(list(self._tasks), 5.0)

    async def _start_early(self) -> None:
        restored = self._hub.restore_alarms()
        for name in self._wanted(EARLY_FEATURES):
            self._start(name, partial(_run_feature, name, self._hub))
        await asyncio.sleep(0)  # each runs up to its first await
        for machine, events in restored.items():
            self._hub.announce(machine, events)
        for name, poller in self._hub.pollers.items():
            if f"bus {name}" not in self._tasks:
                self._start(f"bus {name}", poller.run)

    async def _start_late(self) -> None:
        for name in self._wanted(LATE_FEATURES):
            with suppress(Exception):  # the feature's own task meets it again, and reports it
                await asyncio.to_thread(importlib.import_module, f"shaftwatch.service.{name}")
            self._start(name, partial(_run_feature, name, self._hub))
        await asyncio.sleep(0)
        self._hub.settled.set()

    async def _reload(self) -> None:
        """Wait for a request with a good configuration, and switch to it."""
        hub = self._hub
        config, config_hash = await self._next_config()
        hub.settled.clear()
        hub.reloading = True
        await self._stop(LATE_FEATURES, 5.0)
        with hub.holding_readings():
            changed = hub.pollers.keys() - hub.unchanged_buses(config)
            await self._stop([*EARLY_FEATURES, *(f"bus {name}" for name in changed)], 0.5)
            fact = f"Configuration {config_hash} replaces {hub.config_hash}."
            if gone := hub.config.machines.keys() - config.machines.keys():
                fact += f" No longer watched: {', '.join(sorted(gone))}."
            for machine in hub.monitors:
                hub.save_alarms(machine)
            hub.configure(config)
            hub.config_hash, hub.reloading = config_hash, False
            self._forget_faults()
            await self._start_early()
            hub.emit(codes.CONFIG_RELOADED.event("noted", fact))

    async def _next_config(self) -> tuple[Config, str]:
        while True:
            path = await self._reloads.get()
            try:
                config, config_hash = await asyncio.to_thread(load_with_hash, path)
                if config.state_dir != self._hub.config.state_dir:
                    raise InputError(f"{path}: state_dir cannot change in a reload. Change it back, or restart.")
            except Exception as error:
                self._hub.faults.pop((codes.CONFIG_REFUSED, ""), None)  # each refusal is news
                fact = f"Configuration {self._hub.config_hash} stays in force. {describe(error)}"
                self._hub.set_fault(codes.CONFIG_REFUSED, fact)
            else:
                self._hub.set_fault(codes.CONFIG_REFUSED, None)
                return config, config_hash

    def _forget_faults(self) -> None:
        """Those of the parts that were stopped. A part that still fails raises its fault again."""
        hub = self._hub
        for code, subject in list(hub.faults):
            if (
                code in (codes.FEATURE_FAILED, codes.POLLING_STALLED, codes.MONITOR_FAILED)
                and subject not in self._tasks
            ):
                hub.set_fault(code, None, subject)

    def _wanted(self, features: list[str]) -> list[str]:
        return [
            name for name in features if name not in OPTIONAL_FEATURES or getattr(self._hub.config, name) is not None
        ]

    def _start(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        self._tasks[name] = asyncio.create_task(supervise(self._hub, name, work), name=name)

    async def _stop(self, names: Iterable[str], patience_s: float) -> None:
        if tasks := [self._tasks.pop(name) for name in names if name in self._tasks]:
            for task in tasks:
                task.cancel()
            for late in (await asyncio.wait(tasks, timeout=patience_s))[1]:
                late.cancel()  # its clean-up is stuck, or a library swallowed the first


async def _run_feature(name: str, hub: Hub) -> None:
    await importlib.import_module(f"shaftwatch.service.{name}").run(hub)
