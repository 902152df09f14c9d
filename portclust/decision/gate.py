"""Reading the regime on a trade day, from the weeks that the decision may know."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.days import day_numbers, typical_gap, week_numbers
from portclust._util.threads import cores, in_order
from portclust.decision.own_steps import own_exposure
from portclust.errors import DataError
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.regimes.features import return_points, risk_points, week_ends
from portclust.regimes.model import fit_regimes
from portclust.settings.steps import is_own
from portclust.settings.strategy import REGIME_OF, Strategy

MODEL_SETTINGS = ("regime_weeks", "regime_features", "jump_penalty")
GATE_SETTINGS = ("gate", "gate_every", "exposure", *MODEL_SETTINGS)
WARMING_UP, OWN = "warming_up", "own"
WORTH_THREADS = 2000  # weeks


class Reading(NamedTuple):
    name: str | None
    """The week's class, or None if there is no gate."""
    exposure: float

    @property
    def regime(self) -> str | None:
        return self.name and REGIME_OF.get(self.name, self.name)


OPEN = Reading(None, 1.0)


def is_weekly(strategy: Strategy) -> bool:
    """Whether there is a gate that is also read between trade days."""
    return strategy.gate is not False and strategy.gate_every == "week"


def read_gate(panel: Panel, strategy: Strategy, rows: Sequence[int]) -> list[Reading]:
    """The reading for each of the rising trade days. Strategies on one panel share the work."""
    if strategy.gate is False:
        return [OPEN] * len(rows)
    if is_own(strategy.gate):
        own = panel.memo.setdefault(("own gate", strategy.key("gate", "lag")), {})
        own |= {row: _own_reading(panel, strategy, row) for row in rows if row not in own}
        return [own[row] for row in rows]
    exposures = strategy.class_exposures | {WARMING_UP: 1.0}
    readings = {name: Reading(name, exposure) for name, exposure in exposures.items()}
    return [readings[name] for name in _classes(panel, strategy, np.array(rows))]


def latest_class(points: Floats, strategy: Strategy) -> str:
    """The class of the last point, from a fit to all of them."""
    fit = fit_regimes(points, strategy.regime_features, strategy.jump_penalty)
    return fit.classes[fit.states[-1]] if fit else WARMING_UP


def weekly_points(levels: Floats, days: Ints, strategy: Strategy) -> tuple[Floats, Ints]:
    """The regime model's points for an index, and the row that ends the week of each."""
    if (gap := typical_gap(days)) > 9:
        raise DataError(
            f"The gate labels weekly returns, but the market's rows are {gap:g} days apart. "
            "Pass --no-gate (gate=False), or give a daily or weekly index as the market."
        )
    ends = week_ends(days)
    if strategy.regime_features == "risk":
        rows_per_week = float(np.median(np.diff(ends[:14]))) if len(ends) > 1 else 1.0
        points = risk_points(levels, ends, rows_per_week)
    else:
        points = return_points(levels[ends], strategy.regime_weeks)
    return points, ends[len(ends) - len(points) :]


def _own_reading(panel: Panel, strategy: Strategy, row: int) -> Reading:
    view = View(panel, row, strategy.lag, 0)
    past = panel.market.loc[: panel.dates[view.last]]
    if past.empty:
        return Reading(WARMING_UP, 1.0)
    return Reading(OWN, own_exposure(strategy.gate, view, past))


def _classes(panel: Panel, strategy: Strategy, rows: Ints) -> list[str]:
    """Each is from a fit to the weeks that are over on that day, and that it may read."""
    days, model = day_numbers(panel.market.index), ("regimes", strategy.key(*MODEL_SETTINGS))
    if model not in panel.memo:
        panel.memo[model] = *weekly_points(panel.market.to_numpy(), days, strategy), {}
    points, ends, classes = panel.memo[model]
    _require_last_week(panel, days, rows[-1])
    over = np.searchsorted(week_numbers(days[ends]), week_numbers(panel.days[rows]))
    known = np.searchsorted(days[ends], panel.days[rows - strategy.lag], side="right")
    counts = np.minimum(over, known).tolist()
    new = sorted(set(counts) - classes.keys())
    threads = cores() if len(points) > WORTH_THREADS and len(new) > 1 else 1
    labels = in_order(lambda count: latest_class(points[:count], strategy), new, threads)
    classes.update(zip(new, labels, strict=True))
    return [classes[count] for count in counts]


def _require_last_week(panel: Panel, days: Ints, row: int) -> None:
    """An index that stops early would have an old or a partial week pass for the latest."""
    weeks = week_numbers(panel.days)
    needed = int(np.searchsorted(weeks, weeks[row])) - 1
    slack = 6 if typical_gap(days[-100:]) > 4 else 1  # weekly; a holiday
    if needed >= 0 and days[-1] + slack < panel.days[needed]:
        raise DataError(
            f"The market index ends on {panel.market.index[-1]:%Y-%m-%d}, but the gate on "
            f"{panel.date(row)} reads it up to {panel.date(needed)}. Bring it up to date, "
            "or set end."
        )
