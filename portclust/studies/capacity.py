"""How much money a strategy can take: the same runs with other amounts of capital."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from portclust._util.formatting import amount
from portclust._util.progress import Progress, silent
from portclust.errors import SettingsError
from portclust.results.figures import figures
from portclust.settings.account import Account
from portclust.studies.comparison import Comparison, Entry, run_entries
from portclust.trading.runs import Run

FIGURES = ["cagr", "sharpe", "costs", "volatility", "turnover", "exposure"]
LEAD = "lead_over_"


def capacity_table(
    comparison: Comparison, name: str, sizes: Iterable[float], progress: Progress
) -> pd.DataFrame:
    """A row for each size. Each other run is as large, and pays its own costs."""
    capitals = sorted({Account(capital=size).capital for size in sizes})
    runs = comparison.runs
    if not capitals:
        raise SettingsError("Give at least one size, such as [1e6, 1e7, 1e8].")
    if runs[name].panel.liquidity is None and not runs[name].terms.costs.min_trade:
        raise SettingsError("Without the traded value (--volume), no cost depends on the size.")
    rows: list[dict[str, float]] = []
    leads = {other: f"{LEAD}{other}" for other in runs if other != name}
    for capital in capitals:
        progress("Sizes", len(rows), len(capitals))
        found = {n: figures(run) for n, run in _resized(comparison, capital).items()}
        ours = found[name]
        row = {"capital": capital} | {figure: ours[figure] for figure in FIGURES}
        rows.append(row | {lead: ours["sharpe"] - found[n]["sharpe"] for n, lead in leads.items()})
    table = pd.DataFrame(rows)
    clauses = (_fate(other, table["capital"], table[lead]) for other, lead in leads.items())
    table.attrs["finding"] = (
        f"From {amount(capitals[0])} to {amount(capitals[-1])}, the Sharpe ratio of {name} goes "
        f"from {rows[0]['sharpe']:.2f} to {rows[-1]['sharpe']:.2f}{''.join(clauses)}."
    )
    return table


def _resized(comparison: Comparison, capital: float) -> dict[str, Run]:
    """Only a strategy whose limits depend on its equity has to decide again."""
    runs = comparison.runs
    first = next(iter(runs.values()))
    terms, planned = first.terms._replace(capital=capital), [r for r in runs.values() if r.plan]
    sized = {r.name: Entry(r.role, r.decided.strategy) for r in planned}
    sized = {name: entry for name, entry in sized.items() if entry.strategy.max_volume_days}
    job = terms, first.decided.schedule.first, sized
    (anew,) = run_entries(first.panel, [job], comparison.start, silent)
    traded = {
        r.name: Run.of(r.name, r.role, r.decided, terms) for r in planned if r.name not in anew
    }
    return runs | traded | anew


def _fate(other: str, capitals: pd.Series, leads: pd.Series) -> str:
    """Where the lead is last lost, interpolated in the logarithm of the size."""
    ahead = np.flatnonzero(leads > 0)
    if not len(ahead):
        return f"; it has no lead over {other} at any of these sizes"
    if (last := ahead[-1]) == len(leads) - 1:
        return f"; it still leads {other} at {amount(capitals.iloc[-1])}"
    near, far = leads.iloc[last], np.nan_to_num(leads.iloc[last + 1], nan=-np.inf)
    size = capitals.iloc[last] * (capitals.iloc[last + 1] / capitals.iloc[last]) ** (
        near / (near - far)
    )
    return f"; its lead over {other} is gone at about {amount(float(f'{size:.1g}'))}"
