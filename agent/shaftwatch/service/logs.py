"""An event as a line of text."""

from shaftwatch.events import Event, iso_time


def printable(text: str) -> str:
    """Control characters are spelt out, so that a name or a reason cannot forge a line or drive a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def log_line(event: Event) -> str:
    heading = " ".join(filter(None, [event.level.upper(), event.code, event.state, event.machine, event.channel]))
    return printable(f"{heading}: {event.message}")


def dated_line(event: Event) -> str:
    """A question mark follows a time from a doubtful clock."""
    return f"{iso_time(event.time)}{'?' * event.doubtful_time} {log_line(event)}"
