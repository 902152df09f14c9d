"""Describing a universe's clusters or an index's regimes, and storing the result."""

from abc import ABC, abstractmethod
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Unpack

from portclust._util.progress import Progress, silent
from portclust.files.output import write_folder
from portclust.market.panel import Panel
from portclust.results.provenance import describe_data, versions
from portclust.settings.account import Account
from portclust.settings.analysis import ClusterOptions, RegimeOptions
from portclust.settings.files import plain
from portclust.settings.keywords import ClusterKeywords, RegimeKeywords
from portclust.settings.signatures import takes_settings
from portclust.settings.strategy import Strategy
from portclust.studies.histories.clusters import ClusterAnalysis
from portclust.studies.histories.regimes import RegimeAnalysis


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

    def _repr_html_(self) -> str:
        from portclust.report.notebook import source_html

        return source_html(self)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The settings, a hash of the data, and the versions of the libraries."""
        settings = plain(self.options.used(self.strategy, self.account))
        return {"settings": settings, "data": describe_data(self.panel), "versions": versions()}

    @property
    def record(self) -> dict[str, Any]:
        """The settings, findings and notes, as run.json holds them."""
        said = {"description": self.description, "findings": self.findings, "notes": self.remarks}
        return self.provenance | said

    @abstractmethod
    def report(self) -> str:
        """The report, as one HTML page that needs no network."""

    def save(
        self, folder: str | PathLike[str], *, report: bool = True, force: bool = False
    ) -> Path:
        """Write the tables, run.json and report.html: all of them, or nothing."""
        tables = {name: getattr(self, name) for name in self.TABLES}
        page = self.report if report else None
        return write_folder(folder, force, self.KIND, self.record, tables, page)


class ClusterHistory(ClusterAnalysis, _Stored):
    """What `cluster_history` returns."""

    KIND = "clusters"

    def report(self) -> str:
        from portclust.report.clusters import clusters_page

        return clusters_page(self)


class RegimeHistory(RegimeAnalysis, _Stored):
    """What `regime_history` returns."""

    KIND = "regimes"

    def report(self) -> str:
        from portclust.report.regimes import regimes_page

        return regimes_page(self)


@takes_settings(Account, ClusterOptions.OF_ACCOUNT)
@takes_settings(Strategy, ClusterOptions.OF_STRATEGY)
@takes_settings(ClusterOptions)
def cluster_history(
    prices: Any,
    strategy: Strategy | None = None,
    *,
    progress: Progress = silent,
    **options: Unpack[ClusterKeywords],
) -> ClusterHistory:
    """Cluster each period on its own closes, and follow the clusters from period to period.

    Parameters
    ----------
    prices
        Anything that `read_prices` takes.
    strategy
        It supplies the distance, the linkage and the number of clusters. A keyword overrides it.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    ClusterHistory
        Each period's trees and members, and the stocks that moved.

    Examples
    --------
    >>> moves = pc.cluster_history(pc.sample_prices(), start=2020).moves
    """
    return ClusterHistory(prices, *ClusterOptions.split(strategy, dict(options)), progress)


@takes_settings(Account, RegimeOptions.OF_ACCOUNT)
@takes_settings(Strategy, RegimeOptions.OF_STRATEGY)
@takes_settings(RegimeOptions)
def regime_history(
    prices: Any,
    strategy: Strategy | None = None,
    *,
    progress: Progress = silent,
    **options: Unpack[RegimeKeywords],
) -> RegimeHistory:
    """Label the weeks of one index, or of a universe's mean, walking forward and in hindsight.

    Parameters
    ----------
    prices
        Anything that `read_prices` takes.
    strategy
        It supplies the model of the regimes. A keyword overrides it.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    RegimeHistory
        Each week's labels, how long regimes last, and what followed them.

    Examples
    --------
    >>> weeks = pc.regime_history(pc.sample_prices(), start=2020).weeks
    """
    return RegimeHistory(prices, *RegimeOptions.split(strategy, dict(options)), progress)
