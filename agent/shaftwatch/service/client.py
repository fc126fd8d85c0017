"""How commands reach the running agent: one JSON line each way on its local socket."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.service.lock import is_locked, try_lock

if TYPE_CHECKING:
    from shaftwatch.config.site import Config
    from shaftwatch.events import Event
    from shaftwatch.journal.history import Row

SOCKET = "agent.sock"
_LONGEST_ADDRESS = 100  # bytes; the kernel's limit is 107


class AgentDown(ShaftwatchError):
    """No agent listens on the state folder's socket."""


@contextmanager
def socket_address(state_dir: Path) -> Iterator[str]:
    """An address for the folder's socket, however long the folder's path is."""
    if len(os.fsencode(state_dir / SOCKET)) <= _LONGEST_ADDRESS:
        yield str(state_dir / SOCKET)
        return
    descriptor = os.open(state_dir, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET}"
    finally:
        os.close(descriptor)


def ask(state_dir: Path, command: str, timeout_s: float = 10.0, **arguments: object) -> Any:
    try:
        line = _exchange(state_dir, msgspec.json.encode({"command": command, "arguments": arguments}), timeout_s)
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError) as error:
        raise AgentDown(
            f"The agent is not running, so nothing is being watched (no answer at {state_dir / SOCKET}). "
            "Start it with `systemctl start shaftwatch` or `shaftwatch run`."
        ) from error
    except PermissionError as error:
        raise ShaftwatchError(
            f"You have no access to the agent's socket, {state_dir / SOCKET}. Use sudo, or join the socket's group."
        ) from error
    except (TimeoutError, BlockingIOError) as error:
        raise ShaftwatchError(
            f"The agent has not answered for {timeout_s:g} s, so it may be watching nothing. Restart it."
        ) from error
    except ConnectionError:
        line = b""
    if not line.endswith(b"\n"):
        raise ShaftwatchError(
            "The agent stopped before it answered. Check `shaftwatch status` and `shaftwatch events`."
        )
    reply = msgspec.json.decode(line)
    if "error" in reply:
        raise (InputError if reply["exit_status"] == InputError.exit_status else ShaftwatchError)(reply["error"])
    return reply["result"]


def ask_status(state_dir: Path) -> Any:
    try:
        return ask(state_dir, "status")
    except AgentDown as error:
        if not is_locked(state_dir):
            raise
        raise ShaftwatchError(
            f"An agent holds {state_dir}, but has no socket there to answer on. It is starting, or it cannot "
            "write to that folder and is watching all the same. See its log: journalctl -u shaftwatch"
        ) from error


def record(state_dir: Path, event: "Event") -> None:
    """Store an event. A running agent does it, and so logs and publishes it too."""
    from shaftwatch.journal.store import write_offline

    for _ in range(100):  # an agent that is starting holds the lock before it listens
        with suppress(AgentDown):
            ask(state_dir, "record", 30.0, event=event)
            return
        state_dir.mkdir(parents=True, exist_ok=True)
        with try_lock(state_dir) as free:
            if free:
                write_offline(state_dir, [event], {})
                return
        time.sleep(0.1)
    raise ShaftwatchError(f"An agent holds {state_dir} but does not answer. Restart it, and try again.")


def flush_history(state_dir: Path) -> None:
    """Have the agent store the history that it holds in memory, if it can be reached."""
    with suppress(ShaftwatchError):
        ask(state_dir, "flush")


def recent_history(config: "Config", machine: str, span_s: float, step_s: float = 0.0) -> "list[Row]":
    """The rows of the last `span_s`, oldest first, and no finer than `step_s` calls for. The agent may be down."""
    from shaftwatch.journal.database import reading
    from shaftwatch.journal.history import HistoryReader, units_of
    from shaftwatch.journal.sources import sources_of
    from shaftwatch.journal.store import get_timeline

    flush_history(config.state_dir)
    with reading(config.state_dir) as database:
        settings = config.machines[machine]
        reader = HistoryReader(database, get_timeline(database), machine, units_of(settings), sources_of(settings))
        return reader.recent(span_s, fine=step_s < config.journal.period)


def _exchange(state_dir: Path, request: bytes, timeout_s: float) -> bytes:
    with socket.socket(socket.AF_UNIX) as link, socket_address(state_dir) as address:
        link.settimeout(timeout_s)
        link.connect(address)
        link.sendall(request + b"\n")
        with link.makefile("rb") as replies:
            return replies.readline()
