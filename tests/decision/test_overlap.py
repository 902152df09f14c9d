"""Distances from shared rows are those from the window alone."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.decision.overlap import Overlap, overlapping
from portclust.trading import planner
from tests.markets import ragged


def awkward(seed):
    prices = ragged(30, seed=seed)
    steady = 1.0002 ** np.arange(len(prices))
    wobbling = steady * np.random.default_rng(seed).normal(1, 1e-6, len(prices))
    return prices.assign(TWIN=prices["S07"], STEADY=steady, WOBBLING=wobbling)


@pytest.mark.parametrize("seed", range(3))
def test_the_distances_are_equal_and_exactly_symmetric(seed):
    plan = pc.backtest(awkward(seed), pc.Strategy(lookback=100, rebalance=4)).run().plan
    groups = list(overlapping([plan.view(row) for row in plan.schedule.turns]))
    assert len(groups[0]) == 6
    for group in groups:
        overlap = Overlap(group)
        for view in group:
            found = overlap.distances(view, view.eligible[1:])
            expected = pc.correlation_distance(np.log1p(view.returns(view.eligible[1:])))
            np.testing.assert_allclose(found, expected, atol=1e-9)
            np.testing.assert_array_equal(found, found.T)


def test_sharing_and_threads_change_no_result(monkeypatch):
    strategies = [pc.Strategy(lookback=100, tranches=4), pc.Strategy(lookback=100, rebalance=7)]
    screened = pc.Strategy.preset("steady").replace(lookback=100)

    def equities():
        return [pc.backtest(awkward(0), each).equity for each in (strategies, screened)]

    alone = equities()
    monkeypatch.setattr(planner, "WORTH_SHARING", 0)
    monkeypatch.setattr(planner, "WORTH_THREADS", 0)
    for found, expected in zip(equities(), alone, strict=True):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
