"""Whole processes: the main command, quick refusals, and the first run after installing."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from backtests.reference import reference
from backtests.speed.inputs import LARGE, SCRIPT, plain_prices
from backtests.speed.timing import Row, python

portclust = partial(python, "-m", "portclust")


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        plain_prices(LARGE).to_parquet(large := folder / "prices.parquet")
        backtest = partial(portclust, "backtest", "--force", "--out", folder / "ours")
        theirs = python(reference(SCRIPT), large, folder / "theirs")
        # Each into a new folder, since replacing a result first checks all of its files.
        ours = min(
            portclust("backtest", large, "--no-report", "--out", folder / name)
            for name in ("first", "second", "ours")
        )
        equities = [
            pd.read_csv(folder / side / "equity.csv", index_col=0) for side in ("ours", "theirs")
        ]
        np.testing.assert_allclose(*equities, rtol=1e-4)
        work = "`portclust backtest --no-report`, 507 stocks, on four trade days"
        beside = "The plain script on one, whole process"
        yield Row(work, beside, ours.seconds, theirs.seconds, ours.gigabytes)

        sample, libraries = backtest(repeats=5), "import vectorbt, cvxpy, matplotlib.figure"
        seconds = python("-c", libraries, repeats=5).seconds
        work = "`portclust backtest` on the sample, with its report"
        yield Row(work, f"`{libraries}`", sample.seconds, seconds, sample.gigabytes)

        first, second = (backtest(NUMBA_CACHE_DIR=str(folder / "cache")) for _ in range(2))
        assert "Compiling" in first.output and "Compiling" not in second.output
        yield Row("The first `portclust backtest`", "The second", first.seconds, second.seconds)

    importing = python("-c", "import vectorbt", repeats=3).seconds
    for arguments, code in (("--help", 0), ("--stickyness 0", 2), ("missing.csv", 2)):
        seconds = portclust("backtest", *arguments.split(), repeats=5, expect=code).seconds
        yield Row(f"`portclust backtest {arguments}`", "`import vectorbt`", seconds, importing)
