"""Matches a model's parts to a machine's channels."""

from shaftwatch.config.machines import Machine
from shaftwatch.models.manifest import ModelError
from shaftwatch.models.model import Model
from shaftwatch.monitor.assessment import Judge
from shaftwatch.monitor.vibration.judge import VibrationJudge


def make_judges(model: Model, machine: Machine) -> dict[str, Judge]:
    """One channel pairs with a one-channel model; several pair by name. Raises ModelError on a misfit."""
    parts = model.vibration
    if len(parts) == len(machine.vibration) == 1:
        parts = dict(zip(machine.vibration, parts.values(), strict=True))
    if missing := [name for name in parts if name not in machine.vibration]:
        raise ModelError(
            f"The model has the channel {missing[0]}, but the machine has {', '.join(machine.vibration)}. "
            "Rename the channel in the configuration, or refit."
        )
    return {name: VibrationJudge(part, machine.vibration[name].trip) for name, part in parts.items()}
