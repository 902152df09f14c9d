"""The clusters of a universe, period by period. Each table is made when it is first asked for."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from portclust._util.progress import Progress
from portclust._util.text import listed
from portclust.clustering.shapes import backsteps, leaf_order, merges_table
from portclust.errors import DataError, require_known
from portclust.inputs.panels import build_panel
from portclust.results.digest import digest
from portclust.settings.account import Account
from portclust.settings.analysis import ClusterOptions
from portclust.settings.steps import is_user_step
from portclust.settings.strategy import Strategy
from portclust.studies.histories import tracking
from portclust.studies.histories.periods import (
    Period,
    cluster_period,
    distances_in,
    spans,
    stocks_in,
)
from portclust.studies.histories.tracking import ALONE, agreement

FEWEST_RETURNS, NOISY_BELOW = 3, 50


class ClusterAnalysis:
    """A universe clustered period by period, with the tables that follow its clusters."""

    TABLES: ClassVar[tuple[str, ...]] = (
        "overview",
        "members",
        "moves",
        "events",
        "linkages",
        "merges",
    )

    def __init__(
        self,
        prices: Any,
        options: ClusterOptions,
        strategy: Strategy,
        account: Account,
        progress: Progress,
    ) -> None:
        self.options, self.strategy, self.account = options, strategy, account
        self.panel = panel = build_panel(prices, account)
        start = int(panel.dates.searchsorted(str(account.start))) if account.start else 0
        every = spans(panel, options.period, start)
        fewest = max(FEWEST_RETURNS, max((span.returns for span in every), default=0) / 4)
        usable = [s for s in every if s.returns >= fewest and stocks_in(panel, s) >= 2]
        if not usable:
            raise DataError(
                f"No period has {FEWEST_RETURNS} returns of two stocks in the prices from "
                f"{panel.date(0)} to {panel.date(-1)}. Choose a longer period, or an earlier start."
            )
        self.skipped = [span.name for span in every if span not in usable]
        self.periods: dict[str, Period] = {}
        for span in usable:
            progress("Clustering", len(self.periods), len(usable))
            self.periods[span.name] = cluster_period(panel, span, strategy)
        labels = (period.labels(strategy.linkage) for period in self.periods.values())
        self.numbers = dict(zip(self.periods, tracking.follow(labels), strict=True))
        """For each period, each ticker's cluster. A cluster keeps its number while it lasts."""

    @property
    def description(self) -> str:
        """The data and the settings, in a line."""
        panel, first, last = self.panel, next(iter(self.periods.values())), self.period()
        return (
            f"{len(panel.tickers):,} stocks, {panel.date(first.span.first)} to "
            f"{panel.date(last.span.last)}, periods: {len(self.periods)}, "
            f"{self.strategy.linkage} linkage"
        )

    def period(self, name: Any = None) -> Period:
        """One period's tickers and trees: by default the latest."""
        key = next(reversed(self.periods)) if name is None else str(name)
        require_known("period", key, self.periods)
        return self.periods[key]

    def correlations(self, name: Any = None) -> pd.DataFrame:
        """The correlations behind a period's distances, in the order of its tree."""
        period = self.period(name)
        strategy = Strategy() if is_user_step(self.strategy.distance) else self.strategy
        order = leaf_order(period.trees[self.strategy.linkage])
        distances = distances_in(self.panel, period.span, strategy)[1][np.ix_(order, order)]
        return pd.DataFrame(1 - distances**2 / 2, period.tickers[order], period.tickers[order])

    @cached_property
    def members(self) -> pd.DataFrame:
        """period, ticker, cluster, and sector if known. Cluster 0 marks a stock that is alone."""
        table = pd.concat(self.numbers, names=["period", "ticker"]).reset_index(name="cluster")
        sectors = self.panel.sectors
        return table if sectors is None else table.assign(sector=table["ticker"].map(sectors))

    @cached_property
    def moves(self) -> pd.DataFrame:
        """Changes from the period before: period, ticker, kind (moved, entered, left), from, to."""
        return self._changes(tracking.moves)

    @cached_property
    def events(self) -> pd.DataFrame:
        """Clusters that appeared or vanished: period, cluster, event, size, members."""
        return self._changes(tracking.events)

    @cached_property
    def linkages(self) -> pd.DataFrame:
        """By period and linkage: stocks `alone`, the `largest` cluster's share, and `backsteps`.

        `stability`, `agreement` and `sector_agreement` are adjusted Rand indices with the period
        before, the chosen linkage and the sectors.
        """
        rows, earlier = [], dict[str, pd.Series]()
        sectors = pd.Series(self.panel.sectors or {})
        for name, period in self.periods.items():
            cuts = {method: period.labels(method) for method in period.trees}
            for method, labels in cuts.items():
                sizes = np.bincount(labels)
                row = {
                    "period": name,
                    "linkage": method,
                    "alone": int((sizes == 1).sum()),
                    "largest": sizes.max() / len(labels),
                    "backsteps": int(backsteps(period.trees[method]).sum()),
                    "stability": agreement(labels, earlier[method]) if earlier else np.nan,
                    "agreement": agreement(labels, cuts[self.strategy.linkage]),
                }
                if self.panel.sectors is not None:
                    row["sector_agreement"] = agreement(labels, sectors)
                rows.append(row)
            earlier = cuts
        return pd.DataFrame(rows)

    @cached_property
    def overview(self) -> pd.DataFrame:
        """By period: counts of stocks, clusters and moves, and the chosen row of `linkages`."""
        names = pd.Index(list(self.periods), name="period")
        sizes = [(p.span.returns, len(p.tickers), p.clusters) for p in self.periods.values()]
        table = pd.DataFrame(sizes, names, ["returns", "stocks", "clusters"])
        for word, changes, column in (
            ("moved", self.moves, "kind"),
            ("appeared", self.events, "event"),
            ("vanished", self.events, "event"),
        ):
            counts = changes["period"][changes[column] == word].value_counts()
            table[word] = counts.reindex(names[1:], fill_value=0).astype(float)
        own = self.linkages[self.linkages["linkage"] == self.strategy.linkage]
        return table.join(own.set_index("period").drop(columns=["linkage", "agreement"]))

    @cached_property
    def merges(self) -> pd.DataFrame:
        """Each tree in merge order. A side is a ticker, or `#` and the step that made it."""
        parts = {
            name: merges_table(period.trees[self.strategy.linkage], period.tickers)
            for name, period in self.periods.items()
        }
        return pd.concat(parts, names=["period", "step"]).reset_index()

    @cached_property
    def findings(self) -> list[str]:
        """What the tables show, in sentences."""
        means = self.linkages.groupby("linkage", sort=False).mean(numeric_only=True)

        def by_linkage(column: str, form: str) -> str:
            return ", ".join(f"{name} {value:{form}}" for name, value in means[column].items())

        stepping = int((self.overview["backsteps"] > 0).sum())
        lines = [
            f"The largest cluster's mean share of the stocks: {by_linkage('largest', '.0%')}.",
            f"Trees with a backstep: {stepping} of {len(self.periods)}.",
        ]
        if means["stability"].notna().all():
            lines.append(
                "Mean agreement with the period before (adjusted Rand index: 1 is the same "
                f"clusters, 0 is chance): {by_linkage('stability', '.2f')}."
            )
        if "sector_agreement" in means and means["sector_agreement"].notna().all():
            lines.append(f"Mean agreement with sectors: {by_linkage('sector_agreement', '.2f')}.")
        return lines + self._lasting()

    @property
    def remarks(self) -> list[str]:
        """Sentences on the data that were left out or are suspect."""
        lines = digest([note for note in self.panel.notes if note.kind != "market_move"])
        if self.skipped:
            lines.append(f"Left out for too few rows or stocks: {listed(self.skipped)}.")
        if (usual := self.overview["returns"].median()) < NOISY_BELOW:
            lines.append(f"A period has about {usual:.0f} returns, so its correlations are noisy.")
        sectors, tickers = self.panel.sectors, self.members["ticker"].unique()
        if never := self.panel.tickers.difference(tickers).tolist():
            lines.append(f"Not eligible in any period: {listed(never)}.")
        if sectors is not None and (unknown := [t for t in tickers if t not in sectors]):
            lines.append(f"Without a sector, and not scored against sectors: {listed(unknown)}.")
        return lines

    def _changes(self, between: Callable[[pd.Series, pd.Series], pd.DataFrame]) -> pd.DataFrame:
        first = next(iter(self.numbers.values()))
        parts = {name: between(a, b) for (_, a), (name, b) in pairwise(self.numbers.items())}
        table = pd.concat(parts or {"": between(first, first)}, names=["period"])
        return table.reset_index("period").reset_index(drop=True)

    def _lasting(self) -> list[str]:
        """The groups that shared a cluster in every period."""
        if len(self.numbers) < 2:
            return []
        paths = pd.DataFrame(self.numbers).replace(ALONE, np.nan).dropna()
        groups = [group.index for _, group in paths.groupby(list(paths))]
        lasting = sorted((list(g) for g in groups if len(g) > 1), key=len, reverse=True)
        named = "; ".join(listed(group) for group in lasting[:5]) or "no two stocks"
        more = f"; and {len(lasting) - 5} more groups" * (len(lasting) > 5)
        return [f"Together in every period: {named}{more}."]
