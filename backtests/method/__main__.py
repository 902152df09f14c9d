"""The tables of docs/studies.md: `python -m backtests.method [PART ...]`."""

import sys

import numpy as np
import pandas as pd

import portclust as pc
from backtests.method import risk
from backtests.method.intervals import cells, end_to_end
from backtests.method.runs import (
    DEFAULT,
    DEFENSIVE,
    LEAST_RISK,
    LEAST_VOLATILE,
    STEADY,
    Rows,
    Runs,
    equal_weight_beside,
    runs,
)
from backtests.method.universes import all_universes, fund_prices, universes
from backtests.reference import reference
from portclust._util.formatting import amount
from portclust.results.evidence import ReturnSeries
from portclust.results.figures import figures
from portclust.studies.random_portfolios import random_portfolio
from portclust.trading.runs import Run, hold

TWINS, SIZES = 20, [1e6, 1e7, 1e8, 1e9, 1e10]
RIVALS = {
    "Without the screen": STEADY.replace(keep_lowest=None),
    "The least volatile stocks": LEAST_VOLATILE,
    "Minimum variance on everything": STEADY.replace(picks="all", keep_lowest=None),
    "Without the gate": STEADY.replace(gate=False),
}
PRESETS = {
    "`steady`": STEADY,
    "`defensive`": DEFENSIVE,
    "The least volatile stocks": LEAST_VOLATILE,
    "`least_risk`": LEAST_RISK,
    "`least_risk`, 15% cluster cap": LEAST_RISK.replace(group_max={"cluster": 0.15}),
}
TRACKER = pc.Strategy(
    picks=30, clusters=30, representative="size", weights="min_tracking_error", max_weight=0.2,
    gate=False,
)  # fmt: skip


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
    twins = [
        {name: random_portfolio(run, 0, n) for name, run in ours.items()} for n in range(TWINS)
    ]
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
    """Means over the universes of stocks, but for the lead in Sharpe ratio, which is pooled."""
    for name, strategy in PRESETS.items():
        ours = runs(strategy)
        own, other = (table.drop("ETFs") for table in _beside_equal_weight(ours))
        ratios = (own / other).mean()
        yield {
            "Strategy": name,
            "Volatility ratio": f"{ratios['volatility']:.2f}",
            "Drawdown ratio": f"{ratios['max_drawdown']:.2f}",
            "Lead in Sharpe": cells(*map(end_to_end, (ours, equal_weight_beside(ours))))["Sharpe"],
            "CAGR": f"{own['cagr'].mean():.1%} against {other['cagr'].mean():.1%}",
            "Turnover": f"{own['turnover'].mean():.1f}",
            "Exposure": f"{own['exposure'].mean():.0%}",
            "Holdings": f"{own['holdings'].mean():.0f}",
        }


def presets_by_universe() -> Rows:
    """Each cell has the volatility ratio, and in brackets the drawdown ratio."""
    columns = {}
    for name, strategy in PRESETS.items():
        own, other = _beside_equal_weight(runs(strategy, all_universes()))
        ratios = (own / other).to_dict("records")
        columns[name] = ["{volatility:.2f} ({max_drawdown:.2f})".format(**each) for each in ratios]
    yield from pd.DataFrame({"Universe": list(all_universes())} | columns).to_dict("records")


def least_risk() -> Rows:
    ours = end_to_end(runs(LEAST_RISK))
    for name, rival in (("`steady`", STEADY), ("The least volatile stocks", LEAST_VOLATILE)):
        yield {"`least_risk` less": name} | cells(ours, end_to_end(runs(rival)))


def _beside_equal_weight(ours: Runs) -> list[pd.DataFrame]:
    """Their figures by universe, and those of equal weight at the same exposure."""
    both = ours, equal_weight_beside(ours)
    return [pd.DataFrame(map(figures, each.values()), list(each)) for each in both]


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
        errors = [_tracking_error(random_portfolio(run, 0, number)) for number in range(TWINS)]
        row["Random picks"] = "{:.1%} ({:.1%} to {:.1%})".format(*np.quantile(errors, [0.5, 0, 1]))
        yield row


def _tracking_error(run: Run) -> float:
    index = run.panel.benchmark_levels[run.fills.first + 1 :]
    return float(np.std(run.returns[1:] - (index[1:] / index[:-1] - 1), ddof=1) * 252**0.5)


TABLES = (
    linkages, pooled_linkages, steps, presets, presets_by_universe, least_risk, risk.swaps,
    risk.targets, risk.pegs, risk.abroad, funds, capacity, tracking,
)  # fmt: skip
PARTS = {table.__name__: table for table in TABLES}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        rows = list(PARTS[part]())
        lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
        print(f"{part}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)
