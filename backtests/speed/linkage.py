"""Hausdorff `pc.linkage` beside complete linkage, from the same condensed distances."""

from collections.abc import Iterator
from functools import partial

import fastcluster
import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import portclust as pc
from backtests.speed.inputs import made_up
from backtests.speed.timing import Row, best_of

MARKETS = {"sectors": (1, 0.7), "one factor": (1, 0), "no structure": (0, 0)}


def rows() -> Iterator[Row]:
    for points in (100, 500, 2000, 5000):
        for name, strengths in MARKETS.items():
            returns = np.log(made_up(points, 253, *strengths)).diff().dropna()
            distances = squareform(pc.correlation_distance(returns))
            repeats = max(5, 20_000 // points)
            ours = best_of(partial(pc.linkage, distances), repeats)[0]
            peers = [("fastcluster", fastcluster)] * (points > 100)
            peers += [("scipy", hierarchy)] * (name == "no structure")  # our slowest case
            for peer, library in peers:
                theirs, tree = best_of(partial(library.linkage, distances, "complete"), repeats)
                np.testing.assert_allclose(pc.linkage(distances, "complete"), tree)
                work = f"`pc.linkage`, {points:,} points, {name}"
                yield Row(work, f"{peer}, complete", ours, theirs)
