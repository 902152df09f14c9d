"""The old names of the ledger, until their last users have moved to `ledger` and `records`."""

from typing import Any

from portclust.trading.ledger import Ledger
from portclust.trading.records import AFTER_HALT, DELISTED, REASONS

__all__ = ["AFTER_HALT", "DELISTED", "REASONS", "equity_of", "open_book", "trade"]


def open_book(*arguments: Any) -> tuple[Ledger, None]:
    return Ledger(*arguments), None


def trade(ledger: Ledger, _: None, __: Any, targets: Any, last: int) -> None:
    ledger.advance(targets, last)


def equity_of(ledger: Ledger, _: None) -> float:
    return ledger.equity
