"""Inputs for the benchmarks, and the plain script that they are measured against."""

import runpy
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from backtests.reference import reference
from backtests.speed.timing import best_of

LARGE, DOW, SCRIPT = (
    "data/us_stocks_1990_2024.parquet",
    "data/dow30_1991_2003.csv.gz",
    "baseline/plain_backtest.py",
)


@cache
def script() -> dict[str, Any]:
    """The plain script's functions, after one run that pays for its imports."""
    functions = runpy.run_path(str(reference(SCRIPT)))
    functions["backtest"](functions["read"](reference(DOW)).iloc[:400])
    return functions


def plain_prices(name: str) -> pd.DataFrame:
    """Without the false jumps of two stocks, for which the plain script has no rule."""
    prices = script()["read"](reference(name))
    return prices.assign(**{t: prices[t].loc["1995":] for t in ("HUBB", "NVR") if t in prices})


@cache
def script_on(name: str) -> tuple[float, pd.DataFrame]:
    """The plain script's time in this process on a reference table, and its equity."""
    prices = plain_prices(name)
    seconds, (equity, _) = best_of(lambda: script()["backtest"](prices), 1 if name == LARGE else 3)
    return seconds, equity


def made_up(stocks: int, rows: int, market: float = 1.0, sectors: float = 0.7) -> pd.DataFrame:
    """Prices with a market factor and 20 sectors, whose strengths are relative to a stock's own."""
    random = np.random.default_rng([stocks, rows])
    returns = random.normal(size=(rows, stocks))
    returns += market * random.normal(size=(rows, 1)) * random.uniform(0.3, 1.5, stocks)
    returns += sectors * random.normal(size=(rows, 20))[:, random.integers(20, size=stocks)]
    returns *= random.uniform(0.005, 0.015, stocks)
    dates = pd.bdate_range(end="2024-12-31", periods=rows)
    return pd.DataFrame(50 * np.exp(returns.cumsum(axis=0)), dates).rename(columns="S{:05}".format)
