import asyncio

import pytest

from shaftwatch.config.buses import Point
from shaftwatch.field.decode import Decoder
from shaftwatch.field.lines import column_reading, split_line
from shaftwatch.readings import Quality
from support.bus import Wire, fast_forward, polling


def second_column(line, decimal_comma=False):
    return column_reading(split_line(line, decimal_comma), Decoder(Point(bus="bench", column=2)), decimal_comma)


@pytest.mark.parametrize(
    "line", ["1,2.5", "1; 2.5;", " 1\t2.5 ", "1   +25e-1", "x=1 y=2.5", "X: 1 Y: 2.5", "T:1C, V:2.5 mm/s", ",2.5"]
)
def test_common_layouts_are_read(line):
    assert second_column(line).value == 2.5


@pytest.mark.parametrize("line", ["1", "1,,3", "1,nan", "1,ERR", "1,E01", "1,2.5.1", "1,2\xff5", "1,1e999", "1;2,5"])
def test_what_is_not_a_number_is_never_read_as_one(line):
    assert second_column(line).quality is Quality.INVALID


def test_a_decimal_comma_is_read_when_set_and_named_when_not():
    assert second_column("1,5 2,5", decimal_comma=True).value == 2.5
    assert "decimal_comma" in second_column("1,5;2,5").cause


@pytest.mark.parametrize("serial", [True, False])
def test_only_whole_and_recent_lines_count(tmp_path, serial):
    wire = Wire("line", {}, tmp_path if serial else None)
    said = [b"5,99\r\n", b"1,10\r\n1,2", b"0\r\n", b"30\r\n", b"x" * 3000 + b"1,7\n", b"1,40\r", b"", b"", b""]

    async def listen():
        async with polling(wire, {"a": {"column": 2, "scale": 0.1}}, timeout=2.0) as watch:
            await asyncio.sleep(0.5)
            for data in said:
                wire.say(data)
                await asyncio.sleep(1)
        return watch

    watch = fast_forward(listen())

    assert watch.values("a") == [None, None, 1, 2, None, None, 4, 4, None, None]
    assert watch.readings["a"][-1].quality is Quality.NO_REPLY


def test_a_slow_sensor_is_not_called_silent_while_its_first_whole_line_is_awaited(tmp_path):
    wire = Wire("line", {}, tmp_path)

    async def listen():
        async with polling(wire, {"a": {"column": 1}}, timeout=5.0) as watch:
            for _ in range(3):
                await asyncio.sleep(4.4)
                wire.say(b"7\n")
        return {reading.quality for reading in watch.readings["a"]}

    assert fast_forward(listen()) == {Quality.WAITING, Quality.GOOD}
