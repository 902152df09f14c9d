"""The three pages that a backtest's report has by default."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.cli.main import main
from portclust.market import calendar
from portclust.report import performance
from portclust.report.description import account_paragraph, strategy_paragraph
from portclust.report.memo import informative_groupings
from portclust.report.memo_text import MemoText
from portclust.report.tables import holdings_table
from portclust.settings.files import plain
from tests.markets import market
from tests.options import OPTIONS, label

FREQUENCIES = (calendar.EXCHANGE_DAYS, calendar.SEVEN_DAYS, calendar.WEEKS, calendar.MONTHS)
DAILY = {"periods_per_year": 252}


def words(html):
    return " ".join(unescape(re.sub("<.*?>", " ", html.partition("<body>")[2])).split())


def described(**settings):
    return strategy_paragraph({"strategy": plain(settings), "data": DAILY}, gated=True)


def test_the_memo_is_in_the_readers_order_and_prints_on_three_pages(result, printed_pages):
    page, memo = result.report(), MemoText(result)
    text, method = words(page), memo.method_verdict()
    said = [
        memo.strategy(),
        *(line for line in result.verdict if line not in method),
        *result.caveats,
        memo.holdings_sentence(0),
        memo.costs_sentence(),
        *method,
        memo.account(),
    ]
    places = [text.index(line) for line in said]
    assert places == sorted(places) and "Appendix" not in text
    assert not re.search(r"\b(Expo|Corr|CAGR|Max DD)\b", text)
    assert printed_pages(page) == 3 and page.count("<figure") <= 10


def test_a_wide_figure_has_its_printed_height_before_its_image_is_loaded(result, tab):
    tab.emulate_media(media="print")
    tab.set_content(result.report())
    shapes = tab.locator("picture.wide img").evaluate_all(
        "all => all.map(i => [getComputedStyle(i).aspectRatio, i.naturalWidth, i.naturalHeight])"
    )
    assert shapes and all(ratio == f"{width} / {height}" for ratio, width, height in shapes)


def test_the_charts_compare_the_strategy_with_one_other(result, prices):
    assert MemoText(result).compared == [result.name, "benchmark"]
    assert MemoText(result).headline_table().rows[1][0] == "<b>index</b>"
    plain_run = pc.backtest(prices, start="2018-04", baselines="equal-weight")
    assert MemoText(plain_run).compared == ["hausdorff", "equal-weight"]


def test_the_months_compound_to_the_years(result):
    months = performance.monthly_returns(result.unit_value[result.name])
    years = performance.by_year(result, "return")[result.name]
    assert np.allclose((1 + months).prod(axis=1) - 1, years)


def test_the_holdings_are_the_sum_of_the_trades(result, prices, sectors):
    trades, held = result.trades[result.trades["strategy"] == result.name], result.holdings
    values = trades.groupby("ticker")["shares"].sum() * prices.iloc[-1]
    assert held["value"].to_dict() == pytest.approx(values[values.abs() > 1e-6].to_dict())
    assert held["weight"].sum() == pytest.approx(result.exposure.iloc[-1, 0])
    assert held["sector"].tolist() == [sectors.get(ticker, "") for ticker in held.index]


def test_a_sectors_file_names_the_holdings_and_its_gaps_matter_only_under_a_limit(tmp_path):
    prices, file = market(stocks=4, rows=290), tmp_path / "sectors.csv"
    rows = [f"{ticker},The {ticker} Company,Sector {ticker}" for ticker in prices.columns[:3]]
    file.write_text("\n".join(["Symbol,Security,GICS Sector", *rows]))
    strategy = pc.Strategy(picks="all", weights="equal", gate=False)
    free, capped = (
        pc.backtest(prices, strategy.replace(sector_max=cap), sectors=file, baselines=False)
        for cap in (None, 0.9)
    )
    names = free.holdings["name"].sort_index().tolist()
    assert names == [*(f"The {ticker} Company" for ticker in prices.columns[:3]), ""]
    gap = f"Without a sector, so counted as one more sector: {prices.columns[3]}."
    assert gap in free.remarks and gap not in free.caveats and gap in capped.caveats


def test_the_account_is_described_with_its_impact_lots_and_model_benchmark():
    account = {"volume": "traded.csv", "lot_size": 100, "benchmark": {"SPY": 0.6, "AGG": 0.4}}
    text = account_paragraph({"account": account})
    assert "trade and market impact. It trades lots of 100 shares." in text
    assert "benchmark SPY 60% and AGG 40%" in text and "Other settings" not in text
    assert "market impact" not in account_paragraph({"account": account | {"impact": 0}})


def test_a_long_list_of_holdings_keeps_its_total_and_its_useful_groups():
    labels = {"name": list("abcde"), "currency": ["USD"] * 5, "note": ["x", "", "", "", ""]}
    labels |= {"exchange": list("NNQQQ"), "country": list("UUUJJ"), "sector": ["E"] * 5}
    held = pd.DataFrame({"weight": [0.4, 0.3, 0.1, 0.1, 0.1]} | labels, list("ABCDE"))
    assert informative_groupings(held) == ["sector", "country", "exchange"]
    rows = holdings_table(held, ["country"], most=2).rows
    assert rows[1:] == [["B", "b", "30.0%", "U"], ["3 others", "", "30.0%", ""]]


@pytest.mark.parametrize("options", OPTIONS, ids=label)
def test_every_setting_that_is_not_at_its_default_changes_the_paragraph(options):
    settings, defaults = plain(dict(pc.Strategy(**options))), plain(dict(pc.Strategy()))
    for name in options:
        if settings[name] != defaults[name]:
            assert described(**settings) != described(**settings | {name: defaults[name]}), name


def test_the_default_window_is_told_in_years():
    for frequency, years in zip(FREQUENCIES, (1, 1, 2, 5), strict=True):
        text = strategy_paragraph({"strategy": {}, "data": frequency._asdict()}, gated=True)
        assert frequency.lookback == years * frequency.periods_per_year
        assert f"the past {({1: 'year', 2: 'two years', 5: 'five years'})[years]} (" in text


def test_a_setting_that_no_sentence_states_is_listed():
    assert "Other settings" not in described(tranches=4, max_weight=0.255, lookback=60)
    assert "at most 25.5% in a stock" in described(max_weight=0.255)
    limits = described(sector_max=0.3, group_max={"country": {"US": 0.4}})
    assert "at most 30% in each sector; by country, at most US 40%." in limits
    assert described(stop_loss=0.1).endswith("Other settings: stop_loss = 0.1.")
    assert described(picks="all", linkage="ward").endswith("linkage = ward.")
    account = account_paragraph({"account": {"cost_bps": "/home/me/costs.csv", "tax": 0.2}})
    assert "(costs.csv)" in account and account.endswith("tax = 0.2.")


def test_a_crowded_memo_still_prints_on_three_pages(printed_pages):
    prices = market(stocks=24, freq="W-FRI", rows=760)
    labels = {
        "name": [f"The {ticker} Long-Winded International Holding Company" for ticker in prices],
        "sector": [f"Consumer Discretionary {i % 8}" for i in range(24)],
        "country": [f"Country {i % 7}" for i in range(24)],
        "currency": ["USD", "AUD", "GBP", "CHF", "SGD", "CAD"] * 4,
    }
    rates = market(stocks=6, freq="W-FRI", rows=760, seed=1) ** 0.1 * 0.55
    result = pc.backtest(
        prices,
        pc.Strategy(rebalance="year", picks=18, weights="equal", group_max={"sector": 0.17}),
        listings=pd.DataFrame(labels, prices.columns.rename("ticker")),
        currency="EUR",
        fx=rates.set_axis([f"{code}EUR" for code in labels["currency"][:6]], axis=1),
        flows=500,
    )
    page, passed = result.report(), result.limits.query("strategy == 'hausdorff' and breached")
    paid, text = 100_000 + result.flows["hausdorff"].sum(), words(page)
    assert f"{paid:,.0f} was paid in" in text and f"{result.summary['irr'].iloc[0]:.1%}" in text
    assert f"{(passed['worst']).max():.1%}" in text and result.holdings["name"].iloc[0] in text
    most = result.currencies.iloc[0]
    assert (
        f"{most.name} {most['weight']:.0%} {most['return']:+.1%} {most['risk_share']:.0%}" in text
    )
    assert printed_pages(page) == 3


def memo_of(line, folder, capsys):
    """What the command printed, and its report."""
    assert main(["backtest", *line.split(), "--out", str(folder)]) == 0
    return *capsys.readouterr(), (folder / "report.html").read_text(encoding="utf-8")


def test_the_samples_memo(tmp_path, capsys, printed_pages):
    out, err, page = memo_of("", tmp_path, capsys)
    assert "7,624,152" in out and "7,624,152" in page and "for examples only" in err
    assert printed_pages(page) == 3 and page.count("<img") <= 10


def test_the_us_memo(reference, tmp_path, capsys, printed_pages, monkeypatch):
    monkeypatch.chdir(reference / "data")
    monkeypatch.setenv("COLUMNS", "100")
    line = (
        "sp500_members_2022_2026.parquet --strategy steady --cash-rate DTB3.csv.gz "
        "--membership sp500_members_2022_2026_membership.csv --sectors sp500_sectors.csv "
        "--benchmark anchor_funds.parquet:SPY --factors F-F_Momentum_Factor_daily.csv.gz "
        "--factors F-F_Research_Data_5_Factors_2x3_daily.csv.gz"
    )
    out, _, page = memo_of(line, tmp_path, capsys)
    assert len(out.splitlines()) <= 55 and max(map(len, out.splitlines())) <= 100
    assert "trailed SPY by 6.1 points" in out and "cover only 2023-12-01 to 2026-01-30" in out
    assert printed_pages(page) == 3


def test_the_global_memo(reference, tmp_path, capsys, printed_pages, monkeypatch):
    monkeypatch.chdir(reference / "data")
    line = (
        "global_stocks_2015_2025.parquet --strategy steady --currency EUR --start 2024-10 "
        "--group-max country=0.25,sector=0.25 --flows 1000 "
        "--fx fx/eurofxref-hist.zip --listings global_listings.csv "
        "--benchmark global_funds_usd.parquet:ACWI"
    )
    page = memo_of(line, tmp_path, capsys)[2]
    assert printed_pages(page) == 3 and "Costs and currencies" in page
