"""What is needed to repeat a run: its settings, a hash of all its inputs, and the versions used."""

import hashlib
import inspect
import platform
import sys
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pickle import PicklingError
from typing import Any

import numpy as np

from portclust._util.days import day_numbers
from portclust.decision.bounds import by_ticker
from portclust.decision.needs import STEPS
from portclust.market.panel import Panel
from portclust.market.side_files import PerTicker
from portclust.settings.account import Account
from portclust.settings.files import plain
from portclust.settings.steps import is_user_step, resolve
from portclust.settings.strategy import Strategy
from portclust.trading.terms import Terms

LIBRARIES = ("portclust", "numpy", "pandas", "numba", "cvxpy", "daqp", "clarabel", "vectorbt")
_version = cache(version)  # Each look-up searches the installed packages.


def provenance(
    panel: Panel, terms: Terms, strategies: Sequence[Strategy], account: Account, *more: Any
) -> dict[str, Any]:
    """The part of run.json that says how to repeat a run: settings, data and versions.

    `more` are further arrays that the result depends on, which go into the hash.
    """
    first, *others = strategies
    inputs = [*terms_inputs(terms), *strategy_inputs(panel, strategies), *more]
    record = {"strategy": plain(dict(first))}
    if others:
        record["other_strategies"] = {s.label: plain(s.given()) for s in others}
    record |= {"account": plain(dict(account)), "data": describe_data(panel, inputs)}
    if steps := user_steps(strategies):
        record["data"]["steps_sha256"] = hashed(map(step_code, steps))
    return record | {"versions": versions()}


def describe_data(panel: Panel, more: Iterable[Any] = ()) -> dict[str, Any]:
    """The size, dates and frequency of a panel, and a hash of its inputs and any `more`.

    The hash covers the prices and every side table, as they were read.
    """
    inputs: list[Any] = [
        repr((panel.tickers.tolist(), panel.sectors, list(panel.data))),
        panel.days,
    ]
    inputs += [panel.closes, panel.priced, *panel.exits, panel.members]
    inputs += [labels for name, labels in panel.groups.items() if name != "sector"]
    inputs += [panel.lot_sizes] if panel.lot_sizes.any() else []
    for index in (panel.market, panel.benchmark):
        inputs += [] if index is None else [day_numbers(index.index), index.to_numpy()]
    inputs += [array for table in panel.data.values() for array in (table.days, table.values)]
    return {
        "sha256": hashed([*inputs, panel.liquidity and panel.liquidity.adv, *more]),
        "rows": len(panel.dates),
        "tickers": len(panel.tickers),
        "first_date": panel.date(0),
        "last_date": panel.date(-1),
        "frequency": panel.frequency.name,
        "periods_per_year": panel.periods_per_year,
        "return_days": panel.return_days,
    }


def terms_inputs(terms: Terms) -> list[Any]:
    """The arrays that an account read from side tables, for a hash."""
    flows = [terms.flows] if terms.flows.any() else []
    return [terms.cash_rates, terms.recovery, terms.costs.spread, *flows]


def strategy_inputs(panel: Panel, strategies: Iterable[Strategy]) -> list[Any]:
    """The arrays that strategies read from side tables, for a hash."""
    settings: tuple[PerTicker, ...] = ("min_weight", "max_weight")
    given = {
        id(value): (setting, value)
        for strategy in strategies
        for setting in settings
        if not isinstance(value := getattr(strategy, setting), float | None)
    }
    return [by_ticker(panel, setting, value, -1, 1) for setting, value in given.values()]


def user_steps(strategies: Iterable[Strategy]) -> list[Any]:
    """The distinct functions and estimators that the user has put in these strategies."""
    steps = (getattr(strategy, name) for strategy in strategies for name in STEPS)
    return list({id(step): step for step in steps if is_user_step(step)}.values())


def step_code(step: Any) -> bytes:
    """Bytes that change when a user's step does: its module's source, and its pickled state."""
    import cloudpickle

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
    return b"".join(parts)


def hashed(inputs: Iterable[Any]) -> str:
    """The SHA-256 of some texts, bytes and arrays, in hexadecimal."""
    digest = hashlib.sha256()
    for value in inputs:
        if isinstance(value, np.ndarray):
            digest.update(np.ascontiguousarray(value).data)
        else:
            digest.update(value if isinstance(value, bytes) else str(value).encode())
        digest.update(b"\0")
    return digest.hexdigest()


def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that a result depends on."""
    return {"python": platform.python_version()} | {name: _version(name) for name in LIBRARIES}
