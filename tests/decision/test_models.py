"""Model portfolios, bands, and steps that say "hold"."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.cli.main import main
from portclust.trading.idle_days import IdleDays
from tests.markets import market, ragged, traded_value

PRICES = market(6, 500)
MIX = {"S00": 0.6, "S01": 0.4}


def run(weights=MIX, prices=PRICES, account=(), **settings):
    account = {"cost_bps": 0, "baselines": False} | dict(account)
    return pc.backtest(prices, pc.Strategy(weights=weights, **settings), **account)


def by_hand(weights, days, band=0.0, prices=PRICES):
    """Equity from the first of the days on, and the days that traded."""
    target = pd.Series(weights).reindex(prices.columns, fill_value=0.0).to_numpy()
    shares, cash, equity, traded = 0 * target, 100_000.0, [], []
    closes = prices.to_numpy()
    for row in range(prices.index.get_loc(days[0]), len(prices)):
        known = shares * closes[row - 1]
        if prices.index[row] in days and abs(known / (cash + known.sum()) - target).max() > band:
            value = cash + shares @ closes[row]
            shares, cash = target * value / closes[row], value * (1 - target.sum())
            traded.append(prices.index[row])
        equity.append(cash + shares @ closes[row])
    return equity, traded


@pytest.mark.parametrize("weights", [MIX, {"S00": 0.5, "S03": 0.2}, {"S02": 1.0}])
def test_a_model_needs_no_window_and_has_no_gate(weights):
    result = run(weights)
    months = PRICES.index[1:][np.diff(PRICES.index.month) != 0]
    assert result.name == "model" and list(result.targets().index) == list(months)
    np.testing.assert_allclose(result.equity["model"][1:], by_hand(weights, months)[0], rtol=1e-12)
    assert result.regimes.empty and len(run(weights, gate=True).regimes)


@pytest.mark.parametrize("rows", [PRICES[:60], PRICES.resample("ME").last()])
def test_a_model_that_starts_on_the_second_row_has_no_forecast_yet(rows):
    expected = run(prices=rows, rebalance=1).diversification["expected_volatility"]
    assert expected.iloc[:3].isna().all() and expected.iloc[3:].gt(0).all()


def test_a_model_whose_limit_needs_a_window_is_told_so():
    with pytest.raises(pc.DataError, match=r"too short.*window of 252"):
        run(prices=PRICES[:100], volatility_target=0.1)


def test_a_saver_may_have_a_single_fund():
    alone = run({"S00": 0.6}, PRICES[["S00"]], {"flows": 100, "benchmark": "S00"})
    among = run("S00=60%", PRICES, {"flows": 100, "benchmark": "S00=1"})
    pd.testing.assert_frame_equal(alone.equity, among.equity)
    assert alone.verdict == among.verdict and "100% S00" in alone.verdict[0]
    with pytest.raises(pc.SettingsError, match="remainder is held in cash"):
        run({"S00": 0.6, "Cash": 0.4})


@pytest.mark.parametrize("band", [0.01, 0.05])
def test_a_daily_band_trades_only_once_a_weight_has_drifted(band):
    result, (equity, traded) = run(band=band, rebalance=1), by_hand(MIX, PRICES.index[1:], band)
    assert 1 < len(traded) < 100 and list(result.targets().index) == traded
    np.testing.assert_allclose(result.equity["model"][1:], equity, rtol=1e-12)


@pytest.mark.parametrize(
    ("settings", "account"),
    [
        ({"rebalance": 1}, {"flows": -700, "lot_size": 10, "cost_bps": 30, "cash_rate": 0.05}),
        ({"rebalance": "week", "lag": 3, "gate": True}, {"flows": 900}),
        ({"rebalance": 1, "lag": 2}, {"volume": traded_value(PRICES), "max_participation": 0.002}),
        ({"gate": True, "gate_every": "week"}, {"flows": -9000}),
    ],
)
def test_skipping_the_days_inside_the_band_changes_nothing(settings, account, monkeypatch):
    prices = PRICES.copy()
    prices.iloc[100:110, 0] = prices.iloc[400:, 2] = np.nan
    model = {"S00": 0.5, "S01": 0.3, "S02": 0.1}
    quick = run(model, prices, account, band=0.02, **settings)
    monkeypatch.setattr(IdleDays, "of", lambda *_: None)
    plain = run(model, prices, account, band=0.02, **settings)
    assert quick.run().plan.skips_days and not plain.run().plan.skips_days
    pd.testing.assert_frame_equal(quick.trades, plain.trades, check_exact=True)
    pd.testing.assert_frame_equal(quick.weights, plain.weights, check_exact=True)


def test_the_targets_of_tranches_at_once_are_those_of_each_state():
    strategy = pc.Strategy(lookback=40, tranches=3, lag=2, gate_every="week")
    plan = pc.backtest(ragged(), strategy, delist_after=2, baselines=False).run().plan
    rows, (columns, values) = plan.weights
    for state in plan.states:
        expected = state.target(plan.panel, state.row - 2)
        np.testing.assert_array_equal(columns[rows == state.row], expected.columns)
        np.testing.assert_allclose(values[rows == state.row], expected.values, rtol=1e-12)


def test_a_skipped_rebalance_leaves_the_picks_as_they_were():
    seen = []

    def calmest(returns, previous):
        seen.append(previous)
        return returns.tail(10).std().nsmallest(2).index

    result = run("equal", selection=calmest, band=0.95, gate=False, lookback=20)
    first = result.weights["ticker"].tolist()
    assert len(result.targets()) == 1 and len(seen) > 10 and all(s == first for s in seen[1:])


def test_a_band_does_not_hide_the_gate_among_small_weights():
    settings = {"prices": market(40, 500), "picks": "all", "lookback": 20}
    gated, banded = run("equal", **settings), run("equal", band=0.1, **settings)
    changes = gated.regimes.set_index("date")["exposure"].diff().ne(0)
    assert list(banded.targets().index) == list(changes.index[changes]) and changes.sum() > 2


@pytest.mark.parametrize("setting", ["weights", "selection"])
def test_a_users_step_can_say_hold(setting):
    def once(returns, holdings):
        first = returns.columns[:2] if setting == "selection" else returns.mean() * 0 + 1 / 3
        return "hold" if len(holdings) else first

    result = pc.backtest(PRICES, pc.Strategy(lookback=20, gate=False, **{setting: once}))
    assert result.trades.query("strategy == @result.name")["date"].nunique() == 1
    assert result.verdict


def test_no_rule_for_estimating_risk_drops_a_holding():
    prices = PRICES.assign(BILLS=100 + 0.01 * (np.arange(len(PRICES)) // 30))
    mix = {"S00": 0.5, "S01": 0.3, "BILLS": 0.2}
    table = {"data": {"mix": pd.DataFrame(mix, prices.index[::20])}}
    for result in (run(mix, prices), run("mix", prices, table, picks="all", gate=False)):
        np.testing.assert_allclose(result.targets()[list(mix)] - pd.Series(mix), 0, atol=1e-12)


def test_a_model_starts_once_all_have_prices_and_a_delisted_share_is_cash():
    prices = PRICES.copy()
    prices.loc[:"2015-04-10", "S00"] = prices.loc["2016-03-01":, "S01"] = np.nan
    targets = run(prices=prices).targets()
    assert targets.index[0] == pd.Timestamp("2015-05-01")
    assert targets.iloc[-1][["S00", "S01"]].tolist() == pytest.approx([0.6, 0.0])


def test_a_model_as_the_benchmark_is_that_model_without_costs(tmp_path):
    mix, account = {"S00": 0.5, "S01": 0.3}, {"cash_rate": 0.04, "flows": 500}
    PRICES.to_csv(file := tmp_path / "funds.csv")
    expected = run(mix, account=account | {"start": "2016-01"}).equity["model"]
    for benchmark, stocks in ((mix, PRICES), (f"{file}:s00=50%,S01=0.3", PRICES.iloc[:, 2:])):
        result = pc.backtest(stocks, benchmark=benchmark, **account)
        np.testing.assert_allclose(result.equity["benchmark"], expected, rtol=1e-9)


def test_a_model_is_a_flag_and_a_key_of_a_file(tmp_path):
    PRICES.to_csv(prices := tmp_path / "prices.csv")
    (file := tmp_path / "mix.toml").write_text("weights = { S00 = 0.6, S01 = 0.4 }")
    flags = ["--weights", "s00=60%,S01=0.4", "--benchmark", "S02=0.5,S03=0.5", "--cost-bps", "0"]
    main(["backtest", str(prices), *flags, "--out", str(tmp_path / "out")])
    expected = pc.backtest(PRICES, pc.Strategy.from_toml(file), cost_bps=0).equity["model"]
    np.testing.assert_allclose(pc.load(tmp_path / "out").equity["model"], expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weights": {"S00": 60, "S01": 40}}, "60% is 0.6"),
        ({"weights": {"S00": -0.1}}, "from 0 to 1"),
        ({"weights": {}}, "at least one ticker"),
        ({"weights": {"S000": 0.5}}, "Did you mean 'S00'"),
        ({"picks": 3}, "Leave out picks"),
        ({"account": {"benchmark": {"SPY": 1}}}, "FILE:SPY=WEIGHT"),
    ],
)
def test_slips_are_named(settings, message):
    with pytest.raises(pc.PortclustError, match=message):
        run(**settings)


def test_a_strategy_that_tracks_has_no_gate_unless_one_is_asked_for():
    tracking = pc.Strategy(max_tracking_error=0.05)
    assert tracking.gate is False and pc.Strategy(weights="min_tracking_error").gate is False
    assert tracking.replace(gate=True).gate and tracking.replace(exposure={"downward": 0}).gate
    assert tracking.replace(max_tracking_error=None).gate is True


def test_a_benchmark_model_goes_on_after_a_delisting_as_the_strategy_does():
    prices = PRICES.copy()
    prices.iloc[200:, 1] = np.nan
    result = run(prices=prices, account={"benchmark": MIX, "baselines": ["equal-weight"]})
    returns = result.equity.pct_change()[-200:]  # Before that, the strategy could not trade S01.
    np.testing.assert_allclose(returns["benchmark"], returns["model"], atol=1e-12)
    assert any("holds cash in place of S01" in caveat for caveat in result.caveats)


def test_the_description_counts_the_trade_days_that_a_band_skipped():
    every, banded = run(), run(pd.Series(MIX).to_frame("weight"), band=0.03)
    days = len(every.targets())
    assert f"{days} trade days, " in every.description
    assert f"{days} trade days ({days - len(banded.targets())} skipped)" in banded.description


def test_a_first_day_on_which_a_step_says_hold_is_explained():
    result = run(lambda returns: "hold", lookback=20)
    assert 'said "hold"' in result.explain("S00", PRICES.index[-1]).reason
