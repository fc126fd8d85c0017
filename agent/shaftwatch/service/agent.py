"""Starts the buses and the features, and runs until it is cancelled."""

import asyncio
import importlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from shaftwatch.journal import store
from shaftwatch.service.hub import Hub
from shaftwatch.service.notify import notify

# Modules of this package. An optional one is imported only when its section is configured.
FEATURES = ["control", "models"]
OPTIONAL_FEATURES = ["outputs", "publish"]


async def run_agent(hub: Hub) -> None:
    hub.config.state_dir.mkdir(parents=True, exist_ok=True)
    with closing(store.open_for_writing(hub.config.state_dir)) as database, ThreadPoolExecutor(1) as disk:
        hub.listeners.append(lambda event: None if disk.submit(store.add_event, database, event) else None)
        async with asyncio.TaskGroup() as tasks:
            for poller in hub.pollers.values():
                tasks.create_task(poller.run())
            for name in [*FEATURES, *(name for name in OPTIONAL_FEATURES if getattr(hub.config, name))]:
                tasks.create_task(importlib.import_module(f"shaftwatch.service.{name}").run(hub))
            notify("READY=1")
