"""The vector instructions give what their definitions in numpy do."""

import numpy as np
import pytest

from portclust._util.compiled import njit
from portclust._util.vectors import argmin_where_below, maximum, minimum


@njit
def compiled(first, second, third, ranks, limit):
    position = argmin_where_below(first, ranks, limit)
    maximum(first, second, second)
    minimum(third, first, third)
    return position


@pytest.mark.parametrize("kind", [np.int32, np.int64])
def test_every_length_with_ties_and_nothing_beyond_the_row(kind):
    random = np.random.default_rng(0)
    for length in [*range(70), 500] * 5:
        padded = random.integers(6, size=(3, length + 20)).astype(kind) << 8 * kind(0).itemsize - 5
        ranks, limit = random.integers(-20, 20, length, np.int32), int(random.integers(-21, 21))
        expected = padded.copy()
        position = argmin_where_below(expected[0, :length], ranks, limit)
        maximum(*expected[:2, :length], expected[1, :length])
        minimum(*expected[::2, :length], expected[2, :length])
        assert compiled(*padded[:, :length], ranks, limit) == position
        np.testing.assert_array_equal(padded, expected)
