"""The tables that pages and notebooks share. Nothing here needs matplotlib."""

from collections.abc import Mapping

import pandas as pd

from portclust._util.formatting import SUMMARY, legend_for
from portclust.report.page import NOWRAP, PageTable, table
from portclust.studies.skill import FIGURES, Skill

TOP_TRIALS = 10
ADDED = {
    "cagr_added": ("Return added", "+.1%"),
    "volatility_added": ("Volatility added", "+.1%"),
    "sharpe_added": ("Sharpe added", "+.2f"),
}


def skill_tables(skill: Skill, colours: Mapping[str, str] | None = None) -> list[PageTable]:
    steps = table(
        skill.attribution,
        {figure: SUMMARY[figure] for figure in FIGURES} | ADDED,
        "Each row adds one step to the row above.",
    )
    break_even = table(
        skill.break_even,
        {"cost_bps": ("Break-even cost, bps", ".0f")},
        "The cost at which the lead in Sharpe ratio is gone. 0: there is no lead even without "
        "costs. inf: no cost that was tried removes it.",
        colours,
    )
    return [steps, break_even] if break_even.rows else [steps]


def largest_rows(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """The first `most` rows of a sorted table, and one with the sums of the others' figures."""
    if len(rows) <= most + 1:
        return rows
    others = rows.iloc[most:].sum(numeric_only=True).to_frame(f"{len(rows) - most:,} others").T
    return pd.concat([rows.head(most), others]).rename_axis(rows.index.name)


def holdings_table(held: pd.DataFrame, groupings: list[str], most: int | None = None) -> PageTable:
    """Each holding's name, labels and weight. Those beyond the `most` largest share a row."""
    if most:
        held = largest_rows(held, most)
    texts = [name for name in ("name", *groupings) if name in held]
    formats = {"name": ("Name", ""), "weight": ("Weight", ".1%")}
    formats |= {name: (name.capitalize(), "") for name in groupings}
    return table(held.fillna(dict.fromkeys(texts, "")), formats)._replace(dense=True)


def limits_table(limits: pd.DataFrame) -> PageTable:
    """Rows of `result.limits`: each limit beside the worst that the account reached."""
    forms = ["{:.3g} days" if "days" in setting else "{:.1%}" for setting in limits["setting"]]
    figures = {name: list(map(str.format, forms, limits[name])) for name in ("limit", "worst")}
    shown = limits.assign(**figures, on=(limits["by"] + " " + limits["group"]).str.strip())
    formats = {
        "on": ("On", ""),
        "limit": ("Limit", NOWRAP),
        "worst": ("Worst reached", NOWRAP),
        "date": ("Date", NOWRAP),
    }
    return table(shown.set_index(limits["setting"].str.replace("_", " ")), formats)._replace(
        dense=True
    )


def by_account(trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The trials that ran. Those with different accounts are ranked apart."""
    ran = trials[trials["error"].isna()]
    return dict(list(ran.groupby(ran["account"].fillna(""), sort=False)))


def best_trials(trials: pd.DataFrame, varied: list[str]) -> PageTable:
    """Of one account."""
    best = trials.sort_values("rank", kind="stable").head(TOP_TRIALS)
    settings = {name: (name.replace("_", " ").replace(".", " "), "") for name in varied}
    figures = {name: form for name, form in SUMMARY.items() if name != "final_equity"}
    if starts_differ(trials):
        figures["shared_sharpe"] = ("Shared Sharpe", ".2f")
    legend = legend_for(figures)
    return table(
        best.assign(**{name: levels(best[name]) for name in varied}),
        {"rank": ("Rank", ".0f")} | settings | figures,
        f"The best {len(best)} of {len(trials):,} trials, chosen in hindsight. {legend}",
    )


def starts_differ(trials: pd.DataFrame) -> bool:
    return "first_trade" in trials and trials["first_trade"].nunique() > 1


def levels(setting: pd.Series) -> pd.Categorical:
    """A setting's values as text: numbers in order, then words."""
    values = setting.astype(object).where(setting.notna(), "default")
    names = values.map(lambda value: f"{value:g}" if isinstance(value, float) else str(value))
    distinct = pd.Series(names.unique())
    order = pd.to_numeric(distinct, errors="coerce").sort_values(kind="stable").index
    return pd.Categorical(names, distinct[order])
