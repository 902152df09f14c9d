"""Skipping the days on which a model portfolio is sure to stay inside its band."""

from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from portclust._util.arrays import Ints
from portclust.decision.gate import RegimeSignal
from portclust.decision.models import model_on
from portclust.decision.pipeline import Pipeline, rebalance_of
from portclust.decision.rules.band import Band
from portclust.decision.state import State
from portclust.market.panel import Panel
from portclust.settings.strategy import Strategy
from portclust.trading.ledger import Ledger

MARGIN = 1e-9  # a drift this near the band is left for the rule to judge


class IdleDays(NamedTuple):
    """A plain model has the same target until its gate moves or a holding is delisted.

    Until then its band needs no decision, only the ledger's weights. This changes no result: the
    `Band` rule still judges every day on which it could trade.
    """

    band: float
    lag: int
    gate_moves: Ints
    """The rows on which the gate's exposure differs from that of its reading before."""
    first_exit: int
    """The row of the first delisting among the holdings, or else the panel's length."""

    @classmethod
    def of(
        cls,
        panel: Panel,
        strategy: Strategy,
        pipeline: Pipeline,
        signals: Mapping[int, RegimeSignal],
    ) -> Self | None:
        """None unless the steps are exactly those of a model with a band, in one tranche."""
        model, rules = strategy.weights, pipeline.rules
        if not (isinstance(model, dict) and len(rules) == 1 and isinstance(rules[0], Band)):
            return None
        if strategy.tranches > 1 or pipeline.chooser != rebalance_of(Strategy(weights=model)):
            return None
        runs = (
            groupby(signals.items(), lambda reading: reading[1].exposure) if pipeline.gate else ()
        )
        gate_moves = np.array([next(readings)[0] for _, readings in runs][1:], np.int64)
        exits = panel.exits.rows[panel.among(panel.exits.columns, model_on(panel, model).columns)]
        return cls(
            rules[0].band, strategy.lag, gate_moves, int(exits.min(initial=len(panel.dates)))
        )

    def skip(self, ledger: Ledger, state: State, row: int) -> int:
        """Carry the ledger on from the decision on `row`. Return the next row that may trade."""
        moves = self.gate_moves[self.gate_moves > state.row]
        until = min(int(moves.min(initial=len(ledger.panel.dates))), self.first_exit)
        if until <= row + 1 or ledger.row < state.row:  # Something is pending.
            return row + 1
        ledger.advance(None, until - self.lag, self.band - MARGIN)
        return ledger.row + self.lag
