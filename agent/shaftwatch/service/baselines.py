"""The normals that technicians have set, in the state folder. They outlive restarts, model updates and the journal."""

from pathlib import Path

import msgspec

from shaftwatch.disk import replace_file
from shaftwatch.errors import InputError
from shaftwatch.monitor.baseline import Baseline

FILE = "baselines.json"
VERSION = 1
KEPT = 10  # changes a machine, and so how many can be undone


class Change(msgspec.Struct, frozen=True):
    user: str
    reason: str
    baselines: dict[str, Baseline]  # all that are in force after it, by channel


class _Header(msgspec.Struct):
    version: int


class _Ledger(_Header):
    machines: dict[str, list[Change]]  # oldest first


def in_force(state_dir: Path, machine: str) -> dict[str, Baseline]:
    """By channel. Raises InputError if the file is damaged or newer."""
    changes = read_changes(state_dir, machine)
    return changes[-1].baselines if changes else {}


def read_changes(state_dir: Path, machine: str) -> list[Change]:
    return _read(state_dir / FILE).machines.get(machine, [])


def write_changes(state_dir: Path, machine: str, changes: list[Change]) -> None:
    """For whoever holds the state folder's lock."""
    ledger = _read(state_dir / FILE)
    ledger.machines[machine] = changes[-KEPT:]
    replace_file(state_dir / FILE, msgspec.json.encode(ledger))
    (state_dir / FILE).chmod(0o644)  # the agent must be able to read what root wrote; the folder keeps others out


def _read(path: Path) -> _Ledger:
    try:
        content = path.read_bytes()
        if (version := msgspec.json.decode(content, type=_Header).version) > VERSION:
            raise InputError(f"{path} has format {version}, but this shaftwatch reads up to {VERSION}. Upgrade it.")
        return msgspec.json.decode(content, type=_Ledger)
    except FileNotFoundError:
        return _Ledger(VERSION, {})
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged ({error}). Move it away, and run `shaftwatch rebaseline`.") from error
