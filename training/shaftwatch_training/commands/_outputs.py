"""Checks, before any work, that a command's output files can be written and would destroy none of its inputs."""

from collections.abc import Sequence
from pathlib import Path

import click

from shaftwatch.errors import InputError

OUTPUT = click.Path(path_type=Path, dir_okay=False)
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".gz", ".zip", ".pdf"}


def check_outputs(outputs: dict[str, Path | None], model: Path, inputs: Sequence[Path]) -> None:
    """`outputs` are by option. A folder among the inputs stands for the files in it."""
    from shaftwatch_training.export.files import read_files

    taken = [model / name for name in read_files(model)]
    taken += [each for path in inputs for each in (path.iterdir() if path.is_dir() else [path]) if each.exists()]
    given = {option: path for option, path in outputs.items() if path}
    for option, path in given.items():
        if not path.parent.is_dir():
            raise InputError(f"{option} is {path}, but there is no folder {path.parent}. Make it first.")
        if path.exists() and any(map(path.samefile, taken)):
            raise InputError(f"{option} is {path}, which is part of the history or the model. Choose another file.")
        if path.suffix.lower() in _OTHER_FORMATS or path.name == "-":
            raise InputError(f"{option} is {path}, but rows go to a .csv file and a report to an .html one. Rename it.")
    if len({path.resolve() for path in given.values()}) < len(given):
        raise InputError(f"{' and '.join(given)} name the same file. Give each its own.")
