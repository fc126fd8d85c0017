"""Single reads, for `check` and `probe`."""

import asyncio
from contextlib import suppress
from typing import Protocol

from shaftwatch.config.buses import Bus
from shaftwatch.field.failures import Refused
from shaftwatch.field.lines import LineReader
from shaftwatch.field.master import Master


class Access(Protocol):
    bus: Bus

    async def read(self, device: int, table: str, start: int, count: int) -> bytes:
        """As Master.read."""

    async def line(self) -> str:
        """The latest that a line sensor has printed. Raises Failure."""

    def notes(self) -> list[str]:
        """What a technician should know of the bus itself."""

    def close(self) -> None: ...


class Direct:
    """Opens the port itself."""

    def __init__(self, bus: Bus) -> None:
        self.bus = bus
        self._master: Master | None = None
        self._lines = LineReader(bus, {})

    async def read(self, device: int, table: str, start: int, count: int) -> bytes:
        master = self._master = self._master or Master(self.bus)
        if device in master.unsettled:  # wait for its late reply, and distrust the next
            await asyncio.sleep(self.bus.timeout)
            with suppress(Refused):
                await master.read(device, table, start, count)
            await asyncio.sleep(self.bus.timeout)
            master.unsettled.discard(device)
        return await master.read(device, table, start, count)

    async def line(self) -> str:
        return await self._lines.wait_for_line()

    def notes(self) -> list[str]:
        if self._master and self._master.echoes and not self.bus.echo:
            return ["The adapter sends back an echo of each request. Set `echo: true` on the bus."]
        return []

    def close(self) -> None:
        self._lines.link.close()
        if self._master:
            self._master.link.close()
