"""One strategy, decided and traded."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property, partial

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints, levels_of, returns_of
from portclust._util.days import years_between
from portclust.market.panel import EVERY, Panel, levels_on
from portclust.market.quotes import Delistings
from portclust.trading.costs import Costs
from portclust.trading.execution import Fills
from portclust.trading.ledger import Ledger
from portclust.trading.plan import Plan
from portclust.trading.records import OBSTACLES, Targets
from portclust.trading.terms import Terms
from portclust.trading.unit_value import growth_of, irr

CONSTANT_EXPOSURE = "constant-exposure"


class Role(Enum):
    """Why a run is in a comparison."""

    OWN = auto()
    """One of the user's strategies. The first is under test."""
    LINKAGE = auto()
    UNGATED = auto()
    CONSTANT = auto()
    """The strategy at its gate's average exposure."""
    EQUAL = auto()
    RIVAL = auto()
    """A simpler way to the same end, such as the least volatile stocks."""
    HELD = auto()
    """An index. It has no plan, and a panel of its own."""


@dataclass(eq=False)
class Run:
    """One strategy or index, traded to the last row.

    Its arrays are over the rows of equity, which start on the eve of the first trade day. Amounts
    are in the account's currency.
    """

    name: str
    role: Role
    panel: Panel
    terms: Terms
    plan: Plan | None
    fills: Fills
    unit_value: Floats
    """What the starting capital alone has grown to: the time-weighted return, in money.

    Every figure of return or risk is taken from it. Without flows it is the equity.
    """

    @classmethod
    def of(cls, name: str, role: Role, plan: Plan, terms: Terms) -> "Run":
        """Trade a plan. If its decisions read a ledger, that same one is carried to the end."""
        plan = plan.under(terms)
        ledger = plan.ledger or Ledger(
            plan.panel, terms, plan.strategy.tranches, plan.schedule.first
        )
        fills = ledger.finish(plan.targets)
        unit_value = _unit_value(fills, terms, partial(cls.of, name, role, plan))
        return cls(name, role, plan.panel, terms, plan, fills, unit_value)

    @property
    def decided(self) -> Plan:
        """Its `plan`, for code that knows that this run is a strategy and not an index."""
        assert self.plan
        return self.plan

    @property
    def dates(self) -> pd.DatetimeIndex:
        return self.panel.dates[self.fills.first :]

    @property
    def days(self) -> Ints:
        return self.panel.days[self.fills.first :]

    @property
    def years(self) -> float:
        return years_between(self.days)

    @property
    def rows_alive(self) -> int:
        """The rows of equity up to the one on which it reached zero, if it did."""
        return self.fills.ruined - self.fills.first + 1 if self.fills.ruined else len(self.days)

    @property
    def flows(self) -> Floats:
        """The money paid in on each row, or if negative, out: no more than the account had."""
        return np.array(self.fills.daily["flow"])

    @property
    def order_fees(self) -> Floats:
        """On each row, what its orders cost in all."""
        return np.bincount(self.fills.rows, self.fills.fees, len(self.days)).astype(float)

    @property
    def traded_stocks(self) -> Ints:
        """The columns, in ascending order, of the stocks that it ever held."""
        return np.unique(self.fills.orders["stock"])

    @property
    def irr(self) -> float:
        """The yearly money-weighted return. Without flows it is the CAGR."""
        return irr(self.days, self.fills.equity, self.flows)

    @property
    def exhausted(self) -> pd.Timestamp | None:
        """The first date on which a withdrawal took all that was left, if one did."""
        rows = np.flatnonzero((self.fills.equity == 0) & (self.flows < 0))
        return self.dates[rows[0]] if len(rows) else None

    @cached_property
    def returns(self) -> Floats:
        """The unit value's simple returns, one for each row of equity after the first."""
        return returns_of(self.unit_value)

    @cached_property
    def cash_returns(self) -> Floats:
        """The simple return on cash, for each of the rows that `returns` has."""
        return self.terms.cash_returns[self.fills.first + 1 :]

    @property
    def cash_levels(self) -> Floats:
        """What cash has grown to on each row of equity, from 1."""
        return levels_of(self.cash_returns)

    @property
    def excess(self) -> Floats:
        """`returns` less `cash_returns`."""
        return self.returns - self.cash_returns

    @property
    def exposure(self) -> Floats:
        """On each row, the share of equity in stocks, net of shorts."""
        return self.share_of_equity(self.fills.invested)

    @property
    def holdings(self) -> Ints:
        """The number of positions held at each close."""
        return np.array(self.fills.daily["holdings"])

    def positions(self, rows: Ints | slice = EVERY, stocks: Ints | None = None) -> Floats:
        """The values held at these closes, rows by stocks: all, or those listed."""
        rows = np.arange(self.fills.first, len(self.panel.dates))[rows]
        stocks = np.arange(len(self.panel.tickers)) if stocks is None else stocks
        return self.fills.positions(self.panel.closes, rows, stocks)

    def weights(self, rows: Ints | slice = EVERY, stocks: Ints | None = None) -> Floats:
        """The `positions` as shares of equity: the weights really held, as opposed to targets."""
        return self.positions(rows, stocks) * self.per_equity(rows)[:, None]

    @property
    def unfilled(self) -> Floats:
        """On each row, the share of equity that the targets ask for and the account does not hold.

        It is net, so it is negative where more is left to sell than to buy.
        """
        if not self.fills.unfilled.any():
            return np.zeros(len(self.days))
        to_buy, to_sell = self._unfilled.sum(axis=1).T
        return np.asarray(to_buy - to_sell)

    @property
    def unfilled_by(self) -> dict[str, Floats]:
        """By cause, the share of equity left to buy on each row, or left to sell if that is more.

        The causes are halt, participation, min_trade, lots, and cash (too little of it).
        """
        return dict(zip(OBSTACLES[1:], self._unfilled.max(axis=2).T[1:], strict=True))

    @cached_property
    def _unfilled(self) -> Floats:
        """Rows by causes by sides, as shares of equity on the latest day with open orders."""
        fills = self.fills
        latest = np.maximum.accumulate(np.arange(len(fills.equity)) * fills.daily["active"])
        per_equity = self.share_of_equity(np.sign(fills.equity), latest)
        return fills.unfilled[latest] * per_equity[:, None, None]

    def share_of_equity(self, values: Floats | float, rows: Ints | slice = EVERY) -> Floats:
        """Amounts on some rows of equity, divided by that equity. It is 0 if there is none."""
        equity = self.fills.equity[rows]
        return np.divide(values, equity, out=np.zeros(len(equity)), where=equity > 0)

    def per_equity(self, rows: Ints | slice = EVERY) -> Floats:
        """1 over the equity on these rows, or 0 where the account is empty."""
        return self.share_of_equity(1.0, rows)

    def gate_exposures(self) -> tuple[Floats, Ints]:
        """The gate's exposure at each reading, and the rows for which each stood."""
        signals = self.decided.signals
        lengths = np.diff(list(signals), append=len(self.panel.dates))
        return np.array([signal.exposure for signal in signals.values()]), lengths

    def at_exposure(self, exposure: float | None = None) -> "Run":
        """The same picks and weights at one exposure throughout: by default the gate's average."""
        if exposure is None:
            exposures, lengths = self.gate_exposures()
            exposure = float(np.average(exposures, weights=lengths))
        plan = self.decided.at_exposure(exposure)
        return Run.of(CONSTANT_EXPOSURE, Role.CONSTANT, plan, self.terms)


def hold(name: str, index: pd.Series, panel: Panel, terms: Terms, first_trade: int) -> Run:
    """A run that buys an index at the first trade day's close, with the flows and no costs."""
    closes = pd.Series(levels_on(index, panel.days)).ffill().to_numpy()[:, None].copy()
    none = np.empty(0, np.int64)
    alone = replace(
        panel,
        tickers=pd.Index([str(index.name)]),
        closes=closes,
        priced=~np.isnan(closes),
        tradable=~np.isnan(closes),
        exits=Delistings(none, none, np.empty(0)),
    )
    terms = terms._replace(costs=Costs(spread=np.zeros(1)), lots=np.zeros(1))
    fills = Ledger(alone, terms, 1, first_trade).finish(Targets.single(first_trade, np.ones(1)))
    unit_value = _unit_value(
        fills, terms, lambda other: hold(name, index, panel, other, first_trade)
    )
    return Run(name, Role.HELD, alone, terms, None, fills, unit_value)


def _unit_value(fills: Fills, terms: Terms, run_under: Callable[[Terms], Run]) -> Floats:
    """While withdrawals leave the account empty, it follows the same run without flows.

    So does a fund's price go on after an investor has left, and all runs stay comparable.
    """
    if not terms.flows.any():
        return fills.equity
    growth = growth_of(fills.equity, fills.daily["flow"])
    if (empty := np.isnan(growth)).any() and not fills.ruined:
        plain = run_under(terms._replace(flows=np.zeros(len(terms.flows))))
        growth[empty] = 1 + plain.returns[empty]
    return terms.capital * np.append(1.0, np.nan_to_num(growth, nan=1.0)).cumprod()
