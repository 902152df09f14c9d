"""A result's figures against a benchmark and factors, and its tables of risk, from plain tables."""

import numpy as np
import pandas as pd
import pytest
import skfolio
import statsmodels.api as sm

import portclust as pc
from tests.markets import market
from tests.options import SECTORS

PRICES = market(rows=700)
RETURNS = PRICES.pct_change()
INDEX = (1 + RETURNS.mean(axis=1).fillna(0)).cumprod().rename("INDEX")
FACTORS = pd.DataFrame({"all": RETURNS.mean(axis=1), "gap": RETURNS["S00"] - RETURNS["S01"]})[1:]
STRATEGY = pc.Strategy(lookback=60, covariance="sample")


def run(prices=PRICES, strategy=STRATEGY, **settings):
    return pc.backtest(prices, strategy, baselines=["equal-weight"], **settings)


@pytest.fixture(scope="module")
def result():
    periods = {"spring": "2016-03-01:2016-05-31", "before": 1999}
    return run(benchmark=INDEX, factors=FACTORS, sectors=SECTORS, cash_rate=0.03, periods=periods)


@pytest.fixture(scope="module")
def returns(result):
    return result.equity["hausdorff"].pct_change().dropna()


@pytest.fixture(scope="module")
def cash(result):
    return 1.03 ** (result.equity.index.to_series().diff().dropna().dt.days / 365.25) - 1


def regression(excess, factors):
    """Over the rows that both have."""
    excess, factors = excess.dropna().align(factors.dropna(), "inner", axis=0)
    lags = {"maxlags": int(4 * (len(excess) / 100) ** (2 / 9)), "use_correction": False}
    return sm.OLS(excess, sm.add_constant(factors)).fit(cov_type="HAC", cov_kwds=lags)


def assert_loadings(result, fit, per_year=252):
    own = result.factors.query("strategy == 'hausdorff'")
    np.testing.assert_allclose(own["loading"], fit.params * [per_year, 1, 1], rtol=1e-6)
    np.testing.assert_allclose(own["t_value"], fit.tvalues, rtol=1e-6)


def test_the_figures_against_a_benchmark_agree_with_statsmodels_and_vectorbt(result, returns, cash):
    import vectorbt  # noqa: F401

    returns, cash = returns[1:], cash[1:]  # The first row is spent in cash.
    theirs = INDEX.pct_change()[returns.index]
    alpha, beta = regression(returns - cash, theirs - cash).params
    relative = (result.equity["hausdorff"] / INDEX).dropna()[1:]
    accessor = returns.vbt.returns(freq="1D", year_freq="252D", benchmark_rets=theirs)
    expected = {
        "tracking_error": (returns - theirs).std() * 252**0.5,
        "information_ratio": accessor.information_ratio() * 252**0.5,
        "beta": beta,
        "alpha": 252 * alpha,
        "up_capture": returns[theirs > 0].mean() / theirs[theirs > 0].mean(),
        "down_capture": returns[theirs < 0].mean() / theirs[theirs < 0].mean(),
        "relative_drawdown": (relative / relative.cummax() - 1).min(),
    }
    assert result.summary.loc["hausdorff", list(expected)].to_dict() == pytest.approx(expected)
    assert_loadings(result, regression(returns - cash, FACTORS))
    assert not any("only" in line and "cover" in line for line in result.caveats)


def test_without_a_cash_rate_alpha_is_in_excess_of_the_factors_own():
    result = run(factors=FACTORS.assign(RF=0.0002))
    excess = result.equity["hausdorff"][1:].pct_change() - 0.0002
    assert_loadings(result, regression(excess, FACTORS))
    assert not any("cash_rate" in line for line in result.caveats)


def test_the_downside_agrees_with_skfolio(result, returns, cash):
    ours, equity = result.summary.loc["hausdorff"], result.equity["hausdorff"]
    theirs = skfolio.Portfolio(returns.to_frame(), np.ones(1), compounded=True)
    excess = returns - cash
    peaks = equity.index.to_series().where(equity == equity.cummax()).ffill().shift()
    expected = {
        "volatility": theirs.standard_deviation * 252**0.5,
        "cvar": -theirs.cvar,
        "max_drawdown": -theirs.max_drawdown,
        "calmar": ours["cagr"] / theirs.max_drawdown,
        "sortino": excess.mean() / (excess.clip(upper=0) ** 2).mean() ** 0.5 * 252**0.5,
        "under_water": (peaks.index - peaks).max().days,
    }
    assert ours[list(expected)].to_dict() == pytest.approx(expected)


def test_the_benchmark_changes_no_strategy_and_measures_the_market_too(result):
    other = market(seed=3, rows=700)["S00"]
    assert run(benchmark=other[200:], cash_rate=0.03).equity.equals(result.equity.iloc[:, :2])
    both = run(market=other, benchmark=INDEX)
    assert both.equity.iloc[:, :3].equals(run(market=other).equity)
    lead = (both.equity["market"].pct_change() - INDEX.pct_change()).dropna()[1:]
    assert both.summary.loc["market", "tracking_error"] == pytest.approx(lead.std() * 252**0.5)
    assert np.isnan(both.summary.loc["benchmark", "tracking_error"])


@pytest.mark.parametrize(
    ("missing", "words"),
    [
        (slice(None, "2015-12-31"), "only 2016-01-01 to 2017-09-06, so"),
        (slice("2016-11-02", None), "only 2015-04-01 to 2016-11-01, so"),
        (slice("2016-02", "2016-07"), "only 2015-04-01 to 2017-09-06, less 185 days between"),
    ],
    ids=["late", "early", "with a hole"],
)
def test_a_benchmark_is_used_for_the_part_that_it_covers(missing, words, returns, cash):
    gone = INDEX[missing].index
    factors = FACTORS.drop(gone, errors="ignore")
    result = run(benchmark=INDEX.drop(gone), factors=factors, cash_rate=0.03)
    lead = (returns[1:] - INDEX.mask(INDEX.index.isin(gone)).pct_change()).dropna()
    assert result.summary["tracking_error"].iloc[0] == pytest.approx(lead.std() * 252**0.5)
    assert_loadings(result, regression((returns - cash)[lead.index], factors))
    assert result.caveats[0].startswith(f"The benchmark covers {words}")
    assert result.caveats[1].startswith("The factors cover only")
    assert "benchmark" not in result.runs


def test_factors_of_another_frequency_are_compounded_around_their_holes():
    def by_month(returns):
        return (1 + returns).resample("ME").prod() - 1

    hole = FACTORS.loc["2016-02":"2016-04"].index
    monthly = by_month(FACTORS)
    result = run(factors=monthly.drop(monthly.loc["2016-02":"2016-04"].index)[:-1])
    ours = by_month(result.equity["hausdorff"].pct_change())["2015-05":"2017-08"]
    assert_loadings(result, regression(ours.drop(ours["2016-02":"2016-05"].index), monthly), 12)

    weekly = PRICES.resample("W-FRI").last()[:-1]
    result = run(weekly, STRATEGY.replace(lookback=20), factors=FACTORS.drop(hole))
    ours = result.equity["hausdorff"][1:].pct_change()
    factors = (1 + FACTORS).resample("W-FRI").prod() - 1
    assert_loadings(result, regression(ours.drop(ours["2016-02":"2016-05-06"].index), factors), 52)


def test_a_benchmark_that_misses_the_run_is_refused():
    for settings in ({"benchmark": INDEX[:40]}, {"factors": FACTORS[:40]}):
        with pytest.raises(pc.DataError, match="share under 3 returns"):
            run(**settings)


@pytest.mark.parametrize("name", ["hausdorff", "equal-weight"])
def test_diversification_and_shares_agree_with_skfolio(result, name):
    table = result.diversification.query("strategy == @name").set_index("date")
    shares = (
        result.shares.query("strategy == @name").set_index(["date", "by", "group"]).sort_index()
    )
    assert table.index.equals(result.targets().index[:-1])
    for day, weights in result.targets(name).iloc[:-1:5].iterrows():
        later = skfolio.Portfolio(RETURNS[day:].iloc[1:22], weights.to_numpy())
        expected = {
            "ratio": later.diversification,
            "bets": later.diversification**2,
            "effective_holdings": later.effective_number_assets * weights.sum() ** 2,
            "expected_volatility": (RETURNS[:day].iloc[-61:-1] @ weights).std() * 252**0.5,
            "realised_volatility": later.standard_deviation * 252**0.5,
        }
        assert table.loc[day, list(expected)].to_dict() == pytest.approx(expected)
        risk = weights * (later.X.cov() @ weights)
        parts = pd.DataFrame({"weight": weights / weights.sum(), "risk": risk / risk.sum()})
        clusters = result.clusters.query("date == @day").set_index("ticker")["cluster"].astype(str)
        for by, groups in {"sector": SECTORS, "cluster": clusters}.items():
            sums = parts[weights > 0].groupby(groups).sum()
            np.testing.assert_allclose(shares.loc[(day, by), list(sums)], sums)


def mean_correlation(returns):
    return returns.corr().to_numpy()[np.triu_indices(returns.shape[1], 1)].mean()


def test_the_periods_are_the_indexs_worst_falls_and_those_named(result):
    equity, index = result.equity["hausdorff"], INDEX[result.equity.index[1:]]
    spells = (index / index.cummax() - 1).groupby(index.cummax())
    worst = spells.min().nsmallest(5).index
    table = result.periods.query("strategy == 'hausdorff'")
    assert table["start"].tolist() == [*spells.idxmax()[worst], pd.Timestamp("2016-02-29")]
    assert table["end"].tolist() == [*spells.idxmin()[worst], pd.Timestamp("2016-05-31")]
    picks = result.clusters.query("picked").groupby("date")["ticker"].agg(list)
    for _, row in table.iterrows():
        start, end = row["start"], row["end"]
        assert row["return"] == pytest.approx(equity[end] / equity[start] - 1)
        assert row["index_return"] == pytest.approx(index[end] / index[start] - 1)
        during = np.log(PRICES.loc[start:end, picks[:start].iloc[-1]]).diff().dropna()
        expected = mean_correlation(during) if len(during) >= 10 else np.nan
        assert row["pick_correlation"] == pytest.approx(expected, nan_ok=True)
    assert "The period before lies outside the run." in result.caveats


def test_returns_by_regime_follow_the_reading_before_them(result, returns):
    readings = result.regimes.set_index("date")["regime"]
    before = readings.reindex(result.equity.index).ffill().shift()[1:]
    table = result.by_regime.query("strategy == 'hausdorff'").set_index("regime")
    expected = {
        "share": returns.groupby(before).size() / len(returns),
        "return": returns.groupby(before).mean() * 252,
        "volatility": returns.groupby(before).std() * 252**0.5,
        "pick_correlation": result.pick_correlations["hausdorff"].groupby(readings).mean(),
    }
    assert len(table) > 2
    np.testing.assert_allclose(table[list(expected)], pd.DataFrame(expected))


def test_contributions_are_what_each_holding_earned(result, returns):
    trades = result.trades.query("strategy == 'hausdorff'").set_index(["date", "ticker"])
    equity = result.equity["hausdorff"]
    shares, spent = (
        column.unstack().reindex(equity.index).fillna(0)
        for column in (trades["shares"], trades["value"] + trades["cost"])
    )
    gains = (shares.cumsum() * PRICES.loc[equity.index, shares.columns]).diff() - spent
    expected = {"profit": gains.sum(), "contribution": gains.div(equity.shift(), axis=0).sum()}
    expected = pd.DataFrame(expected).sort_values("contribution", ascending=False)
    pd.testing.assert_frame_equal(result.contributions, expected)


def test_a_crowded_sector_is_a_caveat_but_one_at_its_limit_or_without_a_name_is_not(result):
    def crowded(result):
        return [line for line in result.caveats if "in one sector" in line]

    top = result.shares.query("strategy == 'hausdorff' and by == 'sector'")["weight"].max()
    assert f"{top:.0%} of its stocks' value" in crowded(result)[0]
    assert not crowded(run(strategy=STRATEGY.replace(sector_max=0.4), sectors=SECTORS))
    assert not crowded(run(strategy=STRATEGY.replace(max_weight=0.3), sectors={"S00": "A"}))
