"""Answers commands on the agent's local socket."""

import asyncio
import json

import msgspec

from shaftwatch.errors import ShaftwatchError
from shaftwatch.service.client import SOCKET
from shaftwatch.service.hub import Hub, Request


async def run(hub: Hub) -> None:
    async def status(request: Request) -> object:
        return hub.snapshot()

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        asked = json.loads(await reader.readline())
        try:
            reply = {"result": await hub.commands[asked["command"]](Request("", asked["arguments"]))}
        except ShaftwatchError as error:
            reply = {"error": str(error), "exit_status": error.exit_status}
        writer.write(msgspec.json.encode(reply) + b"\n")
        writer.close()

    hub.commands["status"] = status
    async with await asyncio.start_unix_server(answer, hub.config.state_dir / SOCKET) as server:
        await server.serve_forever()
