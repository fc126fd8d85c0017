"""One writer at a time in a state folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def try_lock(state_dir: Path) -> Iterator[bool]:
    """Yields whether the lock was free.

    The folder itself is locked: that needs no room on the disk, and nothing is left to go stale after a kill.
    """
    descriptor = os.open(state_dir, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            free = True
        except BlockingIOError:
            free = False
        yield free
    finally:
        os.close(descriptor)


def is_locked(state_dir: Path) -> bool:
    with suppress(OSError), try_lock(state_dir) as free:
        return not free
    return False
