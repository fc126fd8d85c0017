"""A classifier of several ARTMAPs. The categories depend on the order of the examples, and a vote evens that out."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from shaftwatch.models.artmap import UNFAMILIAR, ArtmapModel, Category, Feature, Settings
from shaftwatch_training.artmap.kernels import Array
from shaftwatch_training.artmap.network import Artmap, FuzzyArt

Labels = Sequence[str] | NDArray[np.str_]

# ARTb sees a label as its index times a power of two, which is exact. At full vigilance, each is its own category.
LABEL_STEP = 2.0**-16
ART_B = Settings(vigilance=1.0)


def fit_artmap(
    samples: Array,
    labels: Labels,
    features: Sequence[Feature],
    settings: Settings | None = None,
    *,
    voters: int = 5,
    epochs: int = 1,
    max_categories: int | None = None,
    seed: int = 0,
) -> ArtmapModel:
    """Learn `samples` [count, features], given in the features' own units. The cap is for each voter."""
    blank = ArtmapModel(list(features), [], settings or Settings(), [[] for _ in range(voters)])
    return teach(blank, samples, labels, epochs=epochs, max_new_categories=max_categories, seed=seed)


def teach(
    model: ArtmapModel,
    samples: Array,
    labels: Labels,
    *,
    epochs: int = 1,
    max_new_categories: int | None = None,
    seed: int = 0,
) -> ArtmapModel:
    """A model that also knows these examples. No box is lost, shrunk or given another label."""
    if len(samples) != len(labels):
        raise ValueError(f"{len(samples)} examples came with {len(labels)} labels")
    found, places = np.unique(np.asarray(labels, dtype=np.str_), return_inverse=True)
    names = list(dict.fromkeys([*model.labels, *found.tolist()]))
    codes = np.arange(len(names), dtype=np.float64)[:, None] * LABEL_STEP
    a, b = _scale(model, samples), codes[[names.index(name) for name in found]][places]
    random, voters = np.random.default_rng(seed), []
    for categories in model.voters:
        artmap = Artmap(_restore(model, categories), FuzzyArt.empty(1, ART_B))
        artmap.art_b.learn(codes)
        cap = None if max_new_categories is None else len(categories) + max_new_categories
        for _ in range(epochs):
            order = random.permutation(len(a))
            artmap.learn(a[order], b[order], cap)
        voters.append(_store(artmap.art_a))
    return msgspec.structs.replace(model, labels=names, voters=voters)


def vote_shares(model: ArtmapModel, samples: Array) -> Array:
    """[sample, label]: the share of all voters. A row of zeros is unfamiliar."""
    scaled = _scale(model, samples)
    votes = np.zeros((len(samples), len(model.labels) + 1))  # the last column takes NO_MATCH
    for categories in model.voters:
        votes[np.arange(len(samples)), _restore(model, categories).recall(scaled)] += 1
    return votes[:, :-1] * (1 / len(model.voters))


def predict(model: ArtmapModel, samples: Array) -> NDArray[np.str_]:
    shares = np.pad(vote_shares(model, samples), ((0, 0), (1, 0)))
    return np.asarray(np.take([UNFAMILIAR, *model.labels], shares.argmax(axis=1)))


def _scale(model: ArtmapModel, samples: Array) -> Array:
    if samples.ndim != 2 or samples.shape[1] != len(model.features):
        raise ValueError(f"samples must be [count, {len(model.features)}], not {samples.shape}")
    low, high = np.array([(feature.low, feature.high) for feature in model.features]).T
    return np.asarray((samples - low) / (high - low))


def _restore(model: ArtmapModel, categories: list[Category]) -> FuzzyArt:
    weights = np.array([category.weights for category in categories], dtype=np.float64)
    return FuzzyArt(
        model.settings,
        weights.reshape(len(categories), 2 * len(model.features)).T.copy(),
        np.array([category.label for category in categories], dtype=np.int64),
        np.array([category.examples for category in categories], dtype=np.int64),
    )


def _store(art: FuzzyArt) -> list[Category]:
    return list(map(Category, art.map_field.tolist(), art.examples.tolist(), art.weights.T.tolist()))
