"""Rolling correlations are those of the window alone, and their keys give the same trees."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.clustering.matrices import as_distances, of_square
from portclust.clustering.trees import COMPARING, agglomerate
from portclust.decision import correlations
from portclust.trading import scans
from tests.markets import ragged


def awkward(seed):
    prices = ragged(60, seed=seed)
    steady = 1.0002 ** np.arange(len(prices))
    wobbling = steady * np.random.default_rng(seed).normal(1, 1e-6, len(prices))
    return prices.assign(TWIN=prices["S07"], STEADY=steady, WOBBLING=wobbling)


@pytest.mark.parametrize(("seed", "days"), [(0, 1), (1, 1), (2, 3)])
def test_rolling_keys_are_the_windows_distances_and_exactly_symmetric(seed, days):
    strategy = pc.Strategy(lookback=100, rebalance=4, picks="all", weights="equal")
    plan = pc.backtest(awkward(seed), strategy, return_days=days, baselines=False).run().plan
    rolling = correlations.RollingCorrelations()
    for number, view in enumerate(map(plan.view, plan.rows)):
        pool = view.eligible[number % 3 :]
        window = pd.DataFrame(np.log1p(view.returns(pool))).rolling(days).sum().dropna()
        keys = rolling.keys(view, pool)
        varies = view.panel.tickers[pool] != "STEADY"  # Its correlations are those of rounding.
        found, expected = as_distances(keys) ** 2, pc.correlation_distance(window) ** 2
        np.testing.assert_allclose(found[varies][:, varies], expected[varies][:, varies], atol=4e-9)
        np.testing.assert_array_equal(keys, keys.T)


@pytest.mark.parametrize("linkage", COMPARING)
def test_keys_give_the_tree_of_their_distances_even_with_ties(linkage):
    random = np.random.default_rng(0)
    for size, most in ((2, 9), (30, 4), (300, 50), (300, 2**30)):
        upper = np.triu(random.integers(most, size=(size, size), dtype=np.int32), 1)
        keys = upper + upper.T
        expected = pc.linkage(as_distances(keys), linkage)
        np.testing.assert_array_equal(agglomerate(of_square(keys), linkage)[0], expected)


def test_rolling_and_threads_change_no_result(monkeypatch):
    strategies = [pc.Strategy(lookback=100, tranches=4), pc.Strategy(lookback=100, rebalance=7)]
    screened = pc.Strategy(lookback=100, tranches=4, keep_lowest={"volatility": 0.9})

    def equities(**constants):
        for name, value in constants.items():
            monkeypatch.setattr(scans if hasattr(scans, name) else correlations, name, value)
        return [pc.backtest(awkward(0), each).equity for each in (strategies, screened)]

    fresh = equities(FEWEST_STOCKS=1000)
    threaded = equities(FEWEST_STOCKS=0, WORTH_THREADS=0, WORTH_WAITING_THREADS=0, cores=lambda: 2)
    for found, expected in zip(threaded, fresh, strict=True):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
