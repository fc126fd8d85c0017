"""Fuzzy ARTMAP (Carpenter, Grossberg, Markuzon, Reynolds and Rosen, 1992), and voting among several."""

from shaftwatch_training.artmap.network import Artmap, FuzzyArt
from shaftwatch_training.artmap.voting import fit_artmap, predict, teach, vote_shares

__all__ = ["Artmap", "FuzzyArt", "fit_artmap", "predict", "teach", "vote_shares"]
