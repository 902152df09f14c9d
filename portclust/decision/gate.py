"""Reading the regime on a trade day, from the weeks that the decision may know."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.days import day_numbers, typical_gap, week_numbers
from portclust._util.threads import cores, in_order
from portclust.decision.step import Step
from portclust.decision.user_steps import user_exposure
from portclust.errors import DataError
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.regimes.features import return_points, risk_points, week_ends
from portclust.regimes.model import fit_expanding
from portclust.settings.steps import UserStep, is_user_step
from portclust.settings.strategy import REGIME_OF

WARMING_UP, OWN = "warming_up", "own"
CELLS_A_THREAD, MOST_CELLS = 100_000, 2_000_000  # in weeks times fits


class RegimeSignal(NamedTuple):
    """What the gate says on one day."""

    name: str | None
    """The week's class, or None if there is no gate."""
    exposure: float
    """The share of equity that the gate allows in stocks, from 0 to 1."""

    @property
    def regime(self) -> str | None:
        return self.name and REGIME_OF.get(self.name, self.name)


OPEN = RegimeSignal(None, 1.0)


class RegimeModel(Step):
    """k-means, or with a penalty a statistical jump model, on a market index's weeks."""

    regime_weeks: int
    regime_features: str
    jump_penalty: float

    def points(self, levels: Floats, days: Ints) -> tuple[Floats, Ints]:
        """A point for each week of an index (weeks by features), and the row that ends each."""
        if (gap := typical_gap(days)) > 9:
            raise DataError(
                f"The gate labels weekly returns, but the market's rows are {gap:g} days apart. "
                "Pass --no-gate (gate=False), or give a daily or weekly index as the market."
            )
        ends = week_ends(days)
        if self.regime_features == "risk":
            rows_per_week = float(np.median(np.diff(ends[:14]))) if len(ends) > 1 else 1.0
            points = risk_points(levels, ends, rows_per_week)
        else:
            points = return_points(levels[ends], self.regime_weeks)
        return points, ends[len(ends) - len(points) :]

    def latest_classes(self, points: Floats, counts: Sequence[int]) -> list[str]:
        """For each count, the class of the last of so many points, from a fit to them alone."""

        def classes(own: Sequence[int]) -> list[str]:
            fits = fit_expanding(points, own, self.regime_features, self.jump_penalty)
            return [fit.classes[fit.states[-1]] if fit else WARMING_UP for fit in fits]

        cells = len(points) * len(counts)
        threads = min(cores(), 1 + cells // CELLS_A_THREAD)
        parts = threads * (1 + cells // MOST_CELLS)
        shares = [counts[part::parts] for part in range(parts)]
        found = chain.from_iterable(in_order(classes, shares, threads))
        by_count = dict(zip(chain.from_iterable(shares), found, strict=True))
        return [by_count[count] for count in counts]

    def classes(self, panel: Panel, rows: Ints, lag: int) -> list[str]:
        """For each trade day, from a fit to the weeks that are over and that it may read."""
        days = day_numbers(panel.market.index)
        if self not in panel.memo:
            panel.memo[self] = *self.points(panel.market.to_numpy(), days), {}
        points, ends, classes = panel.memo[self]
        _require_last_week(panel, days, rows[-1])
        over = np.searchsorted(week_numbers(days[ends]), week_numbers(panel.days[rows]))
        known = np.searchsorted(days[ends], panel.days[rows - lag], side="right")
        counts = np.minimum(over, known).tolist()
        new = sorted(set(counts) - classes.keys())
        classes.update(zip(new, self.latest_classes(points, new), strict=True))
        return [classes[count] for count in counts]


class Gate(Step):
    """Sets the exposure, from the regime model or by the user's own step."""

    gate: bool | UserStep
    gate_every: str
    class_exposures: dict[str, float]
    lag: int
    model: RegimeModel

    @property
    def can_act(self) -> bool:
        """Whether it could ever lower the exposure."""
        return is_user_step(self.gate) or min(self.class_exposures.values()) < 1

    def read(self, panel: Panel, rows: Sequence[int]) -> list[RegimeSignal]:
        """The signal for each of the rising trade days. Strategies on one panel share the work."""
        if not isinstance(self.gate, bool):
            own = panel.memo.setdefault(self, {})
            own |= {
                row: _own_signal(panel, self.gate, row, self.lag) for row in rows if row not in own
            }
            return [own[row] for row in rows]
        exposures = self.class_exposures | {WARMING_UP: 1.0}
        signals = {name: RegimeSignal(name, exposure) for name, exposure in exposures.items()}
        return [signals[name] for name in self.model.classes(panel, np.array(rows), self.lag)]


def _own_signal(panel: Panel, step: UserStep, row: int, lag: int) -> RegimeSignal:
    view = View(panel, row, lag, 0)
    past = panel.market.loc[: panel.dates[view.last]]
    if past.empty:
        return RegimeSignal(WARMING_UP, 1.0)
    return RegimeSignal(OWN, user_exposure(step, view, past))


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
