"""Sensors that print a line of numbers, unasked."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import AsyncIterator

from shaftwatch.config.buses import Bus, Point
from shaftwatch.durations import format_duration
from shaftwatch.field.decode import Decoder, place
from shaftwatch.field.failures import Damaged, Failure, Silence
from shaftwatch.field.link import MOST_BYTES, Link
from shaftwatch.readings import Quality, Reading, Signal

_NUMBER = re.compile(r"(?:[A-Za-z]\w* *[=:] *)?([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?: *[A-Za-z%/]+)?", re.ASCII)


def split_line(line: str, decimal_comma: bool = False) -> list[str]:
    """An empty column keeps its place, so that no value moves into another's."""
    for separator in ";\t" if decimal_comma else ";\t,":
        if separator in line:
            return [column.strip() for column in line.split(separator)]
    return re.sub(r"([=:]) +", r"\1", line).split()


def column_reading(columns: list[str], decoder: Decoder, decimal_comma: bool = False) -> Reading:
    index = (decoder.point.column or 1) - 1
    if index >= len(columns):
        return Damaged(f"the line has only {len(columns)} columns").reading(place(decoder.point))
    text = columns[index]
    if found := _NUMBER.fullmatch(text.replace(",", ".") if decimal_comma else text):
        return decoder.scale(float(found[1]))
    advice = ". If its comma is a decimal one, set decimal_comma" * ("," in text and not decimal_comma)
    return Damaged(f"the sensor printed {text[:40]!a}, which is no number{advice}").reading(place(decoder.point))


class LineReader:
    """The latest whole line stands, as a register would, until it is older than the bus's timeout."""

    def __init__(self, bus: Bus, points: dict[Signal, Point]) -> None:
        self.link = Link(bus)
        self.counts: Counter[str] = Counter()
        self._bus = bus
        self._decoders = {signal: Decoder(point) for signal, point in points.items()}
        self._line: str | None = None
        self._line_s = self._opened_s = 0.0
        self._midway = True  # the bytes in hand may begin inside a line
        self._width = self._last_width = 0  # the number of columns that the sensor prints, and that of its last line

    async def poll(self) -> AsyncIterator[dict[Signal, Reading]]:
        try:
            line = await self.latest()
        except Failure as failure:
            self.counts.update(["errors", failure.counter])
            yield {signal: failure.reading(place(decoder.point)) for signal, decoder in self._decoders.items()}
            return
        if line is None:
            yield dict.fromkeys(self._decoders, Reading.bad(Quality.WAITING, "the sensor's first line has not come"))
            return
        comma = self._bus.decimal_comma
        columns = split_line(line, comma)
        yield {signal: column_reading(columns, decoder, comma) for signal, decoder in self._decoders.items()}

    async def wait_for_line(self) -> str:
        while (line := await self.latest()) is None:
            await asyncio.sleep(0.02)
        return line

    async def latest(self) -> str | None:
        """None while the first line may yet come. Raises Failure."""
        self._take_lines()
        if not self.link.is_open:
            await self._open()
        if time.monotonic() - max(self._line_s, self._opened_s) > self._bus.timeout:
            if self._bus.host and time.monotonic() - self._opened_s > 2 * self._bus.timeout:
                self.link.close()  # a serial server that reboots may leave the connection open at this end
            raise self._silence()
        if self._line is None and self.link.opens > 1:
            raise Silence("no line has come since the link was reopened")
        if self._line is not None and self._last_width != self._width:
            raise Damaged(f"a line has {self._last_width} columns where {self._width} are usual: {self._line[:80]!a}")
        return self._line

    async def _open(self) -> None:
        await self.link.open()
        self._line, self._opened_s, self._midway = None, time.monotonic(), True

    def _take_lines(self) -> None:
        received = self.link.received
        self._midway |= len(received) == MOST_BYTES  # its start may have been dropped
        *lines, rest = re.split(rb"[\r\n]", bytes(received))
        received[:] = rest
        if lines and self._midway:
            lines, self._midway = lines[1:], False
            if self._line is None:
                self._line_s = self.link.heard_s  # the wait for the first whole line starts here
        for line in filter(bytes.strip, lines):
            self._line, self._line_s = line.decode("latin-1"), self.link.heard_s
            width = len(split_line(self._line, self._bus.decimal_comma))
            if not self._width or width == self._last_width:
                self._width = width
            self._last_width = width

    def _silence(self) -> Failure:
        if time.monotonic() - self.link.heard_s < self._bus.timeout:
            return Damaged("bytes come, but no whole line. Check baud and parity")
        return Silence(f"no line in {format_duration(self._bus.timeout)}. Check power and wiring, or raise timeout")
