"""The forms of `group_min` and `group_max`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from portclust.settings.kinds import Fraction

CLUSTER = "cluster"  # the grouping that is each trade day's clusters
EVERY_GROUP = "*"  # in a table of groups: each that the table does not name
FORMS = "name the grouping, as in country=0.4 for every country, or country.US=0.4 for one"


def _nested(given: Any) -> Any:
    """A flag's `sector.Energy=0.1` is {"sector": {"Energy": 0.1}}. Later entries win."""
    if not isinstance(given, Mapping):
        raise ValueError(FORMS)
    nested: dict[str, Any] = {}
    for key, value in given.items():
        grouping, limit = str(key), value
        if not hasattr(value, "items") and (parts := re.fullmatch("(.+?)[.:](.+)", grouping)):
            grouping, limit = parts[1], {parts[2]: value}
        grouping = grouping.strip().lower()
        groups = by_group(limit)
        if any(hasattr(each, "items") or "=" in str(each) for each in groups.values()):
            raise ValueError(FORMS)
        if any(isinstance(each, bool) or "%" in str(each) for each in groups.values()):
            raise ValueError("give a plain number: 5% is 0.05")
        if grouping == CLUSTER and set(groups) != {EVERY_GROUP}:
            raise ValueError("clusters change on each date, so give one number for all of them")
        if hasattr(limit, "items") or isinstance(nested.get(grouping), dict):
            limit = by_group(nested.get(grouping)) | groups
        nested[grouping] = limit
    return nested


def by_group(limit: Any) -> dict[str, Any]:
    """One grouping's limit as a table by group, whether it is a number, a table or None."""
    if hasattr(limit, "items"):
        return {str(group).strip(): each for group, each in limit.items()}
    return {} if limit is None else {EVERY_GROUP: limit}


GroupLimits = Annotated[dict[str, Fraction | dict[str, Fraction]], BeforeValidator(_nested)]
