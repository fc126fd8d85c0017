"""Serves registers over Modbus TCP or RTU, for the simulated turbine."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from shaftwatch.errors import InputError

Source = Callable[[], Sequence[int]]  # the registers from address 0, as they are now


@asynccontextmanager
async def serve(source: Source, address: tuple[str, int] | str, baud: int = 19200) -> AsyncIterator[int | None]:
    """Answer as device 1 at a (host, port), or on a serial port. Yields the TCP port, which 0 leaves to the system."""

    async def refresh(code: int, start: int, first: int, count: int, registers: list[int], written: Any) -> None:
        values = source()
        registers[: len(values)] = values

    device = SimDevice(1, SimData(0, values=list(source()), datatype=DataType.REGISTERS), action=refresh)
    server: Any = (
        ModbusSerialServer(device, port=address, baudrate=baud)
        if isinstance(address, str)
        else ModbusTcpServer(device, address=address)
    )
    try:
        await server.serve_forever(background=True)
    except RuntimeError as error:
        raise InputError(f"Cannot serve on {address}: it is missing or in use. Choose another port.") from error
    try:
        yield None if isinstance(address, str) else server.transport.sockets[0].getsockname()[1]
    finally:
        await server.shutdown()
