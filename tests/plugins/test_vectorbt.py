import numpy as np
import pytest
import vectorbt as vbt

import portclust as pc
from portclust.plugins.vectorbt import order_arguments

PRICES = pc.sample_prices().loc["2006":"2010"]


def test_the_plain_targets_give_our_equity_without_costs():
    result = pc.backtest(PRICES, cost_bps=0, baselines=False)
    close = PRICES.loc[result.equity.index]
    portfolio = vbt.Portfolio.from_orders(
        close,
        result.targets().reindex(close.index),
        size_type="targetpercent",
        group_by=True,
        cash_sharing=True,
        call_seq="auto",
        init_cash=100_000,
    )
    np.testing.assert_allclose(portfolio.value(), result.equity["hausdorff"], rtol=1e-9)


@pytest.mark.parametrize("delisting_return", [0, -0.3, -1])
def test_the_arguments_give_our_equity_with_costs_halts_and_exits(delisting_return):
    prices = PRICES.copy()
    prices.loc["2008-06-10":, "PG"] = prices.loc["2009-02-25":"2009-03-05", "JNJ"] = np.nan
    prices.loc[:"2007-08", "KO"] = np.nan
    result = pc.backtest(
        prices, cost_bps=25, delisting_return=delisting_return, market=PRICES["GE"]
    )
    assert set(result.trades["reason"]) >= {"rebalance", "after_halt", "delisted"}
    for name in result.equity:
        portfolio = vbt.Portfolio.from_orders(**order_arguments(result, name))
        np.testing.assert_allclose(portfolio.value(), result.equity[name], rtol=1e-9)


def test_what_from_orders_cannot_do_is_refused():
    result = pc.backtest(PRICES, cash_rate=0.03, baselines=False)
    with pytest.raises(pc.SettingsError, match="no interest"):
        order_arguments(result)
    with pytest.raises(pc.SettingsError, match="Did you mean 'hausdorff'"):
        order_arguments(result, "hausdorf")


def test_a_caller_can_add_keywords_of_their_own():
    result = pc.backtest(pc.sample_prices(), start=2021, baselines=False)
    slipped = vbt.Portfolio.from_orders(**order_arguments(result), slippage=0.001)
    assert slipped.final_value() < result.equity.iloc[-1, 0]


def test_the_tables_of_statistics_are_in_excess_of_cash_too(monkeypatch):
    result = pc.backtest(PRICES, start=2010, cash_rate=0.03, baselines=False)
    monkeypatch.setitem(vbt.settings.portfolio["stats"]["settings"], "risk_free", 0.001)
    portfolio, sharpe = result.portfolio(), pytest.approx(result.summary["sharpe"].iloc[0])
    assert portfolio.stats("sharpe_ratio").item() == sharpe
    assert portfolio.returns_stats(metrics="sharpe_ratio").item() == sharpe
    assert portfolio.returns_stats(metrics="sharpe_ratio", settings={"risk_free": 0.01}).item() < 0
