"""A new normal that a technician has set on the gateway."""

import msgspec

from shaftwatch.units import conversion


class Baseline(msgspec.Struct, frozen=True, kw_only=True):
    """Healthy readings, kept as they were read so that they can be laid over any later model."""

    start: float  # Unix time
    end: float
    unit: str | None
    speed_unit: str | None
    speeds: list[float]
    values: list[float]

    def in_units(self, speed_unit: str | None, unit: str | None) -> tuple[list[float], list[float]]:
        """The speeds and the values. Raises ValueError if the units do not fit."""
        per_speed, per_value = conversion(self.speed_unit, speed_unit), conversion(self.unit, unit)
        return [speed * per_speed for speed in self.speeds], [value * per_value for value in self.values]
