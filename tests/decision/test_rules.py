"""A rule that sells, written as docs/development.md shows, against plain arithmetic."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.decision import pipeline
from portclust.decision.rules import Rule, rules_of
from tests.markets import market

PRICES = market(9, 330)
MIX = pd.Series({"S01": 0.4, "S02": 0.3, "S05": 0.2})
STOP, CAPITAL = 0.03, 1e7
FREE = {"baselines": False, "cost_bps": 0, "capital": CAPITAL}


class StopLoss(Rule):
    stop_loss: float

    daily = True

    def apply(self, view, before, after, holdings):
        return after.selling(view, after.gains(view) < -self.stop_loss)


@pytest.fixture(autouse=True)
def with_stop_loss(monkeypatch):
    monkeypatch.setattr(pipeline, "rules_of", lambda given: (*rules_of(given), StopLoss(STOP)))


def by_hand(turns, tranches):
    """Equity, with each tranche as an account of its own, and the sales as (date, ticker)."""
    closes, first = PRICES[MIX.index].to_numpy(), min(turns)
    shares, cash = np.zeros((tranches, len(MIX))), np.full(tranches, CAPITAL / tranches)
    bought, equity, sales = np.ones(shares.shape), [], set()
    for row in range(first, len(closes)):
        worth, due = cash + shares @ closes[row], turns.get(row, ())
        equity.append(worth.sum())
        for own in range(tranches):
            if own in due:
                shares[own], bought[own] = worth[own] * MIX / closes[row], closes[row]
            else:
                hit = (shares[own] > 0) & (closes[row - 1] < (1 - STOP) * bought[own])
                shares[own, hit] = 0
                sales |= {(PRICES.index[row], ticker) for ticker in MIX.index[hit]}
            cash[own] = worth[own] - shares[own] @ closes[row]
    return np.array(equity), sales


@pytest.mark.parametrize("tranches", [1, 3])
def test_a_sale_trades_nothing_else_and_each_tranche_is_judged_alone(tranches):
    year = PRICES.loc[: str(PRICES.index[0].year)]  # The next one levels the tranches.
    result = pc.backtest(year, pc.Strategy(weights=MIX.to_dict(), tranches=tranches), **FREE)
    equity, sales = by_hand(result.run().plan.schedule.turns, tranches)
    ours = result.equity.iloc[1:, 0]
    np.testing.assert_allclose(ours, equity[: len(ours)], rtol=1e-12)

    trades = result.trades
    by_rule = trades[trades["reason"] == "rule"]
    assert len(by_rule) > 5 and set(zip(by_rule["date"], by_rule["ticker"], strict=True)) <= sales
    trade_days = PRICES.index[list(result.run().plan.schedule.turns)]
    assert trades.drop(by_rule.index)["date"].isin(trade_days).all()
    day, ticker = by_rule.iloc[0][["date", "ticker"]]
    assert f"A rule sold it on {day:%Y-%m-%d}" in result.explain(ticker, day).reason


@pytest.mark.parametrize(
    "settings", [{"tranches": 2}, {"band": 0.02}, {"gate": True, "gate_every": "week"}]
)
def test_the_proceeds_stay_in_cash_until_the_next_rebalance(settings):
    strategy = pc.Strategy(weights=MIX.to_dict(), **settings)
    result = pc.backtest(PRICES, strategy, flows=1e4, **FREE)
    run, targets = result.run(), result.targets()
    assert (result.trades["reason"] == "rule").sum() > 5
    held = run.positions() / run.fills.equity[:, None]
    np.testing.assert_allclose(held[run.dates.get_indexer(targets.index)], targets, atol=0.03)
    assert targets[MIX.index].le(1.25 * MIX).all().all()


def test_a_sale_in_january_does_not_stop_the_tranches_from_being_levelled():
    prices = PRICES.copy()
    january = prices.index.searchsorted(str(prices.index[0].year + 1))
    prices.iloc[january:] *= 0.8
    strategy = pc.Strategy(weights=MIX.to_dict(), tranches=2, rebalance_offset=5)
    states = pc.backtest(prices, strategy, **FREE).run().plan.states
    sale, rebalance = (next(s for s in states if s.row >= january + late) for late in (1, 5))
    assert sale.sales and sale.row < rebalance.row
    assert rebalance.traded < 0


@pytest.mark.parametrize("tranches", [1, 2])
def test_live_orders_are_the_backtests_sales_and_no_others(tranches, tmp_path):
    strategy = pc.Strategy(weights=MIX.to_dict(), tranches=tranches)
    prices = PRICES.copy()
    prices.loc["2015-02-05":, "S01"] *= 0.85
    prices.loc["2015-02-17":, "S02"] *= 0.85
    result = pc.backtest(prices, strategy, **FREE)
    trades = result.trades.set_index(["date", "ticker"])
    days = result.equity.index[1:15]
    assert (trades.loc[: days[-1], "reason"] == "rule").any()
    held, cash = pd.Series(dtype=float), CAPITAL
    for day in days:
        made = pc.next_weights(
            prices,
            strategy,
            trade_date=day,
            holdings=held[held != 0] if len(held) else None,
            cash=cash,
            journal=tmp_path / "account",
            cost_bps=0,
        )
        today = trades[trades.index.get_level_values("date") == day].droplevel("date")
        assert set(made.orders.index) == set(today.index)
        sold = today.index[today["reason"] == "rule"]
        assert set(made.orders.index[made.orders["reason"] == "rule"]) == set(sold)
        np.testing.assert_allclose(made.orders["shares"][sold], today["shares"][sold], rtol=0.1)
        held, cash = made.orders["target"].combine_first(held), made.cash_after
