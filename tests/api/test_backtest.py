import json

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.decision import correlations
from tests.ledger import ledger
from tests.markets import market, ragged, signal, traded_value

NAMES = ["hausdorff", "single", "complete", "hausdorff-ungated", "equal-weight"]


def test_the_sample_ends_at_the_known_equities():
    final = pc.backtest(pc.sample_prices()).equity.iloc[-1]
    assert final.index.tolist() == NAMES
    np.testing.assert_allclose(final, [7624152, 10332499, 6875279, 15539311, 19533019], rtol=1e-6)


def test_the_dow_has_the_known_equities_gate_and_first_weights(reference):
    result = pc.backtest(reference / "data/dow30_1991_2003.csv.gz")
    expected = [257769.60, 266245.77, 224455.05, 325799.92, 479655.76]
    np.testing.assert_allclose(result.equity.iloc[-1], expected, rtol=1e-6)
    assert result.regimes["exposure"].value_counts().to_dict() == {1.0: 83, 0.5: 50}
    first = result.targets().loc["1992-01-02"]
    known = dict(EK=0.198590, HON=0.126765, IP=0.252115, JPM=0.029498, MSFT=0.059699, XOM=1 / 3)  # noqa: C408
    assert first[first > 0].to_dict() == pytest.approx(known, abs=1e-6)


def test_505_stocks_end_at_the_known_equities(reference):
    prices = pc.read_prices(reference / "data/us_stocks_1990_2024.parquet")
    final = pc.backtest(prices.drop(columns=["NVR", "HUBB"])).equity.iloc[-1]  # They jump falsely.
    np.testing.assert_allclose(final, [15130394, 21578223, 7505261, 24840844, 32527716], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "troubled"), [("us_stocks_2000_2012", "2008"), ("sp500_members_2013_2018", "2017")]
)
def test_real_gaps_and_exits_run_to_the_end_and_match_the_ledger(reference, name, troubled):
    prices = pc.read_prices(reference / f"data/{name}.parquet")
    result = pc.backtest(prices)
    assert result.equity.index[-1] == prices.index[-1]
    assert {"dropped_row", "delisted"} <= {note.kind for note in result.notes}
    half_year = pc.backtest(prices, start=f"{troubled}-07", end=troubled)  # The ledger is slow.
    for found, strategy in ((result, "hausdorff"), (half_year, "equal-weight")):
        targets = found.targets(strategy)
        expected = ledger(found.panel.prices().loc[:, targets.any()], targets)
        np.testing.assert_allclose(found.equity[strategy], expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("settings", "baselines", "names"),
    [
        ({}, False, ["hausdorff"]),
        (
            {"linkage": "single"},
            True,
            ["single", "hausdorff", "complete", "single-ungated", "equal-weight"],
        ),
        ({"name": "mine", "gate": False}, True, ["mine", "single", "complete", "equal-weight"]),
        ({"picks": "all"}, True, ["min_variance", "min_variance-ungated", "equal-weight"]),
        ({"picks": "all", "weights": "equal", "gate": False}, True, ["equal"]),
        ({"picks": "all", "weights": "equal"}, True, ["equal", "equal-ungated", "equal-weight"]),
        ({"exposure": {"downward": 1}}, True, ["hausdorff", "single", "complete", "equal-weight"]),
        ({}, ["ward", "Average"], ["hausdorff", "ward", "average"]),
        ({"selection": "low_volatility"}, "hausdorff", ["low_volatility", "hausdorff"]),
    ],
)
def test_baselines_that_would_equal_the_strategy_are_left_out(settings, baselines, names):
    result = pc.backtest(market(), pc.Strategy(**settings), baselines=baselines)
    assert result.summary.index.tolist() == result.equity.columns.tolist() == names


def test_a_baseline_equals_the_same_strategy_run_alone():
    together = pc.backtest(ragged(80), pc.Strategy(lookback=60)).equity
    alone = pc.backtest(ragged(80), pc.Strategy(lookback=60, linkage="complete"), baselines=False)
    pd.testing.assert_series_equal(together["complete"], alone.equity["complete"], check_exact=True)


def test_the_simpler_rivals_equal_the_strategies_that_they_stand_for():
    prices, strategy = ragged(), pc.Strategy(lookback=60, tranches=2, picks=5)
    rivals = {
        "low_volatility": strategy.replace(selection="low_volatility"),
        "min_variance": pc.Strategy(lookback=60, picks="all", gate=False),
    }
    together = pc.backtest(prices, strategy, baselines=list(rivals)).equity
    for name, rival in rivals.items():
        assert together[name].equals(pc.backtest(prices, rival, baselines=False).equity[name])


def test_several_strategies_start_together_and_are_tested_in_pairs():
    prices = ragged(rows=800)
    monthly = pc.Strategy(lookback=60)
    quarterly = pc.Strategy(lookback=130, rebalance="quarter", name="slow")
    weekly = pc.Strategy(lookback=40, rebalance="week", tranches=2)
    result = pc.backtest(prices, [monthly, quarterly, weekly], baselines=["equal-weight"])
    assert list(result.runs) == ["hausdorff", "slow", "hausdorff-2", "equal-weight"]
    assert (result.trades.groupby("strategy")["date"].min() == "2015-10-01").all()
    for name, strategy in {"hausdorff": monthly, "slow": quarterly}.items():
        alone = pc.backtest(prices, strategy, start="2015-10-01", baselines=False)
        assert result.equity[name].equals(alone.equity[name])
    assert set(result.targets("hausdorff-2").index[1:].day_name()) >= {"Monday", "Wednesday"}
    tests = result.evidence.query("measure == 'sharpe'").set_index("against").iloc[:3]
    ratios = result.summary["sharpe"]
    np.testing.assert_allclose(tests["difference"], ratios.iloc[0] - ratios[tests.index])
    assert tests["p_value"].between(0, 1).all()
    assert list(result.provenance["other_strategies"]) == ["slow", "hausdorff-2"]


def test_several_strategies_share_their_distances(monkeypatch):
    rolling = correlations.RollingCorrelations
    calls, real = [], rolling.keys
    monkeypatch.setattr(rolling, "keys", lambda own, pools: calls.extend(pools) or real(own, pools))
    changes = [{}, {"picks": 3}, {"weights": "risk_parity"}, {"rebalance": "quarter"}]
    result = pc.backtest(market(), [pc.Strategy(lookback=60, **each) for each in changes])
    assert len(calls) == len(result.targets())


def test_no_two_runs_share_a_name():
    prices, named = market(), pc.Strategy(name="hausdorff", picks=3)
    for strategies in ([named, named], pc.Strategy(name="market"), pc.Strategy(name="single")):
        with pytest.raises(pc.SettingsError, match="is taken"):
            pc.backtest(prices, strategies)
    strategies = [pc.Strategy(), named, pc.Strategy(picks="all", weights="benchmark")]
    tables = {"data": {"benchmark": prices}, "benchmark": prices["S00"]}
    result = pc.backtest(prices, strategies, baselines=["equal-weight"], **tables)
    assert list(result.runs)[:3] == ["hausdorff-2", "hausdorff", "benchmark-2"]


def test_the_library_is_silent_and_leaves_its_input_alone(capsys, tmp_path):
    prices = ragged().iloc[::-1, ::-1]
    before = prices.copy()
    pc.backtest(prices).save(tmp_path / "out")
    pd.testing.assert_frame_equal(prices, before)
    assert (prices.attrs, *capsys.readouterr()) == ({}, "", "")


def test_a_saved_result_opens_with_the_same_tables(tmp_path):
    prices = ragged().rename(columns={"S00": "=1+1", "S01": "NA", "S02": "0700", "S03": '-x,"y'})
    result = pc.backtest(prices, pc.Strategy(lookback=60, name="+mine"))
    stored = pc.load(result.save(tmp_path / "out", report=False))
    for name in ("summary", "evidence", "equity", "weights", "trades", "clusters", "regimes"):
        pd.testing.assert_frame_equal(stored.tables[name], getattr(result, name), check_exact=True)
    assert '"\'=1+1"' in (tmp_path / "out/weights.csv").read_text()
    assert stored.run["format_version"] == 3
    assert stored.run["strategy"]["lookback"] == 60
    assert {"excluded", "dropped_row", "delisted"} <= {note["kind"] for note in stored.run["notes"]}


def test_a_folder_from_a_newer_version_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 4}))
    with pytest.raises(pc.OutputError, match="newer"):
        pc.load(tmp_path)


def test_the_hash_follows_the_data():
    prices = market()
    nudged = prices.copy()
    nudged.iloc[5, 5] *= 1.0001
    tables = (prices, prices.iloc[:, ::-1], nudged)
    hashes = [pc.backtest(table).provenance["data"]["sha256"] for table in tables]
    assert hashes[0] == hashes[1] != hashes[2]


def per_ticker(value):
    return pd.Series(value, market().columns)


# For each setting that takes a table: one that changes with `x`.
TABLES = {
    "cash_rate": lambda x: pd.Series(0.01 * x, market().index),
    "market": lambda x: market(seed=x)["S00"],
    "benchmark": lambda x: market(seed=x)["S00"],
    "factors": lambda x: market(2, seed=x).pct_change().dropna(),
    "membership": lambda x: market() > 40 + x,
    "sectors": lambda x: per_ticker(["A"] * x + ["B"] * (12 - x)),
    "data": lambda x: {"alpha": signal(market(), x)},
    "volume": lambda x: traded_value(market(), seed=x),
    "cost_bps": lambda x: per_ticker(5.0 * x),
    "delisting_return": lambda x: per_ticker(-0.1 * x),
    "max_weight": lambda x: per_ticker(0.4 * x),
    "min_weight": lambda x: per_ticker(0.01 * x),
}


@pytest.mark.parametrize("setting", TABLES)
def test_the_hash_follows_every_table_in_memory(setting):
    def hashed(x):
        given = {setting: TABLES[setting](x)}
        strategy, account = (given, {}) if setting in pc.Strategy.model_fields else ({}, given)
        result = pc.backtest(market(), pc.Strategy(**strategy), baselines=False, **account)
        return result.provenance["data"]["sha256"]

    assert hashed(1) == hashed(1) != hashed(2)


def test_members_without_prices_are_those_from_the_start_on():
    spells = [(ticker, "2014-01-01", None) for ticker in [*market().columns, "NOW"]]
    spells.append(("GONE", "2014-01-01", "2015-06-30"))
    members = pd.DataFrame(spells, columns=["ticker", "start", "end"])
    for start, expected in {None: {"NOW", "GONE"}, "2016": {"NOW"}}.items():
        notes = pc.backtest(market(), membership=members, start=start, baselines=False).notes
        assert {n.ticker for n in notes if n.kind == "member_without_prices"} == expected


def test_the_market_is_held_for_free_and_is_the_portfolios_benchmark():
    prices, index = market().rename(columns={"S00": "(cash)"}), market(seed=1)["S00"]
    strategy = pc.Strategy(picks="all", weights="equal")
    result = pc.backtest(prices, strategy, market=index, cash_rate=0.03, fee_bps=100)
    held = index[result.equity.index[1:]]
    np.testing.assert_allclose(result.equity["market"].iloc[1:], held / held.iloc[0] * 1e5, 3e-4)
    assert result.summary.loc["market", ["turnover", "costs"]].tolist() == [0, 0]
    portfolio = result.portfolio()
    np.testing.assert_allclose(portfolio.value().squeeze(), result.equity["equal"])
    gain = np.asarray(portfolio.total_benchmark_return()).item()
    assert gain == pytest.approx(held.iloc[-1] / held.iloc[0] - 1)


@pytest.mark.parametrize(
    ("prices", "settings", "message"),
    [
        (market().iloc[:, :1], {}, "at least two stocks"),
        (market(rows=200), {}, "too short"),
        (market(), {"start": "2030-01-01"}, "earlier start"),
        (market(), {"end": "1999-01-01"}, "before the first price"),
        (market(freq="ME"), {}, "--no-gate"),
        (market(), {"picks": 3}, r"Strategy\(picks"),
        (market(), {"cost": 3}, "cost_bps"),
        (market(), {"market": market().iloc[:300, 0]}, "market index covers"),
        (market(), {"cash_rate": pd.Series(0.01, market().index[300:])}, "cash rate covers"),
    ],
)
def test_what_cannot_run_is_refused(prices, settings, message):
    with pytest.raises(pc.PortclustError, match=message):
        pc.backtest(prices, **settings)


def test_too_many_eligible_stocks_are_refused(monkeypatch):
    monkeypatch.setattr("portclust.decision.scan.MAX_ELIGIBLE", 10)
    with pytest.raises(pc.DataError, match=r"12 stocks are eligible .* the limit is 10"):
        pc.backtest(market())
