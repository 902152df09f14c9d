"""Whole processes: the main command, quick refusals, and the first run after installing."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import portclust as pc
from backtests.reference import reference
from backtests.speed.inputs import LARGE, SCRIPT
from backtests.speed.timing import Row, best_of, python

portclust = partial(python, "-m", "portclust")


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        folder, large = Path(scratch), reference(LARGE)
        backtest = partial(portclust, "backtest", "--force", "--out", folder / "ours")
        theirs = python(reference(SCRIPT), large, folder / "theirs")
        ours = backtest(large, "--no-report", repeats=3)
        equities = [
            pd.read_csv(folder / side / "equity.csv", index_col=0) for side in ("ours", "theirs")
        ]
        np.testing.assert_allclose(*equities, rtol=1e-4)
        work = "`portclust backtest --no-report`, 507 stocks"
        yield Row(
            work,
            "The plain script, whole process",
            ours.seconds,
            theirs.seconds,
            6,
            ours.gigabytes,
            1,
        )

        result = pc.backtest(large)
        seconds = best_of(lambda: result.evidence, 1)[0]
        yield Row(
            "The bootstrap evidence in it",
            "The rest of that command",
            seconds,
            ours.seconds - seconds,
            5,
        )

        first, second = (backtest(NUMBA_CACHE_DIR=str(folder / "cache")) for _ in range(2))
        assert "Compiling" in first.output and "Compiling" not in second.output
        yield Row(
            "The first `portclust backtest`", "The second", first.seconds, second.seconds, 1 / 3
        )

    importing = python("-c", "import vectorbt", repeats=3).seconds
    for arguments, code in (("--help", 0), ("--stickyness 0", 2), ("missing.csv", 2)):
        seconds = portclust("backtest", *arguments.split(), repeats=5, expect=code).seconds
        yield Row(f"`portclust backtest {arguments}`", "`import vectorbt`", seconds, importing, 5)
