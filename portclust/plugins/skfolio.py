"""Hausdorff trees and the whole strategy, for skfolio. It needs the extra `skfolio`."""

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
from portclust.settings.strategy import Strategy

try:
    from skfolio.cluster import HierarchicalClustering
    from skfolio.optimization import BaseOptimization
    from skfolio.utils.stats import compute_optimal_n_clusters
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "portclust.plugins.skfolio needs skfolio: pip install 'portclust[skfolio]'", name="skfolio"
    ) from error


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

    def fit(self, X: Any, y: None = None) -> Self:
        validate_data(self, X, ensure_all_finite="allow-nan", ensure_min_samples=2)
        if not isinstance(getattr(X, "index", None), pd.DatetimeIndex):
            raise DataError(
                "The strategy needs dates: pass returns as a DataFrame indexed by date."
            )
        returns = X.rename(columns=lambda name: str(name).strip())
        keywords: dict[str, Any] = {"accept_prices": True}  # A fold may end on any row.
        keywords |= (
            self.account.given() if isinstance(self.account, Account) else self.account or {}
        )
        decision = next_weights(_compounded(returns), self.strategy, **keywords)
        self.weights_ = np.zeros(returns.shape[1])
        places = [returns.columns.get_loc(ticker) for ticker in decision.weights.index]
        self.weights_[places] = decision.weights
        self.regime_, self.exposure_ = decision.regime, decision.exposure
        return self


def _compounded(returns: pd.DataFrame) -> pd.DataFrame:
    """Prices from a base on one more row, so that every return counts."""
    dates = returns.index
    step = dates.diff().median()
    exchange_days = step.days == 1 and dates.day_of_week.max() < 5
    base = (returns.iloc[:1] * 0).set_axis(
        dates[:1] - (pd.offsets.BDay() if exchange_days else step)
    )
    return read_prices(pd.concat([base, returns]), returns="simple")
