"""Scores what a plant really runs: `gaspath fit` on a healthy history, then `gaspath diagnose` on faults."""

import numpy as np
import pandas as pd
from scipy import signal

from shaftwatch.monitor.diagnosis import State
from shaftwatch_training.gaspath.diagnose import diagnose
from shaftwatch_training.gaspath.engine.cycle import FAULTS
from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.engine.matching import Engine
from shaftwatch_training.gaspath.fit import fit
from shaftwatch_training.gaspath.options import FitOptions
from shaftwatch_training.gaspath.patterns import LARGEST_SEVERITY, STEADY_SENSORS, Source, noise_of
from shaftwatch_training.gaspath.signals import USUAL_UNITS, in_usual_units

HEALTHY_ROWS = 8760  # a year of hours
PLANT_CORRELATION = 0.6  # between one hour's residual and the next on a real plant


def correlated_noise(rows: int, correlation: float, random: np.random.Generator) -> Array:
    """Unit noise for each steady sensor, in which each row keeps `correlation` of the one before."""
    shocks = random.standard_normal((rows, len(STEADY_SENSORS)))
    shocks[1:] *= np.sqrt(1 - correlation**2)
    return np.asarray(signal.lfilter([1], [1, -correlation], shocks, axis=0))


def score_deployed(
    engine: Engine, truth: Source, correlation: float, count: int, random: np.random.Generator
) -> dict[str, float]:
    """Each of `count` faults of a class lasts one pool, at design speed, and is judged on its last sample."""
    healthy = in_usual_units(engine.steady({"speed": engine.rated["speed"]}), ["speed", *STEADY_SENSORS])

    def history(clean: Array) -> pd.DataFrame:
        deviations = (clean + correlated_noise(len(clean), correlation, random)) * noise_of(STEADY_SENSORS)
        return pd.DataFrame(healthy * (1 + np.pad(deviations, ((0, 0), (1, 0)))), columns=["speed", *STEADY_SENSORS])

    options = FitOptions(
        engine=engine.sheet, units=tuple(f"{name}={USUAL_UNITS[name]}" for name in ["speed", *STEADY_SENSORS])
    )
    model = fit(history(np.zeros((HEALTHY_ROWS, 1))), options).model
    quiet = diagnose(model, history(np.zeros((3 * count * options.pool, 1)))).rows

    faults = np.repeat(np.arange(len(FAULTS)), count)
    severities = random.uniform(0, LARGEST_SEVERITY, len(faults))
    clean = truth.respond(np.eye(len(FAULTS))[faults] * severities[:, None])
    rows = diagnose(model, history(np.repeat(clean, options.pool, axis=0))).rows[options.pool - 1 :: options.pool]
    rows = rows.assign(fault=np.array(FAULTS)[faults], truth=100 * severities)
    named = rows[rows["state"] == State.FAULT]
    right = [fault in finding.split(" or ") for fault, finding in zip(named["fault"], named["finding"], strict=True)]
    alone = named[named["finding"] == named["fault"]]
    scores = {
        "false_alarms": (quiet["state"] != State.HEALTHY).mean(),
        "false_advisories": (quiet["advisory"] != "").mean(),
        "detected": (rows["state"] != State.HEALTHY).mean(),
        "unknown": (rows["state"] == State.UNKNOWN).mean(),
        "confidence": named["probability"].mean(),
        "accuracy": np.mean(right),
        "in_range": alone["truth"].between(alone["severity_low"], alone["severity_high"]).mean(),
    }
    return {name: round(float(score), 4) for name, score in scores.items()}
