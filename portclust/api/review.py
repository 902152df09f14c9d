"""How a live account did against its model, and why."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from portclust._util.progress import Progress, silent
from portclust.api.journals import journal_day, with_stored_settings
from portclust.errors import DataError, SettingsError
from portclust.files.output import write_folder
from portclust.live.attribution import attribution_periods, linked_attribution
from portclust.live.journal import Journal
from portclust.live.review import caveats_of, findings_of, model_of, summary_of
from portclust.settings.account import Account
from portclust.settings.keywords import AccountKeywords
from portclust.settings.signatures import takes_settings
from portclust.settings.strategy import Strategy, checked_account, checked_strategy


@dataclass
class Review:
    """What `review` returns. Returns are fractions, and money is in the account's currency."""

    summary: pd.DataFrame
    """For the account and the model: total_return (time-weighted), cagr (the same a year), irr
    (money-weighted, a year), and final_equity, the model's with the same flows."""
    attribution: pd.Series
    """The parts of `gap`, which add up to it: cash and rounding, missed or unfilled, own trades,
    and prices and costs."""
    periods: pd.DataFrame = field(repr=False)
    """By trade day: the account's equity, the flow in it, the returns of the account and the model
    since the trade day before, and the four parts of their difference."""
    description: str
    """The dates and the number of trade days."""
    findings: list[str]
    """The answer, in sentences."""
    caveats: list[str]
    """What limits the comparison."""

    @property
    def gap(self) -> float:
        """The account's time-weighted return less the model's, over the whole journal."""
        total = self.summary["total_return"]
        return float(total["account"] - total["model"])

    def report(self) -> str:
        """One page of HTML, which needs no network."""
        from portclust.report.review import review_page

        return review_page(self._record, self._tables)

    def save(
        self, folder: str | PathLike[str], *, force: bool = False, report: bool = True
    ) -> Path:
        """Write summary.csv, attribution.csv, periods.csv, run.json and report.html."""
        page = self.report if report else None
        return write_folder(folder, force, "review", self._record, self._tables, page)

    def __repr__(self) -> str:
        parts = self.attribution.round(4).to_string(header=False)
        return "\n".join([self.description, *self.findings, parts, *self.caveats])

    def _repr_html_(self) -> str:
        from portclust.report.review import review_html

        return review_html(self._record, self._tables)

    @property
    def _record(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("description", "findings", "caveats")}

    @property
    def _tables(self) -> dict[str, pd.DataFrame]:
        attribution = self.attribution.to_frame()
        return {"summary": self.summary, "attribution": attribution, "periods": self.periods}


@takes_settings(Account)
def review(
    journal: str | PathLike[str],
    prices: Any = None,
    strategy: Strategy | None = None,
    *,
    account: Account | None = None,
    progress: Progress = silent,
    **settings: Unpack[AccountKeywords],
) -> Review:
    """Set a journal's account beside the backtest from its first day, and explain the gap.

    It runs from the first trade day's close to the last holdings that the journal was given.

    Parameters
    ----------
    journal
        The folder that `next_weights` has kept.
    prices
        Anything that `read_prices` takes, adjusted for splits and dividends. By default the
        journal's files.
    strategy
        The model. By default the journal's latest strategy.
    account
        The settings below as one object. A keyword overrides it, and both override the journal's.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    Review
        The returns, the parts of the gap, and the report.

    Examples
    --------
    >>> prices = pc.sample_prices()
    >>> may = pc.next_weights(prices, trade_date="2022-05-02", cash=100_000, journal="mine")
    >>> held = {"holdings": may.orders["target"], "cash": may.cash_after}
    >>> june = pc.next_weights(prices, trade_date="2022-06-01", journal="mine", **held)
    >>> parts = pc.review("mine", prices).attribution
    """
    book = Journal(journal)
    if len(book.days) < 2:
        found = "has only one trade day so far" if book.days else "is no journal"
        raise DataError(f"{journal} {found}. A review needs two runs of weights with --journal.")
    days = [journal_day(book, date) for date in book.days]
    account = checked_account(account, settings)
    prices, strategy, account = with_stored_settings(days[-1].record, prices, strategy, account)
    if prices is None:
        raise SettingsError("The journal's prices were not in files. Give the prices.")
    strategy, snapshots = checked_strategy(strategy), [d.snapshot for d in days if d.snapshot]
    model = model_of(prices, strategy, account, days, progress)
    periods = attribution_periods(model, snapshots)
    summary = summary_of(periods)
    attribution = linked_attribution(periods).iloc[-1].rename("return").rename_axis("part")
    first, last = periods.index[[0, -1]].date
    return Review(
        summary=summary,
        attribution=attribution,
        periods=periods.drop(columns="off_model"),
        description=f"{len(days)} runs, from {first} to {last}",
        findings=findings_of(summary, attribution, periods),
        caveats=caveats_of(periods, days, strategy, account),
    )
