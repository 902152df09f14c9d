"""The decision step. A backtest loops over it, and live trading calls it once."""

from typing import NamedTuple

import numpy as np

from portclust.decision.choosing import Chooser
from portclust.decision.gate import Reading
from portclust.decision.state import NO_STOCKS, NOTHING, Choice, State, Tranche, Weights
from portclust.market.view import View

USUAL_CASH = 0.05  # Up to this share is a buffer and the rounding of shares, and not spare cash.


class Day(NamedTuple):
    """What the calendar and the market say about a day."""

    due: tuple[int, ...]
    """The tranches whose turn it is. With none, only the gate is read."""
    reading: Reading
    regates: bool
    """Whether the tranches that are not due follow this reading too."""


class Holdings(NamedTuple):
    equity: float
    stocks: Weights | None = None
    """The value of each position. Without them, the state's own weights have drifted."""


def decide(
    chooser: Chooser, view: View, day: Day, state: State | None, holdings: Holdings
) -> State:
    """The state after a day, whose `target` is what to hold. With no trade, it is the one given."""
    exposure, count = day.reading.exposure, chooser.strategy.tranches
    if state is None:
        choice = _choice(chooser, view, None, 0, holdings)
        # On its own first turn, each of the other tranches picks as if it began there.
        choices = [choice] + [choice._replace(picks=NO_STOCKS)] * (count - 1)
        tranches = (Tranche(each, each.weights, exposure, 1.0, view.last) for each in choices)
        return State(view.row, tuple(tranches))

    if count == 1 and day.due:  # a shortcut: there is no other tranche to value
        choice = _choice(chooser, view, state, 0, holdings)
        return State(view.row, (Tranche(choice, choice.weights, exposure, 1.0, view.last),))

    resting = [t for number, t in enumerate(state.tranches) if number not in day.due]
    gate_moved = day.regates and any(tranche.exposure != exposure for tranche in resting)
    if not day.due and not gate_moved:
        return state
    if resting and len(day.due) == 1 and not gate_moved and _same_year(view, state):
        (due,) = day.due
        choice = _choice(chooser, view, state, due, holdings)
        capital = state.tranches[due].positions(view.panel, view.last)[1]
        tranche = Tranche(choice, choice.weights, exposure, capital, view.last)
        return State(view.row, (*state.tranches[:due], tranche, *state.tranches[due + 1 :]), due)

    # All the tranches trade, and each is brought back to an equal share.
    levelled = []
    for number, old in enumerate(state.tranches):
        if number in day.due:
            choice = _choice(chooser, view, state, number, holdings)
            levelled.append(Tranche(choice, choice.weights, exposure, 1.0, view.last))
        else:
            held = old.drifted(view.panel, view.last)
            kept = exposure if day.regates else old.exposure
            levelled.append(Tranche(old.choice, held, kept, 1.0, view.last))
    return State(view.row, tuple(levelled))


def _choice(
    chooser: Chooser, view: View, state: State | None, tranche: int, holdings: Holdings
) -> Choice:
    choice = chooser.made.get((view.row, tranche))
    if choice is None:
        previous = state.tranches[tranche].choice.picks if state else NO_STOCKS
        held = NOTHING
        if state and chooser.minds_holdings:
            held = _held(view, state, tranche, holdings)
        choice = chooser.choose(view, tranche, previous, held, holdings.equity)
        chooser.made[view.row, tranche] = choice
    return choice


def _held(view: View, state: State, tranche: int, holdings: Holdings) -> Weights:
    """What a tranche holds, as shares of what it meant to invest. The rest is spare cash."""
    own = state.tranches[tranche]
    if holdings.stocks is None or not own.invested:  # The gate may have sold it all.
        # Strategies with other gates share the next choice, so it follows from the last alone.
        return own.choice.drifted(view.panel, view.last)
    columns, values = holdings.stocks
    positions, sizes = zip(
        *(t.positions(view.panel, view.last) for t in state.tranches), strict=True
    )
    claims = np.array(
        [
            Weights(each.weights.columns, abs(held)).of(columns)
            for each, held in zip(state.tranches, positions, strict=True)
        ]
    )
    total = claims.sum(axis=0)  # A real position is shared as the state shares it.
    ours = values * np.divide(claims[tranche], total, out=np.ones(len(columns)), where=total > 0)
    stake = holdings.equity * own.invested * sizes[tranche] / (sum(sizes) or 1.0)
    if ours.sum() >= (1 - USUAL_CASH) * stake:
        return Weights(columns, ours).normalised()
    return Weights(columns[ours != 0], ours[ours != 0] / (stake or 1.0))


def _same_year(view: View, state: State) -> bool:
    return bool(view.panel.years[view.row] == view.panel.years[state.row])
