"""yfinance's own `download` runs here. Only the ticker, which would call Yahoo, is a stand-in."""

import json
import sys

import pandas as pd
import pytest

from portclust.cli.main import main
from portclust.files.prices import read_prices

yfinance = pytest.importorskip("yfinance")

DAYS = pd.bdate_range("2024-01-08", periods=5, name="Date")
LISTED = {"AAPL": ("America/New_York", 100.0), "7203.T": ("Asia/Tokyo", 2000.0)}


@pytest.fixture(autouse=True)
def requests(monkeypatch, tmp_path):
    asked = []

    class Ticker:
        _price_history = None

        def __init__(self, ticker):
            self.ticker = ticker

        def history(self, **options):
            asked.append(options)
            zone, first = LISTED[self.ticker]
            close = pd.Series([first + day for day in range(5)], DAYS.tz_localize(zone))
            fields = {"Open": close - 1, "High": close + 2, "Low": close - 2, "Close": close}
            return pd.DataFrame(fields).assign(Volume=1000)

    monkeypatch.setattr(yfinance.multi, "Ticker", Ticker)
    monkeypatch.setattr(yfinance.multi, "YfData", lambda session: None)
    monkeypatch.chdir(tmp_path)
    return asked


@pytest.mark.parametrize("name", ["p.csv", "p.csv.gz", "p.parquet"])
def test_the_file_reads_back_by_local_day(name, requests):
    assert main(["fetch", "aapl", "7203.T", "--out", name, "--end", "2024-01-12"]) == 0
    prices = read_prices(name)
    assert list(prices.index) == list(DAYS)
    assert prices.iloc[-1].to_dict() == {"7203.T": 2004, "AAPL": 104}
    wanted = {"period": "max", "start": None, "end": "2024-01-13", "auto_adjust": True}
    assert wanted.items() <= requests[0].items()


def test_a_failed_ticker_is_named_and_nothing_is_written(tmp_path, capsys):
    assert main(["fetch", "AAPL", "NOPE", "--out", "p.csv"]) == 2
    assert "no prices for NOPE" in capsys.readouterr().err
    assert main(["fetch", "NOPE", "--out", "p.csv", "--skip-failed"]) == 2
    assert not list(tmp_path.iterdir())
    assert main(["fetch", "AAPL,NOPE", "--out", "p.csv", "--skip-failed", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["failed"] == ["NOPE"]
    assert list(read_prices("p.csv")) == ["AAPL"]


def test_refusals_come_before_any_download(tmp_path, requests, capsys, monkeypatch):
    (tmp_path / "old.csv").write_text("mine")
    for flags, message in [
        (["--out", "old.csv"], "--force"),
        (["--out", "p.json"], ".parquet"),
        (["--out", "p.csv", "--start", "soon"], "2024-01-31"),
        (["--out", "p.csv", "--start", "2024-02-01", "--end", "2024-01-01"], "after end"),
    ]:
        assert main(["fetch", "AAPL", *flags]) == 2
        assert message in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "yfinance", None)
    assert main(["fetch", "AAPL", "--out", "p.csv"]) == 2
    assert "portclust[yahoo]" in capsys.readouterr().err
    assert not requests
    assert (tmp_path / "old.csv").read_text() == "mine"


@pytest.mark.parametrize("group_by", ["column", "ticker"])
@pytest.mark.parametrize("ignore_tz", [True, False])
def test_what_download_returns_is_read_as_it_is(group_by, ignore_tz):
    options = {"group_by": group_by, "ignore_tz": ignore_tz, "progress": False}
    frame = yfinance.download([*LISTED, "NOPE"], **options)
    frame.to_csv("p.csv")
    for prices in (read_prices(frame), read_prices("p.csv")):
        assert list(prices.index) == list(DAYS)
        assert prices.iloc[0].to_dict() == {"7203.T": 2000, "AAPL": 100}
