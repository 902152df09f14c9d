"""Limits, turnover, awkward inputs and failing solvers."""

import tracemalloc
from typing import get_args

import cvxpy as cp
import highspy
import numpy as np
import pytest

from portclust.errors import LimitError, SolverError
from portclust.settings.strategy import Objective
from portclust.weights import newton, routes, solvers, statements
from portclust.weights.allocation import Allocator, Tracking, Turnover
from portclust.weights.covariance import Risk, estimate
from portclust.weights.feasible_set import EXACT
from portclust.weights.limits import Limits
from tests.groups import sector_rows

OBJECTIVES = get_args(Objective)
EVEN = np.full(20, 0.05)


def allocator(returns, *limits, method="ledoit_wolf"):
    values = np.array(returns, order="C")
    tracking = Tracking(estimate(values - values[:, :1] / 2, method))
    return Allocator(values, estimate(values, method), Limits(*limits), tracking=tracking)


def two_sectors(least, most):
    members = np.array([[1.0, 1, 0, 0], [0, 0, 1, 1]])
    return sector_rows(["Banks", "Oil"], members, np.array(least, float), np.array(most, float))


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (Limits(0, 0.2), "max_weight 0.2 cannot hold: 4 picks need 0.25"),
        (Limits(0.3, 1), "min_weight 0.3 cannot hold"),
        (Limits(0, 0.3, two_sectors([0, 0.7], [1, 1])), "sector_min and max_weight .* Oil"),
        (Limits(0.2, 1, two_sectors([0, 0], [0.3, 1])), "min_weight and sector_max .* Banks"),
        (Limits(0, 1, two_sectors([0.5, 0], [0.4, 1])), "sector_min and sector_max .* Banks"),
        (Limits(0, 1, two_sectors([0, 0], [0.4, 0.4])), "room for only 80.0%"),
        (Limits(0.2, 1, two_sectors([0.7, 0], [1, 1])), "need 110.0%"),
        (Limits(0, 1, sector_rows(["Oil"], np.zeros((1, 4)), *np.ones((2, 1)))), "Oil: no pick"),
        (Limits(0, np.array([0.5, 0.2, 0.1, 0])), "max_weight cannot hold: .* only 80.0%"),
        (Limits(np.array([0.5, 0.6, 0, 0])), "min_weight cannot hold: .* need 110.0%"),
        (Limits(0.1, np.array([1, 1, 1, 0.05])), "min_weight and max_weight .* 0.1 .* 0.05"),
        (Limits(-1, 2, two_sectors([-np.inf] * 2, [-0.5, np.inf]), 0.3), "max_short 0.3 .* 0.5"),
    ],
)
def test_limits_that_cannot_hold_are_named(limits, message):
    with pytest.raises(LimitError, match=message):
        Allocator(np.eye(4), Risk.of(np.eye(4)), limits).weights("min_variance")


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_limits_that_leave_one_portfolio_give_it(objective, returns):
    for limits in ((0, 0.05), (0.05, 1)):
        np.testing.assert_allclose(allocator(returns, *limits).weights(objective), EVEN, atol=1e-7)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_sector_can_be_barred(objective, returns):
    barred = allocator(returns.iloc[:, :4], 0, 1, two_sectors([0, 0], [0, 1]))
    assert barred.weights(objective)[:2].tolist() == [0, 0]
    assert not barred.fallbacks


@pytest.mark.parametrize("answer", [None, np.eye(1, 20)[0], np.full(20, np.nan)])
@pytest.mark.parametrize(("objective", "first"), [("min_variance", "Daqp"), ("min_cvar", "Highs")])
def test_a_bad_answer_goes_to_the_next_solver(objective, first, answer, returns, monkeypatch):
    expected = allocator(returns, 0, 0.1).weights(objective)
    monkeypatch.setattr(getattr(solvers, first), "solve", lambda *_: answer)
    stalled = allocator(returns, 0, 0.1)
    np.testing.assert_allclose(stalled.weights(objective), expected, atol=1e-5)
    assert [note.remedy for note in stalled.fallbacks] == ["Clarabel solved the same problem"]

    monkeypatch.setattr(statements, "solve", lambda *_: answer)
    with pytest.raises(SolverError, match="The limits can hold"):
        stalled.weights(objective)


def test_a_stall_of_newtons_method_goes_to_the_next_solver(returns, monkeypatch):
    expected, stalled = allocator(returns).weights("risk_parity"), allocator(returns)
    monkeypatch.setattr(newton, "MAX_STEPS", 2)
    np.testing.assert_allclose(stalled.weights("risk_parity"), expected, atol=1e-6)
    assert stalled.fallbacks == [("the first solver stalled", "Clarabel solved the same problem")]


def test_a_stall_is_not_taken_for_a_turnover_cap_that_cannot_hold(returns, monkeypatch):
    monkeypatch.setattr(routes.PiecewiseLinearQP, "solve", lambda *_: None)
    monkeypatch.setattr(statements, "solve", lambda *_: None)
    with pytest.raises(SolverError):
        allocator(returns).weights("min_variance", Turnover(EVEN, 0.01, 0))


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_duplicates_share_the_weight_of_one(objective, returns):
    single = returns.to_numpy()[:, :6]
    doubled = allocator(np.hstack([single, single]), method="sample")
    expected = allocator(single, method="sample").weights(objective)
    np.testing.assert_allclose(doubled.weights(objective).reshape(2, 6).sum(0), expected, atol=1e-5)
    assert not doubled.fallbacks


def test_more_stocks_than_rows(returns):
    ours = allocator(returns.iloc[:8], 0, 0.1, method="sample")
    weights, centred = cp.Variable(20), 100 * (ours.returns - ours.returns.mean(axis=0))
    limits = [weights >= 0, weights <= 0.1, cp.sum(weights) == 1]
    least = cp.Problem(cp.Minimize(cp.sum_squares(centred @ weights)), limits).solve(cp.CLARABEL)
    assert ((centred @ ours.weights("min_variance")) ** 2).sum() == pytest.approx(least, abs=1e-6)
    assert not ours.fallbacks


@pytest.mark.parametrize("lucky", [0, 1])
def test_max_sharpe_without_a_positive_mean_is_minimum_variance(lucky, returns):
    """One stock with a small gain is no help, because its weight is capped."""
    losing = (returns - returns.mean() - 0.001).to_numpy().copy()
    losing[:, 0] += 0.002 * lucky
    ours = allocator(losing, 0, 0.1)
    np.testing.assert_array_equal(ours.weights("max_sharpe"), ours.weights("min_variance"))
    assert ["minimum variance was used" in note.remedy for note in ours.fallbacks] == [True]


@pytest.mark.parametrize(
    ("wanted", "most", "expected"),
    [
        ([0.7, 0.2, 0.1, 0], 0.5, [0.5, 1 / 3, 1 / 6, 0]),
        ([0.9, 0.1, 0, 0], 0.4, [0.4, 0.4, 0.1, 0.1]),
    ],
)
def test_weights_that_break_a_limit_are_moved_in_proportion(wanted, most, expected):
    ours = Allocator(np.eye(4), Risk.of(np.eye(4)), Limits(0, most))
    np.testing.assert_allclose(ours.weights(np.array(wanted)), expected, atol=1e-9)
    assert "broke the limits" in ours.fallbacks[0].cause


def test_whether_weights_meet_the_limits():
    def met(limits, weights):
        return limits.feasible_set(len(weights)).admits(weights, EXACT)

    assert met(Limits(0.0, 0.25), np.ones(4))
    assert not met(Limits(0.0, np.array([0.2, 1, 1, 1])), np.ones(4))
    assert not met(Limits(rows=two_sectors([0.6, 0], [1, 1])), np.ones(4))
    assert met(Limits(-1.0, 2.0, max_short=0.3), np.array([1.3, -0.3]))
    assert not met(Limits(-1.0, 2.0, max_short=0.3), np.array([0.7, 0.7, -0.2, -0.2]))


def test_covering_shorts_counts_as_turnover(returns):
    held = np.append([0.35, -0.1], np.full(18, 0.05))  # Shorts of 0.15 are outside the picks.
    ours, turnover = allocator(returns, -0.2, 0.4, None, 0.3), Turnover(held, 0.2, 0, 0.15)
    weights = ours.weights("min_variance", turnover)
    assert (np.abs(weights - held).sum() + 0.15) / 2 == pytest.approx(0.2, abs=1e-6)
    assert turnover.to(weights) == pytest.approx(0.2, abs=1e-6)


def test_a_cap_too_small_to_cover_the_excess_shorts_is_ignored(returns):
    held = np.repeat([0.15, -0.05], 10)
    ours = allocator(returns, -0.2, 0.4, None, 0.3)
    capped = ours.weights("min_variance", Turnover(held, 0.1, 0))
    np.testing.assert_array_equal(capped, ours.weights("min_variance"))


@pytest.mark.parametrize("objective", ["equal", "inverse_volatility", "risk_parity"])
def test_the_spreading_objectives_never_go_short(objective, returns):
    expected = allocator(returns, 0, 0.06).weights(objective)
    np.testing.assert_array_equal(
        allocator(returns, -0.06, 0.06, None, 0.3).weights(objective), expected
    )


def test_a_capped_optimum_is_that_of_the_plain_statement(returns):
    held = np.append(np.full(18, 0.05), [0, 0])  # A tenth is in stocks that must be sold.
    ours = allocator(returns, 0, 0.1)
    weights = cp.Variable(20)
    turnover = (cp.norm1(weights - held) + 0.1) / 2
    limits = [weights >= 0, weights <= 0.1, cp.sum(weights) == 1, turnover <= 0.2]
    cp.Problem(cp.Minimize(cp.quad_form(weights, 1e6 * ours.risk.matrix)), limits).solve(
        cp.CLARABEL
    )
    capped = ours.weights("min_variance", Turnover(held, 0.2, 0))
    np.testing.assert_allclose(capped, weights.value, atol=1e-4)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_cap_binds_only_when_it_must_and_a_great_penalty_stops_trading(objective, returns):
    held, ours = np.arange(1, 21) / 210, allocator(returns)
    free = ours.weights(objective)
    np.testing.assert_array_equal(ours.weights(objective, Turnover(held, 1, 0)), free)
    capped = ours.weights(objective, Turnover(held, 0.05, 0))
    assert np.abs(capped - held).sum() / 2 == pytest.approx(0.05, abs=1e-6)
    np.testing.assert_allclose(ours.weights(objective, Turnover(held, None, 10)), held, atol=1e-7)


@pytest.mark.parametrize("seed", range(8))
def test_min_turnover_is_the_optimum_of_a_linear_problem(seed, sectors):
    random = np.random.default_rng(seed)
    held = random.dirichlet(np.full(20, 0.7)) * random.choice([0.5, 0.9, 1])
    weights = cp.Variable(20)
    sums = sectors.matrix @ weights
    limits = [weights >= 0.01, weights <= 0.12, sums >= sectors.lower, sums <= sectors.upper]
    bought = cp.Minimize(cp.sum(cp.pos(weights - held)))
    least = cp.Problem(bought, [*limits, cp.sum(weights) == 1]).solve(cp.CLARABEL)
    assert Limits(0.01, 0.12, sectors).min_turnover(held) == pytest.approx(least, abs=1e-6)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_no_solve_sways_a_later_one(objective, returns):
    first = allocator(returns.iloc[:100], 0, 0.1).weights(objective)
    allocator(returns.iloc[100:200], 0, 0.1).weights(objective)
    np.testing.assert_array_equal(allocator(returns.iloc[:100], 0, 0.1).weights(objective), first)


@pytest.mark.parametrize("objective", ["min_variance", "risk_parity"])
def test_many_stocks_need_no_square_matrix(objective):
    random, n = np.random.default_rng(0), 5000
    returns = random.normal(0, 0.01, (60, n)) + random.normal(0, 0.01, (60, 1))
    allocator(returns[:, :200]).weights(objective)  # Imports and compilation are not counted.
    tracemalloc.start()
    try:
        ours = allocator(returns)
        weights = ours.weights(objective)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * n**2 / 5
    marginal = ours.risk.covariances(weights)
    if objective == "min_variance":
        np.testing.assert_allclose(marginal[weights > 0], marginal.min(), rtol=1e-6)
    else:
        np.testing.assert_allclose(weights * marginal, weights @ marginal / n, rtol=1e-6)


@pytest.mark.parametrize("status", ["kUnknown", "kSolveError", "kIterationLimit", "kInfeasible"])
@pytest.mark.parametrize("small", [0, 100])
def test_any_other_status_of_highs_goes_to_the_next_solver(status, small, returns, monkeypatch):
    expected, stalled = allocator(returns).weights("min_cvar"), allocator(returns)
    monkeypatch.setattr(routes, "SMALL", small)
    answer = getattr(highspy.HighsModelStatus, status)
    monkeypatch.setattr(highspy.Highs, "getModelStatus", lambda _: answer)
    np.testing.assert_allclose(stalled.weights("min_cvar"), expected, atol=1e-5)
    assert [note.cause for note in stalled.fallbacks] == ["the first solver stalled"]
