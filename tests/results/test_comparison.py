import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.markets import market

PRICES = pc.sample_prices().loc["2000":"2009"]


@pytest.fixture(scope="module")
def result():
    return pc.backtest(PRICES, cash_rate=0.02)


def test_the_summary_follows_from_the_tables(result):
    equity, summary = result.equity, result.summary
    returns, years = equity.pct_change().dropna(), (len(equity) - 1) / 252
    excess = returns - (1.02 ** (1 / 252) - 1)
    trades = result.trades.join(equity.stack().rename("equity"), on=["date", "strategy"])
    expected = {
        "cagr": (equity.iloc[-1] / 100_000) ** (1 / years) - 1,
        "sharpe": excess.mean() / excess.std() * 252**0.5,
        "max_drawdown": (equity / equity.cummax() - 1).min(),
        "turnover": (trades["value"].abs() / trades["equity"]).groupby(trades["strategy"]).sum()
        / 2
        / years,
    }
    for figure, values in expected.items():
        np.testing.assert_allclose(summary[figure], values[summary.index])
    np.testing.assert_allclose(trades["cost"], 0.001 * trades["value"].abs())


def test_pick_correlation_is_over_the_quarter_after(result):
    returns, means = np.log(PRICES).diff(), []
    for day, picks in result.clusters.query("picked and strategy == 'single'").groupby("date"):
        later = returns.loc[day:, picks["ticker"]].iloc[1:64]
        if len(later) == 63:
            means.append(later.corr().to_numpy()[np.triu_indices(len(picks), 1)].mean())
    assert result.summary.loc["single", "pick_correlation"] == pytest.approx(np.mean(means))


def test_the_evidence_is_about_the_summarys_differences(result):
    summary = result.summary
    for row in result.evidence.query("against != 'constant-exposure'").itertuples():
        assert row.difference == pytest.approx(
            summary[row.measure].iloc[0] - summary.loc[row.against, row.measure]
        )
        assert row.low < row.difference < row.high
        assert summary.loc[row.against, f"{row.measure}_p"] == row.p_value


def test_the_gate_is_set_against_its_own_average_exposure(result):
    level = result.runs["hausdorff"].mean_gate_exposure()
    steady = pc.backtest(
        PRICES, pc.Strategy(gate=lambda market: level), cash_rate=0.02
    ).summary.iloc[0]
    ours, tests = result.summary.iloc[0], result.evidence.set_index(["against", "measure"])
    assert steady["exposure"] == pytest.approx(ours["exposure"], abs=0.005)
    assert tests.loc[("constant-exposure", "sharpe"), "difference"] == pytest.approx(
        ours["sharpe"] - steady["sharpe"]
    )


def test_the_findings_admit_losses_and_doubt():
    single, _, gate, equal, _ = pc.backtest(pc.sample_prices()).findings
    assert "no reliable difference in Sharpe ratio (0.87 against 0.94" in single
    assert gate.startswith("The gate cost return (14.5% a year against 17.1%")
    assert "lost to equal-weight" in equal and "reliably lower pick correlation" in equal


def test_explanations_agree_with_the_tables(result):
    day = pd.Timestamp("2005-03-01")
    tree, targets = result.tree(day), result.targets().loc[day]
    distances = pd.DataFrame(
        pc.correlation_distance(np.log(PRICES[:"2005-02-28"]).diff().tail(252)),
        PRICES.columns,
        PRICES.columns,
    )
    np.testing.assert_array_equal(pc.cut(tree.linkage, 10), tree.labels)
    reasons = set()
    for ticker, cluster in zip(tree.tickers, tree.labels, strict=True):
        why = result.explain(ticker, "2005-03-15")
        assert (why.date, why.cluster, why.picked) == (day, cluster, ticker in tree.picks)
        assert why.weight == pytest.approx(targets[ticker])
        assert why.regime == result.regimes.set_index("date").loc[day, "regime"]
        for pick, gap in why.distances.items():
            block = distances.loc[why.members, result.explain(pick, day).members]
            assert gap == pytest.approx(max(block.min().max(), block.min(axis=1).max()))
        reasons.add(" ".join(why.reason.split()[:5]))
        assert ticker in str(why)
    assert {"not picked: its cluster was", "not picked: its cluster gave"} <= reasons


def test_unknown_names_and_dates_are_refused(result):
    with pytest.raises(pc.SettingsError, match="Did you mean 'AAPL'"):
        result.explain("aapl", "2005")
    with pytest.raises(pc.SettingsError, match="before the first trade day"):
        result.explain("AAPL", "1995")
    with pytest.raises(pc.SettingsError, match="Did you mean 'single'"):
        result.portfolio("singel")


def test_a_suspect_move_in_a_held_stock_is_reported_with_its_effect():
    clean = market(4)
    prices = clean.copy()
    prices.iloc[-5:, 1] /= 2
    strategy = pc.Strategy(picks="all", weights="equal", gate=False)
    result = pc.backtest(prices, strategy)
    (note,) = (note for note in result.notes if note.kind == "suspect_move")
    assert (note.ticker, note.date) == ("S01", f"{prices.index[-5]:%F}")
    lost = (result.equity / pc.backtest(clean, strategy).equity).iloc[-5].item() - 1
    assert note.value == pytest.approx(lost, abs=0.01)
    assert any("suspect moves in stocks held: 1" in line for line in result.remarks)
