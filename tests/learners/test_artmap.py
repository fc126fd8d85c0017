import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shaftwatch.models.artmap import UNFAMILIAR, ArtmapModel, Classifier, Feature, Settings
from shaftwatch.models.manifest import ModelError, read_json, to_json
from shaftwatch_training.artmap import Artmap, FuzzyArt, fit_artmap, predict, teach, vote_shares

PLANT = [Feature("speed", 13_600, 14_500, "rpm"), Feature("vibration", 0.07, 0.22, "mm")]


def in_plant_units(points):
    return np.array([13_600, 0.07]) + np.asarray(points) * [900, 0.15]


def circle_in_square(count, seed):
    points = np.random.default_rng(seed).random((count, 2))
    return in_plant_units(points), np.where(np.hypot(*(points - 0.5).T) < 0.4, "normal", "faulty")


def accuracy(model, samples, labels):
    return np.mean(predict(model, samples) == labels)


def textbook(samples, targets, rules):
    """The search as published: visit the categories in order of choice, raising the vigilance at each wrong one."""
    weights, links = [], []
    for sample, target in zip(samples, targets, strict=True):
        coded, vigilance = np.concatenate([sample, 1 - sample]), rules.vigilance
        choices = [np.minimum(coded, w).sum() / (rules.choice + w.sum()) for w in weights]
        for j in np.argsort(np.negative(choices), kind="stable"):
            match = np.minimum(coded, weights[j]).sum() / len(sample)
            if match >= vigilance and links[j] == target:
                rate = rules.learning_rate
                weights[j] = rate * np.minimum(coded, weights[j]) + (1 - rate) * weights[j]
                break
            if match >= vigilance:
                vigilance = match + rules.match_tracking
        else:
            weights.append(coded)
            links.append(target)
    return np.transpose(weights), links


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 5), st.sampled_from([0.125, 0.5, 0.875]), st.sampled_from([0.5, 1.0]))
def test_categories_are_those_of_the_published_search(seed, features, vigilance, rate):
    random, rules = np.random.default_rng(seed), Settings(vigilance=vigilance, learning_rate=rate)
    samples, targets = random.integers(0, 9, (40, features)) / 8, random.integers(0, 3, 40)  # many exact ties
    art = FuzzyArt.empty(features, rules)

    art.learn(samples[:25], targets[:25])
    art.learn(samples[25:], targets[25:])

    weights, links = textbook(samples, targets, rules)
    np.testing.assert_array_equal(art.weights, weights)
    assert art.map_field.tolist() == links


def test_art_b_lets_it_learn_a_continuous_outcome():
    a = np.random.default_rng(0).random((2000, 1))
    artmap = Artmap(FuzzyArt.empty(1, Settings(0.95, 0.9)), FuzzyArt.empty(1, Settings(0.95)))

    artmap.learn(a, np.sin(np.pi * a))

    assert np.abs(artmap.predict(a) - np.sin(np.pi * a)).mean() < 0.025
    assert np.isnan(artmap.predict(np.array([[2.0]]))).all()


def test_voting_beats_one_ordering():
    training, test = circle_in_square(500, 0), circle_in_square(3000, 1)

    one, many = (accuracy(fit_artmap(*training, PLANT, voters=count), *test) for count in (1, 9))

    assert many > max(one, 0.93)


def test_the_gateway_classifies_as_the_office_does(tmp_path):
    model = fit_artmap(*circle_in_square(400, 0), PLANT)
    (tmp_path / "artmap.json").write_bytes(to_json(model))
    classifier = Classifier(read_json(tmp_path / "artmap.json", ArtmapModel))
    samples = in_plant_units(np.random.default_rng(1).uniform(-0.6, 1.6, (1000, 2)))

    votes = [classifier.classify(sample) for sample in samples]

    assert [vote.label for vote in votes] == predict(model, samples).tolist()
    assert [list(vote.shares.values()) for vote in votes] == vote_shares(model, samples).tolist()
    assert {vote.label for vote in votes} == {"normal", "faulty", UNFAMILIAR}


@pytest.mark.parametrize("vibration", [0.5, -1.0, np.nan, np.inf])
def test_a_value_far_outside_the_range_is_unfamiliar(vibration):
    model = fit_artmap(*circle_in_square(200, 0), PLANT)

    assert Classifier(model).classify([14_000, vibration]) == (UNFAMILIAR, {"faulty": 0, "normal": 0})
    assert predict(model, np.array([[14_000, vibration]])).tolist() == [UNFAMILIAR]


def test_teaching_adds_a_condition_and_keeps_the_rest():
    old = circle_in_square(500, 0)
    new = in_plant_units(np.random.default_rng(1).uniform(1.5, 1.7, (50, 2))), ["blade rub"] * 50
    model = fit_artmap(*old, PLANT, max_categories=20)

    taught = teach(model, *new, max_new_categories=5)

    assert set(predict(model, new[0])) == {UNFAMILIAR}
    assert accuracy(taught, *new) == 1
    np.testing.assert_array_equal(predict(taught, old[0]), predict(model, old[0]))


def test_teaching_corrects_a_patch_inside_a_known_category():
    random = np.random.default_rng(0)
    model = fit_artmap(in_plant_units(random.random((300, 2))), ["normal"] * 300, PLANT)
    patch = in_plant_units(random.uniform(0.45, 0.55, (40, 2)))

    taught = teach(model, patch, ["faulty"] * 40, epochs=2)

    assert set(predict(taught, patch)) == {"faulty"}
    assert set(predict(taught, in_plant_units([[0.1, 0.1], [0.9, 0.5], [0.5, 0.15]]))) == {"normal"}


def test_the_cap_bounds_each_voter_on_contradictory_examples():
    samples, labels = circle_in_square(1000, 0)

    model = fit_artmap(samples, np.random.default_rng(0).permutation(labels), PLANT, max_categories=30)

    assert [len(voter) for voter in model.voters] == [30] * 5


def test_categories_read_in_plant_units():
    model = fit_artmap(np.array([[13_700, 0.10], [13_900, 0.08]]), ["normal"] * 2, PLANT, voters=1)

    (box,) = model.boxes()

    assert box == ("normal", 2, {"speed": pytest.approx((13_700, 13_900)), "vibration": pytest.approx((0.08, 0.10))})
    assert Classifier(model).explain([13_800, 0.09]) == [box]


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 2}, "format 2"), ({"labels": []}, "does not fit"), ({"voters": []}, "a voter")]
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, change, message):
    stored = msgspec.to_builtins(fit_artmap(*circle_in_square(20, 0), PLANT))
    (tmp_path / "artmap.json").write_bytes(to_json(stored | change))

    with pytest.raises(ModelError, match=message):
        read_json(tmp_path / "artmap.json", ArtmapModel)
