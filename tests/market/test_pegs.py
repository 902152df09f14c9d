import numpy as np
import pandas as pd

from portclust.market.pegs import pegged_variances


def closes(rows=1400):
    """A stock that is pegged from row 700, a bond fund, a late listing and an ordinary stock."""
    returns = np.random.default_rng(0).normal(0, 1, (rows, 4)) * [0.02, 0.001, 0.02, 0.02]
    returns[700:, 0] /= 20
    prices = (1 + returns).cumprod(axis=0)
    prices[:300, 2] = np.nan
    return prices


def test_the_rule_is_that_of_rolling_means():
    moves = pd.DataFrame(closes()).pct_change().abs()
    usual = moves.rolling(1008, min_periods=64).mean()
    expected = (np.pi / 2 * usual**2).where(moves.rolling(63).mean() < 0.4 * usual, 0.0)
    np.testing.assert_allclose(pegged_variances(closes(), 252), expected, rtol=1e-9)


def test_only_a_collapse_is_a_peg_and_it_outlasts_the_window():
    pegged = pegged_variances(closes(), 252) > 0
    assert pegged[763:, 0].all()
    assert not pegged[:700, 0].any()
    assert not pegged[:, 1:].any()


def test_no_row_depends_on_a_later_one():
    whole = pegged_variances(closes(), 252)
    np.testing.assert_array_equal(pegged_variances(closes()[:800], 252), whole[:800])
