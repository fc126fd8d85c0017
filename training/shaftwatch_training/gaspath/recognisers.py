"""The recognisers of the comparison. Each gives a criterion for every class, and the largest is its decision.

Patterns are whitened: each variable is in units of its own noise.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shaftwatch.models.artmap import Feature, Settings
from shaftwatch.models.gaspath_density import pair_log_density, single_log_density
from shaftwatch_training.artmap import fit_artmap, vote_shares
from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.perceptron import train_perceptron
from shaftwatch_training.gaspath.scoring import Classes, Labels

Recogniser = Callable[[Array], Array]

SPREADS = (0.35, 0.5, 0.7, 1.0, 1.4)
HELD_OUT = 0.2
PARZEN_BLOCK = 64  # patterns whose kernels fit the processor's cache


def bayes(signatures: Array, classes: Classes) -> Recogniser:
    """Log densities. `signatures` has a row for each fault, at its largest severity."""

    def density(patterns: Array, faults: tuple[int, ...]) -> Array:
        if len(faults) == 1:
            return single_log_density(patterns, signatures[faults[0]])
        return pair_log_density(patterns, signatures[faults[0]], signatures[faults[1]])

    return lambda patterns: np.column_stack([density(patterns, faults) for faults in classes])


@dataclass(frozen=True)
class Parzen:
    """The probabilistic network: a class's density is the mean of Gaussian kernels on its reference patterns."""

    reference: Array
    labels: Labels
    spread: float

    def __call__(self, patterns: Array) -> Array:
        members = np.eye(self.labels.max() + 1, dtype=np.float32)[self.labels]
        members /= np.maximum(members.sum(axis=0), 1)
        centres = (self.reference / self.spread).astype(np.float32)
        offsets = (centres**2).sum(axis=1) / 2
        densities = []
        for start in range(0, len(patterns), PARZEN_BLOCK):
            logs = (patterns[start : start + PARZEN_BLOCK] / self.spread).astype(np.float32) @ centres.T
            logs -= offsets
            logs -= logs.max(axis=1, keepdims=True)  # a factor common to all classes; nothing then underflows
            densities.append(np.exp(np.maximum(logs, -60, out=logs), out=logs) @ members)
        return np.vstack(densities).astype(float)


def train_parzen(patterns: Array, labels: Labels, random: np.random.Generator) -> Parzen:
    """The spread is the one whose probabilities best fit held-out patterns: a smoother test than counting errors."""
    held = random.random(len(labels)) < HELD_OUT

    def squared_error(spread: float) -> float:
        densities = Parzen(patterns[~held], labels[~held], spread)(patterns[held])
        truth = labels[held, None] == np.arange(densities.shape[1])
        return float(np.mean((densities / densities.sum(axis=1, keepdims=True) - truth) ** 2))

    return Parzen(patterns, labels, min(SPREADS, key=squared_error))


def train_artmap(patterns: Array, labels: Labels, random: np.random.Generator) -> Recogniser:
    ranges = zip(patterns.min(axis=0), patterns.max(axis=0), strict=True)
    features = [Feature(f"z{index}", low, high) for index, (low, high) in enumerate(ranges)]
    names = np.char.zfill(labels.astype(str), 4)  # ARTMAP orders its labels as text
    model = fit_artmap(patterns, names, features, Settings(), seed=int(random.integers(2**31)))
    return lambda unknown: vote_shares(model, unknown)


def train_all(patterns: Array, labels: Labels, hidden: int, random: np.random.Generator) -> dict[str, Recogniser]:
    """Every recogniser that learns its classes from patterns."""
    return {
        "mlp": train_perceptron(patterns, labels, hidden, random),
        "pnn": train_parzen(patterns, labels, random),
        "artmap": train_artmap(patterns, labels, random),
    }
