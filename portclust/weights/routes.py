"""Which solvers a problem goes to."""

from collections.abc import Iterator

from portclust._util.arrays import Floats
from portclust.weights import solvers, statements
from portclust.weights.problems import Goal, Region
from portclust.weights.scaling import at_best_scale

SMALL = 100  # stocks


def answers(goal: Goal, region: Region) -> Iterator[tuple[str, Floats | None]]:
    """Each suitable solver's name and unchecked answer, the fastest first."""
    if region.curved is None and region.tracking is None and len(region.least) <= SMALL:
        if goal.kind in ("quadratic", "ratio"):
            yield "DAQP", solvers.solve(solvers.Daqp, goal, region)
        elif goal.kind == "cvar":
            yield "HiGHS", solvers.solve(solvers.Highs, goal, region)
    if region.curved is not None and goal.kind in statements.SCALED:
        yield "Clarabel", at_best_scale(goal, lambda fixed: statements.solve(fixed, region))
    else:
        yield "Clarabel", statements.solve(goal, region)
