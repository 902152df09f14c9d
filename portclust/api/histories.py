"""Describing a universe's clusters or an index's regimes, and storing the result."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

from portclust.files.output import write_folder
from portclust.market.panel import Panel
from portclust.results.provenance import describe_data, versions
from portclust.settings.account import Account
from portclust.settings.analysis import ClusterOptions, RegimeOptions
from portclust.settings.files import plain
from portclust.settings.strategy import Strategy
from portclust.studies.histories.clusters import Clusters
from portclust.studies.histories.regimes import Weeks
from portclust.trading.runner import Progress, silent


class _Stored(ABC):
    KIND: ClassVar[str]
    TABLES: ClassVar[tuple[str, ...]]
    panel: Panel
    strategy: Strategy
    account: Account
    options: Any
    description: Any
    findings: Any
    remarks: Any

    def __repr__(self) -> str:
        return "\n".join([self.description, *self.findings])

    @property
    def provenance(self) -> dict[str, Any]:
        """The settings, a hash of the data, and the versions of the libraries."""
        settings = plain(self.options.used(self.strategy, self.account))
        return {"settings": settings, "data": describe_data(self.panel), "versions": versions()}

    @abstractmethod
    def report(self) -> str:
        """The report, as one HTML page that needs no network."""

    def save(
        self, folder: str | PathLike[str], *, report: bool = True, force: bool = False
    ) -> Path:
        """Write the tables, run.json and report.html: all of them, or nothing."""
        manifest = self.provenance | {"findings": self.findings, "notes": self.remarks}
        tables = {name: getattr(self, name) for name in self.TABLES}
        page = self.report if report else None
        return write_folder(folder, force, self.KIND, manifest, tables, page)


class ClusterHistory(Clusters, _Stored):
    """What `cluster_history` returns."""

    KIND = "clusters"

    def report(self) -> str:
        from portclust.report.clusters import clusters_page

        return clusters_page(self, self.provenance)


class RegimeHistory(Weeks, _Stored):
    """What `regime_history` returns."""

    KIND = "regimes"

    def report(self) -> str:
        from portclust.report.regimes import regimes_page

        return regimes_page(self, self.provenance)


def cluster_history(
    prices: Any, strategy: Strategy | None = None, *, progress: Progress = silent, **options: Any
) -> ClusterHistory:
    """Cluster each period on its own closes, and follow the clusters from period to period.

    `prices` is anything that `read_prices` takes. The options are `period`, `detail`, `distance`,
    `linkage`, `clusters`, `start`, `end`, `membership` and `sectors`. They override `strategy`.
    """
    return ClusterHistory(prices, *ClusterOptions.split(strategy, options), progress)


def regime_history(
    prices: Any, strategy: Strategy | None = None, *, progress: Progress = silent, **options: Any
) -> RegimeHistory:
    """Label the weeks of one index, or of a universe's mean, walking forward and in hindsight.

    The options are `regime_weeks`, `regime_features`, `jump_penalty`, `random_starts`, `seed`,
    `start`, `end` and `membership`. They override `strategy`.
    """
    return RegimeHistory(prices, *RegimeOptions.split(strategy, options), progress)
