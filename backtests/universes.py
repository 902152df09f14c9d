"""The real universes that the studies run on, and how to print their tables."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

import portclust as pc
from backtests.reference import reference


class Universe(NamedTuple):
    name: str
    prices: pd.DataFrame
    account: dict[str, Any]
    bias: str


def universes() -> Iterator[Universe]:
    def read(name: str) -> pd.DataFrame:
        return pc.read_prices(reference(f"data/{name}"))

    members = {"membership": reference("data/sp500_membership.csv")}
    survivors = read("us_stocks_1990_2024.parquet")
    yield Universe("Sample", pc.sample_prices(), {}, "severe: 20 firms that were large in 2022")
    yield Universe("Dow", read("dow30_1991_2003.csv.gz"), {}, "strong: the members of about 2002")
    yield Universe("US 1990-2024", survivors, {}, "severe: the index of 2024, and none ever leaves")
    yield Universe(
        "US 1990-2024, members",
        survivors,
        members | {"start": "1996-02-01"},
        "strong: members only, but 41% of those of 2001 have prices and none ever leaves",
    )
    yield Universe(
        "US 2000-2012, members",
        read("us_stocks_2000_2012.parquet"),
        members,
        "moderate: it has the failures of 2008, but no firm that failed before 2006",
    )
    yield Universe(
        "S&P 500 2013-2018, members",
        read("sp500_members_2013_2018.parquet"),
        members,
        "slight: 96% of the members of 2015 have prices, and those that left are kept",
    )


def print_markdown(rows: list[dict[str, str]]) -> None:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n")
