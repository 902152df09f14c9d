"""Wrong cells, collapses, and series that are no stocks."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.markets import market, ragged

SHORT = pc.Strategy(lookback=60)
EVERYTHING = SHORT.replace(picks="all", weights="equal", gate=False)


def with_cell(prices, row, column, factor):
    changed = prices.copy()
    changed.iloc[row, column] *= factor
    return changed


@pytest.mark.parametrize("factor", [0.01, 0.2, 5, 1000])
@pytest.mark.parametrize("shift", [-61, -2, -1, 0, 1, 9])
def test_a_wrong_cell_gives_the_result_of_an_empty_one(shift, factor):
    prices = ragged(rows=300)
    row = prices.index.get_loc("2015-10-01") + shift
    column = prices.columns.get_loc(pc.backtest(prices, SHORT).targets().loc["2015-10-01"].idxmax())
    wrong, empty = (pc.backtest(with_cell(prices, row, column, f), SHORT) for f in (factor, np.nan))
    pd.testing.assert_frame_equal(wrong.equity, empty.equity, check_exact=True)
    assert [n.ticker for n in wrong.notes if n.kind == "unconfirmed"] == [prices.columns[column]]


@pytest.mark.parametrize("row", [0, 1, -1])
@pytest.mark.parametrize("factor", [0.01, 100])
def test_so_it_does_on_the_first_rows_and_the_last(row, factor):
    prices, strategy = market(6, 200), SHORT.replace(rebalance=10)
    wrong, empty = (pc.backtest(with_cell(prices, row, 2, f), strategy) for f in (factor, np.nan))
    pd.testing.assert_frame_equal(wrong.equity, empty.equity, check_exact=True)


def test_a_real_collapse_is_marked_a_row_late():
    prices = market(4)
    prices.iloc[200:, 0] /= 20
    gap = with_cell(prices, 200, 0, np.nan)
    equity = pc.backtest(prices, EVERYTHING).equity["equal"]
    returns = equity.pct_change()
    assert abs(returns[prices.index[200]]) < 0.05 and returns[prices.index[201]] < -0.2
    assert equity.iloc[-1] == pytest.approx(pc.backtest(gap, EVERYTHING).equity["equal"].iloc[-1])


@pytest.mark.parametrize(("factor", "counts"), [(0.05, True), (20, False)])
def test_a_last_price_counts_at_the_delisting_only_if_it_is_a_collapse(factor, counts):
    prices = with_cell(market(4), 200, 0, factor)
    prices.iloc[201:, 0] = np.nan
    (sale,) = pc.backtest(prices, EVERYTHING).trades.query("reason == 'delisted'").itertuples()
    assert sale.price == prices.iloc[200 if counts else 199, 0]


def test_lehmans_collapse_costs_in_full(reference):
    prices = pd.read_parquet(reference / "data/us_stocks_2000_2012.parquet")[["LEHMQ", "KO"]]
    result = pc.backtest(prices, EVERYTHING, start="2008-09", end="2008-09", cost_bps=0)
    growth = (prices.loc["2008-09-30"] / prices.loc["2008-09-02"]).astype(float)
    assert growth["LEHMQ"] < 0.02
    assert result.equity["equal"].iloc[-1] == pytest.approx(100_000 * growth.mean())


def with_a_money_fund(prices):
    random = np.random.default_rng(0)
    return prices.assign(FUND=np.exp(random.normal(1e-4, 2e-5, len(prices)).cumsum()))


@pytest.mark.parametrize(
    "settings",
    [{}, {"selection": "low_volatility"}, {"picks": "all"}, {"keep_lowest": {"volatility": 0.5}}],
)
def test_a_money_fund_is_passed_over_unless_it_is_asked_for(settings):
    prices, strategy = market(16), SHORT.replace(gate=False, **settings)
    beside, alone = (pc.backtest(p, strategy) for p in (with_a_money_fund(prices), prices))
    np.testing.assert_allclose(beside.equity[beside.name], alone.equity[alone.name], rtol=1e-9)
    assert "cash" in str(beside.explain("FUND", prices.index[-1]))
    asked = pc.backtest(with_a_money_fund(prices), strategy.replace(pick_cash_like=True))
    assert asked.targets()["FUND"].mean() > 0.2


def test_a_dead_stock_filled_forward_is_dropped_after_20_rows():
    prices = market(16)
    favourite = pc.backtest(prices).targets().loc["2016-02-01"].idxmax()
    prices.loc["2016-02-02":, favourite] = prices.at[pd.Timestamp("2016-02-01"), favourite]
    weights = pc.backtest(prices).targets()[favourite]
    assert weights["2016-02-01"] > 0 and not weights["2016-03-01":].any()
