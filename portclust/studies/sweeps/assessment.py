"""How far to trust the best of the trials that share an account."""

from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, levels_of
from portclust.results.overfitting import (
    deflated_sharpe,
    expected_max_sharpe_of,
    overfitting_probability,
)
from portclust.results.performance import excess_returns, performance, sharpe

LEARNING_YEARS = 3  # before the first choice; a third of the span, if that is shorter
YEARLY = ["year", "trial", "chosen_return", "median_return"]


def assess(
    returns: pd.DataFrame,
    best: int,
    cash: Floats,
    spans: Floats,
    periods_per_year: float,
    cost: float,
    return_days: int = 1,
) -> tuple[dict[str, Any], pd.DataFrame]:
    """The overfitting and walk-forward figures, and the walk-forward's choice in each year.

    `returns` is dates by trials, and `best` one of its columns. `cash` is the return on cash, and
    `spans` the years since the row before, on each date. A change of trial pays `cost`, a fraction,
    on each side. Sharpe ratios come from overlapping returns of `return_days` rows.
    """
    per_year = periods_per_year / return_days
    excess = excess_returns(returns.to_numpy(), cash[:, None], return_days)
    ratios = sharpe(excess)
    ratios = ratios[~np.isnan(ratios)]
    disjoint = excess[::return_days]  # The tests count their rows as independent.
    winner = disjoint[:, returns.columns.get_loc(best)]
    figures = {
        "luck_sharpe": expected_max_sharpe_of(ratios) * per_year**0.5,
        "deflated_sharpe": deflated_sharpe(winner, ratios),
        "overfitting_probability": overfitting_probability(disjoint),
    }

    years = pd.DatetimeIndex(returns.index).year.to_numpy()
    learning = min(LEARNING_YEARS * periods_per_year, max(len(years) / 3, periods_per_year / 2))
    firsts = [row for row in np.flatnonzero(np.diff(years)) + 1 if row >= learning]
    rows: list[tuple[int, int, float, float]] = []
    walked = []
    for first, end in zip(firsts, [*firsts[1:], len(years)], strict=False):
        past = excess[: first - return_days + 1]
        choice = int(np.nan_to_num(sharpe(past), nan=-np.inf).argmax())
        year = returns.to_numpy()[first:end]
        chosen = year[:, choice].copy()
        if rows and rows[-1][1] != returns.columns[choice]:
            chosen[0] = (1 + chosen[0]) * (1 - 2 * cost) - 1  # At worst, sell all and buy anew.
        typical = np.median((1 + year).prod(axis=0)) - 1
        rows.append((years[first], returns.columns[choice], (1 + chosen).prod() - 1, typical))
        walked.append(chosen)
    if walked:
        since = slice(firsts[0], None)
        unit_value = levels_of(np.concatenate(walked))
        outcome = performance(
            unit_value, cash[since], spans[since].sum(), periods_per_year, return_days
        )
        later = pd.Series(sharpe(excess[since], per_year), returns.columns)
        figures |= {
            "walk_forward_cagr": outcome["cagr"],
            "walk_forward_sharpe": outcome["sharpe"],
            "median_trial_sharpe": later.median(),
            "best_trial_sharpe": later[best],
        }
    return figures, pd.DataFrame(rows, columns=YEARLY)


def sentences(row: pd.Series, settings: str) -> list[str]:
    """The assessment of one account in words."""
    where = f"With {row['account']}, the" if row["account"] else "The"
    deflated, overfit = row["deflated_sharpe"], row["overfitting_probability"]
    lines = [
        f"{where} best of {row['trials']:,} trials is number {row['best_trial']}{settings}, with a "
        f"Sharpe ratio of {row['sharpe']:.2f}.",
        f"Its deflated Sharpe ratio is {deflated:.2f}: it is {'' if deflated >= 0.95 else 'not '}"
        f"reliably above the {row['luck_sharpe']:.2f} that luck would give the best of so many "
        "worthless trials. That tests it against cash, not against the other trials.",
    ]
    if pd.notna(overfit):
        worth = "no better than a coin" if overfit >= 0.5 else "weak" if overfit > 0.2 else "useful"
        lines.append(
            f"The probability of backtest overfitting is {overfit:.0%}: as a guide to unseen "
            f"data, this ranking is {worth}."
        )
    if pd.notna(row.get("walk_forward_sharpe")):
        lines.append(
            "Walk-forward, choosing each year's trial from the past alone, gave a Sharpe ratio of "
            f"{row['walk_forward_sharpe']:.2f}. Over those years the median trial had "
            f"{row['median_trial_sharpe']:.2f}, and the winner in hindsight "
            f"{row['best_trial_sharpe']:.2f}."
        )
    return lines
