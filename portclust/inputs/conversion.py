"""Settling the account's currency, and refusing to add up currencies that have no rates."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.currencies import currency_and_unit
from portclust._util.days import day_numbers
from portclust._util.text import listed
from portclust.errors import DataError, SettingsError, suggest
from portclust.files.listings import rows_for
from portclust.files.rates import pair_of, read_rates
from portclust.files.side_files import read_beside
from portclust.inputs.listings import Listings
from portclust.inputs.yahoo_symbols import UNITED_STATES, could_be_american, index_currency
from portclust.market.calendar import frequency_at
from portclust.market.notes import Note
from portclust.market.rates import MAX_AGE, ExchangeRates
from portclust.settings.market import MarketSettings

REMEDIES = (
    "Give the account's currency and the exchange rates (--currency EUR --fx FILE), or say that "
    "the prices are already converted (--no-fx, or fx=False)."
)
# In most years, a unit of a higher rank has been worth more than one of a lower.
_USUAL_RANK = {"GBP": 4, "EUR": 3, "USD": 2, "CAD": 1, "AUD": 1, "NZD": 1, "SGD": 1}
RATE_JUMP = 1.3  # a factor from one row to the next; the franc's in January 2015 was 1.2
_NOT_TICKERS = {"MARKET", "INDEX", "PRICE", "CLOSE", "LEVEL", "VALUE", "BENCH", "LAST", "NAV"}


class Conversion:
    """Settles the account's currency, and converts stocks' quotes and indices into it."""

    currency: str | None
    """The account's, or None if nothing names it."""
    currencies: np.ndarray
    """For each stock, the currency of its prices, or "" if it is unknown."""
    units: Floats
    """For each stock, what 1 in its prices is in that currency."""

    def __init__(
        self, listings: Listings, settings: MarketSettings, reading: Mapping[str, Any]
    ) -> None:
        self._listings, self._settings = listings, settings
        self.notes: list[Note] = []
        sources = settings.fx if isinstance(settings.fx, tuple) else ()
        self.rates = ExchangeRates(read_beside(reading, read_rates, sources))
        codes = self._quote_codes().tolist()
        self.currencies, self.units = map(
            np.array, zip(*map(currency_and_unit, codes), strict=True)
        )
        found = np.unique(self.currencies).tolist()
        self.currency = settings.currency or (found[0] if len(found) == 1 else None) or None
        self._foreign = [currency for currency in found if currency != (self.currency or "")]
        if self._foreign:
            self._require_rates()

    def covered(self, table: pd.DataFrame) -> pd.DataFrame:
        """The prices without any rows before the run that lack a rate. The run itself may not."""
        if not self._foreign:
            return table
        days, priced = day_numbers(table.index), table.notna().to_numpy()
        start = int(table.index.searchsorted(str(self._settings.start or table.index[0])))
        first, window = 0, start - frequency_at(days, start).lookback
        for currency in self._foreign:
            rates = self.rates.on(currency, str(self.currency), days)
            needed = priced[:, self.currencies == currency].any(axis=1)
            (lacking,) = np.nonzero(needed & np.isnan(rates))
            has_begun = np.isfinite(rates).cumsum()[lacking] > 0
            in_run = lacking >= np.where(has_begun, window, start).clip(max=len(days) - 1)
            for row in lacking[in_run][:1].tolist():
                raise self._no_rate(currency, table.index, np.isnan(rates), row)
            first = max(first, int(lacking.max(initial=-1)) + 1)
            used = needed & ~np.isnan(rates)
            self._check_direction(currency, rates[used])
            used[: max(window, 0)] = False
            self._check_jumps(currency, rates[used], table.index[used])
        if first:
            day = f"{table.index[first]:%Y-%m-%d}"
            self._note(f"The exchange rates are complete from {day}. Earlier prices are not used.")
        return table.iloc[first:]

    def of_quotes(self, days: Ints) -> Floats | None:
        """Days by stocks: what to multiply a quote by. It is None if that is always 1."""
        if not self._foreign and (self.units == 1).all():
            return None
        found, of_stock = np.unique(self.currencies, return_inverse=True)
        rates = pd.DataFrame({c: self.rates.on(c, str(self.currency), days) for c in found})
        # A currency's rates may end after its last stock does.
        return np.asarray(rates.ffill().to_numpy().take(of_stock, axis=1) * self.units)

    def of_index(self, setting: str, levels: pd.Series) -> pd.Series:
        """An index in the account's currency, on those of its own dates that have a rate."""
        name = str(levels.name)
        stated = "".join(rows_for(self._listings.table, [name]).get("currency", []))
        code = stated or index_currency(name)
        if not code and (self._settings.fx or self._settings.fx is False):
            code = self._likeliest_currency(name)
            taken = code or "the account's currency"
            self._note(
                f"The {setting} {name} is taken to be in {taken}. If it is not, give it a row in "
                "listings, with its currency."
            )
        currency = currency_and_unit(code)[0]
        if not currency or not self.currency or currency == self.currency:
            return levels
        if not (stated or self._settings.fx):
            self._note(f"The {setting} {name} seems to be in {currency}, and was not converted.")
            return levels
        converted = levels * self.rates.on(currency, self.currency, day_numbers(levels.index))
        if converted.isna().all():
            raise DataError(
                f"The {setting} {name} is in {currency}, and fx has no rate from that to "
                f"{self.currency} on its dates. Give one with --fx."
            )
        return converted.dropna()

    def _likeliest_currency(self, index: str) -> str:
        """Dollars for a US ticker. Any other index is in the stocks' currency, if they have one."""
        is_ticker = index.isupper() and could_be_american(index) and index not in _NOT_TICKERS
        if is_ticker and self._settings.fx:
            return UNITED_STATES.quoted_in
        found = set(self.currencies.tolist())
        return found.pop() if len(found) == 1 else self.currency or ""

    def _quote_codes(self) -> np.ndarray:
        """The currency or minor unit that each stock's prices are in."""
        listings, settings = self._listings, self._settings
        codes, unknown = listings.quoted_in, listings.quoted_in == ""
        known = set(codes[~unknown].tolist())
        if settings.fx is False:
            return np.full(len(codes), settings.currency or "")
        if len(known) == 1 and not (settings.currency or settings.fx or listings.stated.any()):
            (only,) = known  # One market, so pence stay pence.
            return np.full(len(codes), only if currency_and_unit(only)[1] == 1 else "")
        if not unknown.any():
            return codes
        if not known and not settings.fx:
            if settings.currency:
                self._note(
                    f"The prices are taken to be in {settings.currency} already. If they are not, "
                    "give exchange rates (--fx); if they are, --no-fx says so."
                )
            return np.full(len(codes), settings.currency or "")
        strangers = listings.tickers[unknown].tolist()
        if known <= {"USD"} and (not settings.fx or all(map(could_be_american, strangers))):
            if settings.fx:
                self._note("Tickers without a suffix or a currency in listings are taken as USD.")
            return np.full(len(codes), "USD")
        if rates := [
            ticker for ticker in strangers if ticker.startswith("DEX") and pair_of(ticker)
        ]:
            raise DataError(
                f"{listed(rates)} came in as prices. Put --fx before each file of rates."
            )
        raise DataError(
            f"The currency of {listed(strangers, 6)} is unknown. Give it in listings (--listings "
            "FILE, with the columns ticker and currency), or say that the prices are already "
            "converted (--no-fx, or fx=False)."
        )

    def _require_rates(self) -> None:
        tickers = self._listings.tickers
        each = [
            f"{currency} ({listed(tickers[self.currencies == currency].tolist(), 2)})"
            for currency in self._foreign
        ]
        if not self._settings.fx:
            account = f" and the account is in {self.currency}," if self.currency else ""
            raise DataError(
                f"Prices are in {', '.join(each)},{account} but there are no exchange rates. "
                f"{REMEDIES}"
            )
        if not self.currency:
            raise SettingsError(
                f"Prices are in {', '.join(each)}. Say which currency the account is in, as in "
                "--currency EUR."
            )
        if self.currency not in self.rates.currencies:
            close = suggest(self.currency, self.rates.currencies, "Give rates that include it.")
            raise DataError(f"fx has no rate for {self.currency}, the account's currency. {close}")
        pairs = zip(self._foreign, each, strict=True)
        if lacking := [text for code, text in pairs if not self.rates.links(code, self.currency)]:
            raise DataError(
                f"fx has no rate from {', '.join(lacking)} to {self.currency}. It has rates for "
                f"{listed(self.rates.currencies, 45)}. Add the missing ones: --fx can be repeated."
            )

    def _check_direction(self, currency: str, rates: Floats) -> None:
        """Rates near 1 are credible either way up, so these only get a caveat."""
        own, account = _USUAL_RANK.get(currency), _USUAL_RANK.get(str(self.currency))
        if own and account and len(rates) and np.mean((own - account) * (rates - 1) < 0) > 2 / 3:
            self._note(
                f"By fx, 1 {currency} costs about {np.median(rates):.2f} {self.currency}, but it "
                f"has usually cost {'more' if own > account else 'less'} than 1. Check that no "
                "rate is the other way round: EURUSD is the dollars that one euro costs."
            )

    def _check_jumps(self, currency: str, rates: Floats, dates: pd.Index) -> None:
        """The rules on suspect prices read local prices, so they never see a wrong rate."""
        jumps = np.abs(np.diff(np.log(rates))) > np.log(RATE_JUMP)
        for row in np.flatnonzero(jumps)[:1] + 1:
            self._note(
                f"By fx, 1 {currency} goes from {rates[row - 1]:.4g} to {rates[row]:.4g} "
                f"{self.currency} on {dates[row]:%Y-%m-%d}. Unless it was revalued, that rate is "
                "wrong, and so are the results."
            )

    def _no_rate(self, currency: str, dates: pd.Index, lacking: np.ndarray, row: int) -> DataError:
        """`row` is the first that the run needs, and that is `lacking` a rate."""
        before, after = np.flatnonzero(~lacking[:row]), row + np.flatnonzero(~lacking[row:])
        first, last = before[-1] + 1 if len(before) else 0, after[0] - 1 if len(after) else -1
        remedies = ["Give daily rates for those dates"]
        if len(before):
            remedies.append(f"set end={dates[before[-1]]:%Y-%m-%d}")
        elif len(after):
            remedies.append(f"set start={dates[after[0]]:%Y-%m-%d} or later")
        return DataError(
            f"fx has no rate from {currency} to {self.currency} for the prices of "
            f"{dates[first]:%Y-%m-%d} to {dates[last]:%Y-%m-%d}. A rate stands for {MAX_AGE} days. "
            f"{', or '.join(remedies)}."
        )

    def _note(self, message: str) -> None:
        self.notes.append(Note("coverage", message))
