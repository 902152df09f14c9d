"""The report of a sweep."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from portclust._util.formatting import LEGEND, SUMMARY
from portclust.errors import SettingsError, suggest
from portclust.report import style
from portclust.report.page import Block, Margins, Picture, Section, page, picture, table

TOP_TRIALS, MOST_FAILURES = 10, 50
MOST_SETTINGS = 4  # whose pairs get a heat map
MOST_MAPS = 24  # on a page, unless there are more accounts than that
MOST_ACROSS, MOST_DOWN = 9, 14  # cells that have room for their numbers


def heat_map(
    trials: pd.DataFrame, x: str, y: str | None, value: str = "sharpe", ax: Axes | None = None
) -> Axes:
    """The mean of a figure for each pair of values of two settings, over all other settings.

    Trials are compared on equal dates: `sharpe` is taken over the dates that all of them have.
    """
    for name in {x, y or x, value} - set(trials.columns):
        known = map(str, trials.columns)
        raise SettingsError(f"The trials have no column '{name}'. {suggest(str(name), known)}")
    figures = _comparable(trials, value)
    ax = style.styled(ax, style.literal(y or ""), 3.4, 5)
    rows = _levels(trials[y]) if y else pd.Categorical([""] * len(trials))
    cells = pd.DataFrame({"y": rows, "x": _levels(trials[x]), "value": figures.astype(float)})
    means = cells.groupby(["y", "x"], observed=False)["value"].mean()
    grid, (heading, form) = means.unstack(), SUMMARY.get(value, (value, ".3g"))
    cells = np.ma.masked_invalid(grid.to_numpy())
    if not cells.count():
        return style.nothing(ax, f"No trial has a figure for {style.literal(value)}.")
    image = ax.imshow(cells, cmap="viridis", aspect="auto", origin="lower")
    if len(grid) <= MOST_DOWN and grid.shape[1] <= MOST_ACROSS:
        for (row, column), mean in np.ma.ndenumerate(cells):
            ink = "white" if mean <= cells.min() + 0.6 * np.ptp(cells.compressed()) else "black"
            ax.text(column, row, f"{mean:{form}}", ha="center", va="center", size=8, color=ink)
    style.label_places(ax.xaxis, grid.columns, MOST_ACROSS, 20)
    style.label_places(ax.yaxis, grid.index, MOST_DOWN, 20)
    if grid.shape[1] * max(map(len, grid.columns)) > 36:
        ax.tick_params(axis="x", rotation=25, rotation_mode="xtick")
    ax.tick_params(length=0, labelsize=style.FONT - 1)
    ax.set_xlabel(style.literal(x))
    ax.grid(visible=False)
    style.colour_bar(ax, image, "", form.endswith("%"))
    unequal = value not in ("sharpe", "shared_sharpe", "rank") and _starts_differ(trials)
    title = f"Mean {style.literal(heading)}{', over unequal dates' if unequal else ''}"
    ax.set_title(title, size=style.FONT, loc="left")
    return ax


def sweep_page(
    description: str,
    findings: list[str],
    trials: pd.DataFrame,
    varied: list[str],
    yearly: pd.DataFrame,
) -> str:
    """Trials with different accounts are ranked apart, so each account has its own section."""
    failed = trials["error"].notna()
    accounts = trials[~failed].groupby(trials["account"].fillna(""), sort=False)
    maps = max(1, MOST_MAPS // max(accounts.ngroups, 1))
    sections = [Section("Findings", [findings])]
    for number, (account, own) in enumerate(accounts, 1):
        blocks = [_top(own, varied), *_maps(own, varied, maps, number), *_years(yearly, account)]
        sections.append(Section(f"Trials with {account}" if account else "Trials", blocks))
    if failed.any():
        shown = trials[failed].head(MOST_FAILURES)
        formats = {name: (name, "") for name in (*varied, "account", "error")}
        caption = f"{len(shown)} of {failed.sum():,} failed trials. trials.csv has them all."
        sections.append(Section("Failed trials", [table(shown, formats, caption)]))
    return page("Sweep", description, sections)


def _comparable(trials: pd.DataFrame, value: str) -> pd.Series:
    return trials.get("shared_sharpe", trials[value]) if value == "sharpe" else trials[value]


def _starts_differ(trials: pd.DataFrame) -> bool:
    return "first_trade" in trials and trials["first_trade"].nunique() > 1


def _levels(setting: pd.Series) -> pd.Categorical:
    """A setting's values as text: numbers in order, then words."""
    values = setting.astype(object).where(setting.notna(), "default")
    names = values.map(lambda value: f"{value:g}" if isinstance(value, float) else str(value))
    distinct = pd.Series(names.unique())
    order = pd.to_numeric(distinct, errors="coerce").sort_values(kind="stable").index
    return pd.Categorical(names, distinct[order])


def _top(trials: pd.DataFrame, varied: list[str]) -> Block:
    best = trials.sort_values("rank", kind="stable").head(TOP_TRIALS)
    settings = {name: (name.replace("_", " ").replace(".", " "), "") for name in varied}
    left_out = ("final_equity", *("exposure", "pick_correlation") * (len(varied) > 3))  # for room
    figures = {k: v for k, v in SUMMARY.items() if k in best and k not in left_out}
    if _starts_differ(trials):
        figures["shared_sharpe"] = ("Shared Sharpe", ".2f")
    return table(
        best.assign(**{name: _levels(best[name]) for name in varied}),
        {"rank": ("Rank", ".0f")} | settings | figures,
        f"The best {len(best)} of {len(trials):,} trials, chosen in hindsight. {LEGEND}",
    )


def _maps(trials: pd.DataFrame, varied: list[str], most: int, number: int) -> list[Picture]:
    """For pairs of the settings that move the mean Sharpe ratio most."""
    ratios = _comparable(trials, "sharpe")
    means = {name: ratios.groupby(_levels(trials[name])).mean() for name in varied}
    spreads = pd.Series({k: v.max() - v.min() for k, v in means.items() if len(v) > 1}, dtype=float)
    leading = list(spreads.dropna().nlargest(MOST_SETTINGS).index)
    pairs = list(combinations(leading, 2))[:most] or [(name, None) for name in leading]
    return [
        picture(
            f"heat-map-{number}-{first // 2 + 1}",
            "The mean Sharpe ratio over all other settings, on the dates that all trials have. "
            "Each map has its own colour scale. Trust a broad plateau more than a lone peak.",
            *(partial(heat_map, trials, x, y) for x, y in pairs[first : first + 2]),
            height=3.6 if len(leading) > 1 else 2.0,
            margins=Margins(left=1.6, right=0.7, top=0.3, bottom=0.9, between=2.3),
        )
        for first in range(0, len(pairs), 2)
    ]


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
