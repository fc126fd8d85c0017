"""A channel's steps relative to its normal, and their features as the gateway computes them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shaftwatch.models.normal import Normal
from shaftwatch.monitor.vibration.trend import BASE, NETWORK_INPUTS, RATES, Trend
from shaftwatch_training.predictors import Series
from shaftwatch_training.vibration.normal import Array


@dataclass(frozen=True)
class Track:
    speed: Array
    centre: Array
    excess: Array

    @classmethod
    def of(cls, normal: Normal, speed: Array, value: Array) -> Self:
        """The excess is NaN at speeds that the normal does not cover."""
        return cls(speed, np.interp(speed, normal.speeds, normal.centre), normal.excess(speed, value))

    def __len__(self) -> int:
        return len(self.speed)

    def __getitem__(self, rows: slice | NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return type(self)(self.speed[rows], self.centre[rows], self.excess[rows])


@dataclass(frozen=True)
class Followed:
    """Row t holds what the gateway knows once step t has ended."""

    track: Track
    features: Array
    surprise: Array
    level: Array
    past: Array

    @property
    def series(self) -> Series:
        """For a predictor, whose row t is told the features of the step before and predicts this one's surprise."""
        inputs = self.features[:, NETWORK_INPUTS:]
        return Series(np.vstack([np.zeros_like(inputs[:1]), inputs[:-1]]), self.surprise)


def follow(track: Track, horizon: int, noise: float) -> Followed:
    trend, rows = Trend(horizon, noise), []
    for excess, centre in zip(track.excess.tolist(), track.centre.tolist(), strict=True):
        trend.add(excess, centre)
        rows.append([*trend.features, trend.surprise, trend.level, trend.past])
    table = np.array(rows)
    return Followed(track, table[:, :-3], *table[:, -3:].T.copy())


def excess_path(surprises: Array) -> Array:
    """From forecast surprises along the last axis to the excess above the base mean, both in scales."""
    return surprises + RATES[BASE] * (np.cumsum(surprises, axis=-1) - surprises)
