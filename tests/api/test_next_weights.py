import datetime as dt

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.trading.whole_shares import whole_share_orders
from tests.markets import market, ragged
from tests.options import OPTIONS, SECTORS, label

PRICES = market(16, 330)
SHORT = pc.Strategy(lookback=60)


def assert_as_in_the_backtest(prices, strategy, day, expected):
    found = pc.next_weights(prices[prices.index < day], strategy, trade_date=day, sectors=SECTORS)
    assert found.weights.to_dict() == expected[expected > 0].to_dict()
    return found


@pytest.mark.parametrize("options", OPTIONS, ids=label)
def test_the_next_weights_are_those_of_the_backtest(options):
    strategy = pc.Strategy(lookback=60, **options)
    targets = pc.backtest(PRICES, strategy, baselines=False, sectors=SECTORS).targets()
    for day, expected in targets.iloc[[0, -2, -1]].iterrows():
        found = assert_as_in_the_backtest(PRICES, strategy, day, expected)
        assert not any("would not rebalance" in note for note in found.notes)


def test_so_they_are_after_gaps_and_with_a_price_missing_on_the_eve():
    prices, day = ragged(rows=400), pd.Timestamp("2016-07-01")
    held = pc.backtest(prices, SHORT).targets().loc[day].idxmax()
    prices.loc["2016-06-30", held] = np.nan
    found = assert_as_in_the_backtest(
        prices, SHORT, day, pc.backtest(prices, SHORT).targets().loc[day]
    )
    assert f"{held} has no price on 2016-06-30. Check that it still trades." in found.notes


def test_a_stock_that_stopped_trading_is_not_bought():
    prices = PRICES.copy()
    favourite = pc.next_weights(prices, SHORT).weights.idxmax()
    prices.loc[prices.index[-2:], favourite] = np.nan
    assert favourite not in pc.next_weights(prices, SHORT).weights


@pytest.mark.parametrize(("freq", "day"), [("B", 11), ("D", 9)])
def test_the_trade_date_defaults_to_the_next_day_that_the_market_opens(freq, day):
    found = pc.next_weights(market(freq=freq).loc[:"2016-01-08"], SHORT)
    assert (found.last_price_date, found.trade_date) == (dt.date(2016, 1, 8), dt.date(2016, 1, day))
    assert any("would not rebalance" in note for note in found.notes)


def test_prices_from_the_trade_date_on_are_not_read():
    late, cut = (
        pc.next_weights(p, SHORT, trade_date="2016-02-01") for p in (PRICES, PRICES[:"2016-01-29"])
    )
    assert late.weights.equals(cut.weights)


def test_orders_are_whole_affordable_and_within_a_share_of_their_targets():
    random = np.random.default_rng(0)
    for _ in range(500):
        prices = 10 ** random.uniform(-2, 4, 6)
        held = (random.random(6) < 0.6) * random.uniform(0, 300, 6).round(random.integers(3))
        weights = random.dirichlet(np.ones(6)) * (random.random(6) < 0.8)
        cash, cost = random.choice([0, 50, 1e6]), random.choice([0, 0.001, 0.1])
        orders = whole_share_orders(weights, held, prices, cash, cost)
        left = cash - orders @ prices - cost * np.abs(orders) @ prices
        after = held + orders
        assert left >= -1e-9 and (after >= 0).all() and not after[weights == 0].any()
        assert ((orders == orders.round()) | (after == 0)).all()
        assert (
            np.abs(after * prices - weights * (left + after @ prices))
            <= prices + cost * prices.sum()
        ).all()


def test_orders_sell_first_and_account_for_the_cash():
    found = pc.next_weights(PRICES, SHORT, holdings=dict.fromkeys(PRICES, 100), cash=1000)
    orders = found.orders
    assert orders["action"].tolist() == sorted(orders["action"], reverse=True)
    assert set(orders.index[orders["target"] > 0]) <= set(found.weights.index)
    spent = orders["value"].sum() + 0.001 * orders["value"].abs().sum()
    assert found.cash_after == pytest.approx(1000 - spent) and found.cash_after >= 0


@pytest.mark.parametrize("ticker", ["S03", "GONE"])
def test_a_held_ticker_without_a_price_is_an_error(ticker):
    prices = PRICES.copy()
    prices.iloc[-1, 3] = np.nan
    with pytest.raises(pc.DataError, match=ticker):
        pc.next_weights(prices, SHORT, holdings={ticker: 10})


def test_orders_are_refused_on_levels_compounded_from_returns():
    levels = pc.read_prices(PRICES.pct_change(), returns=True)
    assert len(pc.next_weights(levels, SHORT).weights)
    with pytest.raises(pc.DataError, match="quoted prices"):
        pc.next_weights(levels, SHORT, cash=1000)


def test_an_index_that_lacks_the_gates_last_week_is_refused():
    with pytest.raises(pc.DataError, match="reads it up to 2016-03-25"):
        pc.next_weights(PRICES, SHORT, trade_date="2016-04-01", market=PRICES["S00"][:"2016-03-22"])


def test_a_weekly_gate_gives_orders_only_when_the_backtest_trades():
    strategy = SHORT.replace(gate_every="week")
    result = pc.backtest(PRICES, strategy, baselines=False)
    trades = {}
    for day in result.regimes["date"].tail(12):
        found = pc.next_weights(PRICES, strategy, trade_date=day, holdings={"S00": 500})
        trades[day] = not found.orders.empty
    assert trades == {day: day in result.targets().index for day in trades}
    assert set(trades.values()) == {True, False}


def test_notes_tell_of_dropped_rows_hidden_prices_and_targets_too_small_to_buy():
    prices = PRICES.copy()
    prices.iloc[100, 3:] = np.nan
    notes = " ".join(pc.next_weights(prices, SHORT, cash=10, end="2016-01-15").notes)
    assert (
        "Rows dropped" in notes and "end hides" in notes and "under half of their targets" in notes
    )
