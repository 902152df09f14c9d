"""Each stock's currency, exchange, lot and groups: from `listings`, the settings and its ticker."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats
from portclust.errors import SettingsError, suggest
from portclust.files.listings import FACTS, read_listings, rows_for
from portclust.files.lookups import read_sectors
from portclust.files.side_files import read_beside
from portclust.inputs.yahoo_symbols import (
    UNITED_STATES,
    could_be_american,
    usual_currency,
    venues_of,
)
from portclust.market.exchanges import calendar_names, calendar_of
from portclust.market.rates import currency_and_unit
from portclust.settings.market import MarketSettings


@dataclass(eq=False)
class Listings:
    """Arrays with an entry for each stock. Text is "" where it is unknown."""

    tickers: pd.Index
    quoted_in: np.ndarray
    """The currency of its quotes, or the minor unit, such as GBX for pence."""
    stated: Bools
    """Whether a file gave that currency, as opposed to a suffix or an exchange."""
    exchanges: np.ndarray
    broker_symbols: np.ndarray
    lot_sizes: Floats
    groups: dict[str, np.ndarray]
    table: pd.DataFrame
    """The user's `listings`, which may also have rows for indices."""

    @cached_property
    def venues(self) -> np.ndarray | None:
        """A label for the stocks that keep the same days, or None if nothing shows two kinds.

        It is the exchange's calendar. A stock without one goes with the others in its currency.
        """
        listed = list(zip(self.exchanges.tolist(), self.quoted_in.tolist(), strict=True))
        if len(set(listed)) < 2:
            return None
        homes = {code: calendar_of(name) for name, code in listed if code and calendar_of(name)}
        venues = [calendar_of(name) or homes.get(code) or code for name, code in listed]
        return np.array(venues) if len(set(venues) - {""}) > 1 else None


def listings_of(prices: pd.DataFrame, settings: MarketSettings) -> Listings:
    """`listings` comes first, then `exchange` and `lot_size`, then the tickers' suffixes."""
    reading, tickers = prices.attrs["portclust"], prices.columns
    names, table = tickers.tolist(), pd.DataFrame()
    if settings.listings is not None:
        table = read_beside(reading, read_listings, settings.listings, names)
    given = rows_for(table, names)

    def first_of(*choices: object) -> np.ndarray:
        """For each stock, the first of these that is not empty."""
        found = np.full(len(names), "")
        for choice in choices:
            found = np.where(found != "", found, np.asarray(choice, str))
        return found

    by_suffix, suffix_currency = np.array(venues_of(names)).T
    stated = first_of(given.get("currency", ""))
    exchanges = first_of(given.get("exchange", ""), _known_exchange(settings.exchange), by_suffix)
    usual = {name: _usual_currency(name) for name in np.unique(exchanges).tolist()}
    quoted_in = first_of(stated, suffix_currency, [usual[name] for name in exchanges.tolist()])
    if (by_suffix != "").any():  # In Yahoo's spelling, a ticker without a suffix is American.
        american = (suffix_currency == "") & np.isin(quoted_in, ("", UNITED_STATES.quoted_in))
        american &= np.array([could_be_american(ticker) for ticker in names])
        exchanges = first_of(exchanges, np.where(american, UNITED_STATES.exchange, ""))
        quoted_in = np.where(american, UNITED_STATES.quoted_in, quoted_in)

    groups = {name: labels for name, labels in given.items() if name not in FACTS}
    if settings.sectors is not None:
        for kind, labels in read_beside(reading, read_sectors, settings.sectors, tickers).items():
            groups[kind] = first_of([labels.get(t, "") for t in names], groups.get(kind, ""))
    groups["exchange"] = exchanges
    # What the price file says about its own numbers holds, since they may have been converted.
    in_prices = first_of([reading.get("currencies", {}).get(ticker, "") for ticker in names])
    codes = first_of(quoted_in, in_prices).tolist()
    groups["currency"] = np.array([currency_and_unit(code)[0] for code in codes])
    lots = first_of(given.get("lot_size", ""), settings.lot_size or 0)
    return Listings(
        tickers=tickers,
        quoted_in=first_of(in_prices, quoted_in),
        stated=first_of(in_prices, stated) != "",
        exchanges=exchanges,
        broker_symbols=first_of(given.get("broker_symbol", ""), names),
        lot_sizes=lots.astype(float),
        groups={name: labels for name, labels in groups.items() if (labels != "").any()},
        table=table,
    )


def _known_exchange(given: str | None) -> str:
    exchange = (given or "").strip().upper()
    if exchange and not (usual_currency(exchange) or calendar_of(exchange)):
        remedy = suggest(exchange, calendar_names(), "Give a MIC, such as XNYS, XLON or XTKS.")
        raise SettingsError(f"exchange cannot be '{given}': it has no calendar. {remedy}")
    return exchange


def _usual_currency(exchange: str) -> str:
    return usual_currency(exchange) or usual_currency(calendar_of(exchange) or "")
