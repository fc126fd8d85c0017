"""The paper's indices of a recogniser's reliability."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shaftwatch_training.gaspath.engine.gas import Array

Labels = NDArray[np.int64]
Classes = Sequence[tuple[int, ...]]  # the one or two faults of each class


def diagnosis_matrix(truth: Labels, decisions: Labels, outcomes: int) -> Array:
    """Pd: a row for each true class, holding the share of its patterns that got each decision."""
    counts = np.zeros((truth.max() + 1, outcomes))
    np.add.at(counts, (truth, decisions), 1)
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))


def error_probabilities(matrix: Array) -> Array:
    return 1 - np.diag(matrix)
