import math

import pytest

from shaftwatch.publish.trends import SLICES, Ring, Trends
from support import publishing as make
from support.programs import free_port, running_agent, wait_until

NOW_S = 1_800_000_000


def follow(*readings):
    """Each is (seconds, value). Returns the ten-minute trend's means."""
    views = [
        make.board({"GT-1": make.machine(a=make.channel(value))}, time_s=NOW_S + time_s).view()
        for time_s, value in readings
    ]
    trends = Trends(views[0])
    for view in views:
        trends.follow(view)
    return [point and round(point[1], 3) for point in trends.rings["GT-1", "a"][600].points(views[-1].status.time)]


def test_a_lost_sensor_leaves_a_gap_and_sparse_readings_do_not():
    assert follow((0, 0.1), (30, 0.11), (60, None), (90, 0.12)) == [0.1, 0.11, None, 0.12]


@pytest.mark.parametrize("step_s", [10**9, -(10**9)])
def test_a_stepped_clock_shows_nothing_at_a_wrong_time(step_s):
    assert follow((0, 0.1), (30, 0.11), (step_s, 0.12)) == [0.12]


def test_thinning_keeps_the_peak_and_the_whole_band_in_fixed_room():
    ring = Ring(SLICES * 10)
    for second in range(100_000):
        ring.add(second, value := 1 + 10 * (second == 99_995), value, (second % 10, 20) if second % 2 else None, True)
    points = ring.points(99_999)

    assert len(points) == SLICES
    assert points[-1][1:] == pytest.approx((2, 11, 1, 20))
    assert not any(map(math.isnan, points[0]))


def test_the_trend_reaches_back_past_a_restart(tmp_path):
    port, device = free_port(), [14000, make.ABOVE_ALERT]

    def peaks():
        return [point[2] for point in make.get_json(port, "/page.json")["channels"][0]["points"] if point]

    with make.publishing_agent(tmp_path, device, {"http": {"port": port}}) as agent:
        make.wait_for_port(port)
        wait_until(lambda: make.get_json(port)["buses"]["turbine"]["polls"] > 35)
        agent.process.terminate()
        agent.process.wait()
        device[1] = make.QUIET
        with running_agent(agent.config):
            make.wait_for_port(port)
            wait_until(lambda: pytest.approx(0.2) in peaks())
