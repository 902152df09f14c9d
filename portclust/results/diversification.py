"""The diversification that a portfolio delivered over the period after each rebalance.

It reads the future, to measure a result; no decision sees it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.decision.bounds import NO_SECTOR
from portclust.decision.schedule import period_rows
from portclust.decision.state import Choice, Weights
from portclust.settings.steps import is_own
from portclust.trading.plan import Plan
from portclust.trading.runs import Role, Run
from portclust.weights.covariance import estimate

FEWEST_ROWS = 12
OUTSIDE = "outside the pool"
FIGURES = ["ratio", "bets", "effective_holdings", "expected_volatility", "realised_volatility"]


def diversification(runs: Sequence[Run]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The figures of each run, and its shares of weight and of risk by sector and by cluster.

    All are measured on the first run's trade days, and by its clusters.
    """
    first = runs[0].decided
    panel, root = first.panel, first.panel.periods_per_year**0.5
    month = round(panel.periods_per_year / 12)
    length = max(period_rows(panel, first.strategy), month, FEWEST_ROWS)
    sectors = panel.sectors and pd.factorize(panel.tickers.map(panel.sectors).fillna(NO_SECTOR))
    figures, shares = [], []
    for run in runs:
        for choice, (stocks, weights) in _portfolios(run.decided, first, length):
            if 0 < run.fills.ruined <= choice.row:
                break
            later = panel.returns(choice.row + length, length, stocks)
            later -= later.mean(axis=0)
            whole = later @ weights
            variance = whole @ whole
            if not variance > 0:
                continue
            ratio = np.abs(weights) @ np.linalg.norm(later, axis=0) / variance**0.5
            holdings = np.abs(weights).sum() ** 2 / (weights @ weights)
            expected = root * _expected_variance(run, choice.row, stocks, weights) ** 0.5
            realised = root * (variance / (length - 1)) ** 0.5
            figures.append((choice.row, run.name, ratio, ratio**2, holdings, expected, realised))
            parts = weights / weights.sum(), weights * (whole @ later) / variance
            for by, groups, names in _groupings(choice, stocks, sectors):
                held = np.unique(groups)
                sums = (np.bincount(groups, part)[held] for part in parts)
                rows = zip(names[held], *sums, strict=True)
                shares += [(choice.row, run.name, by, *row) for row in rows]
    columns = ["date", "strategy", *FIGURES], ["date", "strategy", "by", "group", "weight", "risk"]
    one, other = map(pd.DataFrame, (figures, shares), (None, None), columns)
    for table in (one, other):
        table["date"] = panel.dates[table["date"].to_numpy(int)]
    return one, other


def _portfolios(plan: Plan, first: Plan, length: int) -> Iterator[tuple[Choice, Weights]]:
    """A plan's latest target at each choice of another's first tranche with `length` rows left."""
    rows, (stocks, weights) = plan.weights
    days = plan.targets.rows
    for (row, tranche), choice in first.choices.items():
        if tranche == 0 and row + length < len(plan.panel.dates):
            day = days[days.searchsorted(row, side="right") - 1]
            held = slice(*rows.searchsorted((day, day + 1)))
            yield choice, Weights(stocks[held], weights[held])


def _expected_variance(run: Run, row: int, stocks: Ints, weights: Floats) -> float:
    """By the strategy's own estimator, if it is a built-in one, or else from the plain window."""
    strategy, returns = run.decided.strategy, run.decided.view(row).returns(stocks)
    if run.role is Role.EQUAL or is_own(strategy.covariance):
        return float((returns @ weights).var(ddof=1))
    return estimate(returns, strategy.covariance, strategy.covariance_halflife).variance(weights)


def _groupings(choice: Choice, stocks: Ints, sectors: Any) -> Iterator[tuple[str, Ints, Any]]:
    """The kind of group, the number of each stock's group, and the groups' names."""
    if sectors:
        yield "sector", sectors[0][stocks], sectors[1].to_numpy()
    if choice.labels is not None:
        count = int(choice.labels.max()) + 1
        place = choice.pool.searchsorted(stocks).clip(max=len(choice.pool) - 1)
        groups = np.where(choice.pool[place] == stocks, choice.labels[place], count)
        yield "cluster", groups, np.array([*map(str, range(count)), OUTSIDE], object)
