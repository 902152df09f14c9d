"""Reading large files with every check, beside `pandas.read_csv` with none."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from backtests.speed.timing import Row, best_of
from portclust.files.prices import read_prices

DAYS = pd.bdate_range("2000-01-03", periods=5_000).strftime("%Y-%m-%d")


def rows() -> Iterator[Row]:
    yield _compare("Read a wide CSV, 5,000 x 3,000", "pandas.read_csv", _wide(3_000), _read_wide)
    yield _compare(
        "Read a long CSV, 10 million rows", "pandas.read_csv and pivot", _long(2_000), _read_long
    )
    work = "Read a wide CSV with NA before each listing, 5,000 x 1,000"
    yield _compare(work, "pandas.read_csv", _listed_in_turn(1_000), _read_wide)


def _prices(stocks: int) -> tuple[list[str], np.ndarray]:
    steps = np.random.default_rng(0).normal(0, 0.01, (len(DAYS), stocks))
    return [f"S{n:04}" for n in range(stocks)], (100 * np.exp(steps.cumsum(axis=0))).round(4)


def _wide(stocks: int) -> pa.Table:
    tickers, values = _prices(stocks)
    return pa.table({"date": list(DAYS), **dict(zip(tickers, values.T, strict=True))})


def _listed_in_turn(stocks: int) -> pa.Table:
    """As R writes it."""
    tickers, values = _prices(stocks)
    listed = np.arange(len(DAYS))[:, None] >= 4 * np.arange(stocks)
    cells = np.where(listed, values.astype(str), "NA")
    return pa.table({"date": list(DAYS), **dict(zip(tickers, cells.T, strict=True))})


def _long(stocks: int) -> pa.Table:
    tickers, values = _prices(stocks)
    day, stock = np.divmod(np.arange(values.size), stocks)
    dates, names = pa.array(list(DAYS)).take(day), pa.array(tickers).take(stock)
    return pa.table({"date": dates, "ticker": names, "close": values.ravel()})


def _read_wide(path: Path) -> pd.DataFrame:
    return pd.read_csv(path)


def _read_long(path: Path) -> pd.DataFrame:
    return pd.read_csv(path).pivot(index="date", columns="ticker", values="close")


def _compare(work: str, beside: str, table: pa.Table, plain: Callable[[Path], pd.DataFrame]) -> Row:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "prices.csv"
        csv.write_csv(table, path, csv.WriteOptions(quoting_style="none", quoting_header="none"))
        our_seconds, ours = best_of(partial(read_prices, path), 3)
        their_seconds, theirs = best_of(partial(plain, path), 3)
    theirs = theirs.set_index("date") if "date" in theirs else theirs
    assert list(ours.columns) == list(theirs.columns)
    assert list(ours.index.strftime("%Y-%m-%d")) == list(theirs.index)
    assert np.allclose(ours, theirs, rtol=1e-12, atol=0, equal_nan=True)
    return Row(work, beside, our_seconds, their_seconds)
