"""Do more past weeks give better regimes? The S&P 500, walking forward and after costs.

Run it with `uv run python -m backtests.regime_weeks`. docs/study-regimes.md has the results.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from backtests.reference import reference
from portclust._util.days import years_between
from portclust._util.progress import silent
from portclust.api.histories import regime_history
from portclust.files.typed_csv import write_csv
from portclust.report import style
from portclust.results.bootstrap import paired_difference
from portclust.results.figures import turnover
from portclust.results.performance import performance, sharpe
from portclust.settings.account import Account
from portclust.settings.strategy import Strategy
from portclust.studies.comparison import compare as run_together
from portclust.studies.histories.regimes import index_panel
from portclust.trading.runs import Run

OUT = Path(__file__).parent / "out"
WEEKS, SPLIT = range(2, 13), "1990"
INDEX = Strategy(picks="all", weights="equal", rebalance="week")


def gated_runs(index: Any, weeks: Sequence[int]) -> dict[int, Run]:
    """The index under the default gate, read every week, for each count of past weeks."""
    account = Account(baselines=False)
    strategies = [INDEX.replace(regime_weeks=count) for count in weeks]
    runs = run_together(index_panel(index, account), strategies, account, silent).runs
    return dict(zip(weeks, runs.values(), strict=True))


def compare(runs: dict[int, Run], split: str) -> pd.DataFrame:
    """For each era, the index held and then each gate. Leads are in yearly Sharpe ratio."""
    first = next(iter(runs.values()))
    middle = int(first.panel.dates.searchsorted(split)) - first.fills.first - 1
    eras = {f"before {split}": (0, middle), f"from {split}": (middle, len(first.returns))}
    rows = [{"era": era} | row for era, ends in eras.items() for row in _era(runs, *ends)]
    return pd.DataFrame(rows).set_index(["era", "weeks"])


def _era(runs: dict[int, Run], start: int, end: int) -> Iterator[dict[str, Any]]:
    first, rows = next(iter(runs.values())), slice(start, end)
    held, per_year = first.at_exposure(1.0), first.panel.periods_per_year
    years = years_between(first.days[start : end + 1])

    def figures(run: Run) -> dict[str, float]:
        equity = run.unit_value[start : end + 1]
        return performance(equity, run.cash_returns[rows], years, per_year)

    yield {"weeks": "held", **figures(held), "exposure": 1.0}
    for count, run in runs.items():
        exposure = float(run.exposure[rows].mean())
        constant = run.at_exposure(exposure)
        free = Run.of(run.name, run.role, run.decided, run.terms.at_spread(0.0))
        row = {"weeks": count, **figures(run), "exposure": exposure}
        row["turnover"] = turnover(run)[start + 1 : end + 1].sum() / years
        row["sharpe_before_costs"] = float(sharpe(free.excess[rows], per_year))
        row |= {f"constant_{name}": value for name, value in figures(constant).items()}
        for name, other in (("held", held), ("constant", constant), ("first", first)):
            *lead, p = paired_difference(run.excess[rows], other.excess[rows], "sharpe")
            columns = (f"over_{name}{part}" for part in ("", "_low", "_high", "_p"))
            row |= dict(zip(columns, [*np.multiply(lead, per_year**0.5), p], strict=True))
        yield row


def draw(table: pd.DataFrame, era: str, ax: Axes) -> None:
    rows = table.loc[era].drop("held")
    style.styled(ax, "Lead in Sharpe ratio")
    weeks = rows.index.astype(int)
    ax.vlines(weeks, rows["over_constant_low"], rows["over_constant_high"], color=style.SKY)
    ax.plot(weeks, rows["over_constant"], "o", color=style.BLUE)
    ax.axhline(0, color=style.GREY, lw=0.8)
    reach = 1.1 * table[["over_constant_low", "over_constant_high"]].abs().max(axis=None)
    ax.set(xticks=weeks, xlabel="Weeks in each point", ylim=(-reach, reach))
    ax.set_title(f"The gate against constant exposure, {era}", size=style.FONT + 1)


def main() -> None:
    index = reference("data/sp500_index.csv.gz")
    history = regime_history(index)
    folder = history.save(OUT / "regimes", force=True)
    print(history)
    table = compare(gated_runs(index, WEEKS), SPLIT)
    write_csv(table, OUT / "regime_weeks.csv")
    eras = table.index.unique("era")
    figure = Figure((10, 3.2), dpi=150, layout="constrained")
    for era, ax in zip(eras, figure.subplots(1, len(eras)), strict=True):
        draw(table, era, ax)
    figure.savefig(OUT / "regime_weeks.png")
    shown = table.columns[~table.columns.str.contains("_low|_high|over_held$|over_first$")]
    print(f"\n{table[shown].round(3).to_string()}\n\nSaved in {folder} and beside it")


if __name__ == "__main__":
    main()
