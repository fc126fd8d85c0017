"""One line an event."""

import sys

from shaftwatch.events import Event


def log_line(event: Event) -> str:
    place = " ".join(filter(None, [event.machine, event.channel]))
    return f"{event.level.upper()} {event.code} {event.state} {place}: {event.message}"


def log_event(event: Event) -> None:
    print(log_line(event), file=sys.stderr, flush=True)
