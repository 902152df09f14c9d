"""Basalto et al., "Hausdorff clustering of financial time series", on the Dow from 1998 to 2002.

Run it with `uv run python -m backtests.paper`. docs/study-paper.md has the results.
"""

from itertools import combinations
from pathlib import Path

import pandas as pd

from backtests.reference import reference
from portclust.api.histories import ClusterHistory, cluster_history
from portclust.clustering.shapes import smallest_node
from portclust.studies.histories.periods import LINKAGES, Period

OUT = Path(__file__).parent / "out" / "paper"
TABLE_1_STOCKS = ("AA", "AXP", "BA", "CAT", "C")
TABLE_1 = (0.37004, 0.22458, 0.3568, 0.3508, 0.35461, 0.41916, 0.61247, 0.32852, 0.26917, 0.33937)
GROUPS = ("AXP JPM C", "HD WMT", "JNJ MRK", "IBM INTC MSFT HPQ", "DIS HPQ", "AA IP DD")
MOVES = {
    "IBM, INTC, MSFT and the banks": "IBM INTC MSFT AXP JPM C",
    "IBM, INTC, MSFT and HPQ": "IBM INTC MSFT HPQ",
    "DIS and the technology four": "DIS IBM INTC MSFT HPQ",
}


def dow_history(prices: Path) -> ClusterHistory:
    return cluster_history(prices, start=1998, end=2002)


def table_1(history: ClusterHistory) -> pd.DataFrame:
    """The paper's ten correlations for 1998, beside ours."""
    pairs, ours = list(combinations(TABLE_1_STOCKS, 2)), history.correlations(1998)
    columns = {"paper": TABLE_1, "ours": [ours.loc[pair] for pair in pairs]}
    table = pd.DataFrame(columns, pd.Index(map(" ".join, pairs), name="pair"))
    return table.assign(difference=table["ours"] - table["paper"])


def node_of(period: Period, group: str, linkage: str = "hausdorff") -> set[str]:
    """The smallest cluster of the tree that holds a group."""
    points = {period.tickers.get_loc(ticker) for ticker in group.split()}
    return set(period.tickers[list(smallest_node(period.trees[linkage], points))])


def extra_stocks(history: ClusterHistory, linkage: str = "hausdorff") -> pd.DataFrame:
    """Groups by years: the other stocks in the group's smallest cluster. 0 is an exact node."""
    counts = {
        year: [len(node_of(period, group, linkage)) - len(group.split()) for group in GROUPS]
        for year, period in history.periods.items()
    }
    return pd.DataFrame(counts, pd.Index(GROUPS, name="group"))


def first_partners(period: Period, ticker: str) -> list[str]:
    """The cluster that a stock first merges with."""
    nodes = (node_of(period, f"{ticker} {other}") for other in period.tickers if other != ticker)
    return sorted(min(nodes, key=len) - {ticker})


def main() -> None:
    history = dow_history(reference("data/dow30_1991_2003.csv.gz"))
    years, correlations = history.periods, table_1(history)
    print(f"Table 1\n{correlations.round(5)}")
    print(f"Largest difference: {correlations['difference'].abs().max():.5f}")
    print(f"\nOther stocks in each group's smallest cluster\n{extra_stocks(history)}")
    exact = {name: int((extra_stocks(history, name) == 0).sum(axis=None)) for name in LINKAGES}
    print(f"Exact nodes of {len(GROUPS) * len(years)}, by linkage: {exact}")
    sizes = {y: {k: len(node_of(p, group)) for k, group in MOVES.items()} for y, p in years.items()}
    print(f"\nThe size of the smallest cluster that holds\n{pd.DataFrame(sizes)}")
    print("\nDIS first merges with")
    for year, period in years.items():
        print(year, *first_partners(period, "DIS"))
    shares = history.linkages.pivot(index="linkage", columns="period", values="largest")
    print(f"\nStocks in the largest of 12 clusters\n{(30 * shares).round().astype(int)}")
    print(f"\nSaved in {history.save(OUT, force=True)}")


if __name__ == "__main__":
    main()
