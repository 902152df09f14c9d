"""Costs that know the size, waiting orders, shorts and leverage."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.ledger import ledger, tranche_targets
from tests.markets import market, ragged, traded_value

EVERYTHING = pc.Strategy(picks="all", weights="equal", gate=False, lookback=70)
LONG_SHORT = pc.Strategy(
    lookback=70, picks="all", weights="mean_variance", max_weight=0.3, max_short=0.4,
    volatility_target=0.4, max_leverage=1.6,
)  # fmt: skip


def every_cost(prices):
    return {
        "capital": 3e6, "cash_rate": 0.03, "delisting_return": -0.4, "impact": 0.8,
        "cost_bps": dict(zip(prices, np.linspace(2, 40, prices.shape[1]), strict=True)),
        "volume": traded_value(prices), "max_participation": 0.1, "min_commission": 20,
        "min_trade": 500, "fee_bps": 75, "borrow_bps": 120, "financing_bps": 200,
    }  # fmt: skip


@pytest.mark.parametrize("tranches", [1, 4])
@pytest.mark.parametrize("seed", range(3))
def test_with_every_cost_at_once_equity_equals_the_ledger_and_the_portfolio(seed, tranches):
    prices = ragged(seed=seed, rows=330)
    terms = every_cost(prices)
    result = pc.backtest(prices, LONG_SHORT.replace(tranches=tranches), baselines=False, **terms)
    run, equity = result.run(), result.equity.iloc[:, 0]
    assert set(result.trades["reason"]) == {"rebalance", "waited", "after_halt", "delisted"}
    assert (result.costs > 0).all(axis=None) and (result.targets() < 0).any(axis=None)
    targets = result.targets() if tranches == 1 else tranche_targets(run)
    expected = ledger(prices.loc[result.panel.dates], targets, **terms)
    np.testing.assert_allclose(equity, expected, rtol=1e-9)
    np.testing.assert_allclose(result.portfolio().value(), expected, rtol=1e-9)
    for kind in ("spread", "impact", "commission"):
        assert result.trades[kind].sum() == pytest.approx(expected.attrs[kind], rel=1e-9)


def test_a_fill_pays_the_square_root_of_its_share_of_the_volume():
    prices = market(4)
    volume = traded_value(prices)
    result = pc.backtest(prices, EVERYTHING, volume=volume, capital=1e7, baselines=False)
    for trade in result.trades.itertuples():
        row = prices.index.get_loc(trade.date)
        sigma = prices[trade.ticker].pct_change().iloc[row - 63 : row].std()
        share = abs(trade.value) / volume[trade.ticker].iloc[row - 63 : row].mean()
        assert trade.cost == pytest.approx(abs(trade.value) * (0.001 + sigma * share**0.5))
    portfolio, targets = result.portfolio(), result.targets()
    held = portfolio.asset_value(group_by=False).div(portfolio.value(), axis=0)
    np.testing.assert_allclose(held.loc[targets.index], targets, atol=1e-12)


def test_no_fill_passes_max_participation_and_no_purchase_borrows():
    prices = ragged(seed=4)
    volume = traded_value(prices)
    terms = {"volume": volume, "capital": 1e7, "max_participation": 0.05}
    result = pc.backtest(prices, pc.Strategy(lookback=70, stickiness=0), **terms)
    trades = result.trades.query("reason != 'delisted'")
    usual = volume.loc[result.panel.dates].rolling(63, min_periods=1).mean().shift().stack()
    shares = trades["value"].abs() / usual[trades.set_index(["date", "ticker"]).index].to_numpy()
    assert shares.max() == pytest.approx(0.05) and (trades["reason"] == "waited").mean() > 0.5
    assert result.exposure.max(axis=None) <= 1 + 1e-12
    assert not result.costs["financing"].any()


def test_volume_without_impact_changes_no_result():
    prices = market()
    plain, given = pc.backtest(prices), pc.backtest(prices, volume=traded_value(prices), impact=0)
    pd.testing.assert_frame_equal(plain.equity, given.equity, check_exact=True)


def test_a_stock_without_traded_value_is_not_eligible():
    prices = market(4)
    result = pc.backtest(prices, EVERYTHING, volume=traded_value(prices).assign(S02=0.0))
    assert not result.targets()["S02"].any()
    assert "no traded value" in result.explain("S02", prices.index[-1]).reason


@pytest.mark.parametrize("setting", ["impact", "max_participation"])
def test_what_needs_volume_is_refused_without_it(setting):
    with pytest.raises(pc.SettingsError, match=f"{setting} needs the traded value"):
        pc.backtest(market(), **{setting: 0.5})


def test_every_order_pays_the_least_commission_and_small_ones_are_left_out():
    result = pc.backtest(market(), EVERYTHING, min_commission=5, min_trade=200, baselines=False)
    trades = result.trades
    np.testing.assert_allclose(trades["cost"], np.maximum(5, 0.001 * trades["value"].abs()))
    assert 200 <= trades["value"].abs().min() < 250


def test_a_fee_takes_its_share_of_equity_by_the_calendar():
    strategy = pc.Strategy(gate=lambda market: 0.0)
    equity = pc.backtest(market(), strategy, fee_bps=200, baselines=False).equity.iloc[:, 0]
    years = (equity.index[-1] - equity.index[0]).days / 365.25
    assert equity.iloc[-1] == pytest.approx(100_000 * np.exp(-0.02 * years), rel=1e-5)


def short_the_first(returns):
    return pd.Series({"S00": -0.5, "S01": 1.5}) if "S00" in returns else {"S01": 1.0}


SHORT = EVERYTHING.replace(weights=short_the_first, max_short=0.5)


@pytest.mark.parametrize("delisting_return", [-1, -0.3, 0.25])
def test_a_delisted_short_gains_what_a_holder_loses(delisting_return):
    prices = market(4)
    prices.iloc[200:, 0] = np.nan
    terms = {"delisting_return": delisting_return, "delist_after": 3}
    result = pc.backtest(prices, SHORT, baselines=False, **terms)
    (cover,) = result.trades.query("reason == 'delisted'").itertuples()
    assert cover.shares > 0
    assert cover.price == pytest.approx(prices.iloc[199, 0] * (1 + delisting_return))
    expected = ledger(prices, result.targets(), **terms)
    np.testing.assert_allclose(result.equity.iloc[:, 0], expected, rtol=1e-9)


def test_a_run_ends_where_equity_reaches_zero_and_says_so():
    prices = market(4)
    prices.iloc[200:, 0] *= 3.9
    result = pc.backtest(prices, SHORT, baselines=False)
    equity = result.equity.iloc[:, 0]
    assert equity[prices.index[199]] > 0 and not equity[prices.index[200] :].any()
    assert result.trades["date"].max() == prices.index[200]
    assert f"{prices.index[200]:%F}" in result.verdict[0] + result.verdict[1]
    np.testing.assert_allclose(result.portfolio().value(), equity, atol=1e-6)
    assert result.summary["exposure"].item() > 0.95 and result.yearly["year"].tolist() == [2015]
    with pytest.raises(pc.SettingsError, match="equity reached zero"):
        result.explain("S01", prices.index[-1])


def test_leverage_scales_a_volatility_target_up_and_pays_for_it():
    strategy = pc.Strategy(lookback=70, gate=False, volatility_target=1, max_leverage=2)
    result = pc.backtest(market(), strategy, cost_bps=0, baselines=False)
    np.testing.assert_allclose(result.targets().sum(axis=1), 2)
    assert result.costs["financing"].item() == pytest.approx(0.01, rel=0.05)


def test_a_position_is_at_most_so_many_days_of_volume_and_that_shapes_the_picks():
    prices = market(16)
    volume, free = traded_value(prices), pc.Strategy(lookback=70, gate=False)
    terms = {"volume": volume, "capital": 2e7, "baselines": False}
    result = pc.backtest(prices, free.replace(max_volume_days=1), **terms)
    targets = result.targets()
    values = targets.mul(result.equity.iloc[:, 0].shift()[targets.index], axis=0)
    days = values / volume.rolling(63).mean().shift().loc[targets.index]
    assert days.max(axis=None) == pytest.approx(1)
    np.testing.assert_allclose(targets.sum(axis=1), 1)
    assert (targets > 0).sum(axis=1).max() > 4  # the square root of 16


def test_an_account_too_large_for_the_whole_market_stays_partly_in_cash():
    prices = market(16)
    strategy = pc.Strategy(lookback=70, gate=False, max_volume_days=1)
    result = pc.backtest(prices, strategy, volume=traded_value(prices), capital=1e9)
    assert 0.02 < result.targets().sum(axis=1).max() < 0.1
    assert any("max_volume_days" in line for line in result.caveats)


def test_volume_by_the_month_or_with_a_hole_is_refused():
    prices = market()
    volume = traded_value(prices)
    with pytest.raises(pc.DataError, match="31 days apart, and the prices' 1"):
        pc.backtest(prices, volume=volume.resample("ME").sum())
    with pytest.raises(pc.DataError, match="no values between 2016-01-29 and 2016-05-02"):
        pc.backtest(prices, volume=volume.drop(volume["2016-02":"2016-04"].index))


def test_interest_is_not_spent_in_crumbs_while_a_sale_waits():
    def switching(returns):
        return ["S00", "S01"] if returns.index[-1].year < 2016 else ["S02", "S03"]

    prices = market(4)
    prices.loc["2016-01-29":"2016-02-19", "S00"] = np.nan
    strategy = pc.Strategy(lookback=60, selection=switching, weights="equal", gate=lambda m: 0.9)
    trades = pc.backtest(prices, strategy, cash_rate=0.05, baselines=False).trades
    assert trades.query("reason == 'waited'")["value"].abs().min() > 100
