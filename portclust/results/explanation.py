"""Why a stock was or was not held after a given trade day."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.threads import single_blas_thread
from portclust.clustering.matrices import of_square
from portclust.clustering.trees import agglomerate
from portclust.decision.context import DecisionContext
from portclust.decision.pipeline import rebalance_of
from portclust.decision.risk_model import RiskModel
from portclust.decision.selection import DistantClusters
from portclust.decision.state import Choice
from portclust.errors import SettingsError
from portclust.market.eligibility import ELIGIBLE, REASONS
from portclust.market.view import View
from portclust.settings.kinds import parse_day
from portclust.settings.models import is_model
from portclust.settings.steps import step_name
from portclust.trading.plan import Plan
from portclust.weights.least_risk import swap_effects


@dataclass
class Explanation:
    """Why a stock was or was not held, from `Result.explain`. It prints as sentences."""

    ticker: str
    """The stock."""
    date: pd.Timestamp
    """The trade day of the decision."""
    eligible: bool
    """Whether it was in the investable universe."""
    picked: bool
    """Whether it was selected."""
    weight: float
    """Its target, as a fraction of the whole account."""
    regime: str | None
    """The market's regime, or None without a gate."""
    exposure: float
    """The share of equity that the gate allowed in stocks."""
    reason: str = ""
    """Why, in a sentence."""
    cluster: int | None = None
    """The number of its cluster, if it had one."""
    members: list[str] = field(default_factory=list)
    """The tickers in that cluster."""
    distances: dict[str, float] = field(default_factory=dict)
    """From its cluster to each chosen one, named by its pick."""
    tranche: int = 0
    """The tranche whose decision this was, counted from 0."""
    tranches: list[float] = field(default_factory=list)
    """The stock's weight within each tranche."""

    def __str__(self) -> str:
        whose = f", in tranche {self.tranche}" if len(self.tranches) > 1 else ""
        lines = [f"{self.ticker} on {self.date:%Y-%m-%d}{whose}: {self.reason}"]
        if self.cluster is not None:
            more = f" and {len(self.members) - 12} more" if len(self.members) > 12 else ""
            lines.append(f"Cluster {self.cluster}: {', '.join(self.members[:12])}{more}.")
            gaps = ", ".join(f"{pick} {gap:.3f}" for pick, gap in self.distances.items())
            lines.append(f"Distance to the chosen clusters, by their picks: {gaps}.")
        regime = f"regime {self.regime}" if self.regime else "no gate"
        lines.append(f"Weight {self.weight:.2%}; {regime}, exposure {self.exposure:.0%}.")
        if whose:
            lines.append(f"Within each tranche: {', '.join(f'{w:.2%}' for w in self.tranches)}.")
        return "\n".join(lines)


class Tree(NamedTuple):
    """One trade day's clustering, from `Result.tree`."""

    date: pd.Timestamp
    """The trade day."""
    tickers: list[str]
    """The stocks that were clustered."""
    linkage: Floats
    """The scipy linkage matrix over `tickers`."""
    labels: Ints
    """The cluster of each of `tickers`."""
    picks: list[str]
    """The tickers that were picked."""


def explain(plan: Plan, ticker: str, date: Any) -> Explanation:
    """Why a stock was or was not held, as decided on the last trade day up to `date`."""
    panel, column = plan.panel, plan.panel.column(ticker)
    tranche, choice = _choice_at(plan, date)
    view, signal, stock = plan.view(choice.row), plan.signals[choice.row], np.array([column])
    state = next(state for state in plan.states if state.row == choice.row)
    judged = column not in choice.pool and not is_model(plan.strategy.weights)
    excluded = view.exclusions()[column] if judged else ELIGIBLE
    found = Explanation(
        ticker=ticker,
        date=panel.dates[choice.row],
        eligible=not excluded,
        picked=column in choice.picks,
        weight=float(state.target(panel, view.last).of(stock)[0]),
        regime=signal.regime,
        exposure=signal.exposure,
        tranche=tranche,
        tranches=[float(t.weights.of(stock)[0] * t.invested) for t in state.tranches],
    )
    if excluded:
        found.reason = f"not eligible, because {REASONS[excluded]}."
    elif found.picked:
        found.reason = "picked again" if column in choice.previous else "picked"
        weighed = choice.weights.of(stock)[0]
        found.reason += "." if weighed else ", but the weights step gave it none."
    elif column not in choice.pool:
        found.reason = _kept_out(plan, view, choice, column)
    else:
        found.reason = "eligible, but the selection did not pick it."
    if column in choice.pool and choice.labels is not None and plan.strategy.clustered:
        _in_clusters(found, plan, view, choice, column)
    if column in choice.pool and plan.strategy.selection == "least_risk":
        found.reason += _best_swap(plan, view, choice, column)
    if column in choice.pool and choice.reshaped:
        found.reason += " The limits on weights changed this day's picks."
    until = pd.Timestamp(parse_day(date))
    for later in plan.states:
        if later.row >= choice.row and column in later.sold and panel.dates[later.row] <= until:
            found.reason += f" A rule sold it on {panel.date(later.row)}."
    return found


def tree_at(plan: Plan, date: Any) -> Tree | None:
    """The clustering of the last trade day up to `date`, or None if that day had none."""
    choice, tickers = _choice_at(plan, date)[1], plan.panel.tickers
    if choice.labels is None:
        return None
    merges = _agglomerated(plan, plan.view(choice.row), choice)[0]
    names, picks = tickers[choice.pool].tolist(), tickers[choice.picks].tolist()
    return Tree(plan.panel.dates[choice.row], names, merges, choice.labels, picks)


def _choice_at(plan: Plan, date: Any) -> tuple[int, Choice]:
    """The last rebalance up to a date, and its tranche."""
    keys = list(plan.choices)
    days = plan.panel.dates[[row for row, _ in keys]]
    try:
        day = pd.Timestamp(parse_day(date))
    except ValueError as error:
        raise SettingsError(f"The date cannot be '{date}': {error}.") from None
    position = int(days.searchsorted(day, side="right")) - 1
    if position < 0:
        raise SettingsError(f"{date} is before the first trade day, {days[0]:%Y-%m-%d}.")
    return keys[position][1], plan.choices[keys[position]]


def _agglomerated(plan: Plan, view: View, choice: Choice) -> tuple[Floats, Floats]:
    """A choice's tree, and the distances between its clusters."""
    clustering = rebalance_of(plan.strategy).scanner.clustering
    assert clustering and choice.labels is not None
    count = int(choice.labels.max()) + 1
    with single_blas_thread():
        distances = clustering.matrix(view, choice.pool)
    tree, cuts = agglomerate(of_square(distances), plan.strategy.linkage, [count])
    return tree, cuts[count].between


def _kept_out(plan: Plan, view: View, choice: Choice, column: int) -> str:
    screen = rebalance_of(plan.strategy).scanner.screen
    columns = screen.universe(view)
    if is_model(plan.strategy.weights):
        return "not one of the model's holdings that could be traded."
    if column not in columns:
        return "passed over as cash-like: its volatility is under a tenth of the median."
    if len(columns) < screen.fewest:
        return f"not picked, because {screen.why_empty(view)}."
    ranks = screen.ranks(view, columns, choice.previous)
    own = {name: values[columns.searchsorted(column)] for name, values in ranks.items()}
    failed = [
        f"it is not among the {name}" if rank > 1 else f"it has no value for the {name}"
        for name, rank in own.items()
        if not rank <= 1
    ]
    if not failed:
        return 'not picked: your own step said "hold" before anything was held.'
    return f"kept out by a screen: {', and '.join(failed)}."


def _best_swap(plan: Plan, view: View, choice: Choice, column: int) -> str:
    """What the best swap of this stock, into the picks or out of them, would do to their risk."""
    pool, picks, risk_model = choice.pool, choice.picks, RiskModel.of(plan.strategy)
    picked = np.isin(pool, picks)
    if picked.all() or risk_model.reads_state or risk_model.reads_ledger:
        return ""
    risk = risk_model.of_stocks(DecisionContext(view, choice.previous, 0.0, pool=pool), pool)
    weights = picked / len(picks)
    involved = ((picks == column)[:, None] | (pool == column)) & ~picked
    effects = np.where(involved, swap_effects(risk, weights), np.inf)
    out, into = divmod(int(effects.argmin()), len(pool))
    variances = risk.variance(weights) + np.array([0.0, effects[out, into]])
    now, then = np.sqrt(view.panel.periods_per_year * variances)
    sticks = then < now and picks[out] in choice.previous and not choice.reshaped
    return (
        f" Equally weighted, the picks have a volatility of {now:.2%}. At best, with "
        f"{view.panel.tickers[pool[into]]} in place of {view.panel.tickers[picks[out]]}, it would "
        f"be {then:.2%}{', which gains too little to overcome stickiness' * bool(sticks)}."
    )


def _in_clusters(found: Explanation, plan: Plan, view: View, choice: Choice, column: int) -> None:
    assert choice.labels is not None
    tickers, labels = plan.panel.tickers, choice.labels
    between = _agglomerated(plan, view, choice)[1]
    found.cluster = cluster = int(labels[choice.pool.searchsorted(column)])
    found.members = tickers[choice.pool[labels == cluster]].tolist()
    chosen = dict(zip(labels[choice.pool.searchsorted(choice.picks)], choice.picks, strict=True))
    gaps = {tickers[pick]: float(between[cluster, c]) for c, pick in chosen.items() if c != cluster}
    found.distances = dict(sorted(gaps.items(), key=lambda item: item[1]))
    if found.picked:
        return
    if cluster in chosen:
        rule = f"by the rule {step_name(plan.strategy.representative)}"
        keeps_picks = DistantClusters.of(plan.strategy).keeps_picks(view)
        if keeps_picks and chosen[cluster] in choice.previous:
            rule = "a previous pick"
        found.reason = f"not picked: its cluster gave {tickers[chosen[cluster]]}, {rule}."
    else:
        nearest = next(iter(found.distances))
        found.reason = (
            f"not picked: its cluster was not chosen, and lies nearest that of {nearest}."
        )
