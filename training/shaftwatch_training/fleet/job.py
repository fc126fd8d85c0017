"""One machine's fit, as it goes to a worker and comes back. A job holds nothing about signing."""

import glob
import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path

from shaftwatch import __version__
from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch_training.export.files import Files, read_files, scratch_folder
from shaftwatch_training.fitting import fit_model
from shaftwatch_training.history import ReadOptions
from shaftwatch_training.progress import silent
from shaftwatch_training.report.verdict import Verdict
from shaftwatch_training.vibration.options import FitOptions


@dataclass(frozen=True)
class Job:
    name: str
    paths: list[Path]
    digest: str  # of the history and of the release
    options: FitOptions
    read_options: ReadOptions
    previous: Files  # the model whose normal is kept, if any


@dataclass(frozen=True)
class Done:
    name: str
    files: Files = field(default_factory=dict)  # empty if the fit failed
    verdict: Verdict | None = None
    error: str | None = None
    bad_input: bool = False


def find_history(patterns: tuple[str, ...], folder: Path, name: str) -> list[Path]:
    """Patterns count from `folder`, and may hold wildcards and {machine}."""
    paths = set()
    for pattern in patterns:
        plain = folder / pattern.replace("{machine}", name)
        wild = pattern.replace("{machine}", glob.escape(name))
        found = [plain] if plain.exists() else glob.glob(wild, root_dir=folder, recursive=True)  # noqa: PTH207
        if not found:
            raise InputError(f"{plain} matches no file. Check the machine's `files`.")
        paths |= {folder / each for each in found}
    return sorted(paths)


def history_digest(paths: list[Path]) -> str:
    """Of contents and not of dates, so a file that was only copied or touched is unchanged."""
    digest = hashlib.sha256(__version__.encode())
    for path in paths:
        for file in sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]:
            with file.open("rb") as content:
                digest.update(ascii(file.name).encode() + hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()


def failure(name: str, error: Exception) -> Done:
    expected = isinstance(error, ShaftwatchError | OSError)
    message = str(error) if expected else f"{type(error).__name__}: {error}"
    return Done(name, error=message, bad_input=isinstance(error, InputError))


def run_job(job: Job) -> Done:
    """Never raises, so one machine cannot stop the rest."""
    try:
        if not all(map(Path.exists, job.paths)) or history_digest(job.paths) != job.digest:
            raise ShaftwatchError(
                "The history changed during the run, or the worker sees other files or has another release of "
                "shaftwatch. Give every worker the same release and the same paths, and run again."
            )
        with scratch_folder(job.previous) as previous, scratch_folder({}) as out:
            options = replace(job.options, previous=previous if job.previous else None)
            try:
                fitted = fit_model(job.paths, out, options, job.read_options, silent, title=job.name)
            except InputError as error:
                hint = str(error).replace("without --previous", f"with --recommission {job.name}")
                raise InputError(hint.replace(str(previous), "The earlier model")) from error
            return Done(job.name, read_files(out), fitted.verdict, fitted.report_error)
    except Exception as error:
        return failure(job.name, error)
