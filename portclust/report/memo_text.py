"""The memo's sentences and tables, which the report and the terminal share. It draws nothing."""

from typing import Any

import pandas as pd

from portclust._util.formatting import IRR, SUMMARY, UNFILLED, cell, legend_for, with_ranges
from portclust._util.text import in_words
from portclust.report.description import account_paragraph, strategy_paragraph
from portclust.report.page import NOWRAP, Box, PageTable, table
from portclust.report.source import ResultLike, has_table, table_of
from portclust.settings.models import is_model

HEADLINE = ("cagr", "volatility", "sharpe", "max_drawdown", "final_equity")
METHOD = (
    "cagr", "volatility", "sharpe", "range", "max_drawdown", "turnover", "exposure",
    "pick_correlation", "fallbacks",
)  # fmt: skip
METHOD_ROLES = ("linkage", "ungated")  # the baselines that test the method, and are no rivals
INDEXES = ("benchmark", "market")
RELIABLE = "Reliable: unlikely to be chance."
LARGEST = 5  # holdings named in a sentence


class MemoText:
    """The sentences and tables of a backtest's memo, from a result or its folder."""

    def __init__(self, result: ResultLike) -> None:
        self.result = result
        self.record: dict[str, Any] = result.record
        self.summary = table_of(result, "summary")
        self.name = str(self.summary.index[0])
        roles = self.record["roles"]
        self.variants = [name for name in self.summary.index if roles.get(name) in METHOD_ROLES]
        """The same strategy with another linkage, or without the regime gate."""
        known = [name for name in (*INDEXES, "equal-weight") if name in self.summary.index[1:]]
        self.compared = [self.name, *known[:1]]
        """The strategy and its benchmark, or else equal weight."""
        index = self.record["benchmark"]
        named = index and index not in self.summary.index and known and known[0] in INDEXES
        self.labels = {known[0]: index} if named else {}
        """The benchmark goes by its own name, such as SPY."""

    def strategy(self) -> str:
        return strategy_paragraph(self.result.provenance, has_table(self.result, "regimes"))

    def account(self) -> str:
        return account_paragraph(self.result.provenance)

    def alarms(self) -> Box:
        """What has to be read before anything else, such as suspect prices or ruin."""
        return Box("alarm", "", self.record["alarms"])

    def verdict(self) -> list[str]:
        """The return and the risk, in sentences."""
        elsewhere = [*self.record["alarms"], *self.method_verdict()]
        return [line for line in self.record["verdict"] if line not in elsewhere]

    def headline_table(self, colours: dict[str, str] | None = None) -> PageTable:
        """The strategy, its benchmark, and whatever else an investor could have held."""
        names = dict.fromkeys([*self.compared, *self.summary.index.drop(self.variants)])
        figures = self.summary.loc[list(names)].rename(index=self.labels)
        formats = {name: SUMMARY[name] for name in HEADLINE}
        formats |= IRR if has_table(self.result, "flows") else {}
        formats |= (
            UNFILLED if "unfilled" in figures and figures["unfilled"].abs().max() >= 0.01 else {}
        )
        terms = [*formats, "beta"] if "beta" in figures else formats  # The verdict has those.
        legend = [legend_for(terms)]
        if "equal-weight" in names:
            model = is_model(self.result.provenance["strategy"].get("weights"))
            stocks = "the same holdings" if model else "every eligible stock"
            legend.append(f"Equal-weight: {stocks} in equal parts.")
        legend += [RELIABLE] if any("reliabl" in line for line in self.record["verdict"]) else []
        return table(figures, formats, " ".join(legend), colours)

    def caveats(self) -> Box:
        return Box("caveats", "Before you trust it", self.record["caveats"])

    def savings_sentence(self) -> str:
        """What was paid in and taken out, and what came of it. It is empty without flows."""
        if not has_table(self.result, "flows"):
            return ""
        flows, figures = table_of(self.result, "flows")[self.name], self.summary.iloc[0]
        paid = table_of(self.result, "equity").iloc[0, 0] + flows.clip(lower=0).sum()
        taken = -flows.clip(upper=0).sum()
        moved = f"{paid:,.0f} was paid in" + (f" and {taken:,.0f} taken out" if taken else "")
        end = f"the account ended at {figures['final_equity']:,.0f}"
        if day := exhausted_on(self.result):
            end = f"withdrawals exhausted the account on {cell(day)}"
        return f"With the starting capital, {moved}; {end}."

    def holdings(self) -> pd.DataFrame:
        """By ticker, largest first. A folder that has no positions gives its last targets."""
        if hasattr(self.result, "holdings"):
            return table_of(self.result, "holdings")
        targets = table_of(self.result, "weights")
        targets = targets[targets["strategy"] == self.name]
        last = targets[targets["date"] == targets["date"].max()].set_index("ticker")[["weight"]]
        return last.sort_values("weight", key=abs, ascending=False, kind="stable")

    def holdings_sentence(self, largest: int = LARGEST) -> str:
        """How many holdings there are, the share in cash, and the `largest` by name."""
        weights = self.holdings()["weight"]
        day = f"On {cell(table_of(self.result, 'equity').index[-1])} it held"
        if not hasattr(self.result, "holdings"):
            day = "Its last targets other than cash had"
        if weights.empty:
            return (
                f"{day} nothing."
                if self.summary["final_equity"].iloc[0] <= 0
                else f"{day} only cash."
            )
        cash = round(1 - weights.sum(), 2)
        rest = f", and {abs(cash):.0%} {'in cash' if cash > 0 else 'borrowed'}" if cash else ""
        named = [f"{ticker} {weight:.0%}" for ticker, weight in weights.head(largest).items()]
        count = f"{len(weights):,} position{'s' if len(weights) > 1 else ''}"
        lead = ". The largest were" if len(weights) > largest else ":"
        return f"{day} {count}{rest}" + (f"{lead} {in_words(named)}." if named else ".")

    def costs_sentence(self) -> str:
        figures, kinds = self.summary.iloc[0], ""
        if has_table(self.result, "costs"):
            paid = table_of(self.result, "costs").iloc[0]
            if len(paid := paid[paid > 0]) > 1:
                kinds = f" ({in_words(f'{kind} {share:.2%}' for kind, share in paid.items())})"
        return (
            f"Costs took {figures['costs']:.2%} of the account a year{kinds}, and every figure is "
            f"after them. Trading replaced {figures['turnover']:.0%} of the account a year."
        )

    def method_verdict(self) -> list[str]:
        """The sentences on the other linkages and on the regime gate."""
        return list(self.record["method_verdict"])

    def method_table(self, colours: dict[str, str] | None = None) -> PageTable:
        """The strategy beside its variants, with each Sharpe ratio's range over the trade days."""
        figures = self.summary.loc[[self.name, *self.variants]]
        offsets = table_of(self.result, "offsets") if has_table(self.result, "offsets") else None
        figures, formats = with_ranges(figures, offsets)
        formats = {name: formats[name] for name in METHOD if name in formats}
        if "range" in formats:
            formats["range"] = (formats["range"][0], NOWRAP)
        legend = legend_for(formats.keys() - HEADLINE)
        return table(figures, formats, legend, colours)._replace(dense=True)


def exhausted_on(result: ResultLike) -> pd.Timestamp | None:
    """The date on which a withdrawal took all that the first strategy had left, if one did."""
    flows = table_of(result, "flows").iloc[:, 0]
    last = flows.index[(flows < 0) & (table_of(result, "equity").iloc[:, 0][flows.index] <= 0)]
    return last[0] if len(last) else None
