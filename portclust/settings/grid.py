"""A sweep's grid: a strategy file in which any value may be a list, and strategies to vary."""

import math
from collections.abc import Mapping
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from portclust._util.sizes import MAX_TRIALS
from portclust.errors import SettingsError
from portclust.settings.account import TRIAL_SETTINGS, Account
from portclust.settings.files import agreed, in_file, overridden, plain, read_toml
from portclust.settings.kinds import begins_with_date
from portclust.settings.presets import file_or_preset
from portclust.settings.strategy import FIELDS, Strategy

STRATEGY = "strategy"  # the axis of the named strategies' labels


class Grid(NamedTuple):
    """The values that each setting takes. A table's entry has a dotted name: exposure.downward."""

    decision: dict[str, list[Any]]
    account: dict[str, list[Any]]
    strategies: dict[str, Strategy]
    """By label, the strategies that the other axes vary. With none, they vary the default."""

    @property
    def trials(self) -> int:
        """The number of combinations."""
        return math.prod(map(len, [*self.decision.values(), *self.account.values()]))

    def strategy(self, values: Mapping[str, Any]) -> Strategy:
        """The strategy that has one of each of the `decision` axes' values."""
        changes = nested(values)
        base = self.strategies[changes.pop(STRATEGY)].given() if self.strategies else {}
        return Strategy(**overridden(base, changes))

    def record(self) -> dict[str, Any]:
        """The grid as run.json holds it."""
        named = {label: strategy.given() for label, strategy in self.strategies.items()}
        axes = {"decision": self.decision, "account": self.account}
        return dict(plain(axes | ({"strategies": named} if named else {})))


def read_grid(grid: Any, strategy: Any = None, /, **overrides: Any) -> Grid:
    """A sweep's trials, from a grid file or its content, from named strategies, or from both.

    The strategies' own settings come first, then the grid's, then `overrides`. Every value is
    checked by itself. Values that only clash with each other fail their own trial.
    """
    if _names_strategies(grid):
        if strategy is not None:
            raise SettingsError("Give the strategies once: in place of the grid, or as strategy.")
        grid, strategy = {}, grid
    if grid is None and strategy is None:
        raise SettingsError("Give a grid (--grid), strategies to compare (--strategy), or both.")
    if grid is None or isinstance(grid, Mapping):
        decision = dict(grid or {})
        account = dict(decision.pop("account", {}))
        if "extends" in decision:
            raise SettingsError("extends is for files. Pass what to vary as strategy=.")
        return _checked(decision, account, strategy, overrides)
    if not isinstance(grid, str | PathLike):
        raise SettingsError("grid must be a file, a dict of lists, or a list of strategies.")
    decision, account = read_toml(grid, FIELDS)
    with in_file(grid):
        if not Path(grid).is_file():
            raise SettingsError("a grid must be an ordinary file, since it is read more than once.")
        return _checked(decision, account, strategy, overrides)


def _names_strategies(grid: Any) -> bool:
    if isinstance(grid, Mapping):
        return bool(grid) and all(isinstance(value, Strategy) for value in grid.values())
    return isinstance(grid, list | tuple | Strategy)


def _strategies(given: Any) -> tuple[dict[str, Strategy], list[dict[str, Any]]]:
    """The strategies by label, and the [account] table of each that is a file."""
    if given is None:
        return {}, []
    if isinstance(given, Mapping):
        named, accounts = _strategies(list(given.values()))
        pairs = zip(map(str, given), named.values(), strict=True)
        return {name: strategy.replace(name=name) for name, strategy in pairs}, accounts
    items = list(given) if isinstance(given, list | tuple) else [given]
    if not items or not all(isinstance(item, Strategy | str | PathLike) for item in items):
        raise SettingsError("Each of a sweep's strategies must be a Strategy, a preset or a file.")
    items = [item if isinstance(item, Strategy) else file_or_preset(item) for item in items]
    found = [item if isinstance(item, Strategy) else Strategy.from_toml(item) for item in items]
    accounts = [Account.from_toml(item).given() for item in items if isinstance(item, Path)]
    return dict(zip(_labels(found), found, strict=True)), accounts


def _labels(strategies: list[Strategy]) -> list[str]:
    """Namesakes are told apart by the settings in which they differ, or else by their position."""
    labels = []
    for strategy in strategies:
        namesakes = [other for other in strategies if other.label == strategy.label]
        own = [
            f"{name}={plain(value)}"
            for name, value in strategy.given().items()
            if any(other.key(name) != strategy.key(name) for other in namesakes)
        ]
        labels.append(f"{strategy.label} ({', '.join(own)})" if own else strategy.label)
    return [f"{text} #{n}" if labels.count(text) > 1 else text for n, text in enumerate(labels, 1)]


def combinations(axes: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Every way to take one value from each axis, as dicts by the axes' names."""
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Settings with dotted names, such as exposure.downward, turned back into nested dicts."""
    settings: dict[str, Any] = {}
    for name, value in flat.items():
        table, dot, entry = name.partition(".")
        settings[table] = {**settings.get(table, {}), entry: value} if dot else value
    return settings


def _checked(
    decision: dict[str, Any], account: dict[str, Any], named: Any, overrides: dict[str, Any]
) -> Grid:
    for name, value in overrides.items():
        (decision if name in Strategy.model_fields else account)[name] = value
    strategies, accounts = _strategies(named)
    unused = Account.model_fields.keys() - TRIAL_SETTINGS
    account = overridden(agreed(accounts, {*account, *unused}), account)
    account = {name: value for name, value in account.items() if name not in unused}
    grid = Grid(_axes(decision), _axes(account), strategies)
    for model, axes in ((Strategy, grid.decision), (Account, grid.account)):
        for name, values in axes.items():
            if not values:
                raise SettingsError(f"{name} is an empty list. Give it at least one value.")
            distinct: dict[object, Any] = {}
            for value in values:
                distinct.setdefault(model(**nested({name: value})).key(), value)
            axes[name] = list(distinct.values())
    if strategies:
        grid.decision[STRATEGY] = list(strategies)
    if (trials := grid.trials) > MAX_TRIALS:
        raise SettingsError(f"The grid has {trials:,} trials, and the limit is {MAX_TRIALS:,}.")
    return grid


def _axes(settings: Mapping[str, Any], prefix: str = "") -> dict[str, list[Any]]:
    def listed(value: Any) -> bool:
        return isinstance(value, list | tuple | range) or type(value).__name__ == "ndarray"

    def varies(value: Any) -> bool:
        return any(map(varies, value.values())) if isinstance(value, Mapping) else listed(value)

    axes: dict[str, list[Any]] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping) and (name == "exposure" or varies(value)):
            axes |= _axes(value, f"{prefix}{name}.")
        elif listed(value) and not _one_list(prefix + name, value):
            axes[prefix + name] = value.tolist() if hasattr(value, "tolist") else list(value)
        else:
            axes[prefix + name] = [value]
    return axes


def _one_list(name: str, values: Any) -> bool:
    """Whether a list is one value: of tickers, dates or files. A list of lists is an axis."""
    if name == "fx":
        return not any(isinstance(value, bool | list | tuple) for value in values)
    if name == "exclude":
        return all(isinstance(value, str) for value in values)
    dated = [begins_with_date(value) for value in values]
    return name == "rebalance" and bool(dated) and all(dated)
