"""Loads a model folder."""

from dataclasses import dataclass
from pathlib import Path

from shaftwatch.models import gaspath_format, vibration
from shaftwatch.models.gaspath import GasPathModel, load_gaspath
from shaftwatch.models.manifest import Manifest, ModelError, read_manifest
from shaftwatch.models.vibration import VibrationModel, load_vibration


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    vibration: dict[str, VibrationModel]  # by channel
    gas_path: GasPathModel | None


def load_model(folder: Path) -> Model:
    """Raises ModelError, and nothing else, for a folder that cannot be used."""
    manifest = read_manifest(folder)
    channels, gas_path = {}, None
    for part in manifest.parts:
        if part.kind == vibration.KIND:
            channels[part.name] = load_vibration(folder, part)
        elif part.kind == gaspath_format.KIND:
            gas_path = load_gaspath(folder, part)
        else:
            raise ModelError(f"{folder} has a part of the unknown kind {part.kind!r}. Upgrade shaftwatch.")
    if not manifest.parts:
        raise ModelError(f"{folder} has no parts. Refit the model.")
    return Model(manifest, channels, gas_path)
