"""From registers to a reading."""

import math
import struct

from shaftwatch.config.buses import Point
from shaftwatch.readings import Quality, Reading

_FORMATS = {"uint16": ">H", "int16": ">h", "uint32": ">I", "int32": ">i", "float32": ">f"}


def width(point: Point) -> int:
    return struct.calcsize(_FORMATS[point.type]) // 2


def decode(point: Point, registers: list[int]) -> Reading:
    (raw,) = struct.unpack(_FORMATS[point.type], struct.pack(f">{len(registers)}H", *registers))
    if not math.isfinite(raw):
        return Reading.bad(Quality.INVALID, f"register {point.register} holds {raw}")
    return Reading(raw * point.scale + point.offset)
