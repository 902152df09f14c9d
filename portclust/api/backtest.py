"""The main job: run strategies beside their baselines."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import pandas as pd

from portclust._util.progress import Progress, silent
from portclust.api.result import Result
from portclust.errors import SettingsError
from portclust.files.factors import read_factors
from portclust.files.side_files import read_beside
from portclust.inputs.panels import build_panel
from portclust.market.panel import Panel
from portclust.settings.account import Account
from portclust.settings.keywords import AccountKeywords
from portclust.settings.signatures import takes_settings
from portclust.settings.strategy import Strategy, checked_account, checked_strategy
from portclust.studies.comparison import compare
from portclust.studies.offsets import compare_with_offsets


@takes_settings(Account)
def backtest(
    prices: Any,
    strategy: Strategy | Sequence[Strategy] | None = None,
    *,
    account: Account | None = None,
    progress: Progress = silent,
    **settings: Unpack[AccountKeywords],
) -> Result:
    """Run a strategy, or several, beside its baselines.

    Parameters
    ----------
    prices
        A DataFrame of dates by tickers, a file, or anything else that `read_prices` takes.
    strategy
        By default `Strategy()`. Of several, the first is under test, and all start together.
    account
        The settings below as one object. A keyword overrides it.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    Result
        The tables, the evidence, the sentences and the report.

    Examples
    --------
    >>> result = pc.backtest(pc.sample_prices(), pc.Strategy.preset("steady"), start="2015")
    >>> figures = result.summary[["cagr", "volatility", "sharpe"]]
    """
    given = strategy if isinstance(strategy, list | tuple) else [strategy]
    if not given:
        raise SettingsError("The list of strategies is empty.")
    strategies, account = list(map(checked_strategy, given)), checked_account(account, settings)
    panel, factors = _inputs(prices, account)
    return Result(compare(panel, strategies, account, progress), account, factors, progress)


def backtest_with_offsets(
    prices: Any, strategies: Sequence[Strategy], account: Account, progress: Progress
) -> Result:
    """`backtest` for a caller that will need the other trade days too, as the verdict does."""
    panel, factors = _inputs(prices, account)
    comparison, offsets = compare_with_offsets(panel, strategies, account, progress)
    return Result(comparison, account, factors, progress, offsets)


def _inputs(prices: Any, account: Account) -> tuple[Panel, pd.DataFrame | None]:
    """The panel, and any factors' returns."""
    panel, factors = build_panel(prices, account), None
    if account.factors:
        factors = read_beside(
            panel.reading, partial(read_factors, risk_free=True), list(account.factors)
        )
    return panel, factors
