"""The real universes that the study runs on."""

from functools import cache
from typing import Any, NamedTuple

import pandas as pd

import portclust as pc
from backtests.reference import reference
from portclust.trading.runs import Run


class Universe(NamedTuple):
    name: str
    prices: pd.DataFrame
    account: dict[str, Any]
    pooled_until: str | None = None
    """The last year that it adds to the pool, in which no two share a market on any date."""

    def backtest(self, *strategies: pc.Strategy, **account: Any) -> pc.Result:
        return pc.backtest(self.prices, strategies, **self.account | account)

    def run(self, strategy: pc.Strategy, **account: Any) -> Run:
        return self.backtest(strategy, baselines=False, **account).run()


@cache
def read(name: str) -> pd.DataFrame:
    return pc.read_prices(reference(f"data/{name}"))


def fund_prices(ticker: str) -> pd.Series:
    return read("anchor_funds.parquet")[ticker].dropna()


@cache
def universes() -> dict[str, Universe]:
    members = {"membership": reference("data/sp500_membership.csv")}
    recent = {"membership": reference("data/sp500_members_2022_2026_membership.csv")}
    survivors = read("us_stocks_1990_2024.parquet").drop(columns="GLD")
    found = [
        Universe("Sample", pc.sample_prices(), {}),
        Universe("Dow", read("dow30_1991_2003.csv.gz"), {}, "2000"),
        Universe("US members", survivors, members | {"start": "1997"}),
        Universe("US 2001-2012", read("us_stocks_2000_2012.parquet"), members, "2012"),
        Universe("S&P 2014-2018", read("sp500_members_2013_2018.parquet"), members, "2018"),
        Universe("S&P 2023-2026", read("sp500_members_2022_2026.parquet"), recent, "2026"),
        Universe("India", read("india_2010_2020.parquet"), {}, "2020"),
        Universe("ETFs", read("etfs_2007_2026.parquet"), {}),
    ]
    return {universe.name: universe for universe in found}


@cache
def global_universes() -> dict[str, Universe]:
    """Stocks in six currencies, and three regions of them on their own. They chose no preset."""
    prices = read("global_stocks_2015_2025.parquet")
    listings = pd.read_csv(reference("data/global_listings.csv"), index_col="ticker")
    rates = {"fx": reference("data/fx/eurofxref-hist.zip")}
    regions = {
        "Global": (listings["currency"].unique(), "EUR"),
        "Europe": (["EUR", "GBp", "CHF"], "EUR"),
        "Tokyo": (["JPY"], "JPY"),
        "Hong Kong": (["HKD"], "HKD"),
    }
    found = {}
    for name, (quoted_in, currency) in regions.items():
        own = listings[listings["currency"].isin(quoted_in)]
        account = rates | {"currency": currency, "listings": own}
        found[name] = Universe(name, prices[own.index].dropna(how="all"), account)
    return found


def all_universes() -> dict[str, Universe]:
    return universes() | global_universes()
