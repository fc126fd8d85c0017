"""The journal as the running agent's features see it."""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from shaftwatch.config.site import Config
from shaftwatch.durations import format_duration
from shaftwatch.errors import ShaftwatchError
from shaftwatch.events import Code, Event, iso_time
from shaftwatch.journal import codes, store, timeline
from shaftwatch.journal.chunks import RECENT_PERIOD_S, Chunk
from shaftwatch.journal.database import check_pages, is_damage, reading
from shaftwatch.journal.history import HistoryReader, Row, Trend, units_of
from shaftwatch.journal.recorder import Recorder
from shaftwatch.journal.sources import sources_of
from shaftwatch.journal.timeline import Timeline
from shaftwatch.journal.writer import Writer
from shaftwatch.levels import RANK, Level
from shaftwatch.readings import Reading
from shaftwatch.service.clock import Clock

T = TypeVar("T")


class Journal:
    """Nothing here blocks: writes are queued, and reads run in a thread."""

    def __init__(
        self, config: Config, clock: Clock, emit: Callable[[Event], None], fault: Callable[[Code, str | None], None]
    ) -> None:
        self._config, self._clock, self._emit, self._fault = config, clock, emit, fault
        self.writer = Writer(config.state_dir, emit, lambda fact: fault(codes.JOURNAL_FAILED, fact))
        self.timeline = Timeline(clock, None)
        self._reader = ThreadPoolExecutor(1, "journal-reader")  # its own, so that a hung disk ties up no other
        self._recorders: dict[str, Recorder] = {}
        self._eventful: dict[str, float] = {}  # machines whose polls are yet to be captured, and when
        self.configure(config)

    async def open(self) -> None:
        await self.writer.open()
        self.timeline = Timeline(self._clock, self.load(timeline.KEY, timeline.Saved))

    def configure(self, config: Config) -> None:
        self._capture()
        self._config, old = config, self._recorders
        self._recorders = {}
        for name, machine in config.machines.items():
            settings = sources_of(machine), config.journal, float(config.poll_interval)
            unchanged = name in old and old[name].settings == settings
            self._recorders[name] = old.pop(name) if unchanged else Recorder(name, *settings)
        self._finish(old)

    def close(self) -> None:
        self._capture()
        self._finish(self._recorders)
        self.writer.close()
        self._reader.shutdown(wait=False, cancel_futures=True)

    def stamp_s(self) -> float:
        """Steady seconds that go on across restarts."""
        return self.timeline.stamp_s()

    def time_s(self) -> float:
        """Unix time, as far as the clock can be believed."""
        return self.timeline.time_s()

    def load(self, key: str, kind: type[T]) -> T | None:
        return store.decode(self.writer.state.get(key), kind)

    def save(self, key: str, value: object) -> None:
        """None deletes. Saves and events with no await between them are committed together."""
        self.writer.set_state(key, None if value is None else store.encode(value))

    def add_event(self, event: Event) -> None:
        stamp_s = self.stamp_s()
        self.writer.add_event(stamp_s, event)
        self._save_timeline()
        if event.machine and RANK[event.level] > RANK[Level.NORMAL]:
            self._eventful[event.machine] = stamp_s

    def add_readings(self, now_s: float, machine: str, readings: Mapping[str, Reading]) -> None:
        self._recorders[machine].add(self.timeline.stamp_s(now_s), readings)

    def flush(self) -> None:
        self._capture()
        self._store(self._recorders)

    async def stored(self) -> bool:
        """Wait until everything so far is synced. False if storage is failing."""
        return await self.writer.stored()

    @property
    def last_id(self) -> int:
        return self.writer.last_id

    async def last_events(self, count: int) -> list[Event]:
        """Stored ones, oldest first."""
        return await self._read(
            lambda database: list(islice(store.select_events(database, newest_first=True), count))[::-1]
        )

    async def history(self, machine: str, span_s: float, step_s: float = 0.0) -> list[Row]:
        """The rows of the last `span_s`, oldest first, and no finer than `step_s` calls for."""
        fine = step_s < self._config.journal.period
        if fine and 0 < step_s < RECENT_PERIOD_S:
            polls = self._recorders[machine].uncaptured()
            return await self._read_history(
                machine, lambda reader: reader.with_polls(reader.recent(span_s, fine), span_s), polls
            )
        return await self._read_history(machine, lambda reader: reader.recent(span_s, fine))

    async def trend(self, machine: str, span_s: float, points: int = 120) -> Trend:
        fine = span_s / points < self._config.journal.period
        return await self._read_history(machine, lambda reader: reader.trend(span_s, points, fine))

    async def keep(self) -> None:
        """Follow the clock, and store history in batches."""
        loop, flushed_s = asyncio.get_running_loop(), -1e9
        while True:
            self._follow_clock()
            self._capture()
            if loop.time() - flushed_s >= self._config.journal.flush_interval:
                flushed_s = loop.time()
                self.flush()
            await asyncio.sleep(min(1.0, self._config.journal.flush_interval))

    async def inspect(self) -> None:
        """Read the whole file once, since damage in old pages would otherwise wait for the day they are needed."""
        cancelled = False

        def check() -> None:
            with reading(self._config.state_dir) as database:
                database.set_progress_handler(lambda: cancelled, 1_000_000)
                check_pages(database)

        try:
            with suppress(ShaftwatchError):
                await self.stored()
                await self._watched(asyncio.to_thread(check))
        finally:
            cancelled = True

    def _follow_clock(self) -> None:
        if step_s := self.timeline.follow():
            size = f"{format_duration(abs(step_s))} {'forward' if step_s > 0 else 'back'}"
            self._emit(codes.CLOCK_STEPPED.event("noted", f"The clock stepped {size}. No delay is affected."))
        fact = None
        if self.timeline.doubts_clock():
            fact = f"The clock reads {iso_time(self._clock.wall_s(), 'seconds')}, which is hard to believe."
        self._fault(codes.CLOCK_DOUBTFUL, fact and f"{fact} Times are marked as doubtful.")

    def _capture(self) -> None:
        """After the event, so as not to delay it, but before the next batch: a trip may take the power with it."""
        eventful, self._eventful = self._eventful, {}
        if recorders := {name: self._recorders[name] for name in eventful if name in self._recorders}:
            for name, recorder in recorders.items():
                recorder.capture(eventful[name])
            self._store(recorders)

    def _finish(self, recorders: dict[str, Recorder]) -> None:
        for recorder in recorders.values():
            recorder.finish()
        if recorders:
            self._store(recorders)

    def _store(self, recorders: dict[str, Recorder]) -> None:
        chunks = [chunk for recorder in recorders.values() for chunk in recorder.take()]
        self.writer.add_chunks(chunks, self.stamp_s(), self._config.journal.quota_mb * 1e6)
        self._save_timeline()

    def _save_timeline(self) -> None:
        """With everything that bears a stamp, so that no stamp is used again after a power cut."""
        self.save(timeline.KEY, self.timeline.saved())

    async def _read_history(self, machine: str, query: Callable[[HistoryReader], T], polls: Sequence[Chunk] = ()) -> T:
        settings = self._config.machines[machine]
        signals = units_of(settings), sources_of(settings)
        unsaved = [*self.writer.unsaved(machine), *self._recorders[machine].unsaved(), *polls]
        now_s = self.time_s()
        return await self._read(
            lambda database: query(HistoryReader(database, self.timeline, machine, *signals, unsaved, now_s))
        )

    async def _read(self, query: Callable[[sqlite3.Connection], T]) -> T:
        def read() -> T:
            with reading(self._config.state_dir) as database:
                return query(database)

        return await self._watched(asyncio.get_running_loop().run_in_executor(self._reader, read))

    async def _watched(self, work: Awaitable[T]) -> T:
        file = self.writer.files_begun
        try:
            return await work
        except ShaftwatchError as error:
            if is_damage(error) and file == self.writer.files_begun:
                self.writer.report_damage(error.__cause__)
            raise
