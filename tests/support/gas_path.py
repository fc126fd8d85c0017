"""Histories of the reference engine, with known faults and noise."""

from functools import cache

import numpy as np
import pandas as pd

from shaftwatch_training.gaspath.engine.cycle import FAULTS
from shaftwatch_training.gaspath.engine.matching import load_engine
from shaftwatch_training.gaspath.fit import fit
from shaftwatch_training.gaspath.options import FitOptions
from shaftwatch_training.gaspath.patterns import STEADY_SENSORS, TRANSIENT_SENSORS, Ramp, noise_of
from shaftwatch_training.reproduce.gas_path_deployed import correlated_noise
from support.programs import ROOT

ENGINE_FILE = ROOT / "docs" / "gas-path-engine.yaml"
ENGINE = load_engine(ENGINE_FILE)
UNITS = {
    "speed": "rpm", "ambient_temperature": "K", "p3": "Pa", "p45": "Pa", "t3": "K", "t45": "K", "t5": "K",
    "fuel": "kg/s", "power": "W",
}  # fmt: skip


def units(*names):
    return tuple(f"{name}={UNITS[name]}" for name in names)


STEADY_UNITS = units("speed", "ambient_temperature", *STEADY_SENSORS)


def severities(**faults):
    return np.array([faults.get(name, 0.0) for name in FAULTS])


def history(rows, faults=0.0, seed=0, persistence=0.0):
    """Hourly rows. `persistence` is the correlation of each row's noise with the next one's."""
    random = np.random.default_rng(seed)
    conditions = {
        "speed": ENGINE.rated["speed"] * random.uniform(0.94, 1, rows),
        "ambient_temperature": random.uniform(278, 298, rows),
    }
    noise = correlated_noise(rows, persistence, random)
    values = ENGINE.steady(conditions, faults)
    readings = np.column_stack([values[name] for name in STEADY_SENSORS]) * (1 + noise * noise_of(STEADY_SENSORS))
    return pd.DataFrame(conditions | dict(zip(STEADY_SENSORS, readings.T, strict=True)))


def transients(faults, seed=0):
    """A fuel ramp for each row of `faults`, an hour apart, in one table."""
    random, time_s = np.random.default_rng(seed), np.arange(15) * 0.5
    conditions = Ramp().conditions(ENGINE, time_s) | {"ambient_temperature": random.uniform(283, 293, len(faults))}
    runs = ENGINE.transient(time_s, conditions, faults)
    seconds = (3600 * np.arange(len(faults))[:, None] + time_s).ravel()
    frame = pd.DataFrame({name: runs[name].T.ravel() for name in ["fuel", *TRANSIENT_SENSORS]})
    frame[TRANSIENT_SENSORS] *= 1 + noise_of(TRANSIENT_SENSORS) * random.standard_normal((len(frame), 7))
    frame["ambient_temperature"] = np.repeat(conditions["ambient_temperature"], len(time_s))
    return frame.assign(time=pd.Timestamp("2025-01-01") + pd.to_timedelta(seconds, unit="s"))


@cache
def fitted(persistence=0.0):
    options = FitOptions(engine=ENGINE_FILE, units=STEADY_UNITS)
    return fit(history(6000, seed=100, persistence=persistence), options)
