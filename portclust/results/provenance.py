"""What is needed to repeat a run: its settings, a hash of its data, and the versions used."""

import hashlib
import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from portclust.market.panel import Panel
from portclust.settings.account import Account
from portclust.settings.files import plain
from portclust.settings.strategy import Strategy

LIBRARIES = ("portclust", "numpy", "pandas", "numba", "cvxpy", "daqp", "clarabel", "vectorbt")


def provenance(panel: Panel, strategy: Strategy, account: Account) -> dict[str, Any]:
    return {
        "strategy": plain(dict(strategy)),
        "account": plain(dict(account)),
        "data": describe_data(panel),
        "versions": versions(),
    }


def describe_data(panel: Panel) -> dict[str, Any]:
    """The hash covers the prices, the market, the members and the sectors."""
    digest = hashlib.sha256(repr((panel.tickers.tolist(), panel.sectors)).encode())
    for array in (panel.days, panel.closes, panel.priced, panel.market.to_numpy(), panel.members):
        digest.update(b"" if array is None else np.ascontiguousarray(array).data)
    return {
        "sha256": digest.hexdigest(),
        "rows": len(panel.dates),
        "tickers": len(panel.tickers),
        "first_date": panel.date(0),
        "last_date": panel.date(-1),
        "frequency": panel.frequency.name,
        "periods_per_year": panel.periods_per_year,
    }


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
