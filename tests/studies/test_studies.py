import numpy as np
import pytest

import portclust as pc
from backtests import paper, regime_weeks
from tests.markets import market


@pytest.fixture(scope="module")
def dow(reference):
    return paper.dow_history(reference / "data/dow30_1991_2003.csv.gz")


def test_the_papers_table_1(dow):
    assert paper.table_1(dow)["difference"].abs().max() < 0.001


@pytest.mark.parametrize(
    ("group", "years"),
    [
        ("AXP JPM C", range(1998, 2002)),
        ("HD WMT", range(1998, 2003)),
        ("JNJ MRK", range(1998, 2002)),
        ("IBM INTC MSFT HPQ", range(1999, 2003)),
        ("DIS HPQ", [1998]),
        ("AA IP DD", [2001]),
    ],
)
def test_the_papers_groups_are_exact_nodes(dow, group, years):
    extra = paper.extra_stocks(dow).loc[group]
    assert list(extra.index[extra == 0]) == list(map(str, years))


def test_what_falls_short_of_the_paper(dow):
    assert paper.extra_stocks(dow).loc["AA IP DD", ["1999", "2000"]].tolist() == [1, 1]
    assert paper.first_partners(dow.period(2002), "DIS") == ["GM"]


def test_the_index_study_trades_as_a_backtest_does():
    index = market(rows=1300)["S00"]
    runs = regime_weeks.gated_runs(index, [2, 5])
    twins = index.to_frame("A").assign(B=index)
    alone = pc.backtest(twins, regime_weeks.INDEX.replace(regime_weeks=5), market=index)
    assert np.allclose(runs[5].fills.equity, alone.equity[alone.name])

    table, equity = regime_weeks.compare(runs, "2018"), alone.equity[alone.name]
    for era, returns in equity.pct_change().dropna().groupby(lambda day: day.year >= 2018):
        row = table.loc[("from 2018" if era else "before 2018", 5)]
        assert row["sharpe"] == pytest.approx(returns.mean() / returns.std() * 252**0.5)
        assert row["over_constant"] == pytest.approx(row["sharpe"] - row["constant_sharpe"], 0.01)
    later = index.loc["2017-12-29":]
    held = (later.iloc[-1] / later.iloc[0]) ** (
        365.25 / (later.index[-1] - later.index[0]).days
    ) - 1
    assert table.loc[("from 2018", "held"), "cagr"] == pytest.approx(held)
