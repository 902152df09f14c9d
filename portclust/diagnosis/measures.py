"""A portfolio's volatility, beta and effective bets, beside random ones; and its worst losses."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints, returns_of
from portclust._util.days import day_numbers
from portclust.market.alignment import shared_dates
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.results.performance import overlapping
from portclust.results.risk import worst_drawdowns

MEASURES = ["volatility", "beta", "effective_bets"]
RANDOM_PORTFOLIOS, FEWEST_DISTINCT = 1000, 20
FEWEST_RETURNS = 12  # that the window must share with the market, for a beta
FALLS = 5


class Window(NamedTuple):
    """The returns of n stocks over the window. The figures are those of its sample covariance."""

    returns: Floats
    """Shaped (n, rows). They are centred, and scaled so that a row's length is its volatility."""
    volatilities: Floats
    """Yearly."""
    betas: Floats

    @classmethod
    def of(cls, view: View, stocks: Ints) -> "Window":
        returns = view.overlapping_returns(stocks)
        scale = (view.panel.periods_per_year / (len(returns) - 1)) ** 0.5
        scaled = np.multiply((returns - returns.mean(axis=0)).T, scale, order="C")
        return cls(scaled, np.sqrt(np.einsum("it,it->i", scaled, scaled)), _betas(view, stocks))

    def figures(self, held: Ints, weights: Floats) -> tuple[float, float, float]:
        """The MEASURES of a portfolio of the stocks at the positions `held`.

        The effective bets are the square of the diversification ratio (Choueifaty et al., 2013):
        as many equal, uncorrelated stocks would diversify as well.
        """
        returns = weights @ self.returns[held]
        volatility = math.sqrt(returns @ returns)
        ratio = np.abs(weights) @ self.volatilities[held] / volatility if volatility else np.nan
        return volatility, float(weights @ self.betas[held]), float(ratio**2)

    def risk_shares(self, held: Ints, weights: Floats) -> Floats:
        """Each holding's contribution to the variance. They sum to 1, and a hedge's is negative."""
        contributions = weights * (self.returns[held] @ (weights @ self.returns[held]))
        return contributions / (contributions.sum() or 1.0)


def rank_table(window: Window, held: Ints, weights: Floats, universe: Ints) -> pd.DataFrame:
    """Each of the MEASURES beside those of random portfolios from the positions in `universe`.

    Those have as many stocks, equally weighted, with as much invested as is held long, or
    short if that is more.
    """
    table = pd.DataFrame({"portfolio": window.figures(held, weights)}, MEASURES)
    table[["low", "median", "high", "rank"]] = np.nan
    count = len(held)
    if math.comb(len(universe), count) >= FEWEST_DISTINCT:
        invested = max(weights.clip(min=0).sum(), -weights.clip(max=0).sum())
        random, equal = np.random.default_rng(0), np.full(count, invested / count)
        draws = (random.choice(universe, count, False) for _ in range(RANDOM_PORTFOLIOS))
        others = np.array([window.figures(stocks, equal) for stocks in draws])
        table[["low", "median", "high"]] = np.quantile(others, [0.05, 0.5, 0.95], axis=0).T
        below = (others < table["portfolio"].to_numpy()).mean(axis=0)
        table["rank"] = np.where(table["portfolio"].isna(), np.nan, below)
        if count == 1:  # Any one stock is one bet.
            table.loc["effective_bets", "rank"] = np.nan
    return table.rename_axis("measure")


def fall_table(panel: Panel, last: int, weights: Floats) -> pd.DataFrame:
    """What today's weights, bought at the top of each of the market's worst falls, lost in it.

    `weights` has one for every stock. Holdings that had no price yet are taken to have moved as
    the others did, and `covered` is the share of the weight that had one.
    """
    rows, levels = _market_levels(panel, 0, last)
    (held,), falls = weights.nonzero(), []
    for peak, trough in worst_drawdowns(levels, FALLS) if len(levels) > 1 else ():
        start, end = rows[peak], rows[trough]
        moves = panel.closes[end, held] / panel.closes[start, held] - 1
        known = ~np.isnan(moves)
        covered = np.abs(weights[held][known]).sum() / np.abs(weights).sum()
        loss = weights[held][known] @ moves[known] / covered if covered else np.nan
        market = levels[trough] / levels[peak] - 1
        falls.append((panel.dates[start], panel.dates[end], market, loss, covered))
    return pd.DataFrame(falls, columns=["start", "end", "market", "portfolio", "covered"])


def _market_levels(panel: Panel, first: int, last: int) -> tuple[Ints, Floats]:
    """The rows from `first` to `last` on which the benchmark has a level, and those levels."""
    index = panel.benchmark_or_market.loc[: panel.dates[last]]
    rows, positions = shared_dates(panel.days[first : last + 1], day_numbers(index.index))
    return first + rows, index.to_numpy()[positions]


def _betas(view: View, stocks: Ints) -> Floats:
    """Each stock's, over the dates of the window that the benchmark has too."""
    panel = view.panel
    rows, levels = _market_levels(panel, view.last - view.lookback, view.last)
    market = overlapping(returns_of(levels), panel.return_days)
    if len(market) < min(FEWEST_RETURNS, view.lookback - panel.return_days) or not market.std():
        return np.full(len(stocks), np.nan)
    returns = overlapping(returns_of(panel.closes[rows].take(stocks, axis=1)), panel.return_days)
    market = market - market.mean()
    return market @ returns / (market @ market)
