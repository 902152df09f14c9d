import re
import shutil
from html import escape

import matplotlib
import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.api.histories import cluster_history, regime_history
from portclust.report.page import picture
from portclust.report.sweep import sweep_page
from tests.markets import market, ragged

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
BACKTEST = [
    "equity", "drawdowns", "rolling-volatility", "yearly-returns", "exposure", "holdings",
    "turnover", "costs", "pick-correlation", "tree",
]  # fmt: skip
FIGURES = {
    "backtest": [*BACKTEST, "random-1", "random-2", "offsets"],
    "clusters": [
        "flows-2018", "tree-2018", "correlations-2018", "linkages-2018", "largest", "stability",
        "sector-agreement",
    ],
    "regimes": [
        "scatter", "index-walk-forward", "index-hindsight", "index-recent", "seeds", "durations",
        "next-week",
    ],
    "sweep": ["heat-map-1-1", "heat-map-2-1"],
}  # fmt: skip
TRIALS = pd.DataFrame(
    {
        "picks": [3, 3, 4, 4] * 2,
        "name": ["<b>x</b>", "$A$"] * 4,
        "account": ["cost_bps=0"] * 4 + ["cost_bps=50"] * 4,
        "rank": [4, 3, 2, 1, 1, 2, 3, np.nan],
        "sharpe": [0.11, 0.22, 0.33, 0.44, 0.77, 0.66, 0.55, np.nan],
        "error": [None] * 7 + ["It failed."],
    }
).rename_axis("trial")
YEARLY = pd.DataFrame(
    [("cost_bps=50", 2017, 4, 0.123, 0.1)],
    columns=["account", "year", "trial", "chosen_return", "median_return"],
)


def figures(page):
    return re.findall(r'<figure id="(.*?)"', page)


@pytest.fixture(scope="module")
def pages(result, skill, clusters, regimes):
    return {
        "backtest": result.report(skill),
        "clusters": clusters.report(),
        "regimes": regimes.report(),
        "sweep": sweep_page("8 trials", ["A finding."], TRIALS, ["picks", "name"], YEARLY),
    }


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("There is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("kind", FIGURES)
def test_a_browser_shows_every_figure_with_no_request_and_no_error(kind, pages, browser, tmp_path):
    file, tab, requests, errors = tmp_path / "report.html", browser.new_page(offline=True), [], []
    file.write_text(pages[kind], encoding="utf-8")
    tab.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "requestfailed"):
        tab.on(event, lambda error: errors.append(error))
    tab.goto(file.as_uri())
    shown = tab.eval_on_selector_all(
        "figure", "all => all.filter(f => f.firstElementChild.naturalWidth).map(f => f.id)"
    )
    assert shown == FIGURES[kind] and not errors
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
    assert tab.locator("b, script").count() == 0 and "<b>" in tab.inner_text("body")
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_report_opens_with_the_table_and_the_findings(pages, result, skill):
    opening = pages["backtest"].split("<figure")[0]
    assert f"{result.summary['final_equity'].iloc[0]:,.0f}" in opening
    assert all(escape(line, quote=False) in opening for line in result.findings)
    assert skill.findings[0] in pages["backtest"]


def test_a_sweeps_accounts_are_shown_apart(pages):
    _, _, free, costly, failed = re.sub('src=".*?"', "", pages["sweep"]).split("<section")
    assert re.findall(r">(0\.\d\d)<", free) == ["0.44", "0.33", "0.22", "0.11"]
    assert re.findall(r">(0\.\d\d)<", costly) == ["0.77", "0.66", "0.55"]
    assert "12.3%" in costly and "12.3%" not in free and "It failed." in failed


@pytest.mark.parametrize(("varied", "maps"), [([], 0), (["picks"], 1)])
def test_a_sweep_of_one_setting_or_none(varied, maps):
    page = sweep_page("", [], TRIALS.assign(account=""), varied, pd.DataFrame())
    assert len(figures(page)) == maps and "0.77" in page


def test_a_picture_ignores_and_keeps_the_callers_style():
    def drawn():
        return picture("", "", lambda ax: ax.plot([1, 2])).png

    plain = drawn()
    with matplotlib.rc_context({"axes.facecolor": "black"}):
        assert drawn() == plain and matplotlib.rcParams["axes.facecolor"] == "black"


def wiped_out():
    prices = market(stocks=5)
    prices.iloc[303:, :4] = np.nan
    prices.iloc[:290, 4] = np.nan
    late = {f"L{i}": prices["S04"] * i for i in range(2, 8)}
    return prices.assign(**late)


RUNS = {
    "alone": (market(), {"gate": False}, {"baselines": False}),
    "no tree": (market(), {"picks": "all", "weights": "equal"}, {}),
    "every baseline": (
        ragged(),
        {"name": "mine", "gate_every": "week"},
        {
            "market": market()["S00"],
            "baselines": "hausdorff,single,complete,average,ward,ungated,equal-weight",
        },
    ),
    "own gate": (market(), {"gate": lambda index: 0.5}, {}),
    "two rows": (market(rows=262), {}, {}),
    "all cash": (market(), {"exposure": {"upward": 0, "downward": 0, "no_trend": 0}}, {}),
    "wiped out": (wiped_out(), {"gate": False, "rebalance": "year"}, {"delisting_return": -1}),
    "weekly": (market(freq="W", rows=200), {}, {}),
    "monthly": (market(freq="ME", rows=100), {"gate": False}, {}),
}


@pytest.mark.parametrize("case", RUNS)
def test_unusual_backtests_have_a_report(case):
    prices, strategy, account = RUNS[case]
    result = pc.backtest(prices, pc.Strategy(**strategy), **account)
    if case == "wiped out":
        assert result.equity.iloc[-1, 0] == pytest.approx(0, abs=1e-6)
    assert len(result.equity) == 2 or case != "two rows"
    assert figures(result.report()) == BACKTEST[: -1 if case == "no tree" else None]


@pytest.mark.parametrize(
    ("prices", "options"),
    [
        (market(stocks=2), {"period": "all"}),
        (ragged(), {"period": "month", "linkage": "ward"}),
        (market(stocks=650, rows=130), {"period": "quarter"}),
    ],
)
def test_unusual_universes_have_a_page(prices, options):
    history = cluster_history(prices, detail=1, **options)
    assert f"tree-{history.period().span.name}" in figures(history.report())


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (137, {}),
        (600, {"regime_features": "risk", "jump_penalty": 1e6}),
        (600, {"regime_weeks": 5}),
    ],
)
def test_other_regime_models_have_a_page(rows, options):
    assert "next-week" in figures(regime_history(market(rows=rows), **options).report())


def test_the_report_of_507_stocks_is_under_3_mb(reference):
    page = pc.backtest(reference / "data/us_stocks_1990_2024.parquet").report()
    assert figures(page) == BACKTEST and len(page.encode()) < 3e6
