"""One live decision: where its state comes from, whose turn it is, and when the next is due."""

import datetime as dt
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats
from portclust._util.progress import Progress
from portclust._util.text import listed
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
from portclust.decision.state import ALL, NO_TRANCHE, Choice, Holdings, State, Tranche, Weights
from portclust.live.memory import Memory
from portclust.market.exchanges import any_open, open_on
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.settings.account import Account
from portclust.settings.strategy import Strategy
from portclust.trading.planner import Planner
from portclust.trading.terms import Terms, account_terms

NEAR = 1.3  # the factor by which a volatility target, or a revised gate, may differ from today's
HORIZON = 400  # days in which the next trade day is looked for


class LiveDecision(NamedTuple):
    """One live day's decision: the strategy's state before and after it, and the target."""

    before: State | None
    after: State
    """It is `before` itself on a day on which the strategy holds."""
    target: Floats
    """The target for each stock. On a day on which the strategy holds, the drifted one."""
    weights: Floats
    """The same for sizing orders: with a `lag`, the tranches that rest have drifted further."""
    signal: RegimeSignal
    due: tuple[int, ...]
    """The tranches whose turn it is, from 0."""
    made_up: list[str]
    """The rebalance days that were missed, and that this one makes up for."""
    next_day: dt.date | None
    """The next day on which the strategy may trade, if the calendar tells."""
    knows_holidays: bool
    origin: int
    """The row from which a `rebalance` in rows is next counted."""
    terms: Terms
    notes: list[str]

    @property
    def holds(self) -> bool:
        return self.after is self.before

    @property
    def summary(self) -> str:
        """Who trades today and why, in sentences."""
        count, due = len(self.after.tranches), [tranche + 1 for tranche in self.due]
        if self.holds:
            text = "The rebalance is skipped, so the strategy holds." if due else "No trade is due."
        elif not due:
            text = "No rebalance is due, but the gate or a rule has moved."
        elif count == 1:
            text = "The portfolio is rebalanced."
        elif len(due) == 1:
            text = f"Tranche {due[0]} of {count} is rebalanced."
        else:
            text = f"Tranches {listed(due)} of {count} are rebalanced."
        if self.made_up:
            text += f" This makes up for the rebalance of {listed(self.made_up, 4)}."
        holiday = "" if self.knows_holidays else ", or the day after if that is a holiday"
        return f"{text} The next trade day is {self.next_day}{holiday}." if self.next_day else text


def decide_live(
    panel: Panel,
    strategy: Strategy,
    account: Account,
    memory: Memory | None,
    holdings: Holdings | None,
    *,
    replay: bool,
    on_schedule: bool,
    progress: Progress,
) -> LiveDecision:
    """Make the decision for the panel's last row, which is the trade day.

    The state before it comes from `memory`, from a `replay` of the backtest, or else from the
    holdings. Between trade days the tranche that has waited longest rebalances, unless
    `on_schedule`.
    """
    require_inputs(panel, strategy)
    row, pipeline = len(panel.dates) - 1, compile_strategy(strategy)
    start = covered_start(panel, [strategy], account.start)
    first = (first_due(panel, strategy, start) if replay else None) or row
    days, terms = schedule(panel, strategy, start, first), account_terms(panel, account, first)
    view, origin, since = View(panel, row, days.lag, days.lookback), days.origin, row - 1
    state, assumed = None, Holdings(account.capital)
    if memory:
        state = memory.to_state(panel, strategy.tranches)
        origin, since = memory.row(panel, "origin"), min(memory.row(panel, "date"), row - 1)
    elif replay:
        planner = Planner(panel)
        plan = planner.add(strategy, days, terms)
        planner.run(progress)
        state = next((state for state in reversed(plan.states) if state.row < row), None)
        assumed = plan.holdings(view.last) or assumed
    elif on_schedule and isinstance(strategy.rebalance, int) and not account.start:
        origin = row - strategy.rebalance_offset  # A new journal counts from its first day.

    turns = turns_after(panel, strategy, origin, since)
    due = tuple(sorted({tranche for tranches in turns.values() for tranche in tranches}))
    new_week = pipeline.weekly and period_starts(panel.days, "week")[-1] > since
    notes = []
    if not due and not (state and (new_week or pipeline.daily or on_schedule)):
        chosen_on = [tranche.choice.row for tranche in state.tranches] if state else [0]
        due = (int(np.argmin(chosen_on)),)
        notes += [] if on_schedule else [_off_schedule(panel)]

    with single_blas_thread():
        (signal,) = pipeline.signals(panel, [row])
        # A new account takes one exposure, today's, whenever the replay's tranches last read it.
        all_follow_gate = new_week or (pipeline.weekly and bool(due)) or bool(replay and holdings)
        day = Day(due, signal, all_follow_gate, terms.cash_rates[view.last])
        if not (memory or replay):
            day = day._replace(due=tuple(range(strategy.tranches)))
            state = _from_holdings(pipeline, view, day, strategy, holdings) if holdings else None
        after = decide(pipeline, view, day, state, holdings or assumed)
    target = after.drifted(panel, row - 1) if after is state else after.target(panel, view.last)

    stocks = np.arange(len(panel.tickers))
    next_day = _next_day(panel, strategy, pipeline, origin)
    if isinstance(strategy.rebalance, int):  # The last period that has begun for every tranche.
        passed = (row - origin - strategy.rebalance_offset) // strategy.rebalance
        origin += max(0, passed) * strategy.rebalance
    else:
        origin = row
    return LiveDecision(
        before=state,
        after=after,
        target=target.of(stocks),
        weights=_at_last_prices(panel, state, after, target).of(stocks),
        signal=signal,
        due=day.due if state else tuple(range(strategy.tranches)),
        made_up=[panel.date(missed) for missed in turns if missed < row],
        next_day=next_day,
        knows_holidays=bool(open_on(panel.exchanges, int(panel.days[-1]))[1].any()),
        origin=origin,
        terms=terms,
        notes=notes,
    )


def _at_last_prices(panel: Panel, before: State | None, after: State, target: Weights) -> Weights:
    if before is None or after is before or after.traded in (ALL, NO_TRANCHE):
        return target
    eve, tranches = len(panel.dates) - 2, list(after.tranches)
    capital = before.tranches[after.traded].positions(panel, eve)[1]
    tranches[after.traded] = tranches[after.traded]._replace(capital=capital, valued=eve)
    return after._replace(tranches=tuple(tranches)).drifted(panel, eve)


def _off_schedule(panel: Panel) -> str:
    return (
        f"The backtest would not rebalance on {panel.date(-1)}. These are the weights that it "
        "would take if it did."
    )


def _from_holdings(
    pipeline: Pipeline, view: View, day: Day, strategy: Strategy, holdings: Holdings
) -> State | None:
    """Each tranche holds the same stocks, as its previous picks. All of them then choose anew."""
    if not (holdings.stocks and day.signal.exposure):
        return None
    weights, eve = holdings.stocks.normalised(), view.row - 1
    if not len(weights.columns):
        return None

    def at_scale(scale: float) -> State:
        choice = Choice(eve, weights.columns, weights, scale)
        return State(eve, (Tranche(choice, weights, day.signal.exposure, 1.0, eve),) * len(day.due))

    if not (strategy.volatility_target or strategy.max_volume_days):
        return at_scale(1.0)
    # The holdings show their scale, unless it is so far from today's that cash must have moved.
    trial = decide(pipeline, view, day._replace(due=(0,)), at_scale(1.0), holdings)
    todays = trial.tranches[0].choice.scale
    shown = float(holdings.stocks.values.sum() / holdings.equity / day.signal.exposure)
    near = todays / NEAR < shown < todays * NEAR
    return at_scale(min(shown, strategy.max_leverage) if near else todays)


def _next_day(panel: Panel, strategy: Strategy, pipeline: Pipeline, origin: int) -> dt.date | None:
    """From the schedule, on the panel's days followed by the coming sessions."""
    if not panel.frequency.daily:
        return None
    row, coming = len(panel.dates) - 1, panel.days[-1] + np.arange(1, HORIZON)
    coming = coming[any_open(panel.exchanges.tolist(), panel.days[:-1], coming)]
    dates = pd.DatetimeIndex(coming.astype("datetime64[D]"))
    longer = replace(panel, dates=panel.dates.append(dates.as_unit(panel.dates.unit)), memo={})
    rows = [*turns_after(longer, strategy, origin, row), *([row + 1] if pipeline.daily else [])]
    if pipeline.weekly:
        rows += [week for week in period_starts(longer.days, "week").tolist() if week > row]
    return longer.dates[min(rows)].date() if rows else None
