"""The ledger as decisions and live orders read it, and vectorbt's and numba's global state."""

import numpy as np
import pytest
import vectorbt as vbt

import portclust as pc
from portclust._util import compiled
from portclust.plugins.vectorbt import order_arguments
from portclust.trading.ledger import Ledger
from portclust.trading.orders import orders
from tests.markets import market, ragged, traded_value
from tests.test_layout import GRAPH

PRICES = market(8, 200)
STRATEGY = pc.Strategy(lookback=70, picks=4, gate=False)


def run_of(prices=PRICES, **settings):
    return pc.backtest(prices, STRATEGY, baselines=False, **settings).run()


def opened(run):
    return Ledger(run.panel, run.terms, 1, run.fills.first + 1)


def test_a_ledger_read_every_day_holds_the_runs_positions_and_ends_the_same():
    prices = ragged(rows=260)
    run = run_of(prices, volume=traded_value(prices), capital=1e7, max_participation=0.05)
    ledger, positions = opened(run), run.positions()
    for row, equity in enumerate(run.fills.equity):
        ledger.advance(run.plan.targets, run.fills.first + row)
        np.testing.assert_array_equal(ledger.positions(), positions[row])
        assert [ledger.equity, ledger.cash + positions[row].sum()] == pytest.approx([equity] * 2)
        assert np.count_nonzero(ledger.shares) == run.holdings[row]
    np.testing.assert_array_equal(ledger.finish(run.plan.targets).equity, run.fills.equity)


@pytest.mark.parametrize("lot", [1, 25])
def test_orders_for_the_backtests_own_account_are_the_backtests(lot):
    prices = PRICES.copy()
    month_starts = np.flatnonzero(np.diff(prices.index.month)) + 1
    prices.iloc[month_starts] = prices.iloc[month_starts - 1] * (1 + 1e-12)  # No overnight moves.
    run = run_of(prices, lot_size=lot, min_trade=400, min_commission=5)
    ledger, targets = opened(run), run.plan.targets
    for row, first, end in zip(targets.rows, targets.starts, targets.starts[1:], strict=False):
        ledger.advance(targets, row - 1)
        weights, before = np.zeros(8), ledger.shares
        weights[targets.stocks[first:end]] = targets.weights[first:end]
        found = orders(ledger, weights, buffer=0)
        ledger.advance(targets, row)
        np.testing.assert_array_equal(found.shares, ledger.shares - before)
        assert found.cash_after == pytest.approx(ledger.cash, abs=1e-5)


@pytest.mark.parametrize("lot", [1, 100])
def test_orders_for_any_account_are_in_lots_near_their_targets_and_affordable(lot):
    run, random = run_of(lot_size=lot), np.random.default_rng(lot)
    for _ in range(100):
        prices = 10 ** random.uniform(-1, 2.5, 8)
        held = random.uniform(0, 2000, 8).round(random.integers(2)) * (random.random(8) < 0.7)
        cash = random.choice([-0.1 * held @ prices, 1, 1e5])
        weights = random.dirichlet(np.ones(8)) * (random.random(8) < 0.9)
        account = Ledger.of_account(run.panel, run.terms, held, cash, prices)
        found = orders(account, weights, buffer=0)
        after = held + found.shares
        assert found.cash_after >= -1e-6 and after.min() >= 0 and not after[weights == 0].any()
        assert ((found.shares % lot == 0) | (after == 0)).all()
        wanted = weights * (account.equity - found.costs.sum())
        assert (abs(after * prices - wanted) <= lot * prices + 0.002 * account.equity).all()


@pytest.mark.parametrize("flow", [5000, -5000])
def test_orders_for_a_flow_go_one_way(flow):
    run, held = run_of(), np.array([100.0, 300, 0, 0, 0, 0, 0, 0])
    account = Ledger.of_account(run.panel, run.terms, held, flow, np.full(8, 100.0))
    found = orders(account, (held > 0) / 2, buffer=0, flow=flow)
    assert found.shares[:2].tolist() == ([49, 0] if flow > 0 else [0, -51])


def test_live_orders_leave_out_a_stock_whose_last_day_had_no_volume():
    volume = traded_value(PRICES)
    volume.iloc[-1, 3] = 0.0
    everything = STRATEGY.replace(picks="all", weights="equal")
    today = pc.next_weights(PRICES, everything, cash=1e5, volume=volume)
    assert set(today.orders.index) == set(PRICES) - {"S03"}
    assert any("S03" in note for note in today.notes)


def test_vectorbts_global_settings_change_nothing():
    def figures():
        result = pc.backtest(PRICES, STRATEGY, baselines=False)
        portfolio = result.portfolio()
        own = vbt.Portfolio.from_orders(**order_arguments(result))
        ratios = portfolio.sharpe_ratio(), portfolio.sortino_ratio(), portfolio.annualized_return()
        return [*ratios, *result.equity.iloc[:, 0], *own.value()]

    usual = figures()
    changes = {
        "portfolio": {"slippage": 0.01, "fixed_fees": 5, "size_granularity": 10, "min_size": 50},
        "returns": {"year_freq": "252 days"},
    }
    changes["returns"]["defaults"] = {"risk_free": 0.001, "required_return": 0.001, "ddof": 0}
    try:
        vbt.settings.update(changes, nested=True)
        assert figures() == usual
    finally:
        vbt.settings.reset()


def test_the_portfolios_ratios_are_in_excess_of_cash():
    result = pc.backtest(PRICES, STRATEGY, baselines=False, cash_rate=0.08)
    portfolio, ours = result.portfolio(), result.summary.iloc[0]
    assert portfolio.sharpe_ratio() == pytest.approx(ours["sharpe"])
    assert portfolio.sortino_ratio() == pytest.approx(ours["sortino"], rel=0.01)
    assert portfolio.sharpe_ratio(risk_free=0.0) > ours["sharpe"] + 0.1


def test_a_kernels_cache_is_named_after_all_the_code_that_it_can_reach(tmp_path, monkeypatch):
    for module, imported in GRAPH.items():
        file = compiled.PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
        source, found = compiled._read(file)
        if b"@kernel" in source:
            names = {
                ".".join(f.relative_to(compiled.PACKAGE.parent).with_suffix("").parts)
                for f in found
            }
            assert imported & GRAPH.keys() <= names

    def fingerprint(folder, rate):
        monkeypatch.setattr(compiled, "PACKAGE", tmp_path / folder)
        compiled.PACKAGE.mkdir()
        (compiled.PACKAGE / "top.py").write_text("from portclust.middle import (\n    cost,\n)")
        (compiled.PACKAGE / "middle.py").write_text("from portclust.rates import RATE")
        (compiled.PACKAGE / "rates.py").write_text(f"RATE = {rate}")
        return compiled._fingerprint(compiled.PACKAGE / "top.py")

    assert fingerprint("old", 1) == fingerprint("same", 1) != fingerprint("new", 2)
