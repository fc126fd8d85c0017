"""Polls the points of one bus."""

import asyncio
import time
from collections.abc import Callable

from pymodbus.client import AsyncModbusSerialClient, AsyncModbusTcpClient
from pymodbus.exceptions import ModbusException

from shaftwatch.config.buses import Bus, Point
from shaftwatch.events import Event
from shaftwatch.field.decode import decode, width
from shaftwatch.readings import Quality, Reading, Signal
from shaftwatch.snapshot import BusStatus


class Poller:
    """Hands every point's reading, good or bad, to `deliver` once a poll."""

    def __init__(
        self,
        name: str,
        bus: Bus,
        points: dict[Signal, Point],
        interval_s: float,
        deliver: Callable[[dict[Signal, Reading]], None],
        emit: Callable[[Event], None],
    ) -> None:
        self.name, self._bus, self._points, self._interval_s = name, bus, points, interval_s
        self._deliver, self._emit = deliver, emit
        self._polls = self._errors = 0
        self._client = (
            AsyncModbusTcpClient(bus.host, port=int(bus.port), timeout=bus.timeout, retries=0, reconnect_delay=0)
            if bus.host
            else AsyncModbusSerialClient(
                str(bus.port),
                baudrate=bus.baud,
                parity=bus.parity[0].upper(),
                timeout=bus.timeout,
                retries=0,
                reconnect_delay=0,
            )
        )

    def status(self) -> BusStatus:
        return BusStatus(self._client.connected, self._polls, self._errors)

    async def run(self) -> None:
        due_s = time.monotonic()
        try:
            while True:
                self._deliver({signal: await self._read(point) for signal, point in self._points.items()})
                self._polls += 1
                due_s = max(due_s + self._interval_s, time.monotonic())
                await asyncio.sleep(due_s - time.monotonic())
        finally:
            self._client.close()

    async def _read(self, point: Point) -> Reading:
        place = f"bus {self.name}, device {point.device}, register {point.register}"
        try:
            if not self._client.connected and not await self._client.connect():
                raise ModbusException("not connected")  # type: ignore[no-untyped-call]
            reply = await self._client.read_holding_registers(
                point.register, count=width(point), device_id=point.device
            )
        except ModbusException:
            self._errors += 1
            self._client.close()
            await asyncio.sleep(self._bus.timeout)  # lets a late reply pass
            return Reading.bad(Quality.NO_REPLY, f"no reply ({place})")
        if reply.isError() or len(reply.registers) != width(point):
            self._errors += 1
            return Reading.bad(Quality.REFUSED, f"the device refused the read ({place})")
        return decode(point, reply.registers)
