"""Opening a folder that portclust wrote."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from portclust.api.migrations import upgrade
from portclust.errors import DataError
from portclust.files.stored import open_folder

PROVENANCE = ("strategy", "other_strategies", "account", "settings", "grid", "data", "versions")


@dataclass(repr=False)
class Stored:
    """A saved result, as `load` returns it. Each table is an attribute: `stored.summary`.

    The functions of `plot` take it in place of the result that was saved.
    """

    run: dict[str, Any]
    """The content of run.json. An earlier format is completed with what today's would say."""
    tables: dict[str, pd.DataFrame]
    """Each table, by the name of its CSV file."""

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name in vars(self).get("tables", ()):
            return self.tables[name]
        raise AttributeError(f"The folder has no table '{name}'.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"{self.record['description']}\n{self._contents}"

    def _repr_html_(self) -> str:
        from portclust.report.diagnosis import diagnosis_html
        from portclust.report.notebook import source_html

        if self.run["kind"] == "diagnosis":
            return diagnosis_html(self)
        return source_html(self, self._contents)

    @cached_property
    def record(self) -> dict[str, Any]:
        """`run`, with a description of the prices if it has none of its own."""
        data = self.run.get("data")
        prices = "{tickers:,} series, {first_date} to {last_date}".format(**data) if data else ""
        return {"description": prices} | self.run

    @property
    def provenance(self) -> dict[str, Any]:
        """The settings, a hash of the data, and the versions of the libraries."""
        return {name: part for name, part in self.run.items() if name in PROVENANCE}

    def report(self, *, details: bool = False) -> str:
        """The report again, as HTML, without the figures that would need the prices.

        `details` adds the appendix to a backtest's.
        """
        from portclust.report.clusters import clusters_page
        from portclust.report.diagnosis import diagnosis_page
        from portclust.report.regimes import regimes_page
        from portclust.report.sweep import sweep_page

        kind = self.run["kind"]
        if not self.run.get("finished", True):
            raise DataError("The sweep is not finished. Run its command again to resume it.")
        if kind == "review":
            from portclust.report.review import review_page

            return review_page(self.run, self.tables)
        if kind == "backtest":
            return self._backtest_page(details)
        pages: dict[str, Callable[[Stored], str]] = {
            "sweep": sweep_page,
            "clusters": clusters_page,
            "regimes": regimes_page,
            "diagnosis": diagnosis_page,
        }
        if kind not in pages:
            raise DataError(f"A {kind} folder has no report. {self._contents}")
        return pages[kind](self)

    def _backtest_page(self, details: bool) -> str:
        from portclust.report.backtest import backtest_page
        from portclust.report.source import table_of
        from portclust.studies.skill import Skill

        skill = capacity = None
        if "random" in self.tables:
            skill = Skill(*(table_of(self, field.name) for field in fields(Skill)))
        if "capacity" in self.tables:
            capacity = self.capacity.copy()
            capacity.attrs["finding"] = self.run["capacity_finding"]
        return backtest_page(self, skill, capacity, details=details)

    @property
    def _contents(self) -> str:
        kind, version = self.run["kind"], self.run["format_version"]
        tables = ", ".join(self.tables) or "none yet"
        return f"A {kind} folder of format version {version}. Its tables: {tables}."


def load(folder: str | PathLike[str]) -> Stored:
    """Open the folder of a backtest, a sweep or any other command.

    A table that has been cut short or changed is refused. Other files may be edited or added.

    Parameters
    ----------
    folder
        Of any released format version.

    Returns
    -------
    Stored
        Each table as an attribute, run.json as `run`, and `report()`.

    Examples
    --------
    >>> folder = pc.backtest(pc.sample_prices(), start=2021).save("first", report=False)
    >>> summary = pc.load(folder).summary
    """
    return Stored(*upgrade(*open_folder(Path(folder).expanduser())))
