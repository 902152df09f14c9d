"""A chain of live decisions from the backtest's own holdings gives its targets and its orders."""

import pandas as pd
import pytest

import portclust as pc
from tests.markets import market, ragged
from tests.options import OPTIONS, inputs, label

CAPITAL, DAYS = 1e10, 6  # Whole shares are then as good as fractions.


def still_on(prices, days):
    """With the eve's closes on these days, since a backtest sizes its orders at the day's own."""
    still = prices.copy()
    for day in days:
        still.loc[day] = still.ffill().shift().loc[day].where(prices.loc[day].notna())
    return still


@pytest.mark.parametrize("options", OPTIONS, ids=label)
def test_live_orders_are_the_backtests(options):
    prices, strategy = ragged(rows=260), pc.Strategy(lookback=60, **options)
    given = inputs(prices)
    given["volume"] *= CAPITAL / 1e5
    account = pc.Account(**given, capital=CAPITAL, borrow_bps=0, financing_bps=0)
    rough = pc.backtest(prices, strategy, account=account, baselines=False)
    prices = still_on(prices, rough.targets().index)
    result = pc.backtest(prices, strategy, account=account, baselines=False)
    trades, equity, closes = result.trades, result.equity.iloc[:, 0].shift(), prices.ffill().shift()

    targets, found, compared = result.targets(), None, 0
    day = targets.index[0]
    for _ in range(DAYS):
        held = trades[trades["date"] < day].groupby("ticker")["shares"].sum()
        held = held[held.abs() > 1e-3]
        cash = equity[day] - held @ closes.loc[day, held.index]
        today = {"trade_date": day, "holdings": held, "cash": cash, "previous": found}
        today |= {"account": account, "cash_buffer": 0, "accept_prices": True}
        try:
            found = pc.next_weights(prices[prices.index < day], strategy, **today)
        except pc.ReconciliationError as error:  # Only a halt or a delisting may need a word.
            gaps = prices[:day].tail(90).isna().sum()
            assert (gaps[list(error.breaks.keys() - {"cash"})] > 2).all()
            found = pc.next_weights(prices[:day], strategy, accept=list(error.breaks), **today)
        if day in targets.index:
            target = targets.loc[day].loc[lambda weights: weights != 0]
            assert found.weights.to_dict() == pytest.approx(target.to_dict(), abs=1e-6)

        involved = held.index.union(found.weights.index)
        traded_freely = prices.loc[:day, involved].tail(2).notna().all(axis=None)
        is_still = closes.loc[day, involved].equals(prices.loc[day, involved])
        if traded_freely and (is_still or day not in targets.index):
            filled = trades[trades["date"] == day].set_index("ticker")["value"]
            gaps = found.orders["value"].sub(filled, fill_value=0)
            # A tranche's part of a stock is known from its weights, without costs or the lag.
            assert gaps.abs().sum() < (1e-6 if strategy.tranches == 1 else 1e-2) * equity[day]
            compared += 1
        later = equity.index[equity.index >= pd.Timestamp(found.next_trade_date or "2100")]
        if later.empty:
            break
        day = later[0]
    assert compared


@pytest.mark.parametrize(
    ("options", "lot_size"),
    [
        ({"weights": {"S01": 0.5, "S02": 0.3, "S07": 0.1}, "band": 0.02}, 100),
        ({"selection": "least_risk", "volatility_target": 0.08}, 10),
        ({"picks": 6, "gate": False}, 100),
    ],
    ids=["band", "volatility_target", "invested"],
)
def test_a_journal_with_lots_and_flows_gives_the_backtests_shares(options, lot_size, tmp_path):
    """Two flows fall between rebalances, and one on a rebalance."""
    dates = pd.to_datetime(["2015-05-13", "2015-06-01", "2015-07-15"])
    flows, strategy = pd.Series([3e6, 1e6, -2e6], dates), pc.Strategy(lookback=60, **options)
    days = dates.union(pd.bdate_range("2015-04", "2015-08-05", freq="BMS"))
    prices = still_on(market(12, 170), days)
    account = pc.Account(capital=1e7, lot_size=lot_size, start=days[0].date())
    result = pc.backtest(prices, strategy, account=account, flows=flows, baselines=False)
    trades, equity = result.trades, result.equity.iloc[:, 0].shift()
    for day in days:
        held = trades[trades["date"] < day].groupby("ticker")["shares"].sum().round()
        flow = flows.get(day, 0.0)
        cash = equity[day] - held @ prices.loc[day, held.index] + flow
        today = {"trade_date": day, "holdings": held, "cash": cash, "flow": flow, "cash_buffer": 0}
        found = pc.next_weights(prices, strategy, account=account, journal=tmp_path, **today)
        filled = trades[trades["date"] == day].set_index("ticker")["shares"].round()
        assert found.orders["shares"].to_dict() == filled.to_dict(), day
