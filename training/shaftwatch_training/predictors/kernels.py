"""The networks' compiled loops. They are scalar and have one signature each, which keeps compiling short.

A row's regressors are z = [1, u[t], u[t-1], ..., y[t-1], y[t-2], ..., previous hidden state], and

    hidden = tanh(layer @ z)        prediction = output @ hidden + linear @ z
"""

import math

import numpy as np
from numpy.typing import NDArray

from shaftwatch_training.compiled import kernel
from shaftwatch_training.predictors.series import Array, Indices

TILE_ROWS, TILE_COLUMNS = 2, 4


@kernel(fused=True)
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
    """Fill `predictions`, and `tape` with each row's [hidden, z] unless it is empty.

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
                for j in range(units):
                    tape[row, j] = hidden[j]
                for i in range(width):
                    tape[row, units + i] = z[i]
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


@kernel(fused=True)
def multiply(local: Array, old: Array, new: Array, first: int) -> None:
    """new[first:] = local @ old, in tiles that stay in registers. BLAS is slower on so small a matrix."""
    for pair in range(len(local) // TILE_ROWS):
        j = TILE_ROWS * pair
        upper, lower = new[first + j], new[first + j + 1]
        for group in range(local.shape[1] // TILE_COLUMNS):
            s = TILE_COLUMNS * group
            a0, a1, a2, a3 = local[j, s], local[j, s + 1], local[j, s + 2], local[j, s + 3]
            b0, b1, b2, b3 = local[j + 1, s], local[j + 1, s + 1], local[j + 1, s + 2], local[j + 1, s + 3]
            old0, old1, old2, old3 = old[s], old[s + 1], old[s + 2], old[s + 3]
            for p in range(len(upper)):
                x0, x1, x2, x3 = old0[p], old1[p], old2[p], old3[p]
                upper[p] = (upper[p] if group else 0.0) + a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
                lower[p] = (lower[p] if group else 0.0) + b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3


@kernel(fused=True)
def differentiate(
    weights: tuple[Array, Array, Array],
    feedback: tuple[Indices, int],
    tape: Array,
    plan: Indices,
    state: Array,
    local: Array,
    jacobian: Array,
) -> None:
    """Fill a block of the Jacobian from its rows of the tape, by carrying derivatives through the recurrence.

    `state[slot]` holds the derivatives, by every weight, of what a row feeds back: the output taps, oldest
    first and ending in the row's own prediction, then the hidden state. `feedback` gives their columns in z,
    and how many are hidden units. A row of `plan` gives the slot to read, the slot to write, and how many
    taps are predictions; the others are measured and have no derivative.
    """
    layer, output, linear = weights
    sources, fed_units = feedback
    units, width = layer.shape
    newest = len(sources) - fed_units - 1
    for row in range(len(jacobian)):
        old, new, predicted = state[plan[row, 0]], state[plan[row, 1]], plan[row, 2]
        hidden, z, own = tape[row], tape[row, units:], new[newest]
        for s in range(newest):
            for p in range(len(own)):
                new[s, p] = old[s + 1, p]

        # What the weights do through earlier rows. `local` is how this row moves with each fed-back value.
        if predicted or fed_units:
            for s in range(len(sources)):
                fed, column = 1.0 if s > newest - predicted else 0.0, sources[s]
                total = fed * linear[column]
                for j in range(units):
                    change = fed * (1.0 - hidden[j] * hidden[j]) * layer[j, column]
                    total += output[j] * change
                    if fed_units:
                        local[1 + j, s] = change
                local[0, s] = total
            multiply(local, old, new, newest)
        else:
            for p in range(len(own)):
                own[p] = 0.0

        # What they do in this row. Unsigned indices spare the compiler a check for negative ones.
        for j in range(units):
            slope, first = 1.0 - hidden[j] * hidden[j], np.uint64(j * width)
            gain = output[j] * slope
            for i in range(width):
                own[first + np.uint64(i)] += gain * z[i]
            if fed_units:
                unit = new[newest + 1 + j]
                for i in range(width):
                    unit[first + np.uint64(i)] += slope * z[i]
            own[units * width + j] += hidden[j]
        for i in range(jacobian.shape[1] - units * (width + 1)):
            own[units * (width + 1) + i] += z[i]
        for p in range(jacobian.shape[1]):
            jacobian[row, p] = own[p]
