"""Buses, and the points on them."""

import math
import re
import struct
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from shaftwatch.config.loader import Duration, Refusal, Section
from shaftwatch.config.profiles import with_profile

Protocol = Literal["rtu", "ascii", "tcp", "rtu-over-tcp", "line"]
Table = Literal["holding", "input", "coil", "discrete"]
Kind = Literal["uint16", "int16", "uint32", "int32", "uint64", "int64", "float16", "float32", "float64"]
Order = Literal["ABCD", "CDAB", "BADC", "DCBA"]  # A is the highest byte
DeviceId = Annotated[int, Meta(ge=0, le=255)]
Address = Annotated[int, Meta(ge=0, le=65535)]
ReadSize = Annotated[int, Meta(ge=1, le=125)]
Gap = Annotated[int, Meta(ge=0, le=123)]

MOST_REGISTERS = 125  # in one read, by the Modbus specification
BIT_TABLES = ("coil", "discrete")
FORMATS = {
    "uint16": ">H",
    "int16": ">h",
    "uint32": ">I",
    "int32": ">i",
    "uint64": ">Q",
    "int64": ">q",
    "float16": ">e",
    "float32": ">f",
    "float64": ">d",
}


class Device(Section, frozen=True, kw_only=True):
    """Where one device differs from its bus."""

    max_registers: ReadSize | None = None
    max_gap: Gap | None = None


class Bus(Section, frozen=True, kw_only=True):
    protocol: Protocol
    port: int | str = 502
    host: str | None = None
    baud: Annotated[int, Meta(ge=50, le=4_000_000)] = 19200
    parity: Literal["none", "even", "odd"] = "none"
    data_bits: Annotated[int, Meta(ge=7, le=8)] = 8
    stop_bits: Annotated[int, Meta(ge=1, le=2)] = 1
    timeout: Duration = Duration(0.5)
    pause: Duration = Duration(0.0)
    echo: bool = False
    max_registers: ReadSize = MOST_REGISTERS
    max_gap: Gap = 0
    devices: dict[int, Device] = {}
    decimal_comma: bool = False

    @classmethod
    def expand(cls, given: dict[str, Any], folder: Path) -> dict[str, Any]:
        """A sensor that prints lines sets its own pace, so it is given longer."""
        return {"timeout": "5s", **given} if str(given.get("protocol")).lower() == "line" else given

    def __post_init__(self) -> None:
        if self.host is None:
            self._check_serial()
        else:
            self._check_network(self.host)
        if not 0.01 <= self.timeout <= 600:
            raise Refusal("timeout", f"is {self.timeout:g} s, but must be from 10ms to 10min. Try 500ms.")
        if self.pause > 1:
            raise Refusal("pause", f"is {self.pause:g} s, but must be at most 1s. A few ms are usual.")

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}" if self.host else str(self.port)

    def limits(self, device: int) -> tuple[int, int]:
        """The most registers in one read, and the widest gap that a read may bridge."""
        own = self.devices.get(device, Device())
        return own.max_registers or self.max_registers, self.max_gap if own.max_gap is None else own.max_gap

    def _check_serial(self) -> None:
        if "tcp" in self.protocol:
            raise Refusal("host", f"is required with the protocol {self.protocol}. Give the device's address.")
        if not isinstance(self.port, str):
            raise Refusal("port", f"must name a serial port with {self.protocol}. Give one from /dev/serial/by-id.")
        if self.protocol == "rtu" and self.data_bits != 8:
            raise Refusal("data_bits", "is 7, but RTU needs 8. Remove it, or use the protocol ascii.")

    def _check_network(self, host: str) -> None:
        if self.protocol == "rtu":
            raise Refusal("host", "has no use with rtu. Remove it, or use the protocol rtu-over-tcp.")
        if not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-f]*:[0-9a-f]*:[\w:.%]*", host, re.ASCII | re.I):
            raise Refusal("host", f"is {host!r}, but must be a name or an IP address alone. Give the port as `port`.")
        if not (isinstance(self.port, int) and 0 < self.port < 65536):
            raise Refusal("port", f"is {self.port!r}, but must be a TCP port from 1 to 65535. Modbus uses 502.")


class Point(Section, frozen=True, kw_only=True):
    """Where one value is read, and how it is decoded."""

    bus: str
    profile: str | None = None
    measure: str | None = None
    device: DeviceId = 1
    table: Table = "holding"
    register: Annotated[int, Meta(ge=0)] | None = None
    column: Annotated[int, Meta(ge=1)] | None = None
    type: Kind = "uint16"
    order: Order = "ABCD"
    scale: float = 1.0
    offset: float = 0.0
    raw: tuple[float, float] | None = None
    span: tuple[float, float] | None = None
    loop: bool | None = None
    valid: tuple[float, float] | None = None
    no_value: tuple[int | float, ...] | None = None
    frozen_after: Duration | None = None
    unit: str | None = None

    @classmethod
    def expand(cls, given: dict[str, Any], folder: Path) -> dict[str, Any]:
        return with_profile(given, folder)

    def __post_init__(self) -> None:
        if self.register is None and self.column is None:
            raise Refusal("register", "is required, but missing. Add it or, for a sensor that prints lines, column.")
        if self.register is not None and self.register + self.width > 65536:
            table, address = from_manual(self.register) or (None, None)
            remedy = f"If it is a manual's number, write {address} with table: {table}" if table else "Lower it"
            raise Refusal("register", f"is {self.register}, but a {self.type} must end by address 65535. {remedy}.")
        if self.scale == 0:
            raise Refusal("scale", "is 0, so every reading would be the same. Give the size of one count.")
        if self.valid and self.valid[0] >= self.valid[1]:
            raise Refusal("valid", f"is {list(self.valid)}, but must rise. Write it as [lowest, highest].")
        if self.raw or self.span or self.loop:
            self._check_two_points()

    @property
    def width(self) -> int:
        """In registers, or in bits."""
        return 1 if self.table in BIT_TABLES else struct.calcsize(FORMATS[self.type]) // 2

    @property
    def is_loop(self) -> bool:
        """Whether `raw` holds the counts at 4 and 20 mA. [4, 20], [400, 2000] and the like say so by themselves."""
        if self.loop is not None or self.raw is None:
            return bool(self.loop)
        return any(math.isclose(self.raw[0], 4 * 10**n) and math.isclose(self.raw[1], 20 * 10**n) for n in range(-3, 7))

    def _check_two_points(self) -> None:
        for key, ends in (("raw", self.raw), ("span", self.span)):
            if ends is None or ends[0] == ends[1]:
                example = "raw: [4000, 20000], span: [0, 25]"
                raise Refusal(key, f"must hold two different numbers for two-point scaling. Write it like {example}.")
        if self.scale != 1 or self.offset:
            raise Refusal("span", "is given beside scale or offset, but only one scaling can apply. Remove one.")


def from_manual(number: int) -> tuple[Table, int] | None:
    """The table and wire address that a manual would mean by 40001, 30001, 400001 and their like."""
    digits = str(number)
    tables: dict[str, Table] = {"1": "discrete", "3": "input", "4": "holding"}
    if len(digits) in (5, 6) and digits[0] in tables and 0 < int(digits[1:]) <= 65536:
        return tables[digits[0]], int(digits[1:]) - 1
    return None


def check_buses(buses: dict[str, Bus]) -> None:
    owners: dict[str, str] = {}
    for name, bus in buses.items():
        if bus.host is None and (owner := owners.setdefault(bus.address, name)) != name:
            raise Refusal(f"buses.{name}.port", f"is also the port of bus {owner}. Put all its devices on one bus.")


def bus_of(name: str, device: int, buses: dict[str, Bus], key: str) -> Bus:
    """The bus that the section at `key` names, if the device can be on it."""
    if name not in buses:
        raise Refusal(f"{key}.bus", f"is {name!r}, but no bus has that name. Use one of: {', '.join(buses)}.")
    if device == 0 and buses[name].protocol != "tcp":
        raise Refusal(f"{key}.device", "is 0, which addresses every device and is never answered. Give its own number.")
    return buses[name]


def check_point(point: Point, buses: dict[str, Bus], key: str) -> None:
    bus = bus_of(point.bus, point.device, buses, key)
    wrong, right = ("register", "column") if bus.protocol == "line" else ("column", "register")
    if getattr(point, wrong) is not None:
        raise Refusal(f"{key}.{wrong}", f"has no use with the protocol {bus.protocol}. Give {right} instead.")
    if point.width > (most := bus.limits(point.device)[0]):
        rule = f"takes {point.width} registers, but max_registers is {most} and no value is read in parts"
        raise Refusal(f"{key}.type", f"is {point.type}, which {rule}. Raise max_registers.")
