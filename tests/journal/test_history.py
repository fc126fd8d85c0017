import random
import re

import pytest

from shaftwatch.events import Code
from shaftwatch.journal.database import FILE, reading
from shaftwatch.journal.store import read_events
from shaftwatch.levels import Level
from support.agents import command, one_channel

WARN = Code("WARN", Level.WARNING).event("raised", "High.", "GT-1")


def column(rows, statistic="last"):
    return [row.values(statistic)["compressor"] for row in rows]


def test_a_row_holds_last_mean_maximum_and_count_and_a_bad_reading_is_no_number(site):
    site.configure(poll_interval="250ms")
    site.record([1, 4, 2, 1, 3, None, 5, None, None, None, None, None], 0.25)
    rows = site.play(lambda journal: journal.history("GT-1", 3600))

    assert column(rows, "last") == [1, None, None]
    assert column(rows, "mean") == [2, 4, None]
    assert column(rows, "max") == [4, 5, None]
    assert column(rows, "count") == [4, 2, 0]


def test_jitter_neither_doubles_nor_drops_a_row(site):
    async def script(journal):
        chance = random.Random(0)
        for number in range(300):
            site.clock.elapsed_s = number + chance.uniform(0, 0.3)
            site.poll(journal, [number], 0)

    site.play(script)

    assert column(site.play(lambda journal: journal.history("GT-1", 3600))) == list(range(300))


def test_history_joins_stored_and_unstored_rows_once_each(site):
    async def script(journal):
        site.poll(journal, range(100))
        journal.flush()
        await journal.stored()
        site.poll(journal, range(100, 150))
        journal.flush()
        site.poll(journal, range(150, 201))
        return await journal.history("GT-1", 3600), await journal.history("GT-1", 3600, step_s=1800)

    fine, coarse = site.play(script)

    assert column(fine) == list(range(200))
    assert [row.age_s for row in fine] == list(range(200, 0, -1))
    assert column(coarse) == [59, 119, 179, *range(180, 200)]


def test_seconds_are_kept_for_hours_and_minutes_beyond(site):
    site.record([1] * 600)
    site.clock.elapsed_s += 7 * 3600
    site.record([2] * 30)

    assert column(site.play(lambda journal: journal.history("GT-1", 86400))) == [1] * 10 + [2] * 30


def test_ages_are_right_after_the_clock_falls_back_to_1970(site):
    site.record([1, 2, 3])
    site.clock.start_s, site.clock.elapsed_s = 0.0, 103.0

    assert [row.age_s for row in site.play(lambda journal: journal.history("GT-1", 101.5))] == [101, 100]


@pytest.mark.parametrize(("unit", "expected"), [("um", 125), ("mm/s", None)])
def test_history_follows_a_changed_unit_only_where_that_is_exact(site, unit, expected):
    site.record([0.125])
    site.configure(one_channel(unit=unit, scale=0.1))

    assert column(site.play(lambda journal: journal.history("GT-1", 60))) == [expected]


@pytest.mark.parametrize("change", [{"scale": 0.001}, {"register": 2}, {"type": "int16"}, {"unit": "um"}])
def test_readings_that_were_decoded_another_way_reach_no_model_and_are_named_in_an_export(site, change):
    site.record([1, 2])
    site.configure(one_channel(**change))
    site.clock.elapsed_s += 5
    site.record([3])

    assert column(site.play(lambda journal: journal.history("GT-1", 60))) == [None, None, 3]
    whole = command(site.config, "export")
    since = command(site.config, "export", "--since", re.search(r"--since (\S+)\.", whole.stderr)[1])
    assert (len(whole.stdout.splitlines()), len(since.stdout.splitlines())) == (4, 2)
    assert "--since" not in since.stderr


def test_a_step_under_a_second_gets_single_polls_where_they_are_kept(site):
    site.configure(poll_interval="250ms", before_event="1s", after_event="1s")

    async def script(journal):
        site.poll(journal, range(16), 0.25)
        journal.add_event(WARN)
        journal.flush()
        site.poll(journal, range(16, 40), 0.25)
        return await journal.history("GT-1", 60, step_s=0.25)

    rows = site.play(script)

    assert column(rows) == [3, *range(7, 20), 23, 27, *range(31, 40)]
    assert column(rows, "mean")[-2:] == [38, 39]


def test_a_trend_has_equal_slices_and_shows_gaps(site):
    site.record([1, 3] * 5 + [None] * 10 + [5] * 10)
    site.clock.elapsed_s += 0.5
    trend = site.play(lambda journal: journal.trend("GT-1", 40, 4))

    assert trend.mean["compressor"] == [None, 2, None, 5]
    assert trend.maximum["compressor"] == [None, 3, None, 5]


def test_every_poll_is_kept_around_an_event_and_nowhere_else(site):
    site.configure(poll_interval="250ms", before_event="4s", after_event="2s")

    async def script(journal):
        site.poll(journal, range(100), 0.25)
        journal.add_event(WARN)
        journal.flush()
        site.poll(journal, range(100, 200), 0.25)

    site.play(script)
    lines = command(site.config, "export", "--rate", "poll").stdout.splitlines()[1:]

    assert [int(line.split(",")[2]) for line in lines] == list(range(79, 108))


def test_the_quota_drops_the_oldest_history_and_spares_the_events(site):
    site.configure(period="1s", quota_mb=1)
    chance = random.Random(0)

    async def script(journal):
        journal.add_event(WARN)
        for _ in range(30):
            site.poll(journal, (chance.random() for _ in range(3000)))
            journal.flush()
            await journal.stored()

    site.play(script)

    assert 500_000 < (site.state_dir / FILE).stat().st_size <= 1_010_000
    assert [event.code for event in read_events(site.state_dir)] == ["WARN"]
    with reading(site.state_dir) as database:
        first_s, last_s = database.execute("SELECT min(start_s), max(end_s) FROM history").fetchone()
    assert first_s > 1000 and last_s == 90_000
