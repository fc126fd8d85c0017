import asyncio
import sqlite3
from contextlib import closing

import pytest

from shaftwatch.events import Code
from shaftwatch.journal import writer
from shaftwatch.journal.database import FILE
from shaftwatch.journal.store import read_events, read_state
from shaftwatch.levels import Level
from support.agents import command

NOTE = Code("NOTE", Level.NORMAL)


def notes(count):
    async def script(journal):
        for number in range(count):
            journal.add_event(NOTE.event("noted", f"{number} {'x' * 100}"))
        journal.save("latch", True)
        return await journal.stored()

    return script


def change(site, statement):
    with closing(sqlite3.connect(site.state_dir / FILE)) as database:
        database.executescript(statement)


async def stored_beyond(journal, event_id):
    await journal.writer.wait_until(lambda: journal.last_id > event_id)


def test_the_last_events_come_oldest_first(site):
    site.play(notes(5))

    assert [event.id for event in site.play(lambda journal: journal.last_events(2))] == [4, 5]


def test_an_event_is_not_stored_without_the_state_saved_with_it(site, monkeypatch):
    monkeypatch.setattr(writer, "RETRY_S", 0.01)
    site.play(notes(0))
    change(site, "DELETE FROM state; CREATE TRIGGER t BEFORE INSERT ON state BEGIN SELECT raise(ABORT, 'no'); END")

    async def script(journal):
        assert not await notes(1)(journal)
        assert read_events(site.state_dir) == []
        await asyncio.to_thread(change, site, "DROP TRIGGER t")
        await stored_beyond(journal, 0)

    site.play(script)

    assert len(read_events(site.state_dir)) == 1
    assert read_state(site.state_dir, "latch", bool)
    assert "Nothing can be stored" in site.faults[0]


def test_events_beyond_what_memory_holds_are_counted(site, monkeypatch):
    monkeypatch.setattr(writer, "MOST_EVENTS", 5)
    site.play(notes(8))

    assert read_events(site.state_dir)[-1].message.startswith("3 events")


@pytest.mark.parametrize("where", ["header", "old page", "end"])
def test_a_damaged_journal_is_set_aside_and_ids_go_on_rising(site, where):
    site.play(notes(500))
    content = bytearray((site.state_dir / FILE).read_bytes())
    if where == "end":
        del content[len(content) // 2 :]
    else:
        start = 0 if where == "header" else 15 * 4096
        content[start : start + 4096] = b"\xa5" * 4096
    (site.state_dir / FILE).write_bytes(content)
    assert "sets a damaged journal aside" in command(site.config, "events").stderr

    async def script(journal):
        latch = journal.load("latch", bool)
        await journal.inspect()
        await stored_beyond(journal, 500)
        return latch

    latch = site.play(script)

    (event,) = read_events(site.state_dir)
    assert event.code == "JOURNAL_DAMAGED" and event.id > 500
    assert (site.state_dir / "journal.damaged-1.sqlite").read_bytes() == content
    if where == "old page":
        assert latch and read_state(site.state_dir, "latch", bool)


def test_a_newer_format_is_refused_and_left_alone(site, monkeypatch):
    monkeypatch.setattr(writer, "RETRY_S", 0.01)
    site.play(notes(1))
    change(site, "PRAGMA user_version = 99")
    content = (site.state_dir / FILE).read_bytes()

    assert not site.play(notes(1))
    assert "format 99" in site.faults[0]
    assert [command(site.config, name).exit_code for name in ("events", "export")] == [2, 2]
    assert (site.state_dir / FILE).read_bytes() == content


def test_a_journal_deleted_under_the_agent_is_begun_again(site):
    async def script(journal):
        await notes(2)(journal)
        for path in site.state_dir.glob("journal.sqlite*"):
            path.unlink()
        await notes(1)(journal)

    site.play(script)

    assert [event.id for event in read_events(site.state_dir) if event.code == "NOTE"] == [3]
    assert read_state(site.state_dir, "latch", bool)


def test_one_garbled_event_hides_no_other(site):
    site.play(notes(3))
    change(site, "UPDATE events SET event = CAST(x'7bff' AS TEXT) WHERE id = 2")

    assert [event.code for event in read_events(site.state_dir)] == ["NOTE", "JOURNAL_DAMAGED", "NOTE"]
