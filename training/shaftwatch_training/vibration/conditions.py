"""Teaches ARTMAP which states end in a trip within the horizon: from degraded copies, and from real trips."""

import numpy as np

from shaftwatch.models.artmap import ArtmapModel, Feature, Settings
from shaftwatch.models.normal import Normal
from shaftwatch.models.vibration import Lesson
from shaftwatch.monitor.vibration.condition import FAULTY, FEATURES, NORMAL, describe
from shaftwatch_training.artmap import fit_artmap, teach
from shaftwatch_training.vibration.degrade import degraded_copies
from shaftwatch_training.vibration.normal import Array, Mask
from shaftwatch_training.vibration.track import Followed, follow

SETTINGS = Settings(vigilance=0.85, recall_vigilance=0.75, match_tracking=-1e-3)
VOTERS, MOST_CATEGORIES = 5, 60
EXAMPLES = 700  # of each kind: healthy, degraded but far from a trip, and faulty
COPY_HORIZON = 20  # features are relative to the horizon, so copies at this one serve any other
LEAST_PROGRESS = 0.3  # of the way to the trip limit: before that, a fault that will trip looks like one that will not


def samples_of(followed: Followed, normal: Normal, trip: float) -> Array:
    rows = np.column_stack([followed.track.speed, followed.track.centre, followed.level, followed.past])
    return np.array([describe(normal, trip, *row) for row in rows.tolist()])


def fit_conditions(
    real: Followed,
    healthy: Mask,
    normal: Normal,
    trip: float,
    horizon: int,
    noise: float,
    units: tuple[str | None, str | None],
    seed: int,
) -> ArtmapModel:
    rng = np.random.default_rng(seed)
    copies = degraded_copies(real.track[healthy], normal.to_log(trip), COPY_HORIZON, 12_000, rng)
    labelled = [_label(follow(copy, COPY_HORIZON, noise), normal, trip, COPY_HORIZON) for copy in copies]
    real_safe, real_faulty = _label(real, normal, trip, horizon)

    def some(*groups: Array, count: int = EXAMPLES) -> Array:
        return rng.permutation(np.vstack(groups))[:count]

    safe = np.vstack([some(real_safe), some(*(each for each, _ in labelled))])
    faulty = np.vstack([some(real_faulty, count=EXAMPLES // 2), some(*(each for _, each in labelled))])
    speed_unit, unit = (each or "" for each in units)
    features = [Feature(FEATURES[0], 0.0, 2 * normal.seen[-1], speed_unit)]
    features += [Feature(name, 0.0, trip, unit) for name in FEATURES[1:]]
    labels = [NORMAL] * len(safe) + [FAULTY] * len(faulty)
    samples = np.vstack([safe, faulty])
    return fit_artmap(samples, labels, features, SETTINGS, voters=VOTERS, max_categories=MOST_CATEGORIES, seed=seed)


def with_lessons(artmap: ArtmapModel, lessons: list[Lesson]) -> ArtmapModel:
    for lesson in lessons:
        labels = [lesson.label] * len(lesson.samples)
        artmap = teach(artmap, np.array(lesson.samples), labels, epochs=2, max_new_categories=MOST_CATEGORIES)
    return artmap


def _label(followed: Followed, normal: Normal, trip: float, horizon: int) -> tuple[Array, Array]:
    """The safe samples and the faulty ones. Those in between would only breed tiny categories."""
    track = followed.track
    trip_excess = normal.to_log(trip) - track.centre
    rows, trips = np.arange(len(track)), np.flatnonzero(followed.level > trip_excess)
    to_trip = np.append(trips, np.inf)[np.searchsorted(trips, rows)] - rows
    progress, rising = followed.level / np.maximum(trip_excess, 1e-9), followed.level >= followed.past
    samples = samples_of(followed, normal, trip)
    safe = (to_trip > 2 * horizon) & (progress < 0.8)
    faulty = (to_trip <= horizon) & (progress > LEAST_PROGRESS) & rising
    return samples[safe], samples[faulty]
