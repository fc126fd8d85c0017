"""How long work says what it is doing."""

import sys
from collections.abc import Callable

Progress = Callable[[str], None]


def silent(text: str) -> None:
    """Progress that nobody watches."""


def on_stderr(text: str) -> None:
    print(f"{text}...", file=sys.stderr, flush=True)


def by_tenths(progress: Progress, text: str) -> Callable[[float], None]:
    """Announce some work. The result takes the share that is done, and reports each further tenth."""
    progress(text)
    reported = 0

    def advance(done: float) -> None:
        nonlocal reported
        if int(10 * done) > reported:
            reported = int(10 * done)
            progress(f"{text}, {100 * done:.0f} %")

    return advance
