"""One fuzzy ARTMAP: two fuzzy ART modules and the map field between them. Values are scaled to about 0..1."""

from dataclasses import dataclass

import numpy as np

from shaftwatch.models.artmap import Settings
from shaftwatch_training.artmap import kernels
from shaftwatch_training.artmap.kernels import NO_MATCH, Array, Indices
from shaftwatch_training.compiled import aligned_zeros


def complement_code(samples: Array) -> Array:
    coded = np.empty((len(samples), 2, samples.shape[1]))
    coded[:, 0] = samples
    np.subtract(1, coded[:, 0], out=coded[:, 1])
    return coded.reshape(len(samples), 2 * samples.shape[1])


@dataclass(eq=False)
class FuzzyArt:
    settings: Settings
    weights: Array  # [2 * features, categories]
    map_field: Indices  # each category's target. The map field learns fast, so its weights are a single link
    examples: Indices

    @classmethod
    def empty(cls, features: int, settings: Settings) -> "FuzzyArt":
        return cls(settings, np.zeros((2 * features, 0)), np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64))

    def learn(self, samples: Array, targets: Indices | None = None, max_categories: int | None = None) -> Indices:
        """Each sample's category, or NO_MATCH if it needed a new one beyond the cap. Without targets, this clusters."""
        coded, count, settings = self._code(samples), len(self.map_field), self.settings
        if not np.isfinite(coded).all():
            raise ValueError("examples must be finite")
        if targets is not None and len(targets) != len(coded):
            raise ValueError(f"{len(coded)} examples came with {len(targets)} targets")
        room = len(coded) if max_categories is None else min(len(coded), max(max_categories - count, 0))
        weights = self._aligned_weights(room)
        map_field, winners = np.pad(self.map_field, (0, room)), np.empty(len(coded), dtype=np.int64)
        learnt = kernels.learn(
            coded,
            np.zeros_like(winners) if targets is None else np.array(targets, dtype=np.int64),
            (weights, np.pad(self._norms(), (0, room)), map_field),
            count,
            (float(settings.choice), float(settings.vigilance), float(settings.learning_rate), settings.match_tracking),
            aligned_zeros(2, count + room),
            winners,
        )
        self.weights, self.map_field = weights[:, :learnt].copy(), map_field[:learnt].copy()
        self.examples = np.pad(self.examples, (0, learnt - count))
        self.examples += np.bincount(winners[winners != NO_MATCH], minlength=learnt)
        return winners

    def recall(self, samples: Array) -> Indices:
        """The target of each sample's category, or NO_MATCH."""
        winners, norms = np.empty(len(samples), dtype=np.int64), self._norms()
        alpha, vigilance = float(self.settings.choice), float(self.settings.least_recall_match)
        scratch = aligned_zeros(2, len(norms))
        kernels.recall(self._code(samples), self._aligned_weights(), norms, alpha, vigilance, scratch, winners)
        winners[~np.isfinite(samples).all(axis=1)] = NO_MATCH
        return np.append(self.map_field, NO_MATCH)[winners]

    def centres(self) -> Array:
        lower, above = np.split(self.weights, 2)
        return np.asarray((lower + 1 - above).T / 2)

    def _aligned_weights(self, room: int = 0) -> Array:
        weights = aligned_zeros(len(self.weights), len(self.map_field) + room)
        weights[:, : len(self.map_field)] = self.weights
        return weights

    def _norms(self) -> Array:
        """Added in the kernel's order, which sum() may not keep."""
        return np.asarray(np.cumsum(self.weights, axis=0)[-1])

    def _code(self, samples: Array) -> Array:
        if samples.ndim != 2 or 2 * samples.shape[1] != len(self.weights):
            raise ValueError(f"samples must be [count, {len(self.weights) // 2}], not {samples.shape}")
        return complement_code(samples)


@dataclass(eq=False)
class Artmap:
    """ARTb sorts the outcomes `b` into categories, and ARTa learns boxes of inputs `a` that each predict one."""

    art_a: FuzzyArt
    art_b: FuzzyArt

    def learn(self, a: Array, b: Array, max_categories: int | None = None) -> None:
        self.art_a.learn(a, self.art_b.learn(b), max_categories)

    def predict(self, a: Array) -> Array:
        """The centre of the predicted ARTb category, or NaN where no category matches."""
        centres = self.art_b.centres()
        return np.vstack([centres, np.full(centres.shape[1], np.nan)])[self.art_a.recall(a)]
