"""Finds a model's signals in a later history, and converts them to its units."""

from dataclasses import replace

import numpy as np

from shaftwatch.errors import InputError
from shaftwatch.models.model import Model
from shaftwatch.models.vibration import VibrationModel
from shaftwatch.readings import SPEED
from shaftwatch.units import conversion
from shaftwatch_training.history import History, ReadOptions, Sources, read_history
from shaftwatch_training.history.findings import listing
from shaftwatch_training.history.names import key
from shaftwatch_training.vibration.normal import Array


def read_for(model: Model, sources: Sources, options: ReadOptions) -> History:
    """A history with the model's own columns. Of several channels, one that the files lack has no readings."""
    speed = next((part.spec.speed_column for part in model.vibration.values()), None)
    history = read_history(sources, replace(options, prefer=tuple(model.vibration), prefer_speed=speed))
    absent = [name for name in model.vibration if key(name) not in map(key, history.vibration)]
    if not 0 < len(absent) < len(model.vibration):
        return history
    return replace(
        history,
        vibration=history.vibration | dict.fromkeys(absent, np.full(len(history.time_s), np.nan)),
        notes=[*history.notes, f"There are no readings of the model's {listing(absent)}."],
    )


def parts_by_column(model: Model, history: History) -> dict[str, VibrationModel]:
    """The model's parts, by the history's names for them."""
    if len(model.vibration) == len(history.vibration) == 1:
        return dict(zip(history.vibration, model.vibration.values(), strict=True))
    found = {key(name): name for name in history.vibration}
    if missing := [name for name in model.vibration if key(name) not in found]:
        raise InputError(
            f"The model has the channel {missing[0]}, but the history has {', '.join(history.vibration)}. "
            "Rename the column, or choose it with --vibration."
        )
    return {found[key(name)]: part for name, part in model.vibration.items()}


def in_model_units(
    model: Model, history: History, channel: str, unit: str | None = None, times: tuple[float, float] = (1, 1)
) -> tuple[Array, Array]:
    """The speed, and the values of one of the model's channels. A model that states no unit adopts `unit`.

    `times` are further factors for the two. They join the conversion, so that one that undoes it leaves no rounding.
    """
    spec = model.vibration[channel].spec
    column = dict(zip(model.vibration, parts_by_column(model, history), strict=True))[channel]
    per_speed = times[0] * factor(SPEED, history.units.get(SPEED), spec.speed_unit)
    scale = times[1] * factor(column, history.units.get(column), spec.unit or unit)
    return history.speed * per_speed, history.vibration[column] * scale


def factor(name: str, source: str | None, target: str | None) -> float:
    try:
        return conversion(source, target)
    except ValueError as error:
        raise InputError(f"{name} cannot be turned from {source} into {target}: {error}. Check its unit.") from error
