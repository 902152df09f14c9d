"""How much money a strategy can take: the same runs with other amounts of capital."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats
from portclust._util.formatting import amount
from portclust._util.progress import Progress, silent
from portclust._util.text import in_words
from portclust.errors import SettingsError
from portclust.results.figures import figures, sharpe_lead
from portclust.results.unfilled import MATERIAL
from portclust.settings.account import Account
from portclust.settings.kinds import items_of
from portclust.studies.comparison import Comparison
from portclust.studies.entries import Entry, Group, run_entries
from portclust.trading.runs import Run

FIGURES = ["cagr", "sharpe", "costs", "volatility", "turnover", "exposure", "unfilled"]
LEAD = "lead_over_"


def capacity_table(
    comparison: Comparison, name: str, sizes: Iterable[float], progress: Progress
) -> pd.DataFrame:
    """One run's figures at each amount of capital, and its lead in Sharpe ratio over the rest.

    Each other run is as large, and pays its own costs. A lead is NaN at a size at which either run
    left much of the account unfilled.
    """
    capitals = sorted({Account(capital=size).capital for size in items_of(sizes)})
    runs = comparison.runs
    if not capitals:
        raise SettingsError("Give at least one size, such as [1e6, 1e7, 1e8].")
    if runs[name].panel.liquidity is None and not runs[name].terms.costs.min_trade:
        raise SettingsError("Without the traded value (--volume), no cost depends on the size.")
    rows: list[dict[str, float]] = []
    others = [other for other in runs if other != name]
    for capital in capitals:
        progress("Sizes", len(rows), len(capitals))
        resized = _at_capital(comparison, capital)
        ours = figures(resized[name])
        leads = {f"{LEAD}{other}": sharpe_lead(resized[name], resized[other]) for other in others}
        rows.append({"capital": capital} | {figure: ours[figure] for figure in FIGURES} | leads)
    table = pd.DataFrame(rows)
    table.attrs["finding"] = _finding(table, name, others)
    return table


def _at_capital(comparison: Comparison, capital: float) -> dict[str, Run]:
    """Only a strategy whose limits depend on its equity has to decide again."""
    runs = comparison.runs
    first = next(iter(runs.values()))
    terms, planned = first.terms._replace(capital=capital), [r for r in runs.values() if r.plan]
    sized = {r.name: Entry(r.role, r.decided.strategy) for r in planned}
    sized = {name: entry for name, entry in sized.items() if runs[name].decided.ledger}
    group = Group(terms, first.decided.schedule.first, sized)
    (anew,) = run_entries(first.panel, [group], comparison.start, silent)
    traded = {
        r.name: Run.of(r.name, r.role, r.decided, terms) for r in planned if r.name not in anew
    }
    return runs | traded | anew


def _finding(table: pd.DataFrame, name: str, others: list[str]) -> str:
    """First the sizes that cannot be invested, and then what the others show."""
    short = table["unfilled"] >= MATERIAL
    shares = table.loc[short, ["unfilled", "capital"]].to_numpy()
    sizes = (f"{share:.0%} of the account at {amount(capital)}" for share, capital in shares)
    lines = []
    if short.any():
        lines.append(
            f"Orders of {name} went unfilled, on average for {in_words(sizes)}, so nothing is "
            f"concluded from {'that size' if short.sum() == 1 else 'those sizes'}."
        )
    if not short.all():
        lines.append(_on_leads(table[~short], name, others))
    return " ".join(lines)


def _on_leads(table: pd.DataFrame, name: str, others: list[str]) -> str:
    capitals = table["capital"].to_numpy()
    if table["sharpe"].isna().any():
        return f"{name} has no Sharpe ratio to compare: its equity hardly varies."
    first, last = (f"{ratio:.2f}" for ratio in table["sharpe"].iloc[[0, -1]])
    course = (
        f"From {amount(capitals[0])} to {amount(capitals[-1])}, the Sharpe ratio of {name} goes "
        f"from {first} to {last}"
        if len(capitals) > 1
        else f"At {amount(capitals[0])}, the Sharpe ratio of {name} is {first}"
    )
    fates: dict[str, list[str]] = {}
    for other in others:
        fates.setdefault(_on_lead(capitals, table[f"{LEAD}{other}"].to_numpy()), []).append(other)
    return "; ".join([course, *(fate.format(in_words(same)) for fate, same in fates.items())]) + "."


def _on_lead(capitals: Floats, leads: Floats) -> str:
    """Where a lead is last lost, interpolated in the logarithm of the size. {} is over whom."""
    if (unknown := np.isnan(leads)).all():
        return "it cannot be compared with {}, whose orders went unfilled"
    capitals, leads = capitals[~unknown], leads[~unknown]
    ahead = np.flatnonzero(leads > 0)
    if not len(ahead):
        sizes = "any size that both can invest" if unknown.any() else "any of these sizes"
        return f"it has no lead over {{}} at {sizes}"
    if (last := ahead[-1]) == len(leads) - 1:
        return f"it still leads {{}} at {amount(capitals[-1])}"
    near, far = leads[last : last + 2]
    share = near / (near - far) if np.isfinite(near - far) else 0.5
    size = capitals[last] * (capitals[last + 1] / capitals[last]) ** share
    return f"its lead over {{}} is gone at about {amount(float(f'{size:.2g}'))}"
