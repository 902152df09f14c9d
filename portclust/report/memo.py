"""The memo: two printed pages for the reader who decides, and one on the method."""

from calendar import month_abbr
from collections.abc import Iterator
from functools import partial

import pandas as pd

from portclust._util.formatting import CURRENCIES, SIGNALS
from portclust.clustering.shapes import backsteps
from portclust.decision.groups import unlabelled
from portclust.report import performance
from portclust.report.charts import colours_of, rows_height
from portclust.report.diversification import last_tree
from portclust.report.memo_text import MemoText
from portclust.report.offsets import has_other_days, offsets
from portclust.report.page import (
    Block,
    Note,
    PageTable,
    Row,
    Section,
    each_as,
    fitting_points,
    table,
)
from portclust.report.pictures import NAMES_LEFT, picture
from portclust.report.source import ResultLike, has_table, rows_of, table_of
from portclust.report.tables import holdings_table, largest_rows, limits_table
from portclust.report.trees import MOST_LEAVES, cluster_dendrogram

# What fits on the pages. The appendix and the saved tables have the rest.
MOST_YEARS, MOST_HOLDINGS, MOST_GROUPS, MOST_GROUPINGS = 10, 15, 5, 2
MOST_CURRENCIES, MOST_LIMITS = 4, 4
# The lines that two pages and one page hold, less the title, the captions and gaps at their ends.
DECIDERS_LINES, METHOD_LINES = 112, 48
BACKSTEP = "A backstep is a join that lies below an earlier one, as Hausdorff linkage allows."


class Memo(MemoText):
    """The text, with its figures."""

    def __init__(self, result: ResultLike) -> None:
        super().__init__(result)
        colours = colours_of(result)
        self.colours = {self.labels.get(name, name): colours[name] for name in colours}
        self.curves = table_of(result, "unit_value")[self.compared].rename(columns=self.labels)

    def sections(self) -> list[Section]:
        return [
            Section("What it does", [self.alarms(), self.strategy()]),
            Section("Return and risk", list(self._return_and_risk())),
            Section("Returns by year and month", list(self._returns())),
            Section("Latest holdings", list(self._holdings())),
            self._costs_and_currencies(),
            Section("Limits", list(self._limits())),
            Section("The method", list(self._method()), new_page=True),
            Section("How it was tested", [Note(f"{self.account()} {self._versions()}")]),
        ]

    def _return_and_risk(self) -> Iterator[Block]:
        yield self.verdict()
        yield self.headline_table(self.colours)
        yield self.caveats()
        growth = partial(performance.growth_chart, self.curves, self.colours)
        falls = partial(performance.drawdown_chart, self.curves, self.colours)
        start = f"{self.curves.iloc[0, 0]:,.0f}"
        if savings := self.savings_sentence():
            caption = f"What {start} grew to, after costs, without money paid in or out."
            yield Row(
                [picture("growth", caption, growth, height=1.8)],
                [
                    picture(
                        "savings", savings, partial(performance.savings, self.result), height=1.8
                    )
                ],
            )
        else:
            caption = f"What {start} grew to, after costs."
            yield picture("growth", caption, growth, height=1.9, wide=True)
        caption = "The fall from the highest value so far."
        yield picture("drawdown", caption, falls, height=1.1, wide=True)

    def _returns(self) -> Iterator[Block]:
        years = performance.by_year(self.result, "return")[self.compared].rename(
            columns=self.labels
        )
        recent = years.tail(MOST_YEARS)
        partial_years = "The first and the last year may be partial."
        if len(years) > len(recent):
            draw = partial(performance.yearly_chart, years, self.colours)
            yield picture("yearly-returns", partial_years, draw, height=1.0, wide=True)
            partial_years = ""
        caption = f"Returns of {self.name}, after costs. {partial_years}".strip()
        yield monthly_table(self.curves.iloc[:, 0], recent, caption)

    def _holdings(self) -> Iterator[Block]:
        held = self.holdings()
        yield self.holdings_sentence(largest=0)
        if held.empty:
            return
        groupings = informative_groupings(held)[:MOST_GROUPINGS]
        positions = holdings_table(held, groupings, MOST_HOLDINGS)
        totals: list[Block] = [_group_table(held, grouping) for grouping in groupings]
        yield Row([positions], totals, shares=(5, 2)) if totals else positions

    def _costs_and_currencies(self) -> Section:
        if not has_table(self.result, "currencies"):
            return Section("Costs", [self.costs_sentence()])
        currencies = largest_rows(table_of(self.result, "currencies"), MOST_CURRENCIES)
        legend = Note(
            "For each foreign currency: its average share of the account, what its exchange rate "
            "added to the return a year, and that rate's part of the variance."
        )
        effects = table(currencies, CURRENCIES)._replace(dense=True)
        return Section("Costs and currencies", [Row([self.costs_sentence(), legend], [effects])])

    def _limits(self) -> Iterator[Block]:
        if not has_table(self.result, "limits"):
            return
        own = rows_of(table_of(self.result, "limits"), strategy=self.name)
        breached = own[own["breached"]]
        if len(breached):
            furthest = (breached["worst"] - breached["limit"]).abs().nlargest(MOST_LIMITS).index
            more = f", and these are the {len(furthest)} furthest" * (len(breached) > len(furthest))
            yield f"It breached {len(breached):,} of its {len(own):,} limits at some time{more}."
            yield limits_table(breached.loc[furthest])
        elif len(own):
            yield "None of its limits was breached."

    def _method(self) -> Iterator[Block]:
        if self.variants:
            yield (
                "The same strategy is run again with one part changed. A linkage is the rule for "
                "how far apart two clusters of stocks are. Single linkage takes their closest two "
                "stocks, and complete linkage their furthest two. Hausdorff linkage takes the "
                "stock whose nearest neighbour in the other cluster is furthest away. "
                "An ungated run has no regime gate."
            )
        yield self.method_verdict()
        yield self.method_table(self.colours)
        panels = [panel for panel in (self._luck(), self._gate()) if panel]
        yield Row(*([panel] for panel in panels)) if panels else ""
        yield self._tree()
        if has_table(self.result, "signals"):
            caption = (
                "Information coefficient: the rank correlation of a table of your own data with "
                "the next period's returns. More than is credible is a sign of look-ahead."
            )
            yield table(table_of(self.result, "signals"), SIGNALS, caption)

    def _versions(self) -> str:
        provenance = self.result.provenance
        return (
            f"Made by portclust {provenance['versions']['portclust']} from data with the hash "
            f"{provenance['data']['sha256'][:12]}. A backtest is a simulation: nothing was traded. "
            "For the appendix, run portclust report FOLDER --details."
        )

    def _luck(self) -> Block:
        if not has_other_days(self.result):
            return ""
        return picture(
            "offsets",
            "Trade-day luck: the same rules, trading on other days. A gap between two strategies "
            "that is smaller than the spread along one line may be chance. The blend is the "
            "mean of their returns.",
            partial(offsets, self.result),
            height=max(
                1.3, rows_height(table_of(self.result, "offsets")["strategy"].nunique(), 0.2)
            ),
            margins=NAMES_LEFT,
        )

    def _gate(self) -> Block:
        if not performance.ungated_twin(self.result):
            return ""
        return picture(
            "gate",
            "The regime gate's effect: the value with it, against the value without. The line "
            "rises while the gate helps.",
            partial(performance.gate_effect, self.result),
            height=1.5,
        )

    def _tree(self) -> Block:
        if not (tree := last_tree(self.result)):
            return ""
        leaves = (
            "A leaf is a cluster, named after one stock, with the number of others in it."
            if len(tree.tickers) > MOST_LEAVES
            else "A colour is a cluster."
        )
        backstep = BACKSTEP if backsteps(tree.linkage).any() else ""
        return picture(
            "tree",
            f"The last tree, of {len(tree.tickers):,} stocks on {tree.date:%Y-%m-%d}, cut into "
            f"{tree.labels.max() + 1} clusters that give {len(tree.picks)} picks. Branches that "
            f"join lower down had more similar returns. {leaves} {backstep}".strip(),
            partial(cluster_dendrogram, tree.linkage, tree.tickers, tree.labels, tree.picks),
            height=2.1,
            wide=True,
        )


def print_size(sections: list[Section]) -> float:
    """In points: smaller than usual if the memo's sections would not fit on their pages."""
    method = next(place for place, section in enumerate(sections) if section.new_page)
    return min(
        fitting_points(sections[:method], DECIDERS_LINES),
        fitting_points(sections[method:], METHOD_LINES),
    )


def monthly_table(unit_value: pd.Series, years: pd.DataFrame, caption: str) -> PageTable:
    """For each row of `years`, the return in each month, and then that row's own columns."""
    months = performance.monthly_returns(unit_value).reindex(years.index, columns=range(1, 13))
    # Columns go by number, since a strategy may have any name.
    totals = years.set_axis(range(13, 13 + years.shape[1]), axis=1)
    headings = [*month_abbr[1:], "Year", *years.columns[1:]]
    formats = {number: (heading, "z.1%") for number, heading in enumerate(headings, 1)}
    returns = table(months.join(totals).rename_axis(None), formats, caption)
    return returns._replace(dense=True)


def informative_groupings(held: pd.DataFrame) -> list[str]:
    """Columns of labels that most holdings have and that some share: sectors first, venues last."""
    labels = held.drop(columns=["weight", "value", "name"], errors="ignore").replace("", None)
    useful = [
        name
        for name, column in labels.items()
        if 2 * column.count() > len(held) and (name == "sector" or column.nunique() > 1)
    ]
    return sorted(useful, key=lambda name: (name != "sector", name in ("currency", "exchange")))


def _group_table(held: pd.DataFrame, grouping: str) -> PageTable:
    labels = held[grouping].fillna("").replace("", unlabelled(grouping))
    weights = held["weight"].groupby(labels).sum().sort_values(key=abs, ascending=False)
    totals = largest_rows(weights.rename_axis(grouping).to_frame("Weight"), MOST_GROUPS)
    return table(totals, each_as(totals, ".0%"))._replace(dense=True)
