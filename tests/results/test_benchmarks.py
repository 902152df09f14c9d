"""Benchmarks and factors of other holidays and frequencies, and returns longer than a row."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.market.alignment import active_returns
from tests.markets import market

PRICES = market(rows=420)
EQUAL = pc.Strategy(picks="all", weights="equal", gate=False, lookback=20, rebalance=1)
INDEX = (1 + PRICES.pct_change().mean(axis=1).fillna(0)).cumprod().rename("INDEX")
OTHER = market(seed=3, rows=420)["S00"]
SHUT = PRICES.index[30::17]


def run(prices=PRICES, **settings):
    return pc.backtest(prices, EQUAL, baselines=False, cost_bps=0, **settings)


@pytest.mark.parametrize(
    ("prices", "index"),
    [
        pytest.param(PRICES, INDEX, id="same days"),
        pytest.param(PRICES, INDEX.drop(SHUT), id="holidays"),
        pytest.param(PRICES, INDEX.resample("W-SUN").last()[:-1], id="weekly"),
        pytest.param(PRICES, INDEX.resample("ME").last(), id="monthly, with an unfinished month"),
    ],
)
def test_a_strategy_that_is_its_benchmark_never_differs_from_it(prices, index):
    factors = index.pct_change().dropna().to_frame()
    result = run(prices, benchmark=index, factors=factors, periods={"early": "2015-01:2015-09"})
    own = result.summary.iloc[0]
    assert own[["beta", "alpha", "tracking_error"]].tolist() == pytest.approx([1, 0, 0], abs=1e-9)
    assert result.factors["loading"].tolist() == pytest.approx([0, 1], abs=1e-9)
    np.testing.assert_allclose(result.relative_equity, 1)
    falls = result.periods.dropna(subset="index_return")
    assert len(falls) > 1
    np.testing.assert_allclose(falls["return"], falls["index_return"])


def test_returns_run_between_shared_dates_and_the_year_follows_from_those():
    index, prices = OTHER.drop(SHUT), PRICES.drop(PRICES.index[35::34])
    result = run(prices, benchmark=index, factors=index.pct_change().dropna().to_frame())
    equity = result.equity.iloc[1:, 0]
    both = pd.concat([equity, index], axis=1, join="inner")
    ours, theirs = both.pct_change().dropna().to_numpy().T
    per_year = 252 * len(ours) / (len(equity[both.index[0] : both.index[-1]]) - 1)
    beta, alpha = np.polyfit(theirs, ours, 1)
    expected = [beta, alpha * per_year, (ours - theirs).std(ddof=1) * per_year**0.5]
    own = result.summary.iloc[0]
    assert own[["beta", "alpha", "tracking_error"]].tolist() == pytest.approx(expected)
    assert result.factors["loading"].tolist() == pytest.approx(expected[1::-1])


def test_monthly_bars_meet_whether_dated_by_the_last_trading_day_or_the_last_day():
    prices = market(rows=1200)
    monthly = prices.groupby(prices.index.to_period("M")).tail(1)[:-1]
    index = (1 + monthly.pct_change().mean(axis=1).fillna(0)).cumprod().resample("ME").last()
    assert run(monthly, benchmark=index).summary["tracking_error"].iloc[0] < 1e-9


@pytest.mark.parametrize("index", [INDEX, INDEX.drop(SHUT), INDEX.resample("W-FRI").last()])
def test_a_tracking_window_has_no_error_that_the_dates_alone_make(index):
    panel = run(PRICES.assign(ZZ=INDEX), benchmark=index).panel
    stocks = np.array([0, panel.column("ZZ")])
    active = active_returns(panel, 400, 350, stocks)
    daily = (PRICES["S00"].pct_change() - INDEX.pct_change())[51:401]
    assert np.abs(active[:, 1]).max() < 1e-12
    assert active[:, 0].std() == pytest.approx(daily.std(), rel=0.15)
    panel.benchmark = index[: panel.dates[400]]
    np.testing.assert_array_equal(active_returns(panel, 400, 350, stocks), active)
    panel.benchmark = index["2015-06":]
    with pytest.raises(pc.DataError, match="it must cover"):
        active_returns(panel, 400, 350, stocks)


def test_risk_comes_from_overlapping_returns_while_growth_and_drawdowns_stay_daily():
    daily, result = (run(benchmark=OTHER, cash_rate=0.03, return_days=days) for days in (1, 3))
    equity = result.equity.iloc[:, 0]
    ours, theirs = equity.pct_change(3).dropna(), OTHER[equity.index].pct_change(3).dropna()
    cash = 1.03 ** (equity.index.to_series().diff(3).dropna().dt.days / 365.25) - 1
    expected = {
        "volatility": ours.std() * 84**0.5,
        "sharpe": (ours - cash).mean() / (ours - cash).std() * 84**0.5,
        "tracking_error": (ours - theirs)[1:].std() * 84**0.5,
        "beta": np.polyfit((theirs - cash)[1:], (ours - cash)[1:], 1)[0],
    } | daily.summary.iloc[0][["cagr", "max_drawdown", "cvar", "relative_drawdown"]].to_dict()
    assert result.summary.iloc[0][list(expected)].to_dict() == pytest.approx(expected)
    later = np.log(PRICES[equity.index[1] :][:64]).diff(3).corr().to_numpy()
    mean = later[np.triu_indices_from(later, 1)].mean()
    assert result.pick_correlations.iloc[0, 0] == pytest.approx(mean)
