"""The last run, as the next one needs it, and whether the two belong together."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.text import listed
from portclust.decision.state import State
from portclust.files.holdings import Statement
from portclust.live.breaks import Break
from portclust.live.last_prices import FEWEST_LACKING, LACKING
from portclust.live.memory import Memory
from portclust.live.positions import is_split, price_row
from portclust.live.snapshot import Snapshot
from portclust.live.valuation import Valuation, split_of
from portclust.market.panel import Panel
from portclust.settings.account import Account
from portclust.settings.files import plain
from portclust.settings.groups import NOT_FOR_ORDERS
from portclust.settings.kinds import Mark, holds
from portclust.settings.strategy import Strategy

FOREIGN = 0.1  # A run that lacked the stocks of more of the equity is not this account's.
FOLLOWS, ASTRAY = 1.2, 1.4  # factors between a position and its target: like it, and unlike it
SMALL = 0.02  # A smaller target may have been too small to buy.


class PreviousRun(NamedTuple):
    """The last live run: its settings, the strategy's state, and the account's snapshot."""

    record: Mapping[str, Any]
    """As run.json holds it."""
    memory: Memory
    snapshot: Snapshot | None
    """None if that run was given no holdings."""

    @classmethod
    def stored(cls, record: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> "PreviousRun":
        """From the content of a folder's run.json, and its tables."""
        market = tables["market"]["level"] if "market" in tables else None
        snapshot = None
        if "snapshot" in record:
            snapshot = Snapshot.stored(record["snapshot"], tables["holdings"])
        return cls(record, Memory(record["state"], market), snapshot)

    def renamed(self, panel: Panel, statement: Statement) -> tuple["PreviousRun", list[str]]:
        """With the new name of each stock that both the prices and the broker have renamed.

        The new ticker must have had the old one's last price, and have taken over its shares.
        """
        if not self.snapshot:
            return self, []
        then, shares = self.snapshot.positions, statement.positions["shares"]
        eve = max(0, price_row(panel, self.snapshot))
        still_priced = then.index.isin(panel.tickers[panel.priced[-2]])
        if still_priced.all():
            return self, []
        arrived, names = shares.drop(then.index, errors="ignore"), {}
        quotes = panel.local_closes[eve, panel.tickers.get_indexer(arrived.index)]
        for old, row in then[~still_priced & ~then.index.isin(statement.shares)].iterrows():
            factors = row["price"] / quotes
            lower, upper = sorted([row["held"], row["held"] + row["ordered"]])
            alike = (factors > 0) & ~is_split(factors)
            if len(successors := arrived.index[alike & arrived.between(lower, upper)]) == 1:
                names[str(old)] = successors[0]
        if not names or len(set(names.values())) < len(names):
            return self, []
        snapshot = self.snapshot._replace(positions=then.rename(index=names))
        notes = [
            f"{old} is now {new}, at the broker and in the prices." for old, new in names.items()
        ]
        return PreviousRun(self.record, self.memory.renamed(names), snapshot), notes


def changed_settings(
    record: Mapping[str, Any], strategy: Strategy, account: Account
) -> list[Break]:
    """The settings that affect orders and differ from a run's. A table may move or be renewed."""
    breaks = []
    for part, settings in (("strategy", strategy), ("account", account)):
        fields = type(settings).model_fields
        for name, value in plain(dict(settings)).items():
            then = record[part].get(name, plain(fields[name].default))
            if name in (*NOT_FOR_ORDERS, "end"):
                continue
            if not _same(then, value, is_table=holds(fields[name], Mark.FILE)):
                breaks.append(changed_setting(record, name, then, value))
    return breaks


def changed_setting(record: Mapping[str, Any], name: str, then: Any, now: Any) -> Break:
    return Break(
        name, f"It was {_shown(then)} on {record['trade_date']}, and is {_shown(now)} now."
    )


def _same(then: Any, now: Any, is_table: bool) -> bool:
    """Whether two plain values of a setting agree. Any table agrees with any other."""
    if isinstance(then, dict) and isinstance(now, dict):
        return then.keys() == now.keys() and all(_same(then[k], now[k], is_table) for k in now)
    if is_table and all(v and isinstance(v, str | dict | list | bool) for v in (then, now)):
        return True
    if isinstance(then, list) and isinstance(now, list):
        return set(map(str, then)) == set(map(str, now))
    return bool(then == now)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name}={item}" for name, item in value.items()]
    if isinstance(value, list):
        return listed(value) or "empty"
    return "not set" if value is None else str(value)


def universe_breaks(panel: Panel, last: Snapshot) -> Iterator[Break]:
    """The prices have many more or fewer stocks for the last run's day than they had then."""
    if last.universe is None or (eve := price_row(panel, last)) < panel.trading_rows:
        return
    count = int(panel.trading(eve).sum())
    if abs(count - last.universe) >= max(FEWEST_LACKING, LACKING * last.universe):
        text = f"The prices had {last.universe:,} stocks on {last.price_date}, and now have"
        yield Break("universe", f"{text} {count:,} for that day. It may be another file.")


def off_target_breaks(panel: Panel, now: Valuation, state: State, date: str) -> Iterator[Break]:
    """For a last run that kept no holdings: the few positions that are far from its targets.

    An account that never followed them has none.
    """
    stocks, weights = state.drifted(panel, len(panel.dates) - 2)
    stocks, weights = stocks[np.abs(weights) > SMALL], weights[np.abs(weights) > SMALL]
    sizes = now.values[stocks] / weights
    if not (len(sizes) and (usual := np.median(sizes)) > 0):
        return
    factors = np.maximum(sizes / usual, usual / sizes.clip(1e-9))
    if (factors < FOLLOWS).mean() < 0.6:
        return
    for stock, size in zip(stocks[factors > ASTRAY], sizes[factors > ASTRAY] / usual, strict=True):
        if not size:
            text = f"It was a target on {date}. Its line may be missing from the export."
        else:
            split = size > 0 and split_of(size)
            cause = f"a {split} split that only one file has" if split else "a trade of your own"
            text = f"It is worth {size:.2g} times its target of {date}. That may be {cause}."
        yield Break(panel.tickers[stock], text)


def previous_run_breaks(
    panel: Panel, now: Valuation, last: PreviousRun, missed: list[str]
) -> Iterator[Break]:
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
