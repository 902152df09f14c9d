"""Rolling correlations are those of the window alone, and their keys give the same trees."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.clustering.matrices import as_distances, checked, of_square, of_squares
from portclust.clustering.trees import COMPARING, agglomerate, partitions_into
from portclust.decision import correlations, scan
from portclust.studies import entries
from portclust.trading import planner, scans
from tests.markets import ragged


def awkward(seed):
    prices = ragged(60, seed=seed)
    steady = 1.0002 ** np.arange(len(prices))
    wobbling = steady * np.random.default_rng(seed).normal(1, 1e-6, len(prices))
    moves = np.random.default_rng(seed).normal(1, 0.02, len(prices))
    calmed = np.where(np.arange(len(prices)) < 150, moves, 1 + (moves - 1) * 1e-5).cumprod()
    return prices.assign(TWIN=prices["S07"], STEADY=steady, WOBBLING=wobbling, CALMED=calmed)


@pytest.mark.parametrize(("seed", "days", "most"), [(0, 1, 99), (1, 1, 9), (2, 3, 99)])
def test_keys_are_the_windows_distances_and_exactly_symmetric(seed, days, most, monkeypatch):
    monkeypatch.setattr(correlations, "MOST_STOCKS", most)
    strategy = pc.Strategy(lookback=100, rebalance=4, picks="all", weights="equal")
    plan = pc.backtest(awkward(seed), strategy, return_days=days, baselines=False).run().plan
    rolling = correlations.RollingCorrelations()
    pools = [(view, view.eligible[view.row % 3 :]) for view in map(plan.view, plan.rows)]
    pools += pools[::-9] + [(view, pool[:5]) for view, pool in pools[:7]]  # back in time, and few
    for first in range(0, len(pools), 7):
        batch = pools[first : first + 7]
        for (view, pool), corner in zip(batch, rolling.keys(batch), strict=True):
            window = pd.DataFrame(np.log1p(view.returns(pool))).rolling(days).sum().dropna()
            keys = corner[: len(pool), : len(pool)]
            varies = view.panel.tickers[pool] != "STEADY"  # Its correlations are those of rounding.
            found, expected = as_distances(keys) ** 2, pc.correlation_distance(window) ** 2
            np.testing.assert_allclose(
                *(x[varies][:, varies] for x in (found, expected)), atol=4e-9
            )
            np.testing.assert_array_equal(keys, keys.T)


@pytest.mark.parametrize("linkage", COMPARING)
def test_keys_give_the_tree_of_their_distances_even_with_ties(linkage):
    random = np.random.default_rng(0)
    for size, most in ((2, 9), (30, 4), (300, 50), (300, 2**30)):
        upper = np.triu(random.integers(most, size=(size, size), dtype=np.int32), 1)
        keys = upper + upper.T
        expected = pc.linkage(as_distances(keys), linkage)
        np.testing.assert_array_equal(agglomerate(of_square(keys), linkage)[0], expected)


@pytest.mark.parametrize("seed", range(3))
def test_a_stack_of_matrices_gives_the_cuts_of_each_alone(seed):
    random, sizes = np.random.default_rng(seed), [40, 2, 17, 15, 33]
    stack = np.triu(random.integers(30, size=(len(sizes), 40, 40), dtype=np.int32), 1)
    stack = stack + stack.transpose(0, 2, 1)
    cuts = [
        (matrix, COMPARING[random.integers(3)], int(random.integers(sizes[matrix])) + 1)
        for matrix in random.integers(len(sizes), size=60).tolist()
    ]
    found = partitions_into(of_squares(stack, sizes), cuts)
    for (matrix, linkage, count), partition in zip(cuts, found, strict=True):
        distances = as_distances(stack[matrix, : sizes[matrix], : sizes[matrix]])
        tree, alone = agglomerate(checked(distances), linkage, [count])
        np.testing.assert_array_equal(partition.labels, pc.cut(tree, count))
        np.testing.assert_array_equal(partition.between, alone[count].between)


def test_batches_rolling_and_threads_change_no_result(monkeypatch):
    strategies = [pc.Strategy(lookback=100, tranches=4), pc.Strategy(lookback=100, rebalance=7)]
    screened = pc.Strategy(lookback=100, tranches=4, keep_lowest={"volatility": 0.9})
    varied = pc.Strategy(lookback=100, clusters="auto", representative="medoid")

    def equities():
        return [pc.backtest(awkward(0), each).equity for each in (strategies, screened, varied)]

    with monkeypatch.context() as patch:  # Each decision then scans for itself, from nothing.
        patch.setattr(
            planner, "scanned_views", lambda plans, rows, _: (plans[0].view(r) for r in rows)
        )
        alone = equities()
    monkeypatch.setattr(scans, "cores", lambda: 3)
    monkeypatch.setattr(scan, "STACK_CELLS", 20_000)
    monkeypatch.setattr(entries, "WORTH_THREADS", 0)
    for found, expected in zip(equities(), alone, strict=True):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
