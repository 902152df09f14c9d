"""A cvxpy problem in standard form, as sparse maps from its parameters to a solver's input.

Applying the maps directly avoids cvxpy's cost for each call. They hold no state, so threads can
share them and no solve sways another.
"""

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solvers.conic_solvers.conic_solver import ConicSolver
from scipy import sparse

from portclust._util.arrays import Floats

Values = dict[str, Any]  # by the name of the parameter


class Program:
    """Minimise x'Px / 2 + q'x, for x within its bounds and Ax + b in a cone.

    `p`, `q`, `a` and `b` map `vector(values)` to those arrays, flattened by columns. Of the `m`
    rows of Ax + b, the first `equalities` are 0, the next `inequalities` are at least 0, and the
    rest, when taken in `order`, are in exponential cones, three to each.
    """

    def __init__(self, problem: cp.Problem, variable: cp.Variable) -> None:
        for parameter in problem.parameters():
            parameter.value = np.zeros(parameter.shape)
        with np.errstate(invalid="ignore"):  # cvxpy takes the log of infinite bounds
            stuffed = problem.get_problem_data(_StandardForm(), enforce_dpp=True)[0]["program"]
        self.n, self.m = n, m = stuffed.x.size, stuffed.constr_size
        self.width = stuffed.total_param_size + 1
        self.equalities, self.inequalities = stuffed.cone_dims.zero, stuffed.cone_dims.nonneg
        linear = self.equalities + self.inequalities
        self.order = np.arange(m)
        if not stuffed.formatted:  # Before cvxpy 1.10 they come one argument after another.
            self.order[linear:] = np.arange(linear, m).reshape(3, -1).T.ravel()
        self.p = sparse.coo_array((n * n, self.width) if stuffed.P is None else stuffed.P)
        self.q = sparse.csr_array(stuffed.q)[:n]
        both = sparse.csr_array(stuffed.A)  # cvxpy keeps b as a last column of A
        self.a, self.b = both[: n * m].tocoo(), both[n * m :]
        self.lower = np.full(n, -np.inf) if stuffed.lower_bounds is None else stuffed.lower_bounds
        self.upper = np.full(n, np.inf) if stuffed.upper_bounds is None else stuffed.upper_bounds

        def place(leaf: Any, starts: dict[int, int]) -> slice:
            return slice(starts[leaf.id], starts[leaf.id] + leaf.size)

        self.answer = place(variable, stuffed.var_id_to_col)
        self._places = {p.name(): place(p, stuffed.param_id_to_col) for p in problem.parameters()}

    def vector(self, values: Values) -> Floats:
        """The parameters end to end, and a last 1 for the constants."""
        vector = np.empty(self.width)
        vector[-1] = 1.0
        for name, place in self._places.items():
            value = values[name]
            vector[place] = value.ravel("F") if isinstance(value, np.ndarray) else value
        return vector

    def constant(self, values: Floats) -> Any:
        """The map that gives these values, whatever the parameters."""
        rows = np.arange(len(values))
        last = np.full(len(values), self.width - 1)
        return sparse.coo_array((values, (rows, last)), (len(values), self.width))


class Pattern:
    """A sparse matrix, stored by columns, whose entries are a linear map of the parameters."""

    def __init__(self, rows: Any, columns: Any, terms: Any, shape: tuple[int, int]) -> None:
        """The k-th entry of `terms`, a COO map, adds to the cell (rows[k], columns[k])."""
        cells, entry = np.unique(np.int64(shape[0]) * columns + rows, return_inverse=True)
        self._map = sparse.csr_array((terms.data, (entry, terms.col)), (len(cells), terms.shape[1]))
        starts = np.searchsorted(cells // shape[0], np.arange(shape[1] + 1))
        self._layout, self._shape = (cells % shape[0], starts), shape

    def fill(self, vector: Floats) -> Any:
        return sparse.csc_array((self._map @ vector, *self._layout), self._shape)


class _StandardForm(ConicSolver):
    """A solver that only keeps what cvxpy hands it.

    cvxpy 1.9's own layout for a conic solver takes time and memory cubic in the number of stocks.
    """

    SUPPORTED_CONSTRAINTS: Any = (*ConicSolver.SUPPORTED_CONSTRAINTS, cp.ExpCone)
    BOUNDED_VARIABLES = True
    EXP_CONE_ORDER: Any = (0, 1, 2)

    def name(self) -> str:
        return "STANDARD_FORM"

    def supports_quad_obj(self) -> bool:
        return True

    def apply(self, problem: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"program": problem}, {}

    def _nothing(self, *_: Any, **__: Any) -> Any:
        """There is no solver to import, call or cite."""

    import_solver = solve_via_data = cite = _nothing
