"""Minima and maxima of short rows of integers, as vector instructions inside a kernel.

LLVM vectorises such loops by itself, but ends each with a scalar remainder, which on a few hundred
numbers takes longer than the rest. Here the last vector overlaps the one before it instead.
Each function is defined in numpy, and has an equal form in LLVM's portable vector types.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

LANES = 16
INT32 = ir.IntType(32)


def minimum(first: Any, second: Any, out: Any) -> None:
    """Start `out` with the lesser of two contiguous rows at each position. It may be either one."""
    np.minimum(first, second, out=out[: len(first)])


def maximum(first: Any, second: Any, out: Any) -> None:
    """As `minimum`, with the greater."""
    np.maximum(first, second, out=out[: len(first)])


def argmin_where_below(values: Any, ranks: Any, limit: int) -> int:
    """The first position of the least value whose 32-bit rank is below `limit`, or else -1."""
    (allowed,) = np.nonzero(ranks[: len(values)] < limit)
    return int(allowed[values[allowed].argmin()]) if len(allowed) else -1


class _Lanes:
    """Writes the instructions for vectors of so many integers."""

    def __init__(self, builder: Any, width: int) -> None:
        self.builder, self.width = builder, width

    def repeated(self, number: Any) -> Any:
        vector = ir.VectorType(number.type, self.width)(None)
        vector = self.builder.insert_element(vector, number, INT32(0))
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(INT32, self.width)(None))

    def load(self, row: Any, start: Any) -> Any:
        return self.builder.load(self._address(row, start), align=1)

    def store(self, vector: Any, row: Any, start: Any) -> None:
        self.builder.store(vector, self._address(row, start), align=1)

    def choose(self, left: Any, comparison: str, right: Any, then: Any, otherwise: Any) -> Any:
        """`then if left < right else otherwise`, or with any other comparison."""
        holds = self.builder.icmp_signed(comparison, left, right)
        return self.builder.select(holds, then, otherwise)

    def least(self, vector: Any) -> Any:
        name = f"llvm.vector.reduce.smin.v{self.width}{vector.type.element}"
        kind = ir.FunctionType(vector.type.element, [vector.type])
        reduce = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(reduce, [vector])

    def along(self, row: Any, body: Callable[[Any], None]) -> None:
        """Loop over the start of each vector of a row. The last is moved back to fit."""
        index = row.nitems.type
        last = self.builder.sub(row.nitems, index(self.width))
        with cgutils.for_range_slice(self.builder, index(0), row.nitems, index(self.width)) as loop:
            body(self.choose(loop[0], "<", last, loop[0], last))

    def _address(self, row: Any, start: Any) -> Any:
        kind = ir.VectorType(row.data.type.pointee, self.width)
        return self.builder.bitcast(self.builder.gep(row.data, [start]), kind.as_pointer())


def _extreme(comparison: str, lanes: _Lanes, first: Any, second: Any, out: Any) -> Any:
    def body(start: Any) -> None:
        ours, theirs = lanes.load(first, start), lanes.load(second, start)
        lanes.store(lanes.choose(ours, comparison, theirs, ours, theirs), out, start)

    lanes.along(first, body)
    return INT32(0)


def _argmin(lanes: _Lanes, values: Any, ranks: Any, limit: Any) -> Any:
    """Each lane keeps its least value so far, and the start of the vector that this came from."""
    builder, kind = lanes.builder, values.data.type.pointee
    none, limit = lanes.repeated(kind(2 ** (kind.width - 1) - 1)), builder.trunc(limit, INT32)
    least = cgutils.alloca_once_value(builder, none)
    starts = cgutils.alloca_once_value(builder, lanes.repeated(INT32(-LANES)))

    def body(start: Any) -> None:
        found, so_far = lanes.load(values, start), builder.load(least)
        found = lanes.choose(lanes.load(ranks, start), "<", lanes.repeated(limit), found, none)
        here = lanes.repeated(builder.trunc(start, INT32))
        builder.store(lanes.choose(found, "<", so_far, here, builder.load(starts)), starts)
        builder.store(lanes.choose(found, "<", so_far, found, so_far), least)

    lanes.along(values, body)
    found, starts = builder.load(least), builder.load(starts)
    positions = builder.add(starts, starts.type(list(range(lanes.width))))
    lowest, beyond = lanes.repeated(lanes.least(found)), lanes.repeated(INT32(2**31 - 1))
    first = lanes.least(lanes.choose(found, "==", lowest, positions, beyond))
    return lanes.choose(first, "<", INT32(0), INT32(-1), first)


def _compile_as(function: Callable[..., Any], write: Callable[..., Any], *kinds: Any) -> None:
    """In kernels, `write` stands in for `function`. A row shorter than a vector goes singly."""

    @type_callable(function)
    def typing(_: Any) -> Any:
        return lambda row, other, last: types.int32 if row.layout == other.layout == "C" else None

    @lower_builtin(function, *kinds)
    def lowering(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        arguments = [
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, given, strict=True)
        ]
        length, answer = arguments[0].nitems, cgutils.alloca_once(builder, INT32)
        with builder.if_else(builder.icmp_signed("<", length, length.type(LANES))) as branches:
            for branch, width in zip(branches, (1, LANES), strict=True):
                with branch:
                    builder.store(write(_Lanes(builder, width), *arguments), answer)
        return builder.load(answer)


_compile_as(minimum, partial(_extreme, "<"), types.Array, types.Array, types.Array)
_compile_as(maximum, partial(_extreme, ">"), types.Array, types.Array, types.Array)
_compile_as(argmin_where_below, _argmin, types.Array, types.Array, types.Integer)
