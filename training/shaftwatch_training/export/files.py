"""A model folder as bytes, so that a notebook can hold it and a worker can send it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shaftwatch.models import vibration
from shaftwatch.models.manifest import MANIFEST, read_file, read_manifest
from shaftwatch_training.export.folder import write_parts
from shaftwatch_training.report.folder import REPORT, add_gas_path, read_report, remove_report, write_report

Files = dict[str, bytes]


def read_files(folder: Path) -> Files:
    """The manifest, the files that it lists, and the report if there is one."""
    names = [MANIFEST, *(name for part in read_manifest(folder).parts for name in part.files.values())]
    return {name: read_file(folder / name) for name in names + [REPORT] * bool(read_report(folder))}


@contextmanager
def scratch_folder(files: Files) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="shaftwatch-") as name:
        for file, content in files.items():
            Path(name, file).write_bytes(content)
        yield Path(name)


def save_files(files: Files, folder: Path) -> None:
    """As a fit does: the folder's parts of other kinds stay, and so does their share of the report."""
    with scratch_folder(files) as source:
        parts = read_manifest(source).parts
    write_parts(folder, parts, {name: files[name] for part in parts for name in part.files.values()})
    if not any(part.kind == vibration.KIND for part in parts):
        add_gas_path(folder)
    elif REPORT in files:
        write_report(folder, files[REPORT].decode())
    else:
        remove_report(folder)
