"""The one ledger: an account's positions, cash, flows and open orders, from day to day."""

from typing import Self

import numpy as np

from portclust._util.arrays import Floats
from portclust.market.panel import Panel
from portclust.trading.bookkeeping import run_days, take_over
from portclust.trading.execution import Fills, execute
from portclust.trading.records import CALENDAR, EXIT, ORDER, Book, History, Market, Targets
from portclust.trading.terms import Terms

_NONE = np.empty(0, np.int64)
NO_TARGETS = Targets(_NONE, _NONE, np.zeros(1, np.int64), _NONE, _NONE, np.empty(0))


class Ledger:
    """An account as of one row's close. It starts in cash, on the row before `first_trade`.

    `advance` trades targets as they are decided, so decisions can read what is really held, after
    costs, lots, halts and partial fills. `finish` then gives the whole run's fills. Amounts are in
    the account's currency, and arrays have an entry for each of the panel's stocks.
    """

    def __init__(self, panel: Panel, terms: Terms, tranches: int, first_trade: int) -> None:
        self.panel, self.terms, self.tranches, self.first_trade = (
            panel,
            terms,
            tranches,
            first_trade,
        )
        self._book = Book.in_cash(terms.capital, first_trade, tranches, len(panel.tickers))
        self._history = History.blank(len(panel.dates), len(panel.tickers))
        self._history.days[first_trade - 1].equity = terms.capital
        self._given_prices: Floats | None = None
        lots = terms.lots if terms.lots.any() else None
        flows = terms.flows_from(first_trade) if terms.flows.any() else None
        self._given = _market_of(panel, terms, first_trade), terms.costs, lots, flows

    @classmethod
    def of_account(
        cls, panel: Panel, terms: Terms, shares: Floats, cash: float, prices: Floats | None = None
    ) -> Self:
        """A real account on the eve of the panel's last row, which is the day to trade.

        `prices` are those of its last close, by default the panel's. 0 gives a stock no value.
        """
        ledger = cls(panel, terms, 1, len(panel.dates) - 1)
        ledger._given_prices = panel.closes[-1] if prices is None else prices
        ledger._book.now.cash, ledger._book.stocks["shares"] = cash, shares
        take_over(ledger._book, ledger._history, ledger.prices, ledger.row)
        return ledger

    @property
    def row(self) -> int:
        """The row of the last close."""
        return int(self._book.now["row"]) - 1

    @property
    def equity(self) -> float:
        return float(self._book.now["equity"])

    @property
    def cash(self) -> float:
        """It is negative if the account borrows."""
        return float(self._book.now["cash"])

    @property
    def shares(self) -> Floats:
        """The shares held, negative for a short."""
        return np.array(self._book.stocks["shares"])

    @property
    def prices(self) -> Floats:
        """The last closes, with 0 for a stock that has no value."""
        given = self._given_prices
        return np.nan_to_num(self.panel.closes[self.row] if given is None else given)

    def positions(self) -> Floats:
        """The value held in each stock at the last close, negative for a short."""
        return np.array(self._book.stocks["value"])

    def advance(self, targets: Targets | None, last: int, band: float = np.inf) -> None:
        """Carry on to the close of row `last`, trading the targets whose days come on the way.

        Other targets are ignored, so a later one must be passed again. With a `band`, an account of
        one tranche stops early, at the first close where a weight is that far from its target.
        """
        targets = targets or NO_TARGETS
        while not run_days(self._book, self._history, *self._given, targets, int(last), band):
            orders = self._history.orders
            room = np.empty(2 * len(orders) + len(targets.stocks) + 4 * len(self.terms.lots), ORDER)
            room[: len(orders)] = orders
            self._history = self._history._replace(orders=room)

    def finish(self, targets: Targets) -> Fills:
        """Carry on to the last row, and have vectorbt fill all the orders since the start."""
        self.advance(targets, len(self.panel.dates) - 1)
        return execute(self._book, self._history, self.first_trade - 1)


def _market_of(panel: Panel, terms: Terms, first_trade: int) -> Market:
    calendar = np.zeros(len(panel.dates), CALENDAR)
    calendar["years"], calendar["cash_return"] = terms.years, terms.cash_returns
    calendar["cash_rate"][1:] = terms.cash_rates[:-1]
    rows, stocks, prices = panel.exits
    later = rows >= first_trade
    rows, stocks, prices = rows[later], stocks[later], prices[later]
    exits = np.full(len(rows) + 1, -1, EXIT)
    exits["row"][:-1], exits["stock"][:-1] = rows, stocks
    exits["price"][:-1] = prices * terms.recovery[stocks]
    return Market(panel.closes, panel.tradable, calendar, exits)
