"""A grid's trials, each with its settings and the start that all of them share."""

import hashlib
import inspect
import json
import sys
import uuid
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from pickle import PicklingError
from typing import Any

import cloudpickle
import pandas as pd

from portclust._util.sizes import MAX_CELLS
from portclust.errors import DataError, PortclustError, SettingsError
from portclust.market.panel import PANEL_SETTINGS, Panel, build_panel
from portclust.market.schedule import Schedule, schedule
from portclust.results.provenance import describe_data
from portclust.settings.account import Account
from portclust.settings.files import STEPS, plain
from portclust.settings.grid import Grid, combinations, nested
from portclust.settings.steps import is_own, resolve
from portclust.settings.strategy import Strategy
from portclust.trading.terms import Terms, account_terms


@dataclass(eq=False)
class Setting:
    """One combination of the [account] values. Its trials are ranked among themselves."""

    label: str
    values: dict[str, Any]
    account: Account
    panel: int
    terms: Terms


@dataclass(eq=False)
class Trial:
    """A trial that cannot run at all has an `error` in place of a strategy or a schedule."""

    number: int
    values: dict[str, Any]
    setting: Setting
    strategy: Strategy | None = None
    schedule: Schedule | None = None
    error: str | None = None


@dataclass
class Study:
    grid: Grid
    panels: list[Panel]
    settings: list[Setting]
    trials: list[Trial]

    def fingerprint(self) -> dict[str, str]:
        """Hashes that tell whether a stored sweep had this data and this grid."""
        data = hashlib.sha256("".join(describe_data(p)["sha256"] for p in self.panels).encode())
        for setting in self.settings:
            data.update(setting.terms.cash_rates.tobytes() + setting.terms.recovery.tobytes())
        steps = [
            step for name in STEPS for step in self.grid.decision.get(name, ()) if is_own(step)
        ]
        grid = json.dumps([plain(self.grid), [_source(step) for step in steps]], sort_keys=True)
        return {"data": data.hexdigest(), "grid": hashlib.sha256(grid.encode()).hexdigest()}


def prepare(prices: pd.DataFrame, grid: Grid) -> Study:
    decisions = combinations(dict(sorted(grid.decision.items())))
    accounts = combinations(dict(sorted(grid.account.items())))
    if len(decisions) * len(accounts) * len(prices) > MAX_CELLS:
        raise DataError(f"The trials' returns would be over {MAX_CELLS:,} numbers. Split the grid.")
    strategies = [_strategy(values) for values in decisions]
    study = Study(grid, [], [], [])
    places: dict[Hashable, int] = {}
    for values in accounts:
        account = Account(**nested(values))
        place = places.setdefault(account.key(*PANEL_SETTINGS), len(places))
        if place == len(study.panels):
            study.panels.append(build_panel(prices, account))
        panel = study.panels[place]
        account = account.replace(start=_common_start(panel, account, strategies))
        terms = account_terms(panel, account, int(panel.dates.searchsorted(str(account.start))))
        varied = [name for name in values if len(grid.account[name]) > 1]
        label = ", ".join(f"{name}={shown(grid.account[name], values[name])}" for name in varied)
        study.settings.append(setting := Setting(label, values, account, place, terms))
        for chosen, strategy in zip(decisions, strategies, strict=True):
            trial = Trial(len(study.trials), chosen, setting)
            study.trials.append(trial)
            try:
                if isinstance(strategy, SettingsError):
                    raise strategy
                trial.strategy, trial.schedule = strategy, schedule(panel, strategy, account.start)
            except PortclustError as error:
                trial.error = str(error)
    return study


def shown(axis: list[Any], value: Any) -> Any:
    """A value for a table. Objects that would read alike are told apart by their position."""
    texts = [plain(other) for other in axis]
    position = next(i for i, other in enumerate(axis) if other is value)
    text = texts[position]
    if texts.count(text) > 1:
        return f"{text} #{position + 1}"
    return json.dumps(text) if isinstance(text, dict) else "default" if text is None else text


def _strategy(values: dict[str, Any]) -> Strategy | SettingsError:
    try:
        return Strategy(**nested(values))
    except SettingsError as error:
        return error


def _common_start(panel: Panel, account: Account, strategies: list[Any]) -> Any:
    """The first date on which every trial that can run at all has a full window."""
    ready, failure = [], None
    for strategy in strategies:
        try:
            if isinstance(strategy, SettingsError):
                raise strategy
            days = schedule(panel, strategy, account.start)
            ready.append(panel.dates[days.lookback + days.lag].date())
        except PortclustError as error:
            failure = failure or error
    if failure and not ready:
        raise failure
    return max([*ready, account.start or min(ready)])


def _source(step: Any) -> str:
    """A step's whole module and its state, so that a sweep is not resumed after either changes."""
    target, parts = resolve(step), []
    module = sys.modules.get(getattr(getattr(target, "func", target), "__module__", ""))
    if module and module.__name__ != "__main__":  # What is defined there is pickled whole.
        with suppress(OSError, TypeError):
            parts.append(inspect.getsource(module).encode())
    if not isinstance(step, str):
        try:
            parts.append(cloudpickle.dumps(step))
        except (TypeError, PicklingError):  # It cannot be compared, so it counts as changed.
            parts.append(uuid.uuid4().bytes)
    return hashlib.sha256(b"".join(parts)).hexdigest()
