"""Starts the publishers' process and sends it snapshots. No client's work is ever done in the agent."""

import asyncio
import os
import sys
import time
from contextlib import suppress

from shaftwatch.config.publish import Publish
from shaftwatch.errors import ShaftwatchError
from shaftwatch.events import Code
from shaftwatch.levels import Level
from shaftwatch.publish.link import Health, Report, Setup, Update, pack, receive
from shaftwatch.service.hub import Hub

PUBLISHER_DOWN = Code("PUBLISHER_DOWN", Level.ADVISORY, "Monitoring goes on.")

SENT_KEY = "mqtt/sent_event_id"
FIRST_LOOK_BACK_S = 60.0
UPDATE_S, SOONEST_UPDATE_S = 0.5, 0.1
HUNG_S = 30.0
GOODBYE_S = 3.0


async def run(hub: Hub) -> None:
    settings = hub.config.publish
    if settings is None or not (settings.http or settings.modbus or settings.mqtt):
        return
    setup = Setup(settings, hub.config.state_dir, await _sent_event_id(hub) if settings.mqtt else 0, _update(hub))
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "shaftwatch.publish"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        process_group=0,  # out of reach of Ctrl-C
    )
    assert process.stdin and process.stdout
    listening = asyncio.create_task(_listen(hub, process.stdout))
    try:
        process.stdin.write(pack(setup))
        await _feed(hub, process.stdin)
    except (ConnectionError, TimeoutError):
        raise ShaftwatchError("The publishers' process has ended or hung. Monitoring goes on.") from None
    finally:
        process.stdin.close()
        await asyncio.wait([listening], timeout=GOODBYE_S)
        if not listening.done():
            listening.cancel()
            with suppress(ProcessLookupError):
                process.kill()
        await process.wait()
        if hub.reloading:  # one that still fails says so again
            for publisher in Publish.__struct_fields__:
                hub.set_fault(PUBLISHER_DOWN, None, f"publish.{publisher}")


def _update(hub: Hub) -> Update:
    return Update(hub.snapshot(), hub.advancing(), time.monotonic(), hub.journal.last_id)


async def _feed(hub: Hub, pipe: asyncio.StreamWriter) -> None:
    """An event only sets a flag here, so that its log line and relays always come first."""
    changed, due_s, event_id = asyncio.Event(), 0.0, 0
    with hub.attach(on_event=lambda event: changed.set()):
        while True:
            if changed.is_set() or hub.journal.last_id != event_id or time.monotonic() >= due_s:
                changed.clear()
                update = _update(hub)
                due_s, event_id = update.taken_s + UPDATE_S / hub.clock.speedup, update.last_event_id
                pipe.write(pack(update))
                async with asyncio.timeout(HUNG_S):
                    await pipe.drain()
            await asyncio.sleep(SOONEST_UPDATE_S)


async def _listen(hub: Hub, pipe: asyncio.StreamReader) -> None:
    while report := await receive(pipe, Report):
        if isinstance(report, Health):
            key = f"publish.{report.publisher}"
            hub.set_fault(PUBLISHER_DOWN, report.problem and f"{key} {report.problem}", key)
        else:
            hub.journal.save(SENT_KEY, report.event_id)


async def _sent_event_id(hub: Hub) -> int:
    """A site's first broker gets no warnings from long ago."""
    sent_id = hub.journal.load(SENT_KEY, int)
    if sent_id is None:
        sent_id, since_s = hub.journal.last_id, hub.journal.time_s() - FIRST_LOOK_BACK_S
        with suppress(ShaftwatchError, TimeoutError):
            async with asyncio.timeout(GOODBYE_S):
                recent = await hub.journal.last_events(500)
            sent_id = next((event.id - 1 for event in recent if event.id and event.time >= since_s), sent_id)
        hub.journal.save(SENT_KEY, sent_id)
    return sent_id
