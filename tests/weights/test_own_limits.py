"""Shorts, tracking and the user's own constraints, against plain cvxpy scripts."""

from contextlib import suppress

import cvxpy as cp
import numpy as np
import pytest

from portclust.errors import LimitError
from portclust.weights.allocation import Allocator, Tracking, Turnover
from portclust.weights.covariance import estimate
from portclust.weights.limits import Limits

BETAS = np.linspace(0.5, 1.5, 20)
MEANS = np.linspace(0.15, -0.03, 20)
TARGET = np.append(np.arange(1, 19) / 171, [0, 0])
HELD = np.full(20, 0.05)
TOLERANCES = ("tol_gap_abs", "tol_gap_rel", "tol_feas")
LONG_SHORT = [
    "min_variance",
    "mean_variance",
    "max_sharpe",
    "max_diversification",
    "min_cvar",
    "min_tracking_error",
    "own",
]
OBJECTIVES = [*LONG_SHORT, "risk_parity", "equal", "inverse_volatility"]
# Each is written for weights y that sum to k, as the scripts for the ratios need it.
CONSTRAINTS = {
    "linear": lambda y, k=1: [BETAS @ y == 0.95 * k, y[:3] <= 0.04 * k],
    "norm": lambda y, k=1: [cp.norm(y - k * np.linspace(0.09, 0.01, 20)) <= 0.08 * k],
    "largest": lambda y, k=1: [cp.sum_largest(y, 3) <= 0.25 * k, BETAS @ y <= 0.9 * k],
    "helper": lambda y, k=1: [(top := cp.Variable()) >= y[5:], top + y[19] <= 0.06 * k],
}

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


def allocator(returns, limits=None, tracking_limit=None, constraints=None):
    values = returns.to_numpy().copy()
    active = values - values[:, :10].mean(axis=1, keepdims=True)
    return Allocator(
        values,
        estimate(values),
        limits or Limits(),
        risk_aversion=3.0,
        expected_returns=MEANS,
        tracking=Tracking(estimate(active), tracking_limit),
        constraints=constraints,
    )


def solved(ours, objective, *turnover):
    return ours.weights(TARGET if objective == "own" else objective, *turnover)


def script(ours, objective, more=lambda y, k: []):
    """The textbook statement, over weights y that sum to k."""
    y, risk, limits = cp.Variable(20), 252 * ours.risk.matrix, ours.limits
    ratio = objective in ("max_sharpe", "max_diversification")
    k = cp.Variable() if ratio or objective == "risk_parity" else 1
    constraints = [cp.sum(y) == k, y >= limits.lower * k, y <= limits.upper * k, *more(y, k)]
    if limits.max_short:
        constraints.append(cp.sum(cp.neg(y)) <= limits.max_short * k)
    variance, volatility = cp.quad_form(y, risk), np.sqrt(risk.diagonal())
    if ratio:
        constraints.append((MEANS if objective == "max_sharpe" else volatility) @ y == 1)
    losses, threshold = -ours.returns @ y, cp.Variable()

    def distance(wanted):
        wanted, some = wanted / wanted.sum(), wanted != 0
        gaps = cp.sum(cp.square(y - wanted)[some] / np.abs(wanted[some]))
        return (
            gaps if some.all() else gaps + 1e4 * cp.norm1(y[~some]) + 20 * cp.sum_squares(y[~some])
        )

    cost = {
        "mean_variance": 3 * variance - MEANS @ y,
        "min_tracking_error": cp.quad_form(y, 252 * ours.tracking.risk.matrix),
        "min_cvar": threshold + cp.mean(cp.pos(losses - threshold)) / 0.05,
        "risk_parity": variance - cp.mean(cp.log(y)),
        "equal": distance(np.ones(20)),
        "inverse_volatility": distance(1 / volatility),
        "own": distance(TARGET),
    }.get(objective, variance)
    problem = cp.Problem(cp.Minimize(100 * cost), constraints)
    for tolerance in (1e-12, 1e-11, 1e-10):  # as tightly as Clarabel can
        with suppress(cp.SolverError):
            problem.solve(
                cp.CLARABEL, max_step_fraction=0.7, **dict.fromkeys(TOLERANCES, tolerance)
            )
            break
    return y.value / y.value.sum()


@pytest.mark.parametrize("name", CONSTRAINTS)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_own_constraints_agree_with_a_script(objective, name, returns):
    ours = allocator(returns, Limits(0, 0.2), constraints=CONSTRAINTS[name])
    expected = script(ours, objective, CONSTRAINTS[name])
    np.testing.assert_allclose(solved(ours, objective), expected, atol=1e-6)
    assert objective == "own" or not ours.fallbacks


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_tracking_limit_agrees_with_a_script(objective, returns):
    ours = allocator(returns, tracking_limit=0.035)
    root = np.linalg.cholesky(252 * ours.tracking.risk.matrix).T
    expected = script(ours, objective, lambda y, k: [cp.norm(root @ y) <= 0.035 * k])
    np.testing.assert_allclose(solved(ours, objective), expected, atol=1e-6)


@pytest.mark.parametrize("short", [0.05, 0.3])
@pytest.mark.parametrize("objective", LONG_SHORT)
def test_shorts_and_bounds_for_each_pick_agree_with_a_script(objective, short, returns):
    limits = Limits(
        np.linspace(-0.2, 0, 20), np.append(0, np.linspace(1.2, 0.1, 19)), max_short=short
    )
    ours = allocator(returns, limits)
    np.testing.assert_allclose(solved(ours, objective), script(ours, objective), atol=1e-6)


def test_long_short_minimum_variance_has_a_closed_form(returns):
    ours = allocator(returns, Limits(-5, 5, max_short=5))
    expected = np.linalg.solve(ours.risk.matrix, np.ones(20))
    assert expected.min() < 0
    np.testing.assert_allclose(ours.weights("min_variance"), expected / expected.sum(), atol=1e-8)


@pytest.mark.parametrize("name", ["linear", "norm"])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_constraints_are_called_once_and_hold_with_turnover(objective, name, returns):
    calls = []
    ours = allocator(returns, constraints=lambda w: calls.append(w) or CONSTRAINTS[name](w))
    turnover = Turnover(HELD, 0.1, 1e-4)
    weights = solved(ours, objective, turnover)
    assert len(calls) == 1
    assert turnover.to(weights) <= 0.1 + 1e-6
    assert all(np.max(c.violation()) < 1e-6 for c in CONSTRAINTS[name](cp.Constant(weights)))


def test_linear_constraints_of_any_shape_and_size_hold(returns):
    def constraints(w):
        return [cp.reshape(w[:6], (2, 3), "C") <= caps, 1e12 * BETAS @ w >= 1e12, w <= np.inf]

    caps = np.array([[0.001, 0.002, 0.003], [0.004, 0.005, 0.006]])
    weights = allocator(returns, constraints=constraints).weights("equal")
    np.testing.assert_allclose(weights[:6], caps.ravel(), atol=1e-9)
    assert BETAS @ weights >= 1


def test_a_limit_in_small_units_is_not_taken_for_met(returns):
    ours = allocator(returns)
    most = 0.999 * ours.risk.variance(HELD)
    ours.constraints = lambda w: [cp.quad_form(w, ours.risk.matrix) <= most]
    assert ours.risk.variance(ours.weights("equal")) == pytest.approx(most, rel=1e-5)


def test_a_cap_that_the_constraints_forbid_is_ignored(returns):
    ours = allocator(returns, constraints=lambda w: [w[0] >= 0.5])
    capped = ours.weights("min_variance", Turnover(HELD, 0.1, 0))
    np.testing.assert_array_equal(capped, ours.weights("min_variance"))


def test_risk_parity_leaves_out_what_the_limits_bar(returns):
    for ours in (
        allocator(returns, constraints=lambda w: [w[:2] == 0]),
        allocator(returns, Limits(0, np.append([0, 0], np.ones(18)))),
    ):
        weights = ours.weights("risk_parity")
        shares = weights * ours.risk.covariances(weights) / ours.risk.variance(weights)
        np.testing.assert_allclose(shares, np.append([0, 0], np.full(18, 1 / 18)), atol=1e-6)
        assert not ours.fallbacks


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"constraints": lambda w: [BETAS @ w >= 2]}, "constraints cannot hold on these 20"),
        ({"constraints": lambda w: [cp.norm(w) <= 0.1]}, "constraints cannot hold on these 20"),
        ({"tracking_limit": 0.001}, "max_tracking_error 0.001 cannot hold.* is 0.0"),
    ],
)
def test_what_cannot_hold_is_named(objective, given, message, returns):
    with pytest.raises(LimitError, match=message):
        solved(allocator(returns, **given), objective)
