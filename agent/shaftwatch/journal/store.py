"""The journal's database."""

import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec

from shaftwatch.events import Event

FORMAT = 1
FILE = "journal.sqlite"


def open_for_writing(state_dir: Path) -> sqlite3.Connection:
    database = sqlite3.connect(state_dir / FILE, check_same_thread=False)
    database.executescript(
        f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA user_version = {FORMAT};
        CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY AUTOINCREMENT, event BLOB NOT NULL);"""
    )
    return database


def add_event(database: sqlite3.Connection, event: Event) -> None:
    with database:
        database.execute("INSERT INTO events (event) VALUES (?)", [msgspec.json.encode(event)])


def read_events(state_dir: Path) -> list[Event]:
    if not (state_dir / FILE).exists():
        return []
    with closing(sqlite3.connect(state_dir / FILE)) as database:
        return [msgspec.json.decode(row[0], type=Event) for row in database.execute("SELECT event FROM events")]
