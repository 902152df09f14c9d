"""Small problems, compiled once for each shape and handed straight to DAQP or HiGHS."""

from functools import lru_cache
from typing import Any

import cvxpy as cp
import daqp
import highspy
import numpy as np
from scipy import sparse

from portclust._util.arrays import Floats
from portclust._util.compiled import kernel
from portclust.weights.compiling import Program
from portclust.weights.feasible_set import FeasibleSet, TurnoverConstraint
from portclust.weights.objectives import Objective
from portclust.weights.statements import CVXPY, HIGHS, stated

PRECISION = 1e-10
ONE = np.ones(1)
OBJECTIVE_NUMBERS = len(Objective._fields) - 2  # all but its kind and unit


class Daqp:
    """A dual active-set solver, exact and very fast on small dense quadratic problems.

    D. Arnström, A. Bemporad and D. Axehill (2022), "A dual active-set solver for embedded quadratic
    programming using recursive LDL^T updates", IEEE Transactions on Automatic Control 67(8).
    """

    EQUALITY = 5  # its code for such a constraint

    def __init__(self, program: Program) -> None:
        n, m, equalities = program.n, program.m, program.equalities
        upper = [program.upper, _row_ceilings(program)]
        lower = [program.lower, -program.b]
        whole = sparse.vstack([program.p, program.q, program.a, *upper, *lower], "csr")
        self._map = whole.indptr.astype(np.uint64), whole.indices.astype(np.uint64), whole.data
        self._ends = np.cumsum([n * n, n, m * n, n + m]).tolist()
        self._sense = np.zeros(n + m, np.intc)
        self._sense[n : n + equalities] = self.EQUALITY
        self._answer = program.answer

    def solve(self, vector: Floats) -> Floats | None:
        data, (p, q, a, upper) = np.empty(len(self._map[0]) - 1), self._ends
        _multiply(*self._map, vector, data)
        n = q - p
        x, _, status, _ = daqp.solve(
            data[:p].reshape(n, n),
            data[p:q],
            data[q:a].reshape(-1, n),
            data[a:upper],
            data[upper:],
            self._sense.copy(),
            primal_tol=PRECISION,
            iter_limit=1000 + 10 * n,
        )
        return x[self._answer] if status == 1 else None


@kernel
def _multiply(starts: Any, columns: Any, entries: Floats, vector: Floats, product: Floats) -> None:
    """A sparse matrix times a vector. scipy's checks would take longer than the solver does."""
    for row in range(len(product)):
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            total += entries[entry] * vector[columns[entry]]
        product[row] = total


class Highs:
    """The dual simplex method, for linear problems.

    Q. Huangfu and J. A. J. Hall (2018), "Parallelizing the dual revised simplex method",
    Mathematical Programming Computation 10(1), 119-142.
    """

    def __init__(self, program: Program) -> None:
        self._program, n = program, program.n
        (cells,) = np.diff(program.a.indptr).nonzero()
        self._layout = np.searchsorted(cells // n, np.arange(program.m)), cells % n
        upper = _row_ceilings(program)
        self._maps = program.q, program.lower, program.upper, -program.b, upper, program.a[cells]

    def solve(self, vector: Floats) -> Floats | None:
        program, (*arrays, entries) = self._program, [part @ vector for part in self._maps]
        highs: Any = highspy.Highs()
        highs.silent()
        for option, value in HIGHS.items():
            highs.setOptionValue(option, value)
        highs.passModel(
            *(program.n, program.m, len(entries), highspy.MatrixFormat.kRowwise),
            *(highspy.ObjSense.kMinimize, 0.0, *arrays),
            *(*self._layout, entries, np.zeros(program.n, np.int32)),
        )
        highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        return np.array(highs.getSolution().col_value[program.answer])


def _row_ceilings(program: Program) -> Any:
    """The map to the upper bounds of Ax. The lower are -b."""
    unlimited = program.constant(np.full(program.m - program.equalities, np.inf))
    return sparse.vstack([-program.b[: program.equalities], unlimited], "csr")


def solve(solver: Any, feasible: FeasibleSet, objective: Objective) -> Floats | None:
    """Only the shapes of the numbers tell one compiled problem from another."""
    kind, _, risk, *others = objective
    matrix = None if risk is None else risk.matrix
    numbers = [matrix, *others, feasible.lower, feasible.upper, feasible.rows]
    for constraint in feasible.turnover:
        numbers += constraint
    shapes = [None if number is None else getattr(number, "shape", ()) for number in numbers]
    given = [number for number in numbers if number is not None]
    return _compiled(solver, kind, *shapes).solve(np.concatenate([*given, ONE], axis=None))


@lru_cache(maxsize=256)
def _compiled(solver: Any, kind: str, *shapes: Any) -> Daqp | Highs:
    """The problem that has a parameter in place of each of `solve`'s numbers."""
    with CVXPY:
        numbers: list[Any] = [None if shape is None else cp.Parameter(shape) for shape in shapes]
        objective = Objective(kind, 1.0, *numbers[:OBJECTIVE_NUMBERS])
        lower, upper, rows, *rest = numbers[OBJECTIVE_NUMBERS:]
        turnover = tuple(TurnoverConstraint(*rest[i : i + 3]) for i in range(0, len(rest), 3))
        problem, weights = stated(FeasibleSet(lower, upper, rows, turnover), objective)
        return solver(Program(problem, weights, [each for each in numbers if each is not None]))
