"""Free-run error on the cascaded tanks benchmark (Schoukens et al.). Every choice is made on the estimation record.

Each candidate is scored by cross-validation: every quarter of that record in turn is left out of the loss.
The best few are then fitted to all of it, and the median of their free runs is the answer.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np

from shaftwatch_training.predictors import KINDS, Loop, Series, Shape, fit_arx, train

FED = 10  # measured levels that set the initial state
SCORED_FROM = 50
FOLDS, FINALISTS, SEEDS = 4, 5, 5


def fit(shape, decay, series, seed):
    network = None
    for loop, iterations in (Loop(), 10), (Loop(free_after=FED), 60):
        network = train(
            shape, [series], seed=seed, loop=loop, max_iterations=iterations, weight_decay=decay, start=network
        )
    return network


def cross_validate(shape, decay, record):
    errors = []
    for seed, held in enumerate(np.array_split(np.arange(FED, len(record.y)), FOLDS)):
        # Blank the held-out levels, so that the open loop cannot read them through its taps either.
        y, weight = record.y.copy(), record.weights().copy()
        y[held], weight[held[0] : held[-1] + 1 + FED] = 0, 0
        network = fit(shape, decay, Series(record.u, y, weight), seed)
        errors.append((network.simulate(record, FED) - record.y)[held])
    return rms(np.concatenate(errors))


def rms(errors):
    return float(np.sqrt(np.mean(errors**2)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds cascaded_tanks.csv")
    table = np.loadtxt(parser.parse_args().folder / "cascaded_tanks.csv", delimiter=",", skiprows=1, usecols=range(4))
    known, unseen = table[:, [0, 2]], table[:, [1, 3]]
    mean, spread = known.mean(axis=0), known.std(axis=0)
    weight = 1.0 * (np.arange(len(table)) >= FED)
    estimation, test = (Series(z[:, :1], z[:, 1], weight) for z in ((known - mean) / spread, (unseen - mean) / spread))

    candidates = [
        (Shape(kind, 1, delays, delays, hidden, linear_path=True), decay)
        for kind, delays, hidden, decay in product(KINDS, (2, 4), (3, 6), (1e-3, 1e-4, 1e-5))
    ]
    scores = {candidate: cross_validate(*candidate, estimation) for candidate in candidates}
    runs = []
    for shape, decay in sorted(scores, key=scores.get)[:FINALISTS]:
        print(
            f"{shape.kind:7}delays {shape.input_delays}, {shape.hidden} units, decay {decay:.0e}: "
            f"cross-validated RMSE {scores[shape, decay] * spread[1]:.3f}"
        )
        runs += [fit(shape, decay, estimation, seed).simulate(test, FED) for seed in range(SEEDS)]

    def score(run):
        return rms((run - test.y)[SCORED_FROM:]) * spread[1]

    print(f"Test RMSE of ARX 4/4: {score(fit_arx([estimation], 4, 4).simulate(test, FED)):.3f}")
    print(f"Test RMSE of one network: {np.median([score(run) for run in runs]):.3f} (median of {len(runs)})")
    print(f"Test RMSE of their median run: {score(np.median(runs, axis=0)):.3f} (bar 0.45, aim 0.396)")


if __name__ == "__main__":
    main()
