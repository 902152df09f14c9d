"""Hausdorff trees and the whole strategy, for skfolio. It needs the extra `skfolio`."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform
from sklearn.utils.validation import validate_data

from portclust.api.next_weights import next_weights
from portclust.clustering import trees
from portclust.errors import DataError
from portclust.files.prices import read_prices
from portclust.settings.account import Account
from portclust.settings.kinds import Mark, holds
from portclust.settings.strategy import FIELDS, Strategy, checked_account, checked_strategy

try:
    from skfolio.cluster import HierarchicalClustering
    from skfolio.optimization import BaseOptimization
    from skfolio.utils.stats import compute_optimal_n_clusters
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "portclust.plugins.skfolio needs skfolio: pip install 'portclust[skfolio]'", name="skfolio"
    ) from error

LONGEST_CLOSURE = pd.Timedelta(days=21)  # A longer gap between daily rows is not a holiday.
LAST_UNDATED_ROW = "2019-12-31"


class HausdorffTree(HierarchicalClustering):
    """skfolio's clustering of a distance matrix, with Hausdorff linkage and a cut by merge order.

    It serves HRP, HERC and NCO. Without `max_clusters`, skfolio's gap rule sets the number.
    """

    def __init__(self, max_clusters: int | None = None) -> None:
        self.max_clusters = max_clusters

    def fit(self, X: Any, y: None = None) -> Self:
        X = validate_data(self, X, dtype=np.float64)
        self.linkage_matrix_ = trees.linkage(X)
        self.condensed_distance_ = squareform(X, checks=False)
        wanted = self.max_clusters
        if wanted is None:  # The rule cuts by height, so give it heights in merge order.
            ordered = self.linkage_matrix_.copy()
            ordered[:, 2] = np.arange(1, len(X))
            wanted = compute_optimal_n_clusters(X, ordered)
        self.n_clusters_ = min(wanted, len(X))
        self.labels_ = trees.cut(self.linkage_matrix_, self.n_clusters_)
        return self


class StrategyOptimizer(BaseOptimization):
    """A `Strategy` as a skfolio optimiser: `next_weights` on the compounded simple returns.

    `account` is an `Account`, or keywords of `backtest` such as `market` or `data`. The weights sum
    to the exposure, and skfolio takes the rest as cash that earns nothing. Previous picks, drifted
    holdings and regimes all come from replaying the strategy over the rows fitted, never from
    `previous_weights`, so only an expanding window gives the backtest's weights.

    Its settings are parameters, as in `set_params(strategy__picks=8)`. Training rows with gaps, as
    from `CombinatorialPurgedCV`, are joined end to end, and rows without dates count as weekdays.
    Fitting sets `weights_`, `regime_` and the gate's `exposure_`.
    """

    def __init__(
        self,
        strategy: Strategy | None = None,
        *,
        account: Account | dict[str, Any] | None = None,
        portfolio_params: dict[str, Any] | None = None,
        fallback: Any = None,
        previous_weights: Any = None,
        raise_on_failure: bool = True,
    ) -> None:
        super().__init__(portfolio_params, fallback, previous_weights, raise_on_failure)
        self.strategy, self.account = strategy, account

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, each setting too, as `strategy__picks` or `account__market`."""
        params: dict[str, Any] = super().get_params(deep)
        for owner, settings in self._settings().items() if deep else ():
            params |= {f"{owner}__{name}": value for name, value in settings}
        return params

    def set_params(self, **params: Any) -> Self:
        """Settings such as `strategy__picks` are changed in a copy, and checked together."""
        nested = tuple(f"{owner}__" for owner in ("strategy", "account"))
        super().set_params(**{k: v for k, v in params.items() if not k.startswith(nested)})
        for owner, settings in self._settings().items():
            prefix = f"{owner}__"
            changes = {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}
            if changes:
                setattr(self, owner, settings.replace(**changes))
        return self

    def _settings(self) -> dict[str, Any]:
        account = self.account
        if not isinstance(account, Account):
            account = checked_account(None, account or {})
        return {"strategy": checked_strategy(self.strategy), "account": account}

    def fit(self, X: Any, y: None = None) -> Self:
        validate_data(self, X, ensure_all_finite="allow-nan", ensure_min_samples=2)
        strategy, account = self._settings().values()
        returns = pd.DataFrame(X).rename(columns=lambda name: str(name).strip())
        prices = _compounded(returns, _dated_settings(strategy, account))
        # A fold may end on any row, so its last prices are not held to be today's.
        decision = next_weights(prices, strategy, account=account, accept_prices=True)
        self.weights_ = np.zeros(returns.shape[1])
        places = [returns.columns.get_loc(ticker) for ticker in decision.weights.index]
        self.weights_[places] = decision.weights
        self.regime_, self.exposure_ = decision.regime, decision.exposure
        return self


def _compounded(returns: pd.DataFrame, dated: list[str]) -> pd.DataFrame:
    """Prices from a base on one more row, so that every return counts.

    The rows up to the last gap that a split has cut out get new dates, which close it. `dated`
    names the settings that would then be read on the wrong dates.
    """
    dates, step, moved = returns.index, pd.offsets.BDay(), len(returns)
    if isinstance(dates, pd.PeriodIndex):
        dates = dates.to_timestamp(how="end").normalize()
    elif dates.inferred_type in ("string", "date"):
        with suppress(ValueError):
            dates = pd.to_datetime(dates, format="ISO8601")
    if isinstance(dates, pd.DatetimeIndex):
        spans = dates[1:] - dates[:-1]
        usual = spans.median()
        if usual.days != 1 or dates.day_of_week.max() >= 5:
            step = usual
        (gaps,) = np.nonzero(spans > max(LONGEST_CLOSURE, 2.5 * usual))
        moved = gaps[-1] + 1 if len(gaps) else 0
        if moved and dated:
            raise DataError(
                f"These returns skip from {dates[moved - 1]:%Y-%m-%d} to {dates[moved]:%Y-%m-%d}, "
                f"as in KFold or CombinatorialPurgedCV. {' and '.join(dated)} cannot follow that, "
                "being read by date. Use WalkForward, or leave it out."
            )
        kept = dates[moved:]
    elif dated:
        raise DataError(
            f"With {' and '.join(dated)}, the strategy needs dates: pass returns as a DataFrame "
            "indexed by date."
        )
    else:
        moved, kept = moved - 1, pd.DatetimeIndex([LAST_UNDATED_ROW])
    before = pd.date_range(end=kept[0] - step, periods=moved + 1, freq=step)
    with_base = pd.concat([returns.iloc[:1] * 0, returns]).set_axis(before.append(kept))
    return read_prices(with_base, returns="simple")


def _dated_settings(strategy: Strategy, account: Account) -> list[str]:
    """The settings that hold dates, or a table that may."""
    return [
        name
        for settings in (strategy, account)
        for name, value in settings.given().items()
        if not holds(FIELDS[name], Mark.BY_TICKER)
        and (holds(FIELDS[name], Mark.FILE) or holds(FIELDS[name], Mark.DATE))
        and not isinstance(value, int | float | str | None)
    ]
