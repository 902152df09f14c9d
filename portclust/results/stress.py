"""How the runs fared when it mattered: in the market's worst falls, in named periods, by regime."""

import datetime as dt
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, returns_of
from portclust.results.figures import mean_correlation, pick_correlations
from portclust.results.risk import worst_drawdowns
from portclust.results.yardsticks import known_levels
from portclust.trading.runs import Run

WORST, FEWEST_ROWS = 5, 10
PERIOD = [
    "kind",
    "period",
    "start",
    "end",
    "index_return",
    "strategy",
    "return",
    "pick_correlation",
]
REGIME = ["regime", "share", "strategy", "return", "volatility", "pick_correlation"]


def periods_table(
    runs: Sequence[Run], named: Mapping[str, tuple[dt.date, dt.date]]
) -> pd.DataFrame:
    """From one close to another. The index is the benchmark, or else the gate's market."""
    first, panel = runs[0], runs[0].panel
    index = known_levels(panel.yardstick, first)
    covered = np.flatnonzero(~np.isnan(index))
    falls = enumerate(worst_drawdowns(index[covered], WORST), 1)
    spans = [("drawdown", f"fall {n}", covered[peak], covered[low]) for n, (peak, low) in falls]
    for name, (since, until) in named.items():
        start = max(0, first.dates.searchsorted(str(since)) - 1)
        spans.append(("named", name, start, first.dates.searchsorted(str(until), "right") - 1))
    rows = []
    for kind, name, start, end in (span for span in spans if span[2] < span[3]):
        period = kind, name, first.dates[start], first.dates[end], index[end] / index[start] - 1
        for run in runs:
            (gain,) = returns_of(run.fills.equity[[start, end]])
            rows.append((*period, run.name, gain, _correlation(run, start, end)))
    return pd.DataFrame(rows, columns=PERIOD)


def regimes_outcome(runs: Sequence[Run]) -> pd.DataFrame:
    """By the regime that the first run's gate had last read. Returns are yearly means."""
    first = runs[0]
    read_on = np.array(list(first.decided.readings))
    regimes = np.array([reading.regime for reading in first.decided.readings.values()], object)
    before = np.arange(len(first.returns)) + first.fills.first
    of_row = regimes[read_on.searchsorted(before, "right") - 1]
    of_row[before < read_on[0]] = None
    per_year, rows = first.panel.periods_per_year, []
    for regime in sorted(set(of_row) - {None}):
        during = of_row == regime
        for run in runs:
            returns, correlation = pd.Series(run.returns[during]), np.nan
            if run.plan:
                chosen = read_on.searchsorted([row for row, _ in run.plan.choices], "right") - 1
                correlation = _mean(pick_correlations(run.plan)[regimes[chosen] == regime])
            yearly = returns.mean() * per_year, returns.std() * per_year**0.5
            rows.append((regime, during.mean(), run.name, *yearly, correlation))
    return pd.DataFrame(rows, columns=REGIME)


def _correlation(run: Run, start: int, end: int) -> float:
    """Over the period, among the picks that stood at its start."""
    if run.plan is None or end - start < FEWEST_ROWS:
        return np.nan
    first = max(start + run.fills.first, run.plan.schedule.first)
    latest = {tranche: c for (row, tranche), c in run.plan.choices.items() if row <= first}
    returns = run.panel.log_returns[first + 1 : end + run.fills.first + 1]
    return _mean(np.array([mean_correlation(returns.take(c.picks, 1)) for c in latest.values()]))


def _mean(values: Floats) -> float:
    return float(pd.Series(values, dtype=float).mean())
