"""A stated problem in standard form, as sparse maps from its numbers to a solver's input.

Applying the maps directly avoids cvxpy's cost for each call. They hold no state, so threads can
share them and no solve sways another. This is the only file that uses cvxpy's private internals.
"""

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solvers.conic_solvers.conic_solver import ConicSolver
from scipy import sparse

from portclust._util.arrays import Floats


class Program:
    """Minimise x'Px / 2 + q'x for x from `lower` to `upper`, with Ax + b at least 0.

    The first `equalities` of the `m` rows are exactly 0. `p`, `q`, `a`, `b`, `lower` and `upper`
    map a vector to those arrays. It holds the parameters' values end to end, and a last 1. The
    vector and the arrays are all flattened by rows. `x[answer]` is the variable's value.
    """

    def __init__(
        self, problem: cp.Problem, variable: cp.Variable, parameters: list[cp.Parameter]
    ) -> None:
        for parameter in parameters:
            parameter.value = np.zeros(parameter.shape)
        stuffed = problem.get_problem_data(_StandardForm(), enforce_dpp=True)[0]["program"]
        self.n, self.equalities = stuffed.x.size, stuffed.cone_dims.zero
        start = stuffed.var_id_to_col[variable.id]
        self.answer = slice(start, start + variable.size)

        places = [stuffed.param_id_to_col[p.id] + _by_rows(p.shape) for p in parameters]
        order = np.concatenate([*places, [stuffed.total_param_size]])
        n, m, self._width = self.n, stuffed.constr_size, len(order)
        no_p = self.constant(np.zeros(n * n))
        self.p = no_p if stuffed.P is None else sparse.csr_array(stuffed.P)[:, order]
        self.q = sparse.csr_array(stuffed.q)[:n, order]
        both = sparse.csr_array(stuffed.A)[:, order]  # cvxpy keeps b as a last column of A
        self._split_off_bounds(both[_by_rows((m, n))], both[n * m :])

    def constant(self, values: Floats) -> Any:
        """The map that gives these values, whatever the parameters."""
        (rows,) = values.nonzero()
        last = np.full(len(rows), self._width - 1)
        return sparse.csr_array((values[rows], (rows, last)), (len(values), self._width))

    def _split_off_bounds(self, a: Any, b: Any) -> None:
        """An inequality that has one variable, times 1 or -1, is its bound, which costs less."""
        n, m, terms = self.n, b.shape[0], a.tocoo()
        rows, variables = np.divmod(terms.row, n)
        alone = (np.bincount(rows)[rows] == 1) & (terms.col == self._width - 1)
        kept, bounds = np.ones(m, bool), []
        for sign in (1, -1):
            found = alone & (terms.data == sign) & (rows >= self.equalities)
            bounded, first = np.unique(variables[found], return_index=True)
            taken, otherwise = rows[found][first], np.full(n, -sign * np.inf)
            kept[taken], otherwise[bounded] = False, 0
            choice = sparse.csr_array((np.full(len(taken), -sign), (bounded, taken)), (n, m))
            bounds.append(choice @ b + self.constant(otherwise))
        self.lower, self.upper = bounds
        self.a, self.b, self.m = a[kept.repeat(n)], b[kept], int(kept.sum())


def _by_rows(shape: tuple[int, ...]) -> Any:
    """Where cvxpy, which flattens by columns, keeps each entry of an array."""
    return np.arange(np.prod(shape, dtype=int)).reshape(shape, order="F").ravel()


class _StandardForm(ConicSolver):
    """A solver that only keeps what cvxpy hands it.

    cvxpy 1.9's own layout for a conic solver takes time and memory cubic in the number of stocks.
    """

    def name(self) -> str:
        return "STANDARD_FORM"

    def supports_quad_obj(self) -> bool:
        return True

    def apply(self, problem: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"program": problem}, {}

    def _nothing(self, *_: Any, **__: Any) -> Any:
        """There is no solver to import, call or cite."""

    import_solver = solve_via_data = cite = _nothing
