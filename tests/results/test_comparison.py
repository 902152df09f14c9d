import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.markets import market, signal
from tests.options import SECTORS

PRICES = pc.sample_prices().loc["2000":"2009"]


@pytest.fixture(scope="module")
def result():
    return pc.backtest(PRICES, cash_rate=0.02)


def test_the_summary_follows_from_the_tables(result):
    equity, summary = result.equity, result.summary
    spans = equity.index.to_series().diff().dropna().dt.days / 365.25
    returns, years = equity.pct_change().dropna(), spans.sum()
    excess = returns.sub(1.02**spans - 1, axis=0)
    trades = result.trades.join(equity.stack().rename("equity"), on=["date", "strategy"])
    expected = {
        "cagr": (equity.iloc[-1] / 100_000) ** (1 / years) - 1,
        "sharpe": excess.mean() / excess.std() * 252**0.5,
        "max_drawdown": (equity / equity.cummax() - 1).min(),
        "turnover": (trades["value"].abs() / trades["equity"]).groupby(trades["strategy"]).sum()
        / 2
        / years,
    }
    expected["costs"] = 0.001 * 2 * expected["turnover"]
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
    level = result.regimes.set_index("date")["exposure"].reindex(result.equity.index).ffill().mean()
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
    assert gate.startswith("The regime gate cost return (14.5% a year against 17.1%")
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


def reasons(result, day):
    return {ticker: result.explain(ticker, day).reason for ticker in result.panel.tickers}


def test_explanations_name_the_screen_that_kept_a_stock_out():
    prices = market(20)
    values = signal(prices).ffill().assign(S07=np.nan)
    strategy = pc.Strategy(picks=3, keep_highest={"alpha": 8}, stickiness=0)
    result = pc.backtest(prices, strategy, data={"alpha": values}, baselines=False)
    found = reasons(result, "2016-03-01")
    kept = {ticker for ticker, why in found.items() if "screen" not in why}
    assert kept == set(values.loc["2016-02-29"].nlargest(8).index)
    assert found.pop("S07") == "kept out by a screen: it has no value for the highest alpha."
    assert all("not among the highest alpha" in found[t] for t in found.keys() - kept)


@pytest.mark.parametrize("selection", ["distant", "low_volatility"])
def test_explanations_say_on_which_days_the_limits_changed_the_picks(selection):
    free = pc.Strategy(picks=3, lookback=60, stickiness=0, selection=selection, weights="equal")
    strategies = [free.replace(sector_max=0.34), free.replace(name="free")]
    result = pc.backtest(market(), strategies, sectors=SECTORS, baselines=False)
    changed = ((result.targets() > 0) != (result.targets("free") > 0)).any(axis=1)
    assert changed.any()
    for day, expected in changed.items():
        assert {"limits" in why for why in reasons(result, day).values()} == {expected}


def test_explanations_add_up_over_the_tranches():
    result = pc.backtest(market(), pc.Strategy(tranches=3, lookback=60), baselines=False)
    picked = result.clusters.query("picked")
    for turn, (day, targets) in enumerate(result.targets().iloc[:7].iterrows()):
        for ticker, weight in targets.items():
            why = result.explain(ticker, day)
            assert (why.tranche, why.weight) == (turn % 3, pytest.approx(weight))
            assert why.picked == (ticker in set(picked.loc[picked["date"] == day, "ticker"]))
            assert np.mean(why.tranches) == pytest.approx(weight, abs=0.03)
    assert "in tranche 0" in str(why) and "Within each tranche" in str(why)


def test_unknown_names_and_dates_are_refused(result):
    with pytest.raises(pc.SettingsError, match="Did you mean 'AAPL'"):
        result.explain("aapl", "2005")
    with pytest.raises(pc.SettingsError, match="before the first trade day"):
        result.explain("AAPL", "1995")
    with pytest.raises(pc.SettingsError, match="year first"):
        result.explain("AAPL", "03/04/2005")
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
    alarm = f"Suspect prices changed the final equity of equal by about {note.value:+.1%}, most"
    assert result.findings[0].startswith(alarm) and result.verdict[0] == result.findings[0]


def test_a_suspect_move_that_only_a_baseline_held_is_the_first_caveat():
    prices = market()
    result = pc.backtest(prices)
    prices.loc[prices.index[-3] :, (result.targets().iloc[-1] == 0).idxmax()] *= 3
    result = pc.backtest(prices, baselines=["equal-weight"])
    assert result.caveats[0].startswith("Suspect prices changed the final equity of equal-weight")
    assert "Suspect" not in result.findings[0]


def test_ruin_comes_first_and_ends_the_tables():
    prices = market()
    prices.iloc[330:] *= 0.6
    strategy = pc.Strategy(volatility_target=1.5, max_leverage=5, tranches=2)
    result = pc.backtest(prices, strategy, baselines=["single", "equal-weight"])
    day = prices.index[330]
    assert result.verdict[0].startswith(f"hausdorff: equity reached zero on {day:%F}")
    assert not any("Beside" in line for line in result.verdict)
    assert result.caveats[0] == "The equity of single reached zero."
    assert (
        result.targets().index[-1] == result.weights.query("strategy == 'hausdorff'")["date"].max()
    )
    assert result.targets().index[-1] <= day
    assert result.skill(1).break_even["cost_bps"].tolist() == [0, 0]


def test_a_gate_that_never_acted_is_said_to_be_idle():
    result = pc.backtest(market(), pc.Strategy(gate=lambda market: 1.0), baselines=["ungated"])
    assert (
        result.verdict[-1]
        == result.findings[-1]
        == "The regime gate never changed the share held in stocks."
    )


def test_linkages_that_cannot_differ_are_said_not_to():
    result = pc.backtest(pc.sample_prices().loc["2018":], pc.Strategy.preset("steady"))
    assert result.equity["steady"].equals(result.equity["single"])
    assert sum("very same picks" in line for line in result.verdict + result.findings) == 3


def test_notes_on_rows_long_before_the_start_are_left_out():
    prices = pc.sample_prices().loc["2015":]
    prices.iloc[[10, -300], 0] /= 100
    notes = pc.backtest(prices, start="2022", baselines=False).notes
    assert [n.date for n in notes if n.kind == "unconfirmed"] == [f"{prices.index[-300]:%F}"]


def test_a_gate_that_acted_once_has_too_little_data_against_a_constant_exposure():
    strategy = pc.Strategy(gate=lambda market: 0.5 if market.index[-1].month == 2 else 1.0)
    result = pc.backtest(pc.sample_prices(), strategy, start="2020-02", end="2020-12")
    tests = result.evidence.query("against == 'constant-exposure'")
    assert len(tests) and tests["p_value"].isna().all()
    blended = result.blend_evidence.query("against == 'constant-exposure'")
    assert len(blended) and blended["p_value"].isna().all()
