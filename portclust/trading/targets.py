"""A strategy's states, as the flat arrays of targets that the book reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust.decision.state import ALL, NO_STOCKS, State


class Targets(NamedTuple):
    """Target i is for `rows[i]`. Its entries run from `starts[i]` up to `starts[i + 1]`."""

    rows: Ints
    traded: Ints
    """For each target, the one tranche that it moves, or ALL."""
    starts: Ints
    tranches: Ints
    stocks: Ints
    weights: Floats
    """After the gate, as shares of the entry's tranche."""


def targets_of(states: Sequence[State]) -> Targets:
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
