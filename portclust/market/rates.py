"""Exchange rates: the one conversion between currencies."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints, read_only
from portclust._util.days import day_numbers
from portclust.market.quotes import confirmed

MAX_AGE = 10  # days for which a rate stands
MAX_LEGS = 3  # pairs in a cross rate


class ExchangeRates:
    """Dated rates of currency pairs, and the cross rates that follow from them.

    `pairs` maps (base, quote) to a Series by date: ("EUR", "USD") is the dollars that a euro costs.
    A value that leaps and is not confirmed by the next counts as none, as for prices.
    """

    def __init__(self, pairs: Mapping[tuple[str, str], pd.Series]) -> None:
        self._legs: dict[str, dict[str, tuple[Ints, Floats]]] = {}
        for (base, quote), series in sorted(pairs.items()):
            rates = series.to_numpy()
            valid = confirmed(read_only(rates[:, None]))[:, 0]
            days, rates = day_numbers(series.index)[valid], rates[valid]
            if len(days):
                self._legs.setdefault(base, {})[quote] = days, rates
                self._legs.setdefault(quote, {})[base] = days, 1 / rates

    @property
    def currencies(self) -> list[str]:
        """Those that any pair names."""
        return sorted(self._legs)

    def links(self, currency: str, target: str) -> bool:
        """Whether the pairs give a rate between two currencies at all."""
        return any(True for _ in self._routes(currency, target))

    def on(self, currency: str, target: str, days: Ints) -> Floats:
        """What 1 of `currency` costs in `target` on each day, by the route with the fewest legs.

        Each leg is the last rate dated on or before the day. It is NaN where every route has a leg
        that is over `MAX_AGE` days old.
        """
        found = np.full(len(days), np.nan)
        for route in self._routes(currency, target):
            lacking = np.isnan(found)
            if not lacking.any():
                break
            legs = [self._leg(*pair, days[lacking]) for pair in pairwise(route)]
            found[lacking] = np.prod(legs, axis=0)
        return found

    def _leg(self, base: str, quote: str, days: Ints) -> Floats:
        dated, rates = self._legs[base][quote]
        latest = dated.searchsorted(days, side="right") - 1
        return np.where((latest >= 0) & (days - dated[latest] <= MAX_AGE), rates[latest], np.nan)

    def _routes(self, currency: str, target: str) -> Iterator[list[str]]:
        """The chains of currencies from one to another, shortest first."""
        routes = [[currency]]
        for _ in range(MAX_LEGS + 1):
            yield from (route for route in routes if route[-1] == target)
            routes = [
                [*route, following]
                for route in routes
                if route[-1] != target
                for following in self._legs.get(route[-1], ())
                if following not in route
            ]
