"""Fuzzy ART's equations, compiled.

Weights are stored feature-major, so that each loop runs along the categories and vectorises while every sum
keeps its order. There is no fastmath: one rounding can decide a tie, and with it all later categories.
"""

import numpy as np
from numpy.typing import NDArray

from shaftwatch_training.compiled import kernel

Array = NDArray[np.float64]
Indices = NDArray[np.int64]

NO_MATCH = -1
UNROLLED = 32  # categories that one turn of a vectorised loop covers


@kernel(fused=False)
def score(coded: Array, weights: Array, norms: Array, count: int, alpha: float, overlap: Array, choice: Array) -> None:
    """For each category: the overlap |A ^ w|, and the choice function |A ^ w| / (alpha + |w|)."""
    for j in range(count):
        overlap[j] = 0.0
    for i in range(0, len(coded) - 3, 4):  # four features a pass, to save loads and stores
        a, b, c, d = coded[i], coded[i + 1], coded[i + 2], coded[i + 3]
        wa, wb, wc, wd = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(count):
            overlap[j] = overlap[j] + min(a, wa[j]) + min(b, wb[j]) + min(c, wc[j]) + min(d, wd[j])
    for i in range(len(coded) - len(coded) % 4, len(coded)):
        a, wa = coded[i], weights[i]
        for j in range(count):
            overlap[j] += min(a, wa[j])
    for j in range(count):
        choice[j] = overlap[j] / (alpha + norms[j])


@kernel(fused=False)
def search(overlap: Array, choice: Array, count: int, least_overlap: float) -> int:
    """The category with the highest choice among those that match; the oldest in a tie."""
    ranks = choice.view(np.int64)  # positive floats sort as their bits do, and a maximum of integers vectorises
    highest, winner = 0, count
    for j in range(count):
        rank = ranks[j]
        highest = max(highest, rank if overlap[j] >= least_overlap else 0)
    if highest == 0:
        return NO_MATCH
    for j in range(count):
        winner = min(winner, j if (ranks[j] == highest) & (overlap[j] >= least_overlap) else count)
    return winner


@kernel(fused=False)
def recall(
    coded: Array, weights: Array, norms: Array, alpha: float, vigilance: float, scratch: Array, winners: Indices
) -> None:
    overlap, choice = scratch[0], scratch[1]
    for n in range(len(coded)):
        score(coded[n], weights, norms, len(norms), alpha, overlap, choice)
        winners[n] = search(overlap, choice, len(norms), vigilance * (coded.shape[1] // 2))


@kernel(fused=False)
def learn(
    coded: Array,
    targets: Indices,
    categories: tuple[Array, Array, Indices],
    count: int,
    settings: tuple[float, float, float, float],
    scratch: Array,
    winners: Indices,
) -> int:
    """Present each sample with its ARTb category, and return the new number of categories."""
    weights, norms, map_field = categories
    alpha, vigilance, beta, epsilon = settings
    overlap, choice = scratch[0], scratch[1]
    features = coded.shape[1] // 2  # this is |A|, under complement coding
    for n in range(len(coded)):
        # Unused columns are zero and never chosen. Running on into them is quicker than a scalar remainder.
        span = min(count + -count % UNROLLED, len(norms))
        score(coded[n], weights, norms, span, alpha, overlap, choice)
        winner = search(overlap, choice, span, vigilance * features)
        while winner != NO_MATCH and map_field[winner] != targets[n]:
            choice[winner] = 0.0  # reset, then search again with the vigilance just above this match
            winner = search(overlap, choice, span, overlap[winner] + epsilon * features)

        commits = winner == NO_MATCH and count < len(norms)
        if commits:
            winner = count
            map_field[winner] = targets[n]
            count += 1
        winners[n] = winner
        if winner != NO_MATCH:
            norms[winner] = 0.0
            for i in range(coded.shape[1]):
                value, old = coded[n, i], weights[i, winner]
                if commits:  # at once, even under slow learning
                    weights[i, winner] = value
                elif value < old:
                    weights[i, winner] = beta * value + (1.0 - beta) * old
                norms[winner] += weights[i, winner]
    return count
