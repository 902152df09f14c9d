"""Intervals and p-values for how the strategy under test differs from each of the others."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from portclust.results.bootstrap import Difference, paired_difference
from portclust.results.runs import Run

CONSTANT_EXPOSURE = "constant-exposure"
MEASURES = ("sharpe", "volatility", "pick_correlation")


def evidence_table(ours: Run, others: Mapping[str, Run]) -> pd.DataFrame:
    """A row for each other run and measure. Differences are ours less theirs, and yearly."""
    rows = [
        (name, measure, *difference)
        for name, theirs in others.items()
        for measure, difference in differences(ours, theirs).items()
    ]
    return pd.DataFrame(rows, columns=["against", "measure", *Difference._fields])


def differences(ours: Run, theirs: Run) -> dict[str, Difference]:
    per_year, n = ours.panel.periods_per_year, len(ours.returns)
    correction = math.sqrt(n / max(n - 1, 1))  # The summary divides by n - 1, the bootstrap by n.

    def yearly(found: Difference, scale: float) -> Difference:
        low, middle, high = (scale * per_year**0.5 * x for x in (found.low, found[0], found.high))
        return Difference(middle, low, high, found.p_value)

    found = {
        "sharpe": yearly(paired_difference(ours.excess, theirs.excess, "sharpe"), 1 / correction),
        "volatility": yearly(
            paired_difference(ours.returns, theirs.returns, "volatility"), correction
        ),
    }
    if ours.plan and theirs.plan and ours.plan.path is not theirs.plan.path:
        pair = np.array([ours.pick_correlations, theirs.pick_correlations])
        first, second = pair[:, ~np.isnan(pair).any(axis=0)]
        # The quarters of neighbouring trade days overlap, so a block spans at least half a year.
        half_year = math.ceil(pair.shape[1] / n * per_year / 2)
        found["pick_correlation"] = paired_difference(first, second, "mean", half_year)
    return found
