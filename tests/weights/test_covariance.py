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
