"""Portfolios that are like a strategy in everything but which stocks they pick."""

import numpy as np

from portclust._util.arrays import Bools, Ints
from portclust.decision.scan import Candidates
from portclust.results.runs import Run


def random_twin(run: Run, seed: int, number: int) -> Run:
    """On each trade day it picks as many stocks as the strategy, and keeps as many of its last."""
    assert run.plan
    plan, path = run.plan, run.plan.path
    random = np.random.default_rng([seed, number])

    def pick(i: int, _: Candidates, held: Bools) -> Ints:
        count, kept = len(path.picks[i]), path.kept[i]
        order = random.permutation(len(held))
        old, new = order[held[order]], order[~held[order]]
        return np.sort(np.concatenate([old[:kept], new, old[kept:]])[:count])

    return run.rewalked(plan.strategy, pick)
