"""A TCP listener whose cost has a ceiling, however many clients come and however they behave."""

import asyncio
import os
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

MAX_CLIENTS = 64
BUFFER_BYTES = 16384  # each way, for each client; also the longest request
WAITING = 1024  # connections that the kernel holds until their turn
ACCEPTS_AT_ONCE = 4  # so few that a newcomer's request is read long before its place can be needed
POLLING_S = 30.0  # longer than a DCS waits between polls
RETRY_S = 2.0


@dataclass(eq=False)
class Client:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    active_s: float = field(default_factory=time.monotonic)  # when it connected, or last took some of a reply
    answered: bool = False

    async def send(self, data: bytes) -> None:
        """In pieces, so that a client that does not read holds one piece and no more."""
        for start in range(0, len(data), BUFFER_BYTES):
            self.writer.write(data[start : start + BUFFER_BYTES])
            await self.writer.drain()
            self.active_s, self.answered = time.monotonic(), True
            await asyncio.sleep(0)  # a client that sends requests without pause takes turns with the rest


class Listener:
    def __init__(self, converse: Callable[[Client], Awaitable[None]]) -> None:
        self._converse = converse
        self._clients: list[Client] = []  # longest connected first

    async def run(self, host: str, port: int, report: Callable[[str | None], None]) -> None:
        """Keep trying until the port is free, then serve until cancelled."""
        while True:
            try:
                server = await asyncio.start_server(
                    self._serve, host, port, limit=BUFFER_BYTES, backlog=ACCEPTS_AT_ONCE
                )
                break
            except OSError as error:
                cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or error
                report(f"cannot listen on {host} port {port}: {cause}. Free the port, or change `host` or `port`.")
                await asyncio.sleep(RETRY_S)
        try:
            for wrapped in server.sockets:
                with wrapped.dup() as listening:  # clients' sockets inherit its buffer sizes
                    listening.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
                    listening.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER_BYTES)
                    listening.listen(WAITING)  # asyncio has one figure for this and for how many it takes at once
            report(None)
            await asyncio.Future()
        finally:
            server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = Client(reader, writer)
        writer.transport.set_write_buffer_limits(0)  # so `drain` leaves nothing for `abort` to discard
        if len(self._clients) >= MAX_CLIENTS:
            self._drop(self._most_dispensable())
        self._clients.append(client)
        try:
            with suppress(OSError, EOFError, asyncio.LimitOverrunError):
                await self._converse(client)
        finally:
            self._drop(client)

    def _most_dispensable(self) -> Client:
        """Half the places are kept for those who have polled longest, so a crowd cannot push out the DCS.

        The idlest of the others makes room, so a crowd cannot lock out a newcomer either.
        """
        lapsed_s = time.monotonic() - POLLING_S
        polling = [client for client in self._clients if client.answered and client.active_s > lapsed_s]
        kept = set(polling[: MAX_CLIENTS // 2])
        return min((client for client in self._clients if client not in kept), key=lambda client: client.active_s)

    def _drop(self, client: Client) -> None:
        client.writer.transport.abort()
        if client in self._clients:
            self._clients.remove(client)
