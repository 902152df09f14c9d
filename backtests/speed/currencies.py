"""A table of six currencies and seven exchanges, beside the same prices as one market."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import portclust as pc
from backtests.reference import reference
from backtests.speed.timing import Row, best_of


def rows() -> Iterator[Row]:
    prices = pc.read_prices(reference("data/global_stocks_2015_2025.parquet"))
    one_market = prices.rename(columns=lambda ticker: ticker.replace(".", "_"))
    in_euros = {
        "currency": "EUR",
        "fx": reference("data/fx/eurofxref-hist.zip"),
        "listings": reference("data/global_listings.csv"),
    }
    for name, strategy in (("Default", pc.Strategy()), ("`steady`", pc.Strategy.preset("steady"))):
        ours = best_of(partial(_summary, prices, strategy, **in_euros), 4)[0]
        plain = best_of(partial(_summary, one_market, strategy), 4)[0]
        work = f"{name} on 399 global stocks, with the ECB's file and `return_days=3`"
        yield Row(work, "The same prices as one market", ours, plain)


def _summary(prices: Any, strategy: pc.Strategy, **settings: Any) -> Any:
    return pc.backtest(prices, strategy, **settings).summary
