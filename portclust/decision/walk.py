"""The second stage: one loop through the dates that carries the picks and the drifted weights.

Its weights come before the gate and before costs, so strategies that differ only there share it.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust.clustering.picks import calmest_picks, distant_picks
from portclust.decision.own_steps import own_selection, past_returns
from portclust.decision.scan import Candidates
from portclust.decision.weighing import Holdings, Weigher
from portclust.errors import LimitError, SolverError
from portclust.market.notes import Note
from portclust.market.panel import Panel
from portclust.market.schedule import Schedule
from portclust.settings.strategy import Strategy

GATE_SETTINGS = (
    "gate",
    "gate_every",
    "exposure",
    "regime_weeks",
    "regime_features",
    "jump_penalty",
)
WALK_SETTINGS = tuple(s for s in Strategy.model_fields if s not in (*GATE_SETTINGS, "name"))

# From a date's position, its candidates, and which of them are previous picks, to positions.
Picker = Callable[[int, Candidates, Bools], Ints]


@dataclass(eq=False)
class Path:
    """For each trade day: the columns picked, and the holdings wanted."""

    schedule: Schedule
    candidates: Sequence[Candidates]
    picks: list[Ints] = field(default_factory=list)
    holdings: list[Holdings] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    later_correlations: Floats | None = None

    @cached_property
    def kept(self) -> list[int]:
        """How many of each trade day's picks were previous picks."""
        return [0, *(len(np.intersect1d(*pair)) for pair in pairwise(self.picks))]


def walk_key(strategy: Strategy) -> Hashable:
    return strategy.key(*WALK_SETTINGS)


def walk(
    panel: Panel,
    schedule: Schedule,
    strategy: Strategy,
    candidates: Sequence[Candidates],
    cash_rates: Floats,
    picker: Picker | None = None,
    tick: Callable[[int, int], None] = lambda done, total: None,
) -> Path:
    """Pick and weigh on each trade day. `picker` stands in for the strategy's selection."""
    path, weigher = Path(schedule, candidates), Weigher(panel, schedule, strategy, cash_rates)
    pick = picker or _picker(panel, schedule, strategy)
    previous = np.zeros(len(panel.tickers), bool)
    nothing = holdings = Holdings(np.empty(0, np.int64), np.empty(0))
    since = 0
    for i, (row, today) in enumerate(zip(schedule.rows.tolist(), candidates, strict=True)):
        tick(i, len(candidates))
        eligible = today.eligible
        picks = eligible[pick(i, today, previous[eligible])] if len(eligible) >= 2 else eligible[:0]
        if len(picks):
            drifted = (
                holdings.drifted(panel, since, row, schedule.lag)
                if weigher.minds_turnover
                else nothing
            )
            try:
                holdings, fallbacks = weigher.weigh(row, picks, drifted)
            except (LimitError, SolverError) as error:
                raise type(error)(f"{strategy.label} on {panel.date(row)}: {error}") from None
            path.notes += [Note("fallback", f"{why}.", panel.date(row)) for why in fallbacks]
        else:
            why = (
                "fewer than two stocks are eligible" if len(eligible) < 2 else "nothing was picked"
            )
            path.notes.append(Note("in_cash", f"In cash: {why}.", panel.date(row)))
            holdings = nothing
        previous.fill(False)
        previous[picks], since = True, row
        path.picks.append(picks)
        path.holdings.append(holdings)
    return path


def _picker(panel: Panel, schedule: Schedule, strategy: Strategy) -> Picker:
    stickiness = strategy.stickiness

    def distant(_: int, today: Candidates, held: Bools) -> Ints:
        assert today.partition
        return distant_picks(today.partition, today.scores, held, today.wanted, stickiness)

    def calmest(_: int, today: Candidates, held: Bools) -> Ints:
        return calmest_picks(today.scores, held, today.wanted, stickiness)

    def everything(_: int, today: Candidates, held: Bools) -> Ints:
        return np.arange(len(held))

    def own(i: int, today: Candidates, held: Bools) -> Ints:
        last = int(schedule.rows[i]) - schedule.lag
        past = past_returns(panel, last, schedule.lookback, today.eligible)
        previous = list(past.columns[held])
        return own_selection(strategy.selection, past, count=today.wanted, previous=previous)

    if strategy.selection not in ("distant", "low_volatility"):
        return own
    return everything if strategy.picks == "all" else distant if strategy.clustered else calmest
