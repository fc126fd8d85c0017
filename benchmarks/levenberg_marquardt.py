"""One Levenberg-Marquardt iteration of a recurrent network of 171 weights, beside pyrenn and beside J'J alone."""

import argparse
import time
from timeit import repeat

import numpy as np
import pyrenn
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from shaftwatch_training.predictors import Loop, Series, Shape, train

SHAPE = Shape("fcrnn", inputs=1, input_delays=2, output_delays=2, hidden=10)
ITERATIONS = 10


def cpu_s(work, runs):
    return min(repeat(work, timer=time.process_time, number=1, repeat=runs))


def pyrenn_iteration_s(series):
    """Its Jacobian and one trial pass: the least that an iteration of its train_LM costs.

    The network is ours in closed loop, with one more weight: pyrenn always links the output to itself too.
    """
    network = pyrenn.CreateNN([1, 10, 1], dIn=[0, 1, 2], dIntern=[1], dOut=[1, 2])
    data, network = pyrenn.prepare_data(series.u.T, series.y, network)
    assert network["N"] == SHAPE.size + 1
    return cpu_s(lambda: (pyrenn.RTRL(network, data), pyrenn.calc_error(network, data)), 1)


def compare(samples):
    random = np.random.default_rng(0)
    u = random.normal(size=samples)
    series = Series(u[:, None], lfilter([0.5], [1, -0.6], np.tanh(2 * u)) + random.normal(0, 0.05, samples))
    ours_s = cpu_s(lambda: train(SHAPE, [series], loop=Loop(free_after=0), max_iterations=ITERATIONS), 5) / ITERATIONS
    jacobian = random.normal(size=(samples, SHAPE.size))
    product_s, peer_s = cpu_s(lambda: jacobian.T @ jacobian, 20), pyrenn_iteration_s(series)
    print(
        f"{samples:6} samples: {ours_s * 1e3:6.2f} ms; pyrenn {peer_s * 1e3:6.0f} ms: {peer_s / ours_s:4.0f}x "
        f"(target 100x); J'J {product_s * 1e3:5.2f} ms: {ours_s / product_s:.2f} of it (target 3 or less)"
    )


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with threadpool_limits(1):
        for samples in 2_000, 20_000:
            compare(samples)


if __name__ == "__main__":
    main()
