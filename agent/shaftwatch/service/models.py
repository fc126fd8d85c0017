"""Keeps each machine on the model that it should have. Loading happens beside the polling, which never waits for it."""

import asyncio
from contextlib import suppress

from shaftwatch.config.updates import PROBATION_S
from shaftwatch.service.hub import Hub, Request
from shaftwatch.service.models_guard import crash_record
from shaftwatch.service.models_keeper import Keeper, Shared
from shaftwatch.service.models_loader import Loader, import_libraries

LOOK_EVERY_S = 10.0  # a command asks for a look at once, so this matters only if it was killed first


async def run(hub: Hub) -> None:
    probation_s = hub.config.updates.probation if hub.config.updates else PROBATION_S
    faulted, busy = asyncio.Event(), asyncio.Lock()

    async def look(rebuild: str | None = None) -> None:
        async with busy:
            faulted.clear()
            stored = await asyncio.to_thread(lambda: {keeper: keeper.read() for keeper in keepers})
            for keeper, found in stored.items():
                keeper.expect(found)
            if hub.config.updates:
                await import_libraries()  # which holds the interpreter for a moment, so not during the first switch
            for keeper, found in stored.items():
                await keeper.follow(found, rebuild=keeper.name == rebuild)

    async def on_request(request: Request) -> object:
        await look(request.arguments.get("rebuild"))
        return hub.models

    with crash_record(hub.config.state_dir) as last_crash, hub.attach(commands={"models": on_request}):
        shared = Shared(probation_s, last_crash, faulted.set, Loader(hub))
        keepers = [Keeper(hub, name, shared) for name in hub.config.machines]
        while True:
            await look()
            with suppress(TimeoutError):
                await asyncio.wait_for(faulted.wait(), min(LOOK_EVERY_S, max(probation_s, 1.0)))
