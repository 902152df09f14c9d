"""The compiled agglomeration behind every linkage.

A cluster lives in the slot of its smallest member. Each pair of clusters is the business of the
younger one (of two lone points, the first), whose row of distances to older clusters never
changes. So the input is only read, a merge writes O(N) numbers, and a cluster's nearest
neighbour is sought again only when its turn comes and that neighbour is gone. Nothing assumes
that merge heights rise, which for Hausdorff linkage they need not.

Integer minima vectorise, so distances are handled as `bits`: 32-bit keys, or the 64 bits of floats,
which sort as the floats do if those are not negative. The kernel is compiled for each on first
use, and average and Ward linkage need the floats. Unsigned indices spare numba's test for
negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from portclust._util.arrays import Floats, Ints, record_type
from portclust._util.compiled import helper, kernel
from portclust._util.vectors import argmin_where_below, maximum, minimum
from portclust.clustering.matrices import distance_of

HAUSDORFF, SINGLE, COMPLETE, AVERAGE, WARD = range(5)
# numpy's integers, because numba compiles a function again for each literal that it is passed.
NEVER: Any = np.int64(2**63 - 1)  # the distance to no neighbour
EMPTY: Any = np.int32(2**31 - 1)  # the birth of an empty slot
ONE: Any = np.int64(1)
FAR, NEAR = range(2)
YOUNG, OLD, INWARD = range(3)
ORDER, SLOT_OF, POINTS, SHELF_OF, FILLED = range(5)
# A matrix and its size, a method, a count of clusters, and where their distances are to start.
CUT_ROW = record_type(("matrix", "points", "method", "count", "offset"))
SLOT = record_type(("shelf", "node", "points", "parent"))
COUNTS = record_type(("used", "shelved"))


class Forest(NamedTuple):
    """Work space for the clusters so far. One of several points has a shelf, for its distances."""

    now: Any
    """A COUNTS record: the shelves that are `used`, and the points that are `shelved` on them."""
    births: Any
    """By slot: the step at which its cluster formed. Lone point i has -i."""
    slots: Any
    """SLOT records: the shelf or -1, the node in the tree, the size, and the slot that took it."""
    shelves: Any
    """Rows of a number each. ORDER lists the shelves, those in use first, and SLOT_OF has their
    slots. POINTS lists the points on them, and SHELF_OF has the shelf of each. FILLED is a cut's
    list of slots."""
    rows: Any
    """By shelf: FAR is the distance to each older cluster, and NEAR the least to each point."""
    pairs: Any
    """The distances from shelf to shelf, which are directed for Hausdorff linkage."""
    lines: Any
    """Room for distances: from the YOUNG and the OLD part of a union, and INWARD to it."""
    queues: Ints
    """Two tournaments among the slots: that of the lone points, and today's."""

    @classmethod
    def for_points(cls, n: int, bits: np.dtype) -> "Forest":
        shelves, line = n // 2, 64 // bits.itemsize
        return cls(
            np.empty(1, COUNTS)[0],
            np.empty(n, np.int32),
            np.empty(n, SLOT),
            np.empty((5, n), np.int32),
            np.empty((shelves, 2, n), bits),  # The pages of unused shelves are never touched.
            np.empty((shelves, (shelves // line + 1 | 1) * line), bits),  # odd in cache lines
            np.empty((3, n), bits),
            np.empty((2, 2 * n, 2), np.int64),
        )


@kernel
def merge(
    upper: Any,
    lower: Any,
    starts: Ints,
    cuts: Any,
    forest: Forest,
    tree: Floats,
    labels: Ints,
    between: Floats,
) -> None:
    """For each of the `cuts`, fill a row of `labels`, and the distances `between` its clusters.

    The first three are those of `Matrices`. Cuts come sorted by matrix, by method and then by
    falling count, so each tree is grown once. `tree` is left with the merges of the last.
    """
    births, slots, shelves, rows = forest.births, forest.slots, forest.shelves, forest.rows
    lines, queues = forest.lines, forest.queues
    matrix = method = step = -1
    for number in range(len(cuts)):
        cut = cuts[number]
        n, above, below = cut.points, starts[0, cut.matrix], starts[1, cut.matrix]
        lone, queue = queues[0, : 2 * n], queues[1, : 2 * n]
        if cut.matrix != matrix or cut.method != method:
            for i in range(n):
                births[i], shelves[ORDER, i], lines[INWARD, i], slot = -i, i, 0, slots[i]
                slot.shelf, slot.node, slot.points = -1, i, 1
            if cut.matrix != matrix:
                for i in range(2 * n):
                    lone[i, 0] = lone[i, 1] = NEVER
                for i in range(n):
                    _seek(lone, births, i, upper[above[i] + i + 1 : above[i] + n], i + 1)
            for i in range(2 * n):
                queue[i, 0], queue[i, 1] = lone[i, 0], lone[i, 1]
            matrix, method = cut.matrix, cut.method
            step = forest.now.used = forest.now.shelved = 0

        while step < n - cut.count:
            height, pair = queue[1, 0], queue[1, 1]
            a, b = pair >> 32, (pair & 0xFFFFFFFF) >> 1
            young, old = (b, a) if pair & 1 else (a, b)
            if births[old] < births[young]:  # Otherwise that neighbour is gone.
                first, second = slots[a], slots[b]
                size = first.points + second.points
                tree[step, 0], tree[step, 1] = first.node, second.node
                tree[step, 2], tree[step, 3] = _distance(upper, height), size
                ours = _distances(forest, upper, lower, above, below, young, lines[YOUNG, :n])
                theirs = _distances(forest, upper, lower, above, below, old, lines[OLD, :n])
                _unite(forest, method, young, old, height, (ours, theirs))
                first.node, first.points, second.parent, step = n + step, size, a, step + 1
                births[a], births[b], young = step, EMPTY, a
                _enter(queue, b, NEVER, NEVER)
            skipped = young + 1 if slots[young].shelf < 0 else 0
            at = above[young]
            row = upper[at + skipped : at + n] if skipped else rows[slots[young].shelf, FAR, :n]
            _seek(queue, births, young, row, skipped)

        _write_cut(forest, upper, above, labels[number, :n], between[cut.offset :])


@helper
def _distances(
    forest: Forest, upper: Any, lower: Any, above: Ints, below: Ints, slot: int, line: Any
) -> tuple[Any, Any]:
    """A cluster's FAR and NEAR rows. For a lone point both are its row, which may need `line`."""
    n, shelf = len(line), forest.slots[slot].shelf
    if shelf >= 0:
        return forest.rows[shelf, FAR, :n], forest.rows[shelf, NEAR, :n]
    if len(lower):
        _copy(lower[below[slot] : below[slot] + slot], line)
        _copy(upper[above[slot] + slot + 1 : above[slot] + n], line[slot + 1 :])
    else:
        line = upper[above[slot] : above[slot] + n]
    return line, line


@helper
def _copy(row: Any, out: Any) -> None:
    """The least of a row and itself is the row, and numba's own copy would allocate."""
    minimum(row, row, out)


@helper
def _unite(forest: Forest, method: int, young: int, old: int, height: int, parts: Any) -> None:
    """Put the union of two clusters on a shelf. `parts` has the FAR and NEAR rows of each."""
    slots, rows, pairs, now = forest.slots, forest.rows, forest.pairs, forest.now
    in_use, slot_of = forest.shelves[ORDER], forest.shelves[SLOT_OF]
    from_young, from_old, inward = forest.lines[YOUNG], forest.lines[OLD], forest.lines[INWARD]
    (ours, theirs), a, b = parts, slots[young].points, slots[old].points
    side = NEAR if method == HAUSDORFF else FAR
    of_young = rows[:, side, young] if a == 1 else pairs[slots[young].shelf]
    of_old = rows[:, side, old] if b == 1 else pairs[slots[old].shelf]
    shelf = _shelve(forest, young, old)

    far, near = rows[shelf, FAR], rows[shelf, NEAR]
    if method == SINGLE:
        minimum(ours[FAR], theirs[FAR], far)
    elif method < AVERAGE:
        maximum(ours[FAR], theirs[FAR], far)
    else:
        _copy(ours[FAR], far)
        for i in range(len(theirs[FAR])):
            far[i] = _joined(method, far[i], theirs[FAR][i], a, b, ONE, height)
    if method == HAUSDORFF:
        minimum(ours[NEAR], theirs[NEAR], near)
        points, shelf_of = forest.shelves[POINTS], forest.shelves[SHELF_OF]
        for i in range(now.shelved):  # Two maxima a shelf halve the chain of dependent stores.
            half = uint64(2 * shelf_of[i] + (i & 1))
            inward[half] = max(inward[half], near[uint64(points[i])])

    # Columns are read and written in loops of their own, so that their cache misses overlap.
    for k in range(now.used):
        from_young[k], from_old[k] = of_young[uint64(in_use[k])], of_old[uint64(in_use[k])]
    from_union, to_union, backs = pairs[shelf], pairs[:, shelf], from_young
    for k in range(now.used):
        other = uint64(in_use[k])
        slot = uint64(slot_of[other])
        out = back = _joined(method, from_young[k], from_old[k], a, b, slots[slot].points, height)
        if method == HAUSDORFF:
            even, odd = other + other, other + other + uint64(1)
            back, inward[even], inward[odd] = max(inward[even], inward[odd]), 0, 0
        from_union[other], backs[k], far[slot] = out, back, max(out, back)
    for k in range(now.used):
        to_union[uint64(in_use[k])] = backs[k]


@helper
def _shelve(forest: Forest, young: int, old: int) -> int:
    """Give a union the shelf of its younger part, or else a free one, and free the other's."""
    slots, now, in_use = forest.slots, forest.now, forest.shelves[ORDER]
    points, shelf_of = forest.shelves[POINTS], forest.shelves[SHELF_OF]
    shelf, freed = slots[young].shelf, slots[old].shelf
    if shelf < 0:
        shelf, now.used = in_use[now.used], now.used + 1
        points[now.shelved], shelf_of[now.shelved], now.shelved = young, shelf, now.shelved + 1
    if freed < 0:
        points[now.shelved], shelf_of[now.shelved], now.shelved = old, shelf, now.shelved + 1
    else:
        for i in range(now.shelved):
            shelf_of[i] = shelf if shelf_of[i] == freed else shelf_of[i]
        place, now.used = 0, now.used - 1
        while in_use[uint64(place)] != freed:
            place += 1
        in_use[place], in_use[now.used] = in_use[now.used], freed
    slot = young if young < old else old
    slots[slot].shelf, forest.shelves[SLOT_OF, shelf] = shelf, slot
    return shelf


@helper
def _joined(method: int, to_a: int, to_b: int, a: int, b: int, c: int, height: int) -> Any:
    """From the union of two clusters of sizes a and b, `height` apart, to a third of size c."""
    if method == SINGLE:
        return min(to_a, to_b)
    if method < AVERAGE:
        return max(to_a, to_b)
    x, y = np.int64(to_a).view(np.float64), np.int64(to_b).view(np.float64)
    apart = np.int64(height).view(np.float64)
    if method == AVERAGE:
        joined = (a * x + b * y) / (a + b)
    else:
        joined = np.sqrt(abs((a + c) * x * x + (b + c) * y * y - c * apart * apart) / (a + b + c))
    return np.float64(joined).view(np.int64)


@helper
def _write_cut(forest: Forest, upper: Any, above: Ints, labels: Ints, between: Floats) -> None:
    """Number the clusters by their slots, and write the square of their distances, flattened."""
    births, slots, filled, count = forest.births, forest.slots, forest.shelves[FILLED], 0
    for i in range(len(labels)):
        if births[i] == EMPTY:
            labels[i] = labels[uint64(slots[i].parent)]
        else:
            labels[i], filled[count], count = count, i, count + 1
    for u in range(count):
        between[u * count + u] = 0.0
        for v in range(u):
            i, j = filled[u], filled[v]
            young, old = (i, j) if births[uint64(i)] > births[uint64(j)] else (j, i)
            shelf = slots[uint64(young)].shelf
            bits = upper[above[young] + old] if shelf < 0 else forest.rows[shelf, FAR, old]
            between[uint64(u * count + v)] = between[uint64(v * count + u)] = _distance(upper, bits)


@helper
def _distance(matrix: Any, bits: int) -> float:
    """What an entry of the matrix stands for."""
    return distance_of(bits) if matrix.itemsize == 4 else np.int64(bits).view(np.float64)


@helper
def _seek(queue: Ints, births: Any, slot: int, row: Any, skipped: int) -> None:
    """Enter a slot's nearest older neighbour, from its distances to all but the first slots."""
    at = argmin_where_below(row, births[skipped:], births[slot])
    other = at + skipped
    pair = other << 32 | slot << 1 | 1 if other < slot else slot << 32 | other << 1
    _enter(queue, slot, row[at] if at >= 0 else NEVER, pair)


@helper
def _enter(queue: Ints, slot: int, distance: int, pair: int) -> None:
    """Set a slot's entry in a tournament whose root holds the closest, then lowest, pair."""
    node = uint64(len(queue) // 2 + slot)
    queue[node, 0], queue[node, 1] = distance, pair
    while node > 1:
        rival, rival_pair = queue[node ^ uint64(1), 0], queue[node ^ uint64(1), 1]
        # All ones if the rival wins, or else 0. A branch here would be mispredicted half the time.
        wins = (rival - distance + ((rival_pair - pair) >> 63)) >> 63
        distance += (rival - distance) & wins
        pair += (rival_pair - pair) & wins
        node >>= uint64(1)
        queue[node, 0], queue[node, 1] = distance, pair
