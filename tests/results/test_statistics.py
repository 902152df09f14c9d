import ffn
import numpy as np
import pandas as pd
import pytest

from portclust.results.bootstrap import paired_difference
from portclust.results.overfitting import (
    deflated_sharpe,
    luck_threshold,
    overfitting_probability,
    probability_above,
)
from portclust.results.performance import performance, sharpe


def test_figures_of_a_known_curve_count_a_loss_on_the_first_day():
    figures = performance(np.array([100, 80, 120, 108, 144.0]), np.zeros(4), 2)
    returns = np.array([-0.2, 0.5, -0.1, 1 / 3])
    spread = returns.std(ddof=1)
    expected = {
        "cagr": 0.2,
        "volatility": spread * 2**0.5,
        "sharpe": returns.mean() / spread * 2**0.5,
    }
    assert figures == pytest.approx(expected | {"max_drawdown": -0.2})


def test_constant_equity_has_no_sharpe_ratio():
    for rate in (0, 0.0001):
        equity = 100 * (1 + rate) ** np.arange(500.0)
        assert np.isnan(performance(equity, np.zeros(499), 252)["sharpe"])


def test_the_published_deflated_sharpe_example():
    threshold = luck_threshold(100, 0.5 / 250)
    assert threshold == pytest.approx(0.1132, abs=5e-5)
    assert probability_above(2.5 / 250**0.5, threshold, 1250, -3, 10) == pytest.approx(
        0.9004, abs=5e-5
    )


@pytest.mark.parametrize(("seed", "edge", "blocks"), [(0, 0, 8), (1, 0.001, 10), (2, 0.0005, 6)])
def test_overfitting_and_deflation_agree_with_ffn(seed, edge, blocks):
    returns = np.random.default_rng(seed).standard_t(5, (1003, 9)) * 0.01 + edge * np.linspace(
        0, 1, 9
    )
    returns[:, 2] = returns[:, 7]
    table = pd.DataFrame(returns, pd.bdate_range("2000", periods=1003))
    expected = ffn.calc_prob_backtest_overfitting(table, blocks)
    assert overfitting_probability(returns, blocks) == pytest.approx(expected)
    ratios = sharpe(returns)
    theirs = ffn.calc_deflated_sharpe_ratio(
        table[ratios.argmax()], ratios, nperiods=252, annualized_trials=False
    )
    assert deflated_sharpe(returns[:, ratios.argmax()], ratios) == pytest.approx(theirs, abs=1e-3)


def garch_pairs(count, rows, seed):
    """Correlated pairs with Student t shocks, clustered volatility and equal Sharpe ratios."""
    random = np.random.default_rng(seed)
    shocks = random.standard_t(5, (rows, 3, count)) * 0.6**0.5
    shocks = 0.8 * shocks[:, :1] + 0.6 * shocks[:, 1:]
    variance, returns = np.ones((2, count)), np.empty_like(shocks)
    for t in range(rows):
        returns[t] = np.sqrt(variance) * shocks[t]
        variance = 0.02 + 0.08 * returns[t] ** 2 + 0.9 * variance
    return (0.01 * (returns + 0.04)).transpose(2, 1, 0)


@pytest.mark.parametrize("rows", [750, 2500])
def test_the_five_percent_test_rejects_equal_sharpe_ratios_about_that_often(rows):
    tests = [paired_difference(a, 0.5 * b, "sharpe") for a, b in garch_pairs(1000, rows, rows)]
    assert 0.03 <= np.mean([test.p_value <= 0.05 for test in tests]) <= 0.07
    assert np.mean([(test.p_value <= 0.05) == (test.low * test.high > 0) for test in tests]) > 0.995


def test_equal_volatilities_and_overlapping_means_are_rarely_rejected_too():
    tests = [paired_difference(a, b, "volatility") for a, b in garch_pairs(500, 2500, 1)]
    assert 0.02 <= np.mean([test.p_value <= 0.05 for test in tests]) <= 0.09
    noise = np.random.default_rng(2).normal(size=(500, 2, 202))
    quarters = noise[..., 2:] + noise[..., 1:-1] + noise[..., :-2]
    assert (
        0.02
        <= np.mean([paired_difference(a, b, "mean", 6).p_value <= 0.05 for a, b in quarters])
        <= 0.08
    )


def test_real_differences_are_found():
    ((a, b),) = garch_pairs(1, 5000, 3)
    assert paired_difference(a + 0.001, b, "sharpe").low > 0
    found = paired_difference(a, 2 * a + b, "volatility")
    assert found.difference == pytest.approx(a.std() - (2 * a + b).std()) and found.high < 0


def test_short_constant_and_equal_series_claim_nothing():
    ((a, b),) = garch_pairs(1, 400, 4)
    assert np.isnan(paired_difference(a[:20], b[:20], "sharpe").p_value)
    assert np.isnan(paired_difference(a, 0 * b, "sharpe").p_value)
    assert paired_difference(a, a, "sharpe").p_value == 1


def test_a_crisis_that_both_share_does_not_hide_a_halved_volatility():
    calm, other = np.random.default_rng(5).normal(0, 0.01, (2, 3000))
    crisis = np.where(np.arange(3000) // 200 == 9, 5, 1)
    found = paired_difference(crisis * calm, crisis * (1.6 * calm + 1.2 * other), "volatility")
    assert found.low < found.difference < found.high < 0 and found.p_value < 0.01
