"""k-means from random seeds, set against the fit from the predefined ones."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from portclust._util.arrays import Floats
from portclust.regimes.jumps import fit_states
from portclust.regimes.model import Regimes


def random_fits(points: Floats, predefined: Regimes, count: int, seed: int) -> list[Regimes]:
    """Each starts from random weeks. Its states are named to agree most with `predefined`."""
    random, size, fits = np.random.default_rng(seed), len(predefined.centres), []
    for _ in range(count):
        states, centres = fit_states(points, random.choice(points, size, replace=False))
        shared = np.bincount(predefined.states * size + states, minlength=size**2)
        order = linear_sum_assignment(shared.reshape(size, size), maximize=True)[1]
        fits.append(Regimes(np.argsort(order)[states], centres[order], predefined.classes))
    return fits


def compare(points: Floats, fits: list[Regimes]) -> pd.DataFrame:
    """Each fit against the first: its sum of squares, and the share of weeks in the same class.

    `quadrants` counts those that hold a centre other than the one nearest the origin. The classes'
    names presume all four.
    """
    inertia = np.array([((points - fit.centres[fit.states]) ** 2).sum() for fit in fits])
    columns = {
        "inertia": inertia / inertia[0],
        "same_class": [np.mean(fit.states == fits[0].states) for fit in fits],
        "quadrants": [_quadrants_held(fit.centres[:, :2]) for fit in fits],
    }
    return pd.DataFrame(columns).rename_axis("start")


def _quadrants_held(centres: Floats) -> int:
    outer = np.delete(centres, np.linalg.norm(centres, axis=1).argmin(), axis=0)
    return len(np.unique(outer > 0, axis=0))
