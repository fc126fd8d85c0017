import pytest
from hypothesis import given
from hypothesis import strategies as st

from shaftwatch.journal.timeline import SETTLED_S, Timeline
from support.agents import SetClock

TODAY_S, YEAR_S = 1_800_000_000.0, 365 * 86400.0


def after_an_hour():
    clock = SetClock(TODAY_S)
    timeline = Timeline(clock, None)
    clock.elapsed_s = 3600.0
    timeline.follow()
    return clock, timeline


@pytest.mark.parametrize("step_s", [-TODAY_S, -3600, 20 * YEAR_S])
def test_a_wild_step_is_doubted_and_moves_no_time(step_s):
    clock, timeline = after_an_hour()
    clock.start_s += step_s

    assert timeline.follow() == step_s
    assert timeline.doubts_clock()
    assert timeline.time_s() == TODAY_S + 3600
    clock.start_s -= step_s
    assert not timeline.doubts_clock()


def test_what_was_recorded_in_1970_is_dated_once_the_clock_is_set():
    _, before = after_an_hour()
    clock = SetClock(30.0, boot="second")
    timeline = Timeline(clock, before.saved())
    stamp_s = timeline.stamp_s()
    assert timeline.rebooted and timeline.doubts(stamp_s, stamp_s) and not timeline.doubts(0, 3600)
    assert timeline.time_s(stamp_s) > TODAY_S + 3600

    clock.elapsed_s, clock.start_s = 600.0, TODAY_S + 86400
    timeline.follow()

    assert timeline.time_s(stamp_s) == TODAY_S + 86400
    assert timeline.time_s(1800) == TODAY_S + 1800
    assert not timeline.doubts(0, timeline.stamp_s())


def test_a_restart_without_a_reboot_is_timed_whatever_the_clock_says():
    _, before = after_an_hour()
    timeline = Timeline(SetClock(0.0, uptime_s=30 + 3600 + 500), before.saved())

    assert not timeline.rebooted
    assert timeline.time_s() == TODAY_S + 4100


def test_a_clock_that_stays_back_is_believed_in_the_end():
    clock, timeline = after_an_hour()
    clock.start_s -= 7200
    timeline.follow()
    clock.elapsed_s += SETTLED_S
    timeline.follow()

    assert not timeline.doubts_clock()
    assert timeline.time_s() == clock.wall_s()


@given(
    st.lists(
        st.tuples(st.floats(1, 2 * SETTLED_S), st.floats(0, 4e9) | st.floats(TODAY_S, TODAY_S + 1e6), st.booleans())
    )
)
def test_time_rises_with_the_stamp_through_any_steps_and_reboots(moves):
    clock, timeline = after_an_hour()
    stamps_s = [0.0]
    for number, (wait_s, wall_s, reboots) in enumerate(moves):
        if reboots:
            clock = SetClock(wall_s, boot=str(number))
            timeline = Timeline(clock, timeline.saved())
        clock.start_s = wall_s - clock.elapsed_s
        for passing_s in (0, wait_s):
            clock.elapsed_s += passing_s
            timeline.follow()
        stamps_s.append(timeline.stamp_s())

    times_s = [timeline.time_s(stamp_s) for stamp_s in stamps_s]
    assert times_s == sorted(set(times_s))
    assert [timeline.stamp_at(time_s) for time_s in times_s] == pytest.approx(stamps_s, abs=1e-3)
