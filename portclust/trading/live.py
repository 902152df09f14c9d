"""One live decision: where its state comes from, and whose turn it is."""

from typing import NamedTuple

import numpy as np

from portclust._util.progress import Progress
from portclust._util.threads import single_blas_thread
from portclust.decision.decide import Day, decide
from portclust.decision.gate import RegimeSignal
from portclust.decision.needs import require_inputs
from portclust.decision.pipeline import Pipeline, compile_strategy
from portclust.decision.schedule import (
    covered_start,
    first_due,
    period_starts,
    schedule,
    turns_after,
)
from portclust.decision.state import Choice, Holdings, State, Tranche
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.settings.account import Account
from portclust.settings.strategy import Strategy
from portclust.trading.memory import Memory
from portclust.trading.planner import Planner
from portclust.trading.terms import Terms, account_terms

ALIKE = 0.5  # Holdings are the strategy's if their stocks would get this share of its weight.
NEAR = 1.3  # the factor by which a volatility target, or a revised gate, may differ from today's


class Decision(NamedTuple):
    before: State | None
    after: State
    reading: RegimeSignal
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
    require_inputs(panel, strategy)
    row, pipeline = len(panel.dates) - 1, compile_strategy(strategy)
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
        assumed = plan.holdings(view.last) or assumed
    elif holdings and holdings.stocks:
        state = _from_holdings(panel, strategy, pipeline, origin, holdings)

    rate = terms.cash_rates[view.last]
    due, notes = _due(panel, strategy, origin, since, state, pipeline)
    with single_blas_thread():
        (reading,) = pipeline.signals(panel, [row])
        if state and holdings and not (memory or replay):
            trial = decide(pipeline, view, Day((0,), reading, False, rate), state, holdings)
            choice, held = trial.tranches[0].choice, state.tranches[0].weights.columns
            if len(due) < strategy.tranches and choice.weights.of(held).sum() < ALIKE:
                state = None
                notes = ["The holdings are unlike the strategy's, so it starts afresh."]
            else:
                state = _rescaled(state, strategy, choice.scale, holdings)
        new_week = period_starts(panel.days, "week")[-1] > since
        day = Day(due, reading, pipeline.weekly and (new_week or bool(due)), rate)
        after = decide(pipeline, view, day, state, holdings or assumed)
    if isinstance(strategy.rebalance, int):  # The last period that has begun for every tranche.
        passed = (row - origin - strategy.rebalance_offset) // strategy.rebalance
        origin += max(0, passed) * strategy.rebalance
    else:
        origin = row
    return Decision(state, after, reading, origin, terms, notes)


def _due(
    panel: Panel,
    strategy: Strategy,
    origin: int,
    since: int,
    state: State | None,
    pipeline: Pipeline,
) -> tuple[tuple[int, ...], list[str]]:
    """The tranches that trade today, and a note if the backtest would not trade just those."""
    row, turns = len(panel.dates) - 1, turns_after(panel, strategy, origin, since)
    if turns:
        due = tuple(sorted({tranche for tranches in turns.values() for tranche in tranches}))
        late = [f"This makes up for the rebalance of {panel.date(max(turns))}."]
        return due, [] if row in turns else late
    if state and pipeline.weekly and period_starts(panel.days, "week")[-1] > since:
        return (), ["Only the gate is read on this day: these are the drifted holdings."]
    if state and pipeline.daily:
        return (), ["No rebalance is due, so only the daily rules are applied."]
    chosen_on = [tranche.choice.row for tranche in state.tranches] if state else [0]
    note = (
        f"The backtest would not rebalance on {panel.date(row)}. These are the weights that it "
        "would take if it did."
    )
    return (int(np.argmin(chosen_on)),), [note]


def _from_holdings(
    panel: Panel, strategy: Strategy, pipeline: Pipeline, origin: int, holdings: Holdings
) -> State | None:
    """Each tranche holds the same stocks, under the gate's reading on its own last trade day."""
    assert holdings.stocks
    row, weights = len(panel.dates) - 1, holdings.stocks.normalised()
    read_on = [row] * strategy.tranches
    for day, due in turns_after(panel, strategy, origin, strategy.lag).items():
        for tranche in due if day < row else ():
            read_on[tranche] = day
    if strategy.gate_every == "week":
        latest = [day for day in read_on if day < row] + [*period_starts(panel.days[:-1], "week")]
        read_on = [max(latest, default=row)] * strategy.tranches
    exposures = [pipeline.signals(panel, [day])[0].exposure for day in read_on]
    if not any(exposures) or not len(weights.columns):  # Whatever is held is no pick.
        return None
    choice = Choice(row - 1, weights.columns, weights)
    return State(row - 1, tuple(Tranche(choice, weights, e, 1.0, row - 1) for e in exposures))


def _rescaled(state: State, strategy: Strategy, todays: float, holdings: Holdings) -> State:
    """At the scale that the holdings show, unless it is so far from today's that cash has moved."""
    assert holdings.stocks
    exposure = np.mean([tranche.exposure for tranche in state.tranches])
    shown = float(holdings.stocks.values.sum() / holdings.equity / exposure)
    scale = min(shown, strategy.max_leverage) if todays / NEAR < shown < todays * NEAR else todays
    tranches = (t._replace(choice=t.choice._replace(scale=scale)) for t in state.tranches)
    return state._replace(tranches=tuple(tranches))
