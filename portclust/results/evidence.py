"""Intervals and p-values for how the strategy under test differs from each of the others."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.results.bootstrap import FEWEST_BLOCKS, Difference, paired_difference
from portclust.results.figures import pick_correlations
from portclust.trading.runs import Run

MEASURES = ("sharpe", "volatility", "pick_correlation")
# Volatility drifts for months. Over less than this, chance alone passes for a lasting difference.
VOLATILITY_YEARS = 1.9


class Track(NamedTuple):
    """The series of a run, or of a blend of runs, that are tested."""

    returns: Floats
    cash: Floats
    rows: Ints
    correlations: Floats
    """Those of the picks made on `rows`."""
    periods_per_year: float

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Track":
        """The mean of runs that end together, over the dates of the first, which starts first."""
        first = runs[0]
        returns = np.full((len(runs), len(first.returns)), np.nan)
        for row, run in zip(returns, runs, strict=True):
            row[-len(run.returns) :] = run.returns
        plans = [run.plan for run in runs if run.plan]
        rows = [np.array([row for row, _ in plan.choices]) for plan in plans] or [np.empty(0, int)]
        correlations = [
            np.interp(rows[0], own, pick_correlations(plan))
            for own, plan in zip(rows, plans, strict=False)
        ]
        mean = np.mean(correlations, axis=0) if plans else np.empty(0)
        per_year = first.panel.periods_per_year
        return cls(np.nanmean(returns, axis=0), first.cash_returns, rows[0], mean, per_year)


def evidence_table(tracks: Mapping[str, Track]) -> pd.DataFrame:
    """A row for each measure and each but the first. Differences are the first's less theirs."""
    (_, ours), *others = tracks.items()
    rows = [
        (name, measure, *difference)
        for name, theirs in others
        for measure, difference in differences(ours, theirs).items()
    ]
    return pd.DataFrame(rows, columns=["against", "measure", *Difference._fields])


def gate_acted_enough(run: Run) -> bool:
    """Whether the gate was both open and not in enough blocks of time to test its timing."""
    exposures, lengths = run.gate_exposures()
    reduced = np.repeat(exposures < exposures.max(), lengths)
    blocks = np.arange(len(reduced)) // math.isqrt(len(reduced))
    return min(len(np.unique(blocks[rows])) for rows in (reduced, ~reduced)) >= FEWEST_BLOCKS


def differences(ours: Track, theirs: Track) -> dict[str, Difference]:
    """Those of the Sharpe ratio and of volatility are yearly."""
    per_year, n = ours.periods_per_year, len(ours.returns)
    correction = math.sqrt(n / max(n - 1, 1))  # The summary divides by n - 1, the bootstrap by n.

    def yearly(found: Difference, scale: float) -> Difference:
        low, middle, high = (scale * per_year**0.5 * x for x in (found.low, found[0], found.high))
        return Difference(middle, low, high, found.p_value)

    excess = ours.returns - ours.cash, theirs.returns - theirs.cash
    volatility = paired_difference(ours.returns, theirs.returns, "volatility")
    if n < VOLATILITY_YEARS * per_year:
        volatility = Difference(volatility.difference)
    found = {
        "sharpe": yearly(paired_difference(*excess, "sharpe"), 1 / correction),
        "volatility": yearly(volatility, correction),
    }
    if len(theirs.rows) and not np.array_equal(ours.correlations, theirs.correlations, True):
        pair = np.array([ours.correlations, np.interp(ours.rows, theirs.rows, theirs.correlations)])
        first, second = pair[:, ~np.isnan(pair).any(axis=0)]
        # The quarters of neighbouring trade days overlap, so a block spans at least half a year.
        half_year = math.ceil(pair.shape[1] / n * per_year / 2)
        found["pick_correlation"] = paired_difference(first, second, "mean", half_year)
    return found
