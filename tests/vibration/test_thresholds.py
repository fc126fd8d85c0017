from itertools import groupby

import numpy as np

from shaftwatch.monitor.vibration.departure import Departure
from shaftwatch_training.vibration.thresholds import fit_thresholds

STEP_S, STEPS_A_DAY, NOISE, MACHINES = 1800.0, 48, 0.15, 20


def test_two_months_of_noisy_history_keep_the_false_alarms_that_were_accepted():
    rng, raised = np.random.default_rng(0), 0
    for _ in range(MACHINES):
        history = rng.normal(0, NOISE, 60 * STEPS_A_DAY)
        departure = Departure(fit_thresholds(history, np.ones(len(history), bool), STEP_S, NOISE, 1.0))
        year = (departure.step(excess) or departure.changed for excess in rng.normal(0, NOISE, 365 * STEPS_A_DAY))
        raised += sum(changed for changed, _ in groupby(year))

    assert raised / MACHINES <= 1.0
