"""How commands reach the running agent: one JSON line each way on its local socket."""

import json
import socket
from pathlib import Path
from typing import Any

from shaftwatch.errors import InputError, ShaftwatchError

SOCKET = "agent.sock"


class AgentDown(ShaftwatchError):
    """No agent answers on the state folder's socket."""


def ask(state_dir: Path, command: str, timeout_s: float = 10.0, **arguments: object) -> Any:
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(timeout_s)
        try:
            link.connect(str(state_dir / SOCKET))
            link.sendall(json.dumps({"command": command, "arguments": arguments}).encode() + b"\n")
            reply = json.loads(link.makefile("rb").readline())
        except (OSError, ValueError) as error:
            raise AgentDown("The agent is not running, so nothing is being watched.") from error
    if "error" in reply:
        raise (InputError if reply["exit_status"] == InputError.exit_status else ShaftwatchError)(reply["error"])
    return reply["result"]
