"""The user's strategies and their baselines, run side by side."""

import datetime as dt
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from portclust._util.progress import Progress
from portclust.decision.needs import require_inputs
from portclust.decision.pipeline import Pipeline, compile_strategy
from portclust.decision.schedule import covered_start, first_day
from portclust.decision.timing import Timing
from portclust.errors import SettingsError
from portclust.market.panel import Panel
from portclust.results.benchmarks import covers_run
from portclust.settings.account import DEFAULT_BASELINES, Account
from portclust.settings.models import is_model
from portclust.settings.strategy import Linkage, Strategy
from portclust.studies.entries import Entry, Group, run_entries
from portclust.trading.runs import CONSTANT_EXPOSURE, Role, Run, hold
from portclust.trading.terms import account_terms

EQUAL_WEIGHT, MARKET, BENCHMARK = "equal-weight", "market", "benchmark"
RESERVED = (MARKET, BENCHMARK, CONSTANT_EXPOSURE, "date")


class Comparison(NamedTuple):
    """The finished runs by name. The first is the strategy under test."""

    runs: dict[str, Run]
    start: dt.date | None
    """The date from which all of their schedules were made."""


def compare(
    panel: Panel, strategies: Sequence[Strategy], account: Account, progress: Progress
) -> Comparison:
    """Run the user's strategies, their baselines and any indices, all from one first trade day."""
    group, start = line_up(panel, strategies, account)
    (runs,) = run_entries(panel, [group], start, progress)
    return Comparison(with_indices(runs, account), start)


def line_up(
    panel: Panel, strategies: Sequence[Strategy], account: Account
) -> tuple[Group, dt.date | None]:
    """The strategies and their baselines, from the latest of their first days, and `start`."""
    entries = with_baselines(strategies, account)
    for strategy in strategies:
        require_inputs(panel, strategy)
    start = covered_start(panel, strategies, account.start)
    first = max(first_day(panel, strategy, start) for _, strategy in entries.values())
    return Group(account_terms(panel, account, first), first, entries), start


def with_indices(runs: dict[str, Run], account: Account) -> dict[str, Run]:
    """The runs, and then the account's market and benchmark, held from the same day."""
    tested, indices = next(iter(runs.values())), {}
    if account.baselines and account.market is not None:
        indices[MARKET] = tested.panel.market
    benchmark = None if account.benchmark is None else tested.panel.benchmark
    if account.baselines and benchmark is not None and covers_run(benchmark, tested):
        indices[BENCHMARK] = benchmark
    given = tested.panel, tested.terms, tested.decided.schedule.first
    return runs | {name: hold(name, index, *given) for name, index in indices.items()}


def whole_universe(strategy: Strategy, weights: str = "equal") -> Strategy:
    """Every eligible stock, on the strategy's own trade days, with no gate."""
    timing = Timing.of(strategy, tranches=1).settings
    del timing["needs_window"]
    return Strategy(picks="all", weights=weights, gate=False, **timing)


def with_baselines(strategies: Sequence[Strategy], account: Account) -> dict[str, Entry]:
    """The user's strategies, then each baseline of the first that is not among them."""
    entries: dict[str, Entry] = {}
    named = [strategy.name for strategy in strategies if strategy.name]
    for strategy in strategies:
        if strategy.name in entries or strategy.name in RESERVED:
            raise SettingsError(f"The name '{strategy.name}' is taken. Choose another.")
        name = strategy.name or _unused_name(strategy.label, [*entries, *named])
        entries[name] = Entry(Role.OWN, strategy)
    wanted = DEFAULT_BASELINES if account.baselines is True else account.baselines or ()
    if account.baselines is True and strategies[0].selection == "least_risk":
        wanted = tuple(name for name in wanted if name not in ("single", "complete"))
    own = {_effective_pipeline(strategy) for strategy in strategies}
    for name, entry in _baselines(strategies[0], wanted):
        if _effective_pipeline(entry.strategy) in own:
            continue
        if name in entries and entries[name].strategy.name:
            raise SettingsError(f"The name '{name}' is taken. Choose another.")
        entries[_unused_name(name, entries)] = entry
    return entries


def _baselines(strategy: Strategy, wanted: Sequence[str]) -> Iterator[tuple[str, Entry]]:
    for name in wanted:
        if name == "ungated":
            yield f"{strategy.label}-ungated", Entry(Role.UNGATED, strategy.replace(gate=False))
        elif name == EQUAL_WEIGHT and is_model(strategy.weights):  # of its own holdings
            share = sum(strategy.weights.values()) / len(strategy.weights)
            equal = dict.fromkeys(strategy.weights, share)
            yield name, Entry(Role.EQUAL, strategy.replace(name=name, weights=equal, gate=False))
        elif name == EQUAL_WEIGHT:
            yield name, Entry(Role.EQUAL, whole_universe(strategy))
        elif name == "min_variance":
            yield name, Entry(Role.RIVAL, whole_universe(strategy, name))
        elif name in ("least_risk", "low_volatility"):
            picks = None if strategy.picks == "all" else strategy.picks
            like = whole_universe(strategy) if is_model(strategy.weights) else strategy
            like = like.replace(covariance="factor") if name == "least_risk" else like
            yield name, Entry(Role.RIVAL, like.replace(name=name, selection=name, picks=picks))
        elif strategy.picks != "all":
            other = strategy.replace(name=name, linkage=cast(Linkage, name), selection="distant")
            yield name, Entry(Role.LINKAGE, other)


def _effective_pipeline(strategy: Strategy) -> Pipeline:
    """Equal for strategies that differ only in settings that have no effect."""
    pipeline = compile_strategy(strategy)
    return pipeline if pipeline.gate and pipeline.gate.can_act else replace(pipeline, gate=None)


def _unused_name(name: str, taken: Collection[str]) -> str:
    names = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 3)))
    return next(other for other in names if other not in (*taken, *RESERVED))
