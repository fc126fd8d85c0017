"""Answers commands on the agent's local socket. Whoever may open the socket may command the agent."""

import asyncio
import pwd
import socket
import struct
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.events import Event
from shaftwatch.service.client import SOCKET, socket_address
from shaftwatch.service.hub import Hub, Request, describe

_MOST_BYTES = 1_000_000
_MOST_CALLERS = 32
_PATIENCE_S = 10.0  # for a caller to send its request, or to take the reply
_NO_LOGIN = 2**32 - 1


class Asked(msgspec.Struct):
    command: str
    arguments: dict[str, Any] = {}


class Recorded(msgspec.Struct):
    event: Event


async def run(hub: Hub) -> None:
    callers: set[asyncio.StreamWriter] = set()

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        callers.add(writer)
        try:
            if len(callers) <= _MOST_CALLERS:
                await _converse(hub, reader, writer)
        except (OSError, ValueError, asyncio.CancelledError):
            pass  # the caller left, stalled or sent too much, or the agent is stopping
        finally:
            callers.remove(writer)
            writer.transport.abort()

    commands = {"status": _status, "flush": _flush, "record": _record}
    with hub.attach(commands={name: partial(command, hub) for name, command in commands.items()}):
        server = await asyncio.start_unix_server(answer, sock=_listen(hub.config.state_dir), limit=_MOST_BYTES)
        try:
            with closing(server):
                await asyncio.Event().wait()
        finally:
            with suppress(OSError):
                (hub.config.state_dir / SOCKET).unlink()


def _listen(state_dir: Path) -> socket.socket:
    (state_dir / SOCKET).unlink(missing_ok=True)  # this agent holds the lock, so it is a dead one's
    listener = socket.socket(socket.AF_UNIX)
    try:
        with socket_address(state_dir) as address:
            listener.bind(address)
        (state_dir / SOCKET).chmod(0o660)  # nobody can connect before it listens
    except OSError:
        listener.close()
        raise
    return listener


async def _converse(hub: Hub, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    line = await asyncio.wait_for(reader.readline(), _PATIENCE_S)
    writer.transport.set_write_buffer_limits(0)
    writer.write(await _reply(hub, line, _caller(writer.get_extra_info("socket"))) + b"\n")
    await asyncio.wait_for(writer.drain(), _PATIENCE_S)


async def _reply(hub: Hub, line: bytes, user: str) -> bytes:
    try:
        asked = msgspec.json.decode(line, type=Asked)
        await hub.settled.wait()
        if asked.command not in hub.commands:
            raise ShaftwatchError(f"The agent does not offer {asked.command!r} now. See `shaftwatch status`.")
        return msgspec.json.encode({"result": await hub.commands[asked.command](Request(user, asked.arguments))})
    except msgspec.DecodeError as error:
        return msgspec.json.encode(
            {"error": f"The request is malformed: {error}.", "exit_status": InputError.exit_status}
        )
    except Exception as error:
        status = error.exit_status if isinstance(error, ShaftwatchError) else 1
        return msgspec.json.encode({"error": describe(error), "exit_status": status})


def _caller(link: socket.socket) -> str:
    """The kernel's word on who is calling, with the person behind a sudo where it knows them."""
    pid, uid, _ = struct.unpack("iII", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    with suppress(OSError, ValueError):
        if (login := int(Path(f"/proc/{pid}/loginuid").read_text())) not in (uid, _NO_LOGIN):
            return f"{_user_name(login)} (as {_user_name(uid)})"
    return _user_name(uid)


def _user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid {uid}"


async def _status(hub: Hub, request: Request) -> object:
    return hub.snapshot()


async def _flush(hub: Hub, request: Request) -> object:
    hub.journal.flush()
    return await hub.journal.stored()


async def _record(hub: Hub, request: Request) -> object:
    hub.emit(msgspec.structs.replace(msgspec.convert(request.arguments, Recorded).event, user=request.user))
    return await hub.journal.stored()
