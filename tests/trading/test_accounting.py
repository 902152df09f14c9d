import bt
import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.ledger import ledger, tranche_targets
from tests.markets import market, ragged

EVERYTHING = pc.Strategy(picks="all", weights="equal", gate=False, lookback=40)


def notes(result, kind):
    return [note for note in result.notes if note.kind == kind]


@pytest.mark.parametrize("delisting", [0.0, -0.3, -1.0])
@pytest.mark.parametrize(("rate", "bps"), [(0.0, 10), (0.04, 50), (-0.005, 0)])
def test_equity_equals_a_share_ledger_and_the_vectorbt_portfolio(delisting, rate, bps):
    prices, strategy = ragged(seed=bps), pc.Strategy(lookback=60, picks=8)
    terms = {"cost_bps": bps, "cash_rate": rate, "delisting_return": delisting}
    result = pc.backtest(prices, strategy, baselines=["equal-weight"], **terms)
    assert set(result.trades["reason"]) >= {"rebalance", "after_halt", "delisted"}
    for name, equity in result.equity.items():
        expected = ledger(prices.loc[result.panel.dates], result.targets(name), **terms)
        np.testing.assert_allclose(equity, expected, rtol=1e-9)
        value = result.portfolio(name).value()
        np.testing.assert_allclose(value, expected, rtol=1e-9)
        assert value.index.equals(equity.index)


@pytest.mark.parametrize("seed", range(12))
def test_random_settings_equal_the_ledger(seed):
    random, prices = np.random.default_rng(seed), ragged(seed=seed, rows=300)
    strategy = pc.Strategy(
        lookback=40,
        rebalance=[1, 7, "week", "month", "quarter"][seed % 5],
        gate_every=["rebalance", "week"][seed % 2],
        exposure={"downward": random.choice([0, 0.3])},
        tranches=3 if seed % 5 and seed % 3 else 1,
    )
    after, capital = int(random.integers(1, 25)), 10 ** random.uniform(0, 12)
    prices *= 10 ** random.uniform(-2, 6, prices.shape[1])
    terms = {"cost_bps": 300, "cash_rate": 0.1, "delisting_return": -0.5}
    terms |= {"delist_after": after, "capital": capital}
    result = pc.backtest(prices, strategy, baselines=["equal-weight"], **terms)
    for name, run in result.runs.items():
        expected = ledger(prices.loc[result.panel.dates], tranche_targets(run), **terms)
        np.testing.assert_allclose(result.equity[name], expected, rtol=1e-9)


def test_the_same_targets_give_the_same_equity_in_bt():
    prices = pc.sample_prices().iloc[:1500]
    result = pc.backtest(prices, cost_bps=0, baselines=False)
    steps = [bt.algos.WeighTarget(result.targets()), bt.algos.Rebalance()]
    test = bt.Backtest(
        bt.Strategy("x", steps), prices, initial_capital=1e5, integer_positions=False
    )
    test.run()
    equity = result.equity["hausdorff"]
    np.testing.assert_allclose(test.strategy.values.loc[equity.index], equity, rtol=1e-9)


def test_targets_hold_exactly_after_costs():
    result = pc.backtest(market(), pc.Strategy(lookback=60), cost_bps=100)
    for name in ("hausdorff", "equal-weight"):
        portfolio, targets = result.portfolio(name), result.targets(name)
        held = portfolio.asset_value(group_by=False).div(portfolio.value(), axis=0)
        np.testing.assert_allclose(held.loc[targets.index], targets[held.columns], atol=1e-12)


def test_the_portfolio_has_the_right_length_of_year():
    for freq in ("B", "D", "W-FRI"):
        result = pc.backtest(market(freq=freq), pc.Strategy(lookback=60), baselines=False)
        ours = result.summary.loc["hausdorff", "sharpe"]
        assert result.portfolio().sharpe_ratio() == pytest.approx(ours, rel=0.01)


def test_a_halted_stock_keeps_its_value_and_is_sold_on_its_next_price():
    prices = market(4)
    prices.loc["2015-05-28":"2015-06-03", "S01"] = np.nan
    result = pc.backtest(prices, EVERYTHING)
    june = result.trades.query("ticker == 'S01' and '2015-05-02' < date < '2015-07-01'")
    assert june[["date", "reason"]].values.tolist() == [[pd.Timestamp("2015-06-04"), "after_halt"]]
    assert june["price"].item() == prices.loc["2015-06-04", "S01"]
    assert [note.date for note in notes(result, "halted")] == ["2015-06-04"]


def test_a_delisting_comes_on_the_21st_row_and_reports_what_it_missed():
    prices = market(4)
    prices.iloc[100:130, 2] = np.nan
    prices.iloc[130:, 2] *= 1.5
    result = pc.backtest(prices, EVERYTHING, delisting_return={"S02": -0.3})
    (sale,) = result.trades.query("reason == 'delisted'").itertuples()
    assert (sale.date, sale.cost) == (prices.index[120], 0)
    assert sale.price == pytest.approx(0.7 * prices.iloc[99, 2])
    equity = result.equity["equal"].loc[prices.index[119]]
    weight = -sale.shares * prices.iloc[99, 2] / equity
    assert result.summary["exit_weight"].item() == pytest.approx(weight)
    (resumed,) = notes(result, "resumed")
    assert resumed.value == pytest.approx(
        -sale.shares * (prices.iloc[130, 2] - sale.price) / equity
    )


def test_a_vendors_delisting_return_is_not_added_to():
    prices = market(4)
    prices.iloc[100:, :2] = np.where(
        np.arange(320)[:, None] < [0, 100], prices.iloc[100:, :2], np.nan
    )
    prices = pc.read_prices(prices)
    prices.attrs["portclust"]["vendor_delistings"] = ["S00"]
    sales = pc.backtest(prices, EVERYTHING, delisting_return=-0.5).trades.query(
        "reason == 'delisted'"
    )
    assert sales["price"].tolist() == pytest.approx([prices.iloc[99, 0], prices.iloc[199, 1] / 2])


def test_losing_everything_is_a_result_not_an_error():
    prices = market(8, seed=3)
    strategy = pc.Strategy(lookback=40, selection=lambda returns: returns.columns[:1], gate=False)
    prices.iloc[86:, 0] = np.nan
    result = pc.backtest(prices, strategy, delisting_return=-1, delist_after=3, baselines=False)
    assert result.equity.iloc[-1].item() == 0
    assert result.summary[["cagr", "max_drawdown"]].values.tolist() == [[-1, -1]]


def test_a_series_of_rates_is_earned_from_the_row_after_it_is_known():
    prices = market(4)
    rates = pd.Series(0.0, prices.index).mask(prices.index >= prices.index[300], 0.05)
    strategy = pc.Strategy(lookback=40, gate=lambda market: 0.0)
    result = pc.backtest(prices, strategy, cash_rate=rates, baselines=False)
    equity = result.equity["hausdorff"]
    assert (equity.loc[: prices.index[300]] == 100_000).all()
    days = (prices.index[-1] - prices.index[300]).days
    assert equity.iloc[-1] == pytest.approx(100_000 * 1.05 ** (days / 365.25))
    assert np.isnan(result.summary["sharpe"].item())
    np.testing.assert_allclose(result.portfolio().value(), equity)


def test_the_market_is_bought_once_and_held():
    prices = market()
    index = prices.mean(axis=1).rename("INDEX")
    result = pc.backtest(prices, market=index)
    held = result.equity["market"].iloc[1:]
    np.testing.assert_allclose(held, 100_000 * index[held.index] / index[held.index[0]])
    assert result.trades.query("strategy == 'market'")["ticker"].tolist() == ["INDEX"]
    np.testing.assert_allclose(result.portfolio("market").value(), result.equity["market"])
