"""Carries events, state and history from the event loop to the disk, and never makes the loop wait."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from shaftwatch.errors import ShaftwatchError
from shaftwatch.events import Event
from shaftwatch.journal import codes
from shaftwatch.journal.chunks import Chunk
from shaftwatch.journal.database import is_damage
from shaftwatch.journal.disk import Batch, Disk

T = TypeVar("T")
STORAGE_ERRORS = (sqlite3.Error, OSError, ShaftwatchError)
MOST_EVENTS = 10_000  # held in memory while storage fails
MOST_CHUNKS = 2_000
RETRY_S = 2.0
HUNG_S = 20.0
AFRESH_EVERY_S = 3600.0  # at most, or a dying medium would fill up with files set aside


class Writer:
    """Whatever is added between two awaits goes into one transaction."""

    def __init__(self, state_dir: Path, emit: Callable[[Event], None], fault: Callable[[str | None], None]) -> None:
        self._disk, self._emit, self._fault = Disk(state_dir), emit, fault
        self._thread = ThreadPoolExecutor(1, "journal")
        self.state: dict[str, str] = {}
        self._waiting, self._writing = Batch(), Batch()
        self._wake, self._attempted = asyncio.Event(), asyncio.Condition()
        self._added = self._written = self._lost = 0
        self._failing = self._closing = False
        self._damage: str | None = None
        self._next_afresh_s = 0.0
        self.files_begun = 0
        self._quota: tuple[float, float] | None = None

    @property
    def last_id(self) -> int:
        return self._disk.last_id

    async def open(self) -> None:
        """Read the saved state. A failure is met again, and reported, by the first write."""
        try:
            await self._call(lambda: self._disk.read_state(self.state))
        except STORAGE_ERRORS as error:
            if is_damage(error):
                self.report_damage(error.__cause__ or error)

    def add_event(self, stamp_s: float, event: Event) -> None:
        if len(self._waiting.events) + len(self._writing.events) < MOST_EVENTS:
            self._waiting.events.append((stamp_s, event))
        else:
            self._lost += 1
        self._note_work()

    def set_state(self, key: str, text: str | None) -> None:
        if text == self.state.get(key):
            return
        if text is None:
            del self.state[key]
        else:
            self.state[key] = text
        self._waiting.state[key] = text
        self._note_work()

    def add_chunks(self, chunks: list[Chunk], stamp_s: float, quota_bytes: float) -> None:
        if len(self._waiting.chunks) + len(self._writing.chunks) < MOST_CHUNKS:
            self._waiting.chunks.update((chunk.key, chunk) for chunk in chunks)
        self._quota = stamp_s, quota_bytes
        self._note_work()

    def unsaved(self, machine: str) -> list[Chunk]:
        return [chunk for chunk in (self._writing.chunks | self._waiting.chunks).values() if chunk.machine == machine]

    def report_damage(self, cause: object) -> None:
        self._damage = str(cause)
        self._note_work()

    async def stored(self) -> bool:
        """Wait until everything added so far is synced. False if storage is failing."""
        target = self._added
        await self.wait_until(lambda: self._written >= target or self._failing)
        return self._written >= target

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        async with self._attempted:
            await self._attempted.wait_for(condition)

    async def run(self) -> None:
        """Write until `close` is called, and then once more."""
        while True:
            await self._wake.wait()
            self._wake.clear()
            is_last = self._closing
            await self._attempt()
            if is_last:
                break
            if self._failing and not self._closing:
                await asyncio.sleep(RETRY_S)
                self._wake.set()
        await self._call(self._disk.close)
        self._thread.shutdown()

    def close(self) -> None:
        self._closing = True
        self._wake.set()

    def _note_work(self) -> None:
        self._added += 1
        self._wake.set()

    async def _attempt(self) -> None:
        try:
            if self._damage and time.monotonic() >= self._next_afresh_s:
                await self._start_afresh(self._damage)
            elif await self._call(self._disk.was_removed):
                self._waiting.state |= self.state
            await self._write()
        except STORAGE_ERRORS as error:
            if is_damage(error) and not self._damage:
                self.report_damage(error.__cause__ or error)
            else:
                await self._report(True, f"Nothing can be stored: {str(error).rstrip('.')}. Events wait in memory.")
            return
        await self._report(False, "The disk is full, so history is not stored." if self._disk.is_full else None)
        if lost := self._lost:
            self._lost = 0
            self._emit(codes.EVENTS_LOST.event("noted", f"{lost} events came while storage failed and were not kept."))
        await self._tidy()

    async def _write(self) -> None:
        self._writing, self._waiting, added = self._waiting, Batch(), self._added
        try:
            if self._writing:
                await self._call(lambda: self._disk.write(self._writing))
        except STORAGE_ERRORS:
            self._waiting = self._writing + self._waiting
            raise
        finally:
            self._writing = Batch()
        self._written = added

    async def _tidy(self) -> None:
        quota, self._quota = self._quota, None
        if quota:
            with suppress(*STORAGE_ERRORS):  # the next write meets and reports the same trouble
                await self._call(lambda: self._disk.tidy(*quota))

    async def _start_afresh(self, cause: str) -> None:
        kept = await self._call(self._disk.set_aside)
        self._damage, self._next_afresh_s = None, time.monotonic() + AFRESH_EVERY_S
        self.files_begun += 1
        self._waiting.state |= self.state
        fact = f"The journal is damaged ({cause}). It is kept as {kept}, and a new one has begun."
        self._emit(codes.JOURNAL_DAMAGED.event("noted", fact))

    async def _report(self, failing: bool, trouble: str | None) -> None:
        self._failing = failing
        self._fault(trouble)
        async with self._attempted:
            self._attempted.notify_all()

    async def _call(self, work: Callable[[], T]) -> T:
        running = asyncio.get_running_loop().run_in_executor(self._thread, work)
        await asyncio.wait([running], timeout=HUNG_S)
        if not running.done():
            await self._report(True, f"The disk has not answered for {HUNG_S:g} s. Events wait in memory.")
        return await running
