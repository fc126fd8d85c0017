"""The JSON of a model's gas-path part. Deviations and severities are fractions: 0.02 is 2 %."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

KIND, VERSION = "gaspath", 1

Mode = Literal["steady", "transient"]
Matrix = list[list[float]]
Positive = Annotated[float, Meta(gt=0)]
NotNegative = Annotated[float, Meta(ge=0)]


class Signal(msgspec.Struct, frozen=True):
    name: str  # in the gateway's configuration, and in messages
    column: str  # in the history
    unit: str | None


class Cause(msgspec.Struct, frozen=True, kw_only=True):
    """One thing that can go wrong. Its signature depends on the operating point, and comes from the graph."""

    name: str
    kind: Literal["module", "sensor", "labelled"]  # only a sensor's severity can have either sign
    subject: str
    action: str
    largest: Positive  # the usual severities are uniform up to this
    scatter: Matrix  # the covariance of the signature's own error
    threshold: Positive = 3.0  # standard deviations along the signature at which the engine is no longer healthy
    group: int = 0  # causes that share it cannot be told apart


class Sampling(msgspec.Struct, frozen=True, kw_only=True):
    step_s: Positive
    settle_s: NotNegative
    hold_s: NotNegative
    running_load: float  # at or under this, the machine is stopped or idle
    load_tolerance: Positive


class Separation(msgspec.Struct, frozen=True):
    """What the sensors can tell, from simulated patterns."""

    groups: list[list[str]]
    rows: list[str]  # healthy, then each cause
    columns: list[str]  # healthy, then each group, then unknown
    matrix: Matrix  # the share of each row's patterns that got each outcome
    detectable: dict[str, float | None]  # the severity that is noticed nine times in ten; None if none is


class Spec(msgspec.Struct, frozen=True, kw_only=True):
    baseline: Literal["quadratic", "model"]
    held: str  # the condition that stays put under a fault; the signatures hold for no other
    conditions: Annotated[list[Signal], Meta(min_length=1)]  # the first is the one held
    sensors: Annotated[list[Signal], Meta(min_length=1)]
    lags_s: list[float]  # for transients: the time constants of the load's lags, which follow the conditions
    sampling: Sampling
    pool: Annotated[int, Meta(ge=1, le=100_000)]  # the samples in a full pool
    covariance: Matrix  # of a full pool's mean deviation in a healthy engine
    white: Matrix  # the part of one sample's covariance that averages away
    false_alarm_rate: float
    causes: Annotated[list[Cause], Meta(min_length=1)]
    pairs: list[tuple[int, int]]  # causes that may come together
    fouling: tuple[int, int] | None = None  # compressor flow, and the efficiency that goes with it
    typical: list[float]  # a value of each signal in the healthy engine
    pattern_threshold: float = 3.0  # like a cause's threshold, for a departure in any direction
    separation: Separation | None = None

    @property
    def signals(self) -> list[Signal]:
        return [*self.conditions, *self.sensors]
