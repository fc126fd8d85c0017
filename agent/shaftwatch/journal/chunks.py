"""History is stored in compressed chunks of rows, which spares flash and keeps a year quick to read."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec

from shaftwatch.journal.sources import Source

# history: at the configured period, kept longest. recent: each second, for a few hours. event: every poll.
Tier = Literal["history", "recent", "event"]
STATISTICS = ("last", "mean", "max", "count")  # the event tier holds only the first
RECENT_PERIOD_S = 1.0
RECENT_KEPT_S = 6 * 3600.0


class Chunk(msgspec.Struct, frozen=True, array_like=True):
    machine: str
    tier: Tier
    period_s: float
    sources: dict[str, Source]  # of each signal, in the order of the cells
    stamps_s: list[float]  # of each row's last reading
    cells: bytes  # float32 by row, statistic and signal; NaN where there was no good reading

    @property
    def key(self) -> tuple[str, Tier, float]:
        return self.machine, self.tier, self.stamps_s[0]


_CHUNK = msgspec.msgpack.Decoder(Chunk)


def put_chunks(database: sqlite3.Connection, chunks: Iterable[Chunk]) -> None:
    """A chunk that has grown replaces its earlier self."""
    for chunk in chunks:
        packed = zlib.compress(msgspec.msgpack.encode(chunk))
        row = [*chunk.key, chunk.stamps_s[-1], len(packed), packed]
        database.execute("INSERT OR REPLACE INTO history VALUES (?, ?, ?, ?, ?, ?)", row)


def select_chunks(database: sqlite3.Connection, machine: str, tier: Tier, from_s: float) -> Iterator[Chunk]:
    """Oldest first, from the chunk that holds the stamp `from_s`."""
    query = """
        SELECT chunk FROM history WHERE machine = :machine AND tier = :tier AND start_s >= coalesce(
            (SELECT max(start_s) FROM history WHERE machine = :machine AND tier = :tier AND start_s <= :from_s), :from_s
        ) ORDER BY start_s"""
    for (packed,) in database.execute(query, {"machine": machine, "tier": tier, "from_s": from_s}):
        try:
            yield _CHUNK.decode(zlib.decompress(packed))
        except (zlib.error, msgspec.DecodeError):
            continue  # zlib's checksum failed: a gap is better than wrong numbers, or than losing the rest
