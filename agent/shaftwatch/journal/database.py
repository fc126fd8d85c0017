"""The journal's file: its format, opening it, and setting a damaged one aside."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from shaftwatch.disk import sync_folder
from shaftwatch.errors import InputError, ShaftwatchError

FORMAT = 1
FILE = "journal.sqlite"
_IDS_PER_FILE = 10**9

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY AUTOINCREMENT, stamp_s REAL NOT NULL, event TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS history (
    machine TEXT NOT NULL, tier TEXT NOT NULL, start_s REAL NOT NULL, end_s REAL NOT NULL,
    size INTEGER NOT NULL, chunk BLOB NOT NULL, UNIQUE (machine, tier, start_s)
);
CREATE INDEX IF NOT EXISTS history_by_age ON history (tier, end_s, size);
PRAGMA user_version = {FORMAT};
"""


def open_for_writing(state_dir: Path, last_id: int = 0) -> sqlite3.Connection:
    """A new file's events are numbered above `last_id`, and above those of every file that was set aside."""
    path = state_dir / FILE
    _create(path)
    database = sqlite3.connect(path, check_same_thread=False)
    try:
        is_new = _format_of(database, path) == 0
        if is_new:
            database.execute("PRAGMA auto_vacuum = INCREMENTAL")
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -500;")
        database.execute("PRAGMA journal_size_limit = 1000000")
        database.execute("PRAGMA wal_autocheckpoint = 200")
        if is_new:
            first_id = max(last_id, _files_set_aside(state_dir) * _IDS_PER_FILE)
            numbering = f"INSERT INTO sqlite_sequence VALUES ('events', {first_id});"
            database.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} {numbering} COMMIT;")
            sync_folder(state_dir)
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def reading(state_dir: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view, whether the agent is up or down. Where nothing is recorded yet, it is empty."""
    path = state_dir / FILE
    with explained(state_dir):
        if path.exists():
            with closing(_open_for_reading(path)) as database:
                database.execute("BEGIN")
                if _format_of(database, path):
                    yield database
                    return
        with closing(sqlite3.connect(":memory:")) as empty:
            empty.executescript(_SCHEMA)
            yield empty


@contextmanager
def explained(state_dir: Path) -> Iterator[None]:
    """Turns the database's errors into a message for the user."""
    try:
        yield
    except (sqlite3.Error, PermissionError) as error:
        remedy = (
            "The agent sets a damaged journal aside when it starts: restart it."
            if is_damage(error)
            else "Check the disk, and run this with sudo or as a member of the agent's group."
        )
        raise ShaftwatchError(f"The journal {state_dir / FILE} cannot be used: {error}. {remedy}") from error


def check_pages(database: sqlite3.Connection) -> None:
    """Read the whole file, and raise as SQLite would on meeting the damage."""
    if (found := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        error = sqlite3.DatabaseError(found.splitlines()[-1])
        error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
        raise error


def is_damage(error: BaseException) -> bool:
    return _primary_code(error.__cause__ or error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(state_dir: Path) -> Path:
    """Rename the journal and its write-ahead log, so that SQLite's tools can still open the pair."""
    kept = state_dir / f"journal.damaged-{_files_set_aside(state_dir) + 1}.sqlite"
    for suffix in ("-wal", "-shm", ""):  # a log left behind would be replayed into the new file
        with suppress(FileNotFoundError):
            (state_dir / f"{FILE}{suffix}").rename(f"{kept}{suffix}")
    sync_folder(state_dir)
    return kept


def _open_for_reading(path: Path) -> sqlite3.Connection:
    # With no write-ahead log, nobody is writing. SQLite would create one to read, which a full disk forbids,
    # and which the agent could not write to if it belonged to another user.
    foreign = os.geteuid() not in (0, path.stat().st_uid)
    at_rest = not Path(f"{path}-wal").exists() and (foreign or not os.statvfs(path).f_bavail)
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable={at_rest:d}", uri=True)
    database.text_factory = lambda text: text.decode(errors="replace")  # one flipped bit must not hide other rows
    return database


def _format_of(database: sqlite3.Connection, path: Path) -> int:
    found: int = database.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise InputError(
            f"{path} has format {found}, but this shaftwatch reads up to format {FORMAT}. "
            "Upgrade shaftwatch, or move the file away to start a new journal."
        )
    return found


def _create(path: Path) -> None:
    """A journal begun by a command under sudo must still belong to the agent's user."""
    if not path.exists():
        path.touch(0o644)
        if os.geteuid() == 0:
            folder = path.parent.stat()
            os.chown(path, folder.st_uid, folder.st_gid)


def _files_set_aside(state_dir: Path) -> int:
    numbers = (path.stem.rpartition("-")[2] for path in state_dir.glob("journal.damaged-*.sqlite"))
    return max((int(number) for number in numbers if number.isdecimal()), default=0)


def _primary_code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
