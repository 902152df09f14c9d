"""Calendars and side series that differ from one exchange's daily rows."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.markets import market

PRICES = market()


def week_of(days):
    return market(freq=pd.offsets.CustomBusinessDay(weekmask=days))


@pytest.mark.parametrize(
    ("days", "per_year"),
    [("Sun Mon Tue Wed Thu", 252), ("Mon Tue Wed Thu Fri Sat", 312), ("Mon Thu", 104)],
)
def test_the_year_follows_the_days_in_a_week(days, per_year):
    assert pc.backtest(week_of(days)).panel.periods_per_year == per_year


def test_a_weekly_series_does_not_set_the_calendar_of_seven_day_ones():
    coins = market(freq="D")
    panel = pc.backtest(coins.assign(weekly=coins["S00"].asfreq("W-FRI"))).panel
    assert (len(panel.dates), panel.periods_per_year) == (len(coins), 365)


def test_monthly_rows_before_daily_ones_are_refused_unless_the_run_avoids_them():
    prices = pd.concat([market(rows=80, freq="ME", start="2008-05-01"), PRICES])
    strategy = pc.Strategy(lookback=60, gate=False)
    with pytest.raises(pc.DataError, match="one spacing"):
        pc.backtest(prices, strategy)
    late, daily = (pc.backtest(p, strategy, start="2015-06").equity for p in (prices, PRICES))
    np.testing.assert_array_equal(late, daily)


def test_one_exchanges_holidays_do_not_exclude_its_stocks():
    prices = PRICES.copy()
    prices.iloc[3::17, :4] = prices.iloc[5::17, 4] = prices.iloc[[100, 200], 3] = np.nan
    result = pc.backtest(prices)
    held = result.targets("equal-weight") > 0
    assert held.iloc[:, :4].all(axis=None) and prices.loc[held.index, "S00"].isna().any()
    assert not held["S04"].any()
    assert any("never eligible: 1, such as S04" in line for line in result.remarks)


def test_a_table_of_survivors_is_called_one():
    prices = market(20, 800)
    assert any("Survivorship" in line for line in pc.backtest(prices).remarks)
    prices.iloc[700:, 0] = np.nan
    assert not any("Survivorship" in line for line in pc.backtest(prices).remarks)


@pytest.mark.parametrize("hole", [slice(0, 300), slice(280, 380)], ids=["late", "inside"])
def test_a_market_or_a_rate_must_cover_the_whole_run(hole):
    index = PRICES["S00"].drop(PRICES.index[hole])
    for series in ({"market": index}, {"cash_rate": 0 * index + 0.0123}):
        with pytest.raises(pc.DataError, match="lacks values"):
            pc.backtest(PRICES, **series)


def test_an_index_may_be_one_column_of_a_file(tmp_path):
    PRICES.to_csv(tmp_path / "funds.csv")
    (tmp_path / "mine.toml").write_text('account.market = "funds.csv:s03"')
    named = pc.backtest(PRICES, account=pc.Account.from_toml(tmp_path / "mine.toml"))
    pd.testing.assert_frame_equal(named.equity, pc.backtest(PRICES, market=PRICES["S03"]).equity)
    for column, message in (("", "FILE:TICKER"), (":SPY", "has no SPY, only S00")):
        with pytest.raises(pc.DataError, match=message):
            pc.backtest(PRICES, benchmark=f"{tmp_path}/funds.csv{column}")


def test_the_last_rate_stands_for_six_months_and_says_so():
    rates = pd.Series(0.0123, PRICES.index)
    early = pc.backtest(PRICES, cash_rate=rates[:"2016-03-31"])
    assert early.equity.equals(pc.backtest(PRICES, cash_rate=rates).equity)
    assert any("ends on 2016-03-31, and stays at 1.23%" in line for line in early.caveats)
    with pytest.raises(pc.DataError, match="lacks values"):
        pc.backtest(PRICES, cash_rate=rates[:"2016-01-31"])


def test_a_daily_market_is_read_only_up_to_a_monthly_decisions_row():
    index, seen = market(1, 2500, start="2014-01-01")["S00"], []
    prices = market(rows=100, freq="BME")
    strategy = pc.Strategy(gate=lambda market: seen.append(market.index[-1]) or 1.0)
    pc.backtest(prices, strategy, market=index, baselines=False)
    assert seen == prices.index[60:-1].tolist()


@pytest.mark.parametrize("gap", [12, 30], ids=["halted", "delisted"])
def test_a_weekly_gate_never_buys_back_a_stock_that_has_gone(gap):
    def gate(market):
        return 0.5 if market.index[-1].month % 2 else 1.0

    prices = market(4)
    first = prices.index.get_loc("2016-02-01") + (-5 if gap == 12 else 1)
    prices.iloc[first : first + gap, 0] = np.nan
    strategy = pc.Strategy(
        picks="all", weights="equal", rebalance="year", gate=gate, gate_every="week"
    )
    trades = pc.backtest(prices, strategy, baselines=False, delist_after=15).trades
    reasons = trades.query("ticker == 'S00' and date > '2016-01-31'")["reason"].tolist()
    assert reasons == ["after_halt" if gap == 12 else "delisted"]


def test_the_next_trade_day_of_a_sunday_market_is_a_sunday():
    prices = week_of("Sun Mon Tue Wed Thu").loc[:"2016-06-30"]
    assert str(pc.next_weights(prices).trade_date) == "2016-07-03"
