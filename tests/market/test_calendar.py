"""The calendar is causal, or the run is refused by name."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.markets import market

SHORT = pc.Strategy(lookback=60)
SIX_DAYS = pd.offsets.CustomBusinessDay(weekmask="Mon Tue Wed Thu Fri Sat")


def continued(before, freq, rows):
    """The same stocks, going on with another calendar."""
    after = market(before.shape[1], rows, 1, freq, before.index[-1] + pd.Timedelta(days=1))
    return pd.concat([before, after.set_axis(before.columns, axis=1) / 50 * before.iloc[-1]])


def assert_same_past(early, whole, **account):
    first, second = (pc.backtest(prices, SHORT, **account).equity for prices in (early, whole))
    pd.testing.assert_frame_equal(
        first, second.loc[: early.index[-1]], check_exact=True, check_freq=False
    )


@pytest.mark.parametrize("rows", [3, 30, 300])
def test_a_stock_that_lists_beside_seven_day_series_leaves_their_past_alone(rows):
    coins = market(10, 500 + 7 * rows // 5, freq="D")
    stock = market(1, rows, 3, start=coins.index[500])["S00"].rename("STOCK")
    whole = coins.join(stock)
    assert_same_past(coins[:500], whole, periods_per_year=365)
    if rows < 300:
        assert_same_past(coins[:500], whole)
    else:
        with pytest.raises(pc.DataError, match="calendar changes about 2016-05"):
            pc.backtest(whole, SHORT)


@pytest.mark.parametrize(
    ("before", "after"), [("B", SIX_DAYS), ("B", "D"), (SIX_DAYS, "B"), ("D", "B")]
)
def test_a_change_in_the_days_of_a_week_leaves_the_past_alone(before, after):
    early = market(rows=300, freq=before)
    assert_same_past(early, continued(early, after, 30))
    assert_same_past(early, continued(early, after, 700), periods_per_year=300)
    with pytest.raises(pc.DataError, match=r"calendar changes about .* periods_per_year"):
        pc.backtest(continued(early, after, 700), SHORT)


@pytest.mark.parametrize("seed", range(8))
def test_no_later_row_decides_whether_an_earlier_one_counts(seed):
    random = np.random.default_rng(seed)
    prices = market(8, 260, seed, "D")
    prices.iloc[prices.index.day_of_week >= 5, : random.integers(9)] = np.nan
    for column in range(1, 8):
        prices.iloc[: random.choice([0, 0, random.integers(200)]), column] = np.nan
    prices = prices.mask(random.random(prices.shape) < 0.1)
    strategy = pc.Strategy(lookback=5, rebalance=1, picks="all", weights="equal", gate=False)
    account = {"periods_per_year": 300, "baselines": False}
    whole = pc.backtest(prices, strategy, **account).panel.dates
    for row in range(30, 260, 23):
        cut = pc.backtest(prices[:row], strategy, **account).panel.dates
        assert cut.equals(whole[whole < prices.index[row]])


def test_a_hole_of_over_six_months_is_refused_by_name():
    prices = market(rows=900)
    holed = prices.drop(prices.loc["2016-03-01":"2016-09-15"].index)
    with pytest.raises(pc.DataError, match="no prices between 2016-02-29 and 2016-09-16"):
        pc.backtest(holed, SHORT)
    after = pc.backtest(holed, SHORT, start="2016-09-16").equity
    assert after.index[0] > pd.Timestamp("2016-12-01")
    assert pc.backtest(holed, SHORT, end="2016-02-29").equity.index[-1].month == 2


def test_years_are_counted_by_the_calendar():
    prices = market(rows=900)
    result = pc.backtest(prices.drop(prices.loc["2016-03":"2016-07"].index), SHORT)
    equity = result.equity
    years = (equity.index[-1] - equity.index[0]).days / 365.25
    np.testing.assert_allclose(result.summary["cagr"], (equity.iloc[-1] / 1e5) ** (1 / years) - 1)
