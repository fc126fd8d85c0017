"""The extra channels that gas-path diagnosis reads."""

from shaftwatch.config.buses import Point

GasPath = dict[str, Point]  # by the names that the model was fitted with
