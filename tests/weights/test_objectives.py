"""Each objective against skfolio's, on the same covariance."""

import numpy as np
import pytest
from skfolio import RiskMeasure, measures
from skfolio import optimization as sk
from skfolio.moments import LedoitWolf
from skfolio.prior import EmpiricalPrior

from portclust.weights.allocation import Allocator, Turnover
from portclust.weights.covariance import estimate
from portclust.weights.limits import Limits

CASH, AVERSION = 2e-4, 3.0
GOAL = sk.ObjectiveFunction
PEERS = {
    "min_variance": (sk.MeanRisk, {}),
    "max_diversification": (sk.MaximumDiversification, {}),
    "risk_parity": (sk.RiskBudgeting, {}),
    "min_cvar": (sk.MeanRisk, {"risk_measure": RiskMeasure.CVAR, "cvar_beta": 0.9}),
    "mean_variance": (
        sk.MeanRisk,
        {"objective_function": GOAL.MAXIMIZE_UTILITY, "risk_aversion": AVERSION},
    ),
    "max_sharpe": (
        sk.MeanRisk,
        {"objective_function": GOAL.MAXIMIZE_RATIO, "risk_free_rate": CASH},
    ),
}


def allocator(returns, limits):
    values = returns.to_numpy().copy()
    return Allocator(values, estimate(values), limits, 252, CASH, AVERSION, 0.9)


def peer(objective, returns, limits, **more):
    kind, settings = PEERS[objective]
    if limits.rows:
        more |= {
            "left_inequality": np.vstack([limits.rows.matrix, -limits.rows.matrix]),
            "right_inequality": np.append(limits.rows.upper, -limits.rows.lower),
        }
    return kind(
        prior_estimator=EmpiricalPrior(covariance_estimator=LedoitWolf()),
        min_weights=limits.lower,
        max_weights=limits.upper,
        solver_params={"tol_gap_abs": 1e-13, "tol_gap_rel": 1e-13, "tol_feas": 1e-11},
        **settings,
        **more,
    ).fit(returns)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("bounds", [(0, 1), (0.03, 0.065)])
@pytest.mark.parametrize("by_sector", [False, True])
@pytest.mark.parametrize("objective", PEERS)
def test_weights_are_skfolios(objective, by_sector, bounds, returns, sectors):
    limits = Limits(0.01, 0.1, sectors) if by_sector and bounds[0] else Limits(*bounds)
    limits = limits._replace(rows=sectors if by_sector else None)
    ours = allocator(returns, limits)
    weights, theirs = ours.weights(objective), peer(objective, returns, limits).weights_
    assert not ours.fallbacks
    if objective == "min_cvar":  # A linear problem can have many optima.
        losses = [measures.cvar(ours.returns @ w, beta=0.9) for w in (weights, theirs)]
        assert losses[0] == pytest.approx(losses[1], rel=1e-7)
    else:
        np.testing.assert_allclose(weights, theirs, atol=1e-4)


def test_inverse_volatility_and_equal(returns):
    ours = allocator(returns, Limits())
    prior = EmpiricalPrior(covariance_estimator=LedoitWolf())
    theirs = sk.InverseVolatility(prior_estimator=prior).fit(returns).weights_
    np.testing.assert_allclose(ours.weights("inverse_volatility"), theirs, atol=1e-12)
    np.testing.assert_allclose(ours.weights("equal"), 0.05)


def test_risk_parity_gives_equal_contributions(returns):
    ours = allocator(returns, Limits())
    weights = ours.weights("risk_parity")
    shares = weights * (ours.risk.matrix @ weights)
    np.testing.assert_allclose(shares / shares.sum(), 0.05, atol=1e-5)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_a_turnover_penalty_is_a_cost_on_each_side_of_a_trade(returns):
    held, penalty = np.full(20, 0.05), 0.2
    weights = allocator(returns, Limits()).weights("mean_variance", Turnover(held, None, penalty))
    costs = {"previous_weights": held, "transaction_costs": penalty / 2 / 252}
    theirs = peer("mean_variance", returns, Limits(), **costs).weights_
    np.testing.assert_allclose(weights, theirs, atol=1e-4)
    assert 0 < np.isclose(weights, held, atol=1e-7).sum() < 20


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("short", [0.03, 0.3])
def test_long_short_minimum_variance_is_skfolios(short, returns):
    limits = Limits(-0.1, 0.3, max_short=short)
    weights = allocator(returns, limits).weights("min_variance")
    theirs = peer("min_variance", returns, limits, max_short=short).weights_
    np.testing.assert_allclose(weights, theirs, atol=1e-5)
    assert weights.min() < 0
