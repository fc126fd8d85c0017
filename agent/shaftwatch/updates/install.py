"""From a signed file's bytes to the active model, and back again. This runs in a command, never in the agent."""

import os
from pathlib import Path
from typing import Any

import msgspec

from shaftwatch.config.site import Config
from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.events import Code
from shaftwatch.service.client import AgentDown, ask, record
from shaftwatch.snapshot import ModelStatus
from shaftwatch.updates import codes, signed
from shaftwatch.updates.child import Broken, run_in_child
from shaftwatch.updates.signed import Refused, Release
from shaftwatch.updates.store import Installed, Store, successor

SWITCH_TIMEOUT_S = 600.0  # an agent that has just started loads its other machines' models first


class Outcome(msgspec.Struct, frozen=True):
    machine: str
    result: str  # installed, rolled_back, current, waiting, skipped, refused or interrupted
    sequence: int | None  # the active one, afterwards
    message: str


def become_owner(config: Config) -> None:
    """Root carries on as the state folder's owner: the agent can use what is written, and no model runs as root."""
    config.state_dir.mkdir(parents=True, exist_ok=True)
    owner = config.state_dir.stat()
    if os.geteuid() == 0 and owner.st_uid != 0:
        os.setgroups([])
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)
    if not os.access(config.state_dir, os.W_OK):
        raise InputError(f"{config.state_dir} cannot be written by this user. Run the command with sudo.")


class Installer:
    """Acts on one machine. From `admit` to `switch`, the caller holds `store.updating()`."""

    def __init__(self, config: Config, machine: str) -> None:
        self.config, self.machine = config, machine
        self.store = Store(config.state_dir, machine)

    def note(self, code: Code, fact: str) -> None:
        record(self.config.state_dir, code.event("noted", fact, self.machine))

    def outcome(self, result: str, message: str) -> Outcome:
        active = self.store.ledger().active
        return Outcome(self.machine, result, active.sequence if active else None, message)

    def admit(self, release: Release) -> None:
        """Refuse what is authentic, but not for this machine now."""
        ledger, sequence = self.store.ledger(), release.sequence
        remedy = f"Sign a model with a sequence above {max([ledger.highest, *ledger.failed])}."
        if release.machine != self.machine:
            raise Refused(f"It is for the machine {release.machine!r}, not {self.machine!r}. Publish the right file.")
        if sequence in ledger.failed:
            raise Refused(f"Sequence {sequence} has already failed here. {ledger.failed[sequence]} {remedy}")
        if sequence <= ledger.highest:
            raise Refused(f"Sequence {sequence} is old: this machine has already had {ledger.highest}. {remedy}")

    def prove(self, release: Release, header: signed.Header) -> Installed:
        """Stage an admitted release, and run it in child processes."""
        sequence, key = release.sequence, signed.fingerprint(header.key)
        self.note(codes.UPDATE_VERIFIED, f"Model {sequence} is signed by the trusted key {key}.")
        folder = self.store.stage(sequence, release.files)
        try:
            tested = run_in_child(lambda: _trial().check_vectors(folder, release.vectors))
            self.note(codes.UPDATE_TESTED, f"Model {sequence} {tested}")
            tried = run_in_child(lambda: _trial().try_on_history(folder, self.config, self.machine))
            self.note(codes.UPDATE_TRIED, f"Model {sequence} {tried}")
        except Broken as error:
            self.store.fail(sequence, str(error))
            raise
        return Installed(sequence=sequence, signature=header.signature, key=key, signed_at=release.signed_at)

    def switch(self, model: Installed, origin: str) -> Outcome:
        self.store.activate(model)
        self.note(codes.UPDATE_INSTALLED, f"Model {model.sequence} is installed, on probation, from {origin}.")
        return self.outcome("installed", f"Model {model.sequence} is installed. {self._tell_agent(model.sequence)}")

    def roll_back(self, user: str) -> Outcome:
        active = self.store.ledger().active
        if active is None:
            raise InputError(f"{self.machine} has no signed model, so there is nothing to roll back.")
        before = self.store.fail(active.sequence, f"It was rolled back by {user}.").active
        takes_over = successor(before, self.config.machines[self.machine].model)
        fact = f"Model {active.sequence} was rolled back by {user}. {takes_over}"
        self.note(codes.MODEL_ROLLED_BACK, fact)
        return self.outcome("rolled_back", f"{fact} {self._tell_agent(before.sequence if before else None)}")

    def _tell_agent(self, sequence: int | None) -> str:
        """The agent would notice by itself. Asking makes it switch now, and tells how that went."""
        try:
            reply = ask(self.config.state_dir, "models", timeout_s=SWITCH_TIMEOUT_S)
        except AgentDown:
            return "The agent is not running, and will follow when it starts."
        if self.machine not in reply:
            return "The running agent does not know this machine yet: reload it."
        status = msgspec.convert(reply[self.machine], ModelStatus)
        if status.sequence != sequence or status.state == "failed":
            raise ShaftwatchError(f"The agent could not switch {self.machine}. {status.problem}")
        return "The agent has switched."


def _trial() -> Any:
    """Imported by the child alone: onnxruntime starts a thread, after which forking is unsafe."""
    from shaftwatch.updates import trial

    return trial


def read_signed_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(signed.MOST_BYTES + 1)
    except IsADirectoryError as error:
        raise Refused(f"{path} is a folder, and has no signature. Sign it with `shaftwatch-train sign`.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the file's name and permissions.") from error


def install_file(config: Config, trusted: list[bytes], content: bytes, name: str, user: str) -> Outcome:
    """Install at once, even while a warning stands: a person has asked for it."""
    machine = None
    try:
        release = signed.unpack(content, trusted)
        if release.machine not in config.machines:
            raise Refused(
                f"It is for another machine, {release.machine!r}: this gateway watches {', '.join(config.machines)}. "
                "Sign it with that name as --machine."
            )
        machine = release.machine
        installer = Installer(config, machine)
        with installer.store.updating():
            installer.admit(release)
            model = installer.prove(release, signed.read_header(content, trusted))
            return installer.switch(model, f"{name}, by {user}")
    except Refused as error:
        fact = f"{name} is refused. {error}"
        record(config.state_dir, codes.UPDATE_REFUSED.event("noted", fact, machine))
        raise Refused(fact) from error
