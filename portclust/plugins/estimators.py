"""The clusters, the picks and the regimes as scikit-learn estimators."""

from collections.abc import Collection
from typing import Any, Literal, Self, cast

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from portclust._util.arrays import Bools, Floats, Ints
from portclust._util.days import day_numbers
from portclust.clustering import distances, trees
from portclust.clustering.matrices import of_square
from portclust.clustering.picks import (
    Clusters,
    distant_order,
    not_cash_like,
    partitions,
    pick_count,
    representative_scores,
)
from portclust.decision.gate import WARMING_UP, RegimeModel
from portclust.errors import DataError, SettingsError
from portclust.files.series import read_market
from portclust.regimes.jumps import online_states
from portclust.regimes.model import Regimes, fit_regimes, units
from portclust.settings.kinds import words_of
from portclust.settings.strategy import Representative, Strategy


class HausdorffClustering(ClusterMixin, BaseEstimator):
    """Agglomerative clustering of the rows of X, cut by merge order.

    `metric` is one of scipy's `pdist`, `precomputed` for a square distance matrix, or pearson,
    spearman or residual for rows that are series of returns. Fitting sets `labels_`,
    `n_clusters_` and scipy's `linkage_matrix_`.
    """

    def __init__(
        self, n_clusters: int = 2, *, metric: Any = "euclidean", linkage: str = "hausdorff"
    ) -> None:
        self.n_clusters, self.metric, self.linkage = n_clusters, metric, linkage

    def fit(self, X: Any, y: None = None) -> Self:
        X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        if self.metric in distances.METHODS:
            X = distances.correlation_distance(X.T, self.metric)
        elif self.metric != "precomputed":
            X = pdist(X, self.metric)
        self.linkage_matrix_ = trees.linkage(X, self.linkage)
        self.labels_ = trees.cut(self.linkage_matrix_, self.n_clusters)
        self.n_clusters_ = self.n_clusters
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags


class DistantClusterSelector(SelectorMixin, BaseEstimator):
    """Keeps one column of returns from each of several mutually distant clusters.

    The settings are those of `Strategy`. `previous` holds the previous picks, by name or position.
    A backtest clusters log returns: `log=True` takes the logs of simple returns to do the same.
    Fitting sets `support_`, and `labels_` with -1 for a constant or cash-like column, which is
    never picked.
    """

    def __init__(
        self,
        picks: int | Literal["all"] | None = None,
        *,
        clusters: Clusters = None,
        linkage: str = "hausdorff",
        distance: str = "pearson",
        representative: str = "least_volatile",
        stickiness: float = 0.1,
        previous: Collection[str] | Collection[int] | None = None,
        log: bool = False,
        pick_cash_like: bool = False,
    ) -> None:
        self.picks, self.clusters, self.linkage, self.distance = picks, clusters, linkage, distance
        self.representative, self.stickiness = representative, stickiness
        self.previous, self.log, self.pick_cash_like = previous, log, pick_cash_like

    def fit(self, X: Any, y: None = None) -> Self:
        settings = {k: v for k, v in self.get_params().items() if k in Strategy.model_fields}
        strategy = Strategy(**settings)
        if strategy.representative not in words_of(Representative):
            raise SettingsError(f"representative must be one of {words_of(Representative)} here.")
        X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        if self.log and X.min() <= -1:
            raise DataError(f"log=True takes simple returns, which cannot be {X.min():g}.")
        names = getattr(self, "feature_names_in_", np.arange(X.shape[1]))
        previous = set(() if self.previous is None else self.previous)
        held = np.array([i in previous or name in previous for i, name in enumerate(names)])
        order = np.argsort(names)  # Ties go by name, whatever the order of the columns.
        columns = order[np.ptp(X, axis=0)[order] > 0]
        returns = np.log1p(X[:, columns]) if self.log else X[:, columns]
        if strategy.clustered and not strategy.pick_cash_like:
            risky = not_cash_like(returns.std(axis=0))
            columns, returns = columns[risky], returns[:, risky]

        self.labels_, self.support_ = np.full(len(names), -1), np.zeros(len(names), bool)
        self.labels_[columns] = chosen = np.arange(len(columns))
        if len(columns) > 1 and strategy.clustered:
            self.labels_[columns], chosen = _select(returns, held[columns], strategy)
        self.support_[columns[chosen]] = True
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_


def _select(returns: Floats, held: Bools, strategy: Strategy) -> tuple[Ints, Ints]:
    matrix = distances.correlation_distance(returns, cast(str, strategy.distance))
    stickiness = strategy.stickiness
    count = pick_count(len(matrix), strategy.picks, strategy.clusters)
    (cut,) = partitions(of_square(matrix), [(0, strategy.linkage, count, strategy.clusters)])
    scores = representative_scores(
        strategy.representative,
        cut.labels,
        matrix,
        returns.std(axis=0),
        lambda: returns.sum(axis=0),
    )
    return cut.labels, distant_order(cut, scores, held, count, stickiness, stickiness > 0)


class RegimeKMeans(ClusterMixin, BaseEstimator):
    """The gate's model of weekly points in time order, which `points` makes from an index.

    The settings are `jump_penalty` and `regime_features` of `Strategy`. Fitting sets `labels_`,
    `cluster_centers_` and each state's class in `state_names_`. Points that are too few or too
    alike make one state, warming_up. Only the last of `labels_` is free of hindsight.
    """

    def __init__(
        self, jump_penalty: float = 0.0, *, features: Literal["returns", "risk"] = "returns"
    ) -> None:
        self.jump_penalty, self.features = jump_penalty, features

    def points(self, market: Any, weeks: int = 2) -> pd.DataFrame:
        """A point for each week of an index, dated by its last row. The last may be unfinished."""
        levels = read_market(market).dropna()
        strategy = self._strategy().replace(regime_weeks=weeks)
        points, ends = RegimeModel.of(strategy).points(levels.to_numpy(), day_numbers(levels.index))
        names = ["mean", "volatility", "downside"]
        if strategy.regime_features == "returns":
            names = [f"return_{back}" for back in range(weeks)]
        return pd.DataFrame(points, levels.index[ends], names)

    def fit(self, X: Any, y: None = None) -> Self:
        strategy = self._strategy()
        X = validate_data(self, X, dtype=np.float64, ensure_min_features=2)
        fit = fit_regimes(X, strategy.regime_features, strategy.jump_penalty) or Regimes(
            np.zeros(len(X), np.int64), X.mean(axis=0, keepdims=True), (WARMING_UP,)
        )
        self.labels_, self.cluster_centers_ = fit.states, fit.centres
        self.state_names_ = np.array(fit.classes, object)
        scale = units(X, strategy.regime_features)
        self.scale_ = np.where(scale > 0, scale, 1.0)
        return self

    def predict(self, X: Any) -> Ints:
        """The state of each point by the fitted centres, from that point and earlier ones alone."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        centres = self.cluster_centers_ / self.scale_
        return online_states(X / self.scale_, centres, self.jump_penalty)

    def _strategy(self) -> Strategy:
        return Strategy(jump_penalty=self.jump_penalty, regime_features=self.features)
