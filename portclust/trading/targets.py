"""A strategy's states, as the flat arrays of targets that the ledger reads."""

from collections.abc import Sequence

import numpy as np

from portclust.decision.state import ALL, NO_STOCKS, State
from portclust.trading.records import Targets


def targets_of(states: Sequence[State]) -> Targets:
    """One target for each state, with the weights of the tranches that it moves."""
    moved = [
        (target, number, tranche.invested, *tranche.weights)
        for target, state in enumerate(states)
        for number, tranche in enumerate(state.tranches)
        if state.traded in (ALL, number)
    ]
    owners, numbers, invested, stocks, weights = zip(
        (0, 0, 0.0, NO_STOCKS, []), *moved, strict=True
    )
    sizes = [len(part) for part in stocks]
    scaled = np.concatenate(weights) * np.repeat(invested, sizes)
    held = scaled != 0
    return Targets(
        rows=np.array([state.row for state in states], np.int64),
        traded=np.array([state.traded for state in states], np.int64),
        starts=np.repeat(owners, sizes)[held].searchsorted(np.arange(len(states) + 1)),
        tranches=np.repeat(numbers, sizes)[held],
        stocks=np.concatenate(stocks)[held],
        weights=scaled[held],
    )
