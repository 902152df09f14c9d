"""Differences between runs with their intervals, on one universe or on several end to end."""

from collections.abc import Mapping

import numpy as np

from backtests.method.universes import universes
from portclust.results.bootstrap import Difference
from portclust.results.evidence import ReturnSeries, differences
from portclust.trading.runs import Run

FORMS = {"sharpe": (1, "+.2f"), "volatility": (100, "+.1f"), "pick_correlation": (1, "+.3f")}
HEADINGS = {"sharpe": "Sharpe", "volatility": "Volatility, %", "pick_correlation": "Correlation"}


def end_to_end(runs: Mapping[str, Run]) -> ReturnSeries:
    """One track from a run on each universe, each up to the year at which it leaves the pool."""
    parts, passed = [], 0
    for name, run in runs.items():
        if until := universes()[name].pooled_until:
            track, length = ReturnSeries.of([run]), int((run.dates[1:].year <= int(until)).sum())
            rows = track.rows - run.fills.first
            inside = rows <= length
            series = track.returns[:length], track.cash[:length]
            parts.append((*series, passed + rows[inside], track.correlations[inside]))
            passed += length
    return ReturnSeries(*map(np.concatenate, zip(*parts, strict=True)), 252)


def cells(ours: ReturnSeries, *theirs: ReturnSeries) -> dict[str, str]:
    """Ours less theirs. Against several, each figure is the mean of those against each."""
    found = [differences(ours, other) for other in theirs]
    texts = dict.fromkeys(HEADINGS.values(), "")
    for measure in found[0]:
        mean = Difference(*np.mean([each[measure] for each in found], axis=0))
        texts[HEADINGS[measure]] = _text(mean, *FORMS[measure])
    return texts


def _text(found: Difference, scale: float, form: str) -> str:
    middle, low, high = (format(scale * value, form) for value in found[:3])
    if np.isnan(found.low):
        return f"{middle} (too little data)"
    stress = "**" if found.low * found.high > 0 else ""
    return f"{stress}{middle}{stress} ({low}, {high})"
