import ffn
import numpy as np
import pandas as pd
import pytest

from portclust.results.overfitting import (
    deflated_sharpe,
    expected_max_sharpe,
    overfitting_probability,
    probabilistic_sharpe,
)
from portclust.results.performance import performance, sharpe


def test_figures_of_a_known_curve_count_a_loss_on_the_first_day():
    figures = performance(np.array([100, 80, 120, 108, 144.0]), np.zeros(4), 2, 2)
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
        assert np.isnan(performance(equity, np.zeros(499), 2, 252)["sharpe"])


def test_the_published_deflated_sharpe_example():
    threshold = expected_max_sharpe(100, 0.5 / 250)
    assert threshold == pytest.approx(0.1132, abs=5e-5)
    assert probabilistic_sharpe(2.5 / 250**0.5, threshold, 1250, -3, 10) == pytest.approx(
        0.9004, abs=5e-5
    )


@pytest.mark.parametrize(("seed", "edge", "blocks"), [(0, 0, 8), (1, 0.001, 10), (2, 0.0005, 6)])
def test_overfitting_and_deflation_agree_with_ffn(seed, edge, blocks):
    returns = np.random.default_rng(seed).standard_t(5, (1003, 9)) * 0.01 + edge * np.linspace(
        0, 1, 9
    )
    returns[:, 2] = returns[:, 7]
    table = pd.DataFrame(returns, pd.bdate_range("2000", periods=1003))
    logits = ffn.calc_prob_backtest_overfitting(table, blocks, full_output=True)["logits"]
    expected = (logits < 0).mean() + (logits == 0).mean() / 2  # ffn counts the median as a failure.
    assert overfitting_probability(returns, blocks) == pytest.approx(expected)
    ratios = sharpe(returns)
    theirs = ffn.calc_deflated_sharpe_ratio(
        table[ratios.argmax()], ratios, nperiods=252, annualized_trials=False
    )
    assert deflated_sharpe(returns[:, ratios.argmax()], ratios) == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize("trials", [2, 3, 4, 5])
def test_noise_is_overfitted_half_the_time_however_few_the_trials(trials):
    noise = np.random.default_rng(trials).normal(0, 0.01, (500, 80, trials))
    found = [overfitting_probability(returns, 8) for returns in noise]
    assert np.mean(found) == pytest.approx(0.5, abs=0.03)


def test_equal_trials_are_a_coin_toss_and_a_real_edge_is_not_overfitted():
    noise = np.random.default_rng(0).normal(0, 0.01, (800, 3))
    assert overfitting_probability(noise[:, [0, 0, 0]]) == 0.5
    assert overfitting_probability(noise + np.array([0, 0, 0.01])) == 0
