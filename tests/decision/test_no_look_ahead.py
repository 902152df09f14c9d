import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.markets import market, ragged
from tests.options import OPTIONS, SECTORS, inputs, label

PRICES = ragged(rows=380)
ACCOUNT = {"cash_rate": 0.03, "delisting_return": -0.3, "sectors": SECTORS}


def assert_same_until(date, one, other, weights_too_on=None):
    pd.testing.assert_frame_equal(
        one.equity.loc[:date], other.equity.loc[:date], check_exact=True, check_freq=False
    )
    tables = [r.weights[r.weights["date"] <= (weights_too_on or date)] for r in (one, other)]
    assert len(tables[0])
    pd.testing.assert_frame_equal(*(t.reset_index(drop=True) for t in tables), check_exact=True)


def changed_from(day, table):
    noise = np.random.default_rng(0).lognormal(0, 0.2, table.shape)
    noise[table.index < day] = 1
    return table * noise


@pytest.mark.parametrize("options", OPTIONS, ids=label)
def test_later_prices_change_nothing_earlier(options):
    strategy = pc.Strategy(lookback=60, **options)
    account = ACCOUNT | inputs(PRICES) | {"baselines": not options, "max_participation": 0.2}
    whole = pc.backtest(PRICES, strategy, **account)
    trade_day = PRICES.index.get_loc(whole.targets().index[-3])
    for row in (trade_day, 231):
        cut = pc.backtest(PRICES.iloc[: row + 1], strategy, **account)
        assert_same_until(PRICES.index[row], whole, cut)

    # A decision learns nothing of its trade day, not even who has a price.
    day = PRICES.index[trade_day]
    other = changed_from(day, PRICES[: trade_day + 2])
    other.loc[day:, other.columns[:4]] = np.nan
    later = {name: changed_from(day, account[name]) for name in ("volume", "benchmark")}
    alpha = account["data"]["alpha"]
    later["data"] = {"alpha": changed_from(day, alpha.reindex(alpha.index.union([day])))}
    later["data"]["alpha"].loc[day] = np.linspace(0.01, 0.3, alpha.shape[1])
    changed = pc.backtest(other, strategy, **account | later)
    assert_same_until(PRICES.index[trade_day - 1], whole, changed, PRICES.index[trade_day])
    assert (whole.equity.loc[day] != changed.equity.loc[day]).all()


@pytest.mark.parametrize("options", [{}, {"rebalance": "month_end", "tranches": 3}], ids=label)
def test_cutting_at_every_row_changes_nothing_earlier(options):
    strategy = pc.Strategy(lookback=40, gate_every="week", **options)
    whole = pc.backtest(PRICES, strategy, **ACCOUNT)
    for row in range(70, len(PRICES), 1 + len(options)):
        equity = pc.backtest(PRICES.iloc[:row], strategy, **ACCOUNT).equity
        np.testing.assert_array_equal(equity, whole.equity.iloc[: len(equity)])


def test_a_lag_hides_the_rows_before_the_trade_day():
    strategy = pc.Strategy(lookback=60, lag=4)
    whole = pc.backtest(PRICES, strategy)
    for day in whole.targets().index[-6:]:
        row, other = PRICES.index.get_loc(day), PRICES.copy()
        other.iloc[row - 3 :] *= np.random.default_rng(row).lognormal(
            0, 0.2, other.iloc[row - 3 :].shape
        )
        assert_same_until(PRICES.index[row - 4], whole, pc.backtest(other, strategy), day)


def test_a_later_market_membership_and_cash_rate_change_nothing_earlier():
    day = pd.Timestamp("2016-02-01")
    index, rates = market(1, 380, seed=9)["S00"], pd.Series(0.02, PRICES.index)
    spells = pd.DataFrame({"ticker": PRICES.columns, "start": "2000-01-03", "end": "2030-01-02"})
    strategy = pc.Strategy(lookback=60, weights="max_sharpe")
    whole = pc.backtest(PRICES, strategy, market=index, membership=spells, cash_rate=rates)
    spells.loc[:7, "end"] = f"{day:%Y-%m-%d}"
    later = {
        "market": index.mask(index.index >= day, index / 2),
        "cash_rate": rates.mask(rates.index >= day, 0.2),
    }
    other = pc.backtest(PRICES, strategy, membership=spells, **later)
    assert_same_until("2016-01-29", whole, other, day)
    assert not whole.weights.equals(other.weights)


@pytest.mark.parametrize("stocks", [16, 90])
def test_the_order_of_columns_and_rows_changes_nothing(stocks):
    prices = ragged(stocks)
    prices[["T1", "T2", "A"]] = prices[["S00", "S00", "S05"]].to_numpy()
    shuffled = prices.sample(frac=1, axis=1, random_state=1).sample(frac=1, random_state=2)
    strategy = pc.Strategy(lookback=60)
    assert_same_until(
        prices.index[-1], pc.backtest(prices, strategy), pc.backtest(shuffled, strategy)
    )


def test_stocks_that_join_later_change_nothing_earlier():
    joined = PRICES.join(market(30, 380, seed=5).add_prefix("N").iloc[250:])
    strategy = pc.Strategy(lookback=60)
    assert_same_until(
        PRICES.index[250], pc.backtest(PRICES, strategy), pc.backtest(joined, strategy)
    )


def test_a_signal_and_its_fill_cannot_share_a_close():
    with pytest.raises(pc.SettingsError, match="at least 1"):
        pc.Strategy(lag=0)
