"""Shaped picks, against a search through every set of stocks."""

from itertools import combinations

import numpy as np
import pytest

from portclust.decision.feasibility import _ByLinearPrograms
from portclust.decision.shaping import shaped_picks
from portclust.weights.limits import Limits
from tests.groups import can_hold, overlapping_rows

N, COUNT = 8, 3


def problems(groupings, lower, cases=60):
    random = np.random.default_rng(len(groupings))
    for _ in range(cases):
        bounds = random.choice(lower, N), random.choice([0.2, 0.3, 0.5, 1], N)
        yield Limits(*bounds, overlapping_rows(random, N, groupings)), random.permutation(N)


def shaped(limits, order, fixed):
    return shaped_picks(lambda barred, _: order[~barred[order]], limits, N, COUNT, fixed)


def fewest(limits):
    for size in range(1, N + 1):
        for picks in map(np.array, combinations(range(N), size)):
            if not limits.rows.among(picks).conflict(limits.lower[picks], limits.upper[picks]):
                return size
    return np.inf


@pytest.mark.parametrize(
    ("groupings", "lower"),
    [("a", [0.0]), ("ab", [0.0]), ("abc", [0.0]), ("ab", [0.15]), ("ab", [0, 0.1, 0.25])],
)
def test_picks_are_found_whenever_any_set_would_do(groupings, lower):
    outcomes = set()
    for limits, order in problems(groupings, lower):
        needed = fewest(limits)
        for fixed, most in ((True, COUNT), (False, N)):
            picks = shaped(limits, order, fixed)
            assert (picks is not None) == (needed <= most)
            if picks is not None:
                assert can_hold(limits, picks)
                assert len(picks) <= (COUNT if needed <= COUNT else N)
                assert len(picks) >= COUNT or any(lower)
        outcomes.add((needed <= COUNT, needed <= N))
    assert len(outcomes) == 3


def test_overlapping_groups_grow_the_picks_no_more_than_they_must():
    for limits, order in problems("ab", [0.0]):
        if (picks := shaped(limits, order, fixed=False)) is not None:
            assert len(picks) == max(COUNT, fewest(limits))


def test_picks_that_meet_the_limits_stay():
    kept = 0
    for limits, order in problems("ab", [0.0], 200):
        if can_hold(limits, order[:COUNT]):
            kept += 1
            assert set(shaped(limits, order, fixed=True)) == set(order[:COUNT])
    assert kept > 3


def test_the_mixed_integer_program_settles_what_the_relaxation_cannot(monkeypatch):
    monkeypatch.setattr(_ByLinearPrograms, "_reserve_within", lambda *_: None)
    for limits, order in problems("ab", [0, 0.1], 25):
        picks = shaped(limits, order, fixed=True)
        assert (picks is not None) == (fewest(limits) <= COUNT)
        assert picks is None or can_hold(limits, picks)
