"""The diversification that a portfolio delivered over the period after each rebalance.

It reads the future, to measure a result; no decision sees it.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.decision.bounds import NO_SECTOR
from portclust.decision.context import DecisionContext
from portclust.decision.risk_model import RiskModel
from portclust.decision.schedule import period_rows
from portclust.decision.state import Choice
from portclust.results.performance import overlapping
from portclust.settings.steps import is_user_step
from portclust.trading.runs import Role, Run

FEWEST_ROWS = 12
RETURNS_APART = 4  # a period holds at least so many returns that do not overlap
OUTSIDE = "outside the pool"
FIGURES = ["ratio", "bets", "effective_holdings", "expected_volatility", "realised_volatility"]
SHARES = ["date", "strategy", "by", "group", "weight", "risk"]


def diversification(runs: Sequence[Run]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The figures of each run, and its shares of weight and of risk by sector and by cluster.

    All are of the positions really held after the first run's trade days, and by its clusters.
    """
    first = runs[0].decided
    panel, days = first.panel, first.panel.return_days
    month, root = round(panel.periods_per_year / 12), panel.periods_per_year**0.5
    length = max(period_rows(panel, first.strategy), month, FEWEST_ROWS, RETURNS_APART * days)
    # Lo and MacKinlay's divisor, which makes a variance of overlapping returns unbiased.
    divisor = days * (length - days + 1) * (1 - days / length)
    choices = [
        choice
        for (row, tranche), choice in first.choices.items()
        if tranche == 0 and row + length < len(panel.dates)
    ]
    rows = np.array([choice.row for choice in choices], np.int64)
    sectors = panel.sectors and pd.factorize(panel.tickers.map(panel.sectors).fillna(NO_SECTOR))
    figures, shares = [], []
    for run in runs:
        for choice, every in zip(choices, run.weights(rows - run.fills.first), strict=True):
            stocks = every.nonzero()[0]
            weights = every[stocks]
            later = overlapping(panel.returns(choice.row + length, length, stocks), days)
            later -= later.mean(axis=0)
            whole = later @ weights
            variance = whole @ whole
            if not variance > 0:
                continue
            ratio = np.abs(weights) @ np.sqrt(np.einsum("ts,ts->s", later, later) / variance)
            holdings = np.abs(weights).sum() ** 2 / (weights @ weights)
            expected = root * _expected_variance(run, choice.row, stocks, weights) ** 0.5
            realised = root * (variance / divisor) ** 0.5
            figures.append((choice.row, run.name, ratio, ratio**2, holdings, expected, realised))
            parts = weights / weights.sum(), weights * (whole @ later) / variance
            for by, groups, names in _groupings(choice, stocks, sectors):
                held = np.bincount(groups).nonzero()[0]
                sums = (np.bincount(groups, part)[held] for part in parts)
                shares.append(((choice.row, run.name, by), names[held], *sums))
    one, other = pd.DataFrame(figures, columns=["date", "strategy", *FIGURES]), _stacked(shares)
    for table in (one, other):
        table["date"] = panel.dates[table["date"].to_numpy(int)]
    return one, other


def _stacked(shares: list[tuple[Any, ...]]) -> pd.DataFrame:
    """Each entry has a (row, strategy, by), and arrays of its groups, weights and risks."""
    if not shares:
        return pd.DataFrame(columns=SHARES)
    keys, *columns = zip(*shares, strict=True)
    owners = np.arange(len(keys)).repeat([len(groups) for groups in columns[0]])
    table = pd.DataFrame(keys, columns=SHARES[:3]).take(owners).reset_index(drop=True)
    return table.assign(**dict(zip(SHARES[3:], map(np.concatenate, columns), strict=True)))


def _expected_variance(run: Run, row: int, stocks: Ints, weights: Floats) -> float:
    """By the strategy's own estimator, if it is a built-in one, or else from the plain window."""
    view, risk_model = run.decided.view(row), RiskModel.of(run.decided.strategy)
    if view.lookback < run.panel.return_days + 2:  # A model may start without a window.
        return np.nan
    if run.role is Role.EQUAL or is_user_step(risk_model.covariance):
        return float((view.overlapping_returns(stocks) @ weights).var(ddof=1))
    return risk_model.of_stocks(DecisionContext(view, stocks, 0.0), stocks).variance(weights)


def _groupings(choice: Choice, stocks: Ints, sectors: Any) -> Iterator[tuple[str, Ints, Any]]:
    """The kind of group, the number of each stock's group, and the groups' names."""
    if sectors:
        yield "sector", sectors[0][stocks], sectors[1].to_numpy()
    if choice.labels is not None:
        count = int(choice.labels.max()) + 1
        place = choice.pool.searchsorted(stocks).clip(max=len(choice.pool) - 1)
        groups = np.where(choice.pool[place] == stocks, choice.labels[place], count)
        yield "cluster", groups, _cluster_names(count)


@lru_cache(maxsize=64)
def _cluster_names(count: int) -> np.ndarray:
    return np.array([*map(str, range(count)), OUTSIDE], object)
