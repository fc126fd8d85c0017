"""Lets `check` and `probe` read through the agent, which holds the serial ports and the devices' few connections."""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from shaftwatch.config.buses import Address, Bus, DeviceId, ReadSize, Table
from shaftwatch.errors import ShaftwatchError
from shaftwatch.field.access import Access, Direct
from shaftwatch.field.failures import Damaged, Failure, NoLink, OutOfReach, Refused, Silence, Unrouted
from shaftwatch.field.lines import LineReader
from shaftwatch.service.client import ask

if TYPE_CHECKING:
    from shaftwatch.service.hub import Hub, Request

_FAILURES = {kind.__name__: kind for kind in (Damaged, NoLink, OutOfReach, Refused, Silence, Unrouted)}


class Wish(msgspec.Struct):
    bus: str
    device: DeviceId = 1
    table: Table = "holding"
    start: Address = 0
    count: ReadSize = 1


async def run(hub: "Hub") -> None:
    with hub.attach(commands={"buses": partial(_buses, hub), "read": partial(_read, hub)}):
        await asyncio.Event().wait()


async def _buses(hub: "Hub", request: "Request") -> object:
    return {name: [bus.address, _wiring(bus)] for name, bus in hub.config.buses.items()}


async def _read(hub: "Hub", request: "Request") -> object:
    wish = msgspec.convert(request.arguments, Wish)
    reader = hub.pollers[wish.bus].reader
    try:
        if isinstance(reader, LineReader):
            return {"data": await reader.wait_for_line()}
        return {"data": (await reader.master.read(wish.device, wish.table, wish.start, wish.count)).hex()}
    except Failure as failure:
        return {"failure": type(failure).__name__, "cause": str(failure)}


def _wiring(bus: Bus) -> str:
    line = "" if bus.host else f" at {bus.baud} {bus.data_bits}{bus.parity[0].upper()}{bus.stop_bits}"
    return bus.protocol + line


def reach(bus: Bus, state_dir: Path) -> Access:
    """Through the agent if one has this port, and otherwise directly."""
    with suppress(ShaftwatchError):
        for name, (address, wiring) in ask(state_dir, "buses").items():
            if address == bus.address and not (bus.host and wiring != _wiring(bus)):
                return ThroughAgent(bus, state_dir, name, wiring)
    return Direct(bus)


class ThroughAgent:
    def __init__(self, bus: Bus, state_dir: Path, name: str, wiring: str) -> None:
        self.bus, self._state_dir, self._name, self._wiring = bus, state_dir, name, wiring

    async def read(self, device: int, table: str, start: int, count: int) -> bytes:
        return bytes.fromhex(await self._ask(device=device, table=table, start=start, count=count))

    async def line(self) -> str:
        return await self._ask()

    def notes(self) -> list[str]:
        return ["The agent is running, so this bus is read through it."]

    def close(self) -> None:
        """The port stays the agent's."""

    async def _ask(self, **wish: Any) -> str:
        if self._wiring != _wiring(self.bus):
            raise NoLink(f"the agent holds this port as {self._wiring}. Reload or stop it to try the new settings")
        patience_s = 10 + 3 * self.bus.timeout
        reply = await asyncio.to_thread(ask, self._state_dir, "read", patience_s, bus=self._name, **wish)
        if "failure" in reply:
            raise _FAILURES[reply["failure"]](reply["cause"])
        return str(reply["data"])
