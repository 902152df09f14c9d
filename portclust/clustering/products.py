"""Correlations from the sums and cross-products of a window of returns, which can slide."""

from collections.abc import Sequence
from ctypes import CFUNCTYPE, c_void_p
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from portclust._util.arrays import Floats, Ints, record_type
from portclust._util.compiled import helper, kernel
from portclust.clustering.distances import FLAT
from portclust.clustering.matrices import KEY_SCALE, Keys

RESTART = 504  # rows after which the products are taken afresh, so that no rounding builds up
TILE = 32
# The rows from `first` to `end` are in the sums, which were `begun` on a window with that end.
SPAN = record_type(("first", "end", "begun"))


class Window(NamedTuple):
    """The rows from `first` up to `end`, in some rising columns."""

    first: int
    end: int
    columns: Ints


class CrossProducts(NamedTuple):
    """The sums and cross-products of some `columns` of `returns`, over the latest window.

    Moving the window costs only the rows that enter and leave it. Rounding adds about 1e-16 to a
    correlation at each move. A column may have NaN, and is right again once that has left.
    """

    returns: Floats
    columns: Ints
    places: Ints
    """For each column of `returns`, its position among `columns`, or -1."""
    span: Any
    centres: Floats
    """What is taken from each return first. Any value near the mean keeps the products exact."""
    sums: Floats
    products: Floats
    """Only the upper triangle."""

    @classmethod
    def of(cls, returns: Floats, columns: Ints) -> "CrossProducts":
        n, places = len(columns), np.full(returns.shape[1], -1)
        places[columns] = np.arange(n)
        span = np.zeros(1, SPAN)[0]
        return cls(returns, columns, places, span, np.empty(n), np.empty(n), np.empty((n, n)))

    def write_keys(self, windows: Sequence[Window], stack: Keys) -> bool:
        """Put each window's distance keys in the top left corner of a matrix of the stack.

        It is fastest in time order. It stops, with False, at a column that it does not have.
        """
        ends = accumulate(len(window.columns) for window in windows)
        table = np.array([(*window[:2], end) for window, end in zip(windows, ends, strict=True)])
        columns = np.concatenate([window.columns for window in windows])
        longest, n = max(window.end - window.first for window in windows), len(self.columns)
        blas = np.array([0, 0, ord("L"), ord("N")], np.intc), np.empty(2)
        rows, work = np.empty((longest, n)), np.empty((3, n))
        return _write_keys(self, table, columns, stack, rows, work, _dsyrk(), *blas)


def fresh_keys(returns: Floats, window: Window) -> Keys:
    """One window's square matrix of keys. Each is written over products that are read already."""
    own, n = CrossProducts.of(returns, window.columns), len(window.columns)
    stack = own.products.view(np.int32).reshape(2, n, n)
    own.write_keys([window], stack)
    return np.asarray(stack[0])


@cache
def _dsyrk() -> Any:
    """BLAS's C = alpha A A' + beta C. scipy's own wrapper holds the GIL, and numpy has none."""
    from numba.extending import get_cython_function_address

    address = get_cython_function_address("scipy.linalg.cython_blas", "dsyrk")
    return CFUNCTYPE(None, *[c_void_p] * 10)(address)


@kernel
def _write_keys(
    own: CrossProducts,
    windows: Ints,
    columns: Ints,
    stack: Keys,
    rows: Floats,
    work: Floats,
    dsyrk: Any,
    integers: Any,
    factors: Floats,
) -> bool:
    """A row of `windows` is its first row, its end, and the end of its entries in `columns`."""
    span, n, start = own.span, len(own.columns), 0
    for number in range(len(windows)):
        first, end, places = (
            windows[number, 0],
            windows[number, 1],
            columns[start : windows[number, 2]],
        )
        start += len(places)
        for i in range(len(places)):
            places[i] = own.places[places[i]]
            if places[i] < 0:
                return False

        entering, leaving = end - span.end, first - span.first
        moves = entering >= 0 and leaving >= 0 and entering + leaving < end - first
        if not moves or end - span.begun > RESTART:
            moves, span.first, span.end, span.begun = False, first, first, end
            for i in range(n):
                last = own.returns[end - 1, own.columns[i]]
                own.centres[i], own.sums[i] = last if last == last else 0.0, 0.0
        for sign, since, until in ((1.0, span.end, end), (-1.0, span.first, first)):
            _centre(own, own.returns[since:until], sign, rows)
            integers[0], integers[1], factors[0], factors[1] = n, until - since, sign, moves
            size, count, lower, plain = integers, integers[1:], integers[2:], integers[3:]
            # To Fortran, an array in C order is transposed: its lower triangle is our upper one.
            dsyrk(
                lower.ctypes, plain.ctypes, size.ctypes, count.ctypes, factors.ctypes,
                rows.ctypes, size.ctypes, factors[1:].ctypes, own.products.ctypes, size.ctypes,
            )  # fmt: skip
            moves = True
        span.first, span.end = first, end
        _keys(own, places, end - first, work, stack[number])
    return True


@helper
def _centre(own: CrossProducts, returns: Floats, sign: float, rows: Floats) -> None:
    """Copy the returns less their centres into `rows`, and add those to the sums, or take them."""
    columns, centres, sums = own.columns, own.centres, own.sums
    for t in range(len(returns)):
        for i in range(len(columns)):
            deviation = returns[t, uint64(columns[i])] - centres[i]
            rows[t, i] = deviation if deviation == deviation else 0.0
            sums[i] += sign * rows[t, i]


@helper
def _keys(own: CrossProducts, places: Ints, length: int, work: Floats, keys: Keys) -> None:
    n, products, means, scales, gathered = len(places), own.products, work[0], work[1], work[2]
    for i in range(n):
        place = places[i]
        means[i] = own.sums[place] / np.sqrt(length)
        squares = products[place, place] - means[i] * means[i]
        rounding = FLAT * own.centres[place]
        scales[i] = 1 / np.sqrt(squares) if squares > length * rounding * rounding else 0.0
    for i in range(n):
        line, row, mean, scale = products[places[i]], keys[i], means[i], scales[i]
        if n < len(products):
            for j in range(uint64(i), uint64(n)):
                gathered[j] = line[uint64(places[j])]
            line = gathered
        for j in range(uint64(i), uint64(n)):
            correlation = (line[j] - mean * means[j]) * (scale * scales[j])
            row[j] = max(np.int32((1 - correlation) * KEY_SCALE + 0.5), np.int32(0))
        row[i] = 0
    for top in range(0, n, TILE):
        for i in range(top + 1, n):
            for j in range(uint64(top), uint64(min(top + TILE, i))):
                keys[uint64(i), j] = keys[j, uint64(i)]
