"""Staggered parts of one book."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.markets import market

PRICES = pc.sample_prices().loc["2000":"2015"]


def run(prices=PRICES, **settings):
    return pc.backtest(prices, pc.Strategy(**settings), cost_bps=0, baselines=False)


def returns_of(result):
    return result.equity.iloc[:, 0].pct_change().loc["2001-04":]


@pytest.mark.parametrize(
    "settings", [{}, {"keep_lowest": {"volatility": 0.5}, "gate_every": "week"}]
)
def test_four_tranches_are_close_to_the_mean_of_four_runs(settings):
    whole = run(tranches=4, **settings)
    alone = [run(rebalance_offset=offset, **settings) for offset in (0, 5, 10, 15)]
    assert returns_of(whole).corr(sum(map(returns_of, alone))) > 0.99
    turnover = np.mean([result.summary["turnover"].item() for result in alone])
    assert whole.summary["turnover"].item() <= 1.1 * turnover


def test_the_trade_day_matters_much_less():
    def luck(tranches):
        first, moved = (run(tranches=tranches, rebalance_offset=offset) for offset in (0, 2))
        return (returns_of(first) - returns_of(moved)).std()

    assert luck(4) < 0.6 * luck(1)


def test_each_tranche_is_the_whole_strategy_on_its_own_day():
    prices = market(16)
    picks = run(prices, lookback=60, tranches=3).clusters.query("picked")
    first = picks["date"].min()
    for tranche, own in picks[picks["date"] > first].groupby("tranche"):
        alone = run(prices, lookback=60, rebalance_offset=7 * tranche).clusters.query("picked")
        expected = alone[alone["date"] > first]
        assert (
            own[["date", "ticker"]].values.tolist() == expected[["date", "ticker"]].values.tolist()
        )


def test_all_are_bought_on_the_first_day_and_stay_near_equal_shares():
    result = run(tranches=4, gate=False)
    np.testing.assert_allclose(result.exposure.iloc[1:], 1)
    shares = pd.DataFrame(
        [tranche.positions(result.panel, state.row)[1] for tranche in state.tranches]
        for state in result.run().plan.states
    )
    assert (shares.div(shares.sum(axis=1), axis=0) - 0.25).abs().max(axis=None) < 0.08


def test_a_days_orders_are_netted():
    assert not run(tranches=4, gate_every="week").trades.duplicated(["date", "ticker"]).any()


def test_a_period_must_have_a_row_for_each_tranche():
    with pytest.raises(pc.SettingsError, match="only 5 rows"):
        run(tranches=6, rebalance="week")
