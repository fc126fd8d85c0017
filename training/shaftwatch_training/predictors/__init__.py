"""Time-series predictors: three recurrent networks with one trainer, and the linear baselines."""

from shaftwatch_training.predictors.linear import Linear, fit_armax, fit_arx, fit_fir
from shaftwatch_training.predictors.network import KINDS, Kind, Network, Shape
from shaftwatch_training.predictors.series import Loop, Series
from shaftwatch_training.predictors.trainer import train

__all__ = ["KINDS", "Kind", "Linear", "Loop", "Network", "Series", "Shape", "fit_armax", "fit_arx", "fit_fir", "train"]
