"""Free-run error on the cascaded tanks benchmark (Schoukens et al.), with the model chosen on the estimation record.

Candidates are ranked by cross-validation: every fourth block of that record in turn is left out of the loss, and
a free run never reads it. The best few are fitted to the whole record, and the median of their runs is the answer.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np

from shaftwatch_training.predictors import Loop, Series, Shape, fit_arx, train

FED = 20  # measured levels that set the initial state
SCORED_FROM = 50
FOLDS, BLOCK, FOLD_SEEDS = 4, 64, 3
FINALISTS, FINAL_SEEDS = 3, 7
FIRST_DECAY = 3e-3  # a smooth first fit keeps the free run out of poor minima


def fit(shape, decay, series, seed):
    loop = Loop(free_after=FED)
    smooth = train(shape, [series], seed=seed, loop=loop, max_iterations=25, weight_decay=FIRST_DECAY)
    return train(shape, [series], loop=loop, max_iterations=40, weight_decay=decay, start=smooth)


def cross_validate(shape, decay, record):
    errors, time = [], np.arange(len(record.y))
    for fold in range(FOLDS):
        held = (time // BLOCK % FOLDS == fold) & (time >= FED)
        rest = Series(record.u, record.y, record.weights() * ~held)
        runs = [fit(shape, decay, rest, fold * FOLD_SEEDS + seed).simulate(record, FED) for seed in range(FOLD_SEEDS)]
        errors.append((np.median(runs, axis=0) - record.y)[held])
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
        (Shape(kind, 1, delays, delays, hidden), decay)
        for kind, delays, hidden, decay in product(("jordan", "fcrnn"), (3, 8, 20), (3, 6), (3e-4, 1e-4))
    ]
    scores = {candidate: cross_validate(*candidate, estimation) for candidate in candidates}
    runs = []
    for shape, decay in sorted(scores, key=scores.get)[:FINALISTS]:
        print(
            f"{shape.kind:7}{shape.input_delays:2} delays, {shape.hidden} units, decay {decay:.0e}: "
            f"cross-validated RMSE {scores[shape, decay] * spread[1]:.3f}"
        )
        runs += [fit(shape, decay, estimation, seed).simulate(test, FED) for seed in range(FINAL_SEEDS)]

    def score(run):
        return rms((run - test.y)[SCORED_FROM:]) * spread[1]

    print(f"Test RMSE of ARX 4/4: {score(fit_arx([estimation], 4, 4).simulate(test, FED)):.3f}")
    print(f"Test RMSE of one network: {np.median([score(run) for run in runs]):.3f} (median of {len(runs)})")
    print(f"Test RMSE of their median run: {score(np.median(runs, axis=0)):.3f} (bar 0.45, aim 0.396)")


if __name__ == "__main__":
    main()
