"""What a strategy remembers from one trade day to the next, and the target that this implies."""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust.market.notes import Note
from portclust.market.panel import Panel
from portclust.market.view import View

# In place of a tranche's number: every tranche, and a number that no tranche has.
ALL, NO_TRANCHE = -1, 2**31 - 1
NO_STOCKS = np.empty(0, np.int64)
USUAL_CASH = 0.05  # Up to this share is a buffer and the rounding of shares, and not spare cash.


class Weights(NamedTuple):
    """Some stocks, as columns of the panel in ascending order, and the weight of each."""

    columns: Ints
    values: Floats

    def of(self, columns: Ints) -> Floats:
        """The weights of other `columns`, with 0 for any not held."""
        if not len(self.columns):
            return np.zeros(len(columns))
        places = np.minimum(self.columns.searchsorted(columns), len(self.columns) - 1)
        return np.where(self.columns[places] == columns, self.values[places], 0.0)

    def normalised(self) -> "Weights":
        """Scaled to sum to 1, without zeros. It is empty if the sum is not positive."""
        total, held = self.values.sum(), self.values != 0
        return Weights(self.columns[held], self.values[held] / total) if total > 0 else NOTHING

    def rounded_up(self) -> "Weights":
        """`normalised`, unless the weights fall short of 1 by more than `USUAL_CASH`."""
        return self.normalised() if self.values.sum() >= 1 - USUAL_CASH else self

    def grown(self, panel: Panel, since: int, until: int) -> Floats:
        """Each weight times its stock's growth from the close of row `since` to that of `until`."""
        return self.values * panel.closes[until][self.columns] / panel.closes[since][self.columns]


NOTHING = Weights(NO_STOCKS, np.empty(0))


class Holdings(NamedTuple):
    """A real account, as amounts of money at the last prices that a decision reads."""

    equity: float
    stocks: Weights | None = None
    """The value of each position. If that is unknown, the state's weights stand in, drifted."""


class ForecastRecord(NamedTuple):
    """How a tranche's forecasts of its own variance have held, for its volatility target."""

    bias: float
    """The exponentially weighted mean of each past period's realised over forecast variance."""
    years: float
    """The sum of those weights."""
    forecast: float
    """The variance per row that the covariance gives the latest weights."""

    @property
    def corrected(self) -> float:
        """The variance per row to expect."""
        return self.bias * self.forecast


class Choice(NamedTuple):
    """The outcome of one tranche's rebalance: its picks and their weights, before the gate."""

    row: int
    """Its trade day."""
    picks: Ints
    """The rising columns of the stocks that were picked, including any that got no weight."""
    weights: Weights
    """They sum to 1, unless there are none."""
    scale: float = 1.0
    """What the volatility target and liquidity multiply the weights by."""
    pool: Ints = NO_STOCKS
    """The stocks that the picks were taken from."""
    labels: Ints | None = None
    """The cluster of each stock in the pool."""
    previous: Ints = NO_STOCKS
    """The tranche's picks before these."""
    notes: tuple[Note, ...] = ()
    reshaped: bool = False
    """Whether the limits on weights changed the picks."""
    liquidity_scale: float = 1.0
    """The share of the intended investment that `max_volume_days` allowed."""
    record: ForecastRecord | None = None
    """None without a volatility target."""

    def drifted(self, panel: Panel, last: int) -> Weights:
        """The weights as of a later row, among the stocks that still trade."""
        if last < self.row:  # Its orders are yet to fill.
            return self.weights.normalised()
        columns = self.weights.columns
        trading = panel.trading(last, columns)
        if len(gone := panel.delisted(self.row, last)):
            trading &= ~np.isin(columns, gone)
        return Weights(columns, self.weights.grown(panel, self.row, last) * trading).normalised()


class Tranche(NamedTuple):
    """One of the equal sub-portfolios that rebalance on staggered days, as it was last traded."""

    choice: Choice
    weights: Weights
    """Those of its choice, or if it has traded since, what they had drifted to.

    They sum to 1, less the share that a rule has sold for cash.
    """
    exposure: float
    """The share of it that the gate allows in stocks, from 0 to 1."""
    capital: float
    """Its size beside the other tranches, on the row `valued`."""
    valued: int
    """The row at whose closes `weights` and `capital` hold."""

    @property
    def invested(self) -> float:
        """The share of its capital that is in stocks."""
        return self.choice.scale * self.exposure

    def drifted(self, panel: Panel, last: int) -> Weights:
        """Its choice as of a later row. What a rule has sold since stays in cash."""
        chosen, own = self.choice.drifted(panel, last), self.weights
        if len(own.columns) == len(self.choice.weights.columns):
            return chosen
        trading = panel.among(own.columns, chosen.columns)
        values = own.grown(panel, self.valued, last)[trading]
        total = values.sum() + 1 - own.values.sum()
        return Weights(own.columns[trading], values / total) if total > 0 else NOTHING

    def without(self, stocks: Ints, view: View) -> "Tranche":
        """After these stocks are sold at the view's last closes. The others keep their shares."""
        columns, weights = self.weights
        sold = view.panel.among(columns, stocks)
        gains = self.weights.grown(view.panel, self.valued, view.last) - weights
        growth = 1 + self.invested * float(gains[sold].sum())
        kept = Weights(columns[~sold], weights[~sold] / growth) if growth > 0 else NOTHING
        choice = self.choice._replace(picks=np.setdiff1d(self.choice.picks, stocks))
        return self._replace(choice=choice, weights=kept, capital=self.capital * max(growth, 0.0))

    def positions(self, panel: Panel, row: int) -> tuple[Floats, float]:
        """The value of each position on a later row, and of the whole, in units of `capital`."""
        stake, weights = self.capital * self.invested, self.weights
        values = stake * weights.grown(panel, self.valued, row)
        whole = self.capital + values.sum() - stake * weights.values.sum()
        if len(gone := panel.delisted(self.valued, row)):
            values[np.isin(weights.columns, gone)] = 0.0
        return values, max(float(whole), 0.0)


class State(NamedTuple):
    """A strategy just after a trade day."""

    row: int
    tranches: tuple[Tranche, ...]
    traded: int = ALL
    """The one tranche that was brought to its weights on that day, while the others kept their
    shares; or ALL; or NO_TRANCHE, if there were only `sales`."""
    sales: tuple[tuple[int, int], ...] = ()
    """The tranche and the column of each position that a rule closed on that day."""

    @property
    def sold(self) -> Ints:
        """The columns of the stocks in `sales`."""
        return np.array([column for _, column in self.sales], np.int64)

    @property
    def exposure(self) -> float:
        """The share of equity that the gate allows in stocks: the mean over the tranches."""
        return sum(tranche.exposure for tranche in self.tranches) / len(self.tranches)

    def target(self, panel: Panel, last: int) -> Weights:
        """The whole portfolio after the gate, at a row's prices. The rest is cash."""
        if len(self.tranches) == 1 and self.traded != NO_TRANCHE:
            (only,) = self.tranches
            columns, values = only.weights.columns, only.weights.values * only.invested
            return Weights(columns[values != 0], values[values != 0])
        return self.drifted(panel, last)

    def drifted(self, panel: Panel, last: int) -> Weights:
        """What the targets have become by a row's close, had they been filled exactly."""
        values, total = np.zeros(len(panel.tickers)), 0.0
        for tranche in self.tranches:
            positions, whole = tranche.positions(panel, last)
            values[tranche.weights.columns] += positions
            total += whole
        columns = values.nonzero()[0]
        return Weights(columns, values[columns] / total) if total else NOTHING

    def gains(self, view: View) -> Floats:
        """Tranches by stocks: the return on each position, or NaN where there is none.

        It runs from the close of the tranche's last rebalance to the view's last row, in the
        account's currency. It is negative for a short that has risen.
        """
        closes = view.panel.closes
        gains = np.full((len(self.tranches), closes.shape[1]), np.nan)
        for own, tranche in zip(gains, self.tranches, strict=True):
            columns, weights = tranche.weights
            sides = np.sign(weights * tranche.invested)
            growth = (
                closes[view.last, columns] / closes[min(tranche.choice.row, view.last), columns]
            )
            own[columns] = np.where(sides != 0, sides * (growth - 1), np.nan)
        return gains

    def selling(self, view: View, marked: Bools) -> "State":
        """The state after some positions are closed. Nothing else is traded on their account.

        `marked` is tranches by stocks, or one row of stocks for every tranche. The cash waits for
        the tranche's next rebalance, where the stock no longer counts as a previous pick. If
        nothing that is marked is held, the result is this state itself.
        """
        marked = np.broadcast_to(marked, (len(self.tranches), len(view.panel.tickers)))
        tranches, sales = list(self.tranches), []
        for number, tranche in enumerate(self.tranches):
            columns, weights = tranche.weights
            if len(stocks := columns[marked[number, columns] & (weights != 0)]):
                tranches[number] = tranche.without(stocks, view)
                sales += [(number, column) for column in stocks.tolist()]
        if not sales:
            return self
        today = self if self.row == view.row else State(view.row, self.tranches, NO_TRANCHE)
        return today._replace(tranches=tuple(tranches), sales=(*today.sales, *sales))
