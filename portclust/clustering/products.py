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
# They are also taken afresh when a stock's variance falls to this share of what its sums have held,
# since rounding would then be much of what is left.
CANCELLED = 1e-7
TILE = 32
# The rows from `first` to `end` are in the sums, which were `begun` on a window with that end.
SPAN = record_type(("first", "end", "begun"))


class Slice(NamedTuple):
    """A window of the returns: the rows from `first` up to `end`, in some rising columns."""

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
    peaks: Floats
    """The greatest sum of squares of each column, since the products were begun."""
    products: Floats
    """Only the upper triangle."""

    @classmethod
    def of(cls, returns: Floats, columns: Ints) -> "CrossProducts":
        n, places = len(columns), np.full(returns.shape[1], -1)
        places[columns] = np.arange(n)
        span, (centres, sums, peaks) = np.zeros(1, SPAN)[0], np.empty((3, n))
        return cls(returns, columns, places, span, centres, sums, peaks, np.empty((n, n)))

    def write_keys(self, windows: Sequence[Slice], stack: Keys) -> bool:
        """Put each window's distance keys in the top left corner of a matrix of the stack.

        It is fastest in time order. It writes nothing, and gives False, if it lacks a column.
        """
        ends = accumulate(len(window.columns) for window in windows)
        table = np.array([(*window[:2], end) for window, end in zip(windows, ends, strict=True)])
        columns = np.concatenate([window.columns for window in windows])
        longest, n = max(window.end - window.first for window in windows), len(self.columns)
        blas = _Blas(np.empty((longest, n)), np.empty(2, np.intc), np.empty(2))
        return _write_keys(self, table, columns, stack, np.empty((3, n)), blas, _dsyrk())


class _Blas(NamedTuple):
    """Room for the arguments of `dsyrk`, which takes them all by address."""

    rows: Floats
    sizes: Any
    factors: Floats
    # The lower triangle, not transposed. To Fortran, an array in C order is transposed already.
    flags: Any = np.array([ord("L"), ord("N")], np.uint8)


def fresh_keys(returns: Floats, window: Slice) -> Keys:
    """One window's square matrix of keys, in the memory of its products.

    Keys are half as wide, so their row i lands in the products' row i / 2, which has been read.
    """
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
    work: Floats,
    blas: _Blas,
    dsyrk: Any,
) -> bool:
    """A row of `windows` is a first row, an end, and where its part of `columns` ends.

    The columns are replaced by their places.
    """
    for i in range(len(columns)):
        columns[i] = own.places[columns[i]]
        if columns[i] < 0:
            return False
    span, start = own.span, 0
    for number in range(len(windows)):
        first, end = windows[number, 0], windows[number, 1]
        places = columns[start : windows[number, 2]]
        start += len(places)
        entering, leaving = end - span.end, first - span.first
        overlaps = entering >= 0 and leaving >= 0 and entering + leaving < end - first
        afresh = not overlaps or end - span.begun > RESTART
        while True:
            _move(own, first, end, afresh, blas, dsyrk)
            if _is_precise(own, places, end - first) or afresh:
                break
            afresh = True
        _keys(own, places, end - first, work, stack[number])
    return True


@helper
def _move(own: CrossProducts, first: int, end: int, afresh: bool, blas: _Blas, dsyrk: Any) -> None:
    """Add the rows that enter the window, and take away those that leave."""
    span, columns, centres, sums = own.span, own.columns, own.centres, own.sums
    rows, sizes, factors, flags = blas
    if afresh:
        span.first, span.end, span.begun = first, first, end
        for i in range(len(columns)):
            last = own.returns[end - 1, columns[i]]
            centres[i], sums[i], own.peaks[i] = last if last == last else 0.0, 0.0, 0.0
    for sign, since, until in ((1.0, span.end, end), (-1.0, span.first, first)):
        for t in range(until - since):
            for i in range(len(columns)):
                deviation = own.returns[since + t, uint64(columns[i])] - centres[i]
                rows[t, i] = deviation if deviation == deviation else 0.0
                sums[i] += sign * rows[t, i]
        sizes[0], sizes[1] = len(columns), until - since
        factors[0], factors[1] = sign, 0.0 if afresh and sign > 0 else 1.0
        n, k, alpha, beta = sizes.ctypes, sizes[1:].ctypes, factors.ctypes, factors[1:].ctypes
        dsyrk(
            flags.ctypes,
            flags[1:].ctypes,
            n,
            k,
            alpha,
            rows.ctypes,
            n,
            beta,
            own.products.ctypes,
            n,
        )
    span.first, span.end = first, end


@helper
def _is_precise(own: CrossProducts, places: Ints, length: int) -> bool:
    """Note the `peaks`. Is each of these columns' variance still well clear of their rounding?"""
    for i in range(len(own.peaks)):
        own.peaks[i] = max(own.peaks[i], own.products[i, i])
    for i in range(len(places)):
        place = places[i]
        squares = own.products[place, place] - own.sums[place] * own.sums[place] / length
        if squares < CANCELLED * own.peaks[place]:
            return False
    return True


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
