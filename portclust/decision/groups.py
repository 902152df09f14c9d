"""Limits on groups of stocks, as labelled rows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust.errors import LimitError, SettingsError, suggest
from portclust.settings.group_limits import CLUSTER, EVERY_GROUP
from portclust.weights.linear_limits import Label, LinearLimits


class GroupLimit(NamedTuple):
    """What one setting asks of one grouping: a floor or a cap on the weight of each named group."""

    setting: str
    grouping: str
    is_floor: bool
    by_group: dict[str, float]


def unlabelled(grouping: str) -> str:
    """The name of the group that holds the stocks without a label."""
    return f"(no {grouping})"


def listed_rows(
    grouping: str, limits: Sequence[GroupLimit], groups: Mapping[str, np.ndarray]
) -> LinearLimits:
    """A row for each group of one of the panel's `groups`, over all its stocks."""
    if grouping not in groups:
        known = ", ".join([*groups, CLUSTER])
        source = "--sectors" if grouping == "sector" else "--listings"
        missing = f"Give each ticker's {grouping} ({source}), or choose from: {known}."
        raise SettingsError(
            f"{limits[0].setting} needs the grouping '{grouping}'. "
            f"{suggest(grouping, [*groups, CLUSTER], missing)}"
        )
    labels = np.where(groups[grouping] == "", unlabelled(grouping), groups[grouping])
    names, group_of = np.unique(labels, return_inverse=True)
    return group_rows(grouping, limits, names.tolist(), group_of)


def group_rows(
    grouping: str, limits: Sequence[GroupLimit], names: list[str], group_of: Ints
) -> LinearLimits:
    """`group_of` is each stock's position in `names`. Where two settings meet, the tighter wins."""
    m = len(names)
    lower, upper = np.full(m, -np.inf), np.full(m, np.inf)
    lower_settings, upper_settings = np.full((2, m), "", object)
    for limit in limits:
        values = _values(limit, names)
        if limit.is_floor:
            lower_settings[values > lower], lower = limit.setting, np.fmax(lower, values)
        else:
            upper_settings[values < upper], upper = limit.setting, np.fmin(upper, values)
    labels = list(map(Label, [grouping] * m, names, lower_settings, upper_settings))
    for row in np.flatnonzero(lower > upper):
        label = labels[row]
        raise LimitError(
            f"{label.lower_setting} {lower[row]:g} is above {label.upper_setting} {upper[row]:g} "
            f"for {label.name}."
        )
    members = (np.arange(m)[:, None] == group_of).astype(np.float64)
    return LinearLimits(labels, members, lower, upper)


def _values(limit: GroupLimit, names: list[str]) -> Floats:
    """The limit of each group, or NaN. A floor for every group leaves out the unlabelled stocks."""
    values = np.full(len(names), limit.by_group.get(EVERY_GROUP, np.nan))
    if limit.is_floor and unlabelled(limit.grouping) in names:
        values[names.index(unlabelled(limit.grouping))] = np.nan
    for group, value in limit.by_group.items():
        if group != EVERY_GROUP:
            if not any(named := [name.casefold() == group.casefold() for name in names]):
                raise SettingsError(
                    f"{limit.setting}: no stock is in the {limit.grouping} '{group}'. "
                    f"{suggest(group, names)}"
                )
            values[named] = value
    return values


def clusters_by_stock(stocks: int, pool: Ints, labels: Ints | None) -> Ints:
    """The cluster of each of a panel's stocks, or -1 outside the pool. One stock makes no tree."""
    clusters = np.full(stocks, -1)
    clusters[pool] = 0 if labels is None else labels
    return clusters
