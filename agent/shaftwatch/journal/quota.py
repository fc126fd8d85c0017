"""Keeps the journal within its quota by dropping the oldest of whatever has outgrown its share."""

import sqlite3

from shaftwatch.journal.chunks import RECENT_KEPT_S

# A kind may use more while there is room. A chattering alarm thus cannot push out the history, nor history the events.
_SHARES = {"history": 0.6, "recent": 0.15, "event": 0.15, "events": 0.1}
_ROW_BYTES = 80  # a row's keys and index entries
_BITE = 0.05  # of a kind's rows at a time, so that trimming is rare


def trim(database: sqlite3.Connection, stamp_s: float, quota_bytes: float) -> None:
    with database:
        database.execute("DELETE FROM history WHERE tier = 'recent' AND end_s < ?", [stamp_s - RECENT_KEPT_S])
    while _bytes(database, "page_count") - _bytes(database, "freelist_count") > quota_bytes:
        with database:
            if not _drop_oldest(database):
                break
    if _bytes(database, "page_count") > quota_bytes:
        database.executescript("PRAGMA incremental_vacuum")


def _drop_oldest(database: sqlite3.Connection) -> bool:
    kinds = database.execute(
        """SELECT tier, count(*), total(size) FROM history GROUP BY tier
        UNION ALL SELECT 'events', count(*), total(length(event)) FROM events"""
    )
    kind, rows, _ = max(kinds, key=lambda found: (found[2] + found[1] * _ROW_BYTES) / _SHARES[found[0]])
    bite = {"tier": kind, "rows": int(rows * _BITE) + 1}
    if kind == "events":
        query = "DELETE FROM events WHERE id IN (SELECT id FROM events ORDER BY id LIMIT :rows)"
    else:
        query = """DELETE FROM history WHERE rowid IN
            (SELECT rowid FROM history WHERE tier = :tier ORDER BY end_s LIMIT :rows)"""
    return database.execute(query, bite).rowcount > 0


def _bytes(database: sqlite3.Connection, pages: str) -> int:
    return int(database.execute(f"SELECT * FROM pragma_{pages}").fetchone()[0]) * int(
        database.execute("PRAGMA page_size").fetchone()[0]
    )
