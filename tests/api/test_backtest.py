import json

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.markets import ledger, market, ragged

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


def test_507_stocks_end_at_the_known_equities(reference):
    final = pc.backtest(reference / "data/us_stocks_1990_2024.parquet").equity.iloc[-1]
    np.testing.assert_allclose(final, [15547059, 27018839, 11879656, 26891693, 32926211], rtol=1e-6)


@pytest.mark.parametrize("name", ["us_stocks_2000_2012", "sp500_members_2013_2018"])
def test_real_gaps_and_exits_run_to_the_end_and_match_the_ledger(reference, name):
    prices = pc.read_prices(reference / f"data/{name}.parquet")
    result = pc.backtest(prices)
    assert result.equity.index[-1] == prices.index[-1]
    assert {"dropped_row", "delisted"} <= {note.kind for note in result.notes}
    for strategy in ("hausdorff", "equal-weight"):
        expected = ledger(prices.loc[result.panel.dates], result.targets(strategy))
        np.testing.assert_allclose(result.equity[strategy], expected, rtol=1e-9)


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
        ({"picks": "all"}, True, ["hausdorff", "hausdorff-ungated", "equal-weight"]),
        ({"picks": "all", "weights": "equal", "gate": False}, True, ["hausdorff"]),
        (
            {"picks": "all", "weights": "equal"},
            True,
            ["hausdorff", "hausdorff-ungated", "equal-weight"],
        ),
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
    assert stored.run["format_version"] == 2
    assert stored.run["strategy"]["lookback"] == 60
    assert {"excluded", "dropped_row", "delisted"} <= {note["kind"] for note in stored.run["notes"]}


def test_a_folder_from_a_newer_version_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(pc.OutputError, match="newer"):
        pc.load(tmp_path)


def test_the_hash_follows_the_data():
    prices = market()
    nudged = prices.copy()
    nudged.iloc[5, 5] *= 1.0001
    tables = (prices, prices.iloc[:, ::-1], nudged)
    hashes = [pc.backtest(table).provenance["data"]["sha256"] for table in tables]
    assert hashes[0] == hashes[1] != hashes[2]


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
