"""Blends the model's forecasters by their recent error, and sizes the band by the blend's own."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from shaftwatch.models.vibration import Calibration, VibrationModel
from shaftwatch.monitor.vibration.trend import CENTRE, LAST, Trend

Array = NDArray[np.float64]

# Two memories of squared error: the short one follows a failing machine, the long one keeps a quiet one steady.
MEMORY_RATES = np.array([0.04, 0.004])[:, None, None]
SHARPNESS = np.array([5.0, 10.0])  # a forecaster's weight falls with these powers of its two errors
ERROR_RATE = 0.03
# The share of outcomes that each edge of the 90 % band aims to leave outside. The rest of its 5 % is kept for
# the onset of a fault, which no band sees coming.
TAIL = 0.042
EDGE_RATE, LEAST_EDGE, MOST_EDGE = 0.04, 1.0, 6.0
QUICK_STEPS = 30  # the rates hold in full up to this far ahead
SIDES = np.array([[-1.0], [1.0]])
TINY = 1e-10


class Forecaster:
    """Every array has a column for each moment of the forecast. Values are log(vibration + offset)."""

    def __init__(self, model: VibrationModel) -> None:
        spec, calibration = model.spec, model.spec.calibration
        self._model, self._ahead, self._moments = model, np.array(spec.ahead), np.arange(len(spec.ahead))
        self._count = len(calibration.losses)
        self._losses = np.array([calibration.losses] * 2)
        self._errors, self._edges = np.array(calibration.errors), np.array(calibration.edges)
        self._usual_errors = np.maximum(self._errors - spec.noise, 0.0)  # the part that is not one step's noise
        self._reach = np.sqrt(self._ahead / spec.horizon)
        # Errors far ahead stay alike for many steps, so they are learnt from more slowly.
        slowing = np.minimum(QUICK_STEPS / self._ahead, 1.0)
        self._memory_rates, self._error_rate = MEMORY_RATES * slowing, ERROR_RATE * slowing
        self._edge_rate = EDGE_RATE * slowing
        self._taps = deque([0.0] * spec.output_taps, maxlen=spec.output_taps)
        self._states = [0.0] * spec.states
        # What was said about each coming step: the forecasters, then the median and the band's two edges.
        self._said = np.zeros((spec.horizon, self._count + 3, len(spec.ahead)))
        self._now = np.zeros(self._said.shape[1:])
        self._step = 0

    def step(self, trend: Trend) -> Array:
        """Score what was said about this step, then return the median, low and high from here."""
        self._taps.appendleft(trend.surprise)
        result = self._model.run(np.array([[*trend.features, *self._taps, *self._states]], np.float32))
        size = self._count * len(self._ahead)
        self._states = result[size:].tolist()
        outcome = trend.features[LAST] + trend.features[CENTRE]
        if self._step:
            self._score(self._said[self._step % len(self._said)] - outcome)
        forecasts, said = self._now[: self._count], self._now[self._count :]
        forecasts[:] = result[:size].reshape(forecasts.shape)
        penalty = (SHARPNESS @ np.log(self._losses).reshape(2, -1)).reshape(forecasts.shape)
        weights = np.exp(np.minimum.reduce(penalty) - penalty)
        said[0] = np.add.reduce(weights * forecasts) / np.add.reduce(weights)
        # Errors at the horizon are known only a horizon late, so roughness and the present rise widen the band too.
        expected = 0.5 * self._errors + 0.4 * (self._usual_errors + trend.scale)
        expected += (0.3 * abs(trend.level - trend.past)) * self._reach
        said[1:] = said[0] + SIDES * self._edges * expected
        if not self._step:
            self._said[:] = self._now
        self._said[(self._step + self._ahead) % len(self._said), :, self._moments] = self._now.T
        self._step += 1
        return said

    def calibration(self) -> Calibration:
        """What has been learnt so far, for another forecaster to start from."""
        low, high = self._edges.tolist()
        return Calibration(self._losses[1].tolist(), (self._errors + TINY).tolist(), (low, high))

    def _score(self, errors: Array) -> None:
        self._losses += self._memory_rates * (errors[: self._count] ** 2 + TINY - self._losses)
        self._errors += self._error_rate * (np.abs(errors[self._count]) - self._errors)
        # An edge steps out when it is passed and creeps in otherwise, so it settles where TAIL of outcomes pass it.
        self._edges += self._edge_rate * ((SIDES * errors[self._count + 1 :] < 0) - TAIL)
        np.minimum(np.maximum(self._edges, LEAST_EDGE), MOST_EDGE, out=self._edges)
