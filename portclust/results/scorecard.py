"""The figures and tests of a comparison, and what may be concluded from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats
from portclust.results.bootstrap import LEVEL, Difference
from portclust.results.unfilled import MATERIAL
from portclust.trading.runs import Role

BLEND = "blend"  # in the table of offsets, in place of a number
Tests = dict[tuple[str, str], Difference]


class Outcome(Enum):
    """What the tests say of the difference in one measure between two strategies."""

    UNKNOWN = auto()
    """There is too little data."""
    UNCLEAR = auto()
    """It may be chance."""
    LUCK = auto()
    """Reliable on the trade day chosen, but not between the blends of trade days."""
    LOWER = auto()
    HIGHER = auto()


@dataclass
class Scorecard:
    """The strategy under test, which comes first in `roles`, and all that it was set against.

    `figures` are by strategy, and then by name. The tables are those of a `Result`.
    """

    roles: dict[str, Role]
    figures: Mapping[Any, Mapping[Any, float]]
    evidence: pd.DataFrame
    blend_evidence: pd.DataFrame
    offsets: pd.DataFrame

    @property
    def name(self) -> str:
        """That of the strategy under test."""
        return next(iter(self.roles))

    def of(self, name: str) -> Mapping[str, float]:
        """One strategy's figures, by name."""
        return self.figures[name]

    def others(self, *roles: Role) -> list[str]:
        """The strategies that it can be compared with: in any of these roles, or else in all.

        None can be, if its orders or theirs left much of the account unfilled.
        """
        return [
            name
            for name, role in list(self.roles.items())[1:]
            if (not roles or role in roles) and self.filled(name) and self.filled(self.name)
        ]

    def filled(self, name: str) -> bool:
        """Whether the account held what that strategy asked for, near enough."""
        return not self.of(name)["unfilled"] >= MATERIAL

    def same_as(self, other: str) -> bool:
        return self.of(self.name)["final_equity"] == self.of(other)["final_equity"] > 0

    def test(self, other: str, measure: str) -> Difference | None:
        """On the trade day chosen, if there was one."""
        return self._tests[0].get((other, measure))

    def outcome(self, other: str, measure: str) -> Outcome:
        own, blend = (tests.get((other, measure)) for tests in self._tests)
        if own is None or np.isnan(own.p_value):
            return Outcome.UNKNOWN
        if own.p_value > LEVEL:
            return Outcome.UNCLEAR
        if blend is None or not blend.p_value <= LEVEL or blend.difference * own.difference < 0:
            return Outcome.LUCK
        return Outcome.LOWER if own.difference < 0 else Outcome.HIGHER

    def sharpes(self, name: str) -> Floats:
        """A strategy's Sharpe ratio on each trade day that was tried."""
        strategies, offsets, ratios = (
            self.offsets[column].to_numpy() for column in ("strategy", "offset", "sharpe")
        )
        return ratios[(strategies == name) & (offsets != BLEND) & ~np.isnan(ratios)]

    def days_ahead(self, other: str) -> tuple[int, int]:
        """On how many of how many trade days its Sharpe ratio is the higher."""
        ours, theirs = self.sharpes(self.name), self.sharpes(other)
        if not len(theirs):
            theirs = np.full(len(ours), self.of(other)["sharpe"])
        leads = [mine - yours for mine, yours in zip(ours, theirs, strict=False)]
        return sum(lead > 0 for lead in leads), int(np.isfinite(leads).sum())

    @cached_property
    def _tests(self) -> list[Tests]:
        return [
            {
                (row["against"], row["measure"]): Difference(
                    row["difference"], p_value=row["p_value"]
                )
                for row in table.to_dict("records")
            }
            for table in (self.evidence, self.blend_evidence)
        ]
