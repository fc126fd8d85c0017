"""Machines, their channels and their limits."""

from pathlib import Path

from shaftwatch.config.buses import Point
from shaftwatch.config.gaspath import GasPath
from shaftwatch.config.loader import Duration, Positive, Refusal, Section
from shaftwatch.readings import SPEED


class Channel(Point, frozen=True, kw_only=True):
    trip: Positive
    alert: Positive | None = None
    delay: Duration = Duration(3.0)

    def __post_init__(self) -> None:
        if self.alert is not None and self.alert >= self.trip:
            raise Refusal("alert", f"is {self.alert}, but must be below trip ({self.trip}). Lower alert.")


class Machine(Section, frozen=True, kw_only=True):
    model: Path | None = None
    speed: Point | None = None
    vibration: dict[str, Channel]
    gas_path: GasPath = {}

    def __post_init__(self) -> None:
        if not self.vibration:
            raise Refusal("vibration", "is empty, so nothing would be watched. Add a channel.")

    def points(self) -> dict[str, Point]:
        """Every signal that is read, by name."""
        return {**({SPEED: self.speed} if self.speed else {}), **self.vibration, **self.gas_path}


def machine_for_replay(trips: dict[str, float], units: dict[str, str | None]) -> Machine:
    """A machine on default settings whose readings come from a file."""
    return Machine(
        speed=Point(bus="file", register=0, unit=units.get(SPEED)),
        vibration={
            name: Channel(bus="file", register=0, trip=trip, unit=units.get(name)) for name, trip in trips.items()
        },
    )
