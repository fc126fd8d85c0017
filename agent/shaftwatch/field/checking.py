"""Reads a point once, and looks around it for the value that was probably meant."""

from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from shaftwatch.config.buses import BIT_TABLES, Order, Point, from_manual
from shaftwatch.config.machines import Limited
from shaftwatch.field.access import Access
from shaftwatch.field.decode import Decoder, place
from shaftwatch.field.failures import Failure, Refused
from shaftwatch.field.lines import column_reading, split_line
from shaftwatch.readings import Quality, Reading

TINY = 1e-9  # what swapped words often make of a float


class Finding(msgspec.Struct):
    value: float | None
    quality: Quality
    cause: str
    unit: str | None
    raw: str = ""  # the registers in hex, or the line
    doubt: str = ""  # why a good reading may yet be wrong
    alternatives: dict[str, float | None] = {}  # what other settings would read


class Checker:
    """The points of one bus. A device that has not answered is asked only once."""

    def __init__(self, access: Access, look_around: bool) -> None:
        self._access, self._look_around = access, look_around
        self._answered: set[int] = set()
        self._silent: dict[int, Failure] = {}

    async def check(self, point: Point) -> Finding:
        finding = await self.read(point)
        finding.doubt = _doubt(point, finding.value)
        worth_a_look = self._look_around or finding.doubt or finding.value is None
        if worth_a_look and point.register is not None and point.device in self._answered:
            finding.alternatives = await self._alternatives(point, point.register, finding)
        return finding

    async def read(self, point: Point) -> Finding:
        raw = ""
        try:
            reading, raw = await self._ask(point)
        except Failure as failure:
            reading = failure.reading(place(point))
            if isinstance(failure, Refused):
                self._answered.add(point.device)
            elif point.device not in self._answered:
                self._silent[point.device] = failure
        else:
            self._answered.add(point.device)
        return Finding(reading.value, reading.quality, reading.cause, point.unit, raw)

    async def _ask(self, point: Point) -> tuple[Reading, str]:
        if point.device in self._silent:
            raise self._silent[point.device]
        if point.register is None:
            line, comma = await self._access.line(), self._access.bus.decimal_comma
            return column_reading(split_line(line, comma), Decoder(point), comma), ascii(line)
        data = await self._access.read(point.device, point.table, point.register, point.width)
        return Decoder(point).decode(data), data.hex(" ", 2).upper()

    async def _alternatives(self, point: Point, register: int, finding: Finding) -> dict[str, float | None]:
        """Every byte order, the neighbours, the address that a manual's number means, and the other table."""
        found = {}
        if finding.raw and point.table not in BIT_TABLES:
            orders = get_args(Order) if point.width > 1 else ("ABCD", "BADC")
            for order in (order for order in orders if order != point.order):
                found[f"order: {order}"] = Decoder(replace(point, order=order)).decode(bytes.fromhex(finding.raw)).value
        changes: list[dict[str, Any]] = [{"register": register - 1}, {"register": register + 1}]
        if meant := from_manual(register):
            changes.append({"register": meant[1], "table": meant[0]})
        if finding.quality is Quality.REFUSED and point.table not in BIT_TABLES:
            changes.append({"table": "input" if point.table == "holding" else "holding"})
        for change in changes:
            if 0 <= change.get("register", register) <= 65536 - point.width:
                other = await self.read(replace(point, **change))
                if other.raw:
                    found[", ".join(f"{key}: {value}" for key, value in change.items())] = other.value
        return found


def _doubt(point: Point, value: float | None) -> str:
    if value is None or not isinstance(point, Limited):
        return ""
    if point.trip and value > point.trip:
        return f"This is above the trip limit of {point.trip:g}. If the machine is well, check scale, type and order."
    if value < 0 or 0 < value < TINY:
        return "This is negative or next to nothing. Check type and order."
    if value == 0:
        return "Zero is right only if the machine is at rest. Otherwise check the register."
    return ""
