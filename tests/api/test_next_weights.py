import datetime as dt

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.markets import market, ragged
from tests.options import label

PRICES = market(16, 330)
SHORT = pc.Strategy(lookback=60)


def assert_equal_weights(found, expected):
    assert found.weights.to_dict() == pytest.approx(expected[expected != 0].to_dict(), abs=1e-9)


@pytest.mark.parametrize("options", [{}, {"tranches": 3, "gate_every": "week"}], ids=label)
def test_a_chain_without_holdings_gives_the_backtests_targets_and_so_does_a_replay(options):
    prices, strategy, found = ragged(rows=330), SHORT.replace(**options), None
    for day, expected in pc.backtest(prices, strategy, baselines=False).targets()[:14].iterrows():
        past, today = prices[prices.index < day], {"trade_date": day, "accept_prices": True}
        found = pc.next_weights(past, strategy, previous=found, **today)
        assert_equal_weights(found, expected)
        assert not any("would not rebalance" in note for note in found.notes)
    replayed = pc.next_weights(past, strategy, **today)
    assert_equal_weights(replayed, expected)
    assert any("replayed" in note for note in replayed.notes)


def test_with_a_folder_as_previous_only_the_window_is_needed(tmp_path):
    prices, strategy = market(16, 700), pc.Strategy.preset("steady").replace(lookback=60)
    targets = pc.backtest(prices, strategy, baselines=False).targets()[-9:]
    pc.next_weights(prices, strategy, trade_date=targets.index[0]).save(tmp_path / "0")
    for number, (day, expected) in enumerate(targets[1:].iterrows()):
        window = prices[prices.index < day].tail(61)
        found = pc.next_weights(window, strategy, trade_date=day, previous=tmp_path / str(number))
        found.save(tmp_path / str(number + 1))
        assert_equal_weights(found, expected)


def test_a_stock_that_left_long_ago_is_still_known():
    prices = market(16, 900)
    prices.iloc[100:, 3] = np.nan
    first = pc.next_weights(prices[:-20], SHORT)
    found = pc.next_weights(prices, SHORT, previous=first, exclude=["S03"])
    assert not any("S03" in note for note in found.notes)


def live_turnover(prices, strategy, days, with_previous):
    """One-way, on each day after the first, while the vendor keeps changing its table."""
    random, found, turnover = np.random.default_rng(0), None, []
    shares, cash = pd.Series(dtype=float), 1e7
    for day in days:
        past = prices[prices.index < day]
        unheld = random.choice(past.columns.difference(shares.index), 5, replace=False)
        past = (past * random.normal(1, 1e-4, past.shape)).drop(columns=unheld)
        today = {"trade_date": day, "previous": found if with_previous else None, "cash": cash}
        found = pc.next_weights(past, strategy, holdings=shares if len(shares) else None, **today)
        orders, equity = found.orders, cash + shares @ past.iloc[-1][shares.index]
        turnover.append(orders["value"].abs().sum() / equity / 2)
        shares = shares.add(orders["shares"], fill_value=0).loc[lambda held: held != 0]
        cash -= orders["shares"] @ prices.loc[day, orders.index] + orders["cost"].sum()
        assert cash >= 0
    return np.array(turnover[1:])


@pytest.mark.parametrize("cap", [None, 0.15])
def test_live_orders_trade_about_what_the_backtest_does(cap):
    prices, strategy = market(100, 900), pc.Strategy(gate=False, max_turnover=cap)
    result = pc.backtest(prices, strategy, baselines=False)
    traded = result.trades["value"].abs().groupby(result.trades["date"]).sum()
    expected = (traded / result.equity.iloc[:, 0][traded.index] / 2)[1:].sum()
    for with_previous, most in ((True, 1.25), (False, 1.4)):
        turnover = live_turnover(prices, strategy, traded.index, with_previous)
        assert 0.7 * expected < turnover.sum() < most * expected
        assert turnover.max() <= (cap or 1) + 0.003


def test_a_stock_that_stopped_trading_is_not_bought():
    prices = PRICES.copy()
    favourite = pc.next_weights(prices, SHORT).weights.idxmax()
    prices.loc[prices.index[-5:], favourite] = np.nan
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


def test_an_index_that_lacks_the_gates_last_week_is_refused():
    with pytest.raises(pc.DataError, match="reads it up to 2016-03-25"):
        pc.next_weights(PRICES, SHORT, trade_date="2016-04-01", market=PRICES["S00"][:"2016-03-22"])


def test_a_weekly_gate_gives_orders_only_when_the_backtest_trades():
    strategy = SHORT.replace(gate_every="week")
    result = pc.backtest(PRICES, strategy, baselines=False)
    first, *days = result.regimes["date"].tail(13)
    trades, found = {}, pc.next_weights(PRICES, strategy, trade_date=first, cash=1e6)
    shares = found.orders["target"]
    for day in days:
        held = {"holdings": shares, "cash": found.cash_after, "previous": found}
        found = pc.next_weights(PRICES, strategy, trade_date=day, **held)
        shares = shares.add(found.orders["shares"], fill_value=0)
        trades[day] = not found.orders.empty
    assert trades == {day: day in result.targets().index for day in trades}
    assert set(trades.values()) == {True, False}


def test_old_prices_and_thin_last_rows_are_refused_unless_accepted():
    thin, empty = PRICES.copy(), PRICES.copy()
    thin.iloc[-1, :4] = empty.iloc[-1, :12] = np.nan
    cases = [
        (PRICES, {"trade_date": "2016-04-13"}, "end on 2016-04-06, 7 days before"),
        (thin, {}, "lacks 4 of the 16 stocks.*S00"),
        (empty, {}, "2016-04-06, lacks 12 of the 16"),
    ]
    for prices, today, message in cases:
        with pytest.raises(pc.DataError, match=f"{message}.*--accept-prices"):
            pc.next_weights(prices, SHORT, **today)
        assert len(pc.next_weights(prices, SHORT, accept_prices=True, **today).weights)


def test_a_default_trade_date_that_is_past_is_said_first():
    assert "already past" in pc.next_weights(PRICES, SHORT).heading[0]
    assert "past" not in pc.next_weights(PRICES, SHORT, trade_date="2016-04-07").heading[0]


def test_previous_must_be_earlier_and_have_the_same_tranches():
    first = pc.next_weights(PRICES, SHORT, trade_date="2016-03-01")
    with pytest.raises(pc.SettingsError, match="not before the trade date"):
        pc.next_weights(PRICES, SHORT, trade_date="2016-03-01", previous=first)
    two = pc.next_weights(PRICES[:"2016-03-10"], SHORT.replace(tranches=2), previous=first)
    with pytest.raises(pc.SettingsError, match="has 2 tranches"):
        pc.next_weights(PRICES, SHORT, previous=two)
    notes = pc.next_weights(PRICES, SHORT.replace(picks=6), previous=first).notes
    assert "previous had other settings: picks." in notes


def test_notes_tell_of_dropped_rows_hidden_prices_and_targets_too_small_to_buy():
    prices = PRICES.copy()
    prices.iloc[100, 3:] = np.nan
    notes = " ".join(pc.next_weights(prices, SHORT, cash=10, end="2016-01-15").notes)
    assert (
        "Dates dropped" in notes and "end hides" in notes and "under half of their targets" in notes
    )
