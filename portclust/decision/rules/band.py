"""A no-trade band around the target weights."""

import numpy as np

from portclust.decision.rules import Rule
from portclust.decision.state import Holdings, State, Weights
from portclust.decision.step import Reads
from portclust.market.view import View


class Band(Rule):
    """Skips a rebalance unless some weight is more than `band` from its new target.

    The cash that the gate asks for counts as a weight too, or many small holdings would hide it.
    """

    band: float

    is_trigger = True

    @property
    def reads(self) -> Reads:
        return Reads.STATE | Reads.LEDGER

    def apply(self, view: View, before: State, after: State, holdings: Holdings | None) -> State:
        assert holdings
        if after is before or not holdings.equity > 0:
            return after
        target = after.target(view.panel, view.last)
        if holdings.stocks is None:
            held = before.drifted(view.panel, view.last)
        else:
            held = Weights(holdings.stocks.columns, holdings.stocks.values / holdings.equity)
        gaps = np.zeros(len(view.panel.tickers))
        gaps[target.columns] = target.values
        gaps[held.columns] -= held.values
        drift = max(np.abs(gaps).max(), abs(after.exposure - before.exposure))
        return after if drift > self.band else before
