"""One trainer for the three networks, in open or closed loop."""

from collections.abc import Iterator, Sequence

import numpy as np

from shaftwatch_training.compiled import aligned_zeros, round_up
from shaftwatch_training.predictors.kernels import TILE_COLUMNS, TILE_ROWS, differentiate
from shaftwatch_training.predictors.least_squares import BLOCK_ROWS, Evaluation, Method, Objective, Readout, minimise
from shaftwatch_training.predictors.linear import fit_arx
from shaftwatch_training.predictors.network import Network, Shape
from shaftwatch_training.predictors.series import OPEN_LOOP, Array, Indices, Loop, Run, Series

# Slots of derivatives. The open loop alternates between two, a window between two more, and one stays zero.
TRUNK, WINDOW, ZERO = 0, 2, 4


class Problem:
    """A network's errors on some series, and their exact Jacobian, as functions of its weights."""

    def __init__(self, shape: Shape, series: Sequence[Series], loop: Loop = OPEN_LOOP) -> None:
        self.shape, self.run = shape, Run(series, loop)
        time, ahead = self.run.rows()
        self.targets = self.run.y[time + ahead]
        weights = self.run.weight[time + ahead]
        if loop.steps > 1:
            weights[ahead == 0] /= loop.stride  # every sample gives such a row, but each lead should count alike
        if not weights.any():
            raise ValueError("the series hold no sample with a weight above zero")
        self.row_weights = None if (weights == 1).all() else weights
        fed_taps = shape.output_taps if loop.closed else 0
        # An open loop still keeps one row, for the prediction's own derivative. The plan never feeds it back.
        taps = shape.first_output_tap + np.arange(fed_taps)[::-1] if fed_taps else np.zeros(1, dtype=np.int64)
        self._sources = np.concatenate([taps, np.arange(shape.first_state, shape.width)])
        self._plan = _derivative_plan(self.run, time, ahead, fed_taps)

    def evaluate(self, weights: Array) -> Evaluation:
        predictions, tape = Network(self.shape, weights).run(self.run, record=True)
        readout = None
        if not self.run.loop.closed:  # then nothing on the tape depends on the output's weights
            count = self.shape.size - self.shape.hidden * self.shape.width
            readout = Readout(tape[:, :count], lambda refitted: self._jacobian(refitted, tape))
        return Evaluation(predictions - self.targets, lambda: self._jacobian(weights, tape), readout)

    def _jacobian(self, weights: Array, tape: Array) -> Iterator[Array]:
        matrices, size = Network(self.shape, weights).matrices(), self.shape.size
        feedback, fed = (self._sources, self.shape.states), len(self._sources)
        local = np.zeros((round_up(1 + self.shape.states, TILE_ROWS), round_up(fed, TILE_COLUMNS)))
        state = aligned_zeros(ZERO + 1, fed + TILE_COLUMNS, size)  # with spare rows for the last tiles
        buffer = np.empty((BLOCK_ROWS, size))
        for start in range(0, len(tape), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            block = buffer[: len(tape) - start]
            differentiate(matrices, feedback, tape[rows], self._plan[rows], state, local, block)
            yield block


def _derivative_plan(run: Run, time: Indices, ahead: Indices, fed_taps: int) -> Indices:
    """For each row: the slot that it reads, the slot that it writes, and how many of its taps are predictions."""
    age = run.age[time]
    writes = np.where(ahead == 0, TRUNK + time % 2, WINDOW + ahead % 2)
    reads = np.where(ahead > 0, np.roll(writes, 1), np.where(age == 0, ZERO, TRUNK + (time - 1) % 2))
    predicted = ahead if run.loop.free_after is None else age - run.loop.free_after
    return np.column_stack([reads, writes, np.clip(predicted, 0, fed_taps)])


def initial_network(shape: Shape, training: Sequence[Series], seed: int) -> Network:
    """Small random weights. With a linear path, the network starts close to the best ARX model."""
    random = np.random.default_rng(seed)
    layer = random.normal(size=(shape.hidden, shape.width))
    layer[:, : shape.first_state] *= 0.7 / np.sqrt(shape.first_state)
    layer[:, shape.first_state :] *= 0.3 / np.sqrt(max(shape.states, 1))  # a state that fades, so training is stable
    output = random.normal(size=shape.hidden) * (0.01 if shape.linear_path else 0.1)
    linear = np.zeros(1)
    if shape.linear_path:
        linear = fit_arx(training, shape.input_delays, shape.output_taps).network.weights
    return Network(shape, np.concatenate([layer.ravel(), output, linear]))


def train(
    shape: Shape,
    training: Sequence[Series],
    validation: Sequence[Series] = (),
    *,
    seed: int = 0,
    method: Method = "lm",
    loop: Loop = OPEN_LOOP,
    max_iterations: int = 100,
    patience: int = 6,
    weight_decay: float = 0.0,
    huber: float | None = None,
    start: Network | None = None,
) -> Network:
    """Fit a network, stopping early on the validation series if there are any.

    `weight_decay` spares the linear path and the output's bias, so a strong one leaves an ARX model.
    A closed loop trains best from a `start` that was trained in open loop.
    """
    if start is None:
        start = initial_network(shape, training, seed)
    elif start.shape != shape:
        raise ValueError(f"training {shape} cannot start from {start.shape}")

    def objective(series: Sequence[Series], decay: Array | float = 0.0) -> Objective:
        problem = Problem(shape, series, loop)
        return Objective(problem.evaluate, problem.row_weights, decay, huber)

    weights = minimise(
        objective(training, weight_decay * (np.arange(shape.size) < shape.nonlinear_size).astype(np.float64)),
        start.weights,
        objective(validation) if validation else None,
        method=method,
        max_iterations=max_iterations,
        patience=patience,
    )
    return Network(shape, weights)
