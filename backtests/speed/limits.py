"""Limits on countries and sectors together, on 399 global stocks."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import portclust as pc
from backtests.reference import reference
from backtests.speed.timing import Row, best_of

CAPS = ({"country": 0.4, "sector": 0.25}, {"country": 0.25, "sector": 0.15})


def rows() -> Iterator[Row]:
    prices = pc.read_prices(reference("data/global_stocks_2015_2025.parquet"))
    account = pc.Account(
        currency="EUR",
        fx=reference("data/fx/eurofxref-hist.zip"),
        listings=reference("data/global_listings.csv"),
        baselines=False,
    )
    for name, strategy in (("Default", pc.Strategy()), ("`steady`", pc.Strategy.preset("steady"))):
        plain = best_of(partial(_equity, prices, strategy, account), 4)[0]
        for caps in CAPS:
            ours = best_of(partial(_equity, prices, strategy.replace(group_max=caps), account), 4)[
                0
            ]
            work = (
                "{} on 399 global stocks, countries at most {country:.0%} and sectors {sector:.0%}"
            )
            yield Row(work.format(name, **caps), "Without limits", ours, plain)


def _equity(prices: Any, strategy: pc.Strategy, account: pc.Account) -> Any:
    return pc.backtest(prices, strategy, account=account).equity
