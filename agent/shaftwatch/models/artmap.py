"""A trained fuzzy ARTMAP as data, and the gateway's classifier for it.

A category is a box in feature space. Features are scaled but not clipped, so a value far outside its range
matches no box, instead of passing for the nearest edge.
"""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

FORMAT = 1
UNFAMILIAR = "unfamiliar"

Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Feature(msgspec.Struct, frozen=True):
    """`low` scales to 0 and `high` to 1."""

    name: str
    low: float
    high: float
    unit: str = ""

    def __post_init__(self) -> None:
        if not 0 < self.high - self.low < math.inf:
            raise ValueError(f"the range of {self.name} must be finite and rising, not {self.low} to {self.high}")


class Settings(msgspec.Struct, frozen=True):
    vigilance: Fraction = 0.75  # the least match at which a category learns; higher makes smaller boxes
    recall_vigilance: Fraction | None = None  # the least match at which it votes; by default the same
    choice: Annotated[float, msgspec.Meta(gt=0)] = 1e-3  # alpha
    learning_rate: Fraction = 1.0  # beta; 1 is fast learning
    match_tracking: float = 1e-10  # epsilon: how far a wrong prediction lifts the vigilance above its match

    @property
    def least_recall_match(self) -> float:
        return self.vigilance if self.recall_vigilance is None else self.recall_vigilance


class Category(msgspec.Struct, frozen=True):
    label: int  # an index into the model's labels
    examples: int  # how many presentations it has learnt from
    weights: list[float]  # complement coded: the box's scaled lower corner, then one minus its upper corner


class Box(NamedTuple):
    label: str
    examples: int
    ranges: dict[str, tuple[float, float]]  # in each feature's own unit


class ArtmapModel(msgspec.Struct, frozen=True):
    features: list[Feature]
    labels: list[str]
    settings: Settings
    voters: list[list[Category]]  # each has learnt the same examples in another order
    format: int = FORMAT

    def __post_init__(self) -> None:
        if self.format != FORMAT:
            raise ValueError(f"the ARTMAP has format {self.format}, but this release reads {FORMAT}")
        if not self.features or not self.voters:
            raise ValueError("an ARTMAP needs a feature and a voter")
        if UNFAMILIAR in self.labels:
            raise ValueError(f"'{UNFAMILIAR}' cannot be a label: it means that no category matches")
        for voter in self.voters:
            if any(len(c.weights) != 2 * len(self.features) or not 0 <= c.label < len(self.labels) for c in voter):
                raise ValueError("a category does not fit the ARTMAP's features and labels")

    def box(self, category: Category) -> Box:
        count = len(self.features)
        ranges = {
            f.name: (f.low + lower * (f.high - f.low), f.high - above * (f.high - f.low))
            for f, lower, above in zip(self.features, category.weights[:count], category.weights[count:], strict=True)
        }
        return Box(self.labels[category.label], category.examples, ranges)

    def boxes(self, voter: int = 0) -> list[Box]:
        """One voter's categories, those with the most examples first."""
        return sorted(map(self.box, self.voters[voter]), key=lambda box: -box.examples)


class Vote(NamedTuple):
    label: str  # with the most votes, and the earlier label in a tie; UNFAMILIAR if no voter has a match
    shares: dict[str, float]  # of all voters, by label; those with no match make up the rest


class Classifier:
    """Classifies one sample at a time, for all voters in one pass."""

    def __init__(self, model: ArtmapModel) -> None:
        self.model = model
        count, longest = len(model.features), max(map(len, model.voters))
        self._ranges = [(feature.low, feature.high - feature.low) for feature in model.features]
        # Each voter's column 0 stands for "no match": it wins when every other choice is zero.
        self._weights = np.zeros((2 * count, len(model.voters), 1 + longest))
        for row, voter in enumerate(model.voters):
            self._weights[:, row, 1 : 1 + len(voter)] = np.transpose([category.weights for category in voter])
        self._sizes = model.settings.choice + self._weights.sum(axis=0)
        self._least_overlap = model.settings.least_recall_match * count

    def classify(self, sample: Sequence[float] | NDArray[np.float64]) -> Vote:
        """The sample is in the features' order and units. One that is not finite is unfamiliar."""
        labels, share = self.model.labels, 1 / len(self.model.voters)
        votes = [0] * len(labels)
        for category in self._winners(sample):
            votes[category.label] += 1
        most = max(votes, default=0)
        shares = {label: count * share for label, count in zip(labels, votes, strict=True)}
        return Vote(labels[votes.index(most)] if most else UNFAMILIAR, shares)

    def explain(self, sample: Sequence[float] | NDArray[np.float64]) -> list[Box]:
        """The category behind each vote."""
        return [self.model.box(category) for category in self._winners(sample)]

    def _winners(self, sample: ArrayLike) -> list[Category]:
        values = np.asarray(sample).tolist()
        scaled = [(value - low) / span for value, (low, span) in zip(values, self._ranges, strict=True)]
        if not math.isfinite(sum(scaled)):
            return []
        coded = np.array(scaled + [1 - value for value in scaled])
        overlap = np.add.reduce(np.minimum(self._weights, coded[:, None, None]))
        overlap[overlap < self._least_overlap] = 0
        overlap /= self._sizes
        columns = overlap.argmax(axis=1).tolist()
        return [voter[column - 1] for voter, column in zip(self.model.voters, columns, strict=True) if column]
