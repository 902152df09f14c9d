"""The report of a sweep."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from portclust._util.formatting import SUMMARY
from portclust.errors import SettingsError, suggest
from portclust.report import style
from portclust.report.page import Block, Box, Section, alarms_first, page, table
from portclust.report.pictures import Margins, picture
from portclust.report.source import Source, table_of
from portclust.report.tables import best_trials, by_account, levels, starts_differ

MOST_FAILURES = 50
MOST_SETTINGS = 4  # whose pairs get a heat map
MOST_MAPS = 24  # on a page, unless there are more accounts than that
MOST_ACROSS, MOST_DOWN = 7, 14  # cells that have room for their numbers


def heat_map(
    trials: pd.DataFrame | Source,
    x: str,
    y: str | None,
    value: str = "sharpe",
    ax: Axes | None = None,
) -> Axes:
    """The mean of a figure for each pair of values of two settings, over all other settings.

    Trials are compared on equal dates: `sharpe` is taken over the dates that all of them have.
    Give it the trials of one account, or a sweep that has only one.
    """
    trials = trials if isinstance(trials, pd.DataFrame) else table_of(trials, "trials")
    for name in {x, y or x, value} - set(trials.columns):
        known = map(str, trials.columns)
        raise SettingsError(f"The trials have no column '{name}'. {suggest(str(name), known)}")
    figures = _comparable(trials, value)
    ax = style.styled(ax, style.literal(y or "", 30), 3.4, 5)
    rows = levels(trials[y]) if y else pd.Categorical([""] * len(trials))
    cells = pd.DataFrame({"y": rows, "x": levels(trials[x]), "value": figures.astype(float)})
    means = cells.groupby(["y", "x"], observed=False)["value"].mean()
    grid, (heading, form) = means.unstack(), SUMMARY.get(value, (value, ".3g"))
    cells = np.ma.masked_invalid(grid.to_numpy())
    if not cells.count():
        return style.placeholder(ax, f"No trial has a figure for {style.literal(value)}.")
    image = ax.imshow(cells, cmap="viridis", aspect="auto", origin="lower")
    if len(grid) <= MOST_DOWN and grid.shape[1] <= MOST_ACROSS:
        for (row, column), mean in np.ma.ndenumerate(cells):
            ink = "white" if mean <= cells.min() + 0.6 * np.ptp(cells.compressed()) else "black"
            ax.text(column, row, f"{mean:{form}}", ha="center", va="center", size=8, color=ink)
    style.label_places(ax.xaxis, grid.columns, MOST_ACROSS, 20)
    style.label_places(ax.yaxis, grid.index, MOST_DOWN, 16)
    if grid.shape[1] * max(map(len, grid.columns)) > 30:
        ax.tick_params(axis="x", rotation=25, rotation_mode="xtick")
    ax.tick_params(length=0, labelsize=style.FONT - 1)
    ax.set_xlabel(style.literal(x, 40))
    ax.grid(visible=False)
    style.colour_bar(ax, image, "", form.endswith("%"))
    unequal = value not in ("sharpe", "shared_sharpe", "rank") and starts_differ(trials)
    style.title(ax, f"Mean {style.literal(heading)}{', over unequal dates' if unequal else ''}")
    return ax


def sweep_page(sweep: Source) -> str:
    """The HTML report of a sweep, or of its folder. Each account has its own section."""
    record, trials, yearly = sweep.record, table_of(sweep, "trials"), table_of(sweep, "yearly")
    varied, accounts, failed = record["varied"], by_account(trials), trials["error"].notna()
    maps = max(1, MOST_MAPS // max(len(accounts), 1))
    doubts = Box("caveats", "About the data", record["remarks"])
    sections = [Section("Findings", [*alarms_first(record["alarms"], record["findings"]), doubts])]
    for number, (account, own) in enumerate(accounts.items(), 1):
        blocks = [best_trials(own, varied), _maps(own, varied, maps, number)]
        title = f"Trials with {account}" if account else "Trials"
        sections.append(Section(title, [*blocks, *_years(yearly, account)]))
    if failed.any():
        shown = trials[failed].head(MOST_FAILURES)
        formats = {name: (name, "") for name in (*varied, "account", "error")}
        caption = f"{len(shown)} of {failed.sum():,} failed trials. trials.csv has them all."
        sections.append(Section("Failed trials", [table(shown, formats, caption)]))
    return page("Sweep", record["description"], sections)


def _comparable(trials: pd.DataFrame, value: str) -> pd.Series:
    return trials.get("shared_sharpe", trials[value]) if value == "sharpe" else trials[value]


def _maps(trials: pd.DataFrame, varied: list[str], most: int, number: int) -> Block:
    """For pairs of the settings that move the mean Sharpe ratio most."""
    ratios = _comparable(trials, "sharpe")
    means = {name: ratios.groupby(levels(trials[name])).mean() for name in varied}
    spreads = pd.Series({k: v.max() - v.min() for k, v in means.items() if len(v) > 1}, dtype=float)
    leading = list(spreads.dropna().nlargest(MOST_SETTINGS).index)
    in_order = (tuple(sorted(pair, key=varied.index)) for pair in combinations(leading, 2))
    pairs: list[Any] = list(in_order)[:most] or [(name, None) for name in leading]
    if not pairs:
        return ""
    return picture(
        f"heat-maps-{number}",
        "The mean Sharpe ratio over all other settings, on the dates that all trials have. "
        "Each map has its own colour scale. Trust a broad plateau more than a lone peak.",
        *(partial(heat_map, trials, x, y) for x, y in pairs),
        height=2.2 if len(leading) > 1 else 0.8,
        margins=Margins(left=1.0, right=0.6),
    )


def _years(yearly: pd.DataFrame, account: str) -> list[Block]:
    own = yearly if yearly.empty else yearly[yearly["account"].fillna("") == account]
    if own.empty:
        return []
    formats = {
        "trial": ("Trial chosen", ""),
        "chosen_return": ("Its return", ".1%"),
        "median_return": ("Median trial's", ".1%"),
    }
    caption = "Out of sample: each year holds the trial that was best on the years before it."
    return [table(own.set_index("year"), formats, caption)]
