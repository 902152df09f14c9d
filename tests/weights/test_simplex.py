"""The small simplex solver, and the conflicts that it names, against HiGHS."""

import numpy as np
import pytest
from scipy.optimize import milp

from portclust.weights import simplex
from portclust.weights.limits import Limits
from tests.groups import can_hold, overlapping_rows


@pytest.mark.parametrize("whole_numbers", [True, False])
def test_the_optimum_is_that_of_highs_and_the_duals_prove_it(whole_numbers):
    random, solved = np.random.default_rng(0), 0
    for _ in range(100):
        m, n = random.integers(1, 12), random.integers(1, 30)
        rows, cost, centre = (random.normal(size=size) for size in ((m, n), n, m))
        if whole_numbers:  # They make ties, on which the simplex method can cycle.
            rows, cost, centre = rows.round(), cost.round(), centre.round()
        lower = random.choice([-1.0, 0], n)
        upper = lower + random.choice([0, 0.5, 1], n)
        limits = centre - random.choice([0, 1, np.inf], m), centre + random.choice([0, np.inf], m)
        ours = simplex.solve(cost, lower, upper, rows, *limits)
        theirs = milp(cost, bounds=(lower, upper), constraints=(rows, *limits))
        assert (ours.x is None) == (theirs.x is None)

        duals = np.append(ours.duals, ours.row_duals)
        binding = np.where(duals > 0, np.append(lower, limits[0]), np.append(upper, limits[1]))
        dual_value = duals[abs(duals) > 1e-8] @ binding[abs(duals) > 1e-8]
        if ours.x is None:
            np.testing.assert_allclose(ours.row_duals @ rows + ours.duals, 0, atol=1e-8)
            assert dual_value > 0
        else:
            solved += 1
            assert cost @ ours.x == pytest.approx(theirs.fun, abs=1e-7)
            assert dual_value == pytest.approx(theirs.fun, abs=1e-6)
    assert 20 < solved < 90


def test_the_rows_that_a_conflict_names_cannot_hold_by_themselves():
    random, conflicts = np.random.default_rng(1), 0
    for _ in range(100):
        rows, lower, upper = overlapping_rows(random, 6), np.zeros(6), np.full(6, 0.4)
        conflict = rows.conflict(lower, upper)
        assert (conflict is None) == can_hold(Limits(lower, upper, rows), range(6))
        if conflict:
            conflicts += 1
            named = np.array([label.group in conflict for label in rows.labels])
            alone = rows._replace(
                lower=np.where(named, rows.lower, -np.inf),
                upper=np.where(named, rows.upper, np.inf),
            )
            assert not named.all() and not can_hold(Limits(lower, upper, alone), range(6))
    assert 20 < conflicts < 90
