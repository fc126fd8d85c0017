import numpy as np
import pytest
from scipy.signal import lfilter

from shaftwatch_training.predictors import KINDS, Loop, Network, Series, Shape, fit_armax, fit_arx, fit_fir, train
from shaftwatch_training.predictors.least_squares import Objective
from shaftwatch_training.predictors.trainer import Problem

LOOPS = [Loop(), Loop(free_after=0), Loop(free_after=5), Loop(steps=5), Loop(steps=4, stride=3, hold_inputs=False)]


def noise(length, inputs=2, seed=0):
    random = np.random.default_rng(seed)
    return Series(random.normal(size=(length, inputs)), random.normal(size=length), random.integers(0, 3, length) / 2)


def random_network(shape):
    return Network(shape, np.random.default_rng(1).normal(size=shape.size) * 0.25)


def plant(length, seed):
    random = np.random.default_rng(seed)
    u = np.repeat(random.normal(size=length // 4), 4)
    y = lfilter([0.5], [1, -0.6], np.tanh(2 * u) + 0.3 * u**2)
    return Series(u[:, None], y + 0.02 * random.normal(size=length))


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def by_the_equations(network, u, y):
    """The prediction after each of y, then on the network's own, written from the named matrices."""
    shape, y, state, predictions = network.shape, list(y), np.zeros(network.shape.hidden), []
    for t in range(len(u)):
        inputs = [u[t - d] if t >= d else np.zeros(shape.inputs) for d in range(shape.input_delays + 1)]
        x = np.concatenate([*inputs, [y[t - d] if t >= d else 0 for d in range(1, shape.output_taps + 1)]])
        state = np.tanh(network.tap_weights @ x + network.state_weights @ state + network.hidden_bias)
        predictions.append(network.output_weights @ state + network.linear_weights @ x + network.output_bias)
        if t >= len(y):
            y.append(predictions[-1])
    return np.array(predictions)


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("output_delays", "linear_path"), [(3, True), (2, False), (0, True)])
def test_jacobian_agrees_with_finite_differences(kind, loop, output_delays, linear_path):
    shape = Shape(kind, 2, 1, output_delays, 3, linear_path)
    problem = Problem(shape, [noise(270), noise(1, seed=1), noise(30, seed=2)], loop)
    weights = random_network(shape).weights

    exact = np.vstack([block.copy() for block in problem.evaluate(weights).jacobian()])

    nudges = 1e-6 * np.eye(shape.size)
    numeric = [(problem.evaluate(weights + d).errors - problem.evaluate(weights - d).errors) / 2e-6 for d in nudges]
    np.testing.assert_allclose(exact, np.transpose(numeric), atol=1e-7, rtol=1e-6)


def test_gradient_includes_weights_decay_and_the_robust_loss():
    shape = Shape("fcrnn", 2, 1, 2, 3, True)
    problem, weights = Problem(shape, [noise(300)], Loop(steps=3)), random_network(shape).weights
    objective = Objective(problem.evaluate, problem.row_weights, decay=0.01, huber=0.5)

    half_gradient, _ = objective.linearise(weights, problem.evaluate(weights))

    numeric = [(objective(weights + d) - objective(weights - d)) / 2e-6 for d in 1e-6 * np.eye(shape.size)]
    np.testing.assert_allclose(2 * half_gradient, numeric, atol=1e-7)


@pytest.mark.parametrize("linear_path", [False, True])
def test_solving_for_the_readout_equals_a_new_pass_at_its_minimum(linear_path):
    shape = Shape("fcrnn", 2, 1, 2, 3, linear_path)
    problem, start = Problem(shape, [noise(200)]), random_network(shape).weights
    objective = Objective(problem.evaluate, problem.row_weights, decay=0.01)

    weights, solved = objective.solve_readout(start, problem.evaluate(start), damping=0)

    fresh = problem.evaluate(weights)
    np.testing.assert_allclose(solved.errors, fresh.errors)
    np.testing.assert_allclose(next(solved.jacobian()), next(fresh.jacobian()))
    np.testing.assert_allclose(objective.linearise(weights, fresh)[0][shape.hidden * shape.width :], 0, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_every_way_of_running_follows_the_equations(kind):
    network, series = random_network(Shape(kind, 2, 2, 3, 4, True)), noise(20)
    u, y = series.u, series.y
    held = np.vstack([u[:11], u[[10] * 3]])

    np.testing.assert_allclose(network.predict(series), by_the_equations(network, u, y))
    np.testing.assert_allclose(network.simulate(series, 4), by_the_equations(network, u, y[:4]))
    np.testing.assert_allclose(network.forecast(series, 4)[10], by_the_equations(network, held, y[:10])[10:])
    np.testing.assert_allclose(network.forecast(series, 4, False)[10], by_the_equations(network, u, y[:10])[10:14])


def test_a_forecast_sees_no_later_sample():
    series, other = noise(60), noise(60, seed=5)
    changed = Series(np.vstack([series.u[:31], other.u[31:]]), np.concatenate([series.y[:30], other.y[30:]]))

    for model in random_network(Shape("fcrnn", 2, 2, 2, 4, True)), fit_armax([series], 1, 2, 2):
        np.testing.assert_array_equal(model.forecast(series, 6)[:31], model.forecast(changed, 6)[:31])


@pytest.mark.parametrize("kind", KINDS)
def test_networks_learn_what_a_linear_model_cannot(kind):
    training, test = [plant(600, 0)], plant(400, 2)

    network = train(Shape(kind, 1, 1, 2, 5), training, [plant(200, 1)])

    assert rms(network.predict(test) - test.y) < 0.3 * rms(fit_arx(training, 1, 2).predict(test) - test.y)


@pytest.mark.parametrize("method", ["lm-tenfold", "backprop"])
def test_the_other_methods_learn_too(method):
    series = plant(400, 0)

    network = train(Shape("fcrnn", 1, 1, 2, 5), [series], method=method, max_iterations=200)

    assert rms(network.predict(series) - series.y) < 0.15 * series.y.std()


def test_closed_loop_training_improves_the_free_run():
    clean = plant(800, 0)
    series = Series(clean.u, clean.y + np.random.default_rng(0).normal(0, 0.4, 800))
    shape = Shape("jordan", 1, 0, 1, 3)
    opened = train(shape, [series])

    closed = train(shape, [series], loop=Loop(free_after=0), start=opened)

    assert rms(closed.simulate(series) - clean.y) < 0.8 * rms(opened.simulate(series) - clean.y)


def test_early_stopping_keeps_a_network_from_learning_noise():
    shape, training, validation, test = Shape("jordan", 2, 2, 2, 10), noise(80), noise(80, seed=1), noise(300, seed=2)

    stopped, unchecked = train(shape, [training], [validation]), train(shape, [training])

    assert rms(stopped.predict(test) - test.y) < 1.1 < rms(unchecked.predict(test) - test.y)


def test_robust_loss_and_zero_weights_both_ignore_spikes():
    u = np.random.default_rng(0).normal(size=(400, 1))
    spikes = np.arange(400) % 20 == 0
    series, shape = Series(u, u[:, 0] + 20 * spikes), Shape("jordan", 1, 0, 0, 1, True)

    def error(network):
        return rms(network.predict(series) - u[:, 0])

    assert error(train(shape, [series])) > 0.5
    assert error(train(shape, [series], huber=0.1)) < 0.05
    assert error(train(shape, [Series(u, series.y, 1.0 - spikes)])) < 0.01


def test_the_seed_decides_the_network():
    def weights(seed):
        return train(Shape("fcrnn", 1, 1, 1, 3), [plant(200, 0)], seed=seed, max_iterations=5).weights.tolist()

    assert weights(1) == weights(1) != weights(2)


def test_linear_models_recover_their_systems():
    u, e = np.random.default_rng(0).normal(size=(2, 8000))

    def response(a, c):
        return [Series(u[:, None], lfilter([1, 0.5], a, u) + 0.3 * lfilter(c, a, e))]

    armax = fit_armax(response([1, -0.7], [1, 0.6]), 1, 1, 1)

    assert fit_fir(response([1], [1]), 1).network.linear_weights == pytest.approx([1, 0.5], abs=0.02)
    assert fit_arx(response([1, -0.7], [1]), 1, 1).network.linear_weights == pytest.approx([1, 0.5, 0.7], abs=0.02)
    assert [*armax.network.linear_weights, *armax.noise_weights] == pytest.approx([1, 0.5, 0.7, 0.6], abs=0.03)


def test_armax_beats_arx_on_a_slow_drift_read_by_a_coarse_sensor():
    random = np.random.default_rng(0)
    y = np.round(np.cumsum(random.normal(0, 0.01, 4000)) + random.normal(0, 0.3, 4000))
    series = Series(random.normal(size=(4000, 1)), y)

    armax, arx = fit_armax([series], 3, 3, 2), fit_arx([series], 3, 3)

    assert rms(armax.predict(series) - y) < 0.97 * rms(arx.predict(series) - y)


def test_an_armax_forecast_is_its_prediction_fed_back():
    series = noise(50)
    model, y = fit_armax([series], 1, 2, 2), series.y.copy()
    for t in range(30, 35):
        y[t] = model.predict(Series(series.u, y))[t]

    np.testing.assert_allclose(model.forecast(series, 5, hold_inputs=False)[30], y[30:35])


def test_data_that_would_corrupt_a_fit_is_refused():
    with pytest.raises(ValueError, match="finite"):
        Series(np.zeros((2, 1)), np.array([1, np.nan]))
    with pytest.raises(ValueError, match="reads 3 inputs"):
        random_network(Shape("elman", 3, 0, 1, 2)).predict(noise(5))
    with pytest.raises(ValueError, match="no sample"):
        train(Shape("elman", 1, 0, 1, 2), [Series(np.ones((5, 1)), np.ones(5), np.zeros(5))])
