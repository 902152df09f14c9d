"""Target weights: the walk's holdings times the gate's exposure."""

from typing import NamedTuple

import numpy as np

from portclust.arrays import Floats, Ints
from portclust.engine.gate import Readings
from portclust.engine.panel import Panel
from portclust.engine.walk import Path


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
        latest = np.searchsorted(rows, readings.rows, side="right") - 1
        acts = (rows[latest] == readings.rows) | (np.diff(exposures, prepend=np.nan) != 0)
        holdings = [
            holdings[i]
            if rows[i] == row
            else holdings[i].drifted(panel, rows[i], row, path.schedule.lag)
            for i, row in zip(latest[acts], readings.rows[acts], strict=True)
        ]
        rows, exposures = readings.rows[acts], exposures[acts]
    columns, weights, invested = zip(*holdings, strict=True)
    sizes = [len(part) for part in columns]
    scaled = np.concatenate(weights) * np.repeat(exposures * invested, sizes)
    held = scaled > 0
    starts = np.concatenate([[0], np.cumsum(held)])[np.cumsum([0, *sizes])]
    return Targets(rows, starts, np.concatenate(columns)[held], scaled[held])
