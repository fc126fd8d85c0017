"""Machines, their channels and their limits."""

from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from shaftwatch.config.buses import Point
from shaftwatch.config.gaspath import GasPath
from shaftwatch.config.loader import Duration, Percent, Positive, Refusal, Section
from shaftwatch.errors import InputError
from shaftwatch.readings import SPEED

DELAY = Duration(3.0)
MOST_DELAY_S = 3600.0
MOST_HYSTERESIS = 0.5


class Limited(Point, frozen=True, kw_only=True):
    """A signal with limits. The trip limit's delay, hysteresis and latch are the alert's unless it has its own."""

    trip: Positive | None = None
    alert: Positive | None = None
    delay: Duration = DELAY
    hysteresis: Percent = Percent(0.1)
    latch: bool = False
    trip_delay: Duration | None = None
    trip_hysteresis: Percent | None = None
    trip_latch: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alert is not None and self.trip is not None and self.alert >= self.trip:
            raise Refusal("alert", f"is {self.alert:g}, but must be below trip ({self.trip:g}). Lower alert.")
        for key, delay_s in (("delay", self.delay), ("trip_delay", self.trip_delay)):
            if delay_s and delay_s > MOST_DELAY_S:
                raise Refusal(key, f"is {delay_s:g} s, but must be at most 1h, or alarms come too late. Shorten it.")
        for key, share in (("hysteresis", self.hysteresis), ("trip_hysteresis", self.trip_hysteresis)):
            if share and share > MOST_HYSTERESIS:
                raise Refusal(key, f"is {share:.0%}, but must be at most 50%, or alarms may never clear. Lower it.")


class Channel(Limited, frozen=True, kw_only=True):
    trip: Positive
    running_above: Positive | None = None  # vibration that a machine at rest cannot have
    in_service: bool = True


class Speed(Limited, frozen=True, kw_only=True):
    hysteresis: Percent = Percent(0.01)
    low: Positive | None = None
    low_delay: Duration = Duration(300.0)  # long, since every run-down passes below `low`
    stopped: Annotated[float, Meta(ge=0)] | None = None  # at or below this, the machine is at rest

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [(key, speed) for key in ("stopped", "low", "alert", "trip") if (speed := getattr(self, key))]
        for (key, speed), (above, higher) in pairwise(given):
            if speed >= higher:
                raise Refusal(key, f"is {speed:g}, but must be below {above} ({higher:g}). Lower {key}.")


class Startup(Section, frozen=True, kw_only=True):
    """Raises the vibration limits while a machine runs up through its critical speeds."""

    multiplier: Annotated[float, Meta(gt=1, le=3)]
    duration: Duration = Duration(300.0)

    def __post_init__(self) -> None:
        if not 0 < self.duration <= MOST_DELAY_S:
            rule = "must be above 0 and at most 1h. Give the time that a run-up takes"
            raise Refusal("duration", f"is {self.duration:g} s, but {rule}.")


class Vote(Section, frozen=True, kw_only=True):
    """Channels whose warning and trip alarms count only when `needs` of them agree."""

    channels: list[str]
    needs: Annotated[int, Meta(ge=1)]
    failed_channel: Literal["drop", "agree", "disagree"] = "drop"

    def __post_init__(self) -> None:
        if self.needs > len(self.channels):
            raise Refusal("needs", f"is {self.needs}, but only {len(self.channels)} channels vote. Lower needs.")


class Machine(Section, frozen=True, kw_only=True):
    model: Path | None = None
    speed: Speed | None = None
    vibration: dict[str, Channel]
    gas_path: GasPath = {}
    startup: Startup | None = None
    votes: list[Vote] = []

    def __post_init__(self) -> None:
        if not any(channel.in_service for channel in self.vibration.values()):
            raise Refusal("vibration", "has no channel in service, so nothing would be watched. Add one.")
        if self.startup and not self.speed:
            raise Refusal("startup", "needs the speed, to tell when a start begins. Add speed, or remove startup.")
        self._check_names()
        self._check_votes()

    def points(self) -> dict[str, Point]:
        """Every signal that is read, by name."""
        return {**({SPEED: self.speed} if self.speed else {}), **self.vibration, **self.gas_path}

    def _check_names(self) -> None:
        taken = {SPEED}
        for section, names in (("vibration", self.vibration), ("gas_path", self.gas_path)):
            for name in names:
                if name in taken:
                    raise Refusal(f"{section}.{name}", "has the name of another signal of this machine. Rename it.")
                taken.add(name)

    def _check_votes(self) -> None:
        voters = set()
        for index, vote in enumerate(self.votes):
            key = f"votes.{index}.channels"
            for name in vote.channels:
                if name not in self.vibration:
                    raise Refusal(key, f"names {name!r}, which is no channel. Use: {', '.join(self.vibration)}.")
                if name in voters:
                    raise Refusal(key, f"names {name!r} again, but a channel has one vote. Remove one mention.")
                voters.add(name)


def choose_machine(machines: Collection[str], name: str | None) -> str:
    """The machine that a command means. Its name can be left out where there is only one."""
    if name is None and len(machines) == 1:
        return next(iter(machines))
    if name is None or name not in machines:
        problem = "Several machines are configured" if name is None else f"There is no machine {name!r}"
        raise InputError(f"{problem}. Name one of: {', '.join(machines)}.")
    return name


def machine_for_replay(trips: dict[str, float], units: dict[str, str | None]) -> Machine:
    """A machine on default settings whose readings come from a file."""
    return Machine(
        speed=Speed(bus="file", register=0, unit=units.get(SPEED)),
        vibration={
            name: Channel(bus="file", register=0, trip=trip, unit=units.get(name)) for name, trip in trips.items()
        },
    )
