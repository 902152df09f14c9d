"""What a live run remembers of the account, for the next run's reconciliation and for a review."""

from typing import Any, NamedTuple

import pandas as pd

COLUMNS = {
    "held": float,  # shares before the day's orders; NaN if an earlier format did not keep them
    "ordered": float,  # shares to buy, or if negative to sell
    "price": float,  # the last local quote
    "age": int,  # the rows by which that is older than the last prices
    "share_value": float,  # of one share, in the account's currency; 0 if it is not known
    "weight": float,  # the target
    "pending": bool,  # whether the orders leave some of the day's trade for later
    "priced": bool,  # whether it is a ticker of the prices
    "filled": float,  # today's value of what filled of the last run's order
    "own_trade": float,  # today's value of what was traded since then without an order
}


class Snapshot(NamedTuple):
    """The account on the eve of one trade day, and that day's orders. Money is the account's."""

    positions: pd.DataFrame
    """By ticker, in COLUMNS."""
    trade_date: str
    price_date: str
    cash: float
    """Before the orders."""
    foreign_cash: dict[str, float]
    """The balances in other currencies that `cash` includes, each in its own."""
    fx_gain: float
    """What such balances have gained from exchange rates since the last run."""
    costs: float
    """What the orders are expected to cost."""
    flow: float
    """Deposits less withdrawals since the last run."""
    transfer: float
    """Shares transferred in since then, and money from trades in holdings without prices."""
    dividends_due: float
    """Those that the prices show, and that the cash has not shown yet."""
    unit: float
    """What 1 in the prices is in the account's money: 0.01 if they are in pence, and usually 1."""
    universe: int | None = None
    """The number of stocks that had a recent price. Earlier formats did not keep it."""

    @property
    def equity(self) -> float:
        """Of the cash and the holdings that have prices."""
        positions = self.positions[self.positions["priced"]]
        return self.cash + float((positions["held"] * positions["share_value"]).sum())

    @property
    def facts(self) -> dict[str, Any]:
        """All but the positions, as run.json holds it."""
        return {name: value for name, value in self._asdict().items() if name != "positions"}

    @classmethod
    def stored(cls, facts: dict[str, Any], table: pd.DataFrame) -> "Snapshot":
        return cls(table.set_index("ticker").astype(COLUMNS), **facts)
