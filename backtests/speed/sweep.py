"""A sweep of 1,080 trials on 507 stocks, as whole processes."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from backtests.reference import reference
from backtests.speed.inputs import LARGE, script_on
from backtests.speed.timing import Row, python

GRID = """
lookback = [126, 252, 378, 504]
linkage = ["hausdorff", "single", "complete"]
picks = [10, 15, 20, 25, 30]
stickiness = [0.0, 0.1, 0.2]
exposure.downward = [0.0, 0.5, 1.0]
account.cost_bps = [5, 20]
"""


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "grid.toml").write_text(GRID)
        command = ("-m", "portclust", "sweep", reference(LARGE), "--grid", folder / "grid.toml")
        one, two = (
            python(
                *command, "--no-report", "--force", "--workers", n, "--out", folder / n, repeats=2
            )
            for n in "12"
        )
        assert (folder / "1/trials.csv").read_bytes() == (folder / "2/trials.csv").read_bytes()
    work = "`portclust sweep`, 1,080 trials, two workers"
    yield Row(
        work,
        "Three runs of the plain script",
        two.seconds,
        3 * script_on(LARGE)[0],
        1,
        two.gigabytes,
        2,
    )
    yield Row(work, "One worker", two.seconds, one.seconds, 1.7)
