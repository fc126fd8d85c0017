"""A serial port or a TCP connection, as a stream of bytes that never blocks the event loop."""

import asyncio
import errno
import os
import socket
import termios
import time
from contextlib import suppress

import serial

from shaftwatch.config.buses import Bus
from shaftwatch.field.failures import NoLink

MOST_BYTES = 2048  # of unread input: a few of the longest frames
CONNECT_S = 2.0
FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 2.0

_ADVICE = {
    errno.ENOENT: "it does not exist. Check the adapter, and name it by /dev/serial/by-id",
    errno.EACCES: "this user may not open it. Add the user to the port's group, usually dialout",
    errno.EAGAIN: "another program holds it. Stop that program",
    errno.EBUSY: "another program holds it. Stop that program",
    errno.ECONNREFUSED: "the connection is refused. Check the port, and that the device has a free connection",
    errno.ETIMEDOUT: "the host does not answer. Check its address, power and cable",
}


class Link:
    """What arrives gathers in `received`. A link that is lost closes itself, and `open` paces the retries."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._port: serial.Serial | socket.socket | None = None
        self._arrival: asyncio.Future[None] | None = None
        self._retry_at_s, self._retry_s = 0.0, FIRST_RETRY_S
        self._retired = False
        self.received = bytearray()
        self.heard_s = 0.0
        self.opens = 0
        self.problem = ""

    @property
    def is_open(self) -> bool:
        return self._port is not None

    async def open(self) -> None:
        if self._retired or time.monotonic() < self._retry_at_s:
            raise NoLink(self.problem)
        try:
            self._port = await self._connect() if self._bus.host else self._open_serial()
        except (OSError, ValueError, termios.error) as error:
            raise self._failed(f"{self._bus.address} cannot be opened: {_reason(error)}") from error
        asyncio.get_running_loop().add_reader(self._port.fileno(), self._read)
        self.received.clear()
        self.opens += 1
        self.problem = ""
        if self._retired:  # while it was connecting
            self.retire()

    def retire(self) -> None:
        """Close for good, so that a request that still waits cannot take the port from this link's successor."""
        self._retired, self.problem = True, "the bus is being closed"
        self.close()

    def close(self) -> None:
        if port := self._port:
            self._port = None
            asyncio.get_running_loop().remove_reader(port.fileno())
            with suppress(OSError, termios.error):
                if isinstance(port, serial.Serial) and port.out_waiting:
                    port.reset_output_buffer()  # or the kernel would wait for it to drain
            with suppress(OSError):
                port.close()
            self._wake()

    def send(self, data: bytes) -> None:
        if self._port is None:
            raise NoLink(self.problem)
        try:
            os.write(self._port.fileno(), data)
        except OSError as error:
            raise self._lose(_reason(error)) from error

    async def wait(self, until_s: float) -> None:
        """Return when more bytes have come, or at `until_s` on the monotonic clock."""
        if self._port:
            loop = asyncio.get_running_loop()
            self._arrival = loop.create_future()
            timer = loop.call_at(until_s, self._wake)
            try:
                await self._arrival
            finally:
                timer.cancel()

    def _wake(self) -> None:
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)

    def _read(self) -> None:
        try:
            data = os.read(self._port.fileno(), MOST_BYTES) if self._port else b""
        except BlockingIOError:
            return
        except OSError as error:
            self._lose(_reason(error))
            return
        if not data:
            self._lose("the device closed the connection" if self._bus.host else "the adapter is gone")
            return
        self.received += data
        del self.received[:-MOST_BYTES]
        self.heard_s, self._retry_s = time.monotonic(), 0.0  # a link that has worked is reopened at once
        self._wake()

    def _lose(self, reason: str) -> NoLink:
        self.close()
        return self._failed(f"{self._bus.address} was lost: {reason}")

    def _failed(self, problem: str) -> NoLink:
        self.problem = problem
        self._retry_at_s = time.monotonic() + self._retry_s
        self._retry_s = min(max(2 * self._retry_s, FIRST_RETRY_S), LONGEST_RETRY_S)
        return NoLink(problem)

    async def _connect(self) -> socket.socket:
        host = str(self._bus.host)
        connection = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        try:
            connection.setblocking(False)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            async with asyncio.timeout(CONNECT_S):
                await asyncio.get_running_loop().sock_connect(connection, (host, self._bus.port))
        except BaseException:
            connection.close()
            raise
        return connection

    def _open_serial(self) -> serial.Serial:
        bus = self._bus
        parity = bus.parity[0].upper()
        return serial.Serial(bus.address, bus.baud, bus.data_bits, parity, bus.stop_bits, timeout=0, exclusive=True)


def _reason(error: Exception) -> str:
    if isinstance(error, socket.gaierror):
        return "the name is not known. Check it, or give the IP address"
    number = errno.ETIMEDOUT if isinstance(error, TimeoutError) else getattr(error, "errno", None)
    if number is None:
        return f"it is no serial port, or refuses these settings ({error})"
    return _ADVICE.get(number) or os.strerror(number).lower()
