"""One live decision: where its state comes from, and whose turn it is."""

from typing import NamedTuple

import numpy as np

from portclust._util.progress import Progress
from portclust._util.threads import single_blas_thread
from portclust.decision.choosing import Chooser
from portclust.decision.decide import Day, Holdings, decide
from portclust.decision.gate import Reading, read_gate
from portclust.decision.schedule import (
    covered_start,
    first_due,
    period_starts,
    schedule,
    turns_after,
)
from portclust.decision.state import Choice, State, Tranche
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.settings.account import Account
from portclust.settings.strategy import Strategy
from portclust.trading.memory import Memory
from portclust.trading.planner import Planner
from portclust.trading.terms import Terms, account_terms


class Decision(NamedTuple):
    before: State | None
    after: State
    reading: Reading
    origin: int
    """The row from which a `rebalance` in rows is next counted."""
    terms: Terms
    notes: list[str]


def decide_live(
    panel: Panel,
    strategy: Strategy,
    account: Account,
    memory: Memory | None,
    holdings: Holdings | None,
    replay: bool,
    progress: Progress,
) -> Decision:
    """For the panel's last row. The state is from `memory`, a replay, or else the holdings."""
    row, notes = len(panel.dates) - 1, []
    start = covered_start(panel, [strategy], account.start)
    first = (first_due(panel, strategy, start) if replay else None) or row
    days, terms = schedule(panel, strategy, start, first), account_terms(panel, account, first)
    view, origin, since = View(panel, row, days.lag, days.lookback), days.origin, row - 1
    state, assumed = None, Holdings(account.capital)
    if memory:
        state = memory.recalled(panel, strategy.tranches)
        origin, since = memory.row(panel, "origin"), min(memory.row(panel, "date"), row - 1)
    elif replay:
        planner = Planner(panel)
        plan = planner.add(strategy, days, terms)
        planner.run(progress)
        state = next((state for state in reversed(plan.states) if state.row < row), None)
        assumed = plan.holdings(view)
    elif holdings and holdings.stocks:
        state = _from_holdings(panel, strategy, origin, holdings)

    weekly = strategy.gate is not False and strategy.gate_every == "week"
    turns = turns_after(panel, strategy, origin, since)
    due = tuple(sorted({tranche for tranches in turns.values() for tranche in tranches}))
    if due and row not in turns:
        notes.append(f"This makes up for the rebalance of {panel.date(max(turns))}.")
    elif not due and state and weekly and period_starts(panel.days, "week")[-1] > since:
        notes.append("Only the gate is read on this day: these are the drifted holdings.")
    elif not due:
        rows = [tranche.choice.row for tranche in state.tranches] if state else [0]
        due = (int(np.argmin(rows)),)
        notes.append(
            f"The backtest would not rebalance on {panel.date(row)}. These are the weights that it "
            "would take if it did."
        )

    with single_blas_thread():
        (reading,) = read_gate(panel, strategy, [row])
        chooser, day = Chooser(panel, strategy, terms.cash_rates), Day(due, reading, weekly)
        after = decide(chooser, view, day, state, holdings or assumed)
        if state and not (memory or replay) and strategy.tranches > 1 and _unlike(chooser, state):
            notes.append("The holdings are unlike the strategy's, so all tranches are bought now.")
            after = decide(chooser, view, day, None, holdings or assumed)
    if isinstance(strategy.rebalance, int):  # The last period that has begun for every tranche.
        passed = (row - origin - strategy.rebalance_offset) // strategy.rebalance
        origin += max(0, passed) * strategy.rebalance
    else:
        origin = row
    return Decision(state, after, reading, origin, terms, notes)


def _from_holdings(panel: Panel, strategy: Strategy, origin: int, holdings: Holdings) -> State:
    """Each tranche holds an equal part of the stocks, under the gate's last reading."""
    assert holdings.stocks
    row, weights = len(panel.dates) - 1, holdings.stocks.normalised()
    earlier = [day for day in turns_after(panel, strategy, origin, strategy.lag) if day < row]
    if strategy.gate_every == "week":
        earlier += period_starts(panel.days[:-1], "week")[-1:].tolist()
    exposure = read_gate(panel, strategy, [max(earlier, default=row)])[0].exposure
    invested = holdings.stocks.values.sum() / holdings.equity
    scale = min(invested / exposure, strategy.max_leverage) if exposure else 1.0
    choice = Choice(row - 1, holdings.stocks.columns, weights, max(scale, 0.0))
    return State(row - 1, (Tranche(choice, weights, exposure, 1.0, row - 1),) * strategy.tranches)


def _unlike(chooser: Chooser, state: State) -> bool:
    """Whether most of what was just chosen is not held at all."""
    held = state.tranches[0].weights.columns
    return any(choice.weights.of(held).sum() < 0.5 for choice in chooser.made.values())
