"""The decision step. A backtest loops over it, and live trading calls it once."""

from typing import NamedTuple

import numpy as np

from portclust.decision.context import DecisionContext, OwnAccount, OwnState
from portclust.decision.gate import RegimeSignal
from portclust.decision.pipeline import Pipeline
from portclust.decision.rebalance import Chooser
from portclust.decision.state import NO_STOCKS, NOTHING, Choice, Holdings, State, Tranche, Weights
from portclust.errors import LimitError, SolverError
from portclust.market.view import View


class Day(NamedTuple):
    """What the calendar and the market say about a day."""

    due: tuple[int, ...]
    """The tranches whose turn it is. With none, only the gate and the rules are consulted."""
    signal: RegimeSignal
    all_follow_gate: bool
    """Whether the tranches that are not due follow this signal too."""
    cash_rate: float
    """The yearly interest on cash that is known on the last row that the decision reads."""


def decide(
    pipeline: Pipeline, view: View, day: Day, state: State | None, holdings: Holdings | None
) -> State:
    """The state after a day, whose `target` is what to hold. With no trade, it is the one given.

    `state` is None on the first trade day. `holdings` is the real account at the view's last row,
    and may be None only if the pipeline does not read the ledger.
    """
    if state is None:
        choice = _choice(pipeline.chooser, view, day, None, 0, holdings)
        choice = choice or Choice(view.row, NO_STOCKS, NOTHING)
        # On its own first turn, each of the other tranches picks as if it began there.
        choices = [choice] + [choice._replace(picks=NO_STOCKS)] * (pipeline.timing.tranches - 1)
        exposure = day.signal.exposure
        tranches = (Tranche(each, each.weights, exposure, 1.0, view.last) for each in choices)
        return State(view.row, tuple(tranches))

    chosen = {}
    for tranche in day.due:
        if choice := _choice(pipeline.chooser, view, day, state, tranche, holdings):
            chosen[tranche] = choice
    after = _adopted(view, day, state, chosen)
    for rule in pipeline.rules:
        after = rule.apply(view, state, after, holdings if rule.reads_ledger else None)
    return after


def _choice(
    chooser: Chooser,
    view: View,
    day: Day,
    state: State | None,
    tranche: int,
    holdings: Holdings | None,
) -> Choice | None:
    """The chooser is given just what it declares. If that is a plain value, its work is shared."""
    last = state.tranches[tranche].choice if state else None
    previous = last.picks if last else NO_STOCKS
    own_state = OwnState(tranche, last) if chooser.reads_state else None
    own_account = None
    if chooser.reads_ledger:
        assert holdings
        held = _held(view, state, tranche, holdings) if state else NOTHING
        own_account = OwnAccount(holdings.equity, held)
    context = DecisionContext(view, previous, day.cash_rate, own_state, own_account)
    try:
        if own_state or own_account:
            return chooser.choose(context)
        if (key := (chooser, previous.tobytes(), day.cash_rate)) not in view.memo:
            view.memo[key] = chooser.choose(context)
        return view.memo[key]
    except (LimitError, SolverError) as error:
        raise type(error)(f"on {view.panel.date(view.row)}: {error}") from None


def _adopted(view: View, day: Day, state: State, chosen: dict[int, Choice]) -> State:
    """The state with some tranches' new choices, and the gate's exposure."""
    exposure = day.signal.exposure
    if chosen and len(state.tranches) == 1:  # a shortcut: there is no other tranche to value
        return State(view.row, (Tranche(chosen[0], chosen[0].weights, exposure, 1.0, view.last),))

    resting = [tranche for number, tranche in enumerate(state.tranches) if number not in chosen]
    gate_moved = day.all_follow_gate and any(tranche.exposure != exposure for tranche in resting)
    if not chosen and not gate_moved:
        return state
    if resting and len(chosen) == 1 and not gate_moved and _same_year(view, state):
        ((due, choice),) = chosen.items()
        capital = state.tranches[due].positions(view.panel, view.last)[1]
        tranche = Tranche(choice, choice.weights, exposure, capital, view.last)
        return State(view.row, (*state.tranches[:due], tranche, *state.tranches[due + 1 :]), due)

    # All the tranches trade, and each is brought back to an equal share.
    levelled = []
    for number, old in enumerate(state.tranches):
        if new := chosen.get(number):
            levelled.append(Tranche(new, new.weights, exposure, 1.0, view.last))
        else:
            held = old.drifted(view.panel, view.last)
            kept = exposure if day.all_follow_gate else old.exposure
            levelled.append(Tranche(old.choice, held, kept, 1.0, view.last))
    return State(view.row, tuple(levelled))


def _held(view: View, state: State, tranche: int, holdings: Holdings) -> Weights:
    """What a tranche holds, as shares of what it meant to invest. The rest is spare cash."""
    own = state.tranches[tranche]
    if holdings.stocks is None:
        return own.drifted(view.panel, view.last) if own.invested else NOTHING
    columns, values = holdings.stocks
    if len(state.tranches) == 1 and own.invested == 1:
        return Weights(columns, values / holdings.equity) if holdings.equity > 0 else NOTHING

    positions, sizes = zip(
        *(each.positions(view.panel, view.last) for each in state.tranches), strict=True
    )
    claims = np.array(
        [
            Weights(each.weights.columns, abs(held)).of(columns)
            for each, held in zip(state.tranches, positions, strict=True)
        ]
    )
    total = claims.sum(axis=0)  # A real position is shared as the state shares it.
    ours = values * np.divide(claims[tranche], total, out=np.ones(len(columns)), where=total > 0)
    stake = holdings.equity * positions[tranche].sum() / (sum(sizes) or 1.0)
    if not stake > 0:
        return Weights(columns, ours).normalised()
    # Beside other tranches or the gate's cash, its stake is known only roughly.
    return Weights(columns[ours != 0], ours[ours != 0] / stake).rounded_up()


def _same_year(view: View, state: State) -> bool:
    """Whether any tranche has been brought to its weights this year. A rule's sale is not that."""
    lag = view.row - view.last
    latest = min(state.row, max(tranche.valued for tranche in state.tranches) + lag)
    return bool(view.panel.years[view.row] == view.panel.years[latest])
