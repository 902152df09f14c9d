"""Every stock's volatility on many windows at once."""

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import helper, kernel

BLOCK = 16  # rows
ROUNDING = 1e-14  # of the mean square: a series with less variance is constant


def deviations(returns: Floats, lasts: Ints, length: int) -> Floats:
    """Windows by columns: the standard deviation of the `length` rows up to each rising row.

    Windows share the sums of fixed blocks of rows. Unlike with a running sum, no row outside a
    window leaves its rounding there.
    """
    blocks = np.empty((length // BLOCK + 2, 2, returns.shape[1]))
    spreads = np.empty((len(lasts), returns.shape[1]))
    _deviations(returns, lasts, length, blocks[1:], blocks[0], spreads)
    return spreads


@kernel
def _deviations(
    returns: Floats, lasts: Ints, length: int, blocks: Floats, totals: Floats, spreads: Floats
) -> None:
    """`blocks` is a ring of the latest blocks' sums. Sums are of the returns and their squares."""
    sums, squares, summed = totals[0], totals[1], 0
    for window in range(len(lasts)):
        row, end = lasts[window] + 1 - length, lasts[window] + 1
        _clear(totals)
        while row < end:
            if row % BLOCK or row + BLOCK > end:
                _add(returns[row], totals)
                row += 1
                continue
            block = blocks[row // BLOCK % len(blocks)]
            if row >= summed:
                _clear(block)
                for summed in range(row + 1, row + BLOCK + 1):
                    _add(returns[summed - 1], block)
            for i in range(len(sums)):
                sums[i] += block[0, i]
                squares[i] += block[1, i]
            row += BLOCK
        for i in range(len(sums)):
            variance = (squares[i] - sums[i] * sums[i] / length) / length
            spreads[window, i] = (
                0.0 if variance < ROUNDING * squares[i] / length else np.sqrt(variance)
            )


@helper
def _add(returns: Floats, totals: Floats) -> None:
    for i in range(len(returns)):
        totals[0, i] += returns[i]
        totals[1, i] += returns[i] * returns[i]


@helper
def _clear(totals: Floats) -> None:
    for i in range(totals.shape[1]):
        totals[0, i] = totals[1, i] = 0.0
