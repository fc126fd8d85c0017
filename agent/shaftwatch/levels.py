"""How a channel or a machine stands."""

from collections.abc import Iterable
from enum import StrEnum


class Level(StrEnum):
    """From least to worst."""

    STOPPED = "stopped"
    NORMAL = "normal"
    UNKNOWN = "unknown"
    ADVISORY = "advisory"
    WARNING = "warning"
    DANGER = "danger"


RANK = {level: rank for rank, level in enumerate(Level)}


def worst(levels: Iterable[Level]) -> Level:
    return max(levels, key=RANK.__getitem__)
