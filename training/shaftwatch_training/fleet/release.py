"""Signs a machine's model. This runs in the command's own process, so no worker ever has the key."""

from contextlib import suppress
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from shaftwatch.updates import signed
from shaftwatch_training.export.files import read_files
from shaftwatch_training.report.folder import REPORT
from shaftwatch_training.signing import sign_model


def sign_if_changed(folder: Path, key: Ed25519PrivateKey, name: str, out: Path, last: int | None, least: int) -> int:
    """The sequence of the signed file `out`. A new one is above `last`, above the old file's, and at least `least`."""
    used = [] if last is None else [last]
    with suppress(FileNotFoundError, signed.Refused):
        release = signed.unpack(out.read_bytes(), [key.public_key().public_bytes_raw()])
        files = {file: content for file, content in read_files(folder).items() if file != REPORT}
        if (release.machine, release.files) == (name, files) and release.sequence >= max([least, *used]):
            return release.sequence
        used.append(release.sequence)
    return sign_model(folder, key, name, max([least, *(sequence + 1 for sequence in used)]), out).sequence
