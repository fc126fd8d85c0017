"""Jordan, Elman and fully connected recurrent networks: one tanh layer that differs only in its feedback."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from shaftwatch_training.predictors.kernels import forward
from shaftwatch_training.predictors.series import OPEN_LOOP, Array, Loop, Run, Series

Kind = Literal["jordan", "elman", "fcrnn"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Shape:
    """Jordan feeds back the output, Elman the hidden layer, and the fully connected network both."""

    kind: Kind
    inputs: int
    input_delays: int  # u[t] is read, and so many earlier samples
    output_delays: int
    hidden: int
    linear_path: bool = False  # around the tanh layer, so the output does not saturate outside the training range

    def __post_init__(self) -> None:
        if self.kind not in KINDS or min(self.inputs, self.input_delays, self.output_delays, self.hidden) < 0:
            raise ValueError(f"{self} needs a kind among {KINDS} and no negative size")

    @property
    def input_taps(self) -> int:
        return self.inputs * (self.input_delays + 1)

    @property
    def output_taps(self) -> int:
        """An Elman network has no output delay line: it sees the last value alone."""
        return min(self.output_delays, 1) if self.kind == "elman" else self.output_delays

    @property
    def states(self) -> int:
        return 0 if self.kind == "jordan" else self.hidden

    @property
    def first_output_tap(self) -> int:
        """Its place in a unit's regressors: [1, input taps, output taps, states]."""
        return 1 + self.input_taps

    @property
    def first_state(self) -> int:
        return self.first_output_tap + self.output_taps

    @property
    def width(self) -> int:
        return self.first_state + self.states

    @property
    def nonlinear_size(self) -> int:
        """The number of weights into and out of the tanh layer. The output's bias and the linear path follow."""
        return self.hidden * (self.width + 1)

    @property
    def size(self) -> int:
        return self.nonlinear_size + (self.first_state if self.linear_path else 1)


@dataclass(frozen=True, eq=False)
class Network:
    """With x = [u[t], u[t-1], ..., y[t-1], y[t-2], ...]:

    h[t] = tanh(tap_weights @ x + state_weights @ h[t-1] + hidden_bias)
    y[t] = output_weights @ h[t] + linear_weights @ x + output_bias
    """

    shape: Shape
    weights: Array

    def __post_init__(self) -> None:
        if self.weights.shape != (self.shape.size,):
            raise ValueError(f"{self.shape} has {self.shape.size} weights, not {self.weights.shape}")

    def matrices(self) -> tuple[Array, Array, Array]:
        """The tanh layer [hidden, width], the output [hidden] and the linear path [width], as the kernels read them."""
        shape, weights = self.shape, np.array(self.weights, dtype=np.float64)
        layer_size = shape.hidden * shape.width
        linear = np.zeros(shape.width)
        linear[: shape.size - shape.nonlinear_size] = weights[shape.nonlinear_size :]
        layer = weights[:layer_size].reshape(shape.hidden, shape.width)
        return layer, weights[layer_size : shape.nonlinear_size], linear

    @property
    def hidden_bias(self) -> Array:
        return self.matrices()[0][:, 0]

    @property
    def tap_weights(self) -> Array:
        return self.matrices()[0][:, 1 : self.shape.first_state]

    @property
    def state_weights(self) -> Array:
        """[hidden, hidden], and all zero in a Jordan network."""
        if not self.shape.states:
            return np.zeros((self.shape.hidden, self.shape.hidden))
        return self.matrices()[0][:, self.shape.first_state :]

    @property
    def output_weights(self) -> Array:
        return self.matrices()[1]

    @property
    def linear_weights(self) -> Array:
        """All zero without a linear path."""
        return self.matrices()[2][1 : self.shape.first_state]

    @property
    def output_bias(self) -> float:
        return float(self.weights[self.shape.nonlinear_size])

    def predict(self, series: Series) -> Array:
        """Open loop: each y[t] from the measured values before it."""
        return self.run(Run([series], OPEN_LOOP))[0]

    def simulate(self, series: Series, free_after: int = 0) -> Array:
        """Free run: from the inputs alone, once the first `free_after` measured values have been fed."""
        return self.run(Run([series], Loop(free_after=free_after)))[0]

    def forecast(self, series: Series, steps: int, hold_inputs: bool = True) -> Array:
        """[t, k] predicts y[t + k] in closed loop from y[..t-1] and u[..t], or u[..t+k] if inputs are not held."""
        run = Run([series], Loop(steps=steps, hold_inputs=hold_inputs))
        run.depth = np.full(len(series.y), steps)  # also past the end, where the last input is held
        return self.run(run)[0].reshape(-1, steps)

    def run(self, run: Run, record: bool = False) -> tuple[Array, Array]:
        """Each row's prediction and, if recorded, its hidden state and regressors."""
        shape = self.shape
        if run.u.shape[1] != shape.inputs:
            raise ValueError(f"the network reads {shape.inputs} inputs, but the series has {run.u.shape[1]}")
        layer, output, linear = self.matrices()
        predictions = np.empty(run.depth.sum())
        tape = np.empty((len(predictions) if record else 0, shape.width + shape.hidden))
        known = np.ones_like(run.remaining) if run.loop.hold_inputs else run.remaining
        forward(
            (layer.T.copy(), output, linear),
            (shape.first_output_tap, shape.first_state),
            run.u,
            run.y,
            (run.age, run.depth, known),
            run.measured,
            np.zeros((3, tape.shape[1])),
            predictions,
            tape,
        )
        return predictions, tape
