"""Large made-up universes, each in a process of its own so that its peak memory is known."""

import sys
from collections.abc import Iterator

import numpy as np

import portclust as pc
from backtests.speed.inputs import LARGE, made_up, script_on
from backtests.speed.timing import Row, best_of, python


def seconds_for(stocks: int, rows: int, tranches: int) -> float:
    """With tranches, it also has volume and a table of data."""
    prices, account = made_up(stocks, rows), {}
    if rows > 254:  # Two thirds of the stocks list late or leave early.
        random, row = np.random.default_rng(0), np.arange(rows)[:, None]
        change, kind = random.integers(rows, size=stocks), np.arange(stocks) % 3
        prices = prices.mask(np.where(kind == 1, row < change, (kind == 2) & (row > change)))
    strategy = pc.Strategy(rebalance="month" if rows > 254 else 1, tranches=tranches)
    if tranches > 1:
        account = {"volume": prices * 1e6, "data": {"alpha": prices.pct_change(21)}}
        strategy = strategy.replace(representative="alpha")
    pc.backtest(made_up(20, 300))
    repeats = 1 if rows > 254 else 2
    return best_of(lambda: pc.backtest(prices, strategy, **account).weights, repeats)[0]


def rows() -> Iterator[Row]:
    def measure(stocks: int, rows: int, tranches: int = 1) -> tuple[float, float]:
        process = python("-m", "backtests.speed.scale", stocks, rows, tranches)
        return float(process.output), process.gigabytes

    for tranches, work in (
        (1, "`pc.backtest`, 3,000 stocks x 20 years, with listings and exits"),
        (4, "The same with four tranches, volume and a daily table of data"),
    ):
        seconds, peak = measure(3000, 5040, tranches)
        yield Row(work, "The plain script on 507 stocks", seconds, script_on(LARGE)[0], peak)
    (seconds, peak), (small, _) = measure(10_000, 254), measure(1000, 254)
    yield Row(
        "One rebalance of 10,000 stocks", "100 times that of 1,000", seconds, 100 * small, peak
    )


if __name__ == "__main__":
    print(seconds_for(*map(int, sys.argv[1:])))
