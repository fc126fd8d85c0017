"""Writing parts into a model folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from shaftwatch.errors import InputError
from shaftwatch.models.manifest import FORMAT, MANIFEST, Manifest, Part, read_manifest, to_json

_MODEL_FILES = ("*.json", "*.onnx", "report.html")


def existing_parts(folder: Path) -> list[Part]:
    """The parts already in `folder`. A folder that holds someone's other files is refused."""
    if (folder / MANIFEST).exists():
        return read_manifest(folder).parts
    nearest = next(path for path in [folder, *folder.absolute().parents] if path.exists())
    if not nearest.is_dir() or any(any(folder.glob(pattern)) for pattern in _MODEL_FILES):
        raise InputError(f"{nearest} exists and is not a model folder. Choose a new or empty folder.")
    return []


def write_parts(folder: Path, parts: Sequence[Part], files: Mapping[str, bytes]) -> None:
    """Replace the folder's parts of the same kind. Parts of other kinds stay."""
    before = existing_parts(folder)
    kinds = {part.kind for part in parts}
    after = [*(part for part in before if part.kind not in kinds), *parts]
    manifest = Manifest(FORMAT, sorted(after, key=lambda part: part.kind))
    folder.mkdir(parents=True, exist_ok=True)
    contents = {**files, MANIFEST: to_json(manifest)}
    for name, content in contents.items():  # a full disk stops this before anything is replaced
        (folder / f".{name}.new").write_bytes(content)
    for name in contents:
        (folder / f".{name}.new").replace(folder / name)
    for name in _file_names(before) - _file_names(after):
        (folder / name).unlink(missing_ok=True)


def _file_names(parts: Sequence[Part]) -> set[str]:
    return {name for part in parts for name in part.files.values()}
