"""What goes wrong on a bus. The ports are real; the devices and the passing of time are simulated."""

import asyncio
import time
from unittest import mock

import pytest

from shaftwatch.readings import Quality
from support.bus import Fault, Unit, Wire, polling, simulated
from support.soak import soak

PROTOCOLS = ["rtu", "ascii", "tcp", "rtu-over-tcp"]
TWO = {"a": {"register": 0}, "b": {"register": 10}}  # two reads whose replies look alike
TRUTH = {"a": 111, "b": 222}


def wire_of(protocol, folder, **options):
    return Wire(protocol, {1: Unit({0: 111, 10: 222})}, None if "tcp" in protocol else folder, **options)


@pytest.fixture(params=PROTOCOLS)
def wire(request, tmp_path):
    return wire_of(request.param, tmp_path)


@pytest.fixture
def rtu(tmp_path):
    return wire_of("rtu", tmp_path)


def assert_never_wrong_and_well_again(watch):
    for name, value in TRUTH.items():
        assert set(watch.values(name)) <= {value, None}
    assert watch.latest() == TRUTH


@simulated
async def test_every_table_is_read(wire):
    bits = {address: int(address in (3, 12)) for address in range(16)}
    wire.units[1] = Unit({5: 1}, inputs={5: 2}, coils=bits, discrete={5: 1})
    points = {table: {"register": 5, "table": table} for table in ("holding", "input", "discrete")}
    points |= {str(address): {"register": address, "table": "coil"} for address in range(2, 14)}
    async with polling(wire, points) as watch:
        await asyncio.sleep(0.9)

    assert watch.latest() == {"holding": 1, "input": 2, "discrete": 1} | {str(at): bits[at] for at in range(2, 14)}
    assert len(wire.requests) == 4


@pytest.mark.parametrize("late_s", [0.33, 0.59, 0.7, 1.01, 2.02, 7.0])
@pytest.mark.parametrize("interval_s", [0.1, 1.0])
@simulated
async def test_a_late_reply_lands_on_no_other_channel(wire, late_s, interval_s):
    wire.faults += [Fault(), Fault(), Fault(late_s=late_s)]
    async with polling(wire, TWO, interval_s) as watch:
        await asyncio.sleep(late_s + 12)

    assert None in watch.values("a")
    assert_never_wrong_and_well_again(watch)


@pytest.mark.parametrize("second_s", [0.4, 0.5, 0.59])
@simulated
async def test_a_late_reply_that_passes_for_the_trials_does_no_harm_when_the_trials_own_is_late_too(rtu, second_s):
    rtu.faults += [Fault(), Fault(), Fault(late_s=0.65), Fault(late_s=second_s)]
    async with polling(rtu, TWO, 0.05) as watch:
        await asyncio.sleep(8)

    assert_never_wrong_and_well_again(watch)


@pytest.mark.parametrize("in_order", [True, False])
@pytest.mark.parametrize("late_s", [0.35, 0.65, 0.8, 1.1, 1.25, 2.1])
@simulated
async def test_a_device_that_is_always_too_slow_gives_no_wrong_value(rtu, late_s, in_order):
    rtu.choose, rtu.in_order = lambda request: Fault(late_s=late_s), in_order
    async with polling(rtu, TWO) as watch:
        await asyncio.sleep(60)

    assert set(watch.values("a")) <= {111, None}
    assert set(watch.values("b")) <= {222, None}
    assert any("longer timeout" in reading.cause for reading in watch.readings["a"])


@simulated
async def test_a_tcp_reply_with_an_old_transaction_number_is_discarded(tmp_path):
    wire = wire_of("tcp", tmp_path)
    wire.faults += [Fault(), Fault(), Fault(old_number=True)]
    async with polling(wire, TWO) as watch:
        await asyncio.sleep(2.5)

    assert watch.values("a") == [111, None, 111]
    assert watch.poller.status().late == 1


@simulated
async def test_old_bytes_that_wait_in_the_port_at_start_are_discarded(wire):
    old = wire.plug().frame(bytes([1, 3, 2, 0, 99]), number=9)
    wire.say(old)
    async with polling(wire, TWO, plugged=False) as watch:
        await asyncio.sleep(0.001)
        wire.say(old)
        await asyncio.sleep(4)

    assert_never_wrong_and_well_again(watch)


@pytest.mark.parametrize("protocol", ["rtu", "ascii", "rtu-over-tcp"])
@pytest.mark.parametrize("echo_is_set", [True, False])
@simulated
async def test_an_echo_is_skipped_and_named_unless_it_is_configured(tmp_path, protocol, echo_is_set):
    async with polling(wire_of(protocol, tmp_path, echo=True), TWO, echo=echo_is_set) as watch:
        await asyncio.sleep(20)

    assert set(watch.values("a")) == {111}
    assert [(event.code, "echo" in event.message) for event in watch.events] == [("BUS_ECHO", True)] * (not echo_is_set)


@simulated
async def test_an_echo_with_no_device_is_no_reply(tmp_path):
    async with polling(Wire("rtu", {}, tmp_path, echo=True), TWO) as watch:
        await asyncio.sleep(1)

    assert watch.readings["a"][0].quality is Quality.NO_REPLY
    assert "echo" in watch.readings["a"][0].cause


@pytest.mark.parametrize("fault", [Fault(short=True), Fault(corrupt=True)], ids=["short", "corrupt"])
@simulated
async def test_a_short_or_damaged_reply_is_refused_and_the_next_poll_is_clean(wire, fault):
    wire.units[1].holding[1] = 5
    wire.faults += [Fault(), Fault(), fault]
    async with polling(wire, {**TWO, "beside a": {"register": 1}}) as watch:
        await asyncio.sleep(2.5)

    assert watch.values("a") == [111, None, 111]
    assert watch.values("b") == [222] * 3
    assert watch.readings["a"][1].quality is Quality.INVALID
    assert (watch.poller.status().damaged, watch.poller.status().errors) == (1, 1)


@pytest.mark.parametrize(
    "fault", [Fault(before=b"\0\x01\x03\xff"), Fault(after=b"\x01\x03\x02"), Fault(pieces=True)], ids=str
)
@simulated
async def test_a_reply_among_stray_bytes_or_in_pieces_is_read(wire, fault):
    wire.choose = lambda request: fault
    async with polling(wire, TWO) as watch:
        await asyncio.sleep(2.5)

    assert (watch.values("a"), watch.values("b")) == ([111] * 3, [222] * 3)


@pytest.mark.parametrize(("code", "cause"), [(2, "illegal address"), (6, "busy"), (77, "exception 77")])
@simulated
async def test_an_exception_gives_bad_quality_with_its_cause(wire, code, cause):
    wire.faults.append(Fault(exception=code))
    async with polling(wire, TWO) as watch:
        await asyncio.sleep(1.5)

    refused = watch.readings["a"][0]
    assert (refused.value, refused.quality) == (None, Quality.REFUSED)
    assert cause in refused.cause
    assert "device 1, holding register 0" in refused.cause
    assert watch.latest() == TRUTH


@simulated
async def test_a_dead_device_backs_off_spares_the_others_and_returns_unaided(wire):
    dead = wire.units[1]
    wire.units[2], dead.dead = Unit({0: 333}), True
    async with polling(wire, {**TWO, "other": {"device": 2, "register": 0}}, 0.1) as watch:
        await asyncio.sleep(40)
        tries = sum(request.device == 1 for _, request in wire.requests)
        status, dead.dead = watch.poller.status(), False
        others, own = watch.values("other"), watch.values("a")
        await asyncio.sleep(8)

    assert tries <= 13
    assert len(others) >= 0.9 * 400
    assert set(others) == {333}
    assert own == [None] * len(own)
    assert len(own) >= len(others)
    assert (status.silent_devices, status.timeouts) == ((1,), pytest.approx(tries, abs=1))
    assert watch.latest() == {**TRUTH, "other": 333}


@simulated
async def test_a_register_that_is_never_answered_does_not_starve_the_rest_of_its_device(wire):
    wire.choose = lambda request: Fault(silent=request.address == 0)
    async with polling(wire, TWO) as watch:
        await asyncio.sleep(120)
        good = watch.values("b")[-90:].count(222)
        wire.choose = lambda request: Fault()
        await asyncio.sleep(40)

    assert good >= 75
    assert_never_wrong_and_well_again(watch)


@simulated
async def test_a_link_that_is_absent_or_lost_is_reopened_without_a_busy_loop(wire):
    wire.plug().unplug()
    async with polling(wire, TWO, 0.05, plugged=False) as watch:
        link = watch.poller.reader.link
        opener = "_open_serial" if wire.path else "_connect"
        with mock.patch.object(link, opener, side_effect=getattr(link, opener)) as attempts:
            for _ in range(2):
                await asyncio.sleep(10)
                assert watch.readings["a"][-1].quality is Quality.NO_REPLY
                assert "cannot be opened" in watch.poller.status().problem
                wire.plug()
                await asyncio.sleep(15)
                assert watch.latest() == TRUTH
                wire.unplug()

    assert attempts.call_count < 25
    assert [(event.code, event.state) for event in watch.events] == [
        ("BUS_DOWN", "raised"),
        ("BUS_DOWN", "cleared"),
    ] * 2


@simulated
async def test_a_connection_that_has_gone_silent_is_closed_before_another_is_opened(tmp_path):
    wire = wire_of("tcp", tmp_path)
    wire.faults += [Fault(silent=True)] * 4
    async with polling(wire, TWO) as watch:
        await asyncio.sleep(10)

    assert watch.poller.status().reconnects >= 1
    assert wire.most_connections == 1
    assert_never_wrong_and_well_again(watch)


@simulated
async def test_a_device_that_hangs_up_after_each_poll_loses_nothing(tmp_path):
    wire = wire_of("tcp", tmp_path)
    async with polling(wire, TWO) as watch:
        await asyncio.sleep(0.5)
        for _ in range(20):
            wire.unplug()
            wire.plug()
            await asyncio.sleep(1)

    assert set(watch.values("a")) == {111}
    assert not watch.events


@pytest.mark.parametrize(
    ("bus", "reads"),
    [
        ({}, [(0, 5), (7, 1)]),
        ({"max_gap": 2}, [(0, 8)]),
        ({"max_registers": 4}, [(0, 3), (3, 2), (7, 1)]),
    ],
)
@simulated
async def test_reads_are_merged_within_the_limits_and_split_no_value(rtu, bus, reads):
    rtu.units[1] = Unit(dict.fromkeys(range(8), 1))
    kinds = {0: "uint16", 1: "uint32", 3: "uint32", 7: "uint16"}
    async with polling(rtu, {str(at): {"register": at, "type": kind} for at, kind in kinds.items()}, **bus) as watch:
        await asyncio.sleep(0.9)

    assert [(request.address, request.count) for _, request in rtu.requests] == reads
    assert watch.latest() == {"0": 1, "1": 0x10001, "3": 0x10001, "7": 1}


@simulated
async def test_a_merged_read_that_is_refused_is_split_so_that_only_the_missing_register_is_lost(wire):
    wire.units[1] = Unit({at: 100 + at for at in range(8) if at != 5}, most=3)
    async with polling(wire, {str(at): {"register": at} for at in range(8)}) as watch:
        await asyncio.sleep(2.5)

    assert [watch.values(str(at)) for at in range(8)] == [[None if at == 5 else 100 + at] * 3 for at in range(8)]


@simulated
async def test_speed_comes_first_and_other_readings_do_not_wait_for_a_silent_device(rtu):
    rtu.units |= {2: Unit({0: 3000}), 3: Unit()}
    rtu.units[3].dead = True
    points = {"a": {"register": 0}, "dead": {"device": 3, "register": 0}, "speed": {"device": 2, "register": 0}}
    async with polling(rtu, points) as watch:
        await asyncio.sleep(0.45)
        assert watch.deliveries == [["speed"], ["a"]]


@simulated
async def test_the_pause_is_kept_between_a_reply_and_the_next_request(rtu):
    async with polling(rtu, TWO, pause=0.05):
        await asyncio.sleep(0.9)

    (first_s, _), (second_s, _) = rtu.requests
    assert 0.05 <= second_s - first_s < 0.06


@simulated
async def test_polling_ignores_the_wall_clock(rtu):
    async with polling(rtu, TWO) as watch:
        for years in (10, -50):
            with mock.patch("time.time", return_value=time.time() + years * 3.2e7):
                await asyncio.sleep(5.25)

    assert watch.values("a") == [111] * 11


@simulated
async def test_a_bus_that_cannot_keep_its_rate_says_so_once(rtu):
    rtu.choose = lambda request: Fault(late_s=0.2)
    async with polling(rtu, TWO, 0.25) as watch:
        await asyncio.sleep(90)

    assert [event.code for event in watch.events] == ["BUS_SLOW"]
    assert watch.poller.status().missed_polls > 100


@simulated
async def test_a_thousand_reconnections_do_not_flood_the_log(tmp_path):
    wire = wire_of("tcp", tmp_path)
    wire.choose = lambda request: Fault(hang_up=True)
    async with polling(wire, {"a": {"register": 0}}, 2.5) as watch:
        await asyncio.sleep(2600)

    assert watch.poller.status().reconnects > 1000
    assert [event.code for event in watch.events] == ["BUS_DOWN"]


@pytest.mark.parametrize(("protocol", "in_order"), [*((each, True) for each in PROTOCOLS), ("rtu", False)])
@simulated
async def test_mixed_faults_give_no_wrong_value_and_leak_nothing(tmp_path, protocol, in_order):
    folder = None if "tcp" in protocol else tmp_path
    counts, growth, _ = await soak(protocol, folder, 500, in_order=in_order, echo=not in_order, fault_share=0.06)

    assert counts["wrong"] == 0
    assert counts["faults"] > 200
    assert counts["good"] > 3 * counts["bad"]
    assert max(growth["threads"], growth["descriptors"]) <= 0
    assert growth["blocks"] < 400  # less than one object a poll
