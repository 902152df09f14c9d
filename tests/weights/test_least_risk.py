from itertools import combinations

import numpy as np
import pytest

from portclust.weights.covariance import Risk, estimate
from portclust.weights.least_risk import best_swap, least_risk_order


def market(seed, n, rows=60):
    """Three factors with loadings of either sign, which gives the search local optima."""
    rng = np.random.default_rng(seed)
    common = rng.normal(size=(rows, 3)) @ rng.normal(0.3, 1, (3, n))
    return estimate(0.01 * (common + rng.normal(size=(rows, n)) * rng.uniform(0.3, 2, n)), "factor")


def variance(matrix, stocks):
    return matrix[np.ix_(stocks, stocks)].sum()


def nobody(n):
    return np.zeros(n, bool)


def plain_search(matrix, count, held, stickiness):
    def cost(stock, others):
        added = matrix[stock, stock] + 2 * matrix[stock, others].sum()
        advantage = 1 + stickiness * held[stock]
        return added / advantage if added > 0 else added * advantage

    picks, every = [], set(range(len(matrix)))
    while len(picks) < count:
        picks.append(min(every - set(picks), key=lambda stock: cost(stock, picks)))
    while True:
        rests = {old: [pick for pick in picks if pick != old] for old in picks}
        change, old, new = min(
            (cost(new, rest) - cost(old, rest), old, new)
            for old, rest in rests.items()
            for new in every - set(picks)
        )
        if change >= 0:
            return sorted(picks)
        picks = [*rests[old], new]


@pytest.mark.parametrize("count", [2, 3, 4, 6, 9])
def test_on_twelve_stocks_it_is_within_two_percent_of_brute_force(count):
    for seed in range(25):
        risk = market(seed, 12)
        matrix, picks = risk.matrix, least_risk_order(risk, count, nobody(12))
        best = min(variance(matrix, subset) for subset in combinations(range(12), count))
        assert len(set(picks)) == count
        assert (variance(matrix, picks) / best) ** 0.5 < 1.02


@pytest.mark.parametrize(("rows", "stickiness"), [(30, 0.0), (30, 0.5), (80, 0.1)])
def test_it_is_the_plain_search_with_or_without_a_matrix(rows, stickiness):
    for seed in range(4):
        risk, held = market(seed, 50, rows), np.arange(50) % 7 == 0
        picks = least_risk_order(risk, 6, held, stickiness)
        assert sorted(picks) == plain_search(risk.matrix, 6, held, stickiness)


@pytest.mark.parametrize(("stickiness", "kept"), [(0.0, False), (0.04, False), (0.06, True)])
def test_a_previous_pick_stays_unless_another_is_enough_better(stickiness, kept):
    risk = Risk.of(np.diag([1.0, 0.5, 1.05, 2.0]))
    picks = least_risk_order(risk, 2, np.arange(4) == 2, stickiness)
    assert picks.tolist() == [1, 2 if kept else 0]


@pytest.mark.parametrize("allowed", [0, 2, 40])
def test_barred_stocks_are_never_taken(allowed):
    picks = least_risk_order(market(0, 50), 5, nobody(50), barred=np.arange(50) >= allowed)
    assert len(picks) == min(5, allowed)
    assert (picks < allowed).all()


@pytest.mark.parametrize("rows", [20, 60])
def test_the_best_swap_is_that_of_brute_force(rows):
    for seed in range(10):
        rng, risk = np.random.default_rng(seed), market(seed, 30, rows)
        held, weights = np.sort(rng.choice(30, 6, replace=False)), np.zeros(30)
        weights[held], allowed = rng.dirichlet(np.ones(6)), rng.random((6, 30)) < 0.5
        after = {}
        for slot, buy in zip(*(allowed & (weights == 0)).nonzero(), strict=True):
            swapped = weights.copy()
            swapped[[held[slot], buy]] = 0.0, weights[held[slot]]
            after[held[slot], buy] = risk.variance(swapped)
        assert best_swap(risk, weights, allowed) == min(after, key=after.get)


def test_there_is_no_swap_if_none_helps():
    risk = Risk.of(np.diag([1.0, 1.0, 1.0, 2.0]))
    assert best_swap(risk, np.array([0.5, 0.5, 0, 0]), np.ones((2, 4), bool)) is None
