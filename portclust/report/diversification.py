"""The diversification that a backtest delivered, beside that of equal weight."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from portclust.clustering.shapes import linkage_of
from portclust.decision.bounds import NO_SECTOR
from portclust.errors import DataError, SettingsError, require_known, suggest
from portclust.report import style
from portclust.report.charts import by_strategy, colours_of, lines, main_strategy, smoothed
from portclust.report.page import Block, Section, table
from portclust.report.pictures import picture
from portclust.report.source import ResultLike, has_table, in_memory_attribute, rows_of, table_of
from portclust.report.trees import dendrogram
from portclust.results.diversification import OUTSIDE
from portclust.results.explanation import Tree
from portclust.studies.comparison import EQUAL_WEIGHT

Share = Literal["weight", "risk"]
SHARES: tuple[Share, ...] = ("weight", "risk")
FIGURES = {
    "ratio": ("Diversification ratio", ".2f"),
    "bets": ("Effective bets", ".1f"),
    "effective_holdings": ("Effective holdings", ".1f"),
}
VOLATILITIES = {
    "expected_volatility": ("Expected volatility", ".1%"),
    "realised_volatility": ("Realised volatility", ".1%"),
}
SECTORS = {
    "mean_weight": ("Mean weight", ".0%"),
    "max_weight": ("Most weight", ".0%"),
    "mean_risk": ("Mean risk", ".0%"),
    "max_risk": ("Most risk", ".0%"),
    "equal_mean_weight": ("Equal weight: mean weight", ".0%"),
    "equal_mean_risk": ("Equal weight: mean risk", ".0%"),
}
TOO_SHORT = "Too few prices follow the trade days."


def diversification(
    result: ResultLike,
    ax: Axes | None = None,
    *,
    figure: Literal["ratio", "bets", "effective_holdings"] = "ratio",
) -> Axes:
    """The diversification `ratio`, `bets` or `effective_holdings` after each rebalance."""
    require_known("figure", figure, FIGURES)
    curves = _through_time(table_of(result, "diversification"), figure)
    return _drawn(result, curves, ax, FIGURES[figure][0])


def expected_volatility(result: ResultLike, ax: Axes | None = None) -> Axes:
    """The volatility that was expected at each rebalance, dotted, and that which followed."""
    figures, colours = table_of(result, "diversification"), colours_of(result)
    ax = _drawn(result, _through_time(figures, "realised_volatility"), ax, "Volatility")
    if figures.empty:
        return ax
    expected = smoothed(_through_time(figures, "expected_volatility"), "")[0]
    for name, values in expected.items():
        ax.plot(values.index.to_numpy(), values.to_numpy(), ":", color=colours[name], lw=1.3)
    key = {name: Line2D([], [], color=colours[name], lw=2) for name in expected}
    style.legend(ax, key | {"expected": Line2D([], [], ls=":", color=style.INK)})
    style.percent_axis(ax.yaxis)
    ax.set_ylim(bottom=0)
    return ax


def pick_correlation(result: ResultLike, ax: Axes | None = None) -> Axes:
    """The picks' mean correlation over the quarter after each trade day.

    Equal weight's is that of all eligible stocks. Strategies with the same picks share a line.
    """
    distinct = table_of(result, "pick_correlations").T.drop_duplicates().T
    return _drawn(result, distinct.dropna(how="all"), ax, "Pick correlation")


def sector_shares(
    result: ResultLike, ax: Axes | None = None, *, of: Share = "weight", name: str | None = None
) -> Axes:
    """Each sector's share of the `weight` or the `risk` of a strategy: by default the first."""
    sectors, of = rows_of(table_of(result, "shares"), by="sector"), _checked(of)
    if sectors.empty:
        raise DataError("There are no shares by sector. Give the backtest sectors.")
    name, known = name or main_strategy(result), sectors["strategy"].unique()
    if name not in known:
        raise SettingsError(f"There are no shares of '{name}'. {suggest(name, known)}")
    ax, key = style.styled(ax, f"Share of {of}"), _sector_key(sectors)
    own = rows_of(sectors, strategy=name)
    groups = own["group"].where(own["group"].isin(key), style.OTHER_SECTORS)
    shares = own.groupby(["date", groups])[of].sum().unstack(fill_value=0.0)
    shares = shares[[sector for sector in key if sector in shares]]
    # Each share stands until the next, and the last for as long as is usual.
    last = pd.Series(shares.index).diff().median() if len(shares) > 1 else pd.Timedelta(days=30)
    dates = shares.index.append(shares.index[-1:] + last)
    values, colours = shares.to_numpy()[[*range(len(shares)), -1]].T, [key[s] for s in shares]
    for part in (values.clip(min=0), values.clip(max=0)):
        if part.any():
            ax.stackplot(dates.to_numpy(), part, colors=colours, step="post", lw=0, aa=False)
    ax.margins(y=0)
    style.percent_axis(ax.yaxis)
    style.date_axis(ax, dates)
    style.legend(ax, dict(zip(shares, colours, strict=True)), 22)
    return ax


def largest_cluster(result: ResultLike, ax: Axes | None = None, *, of: Share = "weight") -> Axes:
    """The greatest share of `weight` or of `risk` in one of the first strategy's clusters."""
    clusters, of = rows_of(table_of(result, "shares"), by="cluster"), _checked(of)
    inside = clusters[clusters["group"] != OUTSIDE]
    largest = inside.groupby(["date", "strategy"], sort=False, as_index=False)[of].max()
    if largest.empty:
        return style.placeholder(style.styled(ax), "No clusters were measured.")
    ax = _drawn(result, _through_time(largest, of), ax, f"Most {of} in a cluster")
    style.percent_axis(ax.yaxis)
    ax.set_ylim(bottom=0)
    return ax


def tree(result: ResultLike, ax: Axes | None = None, *, date: object = None) -> Axes:
    """The tree of the last trade day up to `date`, with its clusters and picks.

    A folder holds only that of the very last.
    """
    if date is None:
        found = last_tree(result) if len(table_of(result, "merges")) else None
    else:
        found = in_memory_attribute(result, "tree", "The tree of a given date")(date)
    if found is None:
        return style.placeholder(style.styled(ax), "There is no tree on this trade day.")
    return dendrogram(found.linkage, found.tickers, ax, labels=found.labels, picks=found.picks)


def diversification_section(result: ResultLike) -> Section:
    blocks: list[Block] = []
    if has_table(result, "diversification"):
        blocks += _delivered(result)
        groupings = set(table_of(result, "shares")["by"])
        blocks += _by_sector(result) if "sector" in groupings else []
        blocks += _by_cluster(result) if "cluster" in groupings else []
    return Section("Diversification", blocks)


def _checked(of: Share) -> Share:
    require_known("share of", of, SHARES)
    return of


def _through_time(rows: pd.DataFrame, figure: str) -> pd.DataFrame:
    return by_strategy(rows, "date", figure).sort_index()


def _drawn(result: ResultLike, curves: pd.DataFrame, ax: Axes | None, label: str) -> Axes:
    curves, label = smoothed(curves, label)
    ax = style.styled(ax, label)
    if curves.empty:
        return style.placeholder(ax, TOO_SHORT)
    lines(ax, curves, colours_of(result))
    return ax


def _sector_key(sectors: pd.DataFrame) -> dict[str, str]:
    """The same for every strategy and share, so that their figures can be compared."""
    sizes = sectors["weight"].abs().groupby(sectors["group"]).sum()
    largest = sizes.drop(NO_SECTOR, errors="ignore").sort_values(ascending=False, kind="stable")
    return style.sector_key(largest.index) | {NO_SECTOR: style.GREY}


def last_tree(result: ResultLike) -> Tree | None:
    """The first strategy's tree on its last trade day, from the tables, if it had one."""
    if not has_table(result, "merges"):
        return None
    pools = rows_of(table_of(result, "clusters"), strategy=main_strategy(result))
    merges = table_of(result, "merges")
    if pools.empty:
        return None
    pool = rows_of(pools, date=pools["date"].iloc[-1], tranche=pools["tranche"].iloc[-1])
    tickers, picks = pool["ticker"].tolist(), pool["ticker"][pool["picked"]].tolist()
    labels = pool["cluster"].to_numpy()
    return Tree(pool["date"].iloc[0], tickers, linkage_of(merges, tickers), labels, picks)


def _delivered(result: ResultLike) -> Iterator[Block]:
    figures = table_of(result, "diversification").drop(columns="date")
    yield table(
        figures.groupby("strategy", sort=False).mean(),
        {name: FIGURES[name] for name in ("ratio", "effective_holdings")} | VOLATILITIES,
        "Means over the periods after each rebalance. The ratio is the stocks' weighted volatility "
        "over the portfolio's. Effective holdings: the number of equal weights that would be as "
        "concentrated.",
        colours_of(result),
    )
    yield picture(
        "diversification",
        "Over the period after each rebalance. It measures the result, and no decision reads it.",
        partial(diversification, result),
        wide=True,
    )
    yield picture(
        "forecasts",
        "Volatility after each rebalance beside what was expected, and the mean correlation of the "
        "picks over the following quarter. Equal weight's is that of all eligible stocks.",
        partial(expected_volatility, result),
        partial(pick_correlation, result),
    )


def _by_sector(result: ResultLike) -> Iterator[Block]:
    sectors, first = rows_of(table_of(result, "shares"), by="sector"), main_strategy(result)
    if rows_of(sectors, strategy=first).empty:
        return
    yield picture(
        "sectors",
        f"The sectors of {first}: shares of the stocks' net value, and of the variance that "
        "followed. A share below zero is a short, or a hedge.",
        *(partial(sector_shares, result, of=of) for of in SHARES),
    )
    figures = _over_time(rows_of(sectors, strategy=first))
    if first != EQUAL_WEIGHT and len(equal := rows_of(sectors, strategy=EQUAL_WEIGHT)):
        figures = figures.join(_over_time(equal).add_prefix("equal_"), how="outer").fillna(0.0)
    ordered = figures.sort_values("mean_weight", ascending=False, kind="stable")
    yield table(ordered, SECTORS, f"The shares of {first} over all rebalances.")


def _over_time(shares: pd.DataFrame) -> pd.DataFrame:
    """Each sector's mean and greatest share, with 0 for a date on which it was not held."""
    every = shares.pivot(index="date", columns="group", values=list(SHARES)).fillna(0.0)
    figures = {f"{how}_{of}": every[of].agg(how) for of in SHARES for how in ("mean", "max")}
    return pd.DataFrame(figures).rename_axis("sector")


def _by_cluster(result: ResultLike) -> Iterator[Block]:
    yield picture(
        "clusters",
        f"The greatest share in any one of the clusters of {main_strategy(result)}. "
        "Stocks outside its pool, such as those that failed a screen, are in none.",
        *(partial(largest_cluster, result, of=of) for of in SHARES),
    )
