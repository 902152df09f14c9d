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

from typing import Any

import numpy as np
from numba import uint64

from portclust._util.arrays import Ints
from portclust._util.compiled import helper, kernel

HAUSDORFF, SINGLE, COMPLETE, AVERAGE, WARD = range(5)
# numpy's integers, because numba compiles a function again for each literal that it is passed.
ZERO: Any = np.int64(0)
ONE: Any = np.int64(1)
NEVER: Any = np.int64(2**63 - 1)  # the distance to no neighbour
EMPTY: Any = np.int32(2**31 - 1)  # the birth of an empty slot
FAR, NEAR = 0, 1
BLOCK = 256
Size = int | np.int64  # the number of points in a cluster


@helper
def _least(bits: Any, births: Any, before: int) -> int:
    """The first position of the least distance to a cluster born before `before`, or -1."""
    kind, born = bits.dtype.type, np.int32(before)
    none = kind(np.iinfo(bits.dtype).max)
    best, position = none, -1
    for start in range(0, len(bits), BLOCK):
        least = none
        for i in range(uint64(start), uint64(min(start + BLOCK, len(bits)))):
            least = min(least, max(bits[i], none if births[i] >= born else kind(0)))
        if least < best:
            best, position = least, start
    if position < 0:
        return -1
    first = EMPTY
    for i in range(uint64(position), uint64(min(position + BLOCK, len(bits)))):
        found = (bits[i] == best) & (births[i] < born)
        first = min(first, np.int32(i) if found else EMPTY)
    return int(first)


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


@helper
def _join(method: int, to_a: int, to_b: int, a: Size, b: Size, c: Size, apart: float) -> int:
    """From the union of two clusters of sizes a and b to a third of size c."""
    if method == SINGLE:
        return min(to_a, to_b)
    if method < AVERAGE:
        return max(to_a, to_b)
    x, y = np.int64(to_a).view(np.float64), np.int64(to_b).view(np.float64)
    if method == AVERAGE:
        joined = (a * x + b * y) / (a + b)
    else:
        joined = np.sqrt(abs((a + c) * x * x + (b + c) * y * y - c * apart * apart) / (a + b + c))
    return int(np.float64(joined).view(np.int64))


@helper
def _absorb(
    method: int, row: Any, at: int, far: Any, near: Any, a: Size, b: Size, apart: float
) -> None:
    """Join a stretch of another cluster's distances into a row. With a = 0, start the row."""
    ours, least = row[FAR, at:], row[NEAR, at:]
    if a == 0:
        for i in range(len(far)):
            ours[i] = far[i]
    elif method == SINGLE:
        for i in range(len(far)):
            ours[i] = min(ours[i], far[i])
    elif method < AVERAGE:
        for i in range(len(far)):
            ours[i] = max(ours[i], far[i])
    else:
        for i in range(len(far)):
            ours[i] = _join(method, ours[i], far[i], a, b, ONE, apart)
    if method == HAUSDORFF:
        for i in range(len(near)):
            least[i] = min(least[i], near[i]) if a else near[i]


@kernel
def merge(
    upper: Any,
    lower: Any,
    starts: Ints,
    method: int,
    tree: Ints,
    counts: Ints,
    labels: Ints,
    between: Any,
    rows: Any,
    pairs: Any,
    lines: Any,
    state: Any,
    queue: Ints,
) -> None:
    """Fill `tree`, and at each of the falling `counts`, the `labels` and the bits `between` them.

    From i to j is `upper[starts[0, i] + j]` for j > i and `lower[starts[1, i] + j]` for j < i.
    The last five arrays are work space. A cluster of several points has a shelf s:
    `rows[s, FAR]` is its distance to each older cluster, and `rows[s, NEAR]` its least distance
    to each point. `pairs[s, t]` runs from shelf to shelf, and is directed for Hausdorff linkage.
    """
    n = starts.shape[1]
    births, shelf, node, size, slot_of = state[0], state[1], state[2], state[3], state[4]
    shelves, grouped, group, slots = state[5], state[6], state[7], state[8]
    inward, to_young, to_old, back = lines[0], lines[1], lines[2], lines[3]
    for i in range(n):
        births[i], shelf[i], node[i], size[i] = 0, -1, i, 1
        queue[i, 0] = queue[i, 1] = queue[n + i, 0] = queue[n + i, 1] = NEVER
    used = in_groups = step = cuts = 0  # shelves[:used] hold the points grouped[:in_groups]
    stale, end = 0, n  # the slots whose nearest neighbour must be sought

    while True:
        for i in range(stale, end):
            first, at = i + 1 if shelf[i] < 0 else 0, starts[0, i]
            bits = upper[at + first : at + n] if first else rows[shelf[i], FAR]
            j = _least(bits, births[first:], max(births[i], 1))
            low, high = min(i, j + first), max(i, j + first)
            _enter(queue, i, bits[j] if j >= 0 else NEVER, low << 32 | high << 1 | (i == high))

        if cuts < len(counts) and counts[cuts] == n - step:
            k = 0
            for i in range(n):
                if births[i] != EMPTY:
                    labels[cuts, i], slots[k], k = k, i, k + 1
            for i in range(in_groups):
                labels[cuts, grouped[i]] = labels[cuts, slot_of[group[i]]]
            for u in range(k):
                for v in range(u + 1, k):
                    i, j = slots[u], slots[v]
                    if births[j] > births[i]:
                        i, j = j, i
                    gap = upper[starts[0, i] + j] if shelf[i] < 0 else rows[shelf[i], FAR, j]
                    between[cuts, u, v] = between[cuts, v, u] = gap
            cuts += 1
        if step == len(tree):
            return

        a, b = queue[1, 1] >> 32, (queue[1, 1] & 0xFFFFFFFF) >> 1
        young, old = (b, a) if queue[1, 1] & 1 else (a, b)
        if births[old] >= max(births[young], 1):
            stale, end = young, young + 1
            continue
        height = np.int64(queue[1, 0]).view(np.float64)  # Only Ward linkage reads it.
        tree[step, 0], tree[step, 1] = min(node[a], node[b]), max(node[a], node[b])
        tree[step, 2], tree[step, 3] = queue[1, 0], size[a] + size[b]

        # The union takes over the shelf of the younger part, or a free one.
        fresh, absorbed = shelf[young] < 0, shelf[old]
        s = shelf[young]
        if fresh:  # Shelves stay in rising order, so that memory is walked in order.
            s = used
            while s > 0 and shelves[s - 1] != s - 1:
                shelves[s], s = shelves[s - 1], s - 1
            shelves[s], used = s, used + 1
        row, size_a, size_b = rows[s], np.int64(size[young]), np.int64(size[old])
        for side in range(2):
            point, so_far = (old, size_a) if side else (young, 0)
            if shelf[point] < 0:
                grouped[in_groups], group[in_groups], in_groups = point, s, in_groups + 1
                left = lower[starts[1, point] : starts[1, point] + point]
                right = upper[starts[0, point] + point + 1 : starts[0, point] + n]
                _absorb(method, row, ZERO, left, left, so_far, size_b, height)
                _absorb(method, row, point + 1, right, right, so_far, size_b, height)
        if absorbed >= 0:
            far, near = rows[absorbed, FAR], rows[absorbed, NEAR]
            _absorb(method, row, ZERO, far, near, size_a, size_b, height)
            for i in range(in_groups):
                group[i] = s if group[i] == absorbed else group[i]
            used -= 1
            for k in range(used):
                shelves[k] = shelves[k + (shelves[k] >= absorbed)]

        if method == HAUSDORFF:
            for i in range(in_groups):  # Two maxima a shelf halve the chain of dependent stores.
                t = uint64(2 * group[i] + (i & 1))
                inward[t] = max(inward[t], row[NEAR, uint64(grouped[i])])
        # Columns are read and written in loops of their own, so that their cache misses overlap.
        for side in range(2):
            part, away = (old, to_old) if side else (young, to_young)
            if shelf[part] < 0:
                column = rows[:, NEAR if method == HAUSDORFF else FAR, part]
                for k in range(used):
                    away[k] = column[uint64(shelves[k])]
            else:
                line = pairs[shelf[part]]
                for k in range(used):
                    away[k] = line[uint64(shelves[k])]
        slot_of[s] = a
        for k in range(used):
            t = uint64(shelves[k])
            slot = uint64(slot_of[t])
            size_c = np.int64(size[slot])
            outward = _join(method, to_young[k], to_old[k], size_a, size_b, size_c, height)
            even, odd = t + t, t + t + uint64(1)
            back[k] = max(inward[even], inward[odd]) if method == HAUSDORFF else outward
            pairs[uint64(s), t], row[FAR, slot] = outward, max(outward, back[k])
            inward[even] = inward[odd] = 0
        column = pairs[:, s]
        for k in range(used):
            column[uint64(shelves[k])] = back[k]

        step += 1
        births[a], shelf[a], node[a] = step, s, n + step - 1
        births[b], size[a] = EMPTY, size_a + size_b
        _enter(queue, b, NEVER, NEVER)
        stale, end = a, a + 1
