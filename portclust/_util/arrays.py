"""The kinds of array that pass between steps."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def returns_of(equity: Floats) -> Floats:
    """The simple return from each row to the next, so one row fewer. It is 0 once all is lost."""
    return (
        np.divide(equity[1:], equity[:-1], out=np.ones(equity[1:].shape), where=equity[:-1] > 0) - 1
    )


def levels_of(returns: Floats) -> Floats:
    """What 1 grows to by these simple returns: the inverse of `returns_of`, so one row longer."""
    return np.append(1.0, 1 + returns).cumprod()


def read_only(values: Floats) -> Floats:
    """A read-only view, as pandas gives, so that a kernel is compiled for one type of array."""
    values = np.ascontiguousarray(values, np.float64).view()
    values.flags.writeable = False
    return values


def record_type(whole: tuple[str, ...], real: tuple[str, ...] = ()) -> np.dtype:
    """A record of integers and floats, whose fields kernels read and write as attributes."""
    # Without compilation, a field named as one of numpy's attributes, such as size, is hidden.
    assert not set(dir(np.record)) & {*whole, *real}
    return np.dtype((np.record, [(n, np.int64) for n in whole] + [(n, np.float64) for n in real]))
