"""From registers, or a printed number, to a reading."""

import math
import struct
from decimal import Decimal
from fractions import Fraction

from shaftwatch.config.buses import BIT_TABLES, FORMATS, Point
from shaftwatch.config.machines import Channel
from shaftwatch.readings import Quality, Reading

LOOP_LOW_MA, LOOP_HIGH_MA = 3.6, 21.0  # NAMUR NE 43's failure signals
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
    """Scales in exact fractions and rounds once, so that 2200 x 0.0001 is the 0.22 that a limit is written as."""

    def __init__(self, point: Point) -> None:
        self.point = point
        self._codes = _no_value_codes(point)
        self._valid = point.valid or (-LARGEST, LARGEST)
        self._loop = point.raw if point.is_loop else None
        slope, offset = _exact(point.scale), _exact(point.offset)
        if point.raw and point.span:
            raw_low, raw_high, low, high = map(_exact, (*point.raw, *point.span))
            slope = (high - low) / (raw_high - raw_low)
            offset = low - slope * raw_low
        self._divisor = slope.denominator * offset.denominator
        self._slope, self._offset = int(slope * self._divisor), int(offset * self._divisor)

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
        if self._loop:
            at_4_ma, at_20_ma = self._loop
            milliamps = round(4 + 16 * (raw - at_4_ma) / (at_20_ma - at_4_ma), 9)
            if not LOOP_LOW_MA < milliamps < LOOP_HIGH_MA:
                fault = "is open or has no power" if milliamps < 4 else "is shorted or over its range"
                return self._invalid(f"{milliamps:.3g} mA, so the loop {fault}")
            if milliamps < 4:
                raw = at_4_ma
        above, below = (raw, 1) if isinstance(raw, int) else Decimal(repr(raw)).as_integer_ratio()
        try:
            value = (above * self._slope + below * self._offset) / (below * self._divisor)
        except OverflowError:
            value = math.inf
        low, high = self._valid
        if not low <= value <= high:
            return self._invalid(f"{value:g}, outside the valid range of {low:g} to {high:g}")
        return Reading(value)

    def _invalid(self, what: str) -> Reading:
        return Reading.bad(Quality.INVALID, f"the sensor gives {what} ({place(self.point)})")


def _exact(number: float) -> Fraction:
    return Fraction(Decimal(repr(number)))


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
