import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import ledoit_wolf, oas

from portclust.weights.covariance import Risk, estimate
from tests.options import ESTIMATORS

PEERS = {
    "ledoit_wolf": lambda returns: ledoit_wolf(returns)[0],
    "oas": lambda returns: oas(returns)[0],
    "sample": lambda returns: np.atleast_2d(np.cov(returns.T)),
}


@pytest.mark.parametrize("shape", [(250, 20), (10, 20), (3, 2), (250, 1)])
@pytest.mark.parametrize("method", PEERS)
def test_estimates_are_scikit_learns(method, shape, returns):
    window = returns.to_numpy()[: shape[0], : shape[1]].copy()
    given = window.copy()
    np.testing.assert_allclose(estimate(window, method).matrix, PEERS[method](given), atol=1e-15)
    np.testing.assert_array_equal(window, given)


@pytest.mark.parametrize(("halflife", "used"), [(None, 25), (7.5, 7.5)])
def test_the_exponential_estimate_is_that_of_pandas(halflife, used, returns):
    window = returns.to_numpy()[:100, :4]
    theirs = pd.DataFrame(window).ewm(halflife=used).cov().iloc[-4:]
    np.testing.assert_allclose(estimate(window, "exponential", halflife).matrix, theirs, rtol=1e-9)


@pytest.mark.parametrize("rows", [8, 250])
@pytest.mark.parametrize("method", [*ESTIMATORS, "own"])
def test_a_risk_acts_as_its_matrix(method, rows, returns):
    def made():
        return Risk.of(np.cov(window.T)) if method == "own" else estimate(window, method)

    window, weights = returns.to_numpy()[:rows].copy(), np.linspace(-0.1, 0.2, 20)
    risk, matrix = made(), made().matrix
    assert risk.variance(weights) == pytest.approx(weights @ matrix @ weights, rel=1e-12)
    assert risk.average_variance == pytest.approx(matrix.diagonal().mean(), rel=1e-12)
    np.testing.assert_allclose(risk.variances, matrix.diagonal())
    np.testing.assert_allclose(risk.plus(risk.times(2)).matrix, 3 * matrix, atol=1e-15)


@pytest.mark.parametrize("shape", [(252, 20), (12, 20), (252, 1)])
@pytest.mark.parametrize("halflife", [None, 9.0])
def test_the_factor_estimate_follows_its_definition(shape, halflife, returns):
    window = returns.iloc[: shape[0], : shape[1]]
    correlations = window.corr().to_numpy()
    loadings = correlations.mean(axis=1) / correlations.mean() ** 0.5
    shrunk = (correlations + np.outer(loadings, loadings)) / 2
    np.fill_diagonal(shrunk, 1.0)
    recent = window.ewm(halflife=halflife or len(window) / 6).var().iloc[-1]
    volatility = np.sqrt((window.var() + recent) / 2)
    ours = estimate(window.to_numpy().copy(), "factor", halflife)
    assert ours.has_matrix == (shape[0] >= shape[1])
    np.testing.assert_allclose(ours.matrix, shrunk * np.outer(volatility, volatility), rtol=1e-9)


def test_the_factor_estimate_takes_constant_and_cancelling_series():
    moves = np.random.default_rng(0).normal(0, 0.01, 30)
    matrix = estimate(np.column_stack([moves, -moves, np.zeros(30)]), "factor").matrix
    expected = [[1, -0.5, 0], [-0.5, 1, 0], [0, 0, 0]]
    np.testing.assert_allclose(matrix / matrix[0, 0], expected, atol=1e-9)


def test_a_floor_raises_only_the_variances_below_it(returns):
    risk = estimate(returns.to_numpy()[:100, :3].copy(), "exponential")
    floored = risk.at_least(risk.variances * [0.5, 3, 0])
    np.testing.assert_allclose(floored.matrix, risk.matrix * (1 + np.diag([0, 2, 0])))
    assert floored.average_variance == pytest.approx(floored.variances.mean())
