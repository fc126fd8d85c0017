"""Writing files so that they survive a power cut."""

import os
from pathlib import Path


def replace_file(path: Path, content: bytes) -> None:
    """Leaves the old content or the new, even if the power fails."""
    new = path.with_name(f".{path.name}.new")
    write_synced(new, content)
    new.replace(path)
    sync_folder(path.parent)


def write_synced(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
