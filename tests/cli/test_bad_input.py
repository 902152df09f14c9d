"""Bad input exits with 2 and one message, and leaves nothing behind."""

import gzip

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from portclust.cli.main import main
from portclust.files.sample import sample_prices

FAULTS = {
    "empty": (lambda p: b"", "empty"),
    "binary": (lambda p: bytes(range(256)) * 8, "not text"),
    "truncated": (lambda p: p.to_csv()[:-25].encode(), "cut short"),
    "truncated archive": (lambda p: gzip.compress(p.to_csv().encode())[:900], "cut short"),
    "truncated parquet": (lambda p: p.to_parquet()[:900], "cut short"),
    "repeated tickers": (lambda p: p[["KO", "PG", "KO"]].to_csv().encode(), "repeated: KO"),
    "returns": (lambda p: p.pct_change().to_csv().encode(), "--returns"),
    "one stock": (lambda p: p["KO"].to_csv().encode(), "KO"),
    "too short": (lambda p: p[:100].to_csv().encode(), "100"),
}


@pytest.fixture(scope="module")
def prices():
    return sample_prices().loc["2020":, ["AAPL", "GE", "JPM", "KO", "PG", "XOM"]]


@pytest.mark.parametrize("fault", [*FAULTS, "missing"])
def test_a_faulty_file(fault, prices, tmp_path, capsys):
    path, message = tmp_path / "prices.csv", "no such file"
    if fault in FAULTS:
        content, message = FAULTS[fault]
        path.write_bytes(content(prices))
    assert main(["backtest", str(path), "--out", str(tmp_path / "out")]) == 2
    printed = capsys.readouterr()
    assert message in printed.err.partition("portclust: error: ")[2].replace(str(tmp_path), "")
    assert not printed.out
    assert not (tmp_path / "out").exists()


def test_every_layout_gives_the_same_equity(prices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prices.to_csv("wide.csv")
    prices.rename_axis(columns="ticker").stack().rename("close").to_csv("long.csv")
    (tmp_path / "each").mkdir()
    for ticker in prices:
        prices[ticker].rename("Close").to_csv(f"each/{ticker}.csv")
    equities = []
    for number, source in enumerate(["wide.csv", "long.csv", "each"]):
        assert main(["backtest", source, "--out", f"out{number}", "--no-report"]) == 0
        equities.append(pd.read_csv(f"out{number}/equity.csv"))
        assert_frame_equal(equities[-1], equities[0], check_exact=True)
