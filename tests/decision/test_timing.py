"""Trade days, calendars, eligibility and the gate's readings."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import portclust as pc
from tests.markets import market

PRICES = market()


def trade_days(prices=PRICES, start=None, **settings):
    result = pc.backtest(prices, pc.Strategy(lookback=60, **settings), start=start, baselines=False)
    return result.targets().index


@pytest.mark.parametrize(
    ("rebalance", "period"), [("week", "W"), ("month", "M"), ("quarter", "Q"), ("year", "Y")]
)
def test_trade_days_open_each_period_after_a_full_window(rebalance, period):
    firsts = PRICES.index[~PRICES.index.to_period(period).duplicated()]
    assert trade_days(rebalance=rebalance).equals(firsts[firsts >= PRICES.index[61]])


def test_a_number_of_rows_an_offset_and_a_start():
    assert trade_days(rebalance=50, lag=2).equals(PRICES.index[62::50])
    rows = PRICES.index.get_indexer(trade_days())
    assert trade_days(rebalance_offset=3).equals(PRICES.index[rows + 3])
    assert trade_days(start="2015-09-02")[0] == pd.Timestamp("2015-10-01")


def test_a_period_ends_on_its_last_weekday_and_a_date_without_a_row_trades_on_the_next():
    prices = PRICES.drop(pd.Timestamp("2015-12-31"))
    ends = pd.date_range("2015-03-31", "2016-07-31", freq="BME").tolist()
    ends[9] = pd.Timestamp("2016-01-01")
    assert trade_days(prices, rebalance="month_end").tolist() == ends
    assert trade_days(prices, rebalance="quarter_end").tolist() == ends[::3]
    listed = ["2016-03-05", "2015-01-05", "2015-07-01", "2030-01-01"]
    assert trade_days(rebalance=listed).strftime("%F").tolist() == ["2015-07-01", "2016-03-07"]


def test_a_start_uses_history_but_no_previous_picks():
    sticky, plain = (pc.Strategy(lookback=60, stickiness=s) for s in (100, 0))
    late = pc.backtest(PRICES, sticky, start="2016", end="2016-03")
    whole = pc.backtest(PRICES, plain)
    assert late.equity.index[[0, -1]].tolist() == [
        pd.Timestamp("2015-12-31"),
        pd.Timestamp("2016-03-31"),
    ]
    assert (late.equity.iloc[0] == 100_000).all()
    pd.testing.assert_series_equal(late.targets().iloc[0], whole.targets().loc["2016-01-01"])


@pytest.mark.parametrize(
    ("freq", "per_year", "lookback"),
    [("B", 252, 252), ("D", 365, 365), ("W-FRI", 52, 104), ("W-SUN", 52, 104), ("ME", 12, 60)],
)
def test_the_length_of_the_year_is_inferred_and_printed(freq, per_year, lookback):
    prices = market(freq=freq)
    result = pc.backtest(prices, pc.Strategy(rebalance=5, gate=per_year > 12))
    assert result.equity.index[0] == prices.index[lookback]
    assert (f"{per_year} prices a year" in result.description) == (per_year != 252)
    expected = result.equity.pct_change().std() * per_year**0.5
    np.testing.assert_allclose(result.summary["volatility"], expected)


@pytest.mark.parametrize("coins", [2, 30])
def test_seven_day_series_beside_stocks_run_on_the_stocks_days(coins):
    stocks = PRICES.drop(pd.to_datetime(["2015-12-25", "2016-01-01", "2016-07-04"]))
    mixed = market(coins, 586, seed=1, freq="D").add_prefix("C").join(stocks)
    result = pc.backtest(mixed)
    assert result.panel.dates.equals(stocks.index[stocks.index <= mixed.index[-1]])
    assert (result.targets("equal-weight") > 0).all(axis=None)
    assert any("seven days" in line for line in result.remarks)


def test_a_nearly_empty_row_is_dropped_and_reported():
    sparse = PRICES.copy()
    sparse.iloc[300, 5:] = sparse.iloc[310, 6:] = np.nan
    result = pc.backtest(sparse)
    assert [n.date for n in result.notes if n.kind == "dropped_row"] == [f"{PRICES.index[300]:%F}"]
    expected = pc.backtest(sparse.drop(PRICES.index[300])).equity
    pd.testing.assert_frame_equal(result.equity, expected, check_freq=False)


def test_each_rule_of_eligibility():
    prices, day = market(15), pd.Timestamp("2016-03-01")
    row = prices.index.get_loc(day)
    prices.iloc[row - 5 : row, 0] = prices.iloc[row - 4 : row + 1, 11] = np.nan
    prices.iloc[row - 21 : row, 12] = prices.iloc[row - 20 : row, 13] = 50.0
    prices.iloc[: row - 252, 1] = prices.iloc[: row - 253, 2] = np.nan
    prices.iloc[100:113, 3] = prices.iloc[100:112, 4] = np.nan
    prices.iloc[100:228, 5] = prices.iloc[100:227, 6] = 50.0
    prices.iloc[:, 7] = 50.0
    prices.iloc[10:280, 8] = np.nan
    spells = pd.DataFrame({"ticker": prices.columns, "start": "2000-01-03", "end": None})
    spells.loc[[9, 10], "end"] = ["2016-02-29", "2016-03-01"]
    result = pc.backtest(prices, membership=spells, exclude="s14")
    reasons = {
        0: "no recent price",
        1: "start after",
        3: "under 95%",
        5: "zero",
        7: "zero",
        8: "under 95%",
        9: "member",
        12: "stopped moving",
        14: "excluded",
    }
    for i, ticker in enumerate(prices):
        why = result.explain(ticker, day)
        assert (
            why.eligible
            == (i not in reasons)
            == (result.targets("equal-weight").loc[day, ticker] > 0)
        )
        assert reasons.get(i, "") in why.reason


def test_with_under_two_eligible_stocks_it_stays_in_cash_and_says_why():
    prices = market(3)
    prices.iloc[:100, 1:] = np.nan
    result = pc.backtest(prices)
    assert (result.equity.loc[:"2016-05-31"] == 100_000).all(axis=None)
    assert (result.exposure.loc["2016-06-01"] > 0).all()
    assert any("only cash" in line and "under two stocks" in line for line in result.remarks)
    assert result.clusters["date"].min() == pd.Timestamp("2016-06-01")


def slow_class(level, day, last_readable):
    closes = level.groupby(level.index.to_period("W")).tail(1)
    closes = closes[(closes.index.to_period("W").end_time < day) & (closes.index <= last_readable)]
    weekly = closes.pct_change().dropna().to_numpy()
    points = np.column_stack([weekly[1:], weekly[:-1]])
    if len(points) < 26:
        return "warming_up"
    signs = [(1, 1), (-1, 1), (1, -1), (-1, -1)]
    seeds = [points[(np.sign(points) == sign).all(axis=1)].mean(axis=0) for sign in signs]
    label = KMeans(5, init=np.array([*seeds, (0, 0)]), n_init=1, tol=0).fit(points).labels_[-1]
    return ["upward", "low_upward", "low_downward", "downward", "no_trend"][label]


@pytest.mark.parametrize(("freq", "lag"), [("B", 1), ("B", 3), ("D", 1), ("W-FRI", 1)])
def test_the_gate_reads_only_weeks_that_are_over(freq, lag):
    prices = market(freq=freq, seed=2)
    prices.iloc[150, 0] *= 3
    returns = prices.pct_change()
    level = (1 + returns.where(returns <= 1).mean(axis=1).fillna(0)).cumprod()
    result = pc.backtest(prices, pc.Strategy(lookback=20, lag=lag, rebalance=9), baselines=False)
    for day, name in zip(result.regimes["date"], result.regimes["class"], strict=True):
        assert name == slow_class(level, day, prices.index[prices.index.get_loc(day) - lag])
    assert [note.ticker for note in result.notes if note.kind == "market_move"] == ["S00"]


def test_exposure_by_class_wins_over_exposure_by_regime():
    strategy = pc.Strategy(
        lookback=60, rebalance="week", exposure={"downward": 0.2, "low downward": 0.6}
    )
    result = pc.backtest(PRICES, strategy, baselines=False)
    regimes = result.regimes
    by_class = dict(zip(regimes["class"], regimes["exposure"], strict=True))
    assert by_class == {
        "warming_up": 1,
        "upward": 1,
        "low_upward": 1,
        "no_trend": 1,
        "downward": 0.2,
        "low_downward": 0.6,
    }
    np.testing.assert_allclose(result.targets().sum(axis=1), regimes["exposure"])


def test_a_weekly_gate_trades_only_when_exposure_changes():
    result = pc.backtest(PRICES, pc.Strategy(lookback=60, gate_every="week"), baselines=False)
    exposure = result.regimes.set_index("date")["exposure"]
    changes = exposure.index[exposure.diff().fillna(0) != 0]
    assert len(changes.difference(trade_days())) > 5
    assert result.targets().index.equals(trade_days().union(changes))
    np.testing.assert_allclose(result.exposure.loc[changes, "hausdorff"], exposure[changes])


def test_there_is_no_market_before_the_first_member():
    spells = pd.DataFrame({"ticker": PRICES.columns, "start": "2015-09-01", "end": None})
    strategy = pc.Strategy(lookback=20, rebalance="week")
    late = pc.backtest(PRICES, strategy, membership=spells, start="2015-10").regimes
    pd.testing.assert_frame_equal(
        late, pc.backtest(PRICES["2015-08-31":], strategy, start="2015-10").regimes
    )


def test_an_ambiguous_side_file_takes_the_date_order_of_the_prices(tmp_path):
    file = tmp_path / "members.csv"
    file.write_text("ticker,start,end\n" + "".join(f"{t},01/02/2016,\n" for t in PRICES))
    with pytest.raises(pc.DataError, match="--date-order"):
        pc.backtest(PRICES, membership=file)
    for order, first in (("dmy", "2016-03-01"), ("mdy", "2016-02-01")):
        result = pc.backtest(pc.read_prices(PRICES, date_order=order), membership=file)
        assert result.weights["date"].min() == pd.Timestamp(first)


def test_each_row_of_a_monthly_table_ends_its_month():
    prices = market(rows=100, freq="BME").rename(lambda day: day - pd.Timedelta(days=3))
    assert trade_days(prices, rebalance="month_end", gate=False).equals(prices.index[61:])
    assert set(trade_days(prices, rebalance="quarter_end", gate=False).month) == {3, 6, 9, 12}
