"""One machine's installed models, on disk.

A model's folder is written and synced before `installed.json` names it. Replacing that file is the switch, so a power
cut at any moment leaves the old model or the new one.
"""

import fcntl
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from shaftwatch.config.site import Config
from shaftwatch.disk import replace_file, sync_folder, write_synced
from shaftwatch.errors import ShaftwatchError

FORMAT = 1
KEPT = 3  # the active model, and two to go back to


class Record(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT


class Installed(msgspec.Struct, frozen=True, kw_only=True):
    sequence: int
    signature: bytes  # tells whether the server's file is this one
    key: str  # the signer's fingerprint
    signed_at: float
    probation: bool = True


class Ledger(Record, frozen=True, kw_only=True):
    kept: list[Installed] = []  # the last is active
    highest: int = -1  # the highest sequence that was ever active
    failed: dict[int, str] = {}  # each with its cause

    @property
    def active(self) -> Installed | None:
        return self.kept[-1] if self.kept else None


class Contact(Record, frozen=True, kw_only=True):
    """How polling the update server has gone."""

    time: float | None = None  # when it last offered a file
    problem: str = ""
    failures: int = 0  # in a row
    skips: int = 0  # turns of the timer still to sit out; a count, so that no clock can stretch it
    refused: bytes = b""  # the signature of a file that the timer need not try again yet
    refused_at: float = 0.0


R = TypeVar("R", bound=Record)


class Store:
    def __init__(self, state_dir: Path, machine: str) -> None:
        self.root = state_dir / "models" / quote(machine, safe="").replace(".", "%2E")
        self.download = self.root / "download"

    def folder(self, sequence: int) -> Path:
        return self.root / str(sequence)

    def ledger(self) -> Ledger:
        return _read(self.root / "installed.json", Ledger)

    def contact(self) -> Contact:
        return _read(self.root / "contact.json", Contact)

    def save_contact(self, contact: Contact) -> None:
        replace_file(self.root / "contact.json", msgspec.json.encode(contact))

    def polling(self) -> AbstractContextManager[None]:
        """Guards the download and the contact. It is apart from `updating`, so a slow link holds up no USB stick."""
        return self._lock("poll.lock")

    @contextmanager
    def updating(self) -> Iterator[None]:
        """One update at a time. Whatever it, or a killed one, leaves unused is removed."""
        with self._lock("update.lock"):
            try:
                yield
            finally:
                used = {self.folder(model.sequence) for model in self.ledger().kept}
                for folder in set(self.root.glob("[0-9]*")) - used:
                    shutil.rmtree(folder)

    def stage(self, sequence: int, files: Mapping[str, bytes]) -> Path:
        """Write a model that is newer than every kept one. Nothing uses it until `activate`."""
        folder = self.folder(sequence)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for name, content in files.items():
            write_synced(folder / name, content)
        for path in (folder, self.root, self.root.parent, self.root.parent.parent):
            sync_folder(path)
        return folder

    def activate(self, model: Installed) -> None:
        with self._lock("ledger.lock"):
            ledger = self.ledger()
            older = ledger.kept[1 - KEPT :]
            proven = [kept for kept in ledger.kept if not kept.probation]
            if proven and proven[-1] not in older:  # a run of untried models never pushes out the last proven one
                older[0] = proven[-1]
            self._save(replace(ledger, kept=[*older, model], highest=model.sequence))

    def fail(self, sequence: int, cause: str) -> Ledger:
        """Never use this sequence again. If it is active, the one before it takes over."""
        with self._lock("ledger.lock"):
            ledger = self.ledger()
            kept = [model for model in ledger.kept if model.sequence != sequence]
            return self._save(replace(ledger, kept=kept, failed={sequence: cause, **ledger.failed}))

    def end_probation(self, sequence: int) -> None:
        with self._lock("ledger.lock"):
            ledger = self.ledger()
            kept = [replace(model, probation=False) if model.sequence == sequence else model for model in ledger.kept]
            self._save(replace(ledger, kept=kept))

    def _save(self, ledger: Ledger) -> Ledger:
        replace_file(self.root / "installed.json", msgspec.json.encode(ledger))
        return ledger

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        """A POSIX lock, since the trial's child does not inherit one, and so cannot outlive its parent holding it."""
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / name).open("ab") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            yield


def active_folder(config: Config, machine: str) -> Path | None:
    """The signed model if one is installed, and otherwise the configured one."""
    store = Store(config.state_dir, machine)
    active = store.ledger().active
    return store.folder(active.sequence) if active else config.machines[machine].model


def successor(signed: Installed | None, configured: Path | None) -> str:
    """Say what takes over after a rollback."""
    if signed:
        return f"Model {signed.sequence} takes over."
    return f"The model in {configured} takes over." if configured else "The fixed limits run alone."


def _read(path: Path, kind: type[R]) -> R:
    try:
        content = path.read_bytes()
        found = msgspec.json.decode(content, type=Record).format
        if found != FORMAT:
            raise ShaftwatchError(f"{path} has format {found}, but this release reads {FORMAT}. Upgrade shaftwatch.")
        return msgspec.json.decode(content, type=kind)
    except FileNotFoundError:
        return kind()
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ShaftwatchError(f"{path} is damaged: {error}. Delete it, and install the model again.") from error
