"""The memo, and the whole report of five strategies, beside quantstats' report of one of them."""

import logging
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from backtests.reference import reference
from backtests.speed.inputs import LARGE
from backtests.speed.timing import Row, best_of
from portclust.api.backtest import backtest
from portclust.files.prices import read_prices

MOST_BYTES, REPEATS = 3_000_000, 3


def rows() -> Iterator[Row]:
    import matplotlib

    matplotlib.use("agg")
    import quantstats

    logging.getLogger("matplotlib.font_manager").disabled = True  # It asks for Arial each time.

    prices = read_prices(reference(LARGE))
    fresh = [backtest(prices) for _ in range(2 * REPEATS)]  # A result keeps the tables it has made.
    assert all(result.verdict for result in fresh)  # Its further backtests are timed elsewhere.
    returns = fresh[0].equity["hausdorff"].pct_change().dropna()
    with TemporaryDirectory() as folder:
        file = str(Path(folder) / "theirs.html")
        their_seconds, _ = best_of(lambda: quantstats.reports.html(returns, output=file), REPEATS)
    for details, what in ((False, "The memo"), (True, "The memo and its appendix")):
        seconds, page = best_of(lambda d=details: fresh.pop().report(details=d), REPEATS)
        size = len(page.encode())
        assert size < MOST_BYTES, f"The report has {size:,} bytes."
        work = f"{what}, 507 stocks over 34 years ({size / 1e6:.1f} MB)"
        yield Row(work, "quantstats, one series", seconds, their_seconds)
