"""Runs a site's own program for an event. The event reaches it as JSON on stdin alone, and no shell is involved."""

import os
import signal
import subprocess
from contextlib import suppress

import msgspec

from shaftwatch.config.outputs import LocalCommand
from shaftwatch.durations import format_duration
from shaftwatch.events import Event, as_json

_AGENT_ONLY = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")


def run_command(command: LocalCommand, event: Event) -> str | None:
    """Blocks until the program ends. Returns what went wrong, if anything did. Its stderr is the agent's."""
    program = command.run[0]
    environment = {name: value for name, value in os.environ.items() if name not in _AGENT_ONLY}
    try:
        process = subprocess.Popen(
            command.run, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=environment, start_new_session=True
        )
    except OSError as error:
        return f"{program} cannot be started: {error.strerror}"
    with process:
        try:
            process.communicate(msgspec.json.encode(as_json(event)) + b"\n", command.timeout)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            return f"{program} was killed after {format_duration(command.timeout)}"
    return f"{program} ended with status {process.returncode}" if process.returncode else None
