"""Solving a cvxpy problem many times without cvxpy's cost for each call.

cvxpy compiles a problem into sparse matrices that map its parameters to a solver's input.
Applying them directly holds no state, so threads can share a problem and no solve sways another.
"""

from functools import cached_property
from typing import Any

import clarabel
import cvxpy as cp
import daqp
import numpy as np
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import dims_to_solver_cones
from scipy import sparse

from portclust.arrays import Floats, Ints

EQUALITY = 5  # DAQP's code for such a constraint


class CompiledProblem:
    """`solvers` lists ways to solve it, the fastest first. Each gives None if it finds nothing."""

    def __init__(self, problem: cp.Problem, variable: cp.Variable, dense: bool) -> None:
        self._problem, self._variable = problem, variable
        self.solvers = (self._daqp, self._clarabel) if dense else (self._clarabel,)

    def _daqp(self, values: dict[str, Any]) -> Floats | None:
        return self._dense.solve(values)

    def _clarabel(self, values: dict[str, Any]) -> Floats | None:
        return self._conic.solve(values)

    @cached_property
    def _dense(self) -> "_Dense":
        return _Dense(self._problem, self._variable, cp.DAQP)

    @cached_property
    def _conic(self) -> "_Conic":
        return _Conic(self._problem, self._variable, cp.CLARABEL)


class _Program:
    """min x'Px / 2 + q'x, with Ax + b in a cone, as linear maps of the parameters.

    cvxpy flattens by columns, and keeps b as a last column of A.
    """

    def __init__(self, problem: cp.Problem, variable: cp.Variable, solver: str) -> None:
        for parameter in problem.parameters():
            parameter.value = np.zeros(parameter.shape)
        program = problem.get_problem_data(solver, enforce_dpp=True)[0][cp.settings.PARAM_PROB]
        self._n, self._m = program.x.size, program.constr_size
        # Attributes such as bounds can make cvxpy replace a variable, but it keeps the id.
        first = program.var_id_to_col[variable.id]
        self._answer = slice(first, first + variable.size)
        self._width = program.total_param_size + 1
        self._places = {
            p.name(): slice(program.param_id_to_col[p.id], program.param_id_to_col[p.id] + p.size)
            for p in problem.parameters()
        }
        no_p = sparse.coo_array((self._n**2, self._width))
        self._lay_out(program, no_p if program.P is None else program.P)

    def _lay_out(self, program: Any, quadratic: Any) -> None:
        raise NotImplementedError

    def _vector(self, values: dict[str, Any]) -> Floats:
        vector = np.empty(self._width)
        vector[-1] = 1.0
        for name, place in self._places.items():
            value = values[name]
            vector[place] = value.ravel("F") if isinstance(value, np.ndarray) else value
        return vector


class _Dense(_Program):
    """For DAQP, an active-set solver that is exact and very fast on small quadratic problems."""

    def _lay_out(self, program: Any, quadratic: Any) -> None:
        n, m, equalities = self._n, self._m, program.cone_dims.zero
        constraints = sparse.csr_array(program.A)
        by_rows, offsets = np.arange(n * m).reshape(n, m).T.ravel(), constraints[n * m :]

        def constants(values: Any) -> Any:
            column = np.clip(values, -1e30, 1e30)[:, None]
            return sparse.hstack([sparse.csr_array((len(column), self._width - 1)), column])

        least = np.full(n, -np.inf) if program.lower_bounds is None else program.lower_bounds
        most = np.full(n, np.inf) if program.upper_bounds is None else program.upper_bounds
        upper = [constants(most), -offsets[:equalities], constants(np.full(m - equalities, np.inf))]
        parts = [quadratic, sparse.csr_array(program.q)[:n], constraints[by_rows], *upper]
        self._map = sparse.csr_array(sparse.vstack([*parts, constants(least), -offsets]))
        self._ends = np.cumsum([n * n, n, m * n, n + m]).tolist()
        self._sense = np.zeros(n + m, np.intc)
        self._sense[n : n + equalities] = EQUALITY

    def solve(self, values: dict[str, Any]) -> Floats | None:
        n, (h, f, a, upper) = self._n, self._ends
        data = self._map @ self._vector(values)
        x, _, status, _ = daqp.solve(
            data[:h].reshape(n, n),
            data[h:f],
            data[f:a].reshape(-1, n),
            data[a:upper],
            data[upper:],
            self._sense.copy(),
            primal_tol=1e-10,
            iter_limit=1000 + 10 * n,
        )
        return x[self._answer] if status == 1 else None


class _Conic(_Program):
    """For Clarabel, an interior-point solver that takes every problem."""

    def _lay_out(self, program: Any, quadratic: Any) -> None:
        n, m = self._n, self._m
        p, a = sparse.coo_array(quadratic), sparse.coo_array(program.A)
        self._p = _Pattern(p, p.row % n <= p.row // n, (n, n))
        self._a = _Pattern(-a, a.row < n * m, (m, n))
        self._b = sparse.csr_array(program.A)[n * m :]
        self._q = sparse.csr_array(program.q)[:n]
        self._dims = program.cone_dims

    def solve(self, values: dict[str, Any]) -> Floats | None:
        vector, settings = self._vector(values), clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, 1
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-10
        data = self._p.fill(vector), self._q @ vector, self._a.fill(vector), self._b @ vector
        solution = clarabel.DefaultSolver(*data, dims_to_solver_cones(self._dims), settings).solve()
        solved = str(solution.status) in ("Solved", "AlmostSolved")
        return np.array(solution.x)[self._answer] if solved else None


class _Pattern:
    """A sparse matrix whose entries are a linear map of the parameters."""

    def __init__(self, tensor: Any, wanted: Any, shape: tuple[int, int]) -> None:
        cells, entry = np.unique(tensor.row[wanted], return_inverse=True)
        size = (len(cells), tensor.shape[1])
        self._map = sparse.csr_array((tensor.data[wanted], (entry, tensor.col[wanted])), size)
        starts: Ints = np.searchsorted(cells // shape[0], np.arange(shape[1] + 1))
        self._layout, self._shape = (cells % shape[0], starts), shape

    def fill(self, vector: Floats) -> Any:
        return sparse.csc_array((self._map @ vector, *self._layout), self._shape)
