import os

import pytest

from support import hardship


def raised_trips(events):
    return [event for event in events if (event.code, event.state) == ("TRIP_LIMIT", "raised")]


@pytest.mark.parametrize(("power_cut", "notice"), [(False, "AGENT_KILLED"), (True, "POWER_CUT")])
def test_kills_lose_no_stored_event_and_no_latched_alarm(tmp_path, power_cut, notice):
    tally, events = hardship.kill_repeatedly(tmp_path, 4, power_cut)

    assert tally["events lost"] == tally["latches lost"] == 0
    assert tally["latches checked"] > 0
    notices = [event for event in events if event.code == notice]
    assert notices
    assert all(event.doubtful_time == power_cut for event in notices)
    assert "JOURNAL_DAMAGED" not in [event.code for event in events]


def test_alarms_go_on_while_the_clock_steps_by_years_and_their_times_are_marked(tmp_path):
    _, events = hardship.stepping_clock(tmp_path, 2)

    back, forward = raised_trips(events)
    assert back.time < events[0].time < forward.time
    assert back.doubtful_time and forward.doubtful_time and not events[0].doubtful_time


def test_alarms_are_logged_while_the_disk_hangs_and_stored_afterwards(tmp_path):
    _, events = hardship.hung_disk(tmp_path, 3)

    assert len(raised_trips(events)) == 3


def test_alarms_are_logged_on_a_full_disk_and_none_is_lost(tmp_path):
    try:
        _, events = hardship.on_small_disk(tmp_path, 4)
    except PermissionError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"cannot mount a small disk: {error}")

    assert len(raised_trips(events)) == 4
    assert [event.state for event in events if event.code == "JOURNAL_FAILED"] == ["raised", "cleared"]
