"""The signed file: a fixed header, then a compressed release. docs/updates.md gives the layout.

A release maps plain file names to bytes, so it has no way to express a link, a folder or a file mode.
"""

import hashlib
import re
import struct
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from shaftwatch.errors import InputError
from shaftwatch.models.manifest import FileName

MAGIC = b"SHAFTMDL"
FORMAT = 1
MOST_BYTES = 32 << 20  # packed or unpacked
MOST_RATIO = 100
MOST_FILES = 256
MOST_NAME = 200
MOST_SEQUENCE = 2**31 - 1

_FIELDS = struct.Struct(">8sHI32s")  # magic, format, the whole file's size, the signer's public key
HEADER_BYTES = _FIELDS.size + 64  # and the signature

# An ONNX tensor names its outside file under the key "location". This is that string as protobuf stores it, with its
# length in any of the spellings that a parser accepts.
_EXTERNAL_DATA = re.compile(rb"(\x08|\x88\x80{0,8}\x00)location")


class Refused(InputError):
    """The file will not be installed."""


class Damaged(Refused):
    """The bytes are not the ones that were signed, so another copy may be good."""


class Vector(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Readings for one part of the model, and what it answered where it was signed."""

    kind: str
    name: str
    readings: list[dict[str, float]]  # each signal's value, a step at a time
    answers: list[float]


class Release(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    machine: Annotated[str, msgspec.Meta(min_length=1, max_length=MOST_NAME)]
    sequence: Annotated[int, msgspec.Meta(ge=0, le=MOST_SEQUENCE)]
    signed_at: Annotated[float, msgspec.Meta(ge=0, le=1e11)]  # Unix seconds; shown as an age, and decides nothing
    vectors: list[Vector]
    files: Annotated[dict[FileName, bytes], msgspec.Meta(max_length=MOST_FILES)]


class Header(NamedTuple):
    size: int
    key: bytes
    signature: bytes


def fingerprint(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()[:16]


def read_trusted_keys(paths: Iterable[Path]) -> list[bytes]:
    return [_read_public_key(path) for path in paths]


def _read_public_key(path: Path) -> bytes:
    try:
        key = load_pem_public_key(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check updates.trusted_keys, and the file's mode.") from error
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError(f"{path} is not an Ed25519 public key. Use the signing.pub that `keygen` wrote.")
    return key.public_bytes_raw()


def pack(release: Release, key: Ed25519PrivateKey) -> bytes:
    return seal(zlib.compress(msgspec.msgpack.encode(release), 9), key)


def seal(payload: bytes, key: Ed25519PrivateKey) -> bytes:
    fields = _FIELDS.pack(MAGIC, FORMAT, HEADER_BYTES + len(payload), key.public_key().public_bytes_raw())
    return fields + key.sign(fields + payload) + payload


def read_header(start: bytes, trusted: Collection[bytes]) -> Header:
    """What can be judged before the rest is fetched. Nothing in it is authentic until `unpack` has passed."""
    if not start.startswith(MAGIC):
        raise Refused("It carries no signature: it is not a signed model file. Make one with `shaftwatch-train sign`.")
    if len(start) < HEADER_BYTES:
        raise Damaged(f"It is cut short at {len(start)} bytes. Copy it again.")
    _, found, size, key = _FIELDS.unpack_from(start)
    if found != FORMAT:
        raise Refused(f"It has file format {found}, but this release reads {FORMAT}. Upgrade shaftwatch.")
    if size > MOST_BYTES:
        raise Refused(f"It is too large: {size:,} bytes, where the limit is {MOST_BYTES:,}. Fit a smaller model.")
    if key not in trusted:
        raise Refused(
            f"Its signature is by an unknown key, {fingerprint(key)}. Sign it with a trusted key "
            f"({', '.join(map(fingerprint, trusted))}), or add this one to updates.trusted_keys."
        )
    return Header(size, key, start[_FIELDS.size : HEADER_BYTES])


def unpack(content: bytes, trusted: Collection[bytes]) -> Release:
    """Verify the signature, and only then look inside."""
    header = read_header(content, trusted)
    if len(content) != header.size:
        how = "cut short" if len(content) < header.size else "too long"
        raise Damaged(f"It is {how}: its signature is for a file of {header.size:,} bytes. Copy it again.")
    payload = content[HEADER_BYTES:]
    try:
        Ed25519PublicKey.from_public_bytes(header.key).verify(header.signature, content[: _FIELDS.size] + payload)
    except InvalidSignature as error:
        raise Damaged("Its signature does not match: it was changed after it was signed. Copy it again.") from error
    try:
        release = msgspec.msgpack.decode(_inflate(payload), type=Release)
    except (zlib.error, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refused(
            f"Its content breaks the format: {str(error)!r}. Make it with `shaftwatch-train sign`."
        ) from error
    refuse_external_data(release.files)
    return release


def refuse_external_data(files: dict[str, bytes]) -> None:
    """Every file is searched, since the manifest may give any of them the role of a graph."""
    for name, content in files.items():
        if _EXTERNAL_DATA.search(content):
            raise Refused(f"{name} uses ONNX external data, which no signature covers. Export it as one file.")


def _inflate(payload: bytes) -> bytes:
    most = min(MOST_BYTES, MOST_RATIO * len(payload))
    inflater = zlib.decompressobj()
    content = inflater.decompress(payload, most + 1)
    if len(content) > most:
        raise Refused(
            f"It is too large or over-compressed: it unpacks to more than {most:,} bytes. The limits are "
            f"{MOST_BYTES:,} bytes and {MOST_RATIO} times its size. Fit a smaller model."
        )
    if not inflater.eof or inflater.unused_data:
        raise zlib.error("the compressed stream does not end with the file")
    return content
