"""A model is a folder of data: `manifest.json` lists its typed, versioned parts and their files."""

from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from shaftwatch.errors import InputError

FORMAT = 1
MANIFEST = "manifest.json"

FileName = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}\.(json|onnx)\Z")]
T = TypeVar("T")


class ModelError(InputError):
    """The model cannot be used."""


class Part(msgspec.Struct, frozen=True):
    kind: str  # "vibration" (one part a channel) or "gaspath"
    version: int
    name: str
    inputs: dict[str, str | None]  # each signal that the part reads, with its unit where that is known
    files: dict[str, FileName]  # by role


class Manifest(msgspec.Struct, frozen=True):
    format: int
    parts: list[Part]


class _Versioned(msgspec.Struct):
    format: int


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}. Copy the whole folder that `fit` wrote.") from error


def read_json(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(read_file(path), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ModelError(f"{path} is damaged: {error}. Copy the model again, or refit it.") from error


def to_json(content: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n"


def read_manifest(folder: Path) -> Manifest:
    found = read_json(folder / MANIFEST, _Versioned).format
    if found != FORMAT:
        raise ModelError(f"{folder} has model format {found}, but this release reads {FORMAT}. Upgrade shaftwatch.")
    return read_json(folder / MANIFEST, Manifest)


def require_version(part: Part, version: int) -> None:
    if part.version != version:
        raise ModelError(
            f"The {part.kind} part has format {part.version}, but this release reads {version}. Upgrade shaftwatch."
        )
