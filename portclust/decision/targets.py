"""Target weights: the walk's holdings times the gate's exposure."""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust.decision.gate import Readings
from portclust.decision.walk import Path
from portclust.decision.weighing import Holdings
from portclust.market.panel import Panel


class Targets(NamedTuple):
    """The columns and weights of `rows[i]` run from `starts[i]` up to `starts[i + 1]`."""

    rows: Ints
    starts: Ints
    columns: Ints
    weights: Floats


def gated_targets(panel: Panel, path: Path, readings: Readings | None) -> Targets:
    """Between trade days, a change of exposure scales the drifted holdings."""
    rows, holdings = path.schedule.rows, path.holdings
    exposures = np.ones(len(rows)) if readings is None else readings.exposures
    if readings is not None and len(readings.rows) > len(rows):
        acts = np.isin(readings.rows, rows) | (np.diff(exposures, prepend=np.nan) != 0)
        rows, exposures = readings.rows[acts], exposures[acts]
        holdings = holdings_on(panel, path, rows.tolist())
    columns, weights, invested = zip(*holdings, strict=True)
    sizes = [len(part) for part in columns]
    scaled = np.concatenate(weights) * np.repeat(exposures * invested, sizes)
    held = scaled > 0
    starts = np.concatenate([[0], np.cumsum(held)])[np.cumsum([0, *sizes])]
    return Targets(rows, starts, np.concatenate(columns)[held], scaled[held])


def holdings_on(panel: Panel, path: Path, rows: list[int]) -> list[Holdings]:
    """The holdings wanted on rising rows of trading, which include every trade day."""
    decided = dict(zip(path.schedule.rows.tolist(), path.holdings, strict=True))
    wanted = []
    for row in rows:
        if row in decided:
            since, base = row, decided[row]
            wanted.append(base)
        else:  # A stock that has no price now is sold at its next, and stays sold.
            base = base._replace(weights=base.weights * panel.priced[row, base.columns])
            wanted.append(base.drifted(panel, since, row, path.schedule.lag))
    return wanted
