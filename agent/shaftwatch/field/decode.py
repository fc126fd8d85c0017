"""From registers, or a printed number, to a reading."""

import struct
from decimal import Decimal

from shaftwatch.config.buses import BIT_TABLES, FORMATS, Point
from shaftwatch.config.machines import Channel
from shaftwatch.readings import Quality, Reading

LOOP_LOW_MA, LOOP_HIGH_MA = Decimal("3.6"), Decimal(21)  # NAMUR NE 43's failure signals
LARGEST = 1e30  # no measurement comes near it, and some makers mark "no value" with the largest float


def reorder(data: bytes, order: str) -> bytes:
    """From a device's byte order to highest byte first, or back."""
    if order in ("CDAB", "DCBA"):
        data = data[::-1]
    if order in ("CDAB", "BADC"):
        data = bytes(data[index ^ 1] for index in range(len(data)))
    return data


def unpack(data: bytes, kind: str) -> float:
    """A float32 gives the decimal that it stands for: 0.1, and not 0.10000000149."""
    number: float = struct.unpack(FORMATS[kind], data)[0]
    if kind == "float32" and abs(number) < LARGEST:
        for digits in (6, 7, 8):
            if struct.pack(">f", short := float(f"{number:.{digits}g}")) == data:
                return short
    return number


def place(point: Point) -> str:
    if point.column:
        return f"bus {point.bus}, column {point.column}"
    table = {"coil": "coil", "discrete": "discrete input"}.get(point.table, f"{point.table} register")
    return f"bus {point.bus}, device {point.device}, {table} {point.register}"


class Decoder:
    """Scales in decimal, so that 2200 x 0.0001 is the 0.22 that a limit is written as."""

    def __init__(self, point: Point) -> None:
        self.point = point
        self._codes = _no_value_codes(point)
        self._is_loop = point.is_loop
        self._raw_low, raw_high = map(_exact, point.raw or (0, 1))
        self._raw_span = raw_high - self._raw_low
        self._low = _exact(point.span[0] if point.span else point.offset)
        self._span = _exact(point.span[1]) - self._low if point.span else _exact(point.scale)

    def decode(self, data: bytes) -> Reading:
        """`data` holds the point's own registers, as they came."""
        if self.point.table in BIT_TABLES:
            return self.scale(data[1])
        data = reorder(data, self.point.order)
        if (pattern := int.from_bytes(data)) in self._codes:
            return self._invalid(f'0x{pattern:0{2 * len(data)}X}, a code for "no value"')
        return self.scale(unpack(data, self.point.type))

    def scale(self, raw: float) -> Reading:
        if raw in self._codes:
            return self._invalid(f'{raw:g}, a code for "no value"')
        if not abs(raw) < LARGEST:
            return self._invalid(f"{raw:g}, which is not a measurement")
        counts = _exact(raw) - self._raw_low
        if self._is_loop:
            milliamps = 4 + 16 * counts / self._raw_span
            if not LOOP_LOW_MA < milliamps < LOOP_HIGH_MA:
                fault = "is open or has no power" if milliamps < 4 else "is shorted or over its range"
                return self._invalid(f"{float(milliamps):.3g} mA, so the loop {fault}")
            if milliamps < 4:
                counts = Decimal(0)
        value = float(self._low + counts * self._span / self._raw_span)
        low, high = self.point.valid or (-LARGEST, LARGEST)
        if not low <= value <= high:
            return self._invalid(f"{value:g}, outside the valid range of {low:g} to {high:g}")
        return Reading(value)

    def _invalid(self, what: str) -> Reading:
        return Reading.bad(Quality.INVALID, f"the sensor gives {what} ({place(self.point)})")


def _exact(number: float) -> Decimal:
    return Decimal(repr(number))


def _no_value_codes(point: Point) -> frozenset[float]:
    """Numbers, or the bit patterns of registers."""
    if point.no_value is not None:
        return frozenset(point.no_value)
    if point.column or point.table in BIT_TABLES or "float" in point.type:
        return frozenset()
    top_bit, all_ones = 1 << (16 * point.width - 1), (1 << (16 * point.width)) - 1
    if point.type.startswith("int"):  # -1 is a fair temperature, but no size of vibration
        return frozenset([top_bit, all_ones] if isinstance(point, Channel) else [top_bit])
    mid_scale_is_usual = point.offset or max(point.raw or [0]) > top_bit
    return frozenset([all_ones] if mid_scale_is_usual else [top_bit, all_ones])
