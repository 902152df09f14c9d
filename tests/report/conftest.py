import re
import shutil

import pytest
from matplotlib.figure import Figure

import portclust as pc
from portclust.api.histories import cluster_history, regime_history
from tests.markets import market
from tests.sketches import sketching

AWKWARD = ["<b>x</b>", "$A$", "=1+1", r"$\bad{$", "_under", "東京", "#1", "#2"]


@pytest.fixture(scope="session")
def prices():
    """Some tickers look like markup, a formula or a hidden label."""
    table = market(rows=900)
    return table.rename(columns=dict(zip(table.columns, AWKWARD, strict=False)))


@pytest.fixture(scope="session")
def sectors(prices):
    return {ticker: AWKWARD[i % 3] for i, ticker in enumerate(prices.columns[1:])}


@pytest.fixture(scope="session")
def result(prices, sectors):
    """With every input that gives the report a section."""
    returns = prices.pct_change().dropna()
    return pc.backtest(
        prices,
        pc.Strategy(name="<b>$mine$</b>"),
        sectors=sectors,
        benchmark=prices.mean(axis=1).rename("<b>index</b>"),
        factors=returns[["<b>x</b>", r"$\bad{$"]],
        volume=prices * 1e5,
        periods={"<b>$when$</b>": ("2017-01-01", "2017-03-31"), "fall 1": ("2018", "2018")},
    )


@pytest.fixture(scope="session")
def skill(result):
    return result.skill(5)


@pytest.fixture(scope="session")
def capacity(result):
    return result.capacity([1e5, 1e8])


@pytest.fixture(scope="session")
def clusters(prices, sectors):
    return cluster_history(prices, sectors=sectors, detail=1)


@pytest.fixture(scope="session")
def folders(tmp_path_factory, prices, result, skill, capacity, clusters, regimes):
    """One of each kind, with its report."""
    root = tmp_path_factory.mktemp("folders")
    with sketching():
        result.save(root / "backtest", skill=skill, capacity=capacity, details=True)
        clusters.save(root / "clusters")
        regimes.save(root / "regimes")
        grid = {"picks": [3, 4], "name": ["<b>x</b>", "$A$"], "account": {"cost_bps": [0, 50]}}
        pc.sweep(prices, grid, root / "sweep", workers=1)
    return {folder.name: folder for folder in root.glob("[a-z]*")}


@pytest.fixture(scope="session")
def regimes(prices):
    return regime_history(prices["<b>x</b>"])


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("There is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="session")
def tab(browser):
    return browser.new_page(offline=True)


@pytest.fixture
def printed_pages(tab):
    """The number of A4 sheets that some HTML prints on."""

    def count(html):
        tab.emulate_media(media="print")
        tab.set_content(html)
        return len(re.findall(rb"/Type /Page\b", tab.pdf(format="A4")))

    return count


@pytest.fixture
def ax():
    return Figure().subplots()
