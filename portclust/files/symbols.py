"""Which ticker of the prices a broker's symbol stands for."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats
from portclust._util.text import listed
from portclust.files.reader.table import Table
from portclust.files.reader.words import ticker_key

PRICE_TOLERANCE = 0.05  # how far a broker's price may be from the last close, as a share of it
NEAR = 0.015  # and how far, if the price is to prove that two spellings are one stock
UNITS = (1.0, 0.01, 100.0)  # either of two prices may be in pence or cents

_PREFIX, _SUFFIX = r"^[A-Z]{3,8}:(?=\w{2})", r"[.:@]([A-Z]{1,4}|[A-Z]{2}\.EQ(UITY)?)$"


class Securities(NamedTuple):
    """The stocks that have prices. Each array is in the order of the tickers."""

    tickers: Sequence[str]
    quotes: Floats | None = None
    """The last price, as the exchange quotes it."""
    currencies: Any = None
    """ISO codes, with "" for one that is not known."""
    broker_symbols: Any = None
    """Each stock's name at the broker."""
    date: dt.date | None = None
    """That of the quotes. It tells the day from the month in a statement's own date."""


def identified(table: Table, held: pd.DataFrame, known: Securities) -> pd.DataFrame:
    """`held` with each row's `ticker`, or else the one that it `resembles`; "" for none.

    A symbol that is spelled as a ticker is that ticker, unless its currency is another. One that is
    only spelled alike (BRKB for BRK-B, RY for RY.TO) must have the ticker's price or currency too,
    and is then marked as `guessed`.
    """
    pairs = _candidates(held, known)
    # Where nothing names the prices' currency, the holdings that are beyond doubt show it.
    unique = pairs["same"] & ~pairs["ticker"].duplicated(keep=False)
    witnesses = pairs[pairs["price_agrees"] if pairs["price_agrees"].any() else unique]
    if len(shown := set(witnesses["currency"]) - {""}) == 1:
        pairs["listed_in"] = pairs["listed_in"].replace("", shown.pop())
    stated = (pairs["currency"] != "") & (pairs["listed_in"] != "")
    pairs["currency_agrees"] = stated & (pairs["currency"] == pairs["listed_in"])
    foreign = stated & ~pairs["currency_agrees"]
    proven = pairs["price_agrees"] | (pairs["currency_agrees"] & pairs["only_lacks_suffix"])
    taken = pairs["ticker"].isin(pairs.loc[pairs["same"] & pairs["price_agrees"], "ticker"])
    # A few currencies are near parity, so there a price that agrees proves nothing.
    pairs["fits"] = ~foreign & (pairs["same"] | (proven & ~taken))

    pairs["proven"] = pairs["same"] & pairs["price_agrees"]
    evidence = ["fits", "proven", "price_agrees", "same", "currency_agrees"]
    ranked = pairs.sort_values(evidence, ascending=False, kind="stable")
    tied = ranked.duplicated(["row", *evidence], keep=False)
    best = ranked.assign(fits=ranked["fits"] & ~tied).drop_duplicates("row").set_index("row")
    found = best[best["fits"]]
    for ticker, claims in found[found["currency"] != ""].groupby("ticker")["currency"]:
        if claims.nunique() > 1:
            raise table.error(
                f"{ticker} is held in {listed(sorted(set(claims)))}, and nothing tells which has "
                "these prices. Give its currency in the listings."
            )
    return held.assign(
        ticker=found["ticker"].reindex(held.index, fill_value=""),
        resembles=best.loc[~best["fits"], "ticker"].reindex(held.index, fill_value=""),
        guessed=(~found["same"]).reindex(held.index, fill_value=False),
    )


def _candidates(held: pd.DataFrame, known: Securities) -> pd.DataFrame:
    """A row for each holding and each ticker that it may be."""
    tickers = list(known.tickers)
    at_broker = tickers if known.broker_symbols is None else list(known.broker_symbols)
    by_stem = defaultdict(set)
    for column, names in enumerate(zip(tickers, at_broker, strict=True)):
        for stem in {stem for name in set(names) for stem in _stems(name)}:
            by_stem[stem].add(column)

    pairs = []
    for row, holding in zip(held.index, held.to_dict("records"), strict=True):
        symbol, price = holding["symbol"], holding["price"]
        paid = price if price > 0 else holding["value"] / holding["shares"]
        columns = sorted({column for stem in _stems(symbol) for column in by_stem[stem]})
        spelled = {column: {tickers[column], at_broker[column]} for column in columns}
        same = [column for column in columns if symbol in spelled[column]]
        same = same or [c for c in columns if ticker_key(symbol) in map(ticker_key, spelled[c])]
        for column in columns:
            quote = np.nan if known.quotes is None else known.quotes[column]
            gap = min(abs(paid / quote / unit - 1) for unit in UNITS)
            agrees = gap <= (PRICE_TOLERANCE if column in same else NEAR)
            bare = _stems(symbol) < _stems(tickers[column]) and not price > 0
            listed_in = "" if known.currencies is None else known.currencies[column]
            if not _are_share_classes(symbol, tickers[column]) or column in same:
                facts = column in same, bare, agrees, holding["currency"], listed_in
                pairs.append((row, tickers[column], *facts))
    kinds: dict[str, type] = {"row": int, "ticker": str}
    kinds |= dict.fromkeys(("same", "only_lacks_suffix", "price_agrees"), bool)
    kinds |= {"currency": str, "listed_in": str}
    return pd.DataFrame(pairs, columns=list(kinds)).astype(kinds)


def _stems(symbol: str) -> set[str]:
    """Its letters and digits, with and without what may be the name of an exchange."""
    key = ticker_key(symbol)
    texts = (key, re.sub(f"{_PREFIX}|{_SUFFIX}", "", key), re.sub(_SUFFIX, "", key))
    return {re.sub(r"\W", "", ticker_key(text)) for text in texts}


def _are_share_classes(one: str, other: str) -> bool:
    """Whether both end in a class letter, and not the same: GOOG.A and GOOG.C trade alike."""
    ends = {ticker_key(symbol)[-2:] for symbol in (one, other)}
    return len(ends) == 2 and ends <= {".A", ".B", ".C", ".K"}
