"""A channel's forecasters as one ONNX graph, which gives the whole horizon in one call."""

import numpy as np

from shaftwatch.models.vibration import TREND_FEATURES, VibrationModel
from shaftwatch.monitor.vibration.trend import BASE, MEANS, NETWORK_INPUTS, SCALE
from shaftwatch_training.export.graph import Graph, require_agreement
from shaftwatch_training.predictors import Network
from shaftwatch_training.vibration.normal import Array
from shaftwatch_training.vibration.selection import MOST_CHANGE, MOST_ROLLED, forecast_excess
from shaftwatch_training.vibration.track import Followed, excess_path

CHECKED_STEPS = 200


def forecaster_graph(network: Network, simple: Array, centre_forecast: Array, ahead: list[int]) -> bytes:
    """The input is [trend features, output taps, states]. The output is each simple forecaster's moments, then
    the network's, then its next states.
    """
    graph, shape = Graph(), network.shape
    width = TREND_FEATURES + shape.output_taps + shape.states
    known, surprises, first_states = _roll_out(graph, network, width, min(ahead[-1], MOST_ROLLED))
    path = excess_path(surprises)[:, np.minimum(ahead, surprises.shape[1]) - 1]

    def linear(source: str, weights: Array) -> str:
        return graph.op("MatMul", source, graph.constant(weights))

    change = graph.op("Mul", linear(known, path), linear("state", np.eye(width)[:, [SCALE]]))
    change = graph.op("Clip", change, graph.constant(-MOST_CHANGE), graph.constant(MOST_CHANGE))
    starts = np.vstack([*simple, centre_forecast + np.eye(TREND_FEATURES)[MEANS + BASE]]).T
    starts = np.pad(starts, ((0, width - TREND_FEATURES), (0, 0)))
    into_last = np.eye(starts.shape[1])[-len(ahead) :]
    forecasts = graph.op("Gemm", change, graph.constant(into_last), linear("state", starts))
    graph.op("Concat", forecasts, *([first_states] if shape.states else []), axis=1, out="forecasts")
    return graph.serialize("forecaster", {"state": [1, width]}, {"forecasts": [1, starts.shape[1] + shape.states]})


def _roll_out(graph: Graph, network: Network, width: int, steps: int) -> tuple[str, Array, str]:
    """Run the network in closed loop with its inputs held.

    Between two tanh layers everything is linear. So each quantity is kept here as weights on one growing vector,
    [state, 1, hidden layer 1, hidden layer 2 ...], and a step costs the runtime one product, a tanh and a join.
    Returns that vector, each step's surprise as weights on it, and the first hidden layer.
    """
    shape = network.shape
    basis = np.eye(width + 1 + steps * shape.hidden)
    inputs, taps = basis[NETWORK_INPUTS:TREND_FEATURES], basis[TREND_FEATURES:][: shape.output_taps]
    states, one = basis[width - shape.states : width], basis[width]
    known, size = graph.op("Concat", "state", graph.constant([[1.0]]), axis=1), width + 1
    surprises, layers = [], []
    for _ in range(steps):
        regressors = np.vstack([inputs, taps])
        surprise = network.linear_weights @ regressors + network.output_bias * one
        if shape.hidden:
            drive = network.tap_weights @ regressors + np.outer(network.hidden_bias, one)
            if shape.states:
                drive += network.state_weights @ states
            layers.append(graph.op("Tanh", graph.op("MatMul", known, graph.constant(drive[:, :size].T))))
            known, states = graph.op("Concat", known, layers[-1], axis=1), basis[size : size + shape.hidden]
            size += shape.hidden
            surprise += network.output_weights @ states
        surprises.append(surprise)
        taps = np.vstack([surprise, taps[:-1]])
    return known, np.transpose(surprises), layers[0] if layers else ""


def check_forecaster(model: VibrationModel, network: Network, centre_forecast: Array, followed: Followed) -> None:
    """Step through history in onnxruntime, as the gateway will, beside the trained network."""
    spec, moments = model.spec, len(model.spec.ahead)
    rolled = min(spec.horizon, MOST_ROLLED)
    trained = forecast_excess(network, followed, rolled)[:CHECKED_STEPS, np.minimum(spec.ahead, rolled) - 1]
    trained += followed.features[: len(trained)] @ centre_forecast.T
    # The trained network's first row has no step before it, which leaves a state that the gateway starts without.
    states = np.tanh(network.hidden_bias)[: spec.states]
    taps, exported = np.zeros(spec.output_taps), []
    for features, surprise in zip(followed.features[: len(trained)], followed.surprise, strict=False):
        taps = np.append(surprise, taps[:-1])
        result = model.run(np.concatenate([features, taps, states])[None].astype(np.float32))
        forecasts, states = np.split(result, [len(result) - spec.states])
        exported.append(forecasts[-moments:])
    require_agreement("network", exported, trained)
