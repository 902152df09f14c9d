"""Opening earlier live runs: a journal's days and settings, or one folder."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from portclust.api.load import load
from portclust.api.migrations import upgrade
from portclust.errors import OutputError, SettingsError
from portclust.files.price_files import PriceFiles
from portclust.files.stored import open_folder
from portclust.live.journal import Journal, checked_stored, stored_settings
from portclust.live.previous import PreviousRun
from portclust.live.snapshot import Snapshot
from portclust.settings.account import Account
from portclust.settings.strategy import Strategy


def load_previous(folder: Any) -> PreviousRun | None:
    """The run in a folder of `portclust weights`, of any format version."""
    if folder is None:
        return None
    if not isinstance(folder, str | PathLike):
        raise SettingsError("previous must be the result of next_weights, or its folder.")
    if Journal(folder).days:
        raise SettingsError(f"{folder} is a journal. Give it as journal (--journal).")
    return _run_in(folder)


def _run_in(folder: str | PathLike[str]) -> PreviousRun:
    stored = load(folder)
    if stored.run.get("kind") != "weights":
        raise OutputError(f"{folder} holds no result of portclust weights.")
    return PreviousRun.stored(stored.run, stored.tables)


def journal_day(journal: Journal, date: str) -> PreviousRun:
    """The orders are not read, so the user may have edited them for the broker."""
    return PreviousRun.stored(*upgrade(*open_folder(journal.folder / date, ("holdings", "market"))))


def previous_day(
    journal: Journal, date: str, given: PreviousRun | None
) -> tuple[PreviousRun | None, Snapshot | None]:
    """The run before `date`, and the snapshot of any that the journal has for that date itself."""
    days = journal.days
    if days and days[-1] > date:
        raise SettingsError(
            f"The journal runs to {days[-1]}, which is after the trade date, {date}. Bring the "
            f"prices up to date. To undo that day, move its folder out of {journal.shown}."
        )
    same = journal_day(journal, date) if date in days else None
    if earlier := [day for day in days if day < date]:
        if given:
            raise SettingsError(
                f"The journal has the last run, of {earlier[-1]}. Leave out previous."
            )
        given = journal_day(journal, earlier[-1])
    elif not given and (
        first := (same and same.record["journal"]["previous"]) or journal.founding_run
    ):
        given = _run_in(first)
    return given, same.snapshot if same else None


def with_stored_settings(
    record: Mapping[str, Any] | None, prices: Any, strategy: Strategy | None, account: Account
) -> tuple[Any, Strategy | None, Account]:
    """The prices, the strategy and the account, with a run's in place of what is not given."""
    kept_strategy, kept_account = stored_settings(record)
    if prices is None and record and (files := record.get("journal", {}).get("prices")):
        prices = PriceFiles(*files)
    if strategy is None and record:
        strategy = Strategy(**checked_stored(kept_strategy, "Give the strategy again."))
    kept_account = {name: kept_account[name] for name in kept_account.keys() - account.given()}
    return prices, strategy, account.replace(**checked_stored(kept_account, "Give it again."))
