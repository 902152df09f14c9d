import json

import numpy as np
import pandas as pd
import pytest

from portclust.files.sample import sample_prices
from portclust.market.suspects import suspect_moves
from portclust.studies.check import check


@pytest.fixture
def calm():
    steps = np.random.default_rng(0).normal(0, 0.005, (900, 20))
    dates = pd.bdate_range("2015-01-01", periods=900)
    return pd.DataFrame(50 * np.exp(steps.cumsum(axis=0)), dates, list("ABCDEFGHIJKLMNOPQRST"))


def found(prices):
    moves = suspect_moves(prices)
    return list(zip(prices.index.get_indexer(moves["date"]), moves.ticker, moves.kind, strict=True))


@pytest.mark.parametrize("ratio", [1 / 1.5, 1 / 2, 1 / 3, 1 / 7, 1 / 20, 2, 10])
def test_splits(ratio, calm):
    calm.iloc[100:, 1] *= ratio
    assert found(calm) == [(100, "B", "split")]


def test_spikes_and_jumps_also_across_gaps(calm):
    calm.iloc[50, 0] *= 100
    calm.iloc[51:53, 0] = calm.iloc[190:200, 2] = np.nan
    calm.iloc[200:, 2] *= 3.5
    calm.iloc[-1, 3] *= 0.29
    assert found(calm) == [
        (50, "A", "spike"),
        (53, "A", "spike"),
        (200, "C", "jump"),
        (899, "D", "jump"),
    ]
    move = calm.iloc[200, 2] / calm.iloc[189, 2] - 1
    assert suspect_moves(calm)["move"][2] == pytest.approx(move)


def test_a_crash_is_no_suspect(calm):
    calm.iloc[100:] *= 0.8
    calm.iloc[100:, 0] *= 0.83  # a third in all
    assert found(calm) == []
    assert list(suspect_moves(calm)) == ["date", "ticker", "kind", "move"]
    assert len(suspect_moves(sample_prices())) <= 4


def test_check_finds_each_fault_and_changes_nothing(calm):
    assert "Survivorship" in check(calm).warnings[0]
    calm.iloc[10:30, 0] = calm.iloc[10:29, 1] = 50.0
    calm.iloc[40:43, 2] = calm.iloc[:7, 3] = calm.iloc[800:, 4] = calm.iloc[500, 1:] = np.nan
    findings = check(calm)
    report = json.loads(json.dumps(findings.to_dict()))
    day = calm.index.strftime("%Y-%m-%d")
    assert report["stale"] == [{"ticker": "A", "start": day[10], "end": day[29], "rows": 20}]
    assert report["gaps"] == [{"ticker": "C", "start": day[40], "end": day[42], "rows": 3}]
    assert (report["dropped"], report["late"], report["ended"]) == ([day[500]], ["D"], ["E"])
    assert (report["frequency"], report["warnings"], report["moves"]) == ("exchange days", [], [])
    np.testing.assert_array_equal(findings.prices, calm)


def test_check_names_the_prices_that_a_backtest_leaves_out(calm):
    calm.iloc[300, 1] /= 100
    calm.iloc[400, 2] /= 3
    cell = {"date": f"{calm.index[300]:%F}", "ticker": "B", "price": calm.iloc[300, 1]}
    assert check(calm).to_dict()["unconfirmed"] == [cell]


def test_check_reports_a_change_of_calendar_once(calm):
    weekly_later = pd.concat([calm[:400], calm[400::20]])[["A"]]
    found = check(weekly_later)
    assert found.frequency.name == "exchange days"
    (warning,) = found.warnings
    assert warning.startswith(f"The calendar changes about {calm.index[400]:%F}")


def test_check_reports_a_hole_in_the_dates(calm):
    (warning,) = check(calm.drop(calm.index[20:60])[["A"]]).warnings
    assert warning == "There is no trading day between 2015-01-28 and 2015-03-26."
