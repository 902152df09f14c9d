import ffn
import numpy as np
import pandas as pd
import pytest

from portclust._util.days import day_numbers
from portclust.results.risk import downside, worst_drawdowns
from tests.markets import market


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_agree_with_ffn_and_with_their_definitions(seed):
    equity = market(1, 700 + 7 * seed, seed).iloc[:, 0]
    returns = equity.pct_change().dropna()
    cash = pd.Series(np.linspace(0, 0.0002, len(returns)), returns.index)
    found = downside(equity.to_numpy(), cash.to_numpy(), day_numbers(equity.index), 252)
    assert found["sortino"] == pytest.approx(ffn.calc_sortino_ratio(returns, cash, 252), rel=1e-9)
    # Rockafellar and Uryasev's form of the expected shortfall.
    shortfall = max(level - (level - returns).clip(lower=0).mean() / 0.05 for level in returns)
    assert found["cvar"] == pytest.approx(shortfall, rel=1e-9)

    spells = ffn.drawdown_details(ffn.to_drawdown_series(equity))
    peaks = equity.index[equity.index.get_indexer(spells["Start"]) - 1]  # ffn starts a row later.
    assert found["under_water"] == (pd.DatetimeIndex(spells["End"]) - peaks).days.max()
    falls = worst_drawdowns(equity.to_numpy(), 5)
    depths = [equity.iloc[trough] / equity.iloc[peak] - 1 for peak, trough in falls]
    assert depths == pytest.approx(sorted(spells["drawdown"])[:5], rel=1e-9)
    assert (np.diff(np.ravel(sorted(falls))) > 0).all()


def test_a_known_curve_counts_its_first_fall_and_its_unfinished_one():
    levels = np.array([100, 90, 100, 100, 70, 95, 60, 110, 88, 99.0])
    assert worst_drawdowns(levels, 5) == [(3, 6), (7, 8), (0, 1)]
    assert worst_drawdowns(levels, 1) == [(3, 6)]
    days = np.arange(10) * 7
    assert downside(levels, np.zeros(9), days, 52)["under_water"] == 28
    days[-1] = 149
    assert downside(levels, np.zeros(9), days, 52)["under_water"] == 100


@pytest.mark.parametrize("rate", [0, 0.0001])
def test_cash_has_no_sortino_ratio_and_is_never_under_water(rate):
    rounding = 1 + 1e-15 * np.random.default_rng(0).normal(size=300)
    equity = 100 * (1 + rate) ** np.arange(300) * rounding
    found = downside(equity, np.full(299, rate), np.arange(300), 252)
    assert found == pytest.approx({"sortino": np.nan, "cvar": rate, "under_water": 0}, nan_ok=True)
    assert worst_drawdowns(equity, 5) == []


def test_ruin_and_a_single_row():
    found = downside(np.array([100, 50, 0, 0.0]), np.zeros(3), np.arange(4), 252)
    assert (found["cvar"], found["under_water"]) == (-1, 3) and found["sortino"] < 0
    assert np.isnan(downside(np.ones(1), np.zeros(0), np.arange(1), 252)["cvar"])
