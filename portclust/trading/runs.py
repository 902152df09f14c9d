"""One strategy, decided and traded."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints, returns_of
from portclust._util.days import years_between
from portclust.decision.gate import Reading
from portclust.decision.state import ALL
from portclust.market.panel import Panel, levels_on
from portclust.market.quotes import Exits
from portclust.trading.book import open_book, trade
from portclust.trading.costs import Costs
from portclust.trading.execution import Fills, execute
from portclust.trading.plan import Plan, replanned
from portclust.trading.targets import Targets
from portclust.trading.terms import Terms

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
    name: str
    role: Role
    panel: Panel
    terms: Terms
    plan: Plan | None
    fills: Fills

    @classmethod
    def of(cls, name: str, role: Role, plan: Plan, terms: Terms) -> "Run":
        fills = _filled(plan.panel, terms, plan.targets, plan.strategy.tranches)
        return cls(name, role, plan.panel, terms, plan, fills)

    @property
    def decided(self) -> Plan:
        """Its plan, which any run but an index has."""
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
    def unit_value(self) -> Floats:
        """On each row of equity, what the starting capital has grown to, net of any flows.

        Every figure of return or risk is taken from it. Without flows it is the equity.
        """
        return self.fills.equity

    @cached_property
    def returns(self) -> Floats:
        """The unit value's simple returns, one for each row of equity after the first."""
        return returns_of(self.unit_value)

    @cached_property
    def cash_returns(self) -> Floats:
        return self.terms.cash_returns[self.fills.first + 1 :]

    @property
    def cash_levels(self) -> Floats:
        """What cash has grown to on each row of equity, from 1."""
        return np.append(1.0, 1 + self.cash_returns).cumprod()

    @property
    def excess(self) -> Floats:
        return self.returns - self.cash_returns

    @property
    def exposure(self) -> Floats:
        return self.share_of_equity(self.fills.invested, slice(None))

    def share_of_equity(self, values: Floats, rows: Ints | slice) -> Floats:
        """`rows` are counted from the equity's first."""
        equity = self.fills.equity[rows]
        return np.divide(values, equity, out=np.zeros(len(equity)), where=equity > 0)

    def gate_exposures(self) -> tuple[Floats, Ints]:
        """The gate's exposure at each reading, and the rows for which each stood."""
        readings = self.decided.readings
        lengths = np.diff(list(readings), append=len(self.panel.dates))
        return np.array([reading.exposure for reading in readings.values()]), lengths

    def at_exposure(self, exposure: float | None = None) -> "Run":
        """The same picks and weights at one exposure throughout: by default the gate's average."""
        plan = self.decided
        if exposure is None:
            exposures, lengths = self.gate_exposures()
            exposure = float(np.average(exposures, weights=lengths))
        steady = replanned(plan, self.terms, plan.strategy, plan.chooser, Reading(None, exposure))
        return Run.of(CONSTANT_EXPOSURE, Role.CONSTANT, steady, self.terms)


def hold(name: str, index: pd.Series, panel: Panel, terms: Terms, first_trade: int) -> Run:
    """An index from the first trade day's close. It is a yardstick, so it pays no costs."""
    closes = pd.Series(levels_on(index, panel.days)).ffill().to_numpy()[:, None].copy()
    none = np.empty(0, np.int64)
    alone = replace(
        panel,
        tickers=pd.Index([str(index.name)]),
        closes=closes,
        priced=~np.isnan(closes),
        exits=Exits(none, none, np.empty(0)),
    )
    terms, zero = terms._replace(costs=Costs(spread=np.zeros(1))), np.zeros(1, np.int64)
    targets = Targets(zero + first_trade, zero + ALL, np.array([0, 1]), zero, zero, np.ones(1))
    return Run(name, Role.HELD, alone, terms, None, _filled(alone, terms, targets, 1))


def _filled(panel: Panel, terms: Terms, targets: Targets, tranches: int) -> Fills:
    first_trade = int(targets.rows[0])
    book, market = open_book(panel, terms, tranches, first_trade)
    orders = trade(book, market, terms.costs, targets, len(panel.dates) - 1)
    return execute(panel, book, orders, first_trade - 1)
