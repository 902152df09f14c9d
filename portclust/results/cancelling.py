"""Holdings that nearly cancel each other, such as funds long and short the dollar.

An optimiser takes such a pair for a riskless asset. It is cash, with fees and trading costs.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from portclust.clustering.distances import standardise
from portclust.results.performance import overlapping
from portclust.trading.runs import Run

COLUMNS = ["first", "second", "correlation", "weight", "peak_weight", "share_of_time"]
CANCELLING = 0.85  # the size of correlation from which two positions of opposite effect cancel
SMALLEST = 0.01  # of equity: a smaller position is passed over
FEWEST_RETURNS, MOST_NAMED = 20, 3


def cancelling_pairs(run: Run) -> pd.DataFrame:
    """Pairs held together whose gains were correlated by -0.85 or less, the weightiest first.

    Each year of the run is judged by its own returns, so that a pair need not cancel throughout,
    and by the positions once a month.
    `correlation` is that of the two stocks, which is positive if one was short. `weight` is the
    pair's mean share of equity while both were held, and `share_of_time` is how long that was.
    """
    panel, found = run.panel, []
    year = max(round(panel.periods_per_year), 2 * FEWEST_RETURNS)
    rows = np.arange(1, len(run.days), max(1, round(panel.periods_per_year / 12)))
    monthly = run.weights(rows)
    for start in range(1, len(run.days), year):
        weights = monthly[(start <= rows) & (rows < start + year)]
        held = np.flatnonzero((np.abs(weights) >= SMALLEST).any(axis=0))
        end = min(run.fills.first + start + year, len(panel.dates))
        returns = np.nan_to_num(panel.returns(end - 1, min(year, end - 1), held), copy=False)
        if len(returns) < FEWEST_RETURNS * panel.return_days:
            continue
        scaled = overlapping(returns, panel.return_days)
        standardise(scaled)
        correlations = np.triu(scaled.T @ scaled, 1)
        for i, j in np.argwhere(np.abs(correlations) >= CANCELLING):
            pair = weights[:, held[[i, j]]]
            opposed = pair.prod(axis=1) * correlations[i, j] < 0
            sizes = np.abs(pair[opposed & (np.abs(pair) >= SMALLEST).all(axis=1)]).sum(axis=1)
            if count := len(sizes):
                sums = count * correlations[i, j], sizes.sum(), sizes.max(), count
                found.append((*panel.tickers[held[[i, j]]], *sums))
    if not found:
        return pd.DataFrame(columns=COLUMNS)
    totals = dict.fromkeys(COLUMNS[2:], "sum") | {"peak_weight": "max"}
    table = pd.DataFrame(found, columns=COLUMNS).groupby(["first", "second"]).agg(totals)
    table = table.sort_values("weight", ascending=False, kind="stable")
    table[["correlation", "weight"]] /= table[["share_of_time"]].to_numpy()
    table["share_of_time"] /= len(rows)
    return table.reset_index()


def on_cancelling(pairs: pd.DataFrame) -> Iterator[str]:
    """A sentence on the pairs that, over the whole run, held at least 1% of equity on average."""
    weighty = pairs[pairs["weight"] * pairs["share_of_time"] >= SMALLEST]
    named = [
        f"{pair.first} and {pair.second} (correlation {pair.correlation:+.2f}; up to "
        f"{pair.peak_weight:.0%} of the account, together {pair.share_of_time:.0%} of the time)"
        for pair in weighty[:MOST_NAMED].itertuples()
    ]
    if named:
        more = f"; and {len(weighty) - len(named)} more" if len(weighty) > len(named) else ""
        yield (
            f"Holdings that nearly cancel, and so act as cash with fees: {'; '.join(named)}{more}. "
            "They lower the volatility without diversifying. See exclude."
        )
