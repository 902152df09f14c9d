"""A grid: a strategy file in which any value may be a list."""

import math
from collections.abc import Mapping
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from portclust._util.sizes import MAX_TRIALS
from portclust.errors import SettingsError
from portclust.settings.account import TRIAL_SETTINGS, Account
from portclust.settings.files import in_file, read_toml
from portclust.settings.kinds import begins_with_date
from portclust.settings.strategy import FIELDS, Strategy


class Grid(NamedTuple):
    """The values of each setting. An entry of a table has a dotted name: exposure.downward."""

    decision: dict[str, list[Any]]
    account: dict[str, list[Any]]


def read_grid(grid: str | PathLike[str] | Mapping[str, Any], **overrides: Any) -> Grid:
    """Check every value by itself. Values that only clash with each other fail their own trial."""
    if isinstance(grid, Mapping):
        decision = {name: value for name, value in grid.items() if name != "account"}
        return _checked(decision, dict(grid.get("account", {})), overrides)
    decision, account = read_toml(grid, FIELDS)
    with in_file(grid):
        if not Path(grid).is_file():
            raise SettingsError("a grid must be an ordinary file, since it is read more than once.")
        return _checked(decision, account, overrides)


def combinations(axes: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted names back into tables."""
    settings: dict[str, Any] = {}
    for name, value in flat.items():
        table, dot, entry = name.partition(".")
        settings[table] = {**settings.get(table, {}), entry: value} if dot else value
    return settings


def _checked(decision: dict[str, Any], account: dict[str, Any], overrides: dict[str, Any]) -> Grid:
    for name, value in overrides.items():
        (decision if name in Strategy.model_fields else account)[name] = value
    unused = Account.model_fields.keys() - TRIAL_SETTINGS
    account = {name: value for name, value in account.items() if name not in unused}
    grid = Grid(_axes(decision), _axes(account))
    for model, axes in zip((Strategy, Account), grid, strict=True):
        for name, values in axes.items():
            if not values:
                raise SettingsError(f"{name} is an empty list. Give it at least one value.")
            distinct: dict[object, Any] = {}
            for value in values:
                distinct.setdefault(model(**nested({name: value})).key(), value)
            axes[name] = list(distinct.values())
    trials = math.prod(len(values) for axes in grid for values in axes.values())
    if trials > MAX_TRIALS:
        raise SettingsError(f"The grid has {trials:,} trials, and the limit is {MAX_TRIALS:,}.")
    return grid


def _axes(settings: Mapping[str, Any], prefix: str = "") -> dict[str, list[Any]]:
    def listed(value: Any) -> bool:
        return isinstance(value, list | tuple | range) or type(value).__name__ == "ndarray"

    axes: dict[str, list[Any]] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping) and (name == "exposure" or any(map(listed, value.values()))):
            axes |= _axes(value, f"{name}.")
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
