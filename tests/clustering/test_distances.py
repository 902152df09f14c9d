import numpy as np
import pytest

import portclust as pc
from tests.markets import market

RETURNS = np.log(market()).diff().dropna()


def residuals(returns):
    design = np.column_stack([np.ones(len(returns)), returns.mean(axis=1)])
    return returns - design @ np.linalg.lstsq(design, returns)[0]


@pytest.mark.parametrize(
    ("method", "returns", "correlation"),
    [
        ("pearson", RETURNS, RETURNS.corr()),
        ("spearman", RETURNS.round(2), RETURNS.round(2).corr("spearman")),
        ("residual", RETURNS, residuals(RETURNS).corr()),
    ],
)
def test_distance_follows_from_the_correlation(method, returns, correlation):
    distances = pc.correlation_distance(returns, method)
    np.testing.assert_allclose(distances**2, 2 * (1 - correlation), atol=1e-12)
    np.testing.assert_array_equal(distances, distances.T)


def test_duplicates_are_at_zero_and_a_constant_series_is_uncorrelated():
    distances = pc.correlation_distance(RETURNS[["S00", "S00"]].assign(flat=0.0001))
    np.testing.assert_allclose(distances[0], [0, 0, 2**0.5], atol=1e-15)


def test_missing_returns_are_refused():
    with pytest.raises(pc.DataError, match="missing"):
        pc.correlation_distance(RETURNS.shift())
