"""Correlations over a rolling window, from cross-products that are updated in place."""

from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int
from functools import cache
from typing import Any

import numpy as np
from numba import uint64

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import kernel
from portclust.clustering.distances import FLAT
from portclust.clustering.matrices import KEY_SCALE, Keys

TILE = 32


class CrossProducts:
    """The sums and cross-products of some columns of `returns`, over the rows `first` to `end`.

    Moving the window costs only the rows that enter and leave it. Rounding adds about 1e-16 to a
    correlation at each move. A column may have NaN, and is right again once that has left.
    """

    def __init__(self, returns: Floats, columns: Ints, first: int, end: int) -> None:
        self.columns, self.first, self.end, self._returns = columns, first, end, returns
        last = returns[end - 1][columns]  # Any value near the mean keeps the products exact.
        self._centres = np.where(np.isnan(last), 0.0, last)
        self._sums = np.zeros(len(columns))
        self._products = np.zeros((len(columns), len(columns)))  # only the upper triangle
        self._add(first, end, 1.0)

    def move(self, rows: int) -> None:
        """Slide the window so many rows later."""
        self._add(self.end, self.end + rows, 1.0)
        self._add(self.first, self.first + rows, -1.0)
        self.first, self.end = self.first + rows, self.end + rows

    def keys(self, places: Ints) -> Keys:
        """The square matrix of distance keys between the columns at these rising positions."""
        keys, work = np.empty((len(places), len(places)), np.int32), np.empty((3, len(places)))
        length = self.end - self.first
        _keys(self._products, self._sums, self._centres, places, length, work, keys)
        return keys

    def _add(self, first: int, end: int, sign: float) -> None:
        rows = np.empty((end - first, len(self.columns)))
        _centred(self._returns[first:end], self.columns, self._centres, sign, rows, self._sums)
        n, count, factor = c_int(len(self.columns)), c_int(len(rows)), c_double(sign)
        a, c = c_double.from_buffer(rows.data), c_double.from_buffer(self._products.data)
        # To Fortran, an array in C order is transposed: its lower triangle is our upper one.
        _dsyrk()(b"L", b"N", n, count, factor, a, n, c_double(1.0), c, n)


@cache
def _dsyrk() -> Any:
    """BLAS's C = alpha A A' + beta C. scipy's own wrapper holds the GIL, and numpy has none."""
    from numba.extending import get_cython_function_address

    address = get_cython_function_address("scipy.linalg.cython_blas", "dsyrk")
    flag, size, number = c_char_p, POINTER(c_int), POINTER(c_double)
    types = flag, flag, size, size, number, number, size, number, number, size
    return CFUNCTYPE(None, *types)(address)


@kernel
def _centred(
    returns: Floats, columns: Ints, centres: Floats, sign: float, rows: Floats, sums: Floats
) -> None:
    for t in range(len(rows)):
        for i in range(len(columns)):
            deviation = returns[t, uint64(columns[i])] - centres[i]
            rows[t, i] = deviation if deviation == deviation else 0.0
        for i in range(len(columns)):
            sums[i] += sign * rows[t, i]


@kernel
def _keys(
    products: Floats,
    sums: Floats,
    centres: Floats,
    places: Ints,
    length: int,
    work: Floats,
    keys: Keys,
) -> None:
    n, means, scales, gathered = len(places), work[0], work[1], work[2]
    for i in range(n):
        place = places[i]
        means[i] = sums[place] / np.sqrt(length)
        squares = products[place, place] - means[i] * means[i]
        moves = squares > length * (FLAT * centres[place]) ** 2
        scales[i] = 1 / np.sqrt(squares) if moves else 0.0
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
