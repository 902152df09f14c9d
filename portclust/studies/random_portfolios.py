"""Portfolios that are like a strategy in everything but which stocks they pick."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from portclust._util.arrays import Ints
from portclust.clustering.trees import Partition
from portclust.decision.context import DecisionContext
from portclust.decision.pipeline import compile_strategy, rebalance_of
from portclust.decision.replay import GivenPicks
from portclust.decision.scan import Candidates
from portclust.market.view import View
from portclust.settings.strategy import Strategy
from portclust.trading.runs import Role, Run


def random_portfolio(run: Run, seed: int, number: int) -> Run:
    """A run like this one, but with random picks from the same pool.

    It picks as many stocks as the strategy did, and keeps as many from one trade day to the next.
    `seed` and `number` together seed the draws.
    """
    choices, random = run.decided.choices, np.random.default_rng([seed, number])

    def pick(view: View, tranche: int, previous: Ints) -> Candidates:
        choice = choices[view.row, tranche]
        kept = np.count_nonzero(run.panel.among(choice.picks, choice.previous))
        order = random.permutation(len(choice.pool))
        held = run.panel.among(choice.pool[order], previous)
        old, new = order[held], order[~held]
        ranks = np.empty(len(order))
        ranks[np.concatenate([old[:kept], new, old[kept:]])] = np.arange(len(order))
        clusters = None if choice.labels is None else Partition(choice.labels, np.empty((0, 0)))
        return Candidates(choice.pool, len(choice.picks), ranks, clusters)

    return with_picks(run, run.decided.strategy, pick)


def with_picks(run: Run, strategy: Strategy, pick: Callable[[View, int, Ints], Candidates]) -> Run:
    """A strategy on the days on which the run rebalanced, with `pick` in place of its selection.

    `pick` is given the view, the tranche and its previous picks.
    """

    def picker(context: DecisionContext) -> Candidates | None:
        view, tranche = context.view, context.state.tranche
        rebalanced = (view.row, tranche) in run.decided.choices
        return pick(view, tranche, context.previous) if rebalanced else None

    chooser = GivenPicks.like(rebalance_of(strategy), picker)
    plan = run.decided.following(replace(compile_strategy(strategy), chooser=chooser))
    return Run.of(run.name, Role.RIVAL, plan, run.terms)
