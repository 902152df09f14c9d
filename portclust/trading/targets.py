"""A strategy's states, as the flat arrays of targets that the ledger reads."""

from collections.abc import Sequence

import numpy as np

from portclust._util.arrays import Ints
from portclust.decision.state import ALL, NOTHING, State, Weights
from portclust.market.panel import Panel
from portclust.trading.records import Targets


def targets_of(states: Sequence[State]) -> Targets:
    """One target for each state, with the weights of the tranches that it moves, and its sales."""
    moved = [
        (target, number, tranche)
        for target, state in enumerate(states)
        for number, tranche in enumerate(state.tranches)
        if state.traded in (ALL, number)
    ]
    owners = np.array([(target, number) for target, number, _ in moved], np.int64).reshape(-1, 2)
    stocks, weights = zip(NOTHING, *(tranche.weights for *_, tranche in moved), strict=True)
    owner = np.arange(len(moved)).repeat([len(part) for part in stocks[1:]])
    scaled = np.concatenate(weights) * np.array([tranche.invested for *_, tranche in moved])[owner]
    (held,) = scaled.nonzero()
    entries = [*owners.T.take(owner[held], axis=1), np.concatenate(stocks)[held], scaled[held]]
    sales = [(target, *sale, 0.0) for target, state in enumerate(states) for sale in state.sales]
    if sales:
        added = list(zip(*sales, strict=True))
        places = entries[0].searchsorted(added[0])
        entries = [np.insert(old, places, new) for old, new in zip(entries, added, strict=True)]
    return Targets(
        np.array([state.row for state in states], np.int64),
        np.array([state.traded for state in states], np.int64),
        entries[0].searchsorted(np.arange(len(states) + 1)),
        *entries[1:],
    )


def whole_targets(states: Sequence[State], panel: Panel, lag: int) -> tuple[Ints, Weights]:
    """`State.drifted` for all the states at once, end to end, and the trade day of each entry."""
    tranches = [tranche for state in states for tranche in state.tranches]
    rows, count = np.array([state.row for state in states]), len(states[0].tranches)
    capital, invested, valued = np.array([(t.capital, t.invested, t.valued) for t in tranches]).T
    owner = np.repeat(np.arange(len(tranches)), [len(t.weights.columns) for t in tranches])
    columns, weights = map(np.concatenate, zip(*(t.weights for t in tranches), strict=True))
    state = owner // count
    since, last = valued.astype(np.int64)[owner], rows[state] - lag

    bought = (capital * invested)[owner] * weights
    values = bought * panel.closes[last, columns] / panel.closes[since, columns]
    worth = (capital + np.bincount(owner, values - bought, len(tranches))).clip(0)
    totals = worth.reshape(-1, count).sum(axis=1)
    # Delistings are numbered by stock and then by row, so a search counts those within a span.
    exits = np.sort(panel.exits.columns * len(panel.dates) + panel.exits.rows)
    before, by_now = exits.searchsorted(columns * len(panel.dates) + [since, last], "right")
    values[before < by_now] = 0.0

    cells, place = np.unique(state * len(panel.tickers) + columns, return_inverse=True)
    values, (state, columns) = np.bincount(place, values), np.divmod(cells, len(panel.tickers))
    held = (values != 0) & (totals[state] != 0)
    state = state[held]
    return rows[state], Weights(columns[held], values[held] / totals[state])
