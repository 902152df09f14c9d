"""The last run, as the next one needs it, and whether the two belong together."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.days import day_numbers
from portclust._util.text import listed
from portclust.files.holdings import Statement
from portclust.live.breaks import Break
from portclust.live.memory import Memory
from portclust.live.reconciliation import LEAST_ADJUSTMENT, MOST_ADJUSTMENT
from portclust.live.snapshot import Snapshot
from portclust.live.valuation import Valuation
from portclust.market.panel import Panel
from portclust.settings.account import Account
from portclust.settings.files import plain
from portclust.settings.groups import NOT_FOR_ORDERS
from portclust.settings.kinds import Mark, holds
from portclust.settings.strategy import Strategy

FOREIGN = (
    0.1  # With more of the equity in stocks that the last run lacked, it is not this account's.
)


class Previous(NamedTuple):
    record: Mapping[str, Any]
    """As run.json holds it."""
    memory: Memory
    snapshot: Snapshot | None
    """None if that run was given no holdings."""

    @classmethod
    def stored(cls, record: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> "Previous":
        market = tables["market"]["level"] if "market" in tables else None
        snapshot = None
        if "snapshot" in record:
            snapshot = Snapshot.stored(record["snapshot"], tables["holdings"])
        return cls(record, Memory(record["state"], market), snapshot)

    def renamed(self, panel: Panel, statement: Statement) -> tuple["Previous", list[str]]:
        """With the new name of each stock that both the prices and the broker have renamed.

        The new ticker must have had the old one's last price, and have taken over its shares.
        """
        if not self.snapshot:
            return self, []
        then, shares = self.snapshot.positions, statement.positions["shares"]
        eve = max(0, panel.days.searchsorted(day_numbers(self.snapshot.price_date), "right") - 1)
        still_priced = then.index.isin(panel.tickers[panel.priced[-2]])
        arrived, names = shares.drop(then.index, errors="ignore"), {}
        quotes = panel.local_closes[eve, panel.tickers.get_indexer(arrived.index)]
        for old, row in then[~still_priced & ~then.index.isin(statement.shares)].iterrows():
            factors = row["price"] / quotes
            lower, upper = sorted([row["held"], row["held"] + row["ordered"]])
            alike = (factors > LEAST_ADJUSTMENT) & (factors < MOST_ADJUSTMENT)
            if len(heirs := arrived.index[alike & arrived.between(lower, upper)]) == 1:
                names[str(old)] = heirs[0]
        if not names or len(set(names.values())) < len(names):
            return self, []
        snapshot = self.snapshot._replace(positions=then.rename(index=names))
        notes = [
            f"{old} is now {new}, at the broker and in the prices." for old, new in names.items()
        ]
        return Previous(self.record, self.memory.renamed(names), snapshot), notes


def changed_settings(
    record: Mapping[str, Any], strategy: Strategy, account: Account
) -> list[Break]:
    """The settings that affect orders and differ from a run's. A table may move or be renewed."""
    breaks = []
    for part, settings in (("strategy", strategy), ("account", account)):
        fields = type(settings).model_fields
        for name, value in plain(dict(settings)).items():
            then = record[part].get(name, plain(fields[name].default))
            is_table = holds(fields[name], Mark.FILE)
            if name not in (*NOT_FOR_ORDERS, "end") and _gist(then, is_table) != _gist(
                value, is_table
            ):
                text = (
                    f"It was {_shown(then)} on {record['trade_date']}, and is {_shown(value)} now."
                )
                breaks.append(Break(name, text))
    return breaks


def _gist(value: Any, is_table: bool) -> Any:
    """What must stay the same of a setting's plain value."""
    if isinstance(value, dict):
        return {name: _gist(item, is_table) for name, item in value.items()}
    if isinstance(value, list):
        return bool(value) if is_table else sorted(map(str, value))
    if is_table and (isinstance(value, str) or value is True):
        return "a table"
    return value


def _shown(value: Any) -> str:
    return (
        listed(value) or "empty"
        if isinstance(value, list)
        else str(value).replace("None", "not set")
    )


def mismatch(panel: Panel, now: Valuation, last: Previous, missed: list[str]) -> Iterator[Break]:
    """Signs that `last` is of another universe or, if it kept no holdings, of another account."""
    date, known = last.record["trade_date"], last.memory.tickers
    lost = sorted(known.difference(panel.tickers))
    strangers = np.abs(now.values) * ~panel.tickers.isin(known)
    if len(lost) > max(1, len(known) / 4):
        text = f"The run of {date} held {listed(lost, 6)}, which have no prices now."
        yield Break("previous", f"{text} It may be of another universe.")
    elif last.snapshot is None and strangers.sum() > FOREIGN * now.equity:
        text = f"{strangers.sum() / now.equity:.0%} of the account is in stocks that the run of "
        text += f"{date} did not hold: {listed(panel.tickers[strangers > 0].tolist(), 6)}."
        yield Break("previous", f"{text} It may not be this account's last run.")
    elif last.snapshot is None and len(missed) > 1:
        text = f"The run of {date} is {len(missed)} rebalances old, so it may not be the last."
        yield Break("previous", text)
