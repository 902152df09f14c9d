"""Limits on made-up groups."""

import numpy as np
import pandas as pd
from scipy.optimize import milp

from portclust.weights.linear_limits import Label, LinearLimits

LISTINGS = pd.DataFrame(
    {"country": [["US", "JP", "DE"][i % 3] for i in range(25)], "sector": list("ABCDE") * 5},
    pd.Index([f"S{i:02}" for i in range(25)], name="ticker"),
)


def sector_rows(names, members, floors, ceilings):
    labels = [Label("sector", name, "sector_min", "sector_max") for name in names]
    return LinearLimits(labels, members, np.array(floors, float), np.array(ceilings, float))


def overlapping_rows(random, n, groupings=("country", "sector")):
    """Three groups in each grouping, with random members, floors and caps."""
    labels = [
        Label(by, f"{by.upper()}{k}", "group_min", "group_max")
        for by in groupings
        for k in range(3)
    ]
    members = np.vstack([random.integers(3, size=n) == np.arange(3)[:, None] for _ in groupings])
    floors = random.choice([-np.inf, -np.inf, -np.inf, 0.2], len(labels))
    return LinearLimits(labels, 1.0 * members, floors, random.choice([0.35, 0.5, 1], len(labels)))


def can_hold(limits, picks):
    """By HiGHS."""
    picks, rows = list(picks), limits.rows
    constraints = [(rows.matrix[:, picks], rows.lower, rows.upper), (np.ones(len(picks)), 1, 1)]
    bounds = limits.lower[picks], limits.upper[picks]
    return milp(np.zeros(len(picks)), bounds=bounds, constraints=constraints).success
