"""CPU time until a network reaches one validation error, beside three ways of training it in PyTorch.

Every trainer gets the same network, data and starting weights, and one thread. The data is a batch of short
series, which is PyTorch's best case. Checking the validation error is not timed.
"""

import argparse
import math
import time
from functools import partial
from statistics import median

import numpy as np
import torch
import torch_levenberg_marquardt as tlm
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from shaftwatch_training.predictors import Loop, Series, Shape
from shaftwatch_training.predictors.least_squares import Objective, levenberg_marquardt
from shaftwatch_training.predictors.series import Run
from shaftwatch_training.predictors.trainer import Problem, initial_network

SHAPES = [Shape("jordan", 1, 3, 3, 10), Shape("fcrnn", 1, 2, 2, 10)]  # the paper's two
LENGTH, NOISE = 50, 0.05
TARGET = 1.25 * NOISE**2  # no predictor can do better than the noise


def simulate(count, seed):
    """A second-order plant behind a nonlinear input, driven by noise as well."""
    random = np.random.default_rng(seed)
    u = np.repeat(random.uniform(-1.5, 1.5, (count, LENGTH // 2)), 2, axis=1)
    y = lfilter([1], [1, -0.8, 0.2], 0.4 * np.tanh(2 * u) + 0.2 * u**2 - 0.15 + random.normal(0, NOISE, u.shape))
    return [Series(inputs[:, None], outputs) for inputs, outputs in zip(u, y, strict=True)]


class TorchNetwork(torch.nn.Module):
    def __init__(self, network, fused):
        super().__init__()
        self.recurrent, self.fused = bool(network.shape.states), fused
        self.tap_weights, self.hidden_bias = parameter(network.tap_weights), parameter(network.hidden_bias)
        self.output_weights, self.output_bias = parameter(network.output_weights), parameter(network.output_bias)
        if self.recurrent:
            self.state_weights = parameter(network.state_weights)

    def forward(self, taps):
        if not self.recurrent:
            hidden = torch.tanh(torch.nn.functional.linear(taps, self.tap_weights, self.hidden_bias))
        elif self.fused:  # the operator behind torch.nn.RNN
            weights = [self.tap_weights, self.state_weights, self.hidden_bias, torch.zeros_like(self.hidden_bias)]
            state = torch.zeros(1, len(taps), len(self.hidden_bias))
            hidden, _ = torch.rnn_tanh(taps, state, weights, True, 1, 0.0, True, False, True)
        else:  # which vmap, and so torch-levenberg-marquardt, cannot batch
            states = []
            for drive in torch.nn.functional.linear(taps, self.tap_weights, self.hidden_bias).unbind(1):
                states.append(torch.tanh(drive + states[-1] @ self.state_weights.T if states else drive))
            hidden = torch.stack(states, dim=1)
        return (hidden @ self.output_weights + self.output_bias).unsqueeze(-1)


def parameter(values):
    return torch.nn.Parameter(torch.tensor(values, dtype=torch.float32))


def tensors(network, series):
    shape = network.shape
    taps = network.run(Run(series, Loop()), record=True)[1][:, shape.hidden :][:, 1 : shape.first_state]
    both = torch.tensor(np.column_stack([taps, np.concatenate([one.y for one in series])]), dtype=torch.float32)
    if shape.states:
        both = both.reshape(len(series), LENGTH, -1)
    return both[..., :-1].contiguous(), both[..., -1:].contiguous()


def ours(start, training, validation):
    check = Objective(Problem(start.shape, validation).evaluate)
    yield
    for weights in levenberg_marquardt(Objective(Problem(start.shape, training).evaluate), start.weights):
        yield partial(check, weights)


def peer(make_step, start, training, validation):
    model = TorchNetwork(start, fused=make_step is not torch_lm)
    step, (taps, targets) = make_step(model, *tensors(start, training)), tensors(start, validation)
    yield
    while True:
        step()
        yield lambda: torch.mean((model(taps) - targets) ** 2).item()


def gradient_step(optimiser, model, taps, targets):
    def closure():
        optimiser.zero_grad()
        loss = torch.nn.functional.mse_loss(model(taps), targets)
        loss.backward()
        return loss

    return lambda: optimiser.step(closure)


def adam(model, *data):
    return gradient_step(torch.optim.Adam(model.parameters(), lr=0.03), model, *data)


def lbfgs(model, *data):
    optimiser = torch.optim.LBFGS(model.parameters(), max_iter=10, history_size=20, line_search_fn="strong_wolfe")
    return gradient_step(optimiser, model, *data)


def torch_lm(model, *data):
    module = tlm.training.LevenbergMarquardtModule(model, tlm.loss.MSELoss(), solve_method="cholesky")
    return lambda: module.training_step(*data)


def seconds_to_target(steps, limit_s):
    """`steps` yields once when it is set up, then a way to get the validation error after each step."""
    next(steps)
    spent_s, began_s = 0.0, time.process_time()
    for validation_error in steps:
        spent_s += time.process_time() - began_s
        if validation_error() <= TARGET:
            return spent_s
        if spent_s > limit_s:
            break
        began_s = time.process_time()
    return math.inf


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, default=2.0, help="CPU seconds after which a run is given up")
    limit_s = parser.parse_args().limit
    training, validation = simulate(40, seed=0), simulate(20, seed=1)
    peers = {"Adam": adam, "L-BFGS": lbfgs, "torch-levenberg-marquardt": torch_lm}
    trainers = {"shaftwatch": ours} | {name: partial(peer, make_step) for name, make_step in peers.items()}
    torch.set_num_threads(1)
    for shape in SHAPES:
        starts = [initial_network(shape, training, seed) for seed in range(5)]
        print(f"{shape.kind}, {shape.size} weights, {len(training) * LENGTH} samples, median of {len(starts)} seeds")
        times_s = {}
        for name, trainer in trainers.items():
            seconds_to_target(trainer(starts[0], training, validation), 0)  # compiles and warms up
            times_s[name] = median(seconds_to_target(trainer(one, training, validation), limit_s) for one in starts)
            print(f"  {name:26}{times_s[name] * 1e3:8.1f} ms")
        best_s = min(limit_s, *(times_s[name] for name in peers))
        print(f"  {best_s / times_s['shaftwatch']:.1f}x faster than the best peer (target 10x)")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
