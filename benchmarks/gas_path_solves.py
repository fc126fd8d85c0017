"""Times the nonlinear engine model on the 9,000 faulty engines of one statistical test."""

import argparse
import time

import numpy as np

from shaftwatch_training.gaspath.engine.cycle import FAULTS
from shaftwatch_training.gaspath.engine.matching import Engine
from shaftwatch_training.gaspath.engine.sheet import REFERENCE

SOLVES, TARGET_S = 9000, 2.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    engine, random = Engine(REFERENCE), np.random.default_rng(0)
    severities = np.eye(len(FAULTS))[np.arange(SOLVES) % len(FAULTS)] * random.uniform(0, 0.05, (SOLVES, 1))
    loads = {"speed": random.uniform(0.85, 1, SOLVES), "fuel": random.uniform(0.4, 1, SOLVES)}
    print(f"{SOLVES:,} solves   median s  target s")
    for held, load in loads.items():
        conditions = {held: load * engine.rated[held], "ambient_temperature": random.uniform(260, 310, SOLVES)}
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            engine.steady(conditions, severities)
            times.append(time.perf_counter() - start)
        print(f"{held + ' held':<12} {np.median(times):>10.3f} {TARGET_S:>9.1f}")


if __name__ == "__main__":
    main()
