"""The Modbus server's register map. The server and `register-map` both work from these tables.

Control systems are programmed against these numbers: add to them, and never change one.
"""

import math
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from shaftwatch.config.machines import Machine
from shaftwatch.config.publish import Modbus
from shaftwatch.levels import Level, worst
from shaftwatch.publish.board import View
from shaftwatch.publish.outlook import level_number, time_to_trip_s, trip_probability, unacknowledged
from shaftwatch.readings import Quality
from shaftwatch.snapshot import ChannelStatus, MachineStatus

T = TypeVar("T")

VERSION = 1
BLOCK = 500  # registers for each slot; slot 0 is the gateway's
GROUP = 20  # a block is the machine's group, then one group for each channel
FLOAT32_MAX = 3.4028234e38
QUALITIES = {
    Quality.GOOD: 1,
    Quality.WAITING: 2,
    Quality.STALE: 3,
    Quality.NO_REPLY: 4,
    Quality.REFUSED: 5,
    Quality.INVALID: 6,
    Quality.FROZEN: 7,
}


@dataclass(frozen=True)
class Field(Generic[T]):
    offset: int
    name: str
    type: Literal["uint16", "float32"]
    meaning: str
    read: Callable[[T], float | None]


class MachineView(NamedTuple):
    view: View
    name: str
    status: MachineStatus


class ChannelView(NamedTuple):
    status: ChannelStatus
    multiplier: float


def _heartbeat(view: View) -> int:
    return int(view.advanced_s) % 32768  # also positive in a PLC that reads it as signed


def _worst_level(view: View) -> int:
    return level_number(worst(machine.level for machine in view.status.machines.values()))


def _identity(machine: MachineView) -> int:
    names = [machine.name, *(f"{name} {channel.unit}" for name, channel in machine.status.channels.items())]
    return zlib.crc32("\n".join(names).encode()) % 32768


def _warning(machine: MachineView) -> bool:
    return machine.status.level in (Level.WARNING, Level.DANGER)


GATEWAY: list[Field[View]] = [
    Field(0, "heartbeat", "uint16", "counts seconds while the monitor advances", _heartbeat),
    Field(1, "fresh", "uint16", "1 while the monitor advances, else 0", lambda view: view.fresh),
    Field(2, "level", "uint16", "the worst machine's level", _worst_level),
    Field(3, "map_version", "uint16", f"{VERSION}", lambda view: VERSION),
]
MACHINE: list[Field[MachineView]] = [
    Field(0, "heartbeat", "uint16", "the gateway's heartbeat", lambda m: _heartbeat(m.view)),
    Field(1, "level", "uint16", "the machine's level", lambda m: level_number(m.status.level)),
    Field(2, "shutdown_warning", "uint16", "1 at level warning or danger, else 0", _warning),
    Field(3, "annunciated", "uint16", "level without shelved alarms", lambda m: level_number(m.status.annunciated)),
    Field(4, "trip_probability", "float32", "0 to 1", lambda m: trip_probability(m.status.channels.values())),
    Field(6, "time_to_trip", "float32", "seconds", lambda m: time_to_trip_s(m.status.channels.values())),
    Field(8, "speed", "float32", "the speed", lambda m: m.status.speed),
    Field(10, "speed_quality", "uint16", "the speed's quality", lambda m: QUALITIES[m.status.speed_quality]),
    Field(11, "unacknowledged", "uint16", "alarms waiting to be acknowledged", lambda m: unacknowledged(m.status)),
    Field(12, "identity", "uint16", "changes with the names, units or order of the channels", _identity),
]
CHANNEL: list[Field[ChannelView]] = [
    Field(0, "level", "uint16", "the channel's level", lambda c: level_number(c.status.level)),
    Field(1, "quality", "uint16", "the reading's quality", lambda c: QUALITIES[c.status.quality]),
    Field(2, "value", "float32", "the reading", lambda c: c.status.value),
    Field(4, "trip_probability", "float32", "0 to 1", lambda c: trip_probability([c.status])),
    Field(6, "time_to_trip", "float32", "seconds", lambda c: time_to_trip_s([c.status])),
    Field(8, "trip_limit", "float32", "the limit in force", lambda c: c.status.trip * c.multiplier),
    Field(
        10, "alert_limit", "float32", "the limit in force", lambda c: c.status.alert and c.status.alert * c.multiplier
    ),
]
IN_SITE_UNITS = {"speed", "value", "trip_limit", "alert_limit"}


def encode_blocks(view: View, settings: Modbus) -> dict[int, bytes]:
    """Each slot's registers, as they go on the wire."""
    low_first = settings.word_order == "low_first"
    blocks = {0: _group(GATEWAY, view, low_first)}
    for name, machine in view.status.machines.items():
        channels = [ChannelView(channel, machine.multiplier) for channel in machine.channels.values()]
        head = _group(MACHINE, MachineView(view, name, machine), low_first)
        blocks[settings.slot(name)] = head + b"".join(_group(CHANNEL, channel, low_first) for channel in channels)
    return blocks


def _group(fields: Sequence[Field[T]], source: T, low_first: bool) -> bytes:
    group = bytearray(2 * GROUP)
    for field in fields:
        value = field.read(source)
        if field.type == "uint16":
            words = struct.pack(">H", value)
        else:
            words = struct.pack(">f", math.nan if value is None or abs(value) > FLOAT32_MAX else value)
        group[2 * field.offset : 2 * field.offset + len(words)] = words[2:] + words[:2] if low_first else words
    return bytes(group)


class Register(NamedTuple):
    address: int  # 0-based, as on the wire
    type: str
    machine: str | None
    channel: str | None
    name: str
    unit: str | None
    meaning: str


def register_map(settings: Modbus, machines: Mapping[str, Machine]) -> list[Register]:
    registers = list(_rows(GATEWAY, 0, None, None, None))
    for name in sorted(machines, key=settings.slot):
        base, speed = settings.slot(name) * BLOCK, machines[name].speed
        registers += _rows(MACHINE, base, name, None, speed.unit if speed else None)
        for place, (key, channel) in enumerate(machines[name].vibration.items(), 1):
            registers += _rows(CHANNEL, base + place * GROUP, name, key, channel.unit)
    return registers


def _rows(
    fields: Sequence[Field[Any]], base: int, machine: str | None, channel: str | None, unit: str | None
) -> Iterator[Register]:
    for field in fields:
        own_unit = unit if field.name in IN_SITE_UNITS else None
        yield Register(base + field.offset, field.type, machine, channel, field.name, own_unit, field.meaning)
