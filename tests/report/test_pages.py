import io
import re
from html import unescape
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import portclust as pc
from portclust.api.histories import cluster_history, regime_history
from portclust.report.page import each_as, table
from portclust.report.pictures import DPI, picture
from portclust.report.style import NARROW
from portclust.report.sweep import sweep_page
from tests.markets import market, ragged

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
MEMO = ["growth", "drawdown", "yearly-returns", "offsets", "gate", "tree"]
APPENDIX = [
    "equity", "volatility", "diversification", "forecasts", "clusters", "exposure", "holdings",
    "contributions", "turnover",
]  # fmt: skip
BACKTEST = [name for name in (*MEMO, *APPENDIX) if name != "yearly-returns"]  # of a few years
GIVEN = ["relative", "sectors", "capacity", "random", "yearly-returns"]
FIGURES = {
    "backtest": [*BACKTEST, *GIVEN[:-1]],
    "clusters": ["flows-2018", "tree-2018", "correlations-2018", "linkages-2018", "scores"],
    "regimes": [
        "scatter", "index-walk-forward", "index-hindsight", "index-recent", "seeds", "durations",
        "next-week",
    ],
    "sweep": ["heat-maps-1", "heat-maps-2"],
}  # fmt: skip
OVERFLOWING = """[document.documentElement, ...document.querySelectorAll('.table')]
    .filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText.slice(0, 80))"""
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


def words(html):
    return unescape(re.sub("<.*?>", " ", html))


def swept(trials, varied, yearly=YEARLY):
    record = {"description": "", "alarms": [], "findings": [], "remarks": [], "varied": varied}
    return sweep_page(SimpleNamespace(record=record, trials=trials, yearly=yearly))


@pytest.mark.parametrize("kind", FIGURES)
def test_a_browser_shows_it_all_at_each_width_with_no_request(kind, folders, browser):
    file, tab, requests, errors = (
        folders[kind] / "report.html",
        browser.new_page(offline=True),
        [],
        [],
    )
    tab.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror"):
        tab.on(event, lambda error: errors.append(error))
    tab.goto(file.as_uri())
    shown = tab.eval_on_selector_all(
        "figure", "all => all.filter(f => f.querySelector('img').naturalWidth).map(f => f.id)"
    )
    assert sorted(shown) == sorted(FIGURES[kind]) and not errors
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
    assert tab.locator("b, script").count() == 0 and "<b>" in tab.inner_text("body")

    folded = "[...document.querySelectorAll('details > dl')].filter(e => !e.checkVisibility())"
    assert kind == "sweep" or tab.evaluate(f"{folded}.length")
    tab.emulate_media(media="print")
    assert not tab.evaluate(f"{folded}.length")
    tab.eval_on_selector_all("details", "all => all.forEach(part => part.open = true)")
    for media, width in (("print", 695), ("screen", 1200), ("screen", 400)):
        tab.emulate_media(media=media)
        tab.set_viewport_size({"width": width, "height": 900})
        assert tab.evaluate(OVERFLOWING) == [], (media, width)


def test_the_appendix_has_the_tests_and_the_studies(folders, result, skill, capacity):
    page = (folders["backtest"] / "report.html").read_text(encoding="utf-8")
    memo, appendix = map(words, page.split("<h2>Appendix"))
    assert all(line in appendix and line not in memo for line in result.findings)
    assert skill.findings[0] in memo and capacity.attrs["finding"] in memo


def test_suspect_prices_come_first_and_once(sketches):
    prices = market()
    prices.iloc[300:, 0] /= 2
    settings = {"picks": "all", "weights": "equal", "gate": False}
    result = pc.backtest(prices, pc.Strategy(**settings), baselines=False)
    for outcome in (result, pc.sweep(prices, settings | {"lag": [1, 2]}, workers=1)):
        page = outcome.report()
        assert words(page.split("<li>")[1]).startswith("Suspect prices")
        assert page.index('class="alarm"') < page.index("<li>")
        assert page.count("Suspect prices") == 1


def test_a_wide_table_is_split_and_loses_no_column():
    frame = pd.DataFrame(np.full((2, 30), 1234.5)).add_prefix("strategy ")
    parts = table(frame, each_as(frame, ",.1f")).parts(47)
    assert [column for part in parts for column in part] == list(range(1, 31))
    assert max(map(len, parts)) == 4


def test_a_sweeps_accounts_are_shown_apart(sketches):
    page = swept(TRIALS, ["picks", "name"])
    _, _, free, costly, failed = re.sub('src=".*?"', "", page).split("<section")
    assert re.findall(r">(0\.\d\d)<", free) == ["0.44", "0.33", "0.22", "0.11"]
    assert re.findall(r">(0\.\d\d)<", costly) == ["0.77", "0.66", "0.55"]
    assert "12.3%" in costly and "12.3%" not in free and "It failed." in failed


@pytest.mark.parametrize(("varied", "maps"), [([], 0), (["picks"], 1)])
def test_a_sweep_of_one_setting_or_none(varied, maps, sketches):
    page = swept(TRIALS.assign(account=""), varied, pd.DataFrame())
    assert len(figures(page)) == maps and "0.77" in page


def test_a_picture_ignores_and_keeps_the_callers_style():
    def drawn():
        return picture("", "", lambda ax: ax.plot([1, 2])).images

    plain = drawn()
    with matplotlib.rc_context({"axes.facecolor": "black"}):
        assert drawn() == plain and matplotlib.rcParams["axes.facecolor"] == "black"


def test_a_label_beyond_the_margin_widens_the_image_and_is_not_cut():
    def width(label):
        (image,) = picture(
            "", "", lambda ax: ax.set(xticks=[], yticks=[0.5], yticklabels=[label])
        ).images
        return imread(io.BytesIO(image.png)).shape[1] / DPI

    assert (
        width("W") == pytest.approx(NARROW, abs=0.01) and NARROW + 0.3 < width("W" * 9) < NARROW + 1
    )


def squeezed():
    """The stock that is sold short trebles twice."""
    prices = market(stocks=3)
    prices["S02"] = prices["S00"] ** 2 * market(seed=1)["S00"] ** 0.1
    for row in (300, 302, 304):
        prices.iloc[row:, 2] *= 3
    return prices


def wiped_out():
    prices = market(stocks=5)
    prices.iloc[303:, :4] = np.nan
    prices.iloc[:290, 4] = np.nan
    late = {f"L{i}": prices["S04"] * i for i in range(2, 8)}
    return prices.assign(**late)


TREES, MEASURED = ["clusters", "tree"], ["diversification", "forecasts", "clusters"]
LONG = "a very long name that goes on, " * 2 + "W" * 30
# The prices, the strategies, the account, and the figures that it cannot have.
RUNS = {
    "several, on a ragged market": (
        ragged(),
        [
            {"name": "start", "tranches": 3, "gate_every": "week"},
            {"name": LONG, "rebalance": "quarter"},
            {"name": "year", "picks": "all", "gate": lambda index: 0.5},
        ],
        {"market": market()["S00"], "baselines": "ward,equal-weight,low_volatility"},
        ["gate"],
    ),
    "two rows": (market(rows=262), [{}], {}, [*MEASURED, "offsets"]),
    "all cash": (
        market(),
        [{"exposure": {"upward": 0, "downward": 0, "no_trend": 0}}],
        {"baselines": "equal-weight", "sectors": {"S00": "a"}},
        ["gate", "contributions"],
    ),
    "wiped out": (
        wiped_out(),
        [{"gate": False, "rebalance": "year"}],
        {"delisting_return": -1, "baselines": False},
        ["gate", *MEASURED],
    ),
    "ruined by a short": (
        squeezed(),
        [{"picks": "all", "max_short": 1, "gate": False, "covariance": "sample"}],
        {"baselines": False, "benchmark": market()["S00"]},
        ["gate", *TREES],
    ),
    "monthly": (market(freq="ME", rows=100), [{"gate": False}], {}, ["offsets", "gate"]),
}


@pytest.mark.parametrize("case", RUNS)
def test_unusual_backtests_have_a_report(case, sketches):
    prices, strategies, account, lacking = RUNS[case]
    result = pc.backtest(prices, [pc.Strategy(**own) for own in strategies], **account)
    page = result.report(details=True)
    if case in ("wiped out", "ruined by a short"):
        assert result.equity.iloc[-1, 0] == pytest.approx(0, abs=1e-6)
    assert "ruined" not in case or "equity reached zero" in page.split("</ul>")[0]
    assert len(result.equity) == 2 or case != "two rows"
    shown = [name for name in figures(page) if name not in GIVEN]
    assert shown == [name for name in BACKTEST if name not in lacking]
    assert not re.search(r"\bnan\b", words(page))


@pytest.mark.parametrize(
    ("prices", "options"),
    [
        (market(stocks=2), {"period": "all"}),
        (ragged(), {"period": "month", "linkage": "ward"}),
        (market(stocks=650, rows=130), {"period": "quarter"}),
    ],
)
def test_unusual_universes_have_a_page(prices, options, sketches):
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
def test_other_regime_models_have_a_page(rows, options, sketches):
    assert "next-week" in figures(regime_history(market(rows=rows), **options).report())


def test_the_report_of_507_stocks_is_under_3_mb(reference):
    prices, yearly = reference / "data/us_stocks_1990_2024.parquet", pc.Strategy(rebalance="year")
    page = pc.backtest(prices, yearly).report(details=True)
    assert figures(page) == [*MEMO, *APPENDIX] and len(page.encode()) < 3e6
