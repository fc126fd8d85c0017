"""What the agent does before its first poll and after its last: the lock, the journal, and the events that say so."""

import asyncio
import errno
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from shaftwatch import __version__
from shaftwatch.durations import format_duration
from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.events import iso_time
from shaftwatch.journal import timeline
from shaftwatch.service import codes
from shaftwatch.service.hub import Hub
from shaftwatch.service.lock import try_lock
from shaftwatch.service.supervisor import supervise

_RUNNING = "running"  # the journal's note that an agent has started and not stopped


@asynccontextmanager
async def sole_agent(state_dir: Path) -> AsyncIterator[None]:
    with ExitStack() as held:
        try:
            state_dir.mkdir(parents=True, exist_ok=True)
            for _ in range(10):  # a command that writes offline holds the lock for a moment
                if held.enter_context(try_lock(state_dir)):
                    break
                await asyncio.sleep(0.1)
            else:
                raise ShaftwatchError(
                    f"Another agent is already running on {state_dir}. Stop it, or give this one its own state_dir."
                )
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EIO):  # a failing disk is no reason not to watch
                raise InputError(
                    f"state_dir {state_dir} cannot be used: {error.strerror}. Name a folder open to this user."
                ) from error
        yield


@asynccontextmanager
async def journal_open(hub: Hub) -> AsyncIterator[None]:
    journal = hub.journal
    await journal.open()
    writing = asyncio.create_task(supervise(hub, "journal writer", journal.writer.run))
    _report_start(hub)
    try:
        yield
    finally:
        hub.emit(codes.AGENT_STOPPED.event("noted", "The agent has stopped, so nothing is being watched."))
        journal.save(_RUNNING, None)
        journal.close()
        await asyncio.wait([writing], timeout=10.0)


def _report_start(hub: Hub) -> None:
    journal = hub.journal
    last = journal.load(timeline.KEY, timeline.Saved)
    watched = f"{len(hub.monitors)} machine{'s' * (len(hub.monitors) > 1)}"
    configuration = f" with configuration {hub.config_hash}" if hub.config_hash else ""
    hub.emit(codes.AGENT_STARTED.event("noted", f"shaftwatch {__version__} is watching {watched}{configuration}."))
    if last and journal.load(_RUNNING, bool):
        last_s = journal.timeline.time_s(last.stamp_s)
        gap = "an unknown time" if journal.timeline.spans[-1].doubtful else format_duration(journal.time_s() - last_s)
        code, cause = codes.AGENT_KILLED, "The agent ended without stopping"
        if journal.timeline.rebooted:
            code, cause = codes.POWER_CUT, "The gateway lost power or was reset"
        hub.emit(code.event("noted", f"{cause} after {iso_time(last_s, 'seconds')}. The record has a gap of {gap}."))
    journal.save(_RUNNING, True)
