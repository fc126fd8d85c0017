"""Events, and the named pieces of state that are committed with them."""

import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from shaftwatch.events import Event
from shaftwatch.journal import codes, timeline
from shaftwatch.journal.database import explained, open_for_writing, reading
from shaftwatch.journal.timeline import Timeline
from shaftwatch.service.clock import Clock

T = TypeVar("T")
_EVENT = msgspec.json.Decoder(Event)


def encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def decode(text: str | None, kind: type[T]) -> T | None:
    """State that cannot be understood counts as absent, since the agent must start regardless."""
    try:
        return None if text is None else msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError:
        return None


def add_events(database: sqlite3.Connection, stamped: Iterable[tuple[float, Event]]) -> None:
    rows = ((stamp_s, encode(event)) for stamp_s, event in stamped)
    database.executemany("INSERT INTO events (stamp_s, event) VALUES (?, ?)", rows)


def put_state(database: sqlite3.Connection, state: Mapping[str, str | None]) -> None:
    for key, text in state.items():
        if text is None:
            database.execute("DELETE FROM state WHERE key = ?", [key])
        else:
            database.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", [key, text])


def get_state(database: sqlite3.Connection, key: str, kind: type[T]) -> T | None:
    found = database.execute("SELECT value FROM state WHERE key = ?", [key]).fetchone()
    return decode(found and found[0], kind)


def get_timeline(database: sqlite3.Connection) -> Timeline:
    return Timeline(Clock(), get_state(database, timeline.KEY, timeline.Saved))


def last_event_id(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT max(seq) FROM sqlite_sequence").fetchone()[0] or 0)


def select_events(
    database: sqlite3.Connection,
    after_id: int = 0,
    newest_first: bool = False,
    stamps_s: tuple[float, float] = (-math.inf, math.inf),
) -> Iterator[Event]:
    order = "DESC" if newest_first else "ASC"
    query = f"SELECT id, event FROM events WHERE id > ? AND stamp_s BETWEEN ? AND ? ORDER BY id {order}"
    for number, text in database.execute(query, [after_id, *stamps_s]):
        try:
            yield replace(_EVENT.decode(text), id=number)
        except msgspec.DecodeError:
            garbled = codes.JOURNAL_DAMAGED.event("noted", f"This event is garbled: {text[:500]}")
            yield replace(garbled, id=number, doubtful_time=True)


def read_events(state_dir: Path) -> list[Event]:
    with reading(state_dir) as database:
        return list(select_events(database))


def read_state(state_dir: Path, key: str, kind: type[T]) -> T | None:
    with reading(state_dir) as database:
        return get_state(database, key, kind)


def write_offline(state_dir: Path, events: Iterable[Event], state: Mapping[str, Any]) -> None:
    """For a command that holds the state folder's lock."""
    with explained(state_dir), closing(open_for_writing(state_dir)) as database, database:
        put_state(database, {key: encode(value) for key, value in state.items()})
        times = get_timeline(database)
        add_events(database, [(times.stamp_s(), times.dated(event)) for event in events])
        database.execute("INSERT OR IGNORE INTO state VALUES (?, ?)", [timeline.KEY, encode(times.saved())])
