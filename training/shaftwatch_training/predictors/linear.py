"""The linear baselines: FIR, ARX and ARMAX."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from shaftwatch_training.predictors.least_squares import Evaluation, Objective, minimise
from shaftwatch_training.predictors.network import Network, Shape
from shaftwatch_training.predictors.series import OPEN_LOOP, Array, Run, Series, delayed

RIDGE = 1e-8  # keeps constant and repeated inputs solvable
LARGEST_NOISE_ROOT = 0.98  # beyond 1, the errors would grow without bound


@dataclass(frozen=True, eq=False)
class Linear:
    """A network with no tanh layer, plus a moving average of its own past errors."""

    network: Network
    noise_weights: Array = field(default_factory=lambda: np.zeros(0))  # of e[t-1], e[t-2], ...

    def innovations(self, series: Series) -> Array:
        """e[t]: the part of y[t] that nothing earlier explains."""
        return _whiten(series.y - self.network.predict(series), self.noise_weights)

    def predict(self, series: Series) -> Array:
        return self.forecast(series, 1)[:, 0]

    def simulate(self, series: Series, free_after: int = 0) -> Array:
        return self.network.simulate(series, free_after)

    def forecast(self, series: Series, steps: int, hold_inputs: bool = True) -> Array:
        """As `Network.forecast`. Errors that are yet to come count as zero."""
        past_errors = delayed(self.innovations(series), range(1, len(self.noise_weights) + 1))
        return self.network.forecast(series, steps, hold_inputs) + past_errors @ self._noise_response(steps)

    def _noise_response(self, steps: int) -> Array:
        """[j, k]: what e[t-1-j] adds to the forecast of y[t+k], directly and through the output taps."""
        order = len(self.noise_weights)
        feedback = self.network.linear_weights[self.network.shape.input_taps :]
        response = np.zeros((order, steps))
        for k in range(steps):
            response[: max(order - k, 0), k] = self.noise_weights[k:]
            for delay, weight in enumerate(feedback[:k], start=1):
                response[:, k] += weight * response[:, k - delay]
        return response


def fit_fir(training: Sequence[Series], input_delays: int) -> Linear:
    return fit_arx(training, input_delays, 0)


def fit_arx(training: Sequence[Series], input_delays: int, output_delays: int) -> Linear:
    shape = Shape("jordan", training[0].u.shape[1], input_delays, output_delays, hidden=0, linear_path=True)
    return Linear(Network(shape, _regress(shape, training)))


def fit_armax(training: Sequence[Series], input_delays: int, output_delays: int, noise_delays: int) -> Linear:
    """Minimise the prediction errors, starting from the ARX model, so the fit is never worse than that."""
    start = fit_arx(training, input_delays, output_delays).network
    shape, lags = start.shape, range(1, noise_delays + 1)
    taps = [_taps(one, shape) for one in training]
    row_weights = np.concatenate([one.weights() for one in training])

    def evaluate(weights: Array) -> Evaluation:
        linear, noise = weights[: shape.size], weights[shape.size :]
        if np.abs(np.roots([1.0, *noise])).max(initial=0) > LARGEST_NOISE_ROOT:
            return Evaluation(np.full(len(row_weights), np.inf), list)
        errors = [_whiten(one.y - x @ linear, noise) for one, x in zip(training, taps, strict=True)]
        regressors = (np.hstack([x, delayed(e, lags)]) for x, e in zip(taps, errors, strict=True))
        return Evaluation(-np.concatenate(errors), lambda: (_whiten(x, noise) for x in regressors))

    weights = minimise(Objective(evaluate, row_weights), np.pad(start.weights, (0, noise_delays)))
    return Linear(Network(shape, weights[: shape.size]), weights[shape.size :])


def _whiten(values: Array, noise_weights: Array) -> Array:
    """Undo the moving average along the time axis."""
    if not len(noise_weights):
        return values
    from scipy.signal import lfilter  # slow to import, and only ARMAX needs it

    return np.asarray(lfilter([1.0], [1.0, *noise_weights], values, axis=0))


def _taps(series: Series, shape: Shape) -> Array:
    return Network(shape, np.zeros(shape.size)).run(Run([series], OPEN_LOOP), record=True)[1]


def _regress(shape: Shape, training: Sequence[Series]) -> Array:
    x = np.vstack([_taps(one, shape) for one in training])
    weight = np.concatenate([one.weights() for one in training])
    if not weight.any():
        raise ValueError("the series hold no sample with a weight above zero")
    weighted = x.T * (weight / weight.sum())
    y = np.concatenate([one.y for one in training])
    return np.asarray(np.linalg.solve(weighted @ x + RIDGE * np.eye(x.shape[1]), weighted @ y), dtype=np.float64)
