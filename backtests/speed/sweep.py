"""A sweep of 1,080 trials on 507 stocks, as whole processes."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from backtests.reference import reference
from backtests.speed.inputs import LARGE, script_on
from backtests.speed.timing import Process, Row, python

GRID = """
lookback = [126, 252, 378, 504]
linkage = ["hausdorff", "single", "complete"]
picks = [10, 15, 20, 25, 30]
stickiness = [0.0, 0.1, 0.2]
exposure.downward = [0.0, 0.5, 1.0]
account.cost_bps = [5, 20]
"""


def by_workers(grid: str, repeats: int) -> list[Process]:
    """With one worker and with two."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "grid.toml").write_text(grid)
        command = ("-m", "portclust", "sweep", reference(LARGE), "--grid", folder / "grid.toml")
        command += ("--no-report", "--force")
        runs = [
            python(*command, "--workers", n, "--out", folder / n, repeats=repeats) for n in "12"
        ]
        assert (folder / "1/trials.csv").read_bytes() == (folder / "2/trials.csv").read_bytes()
    return runs


def rows() -> Iterator[Row]:
    one, two = by_workers(GRID, 2)
    work, script = "`portclust sweep`, 1,080 trials, two workers", script_on(LARGE)[0]
    yield Row(work, "Three runs of the plain script", two.seconds, 3 * script, two.gigabytes)
    yield Row(work, "One worker", two.seconds, one.seconds)
    one, two = by_workers(f"rebalance_offset = [0, 4, 8, 12, 16]{GRID}", 1)
    yield Row("The same, 5,400 trials", "One worker", two.seconds, one.seconds)
