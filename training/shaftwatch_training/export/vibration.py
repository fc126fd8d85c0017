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

    Between two tanh layers everything is linear. So the runtime need only give each step's hidden layer, and every
    surprise is then weights on one vector, [state, 1, hidden layer 1, hidden layer 2 ...].
    Returns that vector, those weights, and the first hidden layer.
    """
    hidden, size = network.shape.hidden, width + 1
    drive, surprise, advance = _one_step(network, width)
    basis = np.eye(size + steps * hidden)
    state, surprises = basis[:size], []
    for step in range(steps):
        joined = np.vstack([state, basis[size + step * hidden :][:hidden]])
        state = advance @ joined
        surprises.append(surprise @ joined)
    known = graph.op("Concat", "state", graph.constant([[1.0]]), axis=1)
    if hidden:
        # A loop, since onnxruntime spends 7 KB on each node: unrolled, 400 channels would take 160 MB more.
        body = Graph("step_")
        layer = body.op("Tanh", body.op("MatMul", "now", body.constant(drive.T)))
        after = body.op("MatMul", body.op("Concat", "now", layer, axis=1), body.constant(advance.T))
        layers = graph.scan(body, known, steps, {"now": [1, size]}, {after: [1, size], layer: [1, hidden]})
        known = graph.op("Concat", known, graph.op("Flatten", layers, axis=0), axis=1)
    if not network.shape.states:
        return known, np.transpose(surprises), ""
    first_layer = graph.op("Gather", known, graph.constant(size + np.arange(hidden), np.int64), axis=1)
    return known, np.transpose(surprises), first_layer


def _one_step(network: Network, width: int) -> tuple[Array, Array, Array]:
    """The tanh layer's drive, as weights on [state, 1]; the surprise and the next [state, 1], on [state, 1, layer]."""
    shape = network.shape
    basis = np.eye(width + 1 + shape.hidden)
    features, taps, states, (one,), layer = np.split(basis, [TREND_FEATURES, width - shape.states, width, width + 1])
    regressors = np.vstack([features[NETWORK_INPUTS:], taps])
    drive = network.tap_weights @ regressors + np.outer(network.hidden_bias, one)
    if shape.states:
        drive += network.state_weights @ states
    surprise = network.linear_weights @ regressors + network.output_bias * one + network.output_weights @ layer
    advance = np.vstack([features, np.vstack([surprise, taps])[:-1], layer[: shape.states], one])
    return drive[:, : width + 1], surprise, advance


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
