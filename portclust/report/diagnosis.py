"""A diagnosis as a one-page report, as a screen of text, and in a notebook."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from portclust._util.formatting import cell
from portclust._util.text import listed
from portclust.report.page import (
    NOWRAP,
    Block,
    Box,
    Row,
    Section,
    fitting_points,
    fragment,
    page,
    table,
)
from portclust.report.source import ResultLike, Source, has_table, table_of

# What fits on the page. The saved tables have all the rows.
MOST_CLUSTERS, MOST_MEMBERS, MOST_GROUPINGS, MOST_GROUPS, MOST_FALLS = 10, 6, 3, 12, 3
PAGE_LINES = 56
MAJOR = 0.1  # A cluster with this share of the risk is shown even if it is one holding.
SHARES = {"weight": ("Weight", "z.1%"), "risk": ("Risk", "z.1%")}
MEASURES = {
    "volatility": ("Volatility", ".1%"),
    "beta": ("Beta", ".2f"),
    "effective_bets": ("Effective bets", ".1f"),
}
SWAPS = {
    "sell": ("Sell", ""),
    "buy": ("Buy", ""),
    "weight": ("Weight", ".1%"),
    "volatility": ("Volatility after", ".1%"),
    "cost": ("Cost", ",.2f"),
}


def diagnosis_page(found: ResultLike) -> str:
    """The one-page HTML report of a diagnosis, or of its folder."""
    record = found.record
    figures = Row([_ranks(found)], [*_falls(found)])
    sections = [
        Section("In short", [record["findings"], Box("caveats", "", record["notes"])]),
        Section("Which holdings are the same bet?", [*_tree(found), _clusters(found)]),
        Section("How diversified is it?", [figures, *_groups(found)]),
        Section("Which few trades help most?", [*_trades(found)]),
    ]
    points = fitting_points(sections, PAGE_LINES)
    return page("Portfolio diagnosis", record["description"], sections, points)


def diagnosis_blocks(found: Source) -> list[Block]:
    """The findings and the tables, in the order of the page."""
    tables = [_clusters(found), _ranks(found), *_falls(found), *_groups(found), *_trades(found)]
    return [found.record["findings"], *tables]


def diagnosis_html(found: Source) -> str:
    """A diagnosis as HTML for a notebook, without its figure."""
    return fragment([found.record["description"], *diagnosis_blocks(found), found.record["notes"]])


def _tree(found: ResultLike) -> Iterator[Block]:
    from portclust.report.bets import holdings_tree
    from portclust.report.pictures import picture

    if has_table(found, "merges"):
        caption = (
            "The holdings' Hausdorff tree. Two branches join at the correlation that every stock "
            "on each has with some stock on the other, in red if it is higher than at an earlier "
            "join. Below the dashed line they are one cluster. Any dots mark the largest holdings."
        )
        yield picture("bets", caption, partial(holdings_tree, found), height=1.35, wide=True)


def _clusters(found: Source) -> Block:
    clusters = table_of(found, "clusters")
    shown = clusters
    if len(clusters) > MOST_CLUSTERS:
        is_minor = (clusters["risk"] < MAJOR) & (clusters["count"] == 1) & (clusters.index > 1)
        shown = clusters.iloc[is_minor.argsort(kind="stable")[: MOST_CLUSTERS - 1]].sort_index()
    rest = clusters.drop(shown.index)
    shown = shown.assign(
        members=[listed(each.split(", "), MOST_MEMBERS) for each in shown["members"]]
    )
    if len(rest):
        members = f"{rest['count'].sum()} holdings"
        others = pd.DataFrame({"members": members, **rest[list(SHARES)].sum()}, ["Others"])
        shown = pd.concat([shown, others]).rename_axis("cluster")
    formats = {"members": ("Holdings", ""), **SHARES, "correlation": ("Correlation", ".2f")}
    return table(shown, formats)


def _ranks(found: Source) -> Block:
    ranks, rows = table_of(found, "ranks"), {}
    for measure, (name, form) in MEASURES.items():
        own, low, _, high, rank = ranks.loc[measure]
        others = "-" if pd.isna(rank) else f"{cell(low, form)} to {cell(high, form)}"
        rows[name] = cell(own, form), others, rank
    shown = pd.DataFrame.from_dict(rows, orient="index", columns=["own", "others", "rank"])
    formats = {"own": ("Portfolio", NOWRAP)}
    if ranks["rank"].notna().any():
        formats |= {"others": ("Random, 5-95%", NOWRAP), "rank": ("Percentile", ".0%")}
    return table(shown, formats)


def _groups(found: Source) -> Iterator[Block]:
    lines, groupings = [], [*table_of(found, "groups").groupby("by", sort=False)][:MOST_GROUPINGS]
    for by, own in groupings:
        shares = own[["group", "weight", "risk"]].itertuples(index=False)
        each = [f"{group} {weight:z.0%} ({cell(risk, 'z.0%')})" for group, weight, risk in shares]
        lines.append(f"Weight (and risk) by {by}: {listed(each, MOST_GROUPS // len(groupings))}.")
    if lines:
        yield lines


def _falls(found: Source) -> Iterator[Block]:
    falls = table_of(found, "falls").dropna(subset="portfolio").head(MOST_FALLS)
    if len(falls):
        spans = [
            f"{a:%Y-%m} to {b:%Y-%m}" for a, b in zip(falls["start"], falls["end"], strict=True)
        ]
        formats = {"market": ("Market", ".1%"), "portfolio": ("Portfolio", ".1%")}
        formats |= {"covered": ("Priced", ".0%")} if (falls["covered"] < 0.995).any() else {}
        yield table(falls.set_axis(pd.Index(spans, name="worst falls")), formats)


def _trades(found: Source) -> Iterator[Block]:
    swaps, orders = table_of(found, "swaps"), table_of(found, "orders")

    def order(ticker: str) -> str:
        if ticker not in orders.index:
            return f"{ticker}: no order"
        shares, price, currency = orders.loc[ticker, ["shares", "price", "currency"]]
        in_currency = f" {currency}" if orders["currency"].nunique() > 1 else ""
        return f"{ticker}: {round(abs(shares), 2):,.10g} at {price:,.6g}{in_currency}"

    if len(swaps):
        yield table(swaps.assign(sell=swaps["sell"].map(order), buy=swaps["buy"].map(order)), SWAPS)
