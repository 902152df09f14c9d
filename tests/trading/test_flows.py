"""Deposits and withdrawals, and whole shares."""

import bt
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

import portclust as pc
from portclust.files.flows import read_flows
from tests.markets import market, ragged, traded_value

PRICES = market(6, 300)
EQUAL = pc.Strategy(picks="all", weights="equal", gate=False, lookback=40)
MIX = pc.Strategy(weights={"S00": 0.6, "S01": 0.4})
GATED = pc.Strategy(lookback=40, picks=3, gate=lambda market: 0.6 if len(market) % 2 else 1.0)
LONG_SHORT = EQUAL.replace(
    weights=lambda returns: {"S00": -0.3, "S01": 0.8, "S02": 0.5}, max_short=0.3
)
MID_MONTH = PRICES.index[(PRICES.index.day == 15) & (PRICES.index > "2015-04")]


def backtest(strategy=EQUAL, prices=PRICES, **settings):
    return pc.backtest(prices, strategy, **{"baselines": False} | settings)


def from_trades(run, prices):
    """Shares and cash, by adding up the fills."""
    fills = run.fills
    bought = np.zeros((len(run.dates), len(run.panel.tickers)))
    np.add.at(bought, (fills.rows, fills.orders["stock"]), fills.size)
    spent = np.bincount(fills.rows, fills.values + fills.fees, len(run.dates))
    shares = pd.DataFrame(bought.cumsum(axis=0), run.dates, prices.columns)
    return shares, run.terms.capital + (run.flows - spent).cumsum()


class Monthly(bt.Algo):
    """bt's savings, from the month after the first purchase."""

    def __call__(self, target):
        if target.positions.to_numpy().any():
            target.adjust(1000, flow=True)
        return True


def test_monthly_savings_give_the_equity_of_bt():
    run = backtest(MIX, flows=1000, cost_bps=0).run()
    algos = bt.algos
    steps = [algos.RunMonthly(), algos.RunAfterDate(run.dates[0]), Monthly()]
    steps += [algos.WeighSpecified(S00=0.6, S01=0.4), algos.Rebalance()]
    test = bt.Backtest(
        bt.Strategy("x", steps), PRICES, initial_capital=1e5, integer_positions=False
    )
    test.run()
    np.testing.assert_allclose(run.fills.equity, test.strategy.values[run.dates], rtol=1e-9)
    assert run.flows.sum() == 1000 * (run.dates[1:].to_period("M").nunique() - 1)


@pytest.mark.parametrize("cost", [0, 0.005])
def test_flows_between_rebalances_equal_a_plain_ledger(cost):
    flows = pd.Series(np.resize([3000.0, -8000.0, 500.0], len(MID_MONTH)), MID_MONTH)
    run = backtest(EQUAL.replace(rebalance=["2015-03-02"]), flows=flows, cost_bps=1e4 * cost).run()
    closes = PRICES.loc[run.dates[1:]]
    shares, equity = 1e5 / (1 + cost) / 6 / closes.iloc[0], []
    for date, price in closes.iterrows():
        if flow := flows.get(date):
            held = shares * price
            gaps = (np.sign(flow) * ((held.sum() + flow) / 6 - held)).clip(0)
            shares = shares + flow / (1 + np.sign(flow) * cost) * gaps / gaps.sum() / price
        equity.append(shares @ price)
    np.testing.assert_allclose(run.fills.equity[1:], equity, rtol=1e-9)


@pytest.mark.parametrize("flow", [1000, -1000])
def test_a_mix_with_a_daily_band_costs_and_flows_equals_a_plain_ledger(flow):
    run = backtest(MIX.replace(band=0.02, rebalance=1), flows=flow, cost_bps=20).run()
    weights, shares, equity, drifted = np.array([0.6, 0.4]), np.zeros(2), [1e5], True
    closes = PRICES.loc[run.dates[1:], ["S00", "S01"]].to_numpy()
    for price, paid in zip(closes, run.flows[1:], strict=True):
        held = shares * price
        money = (held.sum() or 1e5) + paid
        if drifted:
            left = brentq(
                lambda x, h=held, m=money: x + 0.002 * abs(weights * x - h).sum() - m, 0, money
            )
            shares = weights * left / price
        elif paid:
            gaps = (np.sign(paid) * (weights * money - held)).clip(0)
            shares = shares + paid / (1 + np.sign(paid) * 0.002) * gaps / gaps.sum() / price
        equity.append(shares @ price)
        drifted = abs(shares * price / equity[-1] - weights).max() > 0.02
    assert len(run.plan.states) > 3
    np.testing.assert_allclose(run.fills.equity, equity, rtol=1e-9)


def test_flows_and_lots_look_no_further_ahead_and_are_the_same_alone_and_in_company():
    terms = {"flows": pd.Series(np.resize([9000, -7000], len(MID_MONTH)), MID_MONTH), "lot_size": 5}
    strategy = GATED.replace(band=0.05)
    whole = pc.backtest(PRICES, strategy, baselines=["ungated"], **terms)
    for row in (118, 201):
        cut = backtest(strategy, PRICES[:row], **terms).equity.iloc[:, 0]
        np.testing.assert_array_equal(cut, whole.equity.iloc[: len(cut), 0])
    alone = backtest(strategy.replace(gate=False), **terms)
    np.testing.assert_array_equal(alone.equity.iloc[:, 0], whole.equity.iloc[:, 1])
    (trial,) = pc.sweep(PRICES, [strategy], **terms).trials.to_dict("records")
    for figure in ("cagr", "irr", "final_equity"):
        assert trial[figure] == pytest.approx(whole.summary[figure].iloc[0], rel=1e-12)


@pytest.mark.parametrize("amount", [5000, -4000])
@pytest.mark.parametrize("strategy", [GATED, GATED.replace(tranches=3), LONG_SHORT])
def test_without_costs_flows_on_trade_days_change_no_return(strategy, amount):
    terms = {"cost_bps": 0, "cash_rate": 0.04}
    plain = backtest(strategy, **terms)
    days = plain.targets().index[::2]
    funded = backtest(strategy, flows=dict.fromkeys(days, amount), **terms)
    np.testing.assert_allclose(funded.run().unit_value, plain.run().fills.equity, rtol=1e-9)
    figures = ["cagr", "volatility", "sharpe", "max_drawdown", "exposure"]
    np.testing.assert_allclose(funded.summary[figures], plain.summary[figures], rtol=1e-9)


@pytest.mark.parametrize("strategy", [GATED, GATED.replace(tranches=3)])
@pytest.mark.parametrize("terms", [{}, {"lot_size": 10}, {"min_trade": 2000, "min_commission": 5}])
def test_a_flow_trades_one_way_never_overdraws_and_is_no_gain(strategy, terms):
    random = np.random.default_rng(0)
    flows = pd.Series(random.normal(0, 6000, 60), random.choice(PRICES.index[70:], 60))
    result = backtest(strategy, flows=flows, **terms)
    run = result.run()
    trades = result.trades.query("reason == 'flow'")
    signs = np.sign(flows.groupby(level=0).sum()[trades["date"]].to_numpy())
    assert len(trades) > 30 and (np.sign(trades["shares"]) == signs).all()
    shares, cash = from_trades(run, PRICES)
    assert cash.min() > -1e-6 and shares.min(axis=None) > -1e-9
    gains = (shares.shift() * PRICES.diff().loc[run.dates]).sum(axis=1).to_numpy()
    gains = gains - np.bincount(run.fills.rows, run.fills.fees, len(gains))
    np.testing.assert_allclose(run.returns, gains[1:] / run.fills.equity[:-1], atol=1e-12)


def test_a_withdrawal_between_rebalances_keeps_the_leverage():
    run = backtest(LONG_SHORT, flows={"2015-06-15": -50_000}).run()
    (held,) = run.positions([run.dates.get_loc("2015-06-15")])
    np.testing.assert_allclose(held[:3] / held.sum(), [-0.3, 0.8, 0.5], atol=0.03)


def test_a_withdrawal_does_not_multiply_leverage_that_has_drifted_up():
    prices = PRICES.mul(np.where(PRICES.index >= "2015-06-10", 0.9, 1.0), axis=0)
    levered = EQUAL.replace(volatility_target=1.0, max_leverage=3)
    plain = backtest(levered, prices, cost_bps=0)
    flows = {"2015-06-15": -0.8 * plain.equity.loc["2015-06-15"].item()}
    drawn = backtest(levered, prices, cost_bps=0, flows=flows)
    before, after = (result.exposure.loc["2015-06-15"].item() for result in (plain, drawn))
    assert before > 3.2 and after == pytest.approx(before)


@pytest.mark.parametrize("nothing", [None, {}, pd.Series(1.0, PRICES.index)[:0]])
def test_no_flows_at_all_change_nothing(nothing):
    assert backtest(MIX, flows=nothing).equity.equals(backtest(MIX).equity)


def test_beside_a_shorter_benchmark_the_irr_is_said_to_be_the_whole_runs():
    verdict = backtest(MIX, flows=1000, benchmark=PRICES["S03"][:150]).verdict
    assert any("a year over the whole run (the money-weighted" in line for line in verdict)


def test_the_irr_discounts_the_flows_to_nothing_and_is_the_cagr_without_them():
    run = backtest(flows=-2000).run()
    years = (run.dates[-1] - run.dates).days / 365.25
    grown = 1e5 * (1 + run.irr) ** years[0] + run.flows @ (1 + run.irr) ** years
    assert grown == pytest.approx(run.fills.equity[-1], rel=1e-9)
    plain = backtest()
    assert plain.run().irr == pytest.approx(plain.summary["cagr"].item(), rel=1e-9)


def test_withdrawals_exhaust_the_account_and_a_deposit_opens_it_again():
    flows = {"2015-05-15": -60_000, "2015-07-15": -90_000, "2015-08-14": -5, "2015-10-15": 7000}
    result = backtest(flows=flows, cost_bps=0)
    run, plain = result.run(), backtest(cost_bps=0).run()
    assert "exhausted the account on 2015-07-15" in result.verdict[0]
    assert result.summary[["exposure", "holdings"]].iloc[0].tolist() == pytest.approx([1, 6], 0.02)
    equity, paid = pd.Series(run.fills.equity, run.dates), pd.Series(run.flows, run.dates)
    assert run.exhausted == pd.Timestamp("2015-07-15") and not run.fills.ruined
    assert not equity["2015-07-15":"2015-10-14"].any() and equity["2015-10-15"] == pytest.approx(
        7000
    )
    assert paid["2015-07-15"] == pytest.approx(-equity["2015-07-14"], rel=0.05)
    assert paid["2015-08-14"] == 0 and run.holdings[-1] == 6
    empty = (equity.shift() == 0).to_numpy()[1:]
    np.testing.assert_allclose(run.returns[empty], plain.returns[empty], atol=1e-12)


@pytest.mark.parametrize(
    "reads_ledger", [{"band": 0.03}, {"max_turnover": 0.2}, {"max_volume_days": 9}]
)
def test_a_strategy_that_reads_its_empty_account_goes_on_investing(reads_ledger):
    terms = {"volume": traded_value(PRICES), "impact": 0}
    run = backtest(EQUAL.replace(**reads_ledger), PRICES, flows=-30_000, **terms).run()
    plain = backtest(EQUAL.replace(**reads_ledger), PRICES, **terms).run()
    assert run.exhausted
    np.testing.assert_allclose(run.returns[-100:], plain.returns[-100:], atol=1e-12)


def test_baselines_and_indices_get_the_same_flows():
    index = PRICES.mean(axis=1).rename("INDEX")
    runs = pc.backtest(PRICES, GATED, flows=500, market=index, benchmark=index).runs
    first, *others = runs.values()
    assert {"market", "benchmark", "equal-weight"} < set(runs)
    for run in others:
        np.testing.assert_array_equal(run.flows, first.flows)
    levels = index[first.dates[1:]]
    np.testing.assert_allclose(runs["benchmark"].unit_value[1:], 1e5 * levels / levels.iloc[0])


@pytest.mark.parametrize("rate", [0.0, 0.05])
def test_the_portfolio_has_the_equity_and_the_returns_of_the_unit_value(rate):
    result = backtest(GATED, flows=dict.fromkeys(MID_MONTH, 20_000), cash_rate=rate)
    run, portfolio, ours = result.run(), result.portfolio(), result.summary.iloc[0]
    np.testing.assert_allclose(portfolio.value(), run.fills.equity, rtol=1e-9)
    assert portfolio.final_value() == pytest.approx(run.fills.equity[-1])
    assert portfolio.total_return() == pytest.approx(run.unit_value[-1] / 1e5 - 1)
    assert portfolio.sharpe_ratio() == pytest.approx(ours["sharpe"])
    assert portfolio.drawdowns.max_drawdown() == pytest.approx(ours["max_drawdown"])


def test_a_file_of_flows_is_read_as_people_keep_it(tmp_path):
    file = tmp_path / "flows.csv"
    file.write_text(
        "My savings\n\nDate,Note,Amount,Balance\n2014-01-02,old,5,5\n"
        '2015-06-13,a Saturday,"$1,000.00",9\n'
        "2015-06-15,same row,500,9\n2015-06-15,same day,500,9\n2015-09-01,Withdrawal,(250),9\n"
    )
    result = backtest(flows=file)
    paid = pd.Series(result.run().flows, result.run().dates.astype(str))
    assert paid[paid != 0].to_dict() == {"2015-06-15": 2000, "2015-09-01": -250}
    assert any("before the first trade day" in line for line in result.caveats)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Date,Type,Amount\n2015-06-15,Deposit,500\n2015-09-21,Withdrawal,250\n", ""),
        ("Date,Dr/Cr,Amount\n2015-06-15,CR,500\n2015-09-21,DR,250\n", ""),
        ("Datum;Af Bij;Bedrag (EUR)\n20150615;Bij;500,00\n20150921;Af;250,00\n", ""),
        ("Date,Paid out,Paid in,Balance\n15/06/2015,,500,500\n21/09/2015,250,,250\n", ""),
        ("Date,Uit,Bij\n2015-06-15,,500\n2015-09-21,-250,\n", ":deposit=Bij,withdrawal=Uit"),
        (
            "Date,Action,Quantity,Amount\n2015-06-15,Wire,,500\n2015-07-01,Buy,4,-90\n"
            "2015-09-21,Wire,,-250\n",
            ":where=Action=Wire",
        ),
    ],
)
def test_a_banks_ways_to_mark_a_withdrawal(text, options, tmp_path):
    (tmp_path / "bank.csv").write_text(text)
    flows = read_flows(f"{tmp_path / 'bank.csv'}{options}")
    assert flows.rename(index=lambda day: f"{day:%m-%d}").to_dict() == {"06-15": 500, "09-21": -250}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Date,Note,Amount\n2015-06-15,Withdrawal from savings,500\n", "row 2.*minus sign"),
        ("Date,Balance\n2015-06-15,500\n2015-09-21,250\n", "one column of amounts"),
        ("Date,Quantity,Amount\n2015-06-15,,500\n2015-07-01,4,-90\n", "row 3.*a trade is no"),
        ("Date,Currency,Amount\n2015-06-15,JPY,500\n", "currency, EUR, and not JPY"),
    ],
)
def test_what_may_not_be_a_flow_is_refused(text, message, tmp_path):
    (tmp_path / "bank.csv").write_text(text)
    with pytest.raises(pc.DataError, match=message):
        backtest(flows=tmp_path / "bank.csv", currency="EUR")


def test_whole_shares_equal_a_plain_ledger_of_largest_remainders():
    mix = MIX.replace(weights={"S00": 0.5, "S01": 0.3, "S02": 0.2})
    result = backtest(mix, lot_size=1, flows=300, capital=20_000, cost_bps=0)
    run, targets = result.run(), result.targets().reindex(columns=PRICES.columns, fill_value=0)
    shares, cash, equity = 0 * PRICES.iloc[0], 20_000, []
    for date, flow in zip(run.dates, run.flows, strict=True):
        price = PRICES.loc[date]
        equity.append(cash + flow + shares @ price)
        if date in targets.index:
            exact = targets.loc[date] * equity[-1] / price
            shares = np.floor(exact)
            for ticker in ((exact - shares - 0.5) * price)[exact > 0].sort_values().index[::-1]:
                shares[ticker] += equity[-1] - shares @ price >= price[ticker]
            cash = equity[-1] - shares @ price
    np.testing.assert_allclose(run.fills.equity, equity, rtol=1e-9)
    assert any("not the quotes of the time" in line for line in result.caveats)


@pytest.mark.parametrize("seed", range(6))
def test_lots_are_whole_and_never_overdraw_whatever_else_applies(seed):
    prices = ragged(seed=seed, rows=260)
    terms = {"lot_size": [1, 10, 100][seed % 3], "capital": 5e5, "flows": 2e4 * (-1) ** seed}
    terms |= {"volume": traded_value(prices), "min_commission": 10, "min_trade": 300}
    strategy = pc.Strategy(lookback=70, tranches=1 + seed % 2, gate=False)
    run = backtest(strategy, prices, max_participation=0.02 if seed == 2 else None, **terms).run()
    shares, cash = from_trades(run, prices)
    lots = shares / terms["lot_size"]
    assert (lots == lots.round()).all(axis=None) and shares.min(axis=None) == 0
    assert cash.min() > -1e-6 or run.unfilled_by["halt"].any()
    assert run.exposure[1:].mean() > 0.8


def test_what_lots_and_min_trade_leave_in_cash_is_on_record():
    small = backtest(min_trade=20_000).run()
    assert not small.holdings.any()
    np.testing.assert_allclose(
        [small.unfilled[1:], small.unfilled_by["min_trade"][1:]], 1, rtol=0.01
    )
    coarse = backtest(lot_size=100, cost_bps=0).run()
    assert coarse.unfilled[1] == pytest.approx(1 - coarse.exposure[1]) and coarse.unfilled[1] > 0
    assert coarse.unfilled_by["lots"][1] >= coarse.unfilled[1]


def test_a_day_of_zero_volume_is_a_halt():
    volume = traded_value(PRICES)
    volume.loc["2015-05-28":"2015-06-03", "S01"] = 0.0
    trades = backtest(volume=volume).trades
    june = trades.query("ticker == 'S01' and '2015-05-02' < date < '2015-07-01'")
    assert june[["date", "reason"]].values.tolist() == [[pd.Timestamp("2015-06-04"), "after_halt"]]
