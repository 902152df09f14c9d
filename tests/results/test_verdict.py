"""What the sentences say first, and what they refuse to conclude."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import portclust as pc
from tests.markets import market, traded_value

PRICES = market(rows=620)
VOLUME = traded_value(PRICES)
STRATEGY = pc.Strategy(lookback=60, gate=False)
INDEX = market(seed=3, rows=620)["S00"].rename("SPY")


def run(prices=PRICES, strategy=STRATEGY, baselines=("equal-weight",), **settings):
    return pc.backtest(prices, strategy, baselines=list(baselines) or False, **settings)


def test_the_verdict_opens_with_return_and_risk_beside_the_benchmark():
    result = run(strategy=STRATEGY.replace(gate=True), baselines=["ungated"], benchmark=INDEX)
    ours, theirs = (result.summary.loc[name] for name in ("hausdorff", "benchmark"))
    lead = 100 * (ours["cagr"] - theirs["cagr"])
    words = f"{'beat' if lead > 0 else 'trailed'} SPY by {abs(lead):.1f} points a year"
    assert words in result.verdict[0]
    assert (
        f"{ours['volatility']:.1%} against {theirs['volatility']:.1%} for SPY" in result.verdict[1]
    )
    alone = run(strategy=STRATEGY.replace(gate=True), baselines=[], benchmark=INDEX)
    assert alone.verdict[:3] == result.verdict[:3]
    assert result.verdict[-1:] == result.method_verdict
    said = " ".join([result.description, *result.verdict, *result.caveats])
    assert " rows" not in said and said.count("gate") == said.count("regime gate")


def test_a_benchmark_that_starts_late_is_compared_on_its_own_dates():
    result = run(baselines=[], benchmark=INDEX["2016":])
    both = pd.concat([result.equity, INDEX], axis=1, sort=True)["2016":]
    years = (both.index[-1] - both.index[0]).days / 365.25
    ours, theirs = (both.iloc[-1] / both.iloc[0]) ** (1 / years)
    assert "SPY (2016-01-01 to " in result.verdict[0]
    assert f"by {100 * abs(ours - theirs):.1f} points" in result.verdict[0]


@pytest.mark.parametrize(
    ("strategy", "account", "cause"),
    [
        ({}, {"max_participation": 0.01}, "max_participation"),
        ({"max_volume_days": 0.5}, {}, "max_volume_days"),
    ],
)
def test_money_left_in_cash_is_said_first_and_nothing_is_concluded(strategy, account, cause):
    settings = {"volume": VOLUME, "capital": 1e8, "impact": 0} | account
    result = run(strategy=STRATEGY.replace(**strategy), **settings)
    own = result.summary.iloc[0]
    assert own["unfilled"] == pytest.approx(1 - own["exposure"], abs=0.02) and own["unfilled"] > 0.5
    assert f"{own['unfilled']:.0%} of the account stayed in cash" in result.verdict[0]
    assert cause in result.verdict[0]
    said = " ".join([*result.verdict, *result.findings])
    assert not any(word in said for word in ("reliabl", "beat", "trailed", "lost to"))
    for tests in (result.evidence, result.blend_evidence):
        assert tests.query("measure != 'pick_correlation'")["p_value"].isna().all()
    capacity = result.capacity([1e4, 1e12])
    assert capacity["lead_over_equal-weight"].isna().tolist() == [False, True]
    assert capacity.attrs["finding"].startswith("Orders of hausdorff went unfilled")
    assert capacity.attrs["finding"].count("1T") == 1
    with pytest.raises(pc.SettingsError, match="went unfilled"):
        result.skill(2)


def test_a_baseline_that_bought_nothing_holds_nothing_and_is_not_compared():
    result = run(strategy=STRATEGY.replace(picks=2), capital=1000, min_trade=90)
    assert result.summary.loc["equal-weight", ["holdings", "exposure"]].tolist() == [0, 0]
    assert "unfilled for equal-weight" in result.verdict[0] and "min_trade" in result.verdict[0]
    assert not any("equal-weight" in line for line in [*result.verdict[1:], *result.findings[1:]])
    assert result.diversification["strategy"].unique().tolist() == ["hausdorff"]


def test_cash_held_on_purpose_is_no_shortfall():
    result = run(strategy=STRATEGY.replace(volatility_target=0.04))
    assert not result.alarms and result.summary["unfilled"].max() < 1e-9
    assert f"held {1 - result.summary['exposure'].iloc[0]:.0%} in cash" in result.verdict[1]


def signals(prices, table):
    strategy = pc.Strategy(lookback=20, gate=False, picks="all", keep_highest={"mine": 0.7})
    return run(prices, strategy.replace(weights="equal"), [], data={"mine": table, "idle": table})


def test_the_information_coefficient_is_spearmans_and_a_misdated_table_raises_an_alarm():
    result = signals(PRICES, (PRICES.shift(-21) / PRICES).round(2).drop(columns="S03").ffill())
    known = (PRICES.shift(-21) / PRICES).round(2).drop(columns="S03").ffill().shift()
    days = result.targets().index
    later = PRICES.loc[[*days, PRICES.index[-1]], known.columns].pct_change()[1:].to_numpy()
    expected = [spearmanr(known.loc[d], r).statistic for d, r in zip(days, later, strict=True)]
    assert result.signals.index.tolist() == ["mine"]
    assert result.signals.at["mine", "information_coefficient"] == pytest.approx(np.mean(expected))
    assert result.verdict[0].startswith("The data 'mine' probably has look-ahead")
    assert signals(PRICES, PRICES / PRICES.shift(-63)).signals.at["mine", "alarm"]


def test_a_sweep_raises_the_same_alarm():
    grid, data = {"lookback": [20, 30], "keep_highest": [{"mine": 0.5}]}, PRICES.shift(-21) / PRICES
    found = pc.sweep(PRICES, grid, data={"mine": data}, workers=1).findings
    assert found[0].startswith("The data 'mine' probably has look-ahead")


@pytest.mark.parametrize("stocks", [3, 5, 12])
@pytest.mark.parametrize("rows", [90, 620])
def test_slow_honest_tables_raise_no_alarm(stocks, rows):
    for seed in range(3):
        prices = market(stocks, rows, seed)
        assert not signals(prices, prices * np.arange(1, stocks + 1)).signals.at["mine", "alarm"]


def test_a_fixed_mix_whose_order_stays_right_for_decades_raises_no_alarm():
    returns = np.random.default_rng(0).normal([9e-4, 2e-4, 5e-5], [0.01, 0.003, 1e-3], (5000, 3))
    prices = market(3, 5000) * 0 + np.exp(returns.cumsum(axis=0))
    found = signals(prices, prices * 0 + [0.5, 0.3, 0.2]).signals.loc["mine"]
    assert found["information_coefficient"] > 0.25 and not found["alarm"]


def test_holdings_that_cancel_are_named_and_others_are_not():
    noise = np.random.default_rng(0).normal(0, 0.002, len(PRICES)).cumsum()
    prices = PRICES.assign(SHORT=np.exp(noise) / PRICES["S01"], TWIN=PRICES["S02"] * np.exp(noise))
    result = run(prices, STRATEGY.replace(picks="all", weights="equal"), [])
    (pair,) = result.cancelling_pairs.itertuples()
    assert (pair.first, pair.second, pair.share_of_time) == ("S01", "SHORT", 1)
    assert pair.correlation == pytest.approx(np.log(prices).diff().corr().at["S01", "SHORT"], 0.01)
    assert pair.weight == pytest.approx(2 / 14, 0.05)
    assert "S01 and SHORT" in result.caveats[0]
    assert run().cancelling_pairs.empty
