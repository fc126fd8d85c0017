"""The networks' two compiled loops. They are scalar and have one signature each, which keeps compiling short.

A row's regressors are z = [1, u[t], u[t-1], ..., y[t-1], y[t-2], ..., previous hidden state], and

    hidden = tanh(layer @ z)        prediction = output @ hidden + linear @ z
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from shaftwatch_training.predictors.series import Array, Indices


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def forward(
    weights: tuple[Array, Array, Array],
    columns: tuple[int, int],
    u: Array,
    y: Array,
    plan: tuple[Indices, Indices, Indices],
    measured: NDArray[np.bool_],
    scratch: Array,
    predictions: Array,
    tape: Array,
) -> None:
    """Fill `predictions`, and `tape` with each row's [z, hidden] unless it is empty.

    `columns` says where the output taps and the state begin in z. `plan` gives each sample's age in its
    series, its number of rows, and how many of those rows read a new input.
    """
    layer_t, output, linear = weights
    ages, depths, known = plan
    first_tap, first_state = columns
    width, units = layer_t.shape
    inputs = u.shape[1]
    trunk, z, hidden = scratch[0], scratch[1], scratch[2]
    row = 0
    for t in range(len(y)):
        for i in range(1, width):
            z[i] = trunk[i] if ages[t] else 0.0
        z[0] = 1.0
        for ahead in range(depths[t]):
            for i in range(first_tap - 1, inputs, -1):
                z[i] = z[i - inputs]
            if ahead < known[t]:
                for i in range(inputs):
                    z[1 + i] = u[t + ahead, i]

            prediction = 0.0
            for j in range(units):
                hidden[j] = 0.0
            for i in range(width):
                value = z[i]
                prediction += linear[i] * value
                for j in range(units):
                    hidden[j] += layer_t[i, j] * value
            for j in range(units):
                hidden[j] = 1.0 - 2.0 / (math.exp(2.0 * hidden[j]) + 1.0)  # tanh, at a third of libm's cost
                prediction += output[j] * hidden[j]
            predictions[row] = prediction
            if len(tape):
                for i in range(width):
                    tape[row, i] = z[i]
                for j in range(units):
                    tape[row, width + j] = hidden[j]
            row += 1

            for i in range(first_state - 1, first_tap - 1, -1):
                z[i] = z[i - 1] if i > first_tap else prediction
            for j in range(width - first_state):
                z[first_state + j] = hidden[j]
            if ahead == 0:
                for i in range(width):
                    trunk[i] = z[i]
                if measured[t] and first_state > first_tap:
                    trunk[first_tap] = y[t]


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def differentiate(
    weights: tuple[Array, Array, Array],
    sources: Indices,
    tape: Array,
    plan: Indices,
    state: Array,
    local: Array,
    jacobian: Array,
) -> None:
    """Fill a block of the Jacobian from its rows of the tape, by carrying derivatives through the recurrence.

    `state[slot]` holds the derivatives, by every weight, of what a row feeds back: the output taps, oldest
    first and ending in the row's own prediction, then the hidden state. `sources` gives their columns in z.
    A row of `plan` gives the slot to read, the slot to write, and how many
    taps are predictions; the others are measured and have no derivative.
    """
    layer, output, linear = weights
    units, width = layer.shape
    size = jacobian.shape[1]
    fed_units = len(local) - 1
    newest = len(sources) - fed_units - 1
    for row in range(len(jacobian)):
        old, new, predicted = state[plan[row, 0]], state[plan[row, 1]], plan[row, 2]

        # `local`: how the prediction and each fed-back unit move with each fed-back value.
        for s in range(len(sources)):
            local[0, s] = linear[sources[s]] if s > newest - predicted else 0.0
        for j in range(units):
            slope = 1.0 - tape[row, width + j] * tape[row, width + j]
            for s in range(len(sources)):
                change = slope * layer[j, sources[s]] if s > newest - predicted else 0.0
                local[0, s] += output[j] * change
                if fed_units:
                    local[1 + j, s] = change
        np.dot(local, old, new[newest:])
        for s in range(newest):
            for p in range(size):
                new[s, p] = old[s + 1, p]

        # Add what each weight does directly in this row.
        for j in range(units):
            slope = 1.0 - tape[row, width + j] * tape[row, width + j]
            for i in range(width):
                new[newest, j * width + i] += output[j] * slope * tape[row, i]
            if fed_units:
                for i in range(width):
                    new[newest + 1 + j, j * width + i] += slope * tape[row, i]
            new[newest, units * width + j] += tape[row, width + j]
        for i in range(size - units * (width + 1)):
            new[newest, units * (width + 1) + i] += tape[row, i]
        for p in range(size):
            jacobian[row, p] = new[newest, p]
