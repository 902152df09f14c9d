"""The weeks of an index, labelled twice: walk-forward as the gate does, and in hindsight.

Hindsight labels are fitted on the whole sample. They describe the past, and no decision reads them.
"""

import math
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from portclust._util.days import day_numbers
from portclust._util.formatting import p_text
from portclust._util.progress import Progress
from portclust.decision.gate import WARMING_UP, RegimeModel
from portclust.errors import DataError
from portclust.files.prices import read_prices
from portclust.inputs.panels import build_panel
from portclust.market.panel import Panel
from portclust.regimes.model import CLASSES, MIN_POINTS, Regimes, fit_regimes
from portclust.results.bootstrap import LEVEL
from portclust.results.digest import digest
from portclust.settings.account import Account
from portclust.settings.analysis import RegimeOptions
from portclust.settings.strategy import REGIME_OF, Strategy
from portclust.studies.histories.seeds import compare, random_fits

LABELS = ("walk_forward", "hindsight")
REGIMES = ("upward", "no_trend", "downward")
WEEKS_A_YEAR, WEEKS_A_STEP = 52, 520  # the latter between reports of progress
TWIN = " (again)"  # ends the name of the copy of a single series
CAUTION = "Hindsight labels are fitted on the whole sample: for description only, never to trade."


def index_panel(prices: Any, account: Account) -> Panel:
    """A universe's panel. One series is its own market, and stands in for two stocks."""
    table = read_prices(prices)
    if table.shape[1] > 1:
        return build_panel(table, account)
    index = table.iloc[:, 0]
    twins = pd.DataFrame({index.name: index, f"{index.name}{TWIN}": index})
    # Only the market is read, and it is converted as any index is. So the twins need no rates.
    converted = dict.fromkeys(twins, account.currency or "")
    twins.attrs = {"portclust": table.attrs["portclust"] | {"currencies": converted}}
    return build_panel(twins, account.replace(market=index, membership=None))


class RegimeAnalysis:
    """An index's weeks labelled by regime, with the tables that describe the regimes."""

    TABLES: ClassVar[tuple[str, ...]] = (
        "weeks",
        "features",
        "next_week",
        "durations",
        "centres",
        "seeds",
    )

    def __init__(
        self,
        prices: Any,
        options: RegimeOptions,
        strategy: Strategy,
        account: Account,
        progress: Progress,
    ) -> None:
        self.options, self.strategy, self.account = options, strategy, account
        self.panel = panel = index_panel(prices, account)
        index = panel.market.loc[: panel.dates[-1]]
        if panel.frequency.periods_per_year < WEEKS_A_YEAR:
            raise DataError("Regimes label weekly returns. Give daily or weekly prices.")
        points, ends = RegimeModel.of(strategy).points(index.to_numpy(), day_numbers(index.index))
        closes = index.iloc[ends]
        weekdays = closes.index.day_of_week
        self.unfinished = len(ends) > 1 and weekdays[-1] < np.bincount(weekdays).argmax()
        first = int(closes.index.searchsorted(str(account.start))) if account.start else 0
        shown = range(first, len(ends) - int(self.unfinished))
        self.closes, self.points = closes.iloc[shown], points[shown.start : shown.stop]
        fit = fit_regimes(self.points, strategy.regime_features, strategy.jump_penalty)
        if fit is None:
            raise DataError(
                f"Regimes need at least {MIN_POINTS} weeks that both rise and fall, and the "
                f"{len(shown)} here are too few or too alike. Give more history."
            )
        self.hindsight = fit
        self._known: list[str] = []
        model, counts = RegimeModel.of(strategy), range(shown.start + 1, shown.stop + 1)
        for done in range(0, len(counts), WEEKS_A_STEP):
            progress("Walking forward", done, len(counts))
            self._known += model.latest_classes(points, counts[done : done + WEEKS_A_STEP])

    @property
    def description(self) -> str:
        """The data and the settings, in a line."""
        dates, stocks = self.closes.index, self.panel.tickers.tolist()
        name = (
            self.closes.name if stocks[-1].endswith(TWIN) else f"The mean of {len(stocks):,} stocks"
        )
        return f"{name}, {len(dates):,} weeks from {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}"

    @property
    def plain(self) -> bool:
        """Whether the model is k-means on weekly returns."""
        return self.strategy.regime_features == "returns" and not self.strategy.jump_penalty

    @cached_property
    def weeks(self) -> pd.DataFrame:
        """By each week's last date: its close, the next week's return, and its labels."""
        table = self.closes.to_frame("close").rename_axis("date")
        table["next_return"] = table["close"].pct_change().shift(-1)
        described = [self.hindsight.classes[state] for state in self.hindsight.states]
        for labels, classes in zip(LABELS, (self._known, described), strict=True):
            table[f"{labels}_class"] = classes
            table[f"{labels}_regime"] = [REGIME_OF.get(name, name) for name in classes]
        return table

    @cached_property
    def next_week(self) -> pd.DataFrame:
        """The mean return and annualised volatility of the week after each regime and class."""
        weeks = self.weeks[self.weeks["walk_forward_class"] != WARMING_UP].dropna()
        rows = [
            (labels, level, name, *_outcome(after, len(weeks)))
            for labels in LABELS
            for level, names in (("regime", REGIMES), ("class", CLASSES))
            for name in names
            if len(after := weeks["next_return"][weeks[f"{labels}_{level}"] == name])
        ]
        figures = ["weeks", "share", "mean_return", "standard_error", "volatility", "share_up"]
        return pd.DataFrame(rows, columns=["labels", "level", "name", *figures])

    def spells(self, labels: str) -> pd.DataFrame:
        """Each unbroken spell of one regime, by walk_forward or hindsight `labels`."""
        return spells_of(self.weeks[f"{labels}_regime"])

    @cached_property
    def durations(self) -> pd.DataFrame:
        """The number of each regime's spells, and their mean, median and longest in weeks."""
        spells = pd.concat({labels: self.spells(labels) for labels in LABELS}, names=["labels"])
        lengths = spells.groupby(["labels", "regime"])["weeks"]
        table = lengths.agg(spells="size", mean="mean", median="median", longest="max")
        order = pd.MultiIndex.from_product([LABELS, REGIMES], names=table.index.names)
        return table.loc[order[order.isin(table.index)]].reset_index()

    @cached_property
    def features(self) -> pd.DataFrame:
        """Each week's input to the model: `return_0` is its return, `return_1` the last one."""
        names = ["mean_return", "volatility", "downside_deviation"]
        if self.strategy.regime_features == "returns":
            names = [f"return_{back}" for back in range(self.strategy.regime_weeks)]
        return pd.DataFrame(self.points, self.weeks.index, names)

    @cached_property
    def centres(self) -> pd.DataFrame:
        """The centre of each hindsight class, in the units of `features`, and its weeks."""
        fit, names = self.hindsight, self.features.columns
        table = pd.DataFrame(fit.centres, pd.Index(fit.classes, name="hindsight_class"), names)
        return table.assign(weeks=np.bincount(fit.states, minlength=len(table)))

    @cached_property
    def fits(self) -> list[Regimes]:
        """The hindsight fit, and for plain k-means those from random seeds."""
        count, fit = self.options.random_starts * self.plain, self.hindsight
        return [fit, *random_fits(self.points, fit, count, self.options.seed)]

    @cached_property
    def seeds(self) -> pd.DataFrame:
        """K-means from random seeds against the gate's (row 0): inertia, same_class, quadrants."""
        return compare(self.points, self.fits)

    @cached_property
    def findings(self) -> list[str]:
        """What the tables show, in sentences."""
        weeks, spells = self.weeks, self.spells("walk_forward")["weeks"]
        ready = weeks[weeks["walk_forward_class"] != WARMING_UP]
        same = (ready["walk_forward_regime"] == ready["hindsight_regime"]).mean()
        latest = weeks["walk_forward_regime"].iloc[-1].replace("_", " ")
        lines = [
            f"The week that ended on {weeks.index[-1]:%Y-%m-%d} is labelled {latest}.",
            *(line for labels in LABELS for line in self._contrast(labels)),
            f"A walk-forward regime lasts {spells.mean():.1f} weeks on average, and "
            f"{(spells == 1).mean():.0%} of them last one week. Hindsight gives {same:.0%} of the "
            "weeks the same regime.",
        ]
        if len(random := self.seeds.iloc[1:]):
            inertia, coherent = random["inertia"], (random["quadrants"] == 4).sum()
            lines.append(
                f"Fits from {len(random)} random starts have {inertia.min():.3f} to "
                f"{inertia.max():.3f} times the sum of squares of the predefined seeds, and "
                f"{coherent} of them have an outer centre in every quadrant. The predefined seeds "
                f"end in {self.seeds.loc[0, 'quadrants']} of the 4 quadrants."
            )
        return lines

    @property
    def remarks(self) -> list[str]:
        """Sentences on the data that were left out or are suspect."""
        unfinished = ["The last week is not over, so it is left out."] * int(self.unfinished)
        return [*digest(self.panel.notes), *unfinished, CAUTION]

    def _contrast(self, labels: str) -> list[str]:
        """The week after an upward week against that after a downward one, by Welch's test."""
        table = self.next_week.query("labels == @labels and level == 'regime' and weeks >= 10")
        if not {"upward", "downward"} <= set(table["name"]):
            return []
        up, down = (table.set_index("name").loc[name] for name in ("upward", "downward"))
        error = math.hypot(up["standard_error"], down["standard_error"])
        p = math.erfc(abs(up["mean_return"] - down["mean_return"]) / error / math.sqrt(2))
        return [
            f"{'In hindsight' if labels == 'hindsight' else 'Walking forward'}, the next week "
            f"returned {up['mean_return']:+.2%} after an upward week and "
            f"{down['mean_return']:+.2%} after a downward one: "
            f"{'no' if p > LEVEL else 'a'} reliable difference "
            f"({p_text(p)}). Its volatility was "
            f"{up['volatility']:.1%} and {down['volatility']:.1%}."
        ]


def spells_of(regimes: pd.Series) -> pd.DataFrame:
    """Each unbroken spell in a Series of weekly regimes: its `regime`, and its `weeks`."""
    stretches = regimes.groupby((regimes != regimes.shift()).cumsum().to_numpy())
    table = stretches.agg(regime="first", weeks="size")
    return table[table["regime"] != WARMING_UP]


def _outcome(returns: pd.Series, weeks: int) -> tuple[float, ...]:
    count, yearly = len(returns), returns.std() * WEEKS_A_YEAR**0.5
    return count, count / weeks, returns.mean(), returns.sem(), yearly, (returns > 0).mean()
