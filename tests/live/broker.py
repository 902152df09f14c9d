"""A broker that holds shares through splits and dividends, and a vendor that adjusts for them."""

import copy
from typing import NamedTuple

import numpy as np
import pandas as pd

from tests.markets import market


class AsTraded(NamedTuple):
    """Dates by tickers. A split of 1 is none."""

    closes: pd.DataFrame
    dividends: pd.DataFrame
    splits: pd.DataFrame

    def adjusted(self, before=None):
        """As a vendor gives them on the eve of a day: the last are the quotes."""
        growth = (self.closes + self.dividends) * self.splits / self.closes.shift()
        levels = growth.fillna(1).cumprod()
        levels = levels if before is None else levels[levels.index < before]
        return levels * (self.closes.loc[levels.index[-1]] / levels.iloc[-1])


def made_up(stocks=16, rows=330, seed=0):
    """With quarterly dividends, a spin-off that is paid in cash, and splits both ways."""
    total, random = market(stocks, rows, seed), np.random.default_rng(seed)
    yields, splits = 0 * total, 0 * total + 1
    for column in range(stocks):
        yields.iloc[random.integers(1, 63) :: 63, column] = random.uniform(0, 0.012)
        splits.iloc[random.integers(70, rows), column] = (2, 10, 0.1, 1.5)[column % 4]
    yields.iloc[200, :2] = 0.4
    closes = (total / (1 + yields).cumprod() / splits.cumprod()).round(2)
    return AsTraded(closes, (yields * closes).round(4), splits)


class Broker:
    """It fills near the close, some orders in part, and pays dividends 15 rows late."""

    def __init__(self, market, day, cash=1e6, slippage=0.001, partial=0.1, lag=15):
        self.market, self.row, self.cash = market, market.closes.index.get_loc(day) - 1, cash
        self.shares, self.owed = 0 * market.closes.iloc[0], {}
        self.slippage, self.partial, self.lag = slippage, partial, lag
        self.random = np.random.default_rng(0)

    def copy(self):
        return copy.deepcopy(self, {id(self.market): self.market})

    @property
    def quotes(self):
        return self.market.closes.iloc[self.row]

    @property
    def equity(self):
        return self.cash + self.shares @ self.quotes

    def until_eve_of(self, day):
        while self.market.closes.index[self.row + 1] < pd.Timestamp(day):
            self._next_close()

    def fill(self, orders):
        """At the next close. A split on that day adjusts the orders too."""
        self._next_close()
        for ticker, shares in orders["shares"].items():
            shares *= self.market.splits.iloc[self.row][ticker]
            if self.random.random() < self.partial:
                shares = np.trunc(shares * self.random.uniform(0.3, 1))
            self.trade(ticker, shares)

    def trade(self, ticker, shares):
        slipped = self.slippage * (np.sign(shares) + self.random.normal())
        self.shares[ticker] += shares
        self.cash -= shares * self.quotes[ticker] * (1 + slipped)

    def export(self):
        held = self.shares[self.shares.abs() > 1e-9]
        table = pd.DataFrame({"Quantity": held, "Price": self.quotes[held.index]})
        table["Value"] = (table["Quantity"] * table["Price"]).round(2)
        table.loc["CASH", "Value"] = round(self.cash, 2)
        return table.rename_axis("Symbol").reset_index()

    def _next_close(self):
        self.row += 1
        ratios = self.market.splits.iloc[self.row]
        split = self.shares * ratios
        self.shares = split.where(ratios == 1, np.trunc(split + 1e-9))
        self.cash += (split - self.shares) @ self.quotes  # in lieu of fractions
        paid = self.shares * self.market.dividends.iloc[self.row]
        special = self.market.dividends.iloc[self.row] > 0.1 * self.quotes
        self.owed[self.row + self.lag] = paid[~special].sum()
        self.cash += paid[special].sum() + self.owed.pop(self.row, 0.0)
