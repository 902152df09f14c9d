"""The three pages that a backtest's report has by default."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.market import calendar
from portclust.report import performance
from portclust.report.description import account_paragraph, strategy_paragraph
from portclust.report.memo import informative_groupings
from portclust.report.memo_text import MemoText
from portclust.report.tables import holdings_table
from portclust.settings.files import plain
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


def test_a_long_list_of_holdings_keeps_its_total_and_its_useful_groups():
    labels = {"name": list("abcde"), "currency": ["USD"] * 5, "note": ["x", "", "", "", ""]}
    labels |= {"exchange": list("NNQQQ"), "country": list("UUUJJ"), "sector": ["E"] * 5}
    held = pd.DataFrame({"weight": [0.4, 0.3, 0.1, 0.1, 0.1]} | labels, list("ABCDE"))
    assert informative_groupings(held) == ["sector", "country", "exchange"]
    rows = holdings_table(held, ["country"], most=2).rows
    assert rows[1:] == [["B", "b", "U", "30.0%"], ["3 others", "", "", "30.0%"]]


@pytest.mark.parametrize("options", OPTIONS, ids=label)
def test_every_setting_that_is_not_at_its_default_changes_the_paragraph(options):
    settings, defaults = plain(dict(pc.Strategy(**options))), plain(dict(pc.Strategy()))
    for name in settings:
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
    assert described(stop_loss=0.1).endswith("Other settings: stop_loss = 0.1.")
    assert described(picks="all", linkage="ward").endswith("linkage = ward.")
    account = account_paragraph({"account": {"cost_bps": "/home/me/costs.csv", "tax": 0.2}})
    assert "(costs.csv)" in account and account.endswith("tax = 0.2.")


def test_the_memos_on_real_data_print_on_three_pages(reference, printed_pages):
    data = reference / "data"
    us = pc.backtest(
        data / "sp500_members_2022_2026.parquet",
        pc.Strategy.preset("steady"),
        membership=data / "sp500_members_2022_2026_membership.csv",
        sectors=data / "sp500_sectors.csv",
        benchmark=f"{data}/anchor_funds.parquet:SPY",
        cash_rate=data / "DTB3.csv.gz",
        factors=[data / "F-F_Momentum_Factor_daily.csv.gz"],
    )
    assert printed_pages(us.report()) == 3
