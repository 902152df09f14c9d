"""Does Hausdorff linkage pick better than the alternatives? `python -m backtests.linkages`"""

import numpy as np
import pandas as pd

import portclust as pc
from backtests.universes import Universe, print_markdown, universes
from portclust.results.evidence import differences
from portclust.studies.chance import random_twin

OFFSETS, TWINS = (0, 5, 10, 15), 40
MEASURES = {
    "sharpe": ("Sharpe", 1, ".2f"),
    "volatility": ("Vol, %", 100, ".1f"),
    "pick_correlation": ("Corr", 1, ".3f"),
}


def compare(universe: Universe, offset: int) -> tuple[pd.DataFrame, dict]:
    """Each rival's figures, and the interval of Hausdorff's lead over it in each measure."""
    strategy = pc.Strategy(rebalance_offset=offset)
    runs = pc.backtest(universe.prices, strategy, **universe.account).runs
    calm = strategy.replace(selection="low_volatility")
    runs |= pc.backtest(universe.prices, calm, baselines=False, **universe.account).runs
    ours = runs["hausdorff"]
    figures = pd.DataFrame({name: run.figures() for name, run in runs.items()}).T
    intervals = {
        (name, measure): (found.low, found.high)
        for name, run in runs.items()
        if run is not ours
        for measure, found in differences(ours, run).items()
    }
    twins = pd.DataFrame(random_twin(ours, 0, number).figures() for number in range(TWINS))
    figures.loc["random"] = twins.median()
    for measure in MEASURES:
        leads = figures.loc["hausdorff", measure] - twins[measure]
        intervals["random", measure] = tuple(leads.quantile([0.025, 0.975]))
    return figures, intervals


def main() -> None:
    for universe in universes():
        results = [compare(universe, offset) for offset in OFFSETS]
        figures, intervals = results[0]
        print(f"### {universe.name}\n\nSurvivorship bias is {universe.bias}.\n")
        rows = []
        for name, own in figures.iterrows():
            row = {"Strategy": str(name), "CAGR": f"{own['cagr']:.1%}"}
            for measure, (heading, scale, form) in MEASURES.items():
                row[heading] = format(scale * own[measure], form)
                if (name, measure) in intervals:
                    low, high = scale * np.array(intervals[name, measure])
                    row[heading] += f" ({low:+{form}}, {high:+{form}}){'*' * int(low * high > 0)}"
            ratios = np.array([other.loc[name, "sharpe"] for other, _ in results])
            wins = (ratios < [other.loc["hausdorff", "sharpe"] for other, _ in results]).sum()
            row["Sharpe over offsets"] = f"{ratios.min():.2f} to {ratios.max():.2f}"
            row["Hausdorff ahead"] = "" if name == "hausdorff" else f"{wins} of {len(OFFSETS)}"
            rows.append(row)
        print_markdown(rows)


if __name__ == "__main__":
    main()
