"""Reading the regime on each trade day, from the weeks that the decision may know."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.days import day_numbers, typical_gap, week_numbers
from portclust._util.threads import cores, in_order
from portclust.decision.own_steps import own_exposure
from portclust.errors import DataError
from portclust.market.panel import Panel
from portclust.market.schedule import Schedule, period_starts
from portclust.regimes.features import return_points, risk_points, week_ends
from portclust.regimes.model import fit_regimes
from portclust.settings.steps import is_own
from portclust.settings.strategy import Strategy

WARMING_UP, OWN = "warming_up", "own"
WORTH_THREADS = 2000  # weeks


class Readings(NamedTuple):
    """The rows on which the gate is read, and the class of each."""

    rows: Ints
    classes: list[str]
    exposures: Floats


class Gate:
    """Readings for any strategies on one panel. Each model is fitted once for each week."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._days = day_numbers(panel.market.index)
        self._classes: dict[Hashable, dict[int, str]] = {}

    def read(self, schedule: Schedule, strategy: Strategy) -> Readings | None:
        if strategy.gate is False:
            return None
        panel, rows = self._panel, schedule.rows
        if strategy.gate_every == "week":
            weekly = period_starts(panel.days, "week")
            rows = np.union1d(rows, weekly[weekly > rows[0]])
        known = np.searchsorted(self._days, panel.days[rows - schedule.lag], side="right")
        if is_own(strategy.gate):
            pasts = (panel.market.iloc[:count].copy(deep=True) for count in known)
            exposures = [own_exposure(strategy.gate, past) if len(past) else 1.0 for past in pasts]
            return Readings(rows, [OWN if n else WARMING_UP for n in known], np.array(exposures))
        classes = self._label(rows, known, strategy)
        exposure = strategy.class_exposures | {WARMING_UP: 1.0}
        return Readings(rows, classes, np.array([exposure[name] for name in classes]))

    def _label(self, rows: Ints, known: Ints, strategy: Strategy) -> list[str]:
        points, ends = weekly_points(self._panel.market.to_numpy(), self._days, strategy)
        self._require_last_week(rows[-1])
        over = np.searchsorted(week_numbers(self._days[ends]), week_numbers(self._panel.days[rows]))
        counts = np.minimum(over, np.searchsorted(ends, known)).tolist()
        model = strategy.key("regime_weeks", "regime_features", "jump_penalty")
        classes = self._classes.setdefault(model, {})
        new = sorted(set(counts) - classes.keys())
        threads = cores() if len(points) > WORTH_THREADS else 1
        labels = in_order(lambda count: latest_class(points[:count], strategy), new, threads)
        classes.update(zip(new, labels, strict=True))
        return [classes[count] for count in counts]

    def _require_last_week(self, row: int) -> None:
        """An index that stops early would have an old or a partial week pass for the latest."""
        panel, days = self._panel, self._days
        weeks = week_numbers(panel.days)
        needed = int(np.searchsorted(weeks, weeks[row])) - 1
        slack = 6 if typical_gap(days) > 4 else 1  # weekly; a holiday
        if needed >= 0 and days[-1] + slack < panel.days[needed]:
            raise DataError(
                f"The market index ends on {panel.market.index[-1]:%Y-%m-%d}, but the gate on "
                f"{panel.date(row)} reads it up to {panel.date(needed)}. Bring it up to date, "
                "or set end."
            )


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
