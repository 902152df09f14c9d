"""Distance matrices, square or condensed, checked and laid out for the merging kernel."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numba.extending import register_jitable
from numpy.typing import ArrayLike, NDArray

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import kernel
from portclust._util.threads import cores, in_order
from portclust.errors import DataError

INFINITY = int(np.array(np.inf).view(np.uint64))  # NaNs and negative numbers have greater bits
TILE, POINTS_PER_THREAD = 64, 1000


Keys = NDArray[np.int32]
"""Correlation distances as whole numbers: 1 - correlation, times KEY_SCALE.

They sort as the distances do, to 2e-9 in the correlation, which is all that single, complete and
Hausdorff linkage need. They take no square root, and half the memory.
"""
KEY_SCALE = 2.0**29


class Matrices(NamedTuple):
    """Distance matrices end to end, as keys or floats' bits, and where each of their rows starts.

    In matrix m, from i to j is `upper[starts[0, m, i] + j]`. If `lower` is not empty, then for
    j < i it is `lower[starts[1, m, i] + j]` instead.
    """

    upper: np.ndarray
    lower: np.ndarray
    starts: Ints
    sizes: Sequence[int]
    """The number of points in each."""

    def only(self, number: int) -> "Matrices":
        """One of them by itself."""
        starts = self.starts[:, number, None, : self.sizes[number]].copy()
        return self._replace(starts=starts, sizes=[self.sizes[number]])


def of_squares(stack: Floats | Keys, sizes: Sequence[int]) -> Matrices:
    """A view of the top left corners of a stack: each symmetric, finite and not negative."""
    flat, (count, widest, _) = stack.reshape(-1), stack.shape
    bits = flat if flat.dtype == np.int32 else flat.view(np.int64)
    return Matrices(bits, bits[:0], _row_starts(count, widest), sizes)


def of_square(matrix: Floats | Keys) -> Matrices:
    """`of_squares` for one matrix."""
    return of_squares(matrix[None], [len(matrix)])


def as_distances(values: Floats | Keys) -> Floats:
    """Distances from keys, or from themselves."""
    return distance_of(values) if values.dtype == np.int32 else values.view(np.float64)


@register_jitable
def distance_of(keys: Any) -> Any:
    """For an array of keys, or in a kernel for one."""
    return np.sqrt(keys * (2 / KEY_SCALE))


@lru_cache(maxsize=64)
def _row_starts(count: int, n: int) -> Ints:
    return np.arange(0, count * n * n, n).reshape(1, count, n).repeat(2, axis=0)


def checked(distances: ArrayLike) -> Matrices:
    """Check anybody's distances. Of a square matrix that rounding skewed, the top half counts."""
    try:
        values = np.require(distances, np.float64, ["C", "W", "E"])
    except (TypeError, ValueError) as error:
        raise DataError(f"Distances must be numbers: {error}.") from None
    if values.size == 0 or values.ndim not in (1, 2) or values.shape[0] != values.shape[-1]:
        raise DataError(
            f"Expected a square or condensed distance matrix, not the shape {values.shape}. "
            "For a table of returns, call correlation_distance first."
        )
    square = values.ndim == 2
    n = len(values) if square else _points_in(len(values))
    points, upper = np.arange(n), values.reshape(-1).view(np.int64)
    below = points * (points - 1) // 2
    starts = np.array([points * n if square else points * (n - 2) - below - 1, below])
    lower = np.empty(n * (n - 1) // 2, np.int64)
    threads = min(cores(), 1 + n // POINTS_PER_THREAD)
    shares = in_order(
        partial(_mirror, upper, lower, starts, square, threads), range(threads), threads
    )
    greatest, asymmetry = map(max, zip(*shares, strict=True))
    largest, skew = np.array([greatest, asymmetry], np.uint64).view(np.float64).tolist()
    if greatest >= INFINITY or asymmetry >= INFINITY:
        if not np.isfinite(values).all() or values.min() < -1e-12:
            raise DataError("Distances must be finite and not negative.")
        return checked(np.abs(values))
    tolerance = 1e-6 * largest
    if square and not np.abs(values.diagonal()).max() <= tolerance:
        raise DataError("A distance matrix has a zero diagonal. Is this a correlation matrix?")
    if skew > tolerance:
        raise DataError("A square distance matrix must be symmetric.")
    return Matrices(upper, lower, starts.reshape(2, 1, n), [n])


def _points_in(condensed: int) -> int:
    n = (1 + math.isqrt(1 + 8 * condensed)) // 2
    if n * (n - 1) // 2 != condensed:
        raise DataError(f"{condensed} distances are not the pairs of any number of points.")
    return n


@kernel
def _mirror(
    upper: Ints, lower: Ints, starts: Ints, square: bool, shares: int, share: int
) -> tuple[Any, Any]:
    """Transpose a share of `upper` into `lower`. Return the bits of its maximum and asymmetry."""
    n, greatest, skew = starts.shape[1], uint64(0), uint64(0)
    above = starts[0]
    for top in range(share * TILE, n, shares * TILE):
        for left in range(0, top + TILE, TILE):
            for j in range(top, min(top + TILE, n)):
                at = starts[1, j]
                for i in range(uint64(left), uint64(min(left + TILE, j))):
                    lower[uint64(at) + i] = upper[uint64(above[i] + j)]
        for j in range(top, min(top + TILE, n)):
            row = lower[starts[1, j] : starts[1, j] + j]
            for i in range(j):
                greatest = max(greatest, uint64(row[i]))
            if square:
                given = upper[j * n : j * n + j]
                for i in range(j):
                    gap = np.int64(given[i]).view(np.float64) - np.int64(row[i]).view(np.float64)
                    skew = max(skew, np.float64(abs(gap)).view(np.uint64))
    return greatest, skew
