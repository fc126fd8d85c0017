"""The blocking half of the agent's journal. One thread makes every call, one at a time."""

import os
import shutil
import sqlite3
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from shaftwatch.errors import ShaftwatchError
from shaftwatch.events import Event
from shaftwatch.journal import store
from shaftwatch.journal.chunks import Chunk, Tier, put_chunks
from shaftwatch.journal.database import FILE, open_for_writing, reading, set_aside
from shaftwatch.journal.quota import trim

RESERVE = "journal.reserve"
RESERVE_BYTES = 4_000_000  # given up when the disk fills, so that events are still stored


@dataclass
class Batch:
    """What goes into one transaction."""

    events: list[tuple[float, Event]] = field(default_factory=list)  # with their stamps
    state: dict[str, str | None] = field(default_factory=dict)
    chunks: dict[tuple[str, Tier, float], Chunk] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.events or self.state or self.chunks)

    def __add__(self, later: "Batch") -> "Batch":
        return Batch(self.events + later.events, self.state | later.state, self.chunks | later.chunks)


class Disk:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._database: sqlite3.Connection | None = None
        self._unread = ""  # why the saved state could not be read
        self.last_id = 0
        self.is_full = False  # history is then left out, to make the reserve last

    def read_state(self, into: dict[str, str]) -> None:
        """Fills `into` row by row, so that a damaged file still gives what it can. Nothing is written or synced."""
        try:
            with reading(self._state_dir) as database:
                into.update(database.execute("SELECT key, value FROM state"))
                self.last_id = store.last_event_id(database)
        except ShaftwatchError as error:
            self._unread = str(error)
            raise

    def was_removed(self) -> bool:
        """SQLite would go on writing to a deleted file, where nobody could read it."""
        if removed := self._database is not None and not (self._state_dir / FILE).exists():
            self.close()
        return removed

    def write(self, batch: Batch) -> None:
        if self.is_full and self._free_bytes() > 2 * RESERVE_BYTES:
            self.is_full = False
        try:
            self._commit(batch)
        except (sqlite3.OperationalError, OSError):
            self.close()
            if not self._give_up_reserve():
                raise
            self._commit(batch)

    def tidy(self, stamp_s: float, quota_bytes: float) -> None:
        trim(self._open(), stamp_s, quota_bytes)
        reserve = self._state_dir / RESERVE
        if not reserve.exists() and self._free_bytes() > 2 * RESERVE_BYTES:
            with reserve.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)

    def set_aside(self) -> Path:
        # Renaming comes first, since closing would fold the log into the damaged file.
        kept = set_aside(self._state_dir)
        self.close()
        return kept

    def close(self) -> None:
        if self._database:
            with suppress(sqlite3.Error):
                self._database.close()
        self._database = None

    def _open(self) -> sqlite3.Connection:
        if self._database is None:
            if self._unread and (self._state_dir / FILE).exists():  # writing would lose its alarms and its dates
                raise ShaftwatchError(f"{self._unread} Then restart the agent.")
            self._unread = ""
            self._state_dir.mkdir(parents=True, exist_ok=True)
            self._database = open_for_writing(self._state_dir, self.last_id)
            self.last_id = store.last_event_id(self._database)
        return self._database

    def _commit(self, batch: Batch) -> None:
        with self._open() as database:
            store.add_events(database, batch.events)
            store.put_state(database, batch.state)
            if not self.is_full:
                put_chunks(database, batch.chunks.values())
            last_id = store.last_event_id(database)
        self.last_id = last_id

    def _give_up_reserve(self) -> bool:
        """Returns whether the disk is full."""
        if self._free_bytes() > RESERVE_BYTES:
            return False
        self.is_full = True
        (self._state_dir / RESERVE).unlink(missing_ok=True)
        return True

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._state_dir).free
