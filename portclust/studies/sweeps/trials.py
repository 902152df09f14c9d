"""A grid's trials, each with its settings and the start that all of them share."""

import datetime as dt
import json
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from portclust._util.sizes import MAX_CELLS
from portclust.decision.needs import require_inputs, tables_used
from portclust.decision.schedule import Schedule, covered_start, history_of, schedule
from portclust.decision.timing import Timing
from portclust.errors import DataError, PortclustError, SettingsError
from portclust.files.prices import read_prices
from portclust.inputs.panels import panel_of, up_to, with_volume
from portclust.market.panel import Panel
from portclust.results import provenance
from portclust.settings.account import Account
from portclust.settings.files import plain
from portclust.settings.grid import Grid, combinations, nested
from portclust.settings.strategy import Strategy
from portclust.trading.terms import Terms, account_terms, flows_of


@dataclass(eq=False)
class Scenario:
    """One combination of the [account] values. Its trials are ranked among themselves."""

    label: str
    """The values that vary, as in "cost_bps=5". It is empty if the sweep has one scenario."""
    values: dict[str, Any]
    account: Account
    panel: int
    """The position of its prices in `SweepPlan.panels`."""
    terms: Terms
    """Those of its earliest trials. Flows begin with each trial's own first trade day."""


@dataclass(eq=False)
class Trial:
    """One strategy in one scenario. `values` are the grid's values that make the strategy.

    A trial that cannot run at all has an `error` in place of a strategy or a schedule.
    """

    number: int
    values: dict[str, Any]
    scenario: Scenario
    strategy: Strategy | None = None
    schedule: Schedule | None = None
    terms: Terms | None = None
    error: str | None = None


@dataclass
class SweepPlan:
    """All that a sweep will run. Scenarios that read the market alike share a panel."""

    grid: Grid
    panels: list[Panel]
    scenarios: list[Scenario]
    trials: list[Trial]

    @cached_property
    def data(self) -> list[dict[str, Any]]:
        """What each panel holds, with its hash."""
        return [provenance.describe_data(panel) for panel in self.panels]

    def fingerprint(self) -> dict[str, str]:
        """Hashes that tell whether a stored sweep had this data and this grid."""
        strategies = [trial.strategy for trial in self.trials if trial.strategy]
        data = [described["sha256"] for described in self.data]
        data += [array for each in self.scenarios for array in provenance.terms_inputs(each.terms)]
        data += provenance.strategy_inputs(self.panels[0], strategies)
        steps = sorted(map(provenance.step_code, provenance.user_steps(strategies)))
        grid = [json.dumps(self.grid.record(), sort_keys=True), *dict.fromkeys(steps)]
        return {"grid": provenance.hashed(grid), "data": provenance.hashed(data)}


def prepare(source: Any, grid: Grid) -> SweepPlan:
    """Read the inputs, and list the trials with their trade days. `source` holds the prices."""
    prices = read_prices(source)
    decisions = combinations(dict(sorted(grid.decision.items())))
    accounts = combinations(dict(sorted(grid.account.items())))
    if len(decisions) * len(accounts) * len(prices) > MAX_CELLS:
        raise DataError(f"The trials' returns would be over {MAX_CELLS:,} numbers. Split the grid.")
    strategies = [_strategy(grid, values) for values in decisions]
    plan = SweepPlan(grid, [], [], [])
    places: dict[Hashable, int] = {}
    timings: list[tuple[dt.date, list[Schedule | PortclustError]]] = []
    for values in accounts:
        account = Account(**nested(values))
        place = places.setdefault(account.market_settings().key(), len(places))
        if place == len(plan.panels):
            plan.panels.append(
                panel_of(up_to(prices, account.end), with_volume(account, source, prices))
            )
            start = _common_start(plan.panels[place], account.start, strategies)
            timings.append((start, _schedules(plan.panels[place], start, strategies)))
        panel, (start, schedules) = plan.panels[place], timings[place]
        account = account.replace(start=start)
        firsts = {days.first for days in schedules if isinstance(days, Schedule)}
        terms = account_terms(panel, account, min(firsts, default=len(panel.dates) - 1))
        varied = [name for name in values if len(grid.account[name]) > 1]
        label = ", ".join(f"{name}={shown(grid.account[name], values[name])}" for name in varied)
        plan.scenarios.append(scenario := Scenario(label, values, account, place, terms))
        own = {row: terms._replace(flows=flows_of(panel, account, row)[0]) for row in firsts}
        for chosen, strategy, days in zip(decisions, strategies, schedules, strict=True):
            trial = Trial(len(plan.trials), chosen, scenario)
            if isinstance(strategy, Strategy) and isinstance(days, Schedule):
                trial.strategy, trial.schedule, trial.terms = strategy, days, own[days.first]
            else:
                trial.error = str(days)
            plan.trials.append(trial)
    return plan


def shown(axis: list[Any], value: Any) -> Any:
    """A value of a grid's axis as text for a table. Those that would read alike are numbered."""
    texts = [plain(other) for other in axis]
    position = next(i for i, other in enumerate(axis) if other is value)
    text = texts[position]
    if texts.count(text) > 1:
        return f"{text} #{position + 1}"
    return (
        json.dumps(text) if isinstance(text, dict | list) else "default" if text is None else text
    )


def _strategy(grid: Grid, values: dict[str, Any]) -> Strategy | SettingsError:
    try:
        return grid.strategy(values)
    except SettingsError as error:
        return error


def _schedules(
    panel: Panel, start: dt.date | None, strategies: list[Strategy | SettingsError]
) -> list[Schedule | PortclustError]:
    """For each strategy its schedule, or why it cannot run."""
    made: dict[Hashable, Schedule] = {}
    found: list[Schedule | PortclustError] = []
    for strategy in strategies:
        try:
            if isinstance(strategy, SettingsError):
                raise strategy
            require_inputs(panel, strategy)
            key = Timing.of(strategy), *tables_used(panel, strategy)  # They may expire.
            if key not in made:
                made[key] = schedule(panel, strategy, start)
            found.append(made[key])
        except PortclustError as error:
            found.append(error)
    return found


def _common_start(
    panel: Panel, start: dt.date | None, strategies: list[Strategy | SettingsError]
) -> dt.date:
    """The first date on which every trial that can run at all has a full window, and its data."""
    schedules = _schedules(panel, start, strategies)
    able = [
        (strategy, days)
        for strategy, days in zip(strategies, schedules, strict=True)
        if isinstance(strategy, Strategy) and isinstance(days, Schedule)
    ]
    if not able:
        raise next(failure for failure in schedules if isinstance(failure, PortclustError))
    ready = panel.dates[max(history_of(panel, strategy) for strategy, _ in able)].date()
    return max(ready, covered_start(panel, (strategy for strategy, _ in able), start) or ready)
