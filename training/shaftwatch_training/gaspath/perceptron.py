"""The back-propagation network: one tanh layer, and an output for each class."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import optimize, special

from shaftwatch_training.gaspath.engine.gas import Array
from shaftwatch_training.gaspath.scoring import Labels
from shaftwatch_training.predictors.least_squares import BLOCK_ROWS, Evaluation, Objective, minimise

# Levenberg-Marquardt's step costs the square of the number of weights. It suits 6-12-9 (201) but not 98-25-8 (2,683).
MOST_WEIGHTS_FOR_MARQUARDT = 500
MARQUARDT_STEPS, EPOCHS = 15, 200
DECAY = 1e-7
WIDE_DECAY = 1e-3  # with 98 noisy inputs, it is this that keeps the network from learning the noise


@dataclass(frozen=True)
class Perceptron:
    centre: Array
    scale: Array
    first: Array  # (inputs + 1, hidden); the last row of each layer is its bias
    second: Array  # (hidden + 1, classes)

    def __call__(self, patterns: Array) -> Array:
        return _forward(_with_bias((patterns - self.centre) / self.scale), self.first, self.second)[1]


def train_perceptron(patterns: Array, labels: Labels, hidden: int, random: np.random.Generator) -> Perceptron:
    centre, scale = patterns.mean(axis=0), np.full(patterns.shape[1], patterns.std(axis=0).mean())
    inputs, targets = _with_bias((patterns - centre) / scale), np.eye(labels.max() + 1)[labels]
    first = random.normal(0, 0.5 / np.sqrt(inputs.shape[1]), (inputs.shape[1], hidden))
    start = np.concatenate([first.ravel(), random.normal(0, 0.1, (hidden + 1) * targets.shape[1])])
    if len(start) <= MOST_WEIGHTS_FOR_MARQUARDT:
        objective = Objective(partial(_squared_error, inputs, targets), decay=DECAY)
        weights = minimise(objective, start, max_iterations=MARQUARDT_STEPS)
    else:
        loss = partial(_cross_entropy, inputs, targets)
        weights = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": EPOCHS}).x
    return Perceptron(centre, scale, *_layers(weights, inputs, targets))


def _with_bias(values: Array) -> Array:
    return np.column_stack([values, np.ones(len(values))])


def _layers(weights: Array, inputs: Array, targets: Array) -> tuple[Array, Array]:
    width, classes = inputs.shape[1], targets.shape[1]
    hidden = (len(weights) - classes) // (width + classes)
    return weights[: width * hidden].reshape(width, hidden), weights[width * hidden :].reshape(hidden + 1, classes)


def _forward(inputs: Array, first: Array, second: Array) -> tuple[Array, Array]:
    hidden = _with_bias(np.tanh(inputs @ first))
    return hidden, special.softmax(hidden @ second, axis=1)


def _squared_error(inputs: Array, targets: Array, weights: Array) -> Evaluation:
    first, second = _layers(weights, inputs, targets)
    hidden, outputs = _forward(inputs, first, second)
    classes = targets.shape[1]

    def jacobian() -> Iterator[Array]:
        size = 4 * BLOCK_ROWS // classes
        for start in range(0, len(inputs), size):
            x, h, y = (values[start : start + size] for values in (inputs, hidden, outputs))
            by_output = y[:, :, None] * (np.eye(classes) - y[:, None, :])
            by_hidden = by_output @ second[:-1].T * (1 - h[:, None, :-1] ** 2)
            layers = np.einsum("ni,nkj->nkij", x, by_hidden), np.einsum("ni,nkj->nkij", h, by_output)
            yield np.hstack([layer.reshape(y.size, -1) for layer in layers])

    return Evaluation((outputs - targets).ravel(), jacobian)


def _cross_entropy(inputs: Array, targets: Array, weights: Array) -> tuple[float, Array]:
    first, second = _layers(weights, inputs, targets)
    hidden, outputs = _forward(inputs, first, second)
    by_output = (outputs - targets) / len(inputs)
    by_hidden = by_output @ second[:-1].T * (1 - hidden[:, :-1] ** 2)
    gradient = np.concatenate([(inputs.T @ by_hidden).ravel(), (hidden.T @ by_output).ravel()])
    loss = -np.log((outputs * targets).sum(axis=1) + 1e-300).mean()
    return float(loss + WIDE_DECAY * weights @ weights), gradient + 2 * WIDE_DECAY * weights
