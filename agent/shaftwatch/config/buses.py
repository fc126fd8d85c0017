"""Buses, and the points on them."""

from typing import Annotated, Literal

from msgspec import Meta

from shaftwatch.config.loader import Duration, Refusal, Section


class Bus(Section, frozen=True, kw_only=True):
    protocol: Literal["rtu", "tcp"]
    port: int | str = 502
    host: str | None = None
    baud: Annotated[int, Meta(gt=0)] = 19200
    parity: Literal["none", "even", "odd"] = "none"
    timeout: Duration = Duration(0.5)

    def __post_init__(self) -> None:
        if self.protocol == "tcp" and self.host is None:
            raise Refusal("host", "is required on a tcp bus. Give the device's address.")
        if self.protocol == "rtu" and not isinstance(self.port, str):
            raise Refusal("port", "must name a serial device on an rtu bus. Give one from /dev/serial/by-id.")


class Point(Section, frozen=True, kw_only=True):
    """Where one value is read, and how it is decoded."""

    bus: str
    device: Annotated[int, Meta(ge=0, le=255)] = 1
    register: Annotated[int, Meta(ge=0, le=65535)]
    type: Literal["uint16", "int16", "uint32", "int32", "float32"] = "uint16"
    scale: float = 1.0
    offset: float = 0.0
    unit: str | None = None


def check_point(point: Point, buses: dict[str, Bus], key: str) -> None:
    if point.bus not in buses:
        raise Refusal(f"{key}.bus", f"is {point.bus!r}, but no bus has that name. Use one of: {', '.join(buses)}.")
