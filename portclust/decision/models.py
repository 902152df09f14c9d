"""A model portfolio on a panel."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from portclust._util.arrays import Ints
from portclust.decision.screens import Screen
from portclust.decision.state import Weights
from portclust.errors import SettingsError
from portclust.market.panel import Panel
from portclust.market.view import View


def model_on(panel: Panel, weights: Mapping[str, float]) -> Weights:
    """A model's weights by column. A ticker without prices is refused."""
    if (key := (model_on, tuple(weights.items()))) not in panel.memo:
        tickers = list(map(panel.files.spelled, weights))
        if any(name.lower() == "cash" and name not in panel.tickers for name in tickers):
            raise SettingsError("Leave cash out of weights: the remainder is held in cash.")
        columns = np.array(list(map(panel.column, tickers)))
        if len(np.unique(columns)) < len(columns):
            raise SettingsError("weights names one stock twice, in two spellings.")
        order = columns.argsort()
        panel.memo[key] = Weights(columns[order], np.array(list(weights.values()))[order])
    return cast(Weights, panel.memo[key])


def first_complete_row(panel: Panel, weights: Mapping[str, float]) -> int:
    """The first row by which each of a model's holdings has had a price."""
    return int(panel.priced[:, model_on(panel, weights).columns].argmax(axis=0).max())


class ModelScreen(Screen):
    """A model's holdings, but for any that are excluded or have been delisted."""

    weights: dict[str, float]

    fewest, needs_eligibility = 1, False

    def universe(self, view: View) -> Ints:
        panel = view.panel
        columns = model_on(panel, self.weights).columns
        kept = ~panel.excluded[columns]
        if len(delisted := panel.delisted(0, view.last)):
            kept &= ~panel.among(columns, delisted) | panel.trading(view.last, columns)
        return columns[kept]

    def why_empty(self, view: View) -> str:
        return "none of the model's holdings can be traded"
