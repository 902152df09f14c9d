"""Why a stock was or was not held after a given trade day."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from portclust.errors import SettingsError, suggest
from portclust.market.eligibility import REASONS, exclusions
from portclust.market.panel import Panel
from portclust.trading.runner import Plan


@dataclass
class Explanation:
    """It prints as sentences. `distances` are to the chosen clusters, named by their picks."""

    ticker: str
    date: pd.Timestamp
    eligible: bool
    picked: bool
    weight: float
    regime: str | None
    exposure: float
    reason: str = ""
    cluster: int | None = None
    members: list[str] = field(default_factory=list)
    distances: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"{self.ticker} on {self.date:%Y-%m-%d}: {self.reason}"]
        if self.cluster is not None:
            more = f" and {len(self.members) - 12} more" if len(self.members) > 12 else ""
            lines.append(f"Cluster {self.cluster}: {', '.join(self.members[:12])}{more}.")
            gaps = ", ".join(f"{pick} {gap:.3f}" for pick, gap in self.distances.items())
            lines.append(f"Distance to the chosen clusters, by their picks: {gaps}.")
        regime = f"regime {self.regime}" if self.regime else "no gate"
        lines.append(f"Weight {self.weight:.2%}; {regime}, exposure {self.exposure:.0%}.")
        return "\n".join(lines)


def decision_at(panel: Panel, plan: Plan, date: Any) -> int:
    """The position of the last trade day up to a date."""
    days = panel.dates[plan.path.schedule.rows]
    position = int(days.searchsorted(pd.Timestamp(date).tz_localize(None), side="right")) - 1
    if position < 0:
        raise SettingsError(f"{date} is before the first trade day, {days[0]:%Y-%m-%d}.")
    return position


def explain(panel: Panel, plan: Plan, ticker: str, date: Any) -> Explanation:
    if ticker not in panel.tickers:
        close = suggest(str(ticker), panel.tickers, "See the columns of the prices.")
        raise SettingsError(f"There is no ticker '{ticker}'. {close}")
    path, i, column = plan.path, decision_at(panel, plan, date), panel.tickers.get_loc(ticker)
    row, today, picks = int(path.schedule.rows[i]), path.candidates[i], path.picks[i]
    regime, exposure = plan.regime_on(row)
    share = float(path.holdings[i].weights_of(np.array([column]))[0])
    weight = share * path.holdings[i].invested * exposure
    excluded = exclusions(panel, path.schedule, row)[column]
    found = Explanation(
        ticker, panel.dates[row], not excluded, column in picks, weight, regime, exposure
    )

    if excluded:
        found.reason = f"not eligible, because {REASONS[excluded]}."
    elif found.picked:
        again = i > 0 and column in path.picks[i - 1]
        found.reason = "picked again" if again else "picked"
        found.reason += "." if share else ", but the optimiser gave it no weight."
    else:
        found.reason = "eligible, but the selection did not pick it."
    if excluded or today.partition is None:
        return found

    labels, between = today.partition
    found.cluster = cluster = int(labels[np.searchsorted(today.eligible, column)])
    found.members = panel.tickers[today.eligible[labels == cluster]].tolist()
    chosen = dict(zip(labels[np.searchsorted(today.eligible, picks)], picks, strict=True))
    gaps = {
        panel.tickers[pick]: float(between[cluster, c])
        for c, pick in chosen.items()
        if c != cluster
    }
    found.distances = dict(sorted(gaps.items(), key=lambda item: item[1]))
    if cluster not in chosen:
        nearest = next(iter(found.distances))
        found.reason = (
            f"not picked: its cluster was not chosen, and lies nearest that of {nearest}."
        )
    elif not found.picked:
        kept = plan.strategy.stickiness and i > 0 and chosen[cluster] in path.picks[i - 1]
        rule = "a previous pick" if kept else f"by the rule {plan.strategy.representative}"
        found.reason = f"not picked: its cluster gave {panel.tickers[chosen[cluster]]}, {rule}."
    return found
