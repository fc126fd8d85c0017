"""How a signal was read. History that was read another way must not be taken for today's readings."""

import math
from typing import NamedTuple

from shaftwatch.config.buses import Point
from shaftwatch.config.machines import Machine
from shaftwatch.units import conversion


class Source(NamedTuple):
    unit: str | None
    decoding: str  # without the bus, since renaming one changes no reading
    scaling: tuple[float, float]  # the span, or else the scale and the offset

    def factor(self, unit: str | None) -> float:
        """To another unit. NaN where that is not exact."""
        try:
            return conversion(self.unit, unit)
        except ValueError:
            return math.nan

    def agrees(self, other: "Source") -> bool:
        """Whether both make the same quantity of a device's answer, in whatever unit."""
        factor = self.factor(other.unit)
        return self.decoding == other.decoding and all(
            math.isclose(own * factor, theirs, rel_tol=1e-3)
            for own, theirs in zip(self.scaling, other.scaling, strict=True)
        )


def sources_of(machine: Machine) -> dict[str, Source]:
    return {name: _source(point) for name, point in machine.points().items()}


def _source(point: Point) -> Source:
    decoding = f"{point.device} {point.table} {point.register} {point.column} {point.type} {point.order} {point.raw}"
    return Source(point.unit, decoding, point.span or (point.scale, point.offset))
