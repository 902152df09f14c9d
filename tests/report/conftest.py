import pytest
from matplotlib.figure import Figure

import portclust as pc
from portclust.api.histories import cluster_history, regime_history
from tests.markets import market

AWKWARD = ["<b>x</b>", "$A$", "=1+1", r"$\bad{$", "_under", "東京"]


@pytest.fixture(scope="session")
def prices():
    """Some tickers look like markup, a formula or a hidden label."""
    table = market(rows=900)
    return table.rename(columns=dict(zip(table.columns, AWKWARD, strict=False)))


@pytest.fixture(scope="session")
def result(prices):
    return pc.backtest(prices, pc.Strategy(name="<b>$mine$</b>"))


@pytest.fixture(scope="session")
def skill(result):
    return result.skill(10)


@pytest.fixture(scope="session")
def clusters(prices):
    sectors = {ticker: AWKWARD[i % 3] for i, ticker in enumerate(prices)}
    return cluster_history(prices, sectors=sectors, detail=1)


@pytest.fixture(scope="session")
def regimes(prices):
    return regime_history(prices["<b>x</b>"])


@pytest.fixture
def ax():
    return Figure().subplots()
