"""The linear baselines: FIR, ARX and ARMAX."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from shaftwatch_training.predictors.network import Network, Shape
from shaftwatch_training.predictors.series import OPEN_LOOP, Array, Run, Series, delayed

RIDGE = 1e-8  # keeps constant and repeated inputs solvable
ARMAX_PASSES = 10
LARGEST_NOISE_ROOT = 0.98


@dataclass(frozen=True, eq=False)
class Linear:
    """A network with no tanh layer, plus a moving average of its own past errors."""

    network: Network
    noise_weights: Array = field(default_factory=lambda: np.zeros(0))  # of e[t-1], e[t-2], ...

    def innovations(self, series: Series) -> Array:
        """e[t]: the part of y[t] that nothing earlier explains."""
        errors = series.y - self.network.predict(series)
        if not len(self.noise_weights):
            return errors
        from scipy.signal import lfilter  # slow to import, and only ARMAX needs it

        return np.asarray(lfilter([1.0], [1.0, *self.noise_weights], errors))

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
    return Linear(Network(shape, _regress([_taps(one, shape) for one in training], training)))


def fit_armax(training: Sequence[Series], input_delays: int, output_delays: int, noise_delays: int) -> Linear:
    """Extended least squares: regress on the previous pass's errors, beginning with those of a long ARX model."""
    model = fit_arx(training, input_delays, output_delays + 4 * noise_delays)
    shape = Shape("jordan", training[0].u.shape[1], input_delays, output_delays, hidden=0, linear_path=True)
    lags = range(1, noise_delays + 1)
    for _ in range(ARMAX_PASSES):
        regressors = [np.hstack([_taps(one, shape), delayed(model.innovations(one), lags)]) for one in training]
        weights = _regress(regressors, training)
        model = Linear(Network(shape, weights[: shape.size]), _invertible(weights[shape.size :]))
    return model


def _invertible(noise_weights: Array) -> Array:
    """Draw the noise polynomial's roots inside the unit circle, or the errors would grow without bound."""
    largest = np.abs(np.roots([1.0, *noise_weights])).max(initial=LARGEST_NOISE_ROOT)
    return np.asarray(noise_weights * (LARGEST_NOISE_ROOT / largest) ** np.arange(1, len(noise_weights) + 1))


def _taps(series: Series, shape: Shape) -> Array:
    return Network(shape, np.zeros(shape.size)).run(Run([series], OPEN_LOOP), record=True)[1]


def _regress(regressors: Sequence[Array], training: Sequence[Series]) -> Array:
    x = np.vstack(regressors)
    weight = np.concatenate([one.weights() for one in training])
    if not weight.any():
        raise ValueError("the series hold no sample with a weight above zero")
    weighted = x.T * (weight / weight.sum())
    y = np.concatenate([one.y for one in training])
    return np.asarray(np.linalg.solve(weighted @ x + RIDGE * np.eye(x.shape[1]), weighted @ y), dtype=np.float64)
