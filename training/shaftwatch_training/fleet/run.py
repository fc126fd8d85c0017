"""One run over a fleet: skip what has not changed, fit the rest, then sign."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from shaftwatch.disk import replace_file
from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.models import vibration
from shaftwatch.models.model import load_model
from shaftwatch_training.export.files import Files, read_files, save_files
from shaftwatch_training.export.folder import existing_parts
from shaftwatch_training.fleet.job import Done, Job, failure, find_history, history_digest
from shaftwatch_training.fleet.release import sign_if_changed
from shaftwatch_training.fleet.settings import SUMMARY, Fleet
from shaftwatch_training.fleet.state import Memory, read_state, write_state
from shaftwatch_training.fleet.summary import Outcome, Result, ranked, summary_page
from shaftwatch_training.fleet.workers import run_jobs
from shaftwatch_training.progress import Progress
from shaftwatch_training.report.folder import REPORT


class FleetRun:
    """`path` is the fleet's file. The machines in `recommission` learn a new normal."""

    def __init__(self, path: Path, fleet: Fleet, recommission: Collection[str] = (), force: bool = False) -> None:
        if unknown := set(recommission) - fleet.machines.keys():
            raise InputError(f"--recommission names {min(unknown)!r}, which is no machine of {path}.")
        self._path, self._fleet, self._recommission, self._force = path.absolute(), fleet, recommission, force
        self._state = read_state(fleet.out)
        self._outcomes: dict[str, Outcome] = {}

    def fit(self, processes: int | None, scheduler: str | None, progress: Progress) -> None:
        """Each model is saved as it arrives, so an interrupted run goes on where it stopped."""
        self._fleet.out.mkdir(parents=True, exist_ok=True)
        progress("Looking for changes")
        jobs = {name: job for name in self._fleet.machines if (job := self._plan(name))}
        if jobs:
            progress(f"Fitting {len(jobs):,} of {len(self._fleet.machines):,} machines")
        for count, done in enumerate(run_jobs(list(jobs.values()), processes, scheduler, progress), 1):
            self._take(jobs[done.name], done)
            progress(f"{count:,} of {len(jobs):,}: {done.name} {self._outcomes[done.name].result}")

    def sign(self, key: Ed25519PrivateKey, out: Path) -> None:
        for name, outcome in self._outcomes.items():
            if not outcome.verdict or outcome.verdict.status == "unfit":
                outcome.notes.append("Not signed. An earlier signed file stays as it is.")
                continue
            memory, least, file = self._memory(name), self._fleet.settings(name).sequence, out / f"{name}.swm"
            try:
                folder = self._fleet.out / name
                memory.sequence = sign_if_changed(
                    folder, key, name, file, memory.sequence, 1 if least is None else least
                )
            except (ShaftwatchError, OSError) as error:
                outcome.result, outcome.error, outcome.bad_input = "failed", str(error), isinstance(error, InputError)
                continue
            write_state(self._fleet.out, self._state)
            outcome.signed, outcome.sequence = str(file), memory.sequence

    def summarise(self) -> list[Outcome]:
        """Write the fleet's page, and return the machines, that of most concern first."""
        outcomes = ranked(list(self._outcomes.values()))
        replace_file(self._fleet.out / SUMMARY, summary_page(self._path.stem, outcomes).encode(errors="replace"))
        return outcomes

    def _memory(self, name: str) -> Memory:
        return self._state.machines.setdefault(name, Memory())

    def _plan(self, name: str) -> Job | None:
        """None if there is nothing to fit, since nothing has changed or the machine has already failed."""
        settings, folder, memory = self._fleet.settings(name), self._fleet.out / name, self._memory(name)
        try:
            paths = find_history(settings.files or (), self._path.parent, name)
            job = Job(name, paths, history_digest(paths), *settings.options(), previous={})
            same = (memory.history, memory.settings) == (job.digest, _settings_digest(job))
            if same and _is_intact(folder, memory) and not self._force and name not in self._recommission:
                self._outcomes[name] = self._outcome(job, "unchanged")
                return None
            # A slow drift must not become the new normal, so a refit keeps the one that was commissioned.
            has_own = any(part.kind == vibration.KIND for part in existing_parts(folder))
            previous = None if name in self._recommission else folder if has_own else settings.previous
            return replace(job, previous=read_files(previous)) if previous else job
        except (ShaftwatchError, OSError) as error:
            self._fail(failure(name, error))
            return None

    def _take(self, job: Job, done: Done) -> None:
        if not done.files:
            self._fail(done)
            return
        try:
            save_files(done.files, self._fleet.out / job.name)
        except (ShaftwatchError, OSError) as error:
            self._fail(failure(job.name, error))
            return
        memory, kept = self._memory(job.name), bool(job.previous and not job.options.healthy)
        memory.history, memory.settings = job.digest, _settings_digest(job)
        memory.forecasters, memory.verdict = _forecasters_digest(done.files), done.verdict
        if not (kept and memory.normal_settings):
            memory.normal_settings = _normal_settings_digest(job)
        write_state(self._fleet.out, self._state)
        if done.error:
            self._fail(done)
        else:
            self._outcomes[job.name] = self._outcome(job, "fitted")

    def _fail(self, done: Done) -> None:
        self._outcomes[done.name] = Outcome(name=done.name, result="failed", error=done.error, bad_input=done.bad_input)

    def _outcome(self, job: Job, result: Result) -> Outcome:
        memory = self._memory(job.name)
        outcome = Outcome(name=job.name, result=result, verdict=memory.verdict, model=str(self._fleet.out / job.name))
        if memory.normal_settings != _normal_settings_digest(job):
            outcome.notes.append(
                "It keeps a normal and thresholds that were learnt under other settings. "
                f"To learn them anew, run with --recommission {job.name}."
            )
        return outcome


def _digest(*things: object) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()


def _settings_digest(job: Job) -> str:
    return _digest(replace(job.options, previous=None), job.read_options)


def _normal_settings_digest(job: Job) -> str:
    options = job.options
    return _digest(options.exclude, options.step_s, options.aggregate, job.read_options)


def _forecasters_digest(files: Files) -> str:
    return _digest(sorted(content for name, content in files.items() if name.startswith("forecaster")))


def _is_intact(folder: Path, memory: Memory) -> bool:
    """Whether the folder still holds the model that the remembered verdict is about."""
    with suppress(InputError):
        load_model(folder)
        files = read_files(folder)
        return bool(memory.verdict) and REPORT in files and _forecasters_digest(files) == memory.forecasters
    return False
