import math
import struct
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shaftwatch.config.buses import FORMATS, Bus, Device, Point
from shaftwatch.config.machines import Channel
from shaftwatch.field.decode import Decoder
from shaftwatch.field.framing import FRAMINGS, Frame
from shaftwatch.field.plan import plan_reads
from shaftwatch.readings import Quality

ORDERS = st.sampled_from(["ABCD", "CDAB", "BADC", "DCBA"])
KINDS = st.sampled_from(list(FORMATS))


def decode(data, **keys):
    return Decoder(Point(bus="skid", register=0, **keys)).decode(bytes.fromhex(data) if isinstance(data, str) else data)


def on_the_wire(data, order):
    words = [data[at : at + 2] for at in range(0, len(data), 2)]
    words = words[::-1] if order in ("CDAB", "DCBA") else words
    return b"".join(word[::-1] if order in ("BADC", "DCBA") else word for word in words)


@pytest.mark.parametrize(
    ("order", "data"), [("ABCD", "47F1 2000"), ("CDAB", "2000 47F1"), ("BADC", "F147 0020"), ("DCBA", "0020 F147")]
)
def test_a_known_float_in_each_order(order, data):
    assert decode(data, type="float32", order=order).value == 123456


@given(KINDS, ORDERS, st.binary(min_size=8, max_size=8))
def test_every_type_is_read_in_every_order(kind, order, data):
    data = data[: struct.calcsize(FORMATS[kind])]
    (number,) = struct.unpack(FORMATS[kind], data)

    reading = decode(on_the_wire(data, order), type=kind, order=order, no_value=())

    if not abs(number) < 1e30:
        assert (reading.value, reading.quality) == (None, Quality.INVALID)
    elif kind == "float32":
        assert struct.unpack(">f", struct.pack(">f", reading.value)) == (number,)
    else:
        assert reading.value == float(number)


@given(KINDS, ORDERS, st.binary(min_size=8, max_size=8), st.floats(allow_nan=False, allow_infinity=False).filter(bool))
def test_any_bytes_give_a_finite_value_or_a_cause(kind, order, data, scale):
    reading = decode(data[: struct.calcsize(FORMATS[kind])], type=kind, order=order, scale=scale)

    assert math.isfinite(reading.value) if reading.quality is Quality.GOOD else reading.value is None and reading.cause


@given(st.integers(0, 32767), st.decimals("0.0001", 10, places=4), st.decimals(-100, 100, places=2))
def test_a_scaled_value_is_the_decimal_that_a_person_would_write(count, scale, offset):
    assert decode(count.to_bytes(2), scale=float(scale), offset=float(offset)).value == float(count * scale + offset)


def test_a_reading_at_the_limit_is_not_above_it():
    assert decode((2200).to_bytes(2), scale=0.0001).value == 0.22
    assert decode(struct.pack(">f", 0.1), type="float32").value == 0.1
    assert decode(struct.pack(">f", 220), type="float32", scale=0.001).value == 0.22


@given(st.integers(0, 27648), st.integers(-50, 0), st.decimals("0.1", 900, places=1))
def test_two_point_scaling_is_the_line_through_both(count, low, high):
    line = low + Fraction(count, 27648) * Fraction(high - Decimal(low))

    assert decode(count.to_bytes(2), raw=(0, 27648), span=(low, float(high))).value == float(line)


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("uint16", "FFFF"),
        ("uint16", "8000"),
        ("int16", "8000"),
        ("int16", "FFFF"),
        ("uint32", "FFFF FFFF"),
        ("int32", "8000 0000"),
        ("float32", "7FC0 0000"),
        ("float32", "FF80 0000"),
        ("float32", "7F7F FFFF"),
        ("float64", "7FF0 0000 0000 0000"),
    ],
)
def test_a_code_for_no_value_is_a_fault_by_default(kind, data):
    reading = Decoder(Channel(bus="skid", register=0, type=kind, trip=1)).decode(bytes.fromhex(data))

    assert (reading.value, reading.quality) == (None, Quality.INVALID)


def test_a_site_can_name_its_own_codes_and_range():
    assert decode("FFFF", no_value=()).value == 65535
    assert decode("FFFF", type="int16").value == -1
    assert decode("7FFF", type="int16", no_value=(0x7FFF,)).value is None
    assert decode(struct.pack(">f", -999.9), type="float32", no_value=(-999.9,)).value is None
    assert [decode(count.to_bytes(2), scale=0.1, valid=(1, 2)).value for count in (9, 10, 20, 21)] == [None, 1, 2, None]


@pytest.mark.parametrize(
    ("microamps", "value"), [(0, None), (3600, None), (3601, 0), (12000, 8), (20999, 16.999), (21000, None)]
)
def test_a_current_loop_outside_its_live_range_is_a_fault(microamps, value):
    assert decode(microamps.to_bytes(2), raw=(4000, 20000), span=(0, 16)).value == value
    assert decode((microamps + 7).to_bytes(2), raw=(4007, 20007), span=(0, 16), loop=True).value == value


@given(st.lists(st.tuples(st.integers(0, 60), KINDS), min_size=1, max_size=20), st.integers(4, 30), st.integers(0, 5))
def test_merged_reads_keep_to_the_devices_limits_and_hold_each_value_whole(places, most, gap):
    points = {("M", str(n)): Point(bus="b", register=at, type=kind) for n, (at, kind) in enumerate(places)}
    memory = bytes(range(128))
    used = {at for point in points.values() for at in range(point.register, point.register + point.width)}
    bus = Bus(protocol="tcp", host="localhost", devices={1: Device(max_registers=most, max_gap=gap)})

    readings = {}
    for block in plan_reads(bus, points):
        addresses = range(block.start, block.start + block.count)
        assert block.count <= most
        assert "-" * (gap + 1) not in "".join("x" if at in used else "-" for at in addresses)
        readings |= block.readings(memory[2 * addresses.start : 2 * addresses.stop])

    alone = {key: Decoder(each).decode(memory[2 * each.register :][: 2 * each.width]) for key, each in points.items()}
    assert readings == alone


@pytest.mark.parametrize(
    ("protocol", "frame"),
    [
        ("rtu", bytes.fromhex("11 03 006B 0003 7687")),
        ("ascii", b":1103006B00037E\r\n"),
        ("tcp", bytes.fromhex("0001 0000 0006 11 03 006B 0003")),
    ],
)
def test_the_usual_example_request(protocol, frame):
    assert FRAMINGS[protocol].build(Frame(1, bytes.fromhex("11 03 006B 0003"))) == frame


@given(st.sampled_from(["rtu", "ascii", "tcp"]), st.binary(max_size=30), st.binary(min_size=2), st.binary(max_size=30))
def test_a_reply_is_found_among_any_noise(protocol, before, data, after):
    framing = FRAMINGS[protocol]
    frame = Frame(7 * framing.numbered, bytes([1, 3, len(data[:250])]) + data[:250])

    assert frame in framing.replies(before + framing.build(frame) + after)
