"""The solvers, each fed from a compiled program. One that finds no optimum gives None."""

from collections.abc import Iterator
from typing import Any

import clarabel
import daqp
import highspy
import numpy as np
from scipy import sparse

from portclust._util.arrays import Floats
from portclust.weights.compiling import Pattern, Program, Values

PRECISION = 1e-10


class Daqp:
    """An active-set solver, exact and very fast on dense quadratic problems."""

    name = "DAQP"
    EQUALITY, HUGE = 5, 1e30  # its codes for such a constraint, and for no bound

    def __init__(self, program: Program) -> None:
        n, m, equalities, a = program.n, program.m, program.equalities, program.a
        by_rows = sparse.coo_array((a.data, (a.row % m * n + a.row // m, a.col)), a.shape)
        upper = [
            program.constant(program.upper.clip(max=self.HUGE)),
            -program.b[:equalities],
            program.constant(np.full(m - equalities, self.HUGE)),
        ]
        lower = [program.constant(program.lower.clip(min=-self.HUGE)), -program.b]
        self._map = sparse.vstack([program.p, program.q, by_rows, *upper, *lower], "csr")
        self._ends = np.cumsum([n * n, n, m * n, n + m]).tolist()
        self._sense = np.zeros(n + m, np.intc)
        self._sense[n : n + equalities] = self.EQUALITY

    def solve(self, vector: Floats) -> Floats | None:
        data, (p, q, a, upper) = self._map @ vector, self._ends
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
        return x if status == 1 else None


class Highs:
    """The simplex method, for linear problems."""

    name = "HiGHS"

    def __init__(self, program: Program) -> None:
        self._program, a, m = program, program.a, program.m
        self._a = Pattern(a.row % m, a.row // m, a, (m, program.n))

    def solve(self, vector: Floats) -> Floats | None:
        program, a = self._program, self._a.fill(vector)
        least = -(program.b @ vector)
        most = np.where(np.arange(program.m) < program.equalities, least, np.inf)
        highs: Any = highspy.Highs()
        highs.silent()
        highs.setOptionValue("presolve", "off")
        highs.setOptionValue("primal_feasibility_tolerance", 10 * PRECISION)
        highs.passModel(
            *(program.n, program.m, a.nnz, highspy.MatrixFormat.kColwise),
            *(highspy.ObjSense.kMinimize, 0.0, program.q @ vector),
            *(program.lower, program.upper, least, most),
            *(a.indptr[:-1], a.indices, a.data, np.zeros(program.n, np.int32)),
        )
        highs.run()
        solved = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return np.array(highs.getSolution().col_value) if solved else None


class Clarabel:
    """An interior-point solver that takes every problem. It wants b - Ax in the cone."""

    name = "Clarabel"

    def __init__(self, program: Program) -> None:
        n, m, p, a = program.n, program.m, program.p, program.a
        top = p.row % n <= p.row // n
        p = sparse.coo_array((p.data[top], (p.row[top], p.col[top])), p.shape)
        self._p, self._q = Pattern(p.row % n, p.row // n, p, (n, n)), program.q

        # The bounds follow the constraints, as more rows.
        linear, order = program.equalities + program.inequalities, program.order
        limits = np.append(-program.lower, program.upper)
        bounded = np.flatnonzero(np.isfinite(limits))
        rows = np.append(np.argsort(order)[a.row % m], m + np.arange(len(bounded)))
        terms = sparse.vstack([-a, program.constant(np.where(bounded < n, -1.0, 1.0))], "coo")
        self._a = Pattern(rows, np.append(a.row // m, bounded % n), terms, (m + len(bounded), n))
        self._b = sparse.vstack([program.b[order], program.constant(limits[bounded])], "csr")
        self._cones = [
            clarabel.ZeroConeT(program.equalities),
            clarabel.NonnegativeConeT(program.inequalities),
            *[clarabel.ExponentialConeT()] * ((m - linear) // 3),
            clarabel.NonnegativeConeT(len(bounded)),
        ]

    def solve(self, vector: Floats) -> Floats | None:
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, 1
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = PRECISION
        data = self._p.fill(vector), self._q @ vector, self._a.fill(vector), self._b @ vector
        solution = clarabel.DefaultSolver(*data, self._cones, settings).solve()
        solved = str(solution.status) in ("Solved", "AlmostSolved")
        return np.array(solution.x) if solved else None


class Solvers:
    """The solvers that suit a program, the fastest first. Each is set up when first needed."""

    def __init__(self, program: Program, kinds: tuple[Any, ...]) -> None:
        self._program, self.kinds = program, kinds
        self._ready: dict[Any, Any] = {}

    def answers(self, values: Values) -> Iterator[Floats | None]:
        vector = self._program.vector(values)
        for kind in self.kinds:
            if kind not in self._ready:
                self._ready[kind] = kind(self._program)
            x = self._ready[kind].solve(vector)
            yield None if x is None else x[self._program.answer]
