"""Exchange rates as the ECB, FRED and Yahoo publish them, or in a plain table of pairs."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.prices import read_prices
from portclust.files.reader.words import CURRENCIES, spaced
from portclust.settings.sources import is_file

Pair = tuple[str, str]  # base and quote: ("EUR", "USD") is the dollars that a euro costs

# FRED's DEXJPUS is JP's currency for one of US's.
_FRED = {
    "US": "USD", "EU": "EUR", "UK": "GBP", "JP": "JPY", "SZ": "CHF", "CA": "CAD", "AL": "AUD",
    "NZ": "NZD", "HK": "HKD", "CH": "CNY", "IN": "INR", "KO": "KRW", "TA": "TWD", "SI": "SGD",
    "MA": "MYR", "TH": "THB", "SL": "LKR", "MX": "MXN", "BZ": "BRL", "VZ": "VES", "SF": "ZAR",
    "SD": "SEK", "NO": "NOK", "DN": "DKK",
}  # fmt: skip
_PAIR = re.compile(r"(?:[A-Z]+:)?([A-Z]{3})[-/_. ]?([A-Z]{3})(?:[=_]X| CURNCY)?(?: \(.*\))?")
_ECB_SERIES = re.compile(r".*EXR\.D\.([A-Z]{3})\.([A-Z]{3})\.SP00\.A\)?")
# For decades, one of the first kind has cost several of the second.
_LARGE_UNITS = spaced("USD EUR GBP CHF CAD AUD NZD SGD")
_SMALL_UNITS = spaced("JPY HKD CNY INR KRW TWD SEK NOK DKK CZK HUF ISK THB IDR PHP CLP COP")


def read_rates(sources: Sequence[Any], **options: Any) -> dict[Pair, pd.Series]:
    """Each pair's rates by date, or NaN. Where sources share a pair and a date, the first wins."""
    found: dict[Pair, pd.Series] = {}
    for source in sources:
        name = str(source) if is_file(source) else "fx"
        for (base, quote), rates in _pairs(read_prices(source, **options), name):
            _require_direction(base, quote, rates, name)
            if (quote, base) in found:
                base, quote, rates = quote, base, 1 / rates
            earlier = found.get((base, quote))
            found[base, quote] = rates if earlier is None else earlier.combine_first(rates)
    return found


def _pairs(table: pd.DataFrame, name: str) -> Iterator[tuple[Pair, pd.Series]]:
    table.attrs = {}  # pandas would copy them for each column.
    pairs = {label: pair for label in table if (pair := pair_of(label.upper()))}
    codes = {label: label.upper() for label in table if re.fullmatch("[A-Za-z]{3}", label)}
    if set(codes.values()) & set(CURRENCIES):  # The ECB's layout: units per euro.
        ones = [code for label, code in codes.items() if _is_one(table[label])]
        base = ones[0] if ones else "EUR"
        if ones or base not in codes.values():
            pairs |= {label: (base, code) for label, code in codes.items() if code != base}
    if not pairs:
        raise DataError(
            f"{name}: the names {listed(table.columns.tolist(), 6)} do not say which rates "
            "these are. Name each column by its pair: EURUSD is the dollars that one euro costs. "
            "That can follow a file's name: FILE:EURUSD=COLUMN."
        )
    return ((pair, table[label]) for label, pair in pairs.items())


def _is_one(rates: pd.Series) -> bool:
    return not (abs(rates.to_numpy() - 1) > 0).any()


def pair_of(label: str) -> Pair | None:
    """The pair that a name in capitals stands for, if any."""
    if label[:3] == "DEX" and label[3:5] in _FRED and label[5:] in _FRED:
        return _FRED[label[5:]], _FRED[label[3:5]]
    if named := _PAIR.fullmatch(label):
        return named[1], named[2]
    if against_dollar := re.fullmatch("([A-Z]{3})=X", label):
        return "USD", against_dollar[1]
    if series := _ECB_SERIES.fullmatch(label):
        return series[2], series[1]
    return None


def _require_direction(base: str, quote: str, rates: pd.Series, name: str) -> None:
    too_low = base in _LARGE_UNITS and quote in _SMALL_UNITS and rates.max() < 1
    too_high = base in _SMALL_UNITS and quote in _LARGE_UNITS and rates.min() > 1
    if too_low or too_high:
        raise DataError(
            f"{name}: {rates.name} would say that 1 {base} costs {rates.median():.4g} {quote}, so "
            f"it is the other way round. Name each column by its pair: this one is {quote}{base}."
        )
