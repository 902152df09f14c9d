"""A user's own tables: screens, representatives, expected returns and weights."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.markets import market, signal

PRICES = market(25)
ALPHA = signal(PRICES)
PLAIN = pc.Strategy(lookback=60, gate=False)
USES = {
    "keep_lowest": {"keep_lowest": {"alpha": 0.5}},
    "keep_highest": {"keep_highest": {"alpha": 12}},
    "representative": {"representative": "alpha"},
    "expected_returns": {"weights": "mean_variance", "expected_returns": "alpha"},
    "weights": {"weights": "alpha"},
    "selection": {"selection": lambda r, data: data["alpha"].iloc[-1].nlargest(4).index},
    "scores": {"representative": lambda r, data: data["alpha"].iloc[-1]},
    "gate": {"gate": lambda market, data: data["alpha"].iloc[-1].mean()},
    "constraints": {
        "constraints": lambda w, tickers, data: [w[0] == data["alpha"].iloc[-1].mean()]
    },
}


def run(alpha=ALPHA, account=None, **settings):
    account = {"data": {"alpha": alpha}, "baselines": False} | (account or {})
    return pc.backtest(PRICES, PLAIN.replace(**settings), **account)


def known(day):
    return ALPHA[: PRICES.index[PRICES.index < day][-1]].ffill().iloc[-1]


@pytest.mark.parametrize("use", USES)
def test_data_from_the_trade_day_on_changes_none_of_its_weights(use):
    day, eve = pd.to_datetime(["2016-03-01", "2016-02-29"])
    daily = ALPHA.reindex(PRICES.index, method="ffill")
    other = 0.3 - daily
    before = run(daily, **USES[use]).targets()
    for first, same in ((day, True), (eve, False)):
        changed = pd.concat([daily[daily.index < first], other[first:]])
        after = run(changed, **USES[use]).targets()
        assert before[:day].equals(after[:day]) == same


def test_next_months_return_earns_a_fortune_only_if_it_is_dated_a_month_early():
    month_ends = PRICES.groupby(PRICES.index.to_period("M")).tail(1)
    returns = month_ends.pct_change()
    settings = {"picks": "all", "weights": "equal", "keep_highest": {"alpha": 3}, "stickiness": 0}
    honest, early = (run(table, **settings) for table in (returns, returns.shift(-1)))
    delayed = run(returns.shift(-1), {"data_lag": 28}, **settings)
    assert early.summary["cagr"].item() > 2
    assert max(honest.summary["cagr"].item(), delayed.summary["cagr"].item()) < 0.6


def test_weights_are_in_proportion_to_the_latest_values():
    for day, weights in run(picks="all", weights="alpha").targets().iterrows():
        values = known(day).fillna(0)
        np.testing.assert_allclose(weights, values / values.sum(), atol=1e-12)


def test_a_value_is_known_after_its_lag_and_expires():
    table = pd.DataFrame({"S00": [1.0, np.nan], "S01": [3.0, 1.0]}, ["2015-05-01", "2015-09-01"])
    result = run(
        table, {"data_lag": 40, "data_max_age": 200, "end": "2016-03"}, picks="all", weights="alpha"
    )
    weights = result.targets()["S00"]
    assert weights.index[0] == pd.Timestamp("2015-07-01")
    assert weights["2015-10":"2016-01"].round(9).tolist() == [0.25, 0.5, 0.5, 0]


def test_a_long_table_is_the_same_as_a_wide_one(tmp_path):
    centred = (ALPHA - 0.1).round(2)
    centred.rename_axis(index="date", columns="ticker").stack().dropna().rename("alpha").to_csv(
        tmp_path / "long.csv"
    )
    long, wide = (
        run(source, representative="alpha") for source in (tmp_path / "long.csv", centred)
    )
    pd.testing.assert_frame_equal(long.equity, wide.equity)


def test_the_representative_has_the_best_signal_of_its_cluster():
    for day, stocks in run(representative="alpha").clusters.groupby("date"):
        stocks = stocks.assign(alpha=known(day)[stocks["ticker"]].to_numpy())
        best = stocks.groupby("cluster")["alpha"].transform("max")
        assert (stocks["alpha"] == best)[stocks["picked"]].all()


def test_a_screen_keeps_its_share_and_the_picks_follow_from_all_the_eligible():
    result = run(keep_lowest={"volatility": 0.5}, stickiness=0)
    for day, stocks in result.clusters.groupby("date"):
        volatility = np.log(PRICES[PRICES.index < day]).diff().tail(60).std()
        assert set(stocks["ticker"]) == set(volatility.nsmallest(13).index)
        assert stocks["picked"].sum() == 5
    assert "screen" in str(result.explain(volatility.idxmax(), day))


def test_the_only_eligible_stock_is_not_said_to_fail_a_screen():
    prices = PRICES.iloc[:200, :3].copy()
    prices.iloc[:100, 1:] = np.nan
    result = pc.backtest(prices, PLAIN, baselines=False)
    why = result.explain(prices.columns[0], result.equity.index[1])
    assert why.reason == "not picked, because under two stocks can be picked."


def test_no_stock_that_fails_a_screen_or_lacks_its_value_is_picked():
    for count in (1, 3, 5):
        targets = run(keep_highest={"alpha": count}, picks=5, weights="equal").targets()
        for day, weights in targets.iterrows():
            best = ALPHA.ffill().loc[: day - pd.offsets.BDay()].iloc[-1].nlargest(count)
            assert set(weights.index[weights > 0]) == set(best.index)
    few = run(ALPHA.iloc[:, :7], keep_highest={"alpha": 0.9})
    assert set(few.clusters["ticker"]) == set(PRICES.columns[:7])
    assert any("alpha" in line and "28%" in line for line in few.remarks)


def test_previous_picks_have_an_advantage_at_the_edge_of_a_screen():
    result = run(keep_lowest={"volatility": 0.5}, stickiness=0.5)
    previous = []
    for day, stocks in result.clusters.groupby("date"):
        volatility = np.log(PRICES[PRICES.index < day]).diff().tail(60).std()
        volatility[previous] /= 1.5
        assert set(stocks["ticker"]) == set(volatility.nsmallest(13).index)
        previous = stocks.query("picked")["ticker"].tolist()


def test_data_that_matches_no_ticker_or_no_name_is_refused():
    with pytest.raises(pc.DataError, match="ticker"):
        run(ALPHA.add_prefix("X"))
    with pytest.raises(pc.SettingsError, match="Did you mean 'alpha'"):
        run(weights="alpah")


def test_membership_takes_a_table_of_true_and_false():
    members = pd.DataFrame(True, PRICES.index[::20], PRICES.columns)
    members.loc["2016":, "S00"] = False
    held = pc.backtest(PRICES, PLAIN, membership=members).targets("equal-weight")["S00"] > 0
    assert held[:"2016-01-01"].all() and not held["2016-02":].any()


def test_weights_from_market_values_reproduce_spy(reference):
    data = reference / "data"
    result = pc.backtest(
        data / "sp500_members_2022_2026.parquet",
        pc.Strategy(picks="all", weights="size", gate=False),
        membership=data / "sp500_members_2022_2026_membership.csv",
        data={"size": data / "sp500_weights_2006_2026.parquet"},
        benchmark=pd.read_parquet(data / "anchor_funds.parquet")["SPY"],
        baselines=False,
    )
    assert result.summary["tracking_error"].iloc[0] < 0.02
