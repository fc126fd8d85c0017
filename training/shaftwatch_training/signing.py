"""Signing keys, and packing a model into the file that a gateway installs."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from shaftwatch.disk import replace_file
from shaftwatch.errors import InputError
from shaftwatch.models.manifest import MANIFEST, read_manifest
from shaftwatch.updates import signed

PRIVATE = "signing.key"
PUBLIC = "signing.pub"


class Signed(msgspec.Struct, frozen=True):
    file: str
    machine: str
    sequence: int
    size: int  # in bytes
    key: str  # the fingerprint


def given_passphrase() -> str | None:
    return os.environ.get("SHAFTWATCH_PASSPHRASE")


def generate_keys(folder: Path, passphrase: str | None = None) -> str:
    """Write a new pair, and return its fingerprint."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name a folder for the two key files.")
    for name in (PRIVATE, PUBLIC):
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} exists, and a key is never overwritten. Choose another folder.")
    key, pem = Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    lock = serialization.BestAvailableEncryption(passphrase.encode()) if passphrase else serialization.NoEncryption()
    folder.mkdir(parents=True, exist_ok=True)
    _create(folder / PRIVATE, key.private_bytes(pem, serialization.PrivateFormat.PKCS8, lock), 0o600)
    _create(folder / PUBLIC, key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo), 0o644)
    return signed.fingerprint(key.public_key().public_bytes_raw())


def _create(path: Path, content: bytes, mode: int) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_SYNC, mode), "wb") as file:
        file.write(content)


def load_key(path: Path, ask: Callable[[], str] | None = None) -> Ed25519PrivateKey:
    """An encrypted key's passphrase comes from SHAFTWATCH_PASSPHRASE, or else from `ask`."""
    try:
        pem = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name the {PRIVATE} that `keygen` wrote.") from error
    encrypted = b"ENCRYPTED PRIVATE KEY" in pem
    passphrase = (given_passphrase() or (ask() if ask else "")).encode() if encrypted else None
    try:
        key = serialization.load_pem_private_key(pem, passphrase)
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        if encrypted:
            raise InputError(f"{path}: wrong or missing passphrase. Type it, or set SHAFTWATCH_PASSPHRASE.") from error
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(f"{path} is not an Ed25519 private key. Name the {PRIVATE} that `keygen` wrote.")
    return key


def sign_model(folder: Path, key: Ed25519PrivateKey, machine: str, sequence: int, out: Path) -> Signed:
    """Write `out` in one step, so that a web server never offers half of it. The report stays out."""
    from shaftwatch.models.model import load_model
    from shaftwatch.updates.vectors import make_vectors

    if not 0 <= sequence <= signed.MOST_SEQUENCE:
        raise InputError(f"The sequence is {sequence}, but must be from 0 to {signed.MOST_SEQUENCE}. Count up from 1.")
    if not 0 < len(machine) <= signed.MOST_NAME:
        raise InputError(f"The machine's name must have 1 to {signed.MOST_NAME} characters. Use the gateway's.")
    _refuse_to_overwrite(out)
    files = _model_files(folder)
    signed.refuse_external_data(files)
    vectors = make_vectors(load_model(folder))
    release = signed.Release(machine=machine, sequence=sequence, signed_at=time.time(), vectors=vectors, files=files)
    content, public = signed.pack(release, key), key.public_key().public_bytes_raw()
    try:
        signed.unpack(content, [public])
    except signed.Refused as error:
        raise InputError(f"A gateway would refuse {folder}. {error}") from error
    out.parent.mkdir(parents=True, exist_ok=True)
    replace_file(out, content)
    return Signed(str(out), machine, sequence, len(content), signed.fingerprint(public))


def _refuse_to_overwrite(out: Path) -> None:
    """A slip of the hand must not cost the key or the history."""
    if out.exists():
        with out.open("rb") as file:
            if not signed.MAGIC.startswith(file.read(len(signed.MAGIC))):
                raise InputError(f"{out} exists and is not a signed model, so it stays. Choose another name.")


def _model_files(folder: Path) -> dict[str, bytes]:
    names = {MANIFEST, *(name for part in read_manifest(folder).parts for name in part.files.values())}
    paths = [folder / name for name in sorted(names)]
    for path in paths:
        if path.is_symlink() or not path.is_file():
            what = "a link" if path.is_symlink() else "missing"
            raise InputError(f"{path} is {what}. Sign the whole folder as `fit` wrote it.")
    if (size := sum(path.stat().st_size for path in paths)) > signed.MOST_BYTES:
        raise InputError(
            f"{folder} is too large: {size:,} bytes, of {signed.MOST_BYTES:,} allowed. Fit fewer channels."
        )
    return {path.name: path.read_bytes() for path in paths}
