"""First days, days without a rebalance, quotes, lots, halts, currencies and holidays."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust._util.days import day_numbers
from portclust.market.exchanges import sessions
from tests.live.test_journal import filled
from tests.markets import market, traded_value

PRICES = market(12, 200)
SHORT = pc.Strategy(lookback=60, gate=False)
EVERYTHING = SHORT.replace(picks="all", weights="equal")


def halved_in_june(index):
    return 0.5 if index.index[-1] >= pd.Timestamp("2015-06-04") else 1.0


@pytest.mark.parametrize("holdings", [None, {"S01": 1}])
def test_a_first_day_with_tranches_invests_the_exposure_that_it_says(holdings):
    strategy = SHORT.replace(tranches=4, gate=halved_in_june)
    found = pc.next_weights(PRICES[:"2015-06-05"], strategy, cash=1e6, holdings=holdings)
    assert "exposure 50%" in found.heading[1]
    assert found.orders["value"].sum() == pytest.approx(5e5, rel=0.01)


def test_a_first_day_keeps_no_more_than_max_weight_of_a_large_holding():
    strategy = SHORT.replace(tranches=4, max_weight=0.3)
    favourite = pc.next_weights(PRICES, strategy).weights.idxmax()
    held = {favourite: 95_000 // PRICES[favourite].iloc[-1]}
    found = pc.next_weights(PRICES, strategy, holdings=held, cash=5_000)
    assert found.orders.at[favourite, "target"] * PRICES[favourite].iloc[-1] <= 30_001


def test_a_gates_sales_that_went_unfilled_are_made_again():
    strategy = SHORT.replace(gate=halved_in_june, gate_every="week")
    first = pc.next_weights(PRICES[:"2015-05"], strategy, cash=1e6)
    cut = pc.next_weights(PRICES[:"2015-06-05"], strategy, previous=first, **filled(first))
    assert set(cut.orders["reason"]) == {"gate"}
    later = {"prices": PRICES[:"2015-06-12"], "strategy": strategy, "previous": cut}
    assert pc.next_weights(**later, **filled(cut)).orders.empty
    found = pc.next_weights(**later, **filled(first), accept="unfilled")
    assert set(found.orders["reason"]) == {"unfilled"}
    assert found.cash_after == pytest.approx(cut.cash_after, rel=0.03)


def test_a_levered_account_holds_while_the_gate_does_not_change():
    strategy = SHORT.replace(gate=lambda _: 1.0, gate_every="week")
    strategy = strategy.replace(volatility_target=0.6, max_leverage=2)
    first = pc.next_weights(PRICES[:"2015-05"], strategy, cash=1e6)
    found = pc.next_weights(PRICES[:"2015-06-05"], strategy, previous=first, **filled(first))
    assert first.cash_after < -5e5 and found.orders.empty


def test_a_model_with_a_band_trades_only_once_it_has_drifted(tmp_path):
    prices = pd.DataFrame({"A": 100.0, "B": 50.0}, PRICES.index) * (
        1 + PRICES[["S00"]].to_numpy() / 1e3
    )
    prices.loc["2015-06-15":, "A"] *= 1.3
    model, traded = pc.Strategy(weights={"A": 0.6, "B": 0.4}, band=0.05), []
    account = {"cash": 1e6}
    for month in ("2015-04", "2015-05", "2015-06"):
        found = pc.next_weights(prices[:month], model, journal=tmp_path, **account)
        account = filled(found)
        traded.append(found.orders["action"].to_dict())
    assert traded == [{"A": "buy", "B": "buy"}, {}, {"A": "sell", "B": "buy"}]


def test_orders_are_sized_on_the_close_and_not_on_the_adjusted_one(tmp_path):
    table = pd.concat({"Close": PRICES.stack(), "Adj Close": 0.8 * PRICES.stack()}, axis=1)
    table = table.rename_axis(["Date", "Ticker"]).reset_index()
    table.to_csv(tmp_path / "prices.csv", index=False)
    for source in (table, tmp_path / "prices.csv", pc.read_prices(tmp_path / "prices.csv")):
        orders = pc.next_weights(source, SHORT, cash=1e6, trade_date="2015-07-01").orders
        np.testing.assert_allclose(orders["price"], PRICES.loc["2015-06-30", orders.index])
        assert 0.96e6 < orders["shares"] @ orders["price"] < 1e6


def test_a_stock_without_volume_gets_no_order_until_it_trades_again(tmp_path):
    volume = traded_value(PRICES, 1e9)
    volume.loc["2015-05-25":"2015-06-03", "S02"] = 0
    today = {"strategy": EVERYTHING, "volume": volume, "journal": tmp_path}
    first = pc.next_weights(PRICES[:"2015-05"], cash=1e6, **today)
    assert "S02" not in first.orders.index and any("halted" in note for note in first.notes)
    found = pc.next_weights(PRICES[:"2015-06-05"], **today, **filled(first))
    assert found.orders["reason"].to_dict() == {"S02": "unfilled"} and found.cash_after >= 0


LISTINGS = pd.DataFrame(
    {
        "currency": ["USD", "JPY", "GBX"] * 4,
        "exchange": ["XNYS", "XTKS", "XLON"] * 4,
        "lot_size": [1, 100, 1] * 4,
        "broker_symbol": [f"B{number}" for number in range(12)],
    },
    PRICES.columns.rename("ticker"),
)


def abroad(rows=200):
    prices = market(12, rows) * ([1, 100, 10] * 4)
    for exchange, tickers in LISTINGS.groupby("exchange").groups.items():
        prices.loc[~sessions(exchange, day_numbers(prices.index))[0], tickers] = np.nan
    rates = market(3, rows, seed=5).set_axis(["EURUSD", "EURJPY", "EURGBP"], axis=1) ** 0.3
    rates *= [1.1, 130, 0.8] / rates.iloc[0]
    return prices.dropna(how="all"), {"currency": "EUR", "fx": rates, "listings": LISTINGS}


def test_orders_abroad_have_local_prices_lots_and_symbols_and_values_at_home():
    prices, account = abroad()
    rates, quotes = account["fx"].loc[prices.index[-1]], prices.iloc[-1]
    export = pd.DataFrame(
        [("B1", 300, quotes["S01"], "JPY"), ("B2", 50, quotes["S02"] / 100, "GBP"),
         ("CASH", 2e7, 1, "JPY"), ("CASH", -1e4, 1, "USD"), ("CASH", 5e5, 1, "EUR")],
        columns=["Symbol", "Quantity", "Price", "Currency"],
    )  # fmt: skip
    found = pc.next_weights(prices, EVERYTHING, holdings=export, **account)
    orders, per_euro = found.orders, rates.set_axis(["USD", "JPY", "GBX"]) * [1, 1, 100]
    assert orders["exchange"].is_monotonic_increasing and len(orders) == 12
    assert orders["broker_symbol"].to_dict() == LISTINGS["broker_symbol"].to_dict()
    assert not (orders["shares"] % LISTINGS["lot_size"]).any()
    np.testing.assert_allclose(orders["price"], quotes[orders.index])
    in_euros = orders["shares"] * orders["price"] / per_euro[orders["currency"]].to_numpy()
    np.testing.assert_allclose(orders["value"], in_euros)
    np.testing.assert_allclose(orders["cost"], in_euros.abs() / 1000)
    cash = 5e5 + 2e7 / rates["EURJPY"] - 1e4 / rates["EURUSD"]
    assert 0 < found.cash_after == pytest.approx(cash - orders[["value", "cost"]].sum(axis=None))


def test_cash_in_another_currency_moves_with_its_rate_and_is_no_break(tmp_path):
    prices, account = abroad()
    account["fx"].loc["2015-05-15":, "EURUSD"] *= 0.9
    today = {"strategy": SHORT, "journal": tmp_path, "cash_buffer": 0.6, **account}
    first = pc.next_weights(prices[:"2015-04"], holdings={"EUR": 1e6, "USD": 1e6}, **today)
    held = filled(first)["holdings"].to_dict() | {"USD": 1e6}
    held["EUR"] = 1e6 - first.orders[["value", "cost"]].sum(axis=None)
    found = pc.next_weights(prices[:"2015-05"], holdings=held, **today)
    rates = account["fx"].loc[["2015-04-30", "2015-05-29"], "EURUSD"]
    assert found.snapshot.fx_gain == pytest.approx((1e6 / rates).diff().iloc[-1])
    with pytest.raises(pc.ReconciliationError, match="was withdrawn"):
        pc.next_weights(prices[:"2015-05"], holdings=held | {"USD": 0.95e6}, **today)


def test_a_year_of_holidays_needs_no_flag_and_gives_the_backtests_targets(tmp_path):
    prices, account = abroad(340)
    # The day after each holiday that a whole exchange, or the first trade day of a month, had.
    after_holidays = prices.index[1:][prices.isna().any(axis=1)[:-1]]
    dates = [day.date() for day in after_holidays if day > prices.index[65]]
    strategy = SHORT.replace(rebalance=dates)
    targets = pc.backtest(prices, strategy, baselines=False, **account).targets()
    held = {"cash": 1e7}
    for day, target in targets.iterrows():
        past = prices[prices.index < day]
        found = pc.next_weights(past, strategy, journal=tmp_path, **account, **held)
        assert found.trade_date == day.date() and not any("No order" in n for n in found.notes)
        assert found.weights.to_dict() == pytest.approx(target[target != 0].to_dict())
        held = filled(found)
    assert len(targets) > 20


def test_a_long_closure_is_no_error_once_the_exchange_is_named():
    prices = market(12, 100, start="2019-01-01")[:"2019-04-26"]  # Tokyo then shut for ten days.
    with pytest.raises(pc.DataError, match=r"11 days before the trade date.*--exchange"):
        pc.next_weights(prices, SHORT, cash=1e6, trade_date="2019-05-07")
    for date in ("2019-05-07", None):
        found = pc.next_weights(prices, SHORT, cash=1e6, trade_date=date, exchange="XTKS")
        assert str(found.trade_date) == "2019-05-07" and len(found.orders)


@pytest.mark.parametrize(
    ("suffix", "currency", "quoted_in", "unit"),
    [("L", "GBP", "GBX", 0.01), ("KW", "KWD", "KWF", 0.001)],
)
def test_prices_in_a_minor_unit_beside_values_and_cash_in_the_whole(
    suffix, currency, quoted_in, unit
):
    prices, held = 10 * PRICES.add_suffix(f".{suffix}"), f"S01.{suffix}"
    export = pd.DataFrame({"Symbol": ["S01", "CASH"], "Quantity": [1000, None]})
    export["Value"] = [1000 * unit * prices[held].iloc[-1], 50_000]
    export["Price"] = [prices[held].iloc[-1], None]
    found, stated = (
        pc.next_weights(prices, SHORT, holdings=export, currency=code) for code in (None, currency)
    )
    pd.testing.assert_frame_equal(found.orders, stated.orders)
    assert 48_000 < found.orders["value"].sum() < 50_000
    assert set(found.orders["currency"]) == {quoted_in}
    for holdings in ({currency: 50_000}, {held: 10, "CASH": 50_000}):
        with pytest.raises(
            pc.ReconciliationError, match=f"the cash may not be. Set --currency {currency}"
        ):
            pc.next_weights(prices, SHORT, holdings=holdings)


@pytest.mark.parametrize(
    ("export", "outcome"),
    [
        ("Symbol,Qty,Price,Currency\nA,200,2500,GBX\nCASH,5000,,GBP\n", 1250),
        ("Symbol,Qty,Price\nA,200,2500p\nCASH,£5000,\n", 1250),
        ("Symbol,Qty,Price (pence)\nA,200,2500\nCASH,5000,\n", 1250),
        ("Symbol,Qty,Price,Value\nA,200,2500,5000\nCASH,,,5000\n", 1250),
        ("Symbol,Qty,Price,Value\nA,2,$2500,$5000\nCash,,,¥750000\n", "750,000.00 JPY"),
        ("Cash to invest,5000\n\nSymbol,Qty\nA,2\n", "speaks of 'Cash to invest'"),
    ],
)
def test_the_cash_is_read_in_its_own_unit_or_stops_the_orders(export, outcome, tmp_path):
    (tmp_path / "h.csv").write_text(export, "utf-8")
    prices = PRICES[["S00", "S01"]].set_axis(["A", "B"], axis=1)
    today = {"holdings": tmp_path / "h.csv", "cost_bps": 0, "cash_buffer": 0}
    today |= {"prices": prices / prices.iloc[-1] * [2500, 400], "strategy": EVERYTHING}
    if isinstance(outcome, str):
        with pytest.raises(pc.ReconciliationError, match=outcome):
            pc.next_weights(**today)
        today, outcome = today | {"cash": 5000}, 12
    assert pc.next_weights(**today).orders["shares"].to_dict() == {"B": outcome}


def test_a_previous_without_holdings_is_reconciled_by_its_weights():
    first = pc.next_weights(PRICES[:"2015-04"], EVERYTHING)
    held = first.weights * 1e6 // PRICES[:"2015-04"].iloc[-1]
    today = {"prices": PRICES[:"2015-05"], "strategy": EVERYTHING, "previous": first, "cash": 10}
    assert set(pc.next_weights(**today, holdings=held).orders["reason"]) == {"drift"}
    held["S01"] *= 10
    with pytest.raises(pc.ReconciliationError, match=r"(?s)10:1 split.*S02.*missing") as error:
        pc.next_weights(**today, holdings=held.drop("S02"))
    assert list(error.value.breaks) == ["S01", "S02"]


def test_a_holding_whose_prices_have_stopped_is_a_break_only_as_that_changes_the_orders():
    prices, stops = PRICES.copy(), []
    prices.loc["2015-05-04":, "S01"] = np.nan
    found = pc.next_weights(prices[:"2015-04"], EVERYTHING, cash=1e6)
    for eve in ("2015-05-12", "2015-05-19", "2015-06-16", "2015-06-23"):
        today = {"prices": prices[:eve], "strategy": EVERYTHING, "previous": found, **filled(found)}
        try:
            found = pc.next_weights(**today)
        except pc.ReconciliationError as error:
            stops.append(error.breaks["S01"].rpartition(", and ")[2])
            found = pc.next_weights(**today, accept="S01")
    assert stops == ["the strategy drops it.", "it is outside the equity."]


def test_a_false_tick_that_would_sell_a_holding_is_a_break():
    calm = SHORT.replace(selection="low_volatility")
    first, prices = pc.next_weights(PRICES[:"2015-04"], calm, cash=1e6), PRICES[:"2015-05"].copy()
    prices.loc["2015-05-13", stock := first.weights.idxmax()] *= 0.3
    with pytest.raises(pc.ReconciliationError, match=f"{stock}: .*sold, perhaps for a false spike"):
        pc.next_weights(prices, calm, previous=first, **filled(first))


def test_a_dividend_reinvested_late_is_no_break_but_a_larger_purchase_is():
    first = pc.next_weights(
        PRICES[:"2015-04"], model := pc.Strategy(weights={"S01": 0.01, "S02": 0.9}), cash=1e7
    )
    today = {"prices": PRICES[:"2015-05"], "strategy": model, "previous": first, **filled(first)}
    held = today.pop("holdings")
    pc.next_weights(**today, holdings=held * [1.05, 1])
    with pytest.raises(pc.ReconciliationError) as error:
        pc.next_weights(**today, holdings=held * 1.05)
    assert list(error.value.breaks) == ["S02"]


def test_prices_that_lack_the_last_session_are_noted():
    found = pc.next_weights(PRICES[:"2015-05-28"], EVERYTHING, cash=1e6, trade_date="2015-06-01")
    assert "The prices lack 2015-05-29. Update them, unless the market was shut." in found.notes


@pytest.mark.parametrize(
    ("name", "shares", "equity"),
    [
        ("price_units", [130, 820, 330], 10_000),
        ("cash_currency", [100, 250, 49], 15_000),
        ("same_symbol", [42, 105, 21], 6_500),
        ("ticker_spelling", [100, 250, 50], 15_000),
        ("cash_missed", [58, 145, 29], 9_000),
        ("rows_refused_undated_lot", [100, 250, 49], 15_000),
        ("rows_refused_futures", [100, 250, 49], 15_000),
        ("header_refused", [100, 250, 49], 15_000),
    ],
)
def test_the_reference_exports(name, shares, equity, reference):
    cases = reference / "cases" / "accounts"
    prices = cases / ("prices_pence.csv" if name == "price_units" else "prices.csv")
    found = pc.next_weights(prices, EVERYTHING.replace(lookback=10), holdings=cases / f"{name}.csv")
    assert found.snapshot.equity == pytest.approx(equity)
    assert filled(found)["holdings"][:3].tolist() == pytest.approx(shares, rel=0.025)
