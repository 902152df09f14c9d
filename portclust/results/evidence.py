"""Intervals and p-values for how the strategy under test differs from each of the others."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.threads import single_blas_thread
from portclust.results.bootstrap import FEWEST_BLOCKS, Difference, paired_difference
from portclust.results.correlations import pick_correlations
from portclust.results.performance import excess_returns, overlapping
from portclust.results.unfilled import MATERIAL, unfilled
from portclust.trading.runs import Role, Run

MEASURES = ("sharpe", "volatility", "pick_correlation")
# Volatility drifts for months. Over less than this, chance alone passes for a lasting difference.
VOLATILITY_YEARS = 1.9
# Overlapping returns tie a block to its neighbours. It is this many times as long as the overlap.
OVERLAPS_A_BLOCK = 6


class ReturnSeries(NamedTuple):
    """The series of a run, or of a blend of runs, that are tested."""

    returns: Floats
    """Simple returns of the unit value, one for each row."""
    cash: Floats
    rows: Ints
    """The panel's rows on which it rebalanced."""
    correlations: Floats
    """The mean correlation of the picks made on each of `rows`, over the quarter after it."""
    periods_per_year: float
    return_days: int = 1

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "ReturnSeries":
        """The mean of runs that end together, over the dates of the first, which starts first."""
        first = runs[0]
        total, started = np.zeros((2, len(first.returns)))
        for run in runs:
            total[-len(run.returns) :] += run.returns
            started[-len(run.returns) :] += 1
        plans = [run.plan for run in runs if run.plan]
        rows = [np.array([row for row, _ in plan.choices]) for plan in plans] or [np.empty(0, int)]
        correlations = [
            np.interp(rows[0], own, pick_correlations(plan))
            for own, plan in zip(rows, plans, strict=False)
        ]
        mean = np.mean(correlations, axis=0) if plans else np.empty(0)
        timing = first.panel.periods_per_year, first.panel.return_days
        return cls(total / started, first.cash_returns, rows[0], mean, *timing)


def evidence_table(blends: Mapping[str, Sequence[Run]]) -> pd.DataFrame:
    """How the first of several runs, or blends of runs, differs from each other.

    The columns are against, measure, difference (the first's less theirs), low, high and p_value.
    The last three are NaN where a test would mislead: for a gate that seldom acted, and for the
    returns of a run that left much of the account unfilled.
    """
    (_, ours), *others = blends.items()
    rows = []
    with single_blas_thread():
        our_series, ours_unfilled = ReturnSeries.of(ours), unfilled(ours[0])
        for name, theirs in others:
            too_seldom = theirs[0].role is Role.CONSTANT and not _gate_acted_enough(ours[0])
            in_cash = max(ours_unfilled, unfilled(theirs[0])) >= MATERIAL
            for measure, found in differences(our_series, ReturnSeries.of(theirs)).items():
                misleads = too_seldom or (in_cash and measure != "pick_correlation")
                rows.append((name, measure, *(Difference(found.difference) if misleads else found)))
    return pd.DataFrame(rows, columns=["against", "measure", *Difference._fields])


def p_values(evidence: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """These strategies by `sharpe_p` and the like: NaN for the first, and where there is none."""
    found = {(name, measure): p for name, measure, *_, p in evidence.to_numpy()}
    columns = {f"{m}_p": [found.get((name, m), np.nan) for name in names] for m in MEASURES}
    return pd.DataFrame(columns, list(names))


def _gate_acted_enough(run: Run) -> bool:
    """Whether the gate was both open and not in enough blocks of time to test its timing."""
    exposures, lengths = run.gate_exposures()
    reduced = np.repeat(exposures < exposures.max(), lengths)
    blocks = np.arange(len(reduced)) // math.isqrt(len(reduced))
    return min(len(np.unique(blocks[rows])) for rows in (reduced, ~reduced)) >= FEWEST_BLOCKS


def differences(ours: ReturnSeries, theirs: ReturnSeries) -> dict[str, Difference]:
    """Ours less theirs, by measure. Those of the Sharpe ratio and of volatility are yearly."""
    per_year, days, n = ours.periods_per_year, ours.return_days, len(ours.returns)
    shortest_block = max(1, OVERLAPS_A_BLOCK * (days - 1))
    # The summary divides by one less than the number of returns, and the bootstrap by that number.
    correction = math.sqrt(max(n - days + 1, 1) / max(n - days, 1))

    def yearly(found: Difference, scale: float) -> Difference:
        scale *= (per_year / days) ** 0.5
        middle, low, high = (scale * value for value in found[:3])
        return Difference(middle, low, high, found.p_value)

    our_excess, their_excess = (excess_returns(s.returns, s.cash, days) for s in (ours, theirs))
    sharpe = paired_difference(our_excess, their_excess, "sharpe", shortest_block)
    our_returns, their_returns = (overlapping(s.returns, days) for s in (ours, theirs))
    volatility = paired_difference(our_returns, their_returns, "volatility", shortest_block)
    if n < VOLATILITY_YEARS * per_year:
        volatility = Difference(volatility.difference)
    found = {"sharpe": yearly(sharpe, 1 / correction), "volatility": yearly(volatility, correction)}
    if len(theirs.rows) and not np.array_equal(ours.correlations, theirs.correlations, True):
        pair = np.array([ours.correlations, np.interp(ours.rows, theirs.rows, theirs.correlations)])
        first, second = pair[:, ~np.isnan(pair).any(axis=0)]
        # The quarters of neighbouring trade days overlap, so a block spans at least half a year.
        half_year = math.ceil(pair.shape[1] / n * per_year / 2)
        found["pick_correlation"] = paired_difference(first, second, "mean", half_year)
    return found
