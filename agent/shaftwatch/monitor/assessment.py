"""What a model says about one vibration channel. Values are in the site's units."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, Protocol

import msgspec

from shaftwatch.monitor.steps import Aggregate

State = Literal["judging", "stopped", "unseen_speed", "no_data"]


class Forecast(msgspec.Struct, frozen=True):
    """The median and the 90 % band at a few moments, from the next step to the horizon."""

    ahead_s: tuple[float, ...]
    median: list[float]
    low: list[float]
    high: list[float]
    trip_probability: float  # within the horizon
    time_to_trip_s: tuple[float | None, float | None, float | None]  # soonest, likeliest, latest; None if not in sight


class Assessment(msgspec.Struct, frozen=True, kw_only=True):
    """The verdicts are already debounced: an alarm follows them without a delay of its own.

    They keep their last values unless `state` is `judging`, so a lost sensor clears nothing.
    """

    state: State
    changed: bool = False  # from its normal: the advisory
    trip_likely: bool = False  # the shutdown warning
    mismatch: bool = False  # the first readings were far from the normal, or later ones have collapsed
    why: str = ""  # the evidence for those verdicts, as sentences
    condition: str | None = None  # from ARTMAP: normal, faulty (a trip within the horizon) or unfamiliar
    normal: tuple[float, float, float] | None = None  # low, middle and high for this speed
    forecast: Forecast | None = None


class Past(NamedTuple):
    time_s: float
    speed: float | None
    value: float | None


class Judge(Protocol):
    """Follows one channel through time. This protocol keeps numpy out of the fixed limits' imports."""

    assessment: Assessment
    steps: int  # how many steps have ended
    needs_refit: bool  # the site's trip limit is not the one fitted, so ARTMAP stands down
    running_speed: float  # below this the machine is stopped
    running_vibration: float  # above this it is surely turning

    def update(self, now_s: float, speed: float | None, value: float | None) -> Assessment:
        """Take one poll; None is a bad reading. Returns the same object until it has judged again."""

    def survey(self, readings: Iterable[Past]) -> Aggregate:
        """Learn how far single readings scatter, without judging them. Returns how steps will be made from them."""

    def trust(self) -> None:
        """Take readings far above the normal for the machine's own, and not for wrong scaling."""
