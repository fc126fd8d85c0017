"""Small histories, and fitting and replaying them in this process."""

import numpy as np
import pandas as pd

from shaftwatch.simulator.turbine import DAY_S, simulate
from shaftwatch_training.history import read_history
from shaftwatch_training.vibration.fit import fit_vibration
from shaftwatch_training.vibration.options import FitOptions
from shaftwatch_training.vibration.replay import replay

TRIP = 0.22
NOTICE = ["advisory", "warning", "danger"]


def frame(vibration, speed=14000.0, period="30min"):
    times = pd.date_range("2025-01-01", periods=len(vibration), freq=period)
    return pd.DataFrame({"time": times, "speed": speed, "vibration": vibration})


def steady(rows, level=0.1, noise=0.02, seed=0):
    return level * np.exp(noise * np.random.default_rng(seed).standard_normal(rows))


def simulated(scenario="healthy", days=30, seed=0, fault_days=None):
    run = simulate(scenario, days * DAY_S, 1800.0, seed, fault_days and fault_days * DAY_S)
    return frame(run.vibration_mm, run.speed_rpm)


def fitted(history, **options):
    """One small network unless the test asks for another predictor, since the choice takes most of a fit's time."""
    options = {"trip": TRIP, "horizon_s": 36000.0, "predictor": "elman", **options}
    return fit_vibration(read_history(history), FitOptions(**options))


def replayed(model, history, site=None):
    return replay(model, read_history(history), site).rows
