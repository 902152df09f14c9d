"""All of yfinance runs here. Only its requests are answered by a stand-in for Yahoo."""

import json
import sys
from types import SimpleNamespace

import pandas as pd
import pytest

import portclust as pc
from portclust.cli.main import main
from portclust.files import yahoo
from portclust.files.prices import read_prices
from portclust.files.volume import read_traded_value
from portclust.inputs.panels import build_panel

yfinance = pytest.importorskip("yfinance")

DAYS = pd.bdate_range("2024-01-08", periods=5)
LISTED = {
    "AAPL": ("America/New_York", "USD", 100.0),
    "KO": ("America/New_York", "USD", 60.0),
    "7203.T": ("Asia/Tokyo", "JPY", 2000.0),
    "BP.L": ("Europe/London", "GBp", 500.0),
    "JPYUSD=X": ("Europe/London", "USD", 0.01),
    "GBPUSD=X": ("Europe/London", "USD", 1.25),
}


class Yahoo:
    """Closes rise by 1% of the first each day, and the adjusted ones are half as large."""

    def __init__(self):
        self.asked, self.pauses = [], []
        self.errors = {}  # by ticker, what its next requests raise
        self.adjusted = {}  # by ticker, other adjusted closes
        self.answers = {}  # by ticker, other answers to the requests that have some parameter
        self.closes, self.dividends = {}, {}
        self.days = {}  # by ticker, other days
        self.session_ends = pd.Timestamp("2024-01-12 21:00Z")

    def get(self, url, params=None, timeout=None):
        ticker = url.rpartition("/")[2]
        self.asked.append(params)
        if self.errors.get(ticker):
            raise self.errors[ticker].pop()
        error = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
        chart = {"result": None, "error": error}
        if ticker in LISTED:
            chart = {"result": [self.chart(ticker)], "error": None}
        body = {"chart": chart, "quoteResponse": {"result": []}}
        if ticker in LISTED and params["interval"] != "1d":  # No stock has intraday bars.
            chart["result"][0]["indicators"] = {"quote": [{}]}
        if ticker in self.answers and self.answers[ticker][0] in params:
            body = self.answers[ticker][1]
        text = json.dumps(body)
        return SimpleNamespace(text=text, json=lambda: json.loads(text), raise_for_status=list)

    def chart(self, ticker):
        zone, currency, first = LISTED[ticker]
        days = self.days.get(ticker, DAYS)
        opens = [int(day.timestamp()) for day in days.tz_localize(zone) + pd.Timedelta(hours=9)]
        closes = self.closes.get(ticker) or [first * (1 + day / 100) for day in range(len(days))]
        adjusted = closes if "=" in ticker else [close / 2 for close in closes]
        session = {"start": opens[-1], "end": int(self.session_ends.timestamp())}
        session |= {"timezone": "", "gmtoffset": 0}
        quote = dict.fromkeys(["open", "high", "low", "close"], closes)
        return {
            "meta": {
                "currency": currency,
                "instrumentType": "EQUITY",
                "exchangeTimezoneName": zone,
                "currentTradingPeriod": dict.fromkeys(["pre", "regular", "post"], session),
                "validRanges": ["max"],
            },
            "timestamp": opens,
            "events": {
                "dividends": {
                    str(opens[row]): {"amount": amount, "date": opens[row]}
                    for row, amount in self.dividends.get(ticker, {}).items()
                }
            },
            "indicators": {
                "quote": [{**quote, "volume": [1000] * len(days)}],
                "adjclose": [{"adjclose": self.adjusted.get(ticker, adjusted)}],
            },
        }


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    server = Yahoo()
    for method in ("get", "cache_get"):
        monkeypatch.setattr(yfinance.data.YfData, method, lambda _, *a, **k: server.get(*a, **k))
    yfinance.data.YfData.cache_get.cache_clear = lambda: None
    monkeypatch.delattr(yfinance.data.YfData, "_make_request")  # Nothing may leave this machine.
    no_cache = SimpleNamespace(lookup=lambda ticker: None, store=lambda ticker, zone: None)
    monkeypatch.setattr(yfinance.cache, "get_tz_cache", lambda: no_cache)
    monkeypatch.setattr(yahoo, "time", SimpleNamespace(sleep=server.pauses.append))
    monkeypatch.chdir(tmp_path)
    return server


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet"])
def test_the_files_read_back(suffix, server):
    files = ["--out", f"p{suffix}", "--volume-out", f"v{suffix}"]
    assert main(["fetch", "aapl", "KO", *files, "--end", "2024-01-12"]) == 0
    prices = read_prices(f"p{suffix}")
    assert list(prices.index) == list(DAYS)
    assert prices.iloc[-1].to_dict() == pytest.approx({"AAPL": 52, "KO": 31.2})
    traded = read_traded_value(f"v{suffix}", list(prices))
    assert traded.iloc[-1].to_dict() == pytest.approx({"AAPL": 104_000, "KO": 62_400})
    span = next(asked for asked in server.asked if "period1" in asked)
    assert span["period1"] < 0
    assert span["period2"] == pd.Timestamp("2024-01-13", tz="America/New_York").timestamp()
    assert yfinance.config.debug.hide_exceptions


def test_a_failed_ticker_is_named_and_nothing_is_written(tmp_path, capsys):
    assert main(["fetch", "AAPL", "NOPE", "--out", "p.csv", "--volume-out", "v.csv"]) == 2
    assert "no prices for NOPE" in capsys.readouterr().err
    assert main(["fetch", "NOPE", "--out", "p.csv", "--skip-failed"]) == 2
    assert not list(tmp_path.iterdir())
    assert main(["fetch", "AAPL,NOPE", "--out", "p.csv", "--skip-failed", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["failed"] == ["NOPE"]
    assert list(read_prices("p.csv")) == ["AAPL"]


def test_a_rate_limit_is_waited_out_and_never_drops_a_stock(server):
    server.errors["KO"] = [yfinance.exceptions.YFRateLimitError()] * 2
    assert list(pc.fetch("AAPL KO")) == ["AAPL", "KO"]
    assert server.pauses == [5, 20]
    server.errors["KO"] = [yfinance.exceptions.YFRateLimitError()] * 9
    with pytest.raises(pc.DataError, match="limits the rate of requests") as refusal:
        pc.fetch("AAPL KO", skip_failed=True)
    assert "spelling" not in str(refusal.value)


def test_a_ticker_that_the_quotes_refuse_is_missing(server, monkeypatch):
    refusal = OSError("HTTP Error 404")
    refusal.response = SimpleNamespace(status_code=404)
    server.errors["quote?"] = [refusal]
    monkeypatch.setattr(yfinance.base, "_tz_info_fetch_ctr", 0)
    assert pc.fetch("AAPL NOPE", skip_failed=True).attrs["portclust"]["failed"] == ["NOPE"]
    assert not server.errors["quote?"]


@pytest.mark.parametrize("request_with", ["range", "period1"])
@pytest.mark.parametrize(
    "answer",
    [
        {"chart": {"result": None, "error": {"code": "internal-error", "description": "Fault"}}},
        {"finance": {"result": None, "error": {"code": "Unauthorized", "description": "Crumb"}}},
        {"status_code": 500},
    ],
)
def test_an_error_of_yahoos_never_drops_a_stock(request_with, answer, server, monkeypatch):
    server.answers["KO"] = request_with, answer
    refusal = OSError("HTTP Error 401")
    refusal.response = SimpleNamespace(status_code=401)
    server.errors["quote?"] = [refusal]
    monkeypatch.setattr(yfinance.base, "_tz_info_fetch_ctr", 0)
    with pytest.raises(pc.DataError, match="download of KO failed") as refusal:
        pc.fetch("AAPL KO", skip_failed=True)
    assert "spelling" not in str(refusal.value)


def test_a_ticker_without_prices_in_the_span_is_missing(server):
    empty = server.chart("KO") | {"indicators": {"quote": [{}]}}
    too_early = {"code": "Bad Request", "description": "Data doesn't exist for startDate = 0"}
    for chart in ({"result": [empty], "error": None}, {"result": None, "error": too_early}):
        server.answers["KO"] = "period1", {"chart": chart}
        assert pc.fetch("AAPL KO", skip_failed=True).attrs["portclust"]["failed"] == ["KO"]


@pytest.mark.parametrize("days_ago", [1000, 9])
def test_london_has_its_dividends_and_one_unit(days_ago, server):
    """For recent days, yfinance asks for hourly bars."""
    end = pd.Timestamp.now().normalize() - pd.Timedelta(days=days_ago)
    server.days["BP.L"] = pd.bdate_range(end=end, periods=60)
    true = [500.0 + row % 3 - 15 * (row >= 40) for row in range(60)]
    closes = [close / 100 if row == 10 else close for row, close in enumerate(true)]
    server.closes["BP.L"], server.dividends["BP.L"] = closes, {40: 15.0}
    server.adjusted["BP.L"] = [c * (1 - 0.0003 * (row < 40)) for row, c in enumerate(closes)]
    prices = pc.fetch("BP.L", currency="GBP")["BP.L"]
    assert prices.pct_change().abs().max() < 0.006 and prices.iloc[-1] == pytest.approx(4.87)


def test_local_prices_listings_and_rates_give_the_converted_prices(capsys):
    tickers, files = ["AAPL", "7203.T", "BP.L"], ["--listings-out", "l.csv", "--fx-out", "fx.csv"]
    assert main(["fetch", *tickers, "--out", "p.csv", *files]) == 0
    assert read_prices("p.csv").iloc[0].tolist() == [1000, 50, 250]
    panel = build_panel("p.csv", pc.Account(currency="USD", fx="fx.csv", listings="l.csv"))
    converted = pc.fetch(tickers, currency="USD")
    assert panel.closes == pytest.approx(converted.to_numpy(), rel=1e-12)
    assert panel.exchanges.tolist() == ["XTKS", "XNYS", "XLON"]
    assert build_panel(converted, pc.Account()).closes == pytest.approx(panel.closes)
    for wanted, first in ((tickers, 2.5 * 1.25 * 1.01), ("AAPL KO", 30)):
        local = pc.fetch(wanted, local=True)
        account = pc.Account(currency="USD", fx=local.fx, listings=local.listings)
        assert build_panel(local.prices, account).closes[0, -1] == pytest.approx(first)


def test_a_broken_connection_is_no_misspelling(server):
    server.errors["KO"] = [ConnectionError("reset")]
    with pytest.raises(pc.DataError, match=r"KO failed \(reset\). Check the connection"):
        pc.fetch("AAPL KO", skip_failed=True)


@pytest.mark.parametrize(("minutes_left", "rows"), [(60, 4), (-10, 4), (-60, 5)])
def test_an_unfinished_session_is_left_out(minutes_left, rows, server):
    server.session_ends = pd.Timestamp.now("UTC") + pd.Timedelta(minutes=minutes_left)
    assert list(pc.fetch("AAPL").index) == list(DAYS[:rows])


def test_currencies_are_never_mixed(server):
    with pytest.raises(pc.DataError, match=r"GBp \(BP.L\) and JPY \(7203.T\) and USD.*--currency"):
        pc.fetch("AAPL 7203.T BP.L")
    server.days["JPYUSD=X"] = DAYS[[1, 2, 4]]
    prices, traded = pc.fetch("AAPL 7203.T BP.L", currency="usd", volume=True)
    assert list(prices.index) == list(DAYS)
    # A day's rate is the next day's open. The yen has no bar on the Thursday, so Wednesday's stays.
    expected = {"7203.T": 1030 * 0.0101, "AAPL": 51.5, "BP.L": 2.575 * 1.25 * 1.04}
    assert prices.iloc[3].to_dict() == pytest.approx(expected)
    assert (traded / prices).iloc[3].tolist() == pytest.approx([2000] * 3)
    assert pd.isna(prices.iloc[0]["7203.T"])
    assert "7203.T lost 1 days that have no rate JPYUSD=X." in prices.attrs["portclust"]["notes"]
    assert pc.fetch("BP.L", currency="GBP").iloc[0, 0] == 2.5
    with pytest.raises(pc.DataError, match="exchange rate USDXXX=X"):
        pc.fetch("AAPL", currency="XXX")


def test_a_negative_adjusted_close_fails_only_its_ticker(server):
    server.adjusted["KO"] = [-2.0, -0.5, 1.0, 2.0, 3.0]
    with pytest.raises(pc.DataError, match=r"last on 2024-01-09, for KO.*--skip-failed"):
        pc.fetch("AAPL KO")
    prices = pc.fetch("AAPL KO", skip_failed=True)
    assert (list(prices), prices.attrs["portclust"]["failed"]) == (["AAPL"], ["KO"])


def test_refusals_come_before_any_download(tmp_path, server, capsys, monkeypatch):
    (tmp_path / "old.csv").write_text("mine")
    for flags, message in [
        (["--out", "old.csv"], "--force"),
        (["--out", "p.csv", "--volume-out", "old.csv"], "--force"),
        (["--out", "p.csv", "--volume-out", "./p.csv"], "different files"),
        (["--out", "p.json"], ".parquet"),
        (["--out", "p.csv", "--currency", "dollars"], "such as EUR"),
        (["--out", "p.csv", "--start", "soon"], "year first"),
        (["--out", "p.csv", "--start", "2024-02-01", "--end", "2024-01-01"], "after end"),
    ]:
        assert main(["fetch", "AAPL", *flags]) == 2
        assert message in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "yfinance", None)
    assert main(["fetch", "AAPL", "--out", "p.csv"]) == 2
    assert "portclust[yahoo]" in capsys.readouterr().err
    assert not server.asked
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("group_by", ["column", "ticker"])
@pytest.mark.parametrize("ignore_tz", [True, False])
def test_what_download_returns_is_read_as_it_is(group_by, ignore_tz):
    options = {"group_by": group_by, "ignore_tz": ignore_tz, "auto_adjust": False}
    frame = yfinance.download(["AAPL", "7203.T", "NOPE"], period="max", progress=False, **options)
    frame.to_csv("p.csv")
    for source in (frame, "p.csv"):
        prices = read_prices(source)
        assert list(prices.index) == list(DAYS)
        assert prices.iloc[0].to_dict() == {"7203.T": 1000, "AAPL": 50}
        traded = read_traded_value(source, list(prices), from_prices=True)
        assert traded.iloc[0].to_dict() == {"7203.T": 2_000_000, "AAPL": 100_000}
