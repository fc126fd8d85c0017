"""The experiments of the gas-path paper, and those on pooled samples that go beyond it."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.engine.matching import Engine
from shaftwatch_training.gaspath.engine.sheet import REFERENCE
from shaftwatch_training.gaspath.patterns import (
    MODES,
    MOMENTS_S,
    MULTIPLE,
    SINGLE,
    TRANSIENT,
    Ramp,
    Source,
    steady_source,
    transient_source,
)
from shaftwatch_training.gaspath.perceptron import train_perceptron
from shaftwatch_training.gaspath.pycycle import foreign_source
from shaftwatch_training.gaspath.recognisers import Recogniser, bayes, train_all
from shaftwatch_training.gaspath.scoring import Classes, Labels, diagnosis_matrix, error_probabilities
from shaftwatch_training.reproduce.gas_path_deployed import PLANT_CORRELATION, score_deployed

Matrices = dict[str, Array]  # a diagnosis matrix for each recogniser
Random = np.random.Generator

STEADY_HIDDEN, TRANSIENT_HIDDEN = 12, 25
POOL, PERSISTENT_SHARE = 10, 0.1
CLASSIFICATIONS = {"single": SINGLE, "multiple": MULTIPLE}

# The paper varies direction, profile and ambient temperature over 15 cases beside the basic one, without listing them.
_AIRS = [(4.0, 288.15), (4.0, 258.15), (4.0, 308.15), (1.0, 288.15), (1.0, 258.15), (1.0, 308.15), (7.0, 288.15)]
RAMPS = [Ramp(up, *profile) for up, profile in product((True, False), [*_AIRS, (7.0, 308.15)])]


def run_study(count: int, repeats: int, seed: int, progress: Callable[[str], None]) -> dict[str, Any]:
    """Mean error probabilities, with the diagnosis matrices and the spread over the repeats under "detail"."""
    random, engine = np.random.default_rng(seed), Engine(REFERENCE)

    def run(title: str, trial: Callable[..., Matrices], settings: Iterable[tuple[Any, ...]]) -> list[Matrices]:
        progress(title)
        jobs = (delayed(_alone)(trial, engine, *setting, count, random.spawn(1)[0]) for setting in settings)
        return list(Parallel(n_jobs=-1)(jobs))

    results: dict[str, Any] = {}
    detail: dict[str, Any] = {}
    modes: list[dict[str, Any]] = [{"speed": round(float(mode), 3)} for mode in MODES]
    for name, classes in CLASSIFICATIONS.items():
        settings = [(classes, mode) for mode in [*[MODES[0]] * repeats, *MODES[1:]]]
        trials = run(f"{name.capitalize()} classes: {repeats} repeats and {len(MODES)} modes", steady_trial, settings)
        results[name], detail[name] = _mean_errors(trials[:repeats]), _detail(trials[:repeats])
        for mode, trial in zip(modes, trials[:1] + trials[repeats:], strict=True):
            mode[name] = _mean_errors([trial])
    ramps = [RAMPS[0]] * repeats + RAMPS[1:]
    trials = run(f"Transients: {repeats} repeats and {len(RAMPS) - 1} more cases", transient_trial, zip(ramps))
    results["transient"], detail["transient"] = _mean_errors(trials[:repeats]), _detail(trials[:repeats])
    cases = [asdict(ramp) | _mean_errors([trial]) for ramp, trial in zip(RAMPS[1:], trials[repeats:], strict=True)]
    more = _mean_errors(run("Pooled samples, and another model as the truth", pooled_trial, [()] * repeats))
    results["pooled_10"] = {name: more.pop(name) for name in ("white", "persistent", "foreign")}
    progress("The diagnosis that a plant runs")
    own = steady_source(engine)
    truths = {"white": (own, 0.0), "persistent": (own, PLANT_CORRELATION), "foreign": (foreign_source(engine), 0.0)}
    results["deployed"] = {name: score_deployed(engine, *truth, count // 2, random) for name, truth in truths.items()}
    return results | {"checks": more, "modes": modes, "transient_cases": cases, "detail": detail}


def steady_trial(engine: Engine, classes: Classes, mode: float, count: int, random: Random) -> Matrices:
    """Patterns come from the nonlinear model. Bayes knows only the linear one, as in the paper."""
    source = steady_source(engine, mode)
    trained = train_all(*source.draw(classes, count, random), STEADY_HIDDEN, random)
    return _test({"bayes": bayes(source.signatures, classes), **trained}, *source.draw(classes, count, random))


def transient_trial(engine: Engine, ramp: Ramp, count: int, random: Random) -> Matrices:
    source = transient_source(engine, ramp)
    network = train_perceptron(*source.draw(TRANSIENT, count, random), TRANSIENT_HIDDEN, random)
    return _test({"bayes": bayes(source.signatures, TRANSIENT), "mlp": network}, *source.draw(TRANSIENT, count, random))


def pooled_trial(engine: Engine, count: int, random: Random) -> Matrices:
    """Bayes on the mean of several samples of one fault. Averaging leaves whatever part of the noise persists."""
    own, foreign = steady_source(engine), foreign_source(engine)

    def pooled(truth: Source, variance: float, classes: Classes = SINGLE) -> Array:
        noise = float(np.sqrt(variance))
        patterns, labels = truth.draw(classes, count, random, noise)
        return _test({"": bayes(own.signatures / noise, classes)}, patterns / noise, labels)[""]

    return {
        "white": pooled(own, 1 / POOL),
        "persistent": pooled(own, PERSISTENT_SHARE + (1 - PERSISTENT_SHARE) / POOL),
        "foreign": pooled(foreign, 1 / POOL),
        "foreign_one_sample": pooled(foreign, 1),
        "steady_14_samples": pooled(own, 1 / len(MOMENTS_S), TRANSIENT),
    }


def _alone(trial: Callable[..., Matrices], *arguments: Any) -> Matrices:
    with threadpool_limits(1):  # the same sums, and so the same figures, on any number of cores
        return trial(*arguments)


def _test(recognisers: dict[str, Recogniser], patterns: Array, labels: Labels) -> Matrices:
    """A pattern for which no class scores, as ARTMAP may find, counts as an error."""
    matrices = {}
    for name, recogniser in recognisers.items():
        criteria = recogniser(patterns)
        classes = criteria.shape[1]
        decisions = np.where(criteria.any(axis=1), criteria.argmax(axis=1), classes)
        matrices[name] = diagnosis_matrix(labels, decisions, classes + 1)[:, :classes]
    return matrices


def _errors(trials: list[Matrices], name: str) -> Array:
    return np.array([error_probabilities(trial[name]) for trial in trials])


def _mean_errors(trials: list[Matrices]) -> dict[str, float]:
    return {name: round(float(_errors(trials, name).mean()), 4) for name in trials[0]}


def _detail(trials: list[Matrices]) -> dict[str, Any]:
    return {
        name: {
            "matrix": np.mean([trial[name] for trial in trials], axis=0).round(4).tolist(),
            "error": _errors(trials, name).mean(axis=0).round(4).tolist(),
            "error_sd": _errors(trials, name).std(axis=0, ddof=1).round(4).tolist(),
            "mean_error_sd": round(float(_errors(trials, name).mean(axis=1).std(ddof=1)), 4),
        }
        for name in trials[0]
    }
