"""How the runs fared when it mattered: in the market's worst falls, in named periods, by regime."""

import datetime as dt
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, returns_of
from portclust._util.days import day_numbers
from portclust.market.panel import LONG_WEEKEND
from portclust.results.benchmarks import shared_rows
from portclust.results.correlations import mean_correlations, pick_correlations
from portclust.results.performance import overlapping, volatility
from portclust.results.risk import worst_drawdowns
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
    """Each run's return in the index's worst falls and in the `named` periods, close to close.

    The index is the benchmark, or else the gate's market. Periods start and end on dates that it
    shares with the runs, where there is one near, and never before the first trade day's close.
    """
    first, panel = runs[0], runs[0].panel
    index = panel.benchmark_or_market
    shared, positions = shared_rows(first, day_numbers(index.index))
    levels = np.full(len(first.days), np.nan)
    levels[shared] = index.to_numpy()[positions]

    def last_close(day: dt.date) -> int:
        row = max(1, int(first.dates.searchsorted(str(day), "right")) - 1)
        earlier = shared[(shared <= row) & (first.days[row] - first.days[shared] <= LONG_WEEKEND)]
        return int(earlier[-1]) if len(earlier) else row

    falls = enumerate(worst_drawdowns(levels[shared], WORST), 1)
    periods = [("drawdown", f"fall {n}", shared[peak], shared[low]) for n, (peak, low) in falls]
    for name, (since, until) in named.items():
        periods.append(("named", name, last_close(since - dt.timedelta(1)), last_close(until)))
    rows = []
    for kind, name, start, end in (period for period in periods if period[2] < period[3]):
        period = kind, name, first.dates[start], first.dates[end], levels[end] / levels[start] - 1
        for run in runs:
            (gain,) = returns_of(run.unit_value[[start, end]])
            rows.append((*period, run.name, gain, _correlation(run, start, end)))
    return pd.DataFrame(rows, columns=PERIOD)


def by_regime_table(runs: Sequence[Run]) -> pd.DataFrame:
    """Each run's yearly mean return, volatility and pick correlation in each regime.

    A row belongs to the regime that the first run's gate had last read.
    """
    first = runs[0]
    read_on = np.array(list(first.decided.signals))
    regimes = np.array([signal.regime for signal in first.decided.signals.values()], object)
    before = np.arange(len(first.returns)) + first.fills.first
    of_row = regimes[read_on.searchsorted(before, "right") - 1]
    of_row[before < read_on[0]] = None
    per_year, days, rows = first.panel.periods_per_year, first.panel.return_days, []
    for regime in sorted(set(of_row) - {None}):
        during = of_row == regime
        for run in runs:
            returns, correlation = run.returns[during], np.nan
            if run.plan:
                chosen = read_on.searchsorted([row for row, _ in run.plan.choices], "right") - 1
                correlation = _mean(pick_correlations(run.plan)[regimes[chosen] == regime])
            yearly = (
                returns.mean() * per_year,
                volatility(overlapping(returns, days), per_year / days),
            )
            rows.append((regime, during.mean(), run.name, *yearly, correlation))
    return pd.DataFrame(rows, columns=REGIME)


def _correlation(run: Run, start: int, end: int) -> float:
    """Over the period, among the picks that stood at its start."""
    if run.plan is None or end - start < FEWEST_ROWS * run.panel.return_days:
        return np.nan
    first = start + run.fills.first
    latest = {tranche: c for (row, tranche), c in run.plan.choices.items() if row <= first}
    picks, length = [choice.picks for choice in latest.values()], end + run.fills.first - first
    return _mean(mean_correlations(run.panel, [first] * len(picks), length, picks))


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
