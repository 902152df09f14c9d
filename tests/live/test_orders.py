"""The orders that take a real account to its target."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.markets import market, traded_value

PRICES = market(16, 330)
SHORT = pc.Strategy(lookback=60, gate=False)
EVERYTHING = SHORT.replace(picks="all", weights="equal")
HELD = dict.fromkeys(PRICES, 100)


@pytest.mark.parametrize("seed", range(40))
def test_orders_are_whole_affordable_and_within_a_share_of_their_targets(seed):
    random = np.random.default_rng(seed)
    prices = PRICES.tail(70) * 10 ** random.uniform(-3, 2, 16)
    held = pd.Series(random.uniform(1, 300, 16).round(random.integers(3)), prices.columns)
    held, last = held[random.random(16) < 0.6], prices.iloc[-1]
    cash, cost = random.choice([-0.1 * held @ last[held.index], 0, 1e6]), random.choice([0, 0.01])
    today = {"holdings": held, "cash": cash, "cost_bps": 1e4 * cost, "cash_buffer": 0}
    found = pc.next_weights(prices, SHORT, **today)
    orders = found.orders
    assert orders["action"].tolist() == sorted(orders["action"], reverse=True)
    spent = orders["shares"] @ last[orders.index] + cost * orders["value"].abs().sum()
    assert found.cash_after == pytest.approx(cash - spent) and found.cash_after >= -1e-6
    assert ((orders["shares"] % 1 == 0) | (orders["target"] == 0)).all()
    values = held.add(orders["shares"], fill_value=0).reindex(last.index, fill_value=0) * last
    wanted = found.weights.reindex(last.index, fill_value=0) * (found.cash_after + values.sum())
    assert ((values - wanted).abs() <= last + cost * last.sum()).all()
    assert not values[wanted == 0].any()


@pytest.mark.parametrize("factor", [0.01, 0.5, 2, 100, np.nan])
def test_no_order_rests_on_a_doubtful_price(factor):
    prices = PRICES.copy()
    prices.iloc[-1, 3] *= factor
    found = pc.next_weights(prices, EVERYTHING, cash=100_000)
    assert set(found.orders.index) == set(PRICES) - {"S03"}
    assert any(note.startswith("No order for S03") for note in found.notes)


@pytest.mark.parametrize("ticker", ["S03", "GONE"])
def test_a_held_ticker_without_a_price_is_left_untouched_and_named(ticker):
    prices = PRICES.copy()
    prices.iloc[-10:, 3] = np.nan
    found = pc.next_weights(prices, SHORT, holdings={ticker: 10, "S01": 50}, cash=10_000)
    assert ticker not in found.orders.index and len(found.orders) > 2
    assert any(ticker in note and "untouched" in note for note in found.notes)
    assert found.cash_after >= 0


def test_an_excluded_stock_is_sold_and_small_orders_are_left_out():
    found = pc.next_weights(PRICES, EVERYTHING, holdings=HELD, exclude=["S05"], min_trade=1000)
    assert found.orders.loc["S05", ["target", "reason"]].tolist() == [0, "dropped"]
    assert found.orders["value"].abs().min() >= 1000 and found.cash_after >= 0


def test_the_buffer_stays_in_cash():
    given, default = (pc.next_weights(PRICES, SHORT, cash=1e7, cash_buffer=b) for b in (0.1, None))
    assert [given.cash_after, default.cash_after] == pytest.approx([1e6, 3e5], rel=0.01)


def test_the_orders_say_why():
    strategy = EVERYTHING.replace(gate=lambda market: 0.5 if market.index[-1].month == 3 else 1.0)
    first = pc.next_weights(PRICES[:"2016-01"], strategy, cash=1e6, exclude=["S00"])
    assert set(first.orders["reason"]) == {"new pick"}
    held = {"holdings": first.orders["target"], "cash": first.cash_after, "previous": first}
    swapped = {"exclude": ["S01"], "accept": "exclude"}
    drifted = pc.next_weights(PRICES[:"2016-02"], strategy, **swapped, **held).orders["reason"]
    assert drifted[drifted != "drift"].to_dict() == {"S00": "new pick", "S01": "dropped"}
    gated = pc.next_weights(PRICES[:"2016-03"], strategy, exclude=["S00"], **held).orders
    assert set(gated["reason"]) == {"gate"}


def test_an_order_shows_its_share_of_the_volume_and_the_cost_that_the_backtest_pays():
    prices, day = PRICES.copy(), pd.Timestamp("2016-04-01")
    prices.loc[day] = prices.loc["2016-03-31"]
    account = pc.Account(volume=traded_value(prices), capital=1e7, start=day, min_commission=500)
    today = {"trade_date": day, "cash": 1e7, "cash_buffer": 0}
    orders = pc.next_weights(prices, SHORT, account=account, **today).orders
    trades = pc.backtest(prices, SHORT, account=account, baselines=False).trades.set_index("ticker")
    np.testing.assert_allclose(orders["cost"], trades["cost"][orders.index], rtol=1e-3)
    usual = account.volume[:"2016-03-31"].tail(63).mean()[orders.index]
    np.testing.assert_allclose(orders["participation"], orders["value"] / usual)
    capped = pc.next_weights(prices, SHORT, account=account, max_participation=0.1, **today)
    assert capped.orders["participation"].max() == pytest.approx(0.1, rel=1e-3)
    assert any("for the following days" in note for note in capped.notes)


def test_shorts_are_opened_and_covered():
    strategy = SHORT.replace(picks="all", max_short=0.3)
    found = pc.next_weights(PRICES, strategy, cash=1e6)
    assert found.orders["value"].clip(upper=0).sum() == pytest.approx(
        1e6 * found.weights.clip(upper=0).sum(), rel=0.05
    )
    held = {"holdings": found.orders["target"], "cash": found.cash_after}
    assert pc.next_weights(PRICES, SHORT, **held).orders["target"].min() == 0


def test_orders_are_refused_on_levels_compounded_from_returns():
    levels = pc.read_prices(PRICES.pct_change(), returns=True)
    assert len(pc.next_weights(levels, SHORT).weights)
    with pytest.raises(pc.DataError, match="quoted prices"):
        pc.next_weights(levels, SHORT, cash=1000)


def after(found, held, prices=PRICES):
    """The value of each position once the orders are filled."""
    shares = pd.Series(held, dtype=float).add(found.orders["shares"], fill_value=0)
    return shares * prices.iloc[-1][shares.index]


MARCH = PRICES[:"2016-03"]


@pytest.fixture(scope="module")
def first():
    return pc.next_weights(PRICES[:"2016-02"], SHORT, cash=1e6)


@pytest.fixture
def bought(first):
    return {"holdings": first.orders["target"], "cash": first.cash_after}


@pytest.fixture
def favourite(first):
    return first.weights.idxmax()


OUTSIDER = MARCH.pct_change().std().idxmax()


@pytest.mark.parametrize("tranches", [1, 4])
@pytest.mark.parametrize("shares", [1, 10, -300])
def test_under_a_turnover_cap_cash_buys_the_picks_and_not_a_leftover(shares, tranches):
    strategy, held = SHORT.replace(max_turnover=0.1, tranches=tranches), {OUTSIDER: shares}
    for previous in (None, pc.next_weights(PRICES[:"2016-02"], strategy)):
        today = {"holdings": held, "cash": 1e5, "previous": previous, "accept": "previous"}
        found = pc.next_weights(MARCH, strategy, **today)
        values = after(found, held, MARCH)
        assert 0 <= values[OUTSIDER] < 1e4 and values.max() < 0.51e5 and values.sum() > 0.7e5


def test_a_turnover_cap_limits_the_sales_beside_a_deposit():
    held = {OUTSIDER: 1e5 // MARCH[OUTSIDER].iloc[-1]}
    found = pc.next_weights(MARCH, SHORT.replace(max_turnover=0.1), holdings=held, cash=1e5)
    assert -found.orders.loc[OUTSIDER, "value"] == pytest.approx(2e4, rel=0.15)
    assert found.cash_after < 5e3


def test_tranches_invest_a_deposit_at_once():
    strategy = SHORT.replace(tranches=4)
    first = pc.next_weights(PRICES[:"2016-02"], strategy, cash=1e6)
    found = pc.next_weights(MARCH, strategy, holdings=first.orders["target"], cash=2e6)
    assert found.weights.sum() == pytest.approx(1) and found.cash_after < 1e5


@pytest.mark.parametrize("factor", [1 / 3, 0.66, 1.8, 3])
def test_no_other_order_rests_on_a_doubtful_price_either(factor, first, bought, favourite):
    wrong, empty = MARCH.copy(), MARCH.copy()
    wrong.loc[MARCH.index[-1], favourite] *= factor
    empty.loc[MARCH.index[-1], favourite] = np.nan
    orders = (pc.next_weights(p, SHORT, previous=first, **bought).orders for p in (wrong, empty))
    pd.testing.assert_frame_equal(*orders)


def test_a_suspect_move_in_the_window_is_the_first_note(first, bought, favourite):
    prices = MARCH.copy()
    prices.loc["2016-03-15":, favourite] /= 2
    note = pc.next_weights(prices, SHORT, previous=first, **bought).notes[0]
    assert note.startswith("Suspect prices") and f"{favourite} -" in note and "2016-03-15" in note


def test_an_excluded_stock_is_sold_under_a_turnover_cap_and_on_a_day_of_the_gate(
    first, bought, favourite
):
    today = {"previous": first, "exclude": [favourite], **bought}
    capped = pc.next_weights(MARCH, SHORT.replace(max_turnover=0.01), **today)
    assert capped.orders.loc[favourite, "target"] == 0
    weekly = SHORT.replace(gate=lambda market: 1.0, gate_every="week")
    idle = pc.next_weights(PRICES[:"2016-03-04"], weekly, **today)
    assert idle.orders["target"].to_dict() == {favourite: 0}


def test_a_halted_short_still_counts_against_equity():
    prices = PRICES.copy()
    prices.iloc[-10:, 3] = np.nan
    held = {"S03": -3e4 / prices["S03"].iloc[-11]}
    found = pc.next_weights(prices, SHORT.replace(max_short=0.1), holdings=held, cash=1.3e5)
    assert 0.9e5 < found.orders["value"].sum() < 1e5


def test_a_first_purchase_is_a_new_pick_whatever_the_gate_did_before():
    strategy = SHORT.replace(gate=lambda market: 0.5 if market.index[-1].month == 2 else 1.0)
    assert set(pc.next_weights(MARCH, strategy, cash=1e5).orders["reason"]) == {"new pick"}


def test_prices_filled_forward_and_old_side_tables_are_refused(bought):
    filled = PRICES.copy()
    filled.iloc[-8:] = filled.iloc[-9].to_numpy()
    with pytest.raises(pc.DataError, match="repeat those of 2016-03-25"):
        pc.next_weights(filled, SHORT)
    with pytest.raises(pc.DataError, match="volume has no values between 2016-02-29"):
        pc.next_weights(PRICES, SHORT, volume=traded_value(PRICES)[:"2016-02"], **bought)
    old = {"data": {"alpha": PRICES[:"2016-01"]}, **bought}
    strategy = SHORT.replace(keep_highest={"alpha": 0.5})
    assert "known from 2016-01-29" in pc.next_weights(PRICES, strategy, **old).notes[0]
    with pytest.raises(pc.DataError, match="'alpha' has expired"):
        pc.next_weights(PRICES, strategy, data_max_age=30, **old)


def test_picks_without_a_sector_are_named():
    found = pc.next_weights(PRICES, SHORT.replace(sector_max=0.6), sectors={"S00": "A"})
    assert any(note.startswith("Without a sector") for note in found.notes)


@pytest.mark.parametrize("given", [{"cash": "100"}, {"cash_buffer": "3%"}, {"cash": np.nan}])
def test_amounts_must_be_numbers(given):
    with pytest.raises(pc.SettingsError, match="must be a"):
        pc.next_weights(PRICES, SHORT, **given)
