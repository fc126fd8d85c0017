"""Writes the log to journald or stderr, and to an optional file. Each has a thread, so none can delay an alarm."""

import asyncio
import logging
import os
import queue
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from shaftwatch.config.log import LogSettings
from shaftwatch.events import Event
from shaftwatch.levels import Level
from shaftwatch.service import codes
from shaftwatch.service.hub import Hub
from shaftwatch.service.logs import dated_line, log_line

JOURNALD_SOCKET = "/run/systemd/journal/socket"
MOST_WAITING = 2000
_STDERR = 2
_PRIORITIES = {Level.DANGER: 2, Level.WARNING: 3, Level.ADVISORY: 4, Level.UNKNOWN: 4}  # syslog's crit, err, warning
_NOTICE, _INFO = 5, 6


class Sink:
    """Runs `write` for each event in a thread. While it is blocked, events wait up to a limit, then are counted."""

    def __init__(self, write: Callable[[Event], None]) -> None:
        self._write = write
        self._waiting: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self._dropped = 0
        self._thread = threading.Thread(target=self._drain, name="log", daemon=True)
        self._thread.start()

    def put(self, event: Event) -> None:
        if self._waiting.qsize() >= MOST_WAITING:
            self._dropped += 1
        else:
            self._waiting.put(event)

    def close(self, patience_s: float) -> None:
        self._waiting.put(None)
        self._thread.join(patience_s)

    def _drain(self) -> None:
        reported = 0
        while event := self._waiting.get():
            with suppress(OSError):
                self._write(event)
                if self._waiting.empty() and (dropped := self._dropped - reported):
                    reported += dropped
                    lost = codes.LOG_FAILED.event("noted", f"{dropped} lines were dropped while this log was blocked.")
                    self._write(replace(lost, time=event.time, doubtful_time=event.doubtful_time))


class Log(logging.Handler):
    """The agent's listener. It also takes libraries' complaints, which would otherwise block on stderr."""

    def __init__(self, hub: Hub) -> None:
        super().__init__(logging.ERROR)
        self._hub, self._loop = hub, asyncio.get_running_loop()
        self._console = Sink(partial(to_journald, JOURNALD_SOCKET) if _stderr_is_journald() else to_stderr)
        self._file: Sink | None = None

    def hear(self, event: Event) -> None:
        self._console.put(event)
        if self._hub.config.log.file:
            self._file = self._file or Sink(self._to_file)
            self._file.put(event)
        elif self._file:
            self._hub.set_fault(codes.LOG_FAILED, None)

    def emit(self, record: logging.LogRecord) -> None:
        event = codes.LIBRARY_ERROR.event("noted", f"{record.name}: {self.format(record)}")
        self._console.put(self._hub.journal.timeline.dated(event))

    def finish(self) -> None:
        for sink in filter(None, [self._console, self._file]):
            sink.close(2.0)

    def _to_file(self, event: Event) -> None:
        settings, fact = self._hub.config.log, None
        try:
            append_rotating(settings, f"{dated_line(event)}\n".encode(errors="replace"))
        except OSError as error:
            fact = f"The log file {settings.file} cannot be written: {error.strerror}."
        # A fault's own line proves nothing: on a nearly full disk, each change would cause the next.
        if event.code != codes.LOG_FAILED.name:
            with suppress(RuntimeError):  # the loop has ended
                self._loop.call_soon_threadsafe(self._hub.set_fault, codes.LOG_FAILED, fact)


def priority(event: Event) -> int:
    if event.state in ("raised", "noted"):
        return _PRIORITIES.get(event.level, _INFO)
    return _NOTICE


def to_stderr(event: Event, prefix: str = "") -> None:
    # Not through sys.stderr, whose lock a blocked thread would hold against the interpreter's exit.
    line = f"{prefix}{log_line(event) if prefix else dated_line(event)}\n".encode(errors="replace")
    while line:
        line = line[os.write(_STDERR, line) :]


def to_journald(address: str, event: Event) -> None:
    """In journald's native protocol, so that fields can be searched. Its stream on stderr takes what that cannot."""
    fields = {
        "MESSAGE": log_line(event),
        "PRIORITY": str(priority(event)),
        "SYSLOG_IDENTIFIER": "shaftwatch",
        **{
            f"SHAFTWATCH_{key.upper()}": getattr(event, key)
            for key in ("code", "state", "level", "machine", "channel", "user")
        },
    }
    values = {name.encode(): value.encode(errors="replace") for name, value in fields.items() if value}
    entry = b"".join(b"%b\n%b%b\n" % (name, struct.pack("<Q", len(value)), value) for name, value in values.items())
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(entry, address)
    except OSError:
        to_stderr(event, f"<{priority(event)}>")


def append_rotating(settings: LogSettings, line: bytes) -> None:
    """The file is opened for each line, since events are rare. It may thus be moved or deleted at any time."""
    if (path := settings.file) is None:
        return
    if path.is_file() and path.stat().st_size + len(line) > settings.max_mb * 1e6:
        names = [path, *(Path(f"{path}.{number}") for number in range(1, settings.keep + 1))]
        for newer, older in reversed(list(pairwise(names))):
            with suppress(FileNotFoundError):
                newer.replace(older)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(line)


def _stderr_is_journald() -> bool:
    """systemd names the stream, since children whose stderr goes elsewhere inherit the variable too."""
    with suppress(OSError):
        stream = os.fstat(_STDERR)
        return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
    return False
