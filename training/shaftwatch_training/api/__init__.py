"""What the commands do, as functions of DataFrames. `shaftwatch_training` offers these names itself."""

from shaftwatch_training.api.functions import diagnose, fit, fit_gas_path, load, replay, sign, teach
from shaftwatch_training.api.results import Model, Page, Replay

__all__ = ["Model", "Page", "Replay", "diagnose", "fit", "fit_gas_path", "load", "replay", "sign", "teach"]
