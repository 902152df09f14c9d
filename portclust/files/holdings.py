"""A list of holdings or a broker's export, as a statement of the account."""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from portclust.files.balances import cash_outside, mention_of_cash, statement_date
from portclust.files.reader.records import open_records
from portclust.files.reader.table import listed
from portclust.files.statements import position_rows
from portclust.files.symbols import Securities, identified
from portclust.settings.reading import FileOptions


@dataclass(frozen=True)
class Statement:
    """What a broker says that an account holds. A number that it does not state is NaN."""

    positions: pd.DataFrame
    """The holdings that have prices, by ticker: the broker's `symbol`, `shares` (negative if
    short), `price`, `value`, and `currency` ("" if it is not stated)."""
    others: pd.DataFrame
    """The holdings that have no prices, by symbol, in the same columns. `resembles` is a ticker
    that is spelled much alike, or ""."""
    cash: dict[str, float]
    """The balance in each currency, under "" where none is named. Empty if no cash is stated."""
    date: dt.date | None
    """The day that the file says it is of."""
    notes: list[str]
    """What was taken for what, in sentences."""
    in_pence: bool = False
    """Whether it says that its prices are in pence or cents."""
    unread_cash: str = ""
    """Where no cash was found, a label in the file that may state some."""

    @property
    def shares(self) -> dict[str, float]:
        """Of every holding, with or without prices."""
        return {**self.positions["shares"].to_dict(), **self.others["shares"].to_dict()}

    @property
    def share_values(self) -> dict[str, float]:
        """What the broker takes a share of each holding without prices to be worth, if it says."""
        if self.others.empty:
            return {}
        values = (self.others["value"] / self.others["shares"]).fillna(self.others["price"])
        return dict(values.dropna().to_dict())


def read_holdings(source: Any, known: Securities | Sequence[str], **options: Any) -> Statement:
    """Read a file, a DataFrame, or shares by ticker. Lots and accounts add up.

    `known` is the tickers of the prices. With their quotes and currencies too, a symbol that the
    broker spells otherwise is recognised, and one symbol in two currencies is told apart.
    """
    known = known if isinstance(known, Securities) else Securities(list(known))
    if isinstance(source, Mapping | pd.Series) and (plain := _plain(source, known)):
        return plain
    table = open_records(source, "shares", FileOptions(**options))
    rows, lines = position_rows(table, known)
    money = rows[rows["kind"] == "cash"]
    funds = money[money["is_fund"]]
    # A money market fund is a position, so a balance that is stated apart does not include it.
    stocks = rows[rows["kind"] == "stock"]
    held_in = set(stocks["currency"])
    cash = cash_outside(table, lines, held_in) if len(funds) == len(money) else {}
    for currency, amount in money.groupby("currency")["value"].sum().items():
        cash[str(currency)] = cash.get(str(currency), 0.0) + float(amount)

    held = identified(table, _summed(stocks), known)
    positions, others = held[held["ticker"] != ""], held[held["ticker"] == ""]
    if len(others) > 1 and not len(positions) and not others["resembles"].any():
        column = f" Or are they in another column? {table.how_to_name('ticker')}"
        raise table.error(
            f"there are no prices for {listed(others['symbol'].tolist(), 6)}. Spell the tickers as "
            f"the prices do ({listed(list(known.tickers), 6)}), or give each stock's broker_symbol "
            f"in the listings.{column if table.file else ''}"
        )
    guessed = positions[positions["guessed"]]
    respelled = [f"{row.symbol} is {row.ticker}" for row in guessed.itertuples()]
    notes = [f"By its price or currency, the broker's {listed(respelled, 4)}."] if respelled else []
    if len(funds):
        named = [name if name.strip("- ") else "a fund" for name in funds["name"].unique()]
        notes.append(f"Counted as cash, at 1.00 a share: {listed(named)}.")
    ambiguous = others["symbol"].duplicated(keep=False) | others["symbol"].isin(known.tickers)
    names = others["symbol"].mask(ambiguous, others["symbol"] + ":" + others["currency"])
    return Statement(
        positions=_summed(positions, ["ticker"]).set_index("ticker"),
        others=others.set_axis(names.rename(None)).drop(columns=["ticker", "guessed"]),
        cash=cash,
        date=statement_date(table, rows["line"].to_numpy(), known.date),
        notes=notes,
        in_pence=bool(stocks["in_pence"].any()),
        unread_cash="" if cash else mention_of_cash(table, lines),
    )


def _plain(shares: Any, known: Securities) -> Statement | None:
    """The short way, for numbers by ticker that need no reading."""
    tickers, held = set(known.tickers), dict(shares.items())
    is_number = (isinstance(count, Real) and math.isfinite(count) for count in held.values())
    if len(held) < len(shares) or not (held.keys() <= tickers and all(is_number)):
        return None
    names = pd.Index(sorted(name for name in held if held[name]), str, name="ticker")
    counts = np.array([held[name] for name in names], float)
    columns = {"symbol": names, "currency": "", "price": np.nan, "shares": counts, "value": np.nan}
    positions = pd.DataFrame(columns, names)
    return Statement(positions, positions[:0].assign(resembles=""), {}, None, [])


def _summed(rows: pd.DataFrame, by: Sequence[str] = ("symbol", "currency")) -> pd.DataFrame:
    """One row for each holding, without those whose shares add up to nothing."""
    groups = rows.groupby(list(by))
    summed = groups[[name for name in ("symbol", "currency", "price") if name not in by]].first()
    summed["shares"] = groups["shares"].sum()
    summed["value"] = groups["value"].sum().where(groups["value"].count() == groups.size())
    return summed[summed["shares"] != 0].reset_index()
