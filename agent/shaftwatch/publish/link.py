"""What passes between the agent and the publishers' process: MessagePack, each message behind its length."""

import asyncio
from pathlib import Path
from typing import Any

import msgspec

from shaftwatch.config.publish import Publish
from shaftwatch.snapshot import AgentStatus


class Update(msgspec.Struct, frozen=True):
    status: AgentStatus
    advancing: bool  # whether every bus is still being polled and judged
    taken_s: float  # on the gateway's monotonic clock, so that time spent in the pipe counts as age
    last_event_id: int  # in the journal


class Setup(msgspec.Struct, frozen=True):
    """The agent's first message. All its others are updates."""

    settings: Publish
    state_dir: Path
    sent_event_id: int  # the last that the MQTT broker has accepted
    first: Update


class Health(msgspec.Struct, frozen=True, tag=True):
    publisher: str  # its key under `publish`
    problem: str | None


class Sent(msgspec.Struct, frozen=True, tag=True):
    event_id: int


Report = Health | Sent  # what the agent is told


def pack(message: Setup | Update | Report) -> bytes:
    body = msgspec.msgpack.encode(message, enc_hook=lambda value: (float if isinstance(value, float) else str)(value))
    return len(body).to_bytes(4) + body


async def receive(pipe: asyncio.StreamReader, kind: object) -> Any:
    """A message of that type, or None once the other side has gone."""
    try:
        body = await pipe.readexactly(int.from_bytes(await pipe.readexactly(4)))
    except asyncio.IncompleteReadError:
        return None
    return msgspec.msgpack.decode(body, type=kind, dec_hook=lambda wanted, value: wanted(value))
