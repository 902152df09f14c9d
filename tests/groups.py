"""Limits on made-up groups."""

import numpy as np

from portclust.weights.linear_limits import Label, LinearLimits


def sector_rows(names, members, floors, ceilings):
    labels = [Label(name, "sector_min", "sector_max") for name in names]
    return LinearLimits(labels, members, np.array(floors, float), np.array(ceilings, float))
