"""Each stock's currency, exchange, lot and groups: from `listings`, the settings and its ticker."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats
from portclust._util.currencies import currency_and_unit
from portclust._util.text import listed
from portclust.errors import SettingsError, suggest
from portclust.files.listings import FACTS, read_listings, rows_for
from portclust.files.lookups import read_sectors
from portclust.files.side_files import read_beside
from portclust.inputs.yahoo_symbols import (
    UNITED_STATES,
    could_be_american,
    is_numbered,
    usual_currency,
    venues_of,
)
from portclust.market.exchanges import calendar_names, calendar_of
from portclust.market.notes import Note
from portclust.settings.market import MarketSettings


@dataclass(eq=False)
class Listings:
    """Each stock's currency, exchange, lot size and groups. Text is "" where it is unknown."""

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
    notes: list[Note]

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
    """The listings of the stocks in a table from `read_prices`.

    The setting `listings` comes first, then `exchange` and `lot_size`, then the tickers' suffixes.
    """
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

    by_suffix, suffix_currency = map(np.array, zip(*venues_of(names), strict=True))
    stated = first_of(given.get("currency", ""))
    named = first_of(given.get("exchange", ""))
    default = first_of(_known_exchange(settings.exchange))
    unknown = [name for name in np.unique(named).tolist() if name and not _is_known(name)]
    if len(set(by_suffix)) > 1:  # One exchange cannot be meant for all of these.
        default = first_of(by_suffix, default)
    exchanges = first_of(np.where(np.isin(named, unknown), "", named), default, by_suffix)
    usual = {name: _usual_currency(name) for name in np.unique(exchanges).tolist()}
    quoted_in = first_of(stated, suffix_currency, [usual[name] for name in exchanges.tolist()])
    notes = []
    if (by_suffix != "").any():  # In Yahoo's spelling, a ticker without a suffix is American.
        american = (suffix_currency == "") & np.isin(quoted_in, ("", UNITED_STATES.quoted_in))
        numbered = np.array([is_numbered(ticker) for ticker in names]) & (quoted_in == "")
        american &= np.array([could_be_american(ticker) for ticker in names]) | numbered
        if numbered.any():
            notes.append(
                f"Tickers without a suffix ({listed(tickers[numbered].tolist(), 3)}) are taken as "
                "American. If that is wrong, give their currency and exchange in listings."
            )
        exchanges = first_of(exchanges, np.where(american, UNITED_STATES.exchange, ""))
        quoted_in = np.where(american, UNITED_STATES.quoted_in, quoted_in)

    groups = {name: labels for name, labels in given.items() if name not in FACTS}
    if settings.sectors is not None:
        for kind, labels in read_beside(reading, read_sectors, settings.sectors, tickers).items():
            groups[kind] = first_of([labels.get(t, "") for t in names], groups.get(kind, ""))
    groups["exchange"] = first_of(named, exchanges)
    # What the price file says about its own numbers holds, since they may have been converted.
    in_prices = first_of([reading.get("currencies", {}).get(ticker, "") for ticker in names])
    codes = first_of(quoted_in, in_prices).tolist()
    groups["currency"] = np.array([currency_and_unit(code)[0] for code in codes])
    notes += [
        *_on_exchanges(named[(exchanges == "") & (named != "")]),
        *_on_minor_units(prices, stated, suffix_currency),
    ]
    lots = first_of(given.get("lot_size", ""), settings.lot_size or 0)
    return Listings(
        tickers=tickers,
        quoted_in=first_of(in_prices, quoted_in),
        stated=first_of(in_prices, stated) != "",
        exchanges=first_of(exchanges, named),
        broker_symbols=first_of(given.get("broker_symbol", ""), names),
        lot_sizes=lots.astype(float),
        groups={name: labels for name, labels in groups.items() if (labels != "").any()},
        table=table,
        notes=[Note("coverage", message) for message in notes],
    )


def _on_exchanges(unknown: np.ndarray) -> Iterator[str]:
    if len(unknown):
        yield (
            f"No calendar is known for {listed(np.unique(unknown).tolist(), 3)} in listings. Give "
            "each exchange as a MIC, such as XNYS, XLON or XTKS."
        )


def _on_minor_units(prices: pd.DataFrame, stated: np.ndarray, usual: np.ndarray) -> Iterator[str]:
    """Lists of stocks often say GBP for pence. Returns are then right, but no number of shares."""
    for code in np.unique(usual).tolist():
        currency, unit = currency_and_unit(code)
        if unit < 1 and (own := (usual == code) & (stated == currency)).any():
            last = prices.loc[:, own].ffill().iloc[-1]
            if last.median() * unit > 1:
                yield (
                    f"listings says that {listed(last.index.tolist(), 3)} are quoted in "
                    f"{currency}, but the prices look like {code}, which is {unit:g} {currency}. "
                    f"If so, write {code}, or shares, lots and traded value are wrong."
                )


def _is_known(exchange: str) -> bool:
    return bool(usual_currency(exchange) or calendar_of(exchange))


def _known_exchange(given: str | None) -> str:
    exchange = (given or "").strip().upper()
    if exchange and not _is_known(exchange):
        remedy = suggest(exchange, calendar_names(), "Give a MIC, such as XNYS, XLON or XTKS.")
        raise SettingsError(f"exchange cannot be '{given}': it has no calendar. {remedy}")
    return exchange


def _usual_currency(exchange: str) -> str:
    return usual_currency(exchange) or usual_currency(calendar_of(exchange) or "")
