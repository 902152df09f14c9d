"""The screen: from all stocks to the pool that the picks come from."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import and_
from typing import ClassVar

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust.clustering.picks import not_cash_like
from portclust.decision.step import Reads, Step
from portclust.market.view import View


class Screen(Step):
    """The eligible stocks that pass every one of the user's screens."""

    keep_lowest: dict[str, float] | None
    keep_highest: dict[str, float] | None
    stickiness: float
    excludes_cash_like: bool

    fewest: ClassVar[int] = 2
    """With a smaller universe there is no portfolio to construct, and the pool is empty."""
    needs_eligibility: ClassVar[bool] = True
    """Whether a stock's prices must be good enough to estimate its risk."""

    @property
    def filters(self) -> bool:
        """Whether the user has set any screen."""
        return bool(self.keep_lowest or self.keep_highest)

    @property
    def reads(self) -> Reads:
        return Reads.PICKS if self.filters and self.stickiness else Reads.MARKET

    def universe(self, view: View) -> Ints:
        """The columns of the stocks that the user's screens rank."""
        if not self.excludes_cash_like:
            return view.eligible
        if (risky := view.memo.get(not_cash_like)) is None:
            risky = view.eligible[not_cash_like(view.volatility[view.eligible])]
            view.memo[not_cash_like] = risky
        return risky

    def pool(self, view: View, previous: Ints) -> Ints:
        """The columns of the stocks that may be picked."""
        stocks = self.universe(view)
        if len(stocks) < self.fewest:
            return stocks[:0]
        if not self.filters:
            return stocks
        screens = self._scores(view, stocks, previous)
        return stocks[reduce(and_, (_lowest(scores, count) for _, scores, count in screens))]

    def why_empty(self, view: View) -> str:
        """Why there is nothing to pick."""
        enough = len(self.universe(view)) >= self.fewest
        return "no stock passes the screens" if enough else "under two stocks can be picked"

    def ranks(self, view: View, stocks: Ints, previous: Ints) -> dict[str, Floats]:
        """For each screen, each stock's rank over the number kept: at most 1 passes."""
        screens = self._scores(view, stocks, previous)
        return {name: _ranks(scores) / count for name, scores, count in screens}

    def _scores(
        self, view: View, stocks: Ints, previous: Ints
    ) -> Iterator[tuple[str, Floats, int]]:
        """For each screen: its name, the stocks' scores, and how many of the lowest it keeps.

        A previous pick's volatility, or its rank in anything else, is better by 1 + `stickiness`.
        """
        advantage = np.where(view.panel.among(stocks, previous), 1 + self.stickiness, 1.0)
        for sign, kept in ((1, self.keep_lowest), (-1, self.keep_highest)):
            for name, amount in (kept or {}).items():
                values = sign * _values(view, name, stocks)
                if name == "volatility" and name not in view.panel.data:
                    scores = values / (advantage if sign > 0 else 1 / advantage)
                else:
                    scores = _ranks(values) / advantage
                count = math.ceil(amount * len(stocks) - 1e-9) if amount < 1 else amount
                yield f"{'lowest' if sign > 0 else 'highest'} {name}", scores, int(count)


class TableScreen(Screen):
    """For weights that the user gives: any stock that trades, however flat or short its history."""

    needs_window: bool
    """Whether another step estimates risk, so that a stock must have prices for the window."""

    fewest, needs_eligibility = 1, False

    def universe(self, view: View) -> Ints:
        panel = view.panel
        usable = panel.trading(view.last) & ~panel.excluded
        if self.needs_window:
            usable &= panel.closes[view.last - view.lookback] > 0
        if panel.members is not None:
            usable &= panel.members[view.last]
        if panel.liquidity is not None:
            usable &= view.adv(np.arange(len(usable))) > 0
        return usable.nonzero()[0]


def _values(view: View, name: str, stocks: Ints) -> Floats:
    if name in view.panel.data:
        return view.values(name, stocks)
    if name == "volatility":
        return view.volatility[stocks]
    return view.growth(stocks) if name == "momentum" else view.adv(stocks)


def _lowest(scores: Floats, count: int) -> Bools:
    """Whether each rank is at most `count`. Only ties and gaps need the ranks themselves."""
    if 0 < count < len(scores):
        ordered = np.sort(scores)
        if ordered[count - 1] < ordered[count]:
            return scores < ordered[count]
    return _ranks(scores) <= count


def _ranks(values: Floats) -> Floats:
    """From 1 for the lowest, with ties going to the first. NaN stays NaN, and so never passes."""
    ranks = np.empty(len(values))
    ranks[values.argsort(kind="stable")] = np.arange(1, len(values) + 1)
    return np.where(np.isnan(values), np.nan, ranks)
