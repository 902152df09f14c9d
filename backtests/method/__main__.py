"""The tables of docs/studies.md: `python -m backtests.method [PART ...]`."""

import sys
from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

import portclust as pc
from backtests.method.intervals import cells, end_to_end
from backtests.method.universes import fund_prices, universes
from backtests.reference import reference
from portclust._util.formatting import amount
from portclust.results.evidence import ReturnSeries
from portclust.results.figures import figures
from portclust.studies.chance import random_twin
from portclust.trading.runs import Run, hold

Rows = Iterator[dict[str, str]]
Runs = dict[str, Run]  # by universe
TWINS, SIZES = 20, [1e6, 1e7, 1e8, 1e9, 1e10]
STEADY, DEFAULT = pc.Strategy.preset("steady"), pc.Strategy(name="default", tranches=4)
RIVALS = {
    "Without the screen": STEADY.replace(keep_lowest=None),
    "The least volatile stocks": STEADY.replace(selection="low_volatility"),
    "Minimum variance on everything": STEADY.replace(picks="all", keep_lowest=None),
    "Without the gate": STEADY.replace(gate=False),
}
EQUAL = pc.Strategy(picks="all", weights="equal", gate=False)
TRACKER = pc.Strategy(
    picks=30, clusters=30, representative="size", weights="min_tracking_error", max_weight=0.2,
    gate=False,
)  # fmt: skip

_DONE: dict[Hashable, Runs] = {}


def runs(strategy: pc.Strategy) -> Runs:
    if (key := strategy.key()) not in _DONE:
        _DONE[key] = {name: universe.run(strategy) for name, universe in universes().items()}
    return _DONE[key]


def equal_weight_beside(ours: Runs) -> Runs:
    """At each run's mean exposure."""
    exposures = {name: figures(run)["exposure"] for name, run in ours.items()}
    return {name: run.at_exposure(min(exposures[name], 1.0)) for name, run in runs(EQUAL).items()}


def linkages() -> Rows:
    others = {name: runs(DEFAULT.replace(linkage=name)) for name in ("single", "complete")}
    for name, run in runs(DEFAULT).items():
        row = {"Universe": name, "Hausdorff's Sharpe": f"{figures(run)['sharpe']:.2f}"}
        for linkage, theirs in others.items():
            lead = cells(ReturnSeries.of([run]), ReturnSeries.of([theirs[name]]))["Sharpe"]
            row[f"Less {linkage}'s"] = lead
        yield row


def pooled_linkages() -> Rows:
    for strategy in (DEFAULT, STEADY):
        for linkage in ("single", "complete"):
            pair = (end_to_end(runs(s)) for s in (strategy, strategy.replace(linkage=linkage)))
            yield {"Hausdorff less": f"{linkage}, in `{strategy.name}`"} | cells(*pair)


def steps() -> Rows:
    ours = runs(STEADY)
    twins = [{name: random_twin(run, 0, n) for name, run in ours.items()} for n in range(TWINS)]
    rivals = {name: [runs(strategy)] for name, strategy in RIVALS.items()}
    rivals["A constant exposure, the gate's mean"] = [{n: r.at_exposure() for n, r in ours.items()}]
    rivals["Random picks from the screened half"] = twins
    rivals["Equal weight, at the same exposure"] = [equal_weight_beside(ours)]
    own = pd.DataFrame(map(figures, ours.values()))
    for name, each in rivals.items():
        theirs = sum(pd.DataFrame(map(figures, some.values())) for some in each) / len(each)
        yield {
            "`steady` less": name,
            **cells(end_to_end(ours), *map(end_to_end, each)),
            "Drawdown ratio": f"{(own['max_drawdown'] / theirs['max_drawdown']).mean():.2f}",
            "Sharpe higher on": f"{(own['sharpe'] > theirs['sharpe']).sum()} of {len(own)}",
        }


def presets() -> Rows:
    for preset in ("steady", "defensive"):
        ours = runs(pc.Strategy.preset(preset))
        theirs, ratios = equal_weight_beside(ours), []
        for name, run in ours.items():
            own, other = pd.Series(figures(run)), pd.Series(figures(theirs[name]))
            ratios.append(pd.concat([(own / other).add_prefix("ratio_"), own]))
            lead = cells(ReturnSeries.of([run]), ReturnSeries.of([theirs[name]]))["Sharpe"]
            growth = f"{own['cagr']:.1%} against {other['cagr']:.1%}"
            yield _preset_row(preset, name, ratios[-1], lead, growth)
        lead = cells(end_to_end(ours), end_to_end(theirs))["Sharpe"]
        yield _preset_row(preset, "Mean; Sharpe pooled", pd.DataFrame(ratios).mean(), lead, "")


def _preset_row(preset: str, name: str, found: pd.Series, lead: str, growth: str) -> dict[str, str]:
    return {
        "Preset": f"`{preset}`",
        "Universe": name,
        "Volatility ratio": f"{found['ratio_volatility']:.2f}",
        "Drawdown ratio": f"{found['ratio_max_drawdown']:.2f}",
        "Lead in Sharpe": lead,
        "CAGR": growth,
        "Turnover": f"{found['turnover']:.1f}",
        "Exposure": f"{found['exposure']:.0%}",
    }


def _on_us_members(strategy: pc.Strategy, **account: object) -> pc.Result:
    volume = reference("data/us_stocks_2005_2024_traded_value.parquet")
    return universes()["US members"].backtest(strategy, volume=volume, **account)


def funds() -> Rows:
    spans = {name: runs(STEADY)[name] for name in ("S&P 2023-2026", "S&P 2014-2018")}
    large = _on_us_members(STEADY, start="2011-11", capital=1e8, baselines=False)
    spans["US members 2011-2024, $100M with impact"] = large.run()
    for span, run in spans.items():
        first = run.decided.schedule.first
        held = {
            fund: hold(fund, fund_prices(fund), run.panel, run.terms, first)
            for fund in ("USMV", "SPLV", "SPY")
        }
        for name, other in ({"`steady`": run} | held).items():
            own = figures(other)
            lead = (
                ""
                if other is run
                else cells(ReturnSeries.of([run]), ReturnSeries.of([other]))["Sharpe"]
            )
            yield {
                "Universe": span * (other is run),
                "Holding": name,
                "CAGR": f"{own['cagr']:.1%}",
                "Volatility": f"{own['volatility']:.1%}",
                "Drawdown": f"{own['max_drawdown']:.0%}",
                "Sharpe": f"{own['sharpe']:.2f}",
                "`steady`'s lead": lead,
            }


def capacity() -> Rows:
    account = {"start": "2005-05", "benchmark": fund_prices("SPY"), "baselines": ["equal-weight"]}
    for strategy in (pc.Strategy(name="default"), STEADY):
        table = _on_us_members(strategy, **account).capacity(SIZES)
        print(table.attrs["finding"], file=sys.stderr)
        for _, size in table.iterrows():
            yield {
                "Strategy": f"`{strategy.name}`",
                "Starting with": f"${amount(size['capital'])}",
                "CAGR": f"{size['cagr']:.1%}",
                "Costs a year": f"{size['costs']:.2%}",
                "Sharpe": f"{size['sharpe']:.2f}",
                "Lead over equal weight": f"{size['lead_over_equal-weight']:+.2f}",
                "Over SPY": f"{size['lead_over_benchmark']:+.2f}",
            }


def tracking() -> Rows:
    """The largest stock of each cluster, beside random picks with the same weights step."""
    sizes = {"size": reference("data/sp500_weights_2006_2026.parquet")}
    account = {"benchmark": fund_prices("SPY"), "data": sizes}
    for name in ("S&P 2014-2018", "S&P 2023-2026"):
        row = {"Universe": name}
        for linkage in ("ward", "hausdorff"):
            run = universes()[name].run(TRACKER.replace(linkage=linkage), **account)
            row[f"`{linkage}`"] = f"{_tracking_error(run):.1%}"
        errors = [_tracking_error(random_twin(run, 0, number)) for number in range(TWINS)]
        row["Random picks"] = "{:.1%} ({:.1%} to {:.1%})".format(*np.quantile(errors, [0.5, 0, 1]))
        yield row


def _tracking_error(run: Run) -> float:
    index = run.panel.benchmark_levels[run.fills.first + 1 :]
    return float(np.std(run.returns[1:] - (index[1:] / index[:-1] - 1), ddof=1) * 252**0.5)


TABLES = (linkages, pooled_linkages, steps, presets, funds, capacity, tracking)
PARTS = {table.__name__: table for table in TABLES}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        rows = list(PARTS[part]())
        lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
        print(f"{part}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)
