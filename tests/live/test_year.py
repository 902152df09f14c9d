"""A year with a simulated broker: clean days need no flag, and no slip gives a wrong order."""

import zlib

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.live.broker import AsTraded, Broker
from tests.live.conftest import BANNED, STRATEGY, run_a_year
from tests.markets import market as made_prices
from tests.markets import traded_value


def test_the_account_follows_its_targets_through_splits_dividends_and_flows(year):
    market, _, days = year
    held = pd.DataFrame({day.date: day.broker.shares for day in days}).T != 0
    splits = (market.splits != 1) & held.reindex(market.splits.index, method="bfill").eq(True)
    assert len(days) == 24 and splits.sum(axis=None) >= 3
    for _, broker, _, found in days:
        after = broker.shares.add(found.orders["shares"], fill_value=0) * broker.quotes
        assert (after / broker.equity).sub(found.weights, fill_value=0).abs().sum() < 0.08
        assert found.cash_after >= 0
        np.testing.assert_allclose(found.orders["price"], broker.quotes[found.orders.index])


def test_the_output_names_the_tranche_the_day_made_up_for_and_the_next(year):
    found = [day.found for day in year[2]]
    assert [each.tranches for each in found[:4]] == [(1, 2), (2,), (1,), (2,)]
    assert found[9].made_up_for == (found[8].next_trade_date,)
    assert [n for n, each in enumerate(found) if each.made_up_for] == [9]
    assert "Tranche 2 of 2 is rebalanced. This makes up for" in found[9].heading[2]
    assert repr(found[0]).startswith("Trade on 2015-04-01") and "new pick" in repr(found[0])
    assert {"flow", "unfilled", "dropped", "new pick"} <= {
        r for f in found for r in f.orders["reason"]
    }


def test_the_parts_of_the_review_add_up_to_the_gap_from_the_backtest(year):
    market, journal, days = year
    found = pc.review(journal, market.adjusted())
    assert found.attribution.sum() == pytest.approx(found.gap, abs=1e-12)
    first, last = days[0].date, days[-1].found.last_price_date
    dates = {"start": first, "end": last, "exclude": BANNED, "capital": 1e6}
    equity = pc.backtest(market.adjusted(), STRATEGY, baselines=False, **dates).equity.iloc[:, 0]
    assert found.summary.at["model", "total_return"] == pytest.approx(equity.iloc[-1] / 1e6 - 1)
    assert found.summary.at["account", "final_equity"] == pytest.approx(days[-1].broker.equity)
    # The broker's own record, with each flow on the eve of its day.
    worth, flows = np.array([(day.broker.equity, day.flow) for day in days]).T
    by_the_broker = np.prod((worth - flows)[1:] / worth[:-1]) - 1
    assert found.summary.at["account", "total_return"] == pytest.approx(by_the_broker, abs=0.005)
    years = (
        np.array([(found.periods.index[-1] - date).days for date in found.periods.index]) / 365.25
    )
    paid = np.append(1e6, flows[1:])
    assert paid @ (1 + found.summary.at["account", "irr"]) ** years == pytest.approx(worth[-1])
    assert found.attribution["own trades"] == 0 and found.attribution["prices and costs"] < 0


@pytest.mark.parametrize(
    "part", ["cash and rounding", "missed or unfilled", "own trades", "prices and costs"]
)
def test_each_difference_from_the_model_goes_to_its_own_part(part, year, tmp_path):
    market = year[0]._replace(dividends=0 * year[0].dividends)
    dates = pd.to_datetime(["2015-04-01", "2015-05-01", "2015-06-01"])
    broker = Broker(market, dates[0], 1e8, 0.001 * (part == "prices and costs"), partial=0)
    settings = {"cost_bps": 0, "cash_buffer": 0.2 * (part == "cash and rounding")}
    for number, date in enumerate(dates):
        broker.until_eve_of(date)
        today = {"holdings": broker.export(), "trade_date": date, "accept": "S15", **settings}
        # An order is sized on the eve, so the overnight move is rounding too.
        orders = pc.next_weights(
            market.adjusted(date),
            STRATEGY.replace(tranches=1),
            journal=tmp_path,
            exclude=BANNED,
            **today,
        ).orders
        broker.fill(orders[1:] if part == "missed or unfilled" and not number else orders)
        if part == "own trades" and not number:
            broker.trade("S15", 2e7 // broker.quotes["S15"])
    parts = pc.review(tmp_path, market.adjusted()).attribution
    assert parts.drop("cash and rounding").drop(part, errors="ignore").abs().max() < 1e-6
    assert abs(parts[part]) > 1e-4


@pytest.mark.parametrize("with_prices", [True, False])
def test_the_review_values_a_stock_whose_last_price_was_doubtful(with_prices, tmp_path):
    prices, model = made_prices(2, 70), pc.Strategy(weights={"S00": 0.5, "S01": 0.5})
    prices.loc["2015-02-27":, "S00"] *= 0.6
    held, cash = pd.Series(0.0, prices.columns), 1e8
    for date in pd.to_datetime(["2015-02-02", "2015-03-02", "2015-04-01"]):
        eve = prices[prices.index < date]
        export = pd.DataFrame({"ticker": held.index, "shares": held})
        export = export.assign(price=eve.iloc[-1]) if with_prices else export
        today = {"holdings": export, "cash": cash, "trade_date": date, "cost_bps": 0}
        orders = pc.next_weights(eve, model, journal=tmp_path, **today).orders["shares"]
        assert ("S00" in orders) == (date.month != 3)
        worth = cash + held @ prices.loc[date]
        if date.month == 3:
            in_march = worth
        held, cash = held.add(orders, fill_value=0), cash - orders @ prices.loc[date, orders.index]
    found = pc.review(tmp_path, prices)
    assert found.periods.at[pd.Timestamp("2015-03-02"), "equity"] == pytest.approx(in_march)
    assert found.attribution["prices and costs"] == pytest.approx(0, abs=1e-9)
    with pytest.raises(pc.DataError, match="prices begin on 2015-03-02"):
        pc.review(tmp_path, prices["2015-03":])


def test_a_year_of_real_splits_and_dividends_needs_no_flag(reference, tmp_path):
    table = pd.read_parquet(reference / "data/us_as_traded_2004_2020.parquet").reset_index()
    wide = table.assign(Date=pd.to_datetime(table["Date"])).set_index(["Date", "Ticker"]).unstack()
    wide = wide.loc["2013":"2014", ["Close", "Dividends", "Stock Splits"]].astype(float)
    market = AsTraded(wide["Close"].round(4), wide["Dividends"], wide["Stock Splits"].replace(0, 1))
    everything = pc.Strategy(picks="all", weights="equal", gate=False, tranches=2, lookback=60)
    days = run_a_year(market, everything, tmp_path, "2014-01-01")
    assert days[-1].broker.shares["AAPL"] > 5 * days[1].broker.shares["AAPL"]
    found = pc.review(tmp_path, market.adjusted())
    assert found.attribution.sum() == pytest.approx(found.gap) and abs(found.gap) < 0.01


class Slip:
    """The inputs of one day of the year, to be spoiled. `stock` is its largest holding."""

    def __init__(self, market, days, number):
        self.days, self.number, (date, broker, flow, self.right) = days, number, days[number]
        self.prices, self.export = market.adjusted(date), broker.export().set_index("Symbol")
        self.stock = self.export["Value"].drop("CASH").idxmax()
        self.given = {"trade_date": date, "flow": flow, "exclude": BANNED}
        self.given["previous"] = days[number - 1].found

    def run(self, **more):
        holdings = self.export.reset_index()
        return pc.next_weights(self.prices, STRATEGY, holdings=holdings, **self.given | more)

    def split_at_the_broker_alone(self):
        self.export.loc[self.stock, ["Quantity", "Price"]] *= [10, 0.1]
        return self.stock, "10:1 split"

    def split_at_a_broker_that_gives_no_prices(self):
        self.split_at_the_broker_alone()
        self.given["cash"] = self.export.at["CASH", "Value"]
        self.export = self.export.drop("CASH")[["Quantity"]]
        return self.stock, "split that the prices lack"

    def split_in_the_prices_alone(self):
        self.prices[self.stock] /= 10
        return self.stock, "10:1 split"

    def a_missing_line(self):
        self.export = self.export.drop(self.stock)
        return "", f"{self.stock}.*missing from the export"

    def the_line_of_a_new_pick_missing(self):
        held = (day.broker.shares.ne(0) for day in self.days[self.number - 1 : self.number + 1])
        self.stock = next(iter(self.prices.columns[~next(held) & next(held)]), self.stock)
        return self.a_missing_line()

    def the_last_export(self):
        self.export = self.days[self.number - 1].broker.export().set_index("Symbol")
        return "date", "older than the orders"

    def the_last_export_without_prices(self):
        self.the_last_export()
        self.export = self.export["Quantity"].fillna(self.export["Value"]).to_frame()
        self.given["flow"] = 0
        return "", "old export|split that the export lacks"

    def an_old_previous(self):
        self.given["previous"] = self.days[self.number - 3].found
        return "", "last run|trade of your own|missing"

    def a_previous_from_another_universe(self):
        other = self.prices[:-15].rename(columns="X{}".format)
        self.given["previous"] = pc.next_weights(other, STRATEGY, cash=1e6)
        return "previous", "another universe"

    def a_forgotten_exclusion(self):
        del self.given["exclude"]
        return "exclude", "It was S15"

    def a_deposit_that_is_not_declared(self):
        self.export.loc["CASH", "Value"] += 30_000
        return "cash", "deposited"

    def no_cash(self):
        self.export, self.given["flow"] = self.export.drop("CASH"), self.given["flow"] + 50_000
        return "cash", "states no cash"

    def cash_in_yen(self):
        self.export["Currency"] = "USD"
        self.export.loc["JPY", ["Value", "Currency"]] = [1_500_000, "JPY"]
        return "JPY", "no rate"

    def a_ticker_that_only_the_broker_has_renamed(self):
        self.export = self.export.rename({self.stock: "NEW"})
        return "NEW", f"may be {self.stock}"

    def fourteen_old_prices_missing(self):
        self.stock = self.due_holding()
        self.prices.loc[self.prices.index[-40:-26], self.stock] = np.nan
        return self.stock, "sold only because it has a price on under 95%"

    def no_volume(self):
        self.stock = self.due_holding()
        self.given["volume"] = traded_value(self.prices, 1e9).drop(columns=self.stock)
        return self.stock, "sold only because it has no traded value"

    def a_holding_left_out_of_the_prices(self):
        self.prices = self.prices.drop(columns=self.stock)
        return self.stock, "has no prices"

    def a_holding_whose_prices_have_stopped(self):
        self.prices.loc[self.prices.index[-30:], self.stock] = np.nan
        return self.stock, "broker has a newer one.* outside the equity"

    def a_membership_that_has_lost_a_holding(self):
        self.stock = self.due_holding()
        members = {"ticker": self.prices.columns.drop(self.stock), "start_date": "2000-01-01"}
        self.given["membership"] = pd.DataFrame(members).assign(end_date=None)
        return self.stock, "membership no longer lists it"

    def a_price_file_with_fewer_stocks(self):
        spare = self.prices.columns.difference([*self.export.index, *BANNED])
        self.prices = self.prices.drop(columns=spare[:4])
        return "universe", "had 16 stocks .* now have 12"

    def three_weeks_of_old_prices_lost(self):
        self.prices = self.prices.drop(self.prices.index[-45:-30])
        return "prices", "lack 15 days"

    def an_update_that_skips_two_weeks(self):
        self.given["previous"] = self.days[self.number - 2].found
        self.prices = self.prices.drop(self.prices.index[-13:-1])
        return "prices", "skip from"

    def a_withdrawal_declared_as_a_deposit(self):
        self.export.loc["CASH", "Value"] -= 40_000 + self.given["flow"]
        self.given["flow"] = 40_000
        return "cash", r"--flow is \+40,000, but the cash shows about -[34]"

    def an_exchange_after_the_symbol(self):
        self.export = self.export.rename({self.stock: f"{self.stock}:xnys"})

    def another_spelling(self):
        self.export = self.export.rename({self.stock: f"{self.stock}.US"})

    def a_ticker_renamed_everywhere(self):
        names = {self.stock: f"{self.stock}X"}
        self.export, self.prices = self.export.rename(names), self.prices.rename(columns=names)

    def prices_in_pence(self):
        self.export["Price"] *= 100

    def a_settlement_fund(self):
        cash = self.export.at["CASH", "Value"]
        self.export.loc["CASH", "Value"] = 0
        self.export.loc["FEDXX"] = [cash, 1, cash]

    def one_symbol_in_two_currencies(self):
        self.export["Currency"] = "USD"
        abroad = self.export.loc[[self.stock]].assign(
            Quantity=900, Price=0.8, Value=720, Currency="CAD"
        )
        self.export = pd.concat([self.export, abroad])
        return f"{self.stock}:CAD", "trade of your own"

    def due_holding(self):
        (tranche,) = self.right.tranches
        weights = self.given["previous"].memory.state["tranches"][tranche - 1]["weights"]
        return max(weights, key=weights.get)


SLIPS = [name for name in vars(Slip) if name[0] != "_" and name not in ("run", "due_holding")]


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_gives_the_right_orders_or_stops_with_its_cause(name, year):
    market, _, days = year
    for number in np.random.default_rng(zlib.crc32(name.encode())).integers(3, len(days), 2):
        slip = Slip(market, days, number)
        if expected := getattr(slip, name)():
            with pytest.raises(pc.ReconciliationError, match=expected[1]) as error:
                slip.run()
            assert not expected[0] or expected[0] in error.value.breaks
        else:
            orders = slip.run().orders["shares"].rename(lambda ticker: ticker[:3])
            assert orders.to_dict() == slip.right.orders["shares"].to_dict()


def test_accept_takes_one_break_at_a_time_and_then_the_brokers_price(year):
    slip = Slip(year[0], year[2], 7)
    slip.split_at_the_broker_alone()
    slip.a_forgotten_exclusion()
    for accept, left in [("all", {slip.stock, "exclude"}), (slip.stock.lower(), {"exclude"})]:
        with pytest.raises(pc.ReconciliationError) as error:
            slip.run(accept=accept)
        assert set(error.value.breaks) == left
    found = slip.run(accept=[slip.stock], exclude=BANNED)
    gaps = found.orders["value"].sub(slip.right.orders["value"], fill_value=0)
    assert gaps.abs().max() < 2 * slip.prices.iloc[-1].max()
    assert any(note.startswith(f"Accepted, {slip.stock}") for note in found.notes)


@pytest.mark.parametrize("ratio", [10, 2, 0.1])
@pytest.mark.parametrize("side", ["broker", "prices", "both, unadjusted"])
def test_an_accepted_split_keeps_its_value_without_the_brokers_price(side, ratio):
    prices, model = made_prices(2, 70), pc.Strategy(weights={"S00": 0.5, "S01": 0.5})
    held = (5e6 / prices.loc["2015-01-30"]).round()
    first = pc.next_weights(prices, model, holdings=held, cash=1e4, trade_date="2015-02-02")
    held = held.add(first.orders["shares"], fill_value=0)
    today = {"cash": first.cash_after, "previous": first, "trade_date": "2015-03-02"}
    right = pc.next_weights(prices, model, holdings=held, **today)
    held["S00"] *= 1 if side == "prices" else ratio
    prices.loc["2015-02-16" if "both" in side else None :, "S00"] /= (
        1 if side == "broker" else ratio
    )
    found = pc.next_weights(prices, model, holdings=held, **today, accept="S00")
    assert found.snapshot.equity == pytest.approx(right.snapshot.equity)
    assert found.orders["value"].abs().sum() < 2 * right.orders["value"].abs().sum()


def test_fills_at_the_open_of_a_wild_day_and_a_small_accounts_commissions_are_no_break():
    calm, model = made_prices(12, 70), pc.Strategy(picks="all", weights="equal", gate=False)
    wild = calm.mul(1 + 0.05 * (np.arange(70) % 2) * (calm.index < "2015-02-27"), axis=0)
    for prices, cash, gap, commission in [(wild, 1e6, 0.05, 0), (calm, 5e3, 0, 7)]:
        model = model.replace(lookback=20)
        first = pc.next_weights(prices, model, cash=cash, trade_date="2015-03-02")
        shares = first.orders["shares"]
        cash -= shares @ prices.loc["2015-03-02"] * (1 + gap) + commission * len(shares)
        today = {"holdings": shares, "previous": first, "trade_date": "2015-03-04"}
        assert pc.next_weights(prices, model, cash=cash, **today).snapshot.cash == cash
        with pytest.raises(pc.ReconciliationError, match="withdrawn"):
            pc.next_weights(prices, model, cash=cash - 0.1 * first.snapshot.cash, **today)


def test_the_missing_line_of_a_small_purchase_is_found_among_large_ones():
    prices, model = made_prices(2, 70), pc.Strategy(weights={"S00": 0.99, "S01": 0.01})
    first = pc.next_weights(prices, model, cash=1e6, trade_date="2015-03-02")
    shares = first.orders["shares"]
    cash = 1e6 - shares @ prices.loc["2015-03-02"] * 1.001
    today = {"cash": cash, "previous": first, "trade_date": "2015-04-01"}
    with pytest.raises(pc.ReconciliationError, match="S01 may be missing"):
        pc.next_weights(prices, model, holdings=shares.drop("S01"), **today)
