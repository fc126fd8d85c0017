import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from scipy import special

from shaftwatch.models.gaspath_density import log_tail, pair_log_density, single_log_density
from shaftwatch_training.gaspath.engine.matching import Engine
from shaftwatch_training.gaspath.engine.sheet import REFERENCE
from shaftwatch_training.gaspath.patterns import (
    MOMENTS_S,
    MULTIPLE,
    SINGLE,
    TRANSIENT_SENSORS,
    Ramp,
    noise_of,
    steady_source,
    transient_source,
)
from shaftwatch_training.gaspath.pycycle import foreign_source
from shaftwatch_training.gaspath.scoring import error_probabilities
from shaftwatch_training.reproduce import gas_path_study as study
from shaftwatch_training.reproduce.gas_path_deployed import score_deployed
from shaftwatch_training.reproduce.gas_path_tables import describe
from support.programs import train

ENGINE = Engine(REFERENCE)
vectors = st.lists(st.floats(-8, 8), min_size=3, max_size=3).map(np.array)


def errors(matrices):
    return {name: error_probabilities(matrix).mean() for name, matrix in matrices.items()}


@given(st.floats(-40, 2000))
def test_the_normal_tail_agrees_with_scipy(x):
    assert log_tail(np.array(x)) == pytest.approx(special.log_ndtr(-x), abs=1e-5 if x < 30 else 0.04)


@given(vectors, vectors)
def test_a_single_class_is_the_noise_integrated_over_severity(z, v):
    along = (np.arange(4000) + 0.5)[:, None] / 4000 * v
    brute = special.logsumexp(-((z - along) ** 2).sum(axis=1) / 2) - np.log(4000)
    assert single_log_density(z, v) == pytest.approx(brute, abs=0.02)


@pytest.mark.parametrize("scale", [1, 10])
def test_a_pair_is_the_noise_integrated_over_both_severities(scale):
    source, random = steady_source(ENGINE), np.random.default_rng(0)
    grid = (np.arange(700) + 0.5) / 700
    for pair in MULTIPLE:
        first, second = scale * source.signatures[list(pair)]
        z = random.random() * first + random.random() * second + random.standard_normal(6)
        means = grid[:, None, None] * first + grid[:, None] * second
        brute = special.logsumexp(-((z - means) ** 2).sum(axis=2) / 2) - 2 * np.log(700)
        assert pair_log_density(z, first, second) == pytest.approx(brute, abs=0.05)


@pytest.mark.parametrize("classes", [SINGLE, MULTIPLE], ids=["single", "multiple"])
def test_the_networks_come_close_to_bayes_and_do_not_beat_it(classes):
    found = errors(study.steady_trial(ENGINE, classes, 1.0, 1000, np.random.default_rng(0)))
    assert found["bayes"] == pytest.approx(0.182 if classes is SINGLE else 0.075, abs=0.015)
    assert -0.005 < found["mlp"] - found["bayes"] < 0.012
    assert -0.005 < found["pnn"] - found["bayes"] < 0.02
    assert found["bayes"] < found["artmap"] < found["bayes"] + 0.1


def test_the_transient_network_is_as_good_as_the_papers():
    found = errors(study.transient_trial(ENGINE, Ramp(), 1000, np.random.default_rng(0)))
    assert found["bayes"] - 0.005 < found["mlp"] <= 0.114


def test_transient_patterns_are_those_of_the_nonlinear_model():
    faults, time_s = 0.033 * np.eye(9), np.concatenate([[0], MOMENTS_S])
    direct = ENGINE.transient_response(time_s, Ramp().conditions(ENGINE, time_s), TRANSIENT_SENSORS, faults)[1:]
    direct = (direct / noise_of(TRANSIENT_SENSORS)).transpose(1, 0, 2).reshape(9, 98)
    assert transient_source(ENGINE, Ramp()).respond(faults) == pytest.approx(direct, abs=1e-4)


def test_pooling_ten_samples_more_than_halves_the_papers_error():
    found = errors(study.pooled_trial(ENGINE, 1000, np.random.default_rng(0)))
    assert found["white"] <= 0.065
    assert found["white"] < found["foreign"] <= 0.085


@pytest.mark.parametrize(("source", "correlation"), [(steady_source, 0), (steady_source, 0.6), (foreign_source, 0)])
def test_the_deployed_diagnosis_is_as_sure_as_it_is_right(source, correlation):
    found = score_deployed(ENGINE, source(ENGINE), correlation, 200, np.random.default_rng(0))
    assert found["confidence"] == pytest.approx(found["accuracy"], abs=0.02)
    assert found["false_alarms"] == pytest.approx(0.01, abs=0.008)
    assert found["false_advisories"] == 0
    assert found["detected"] >= (0.78 if correlation else 0.88)
    assert found["in_range"] >= 0.9


def test_reproduce_gives_every_table(monkeypatch):
    monkeypatch.setattr(study, "MODES", study.MODES[[0, -1]])
    monkeypatch.setattr(study, "score_deployed", lambda *_: {"detected": 0.5})  # scored in the test above
    monkeypatch.setattr(study, "RAMPS", [Ramp(), Ramp(accelerating=False)])
    monkeypatch.setattr(study, "transient_source", cache(transient_source))
    with parallel_config(backend="sequential"):
        results = json.loads(train("reproduce", "gas-path", "--patterns", 50, "--repeats", 2, "--json").stdout)
    assert all(0 < results[kind][name] < 0.5 for kind in ("single", "multiple") for name in ("bayes", "mlp", "pnn"))
    assert max(results["transient"]["mlp"], results["pooled_10"]["white"], results["pooled_10"]["foreign"]) < 0.25
    text = describe(results)
    assert all(f"Table {number}" in text for number in (1, 2, 3, 4))
    assert f"0.1822   {results['single']['bayes']:.4f}" in text
