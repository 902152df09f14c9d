"""Currencies, listings, holidays and closing times, on made-up prices with real calendars."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust._util.days import day_numbers
from portclust.cli.main import main
from portclust.inputs.panels import build_panel, next_trade_day
from portclust.market import exchanges
from portclust.market.eligibility import ELIGIBLE, FROZEN, UNPRICED
from portclust.market.view import View
from tests.markets import WORLD, euro_rates, market, traded_value, world

PRICES, RATES = world(), euro_rates()
EUROS = {"currency": "EUR", "fx": RATES}
EQUAL = {"picks": "all", "weights": "equal", "gate": False, "lookback": 10}


def panel(prices=PRICES, **settings):
    return build_panel(prices, pc.Account(**settings))


def in_euros(table, rates=RATES):
    """The obvious conversion."""
    per_euro = rates.assign(EUR=1.0, GBX=100 * rates["GBP"]).reindex(table.index, method="ffill")
    return table / per_euro[[WORLD[ticker][1] for ticker in table]].to_numpy()


def test_a_holding_is_shares_times_local_price_times_rate():
    strategy = pc.Strategy(rebalance=["2019-02-05"], **EQUAL)
    result = pc.backtest(PRICES, strategy, cost_bps=0, baselines=False, **EUROS)
    shares = result.trades.set_index("ticker")["shares"]
    worth = (in_euros(PRICES.ffill()) * shares).sum(axis=1).loc["2019-02-05":]
    assert len(shares) == len(WORLD)
    assert result.equity.iloc[1:, 0].to_numpy() == pytest.approx(worth.to_numpy(), rel=1e-9)


def test_every_layout_of_rates_gives_the_same_prices(tmp_path):
    usd, jpy, gbp = (RATES[code] for code in ("USD", "JPY", "GBP"))
    ecb = RATES.assign(CYP=np.nan)[::-1].rename_axis("Date")
    (tmp_path / "ecb.csv").write_text(ecb.to_csv(na_rep="N/A", lineterminator=",\n"))
    fred = {"DEXUSEU": usd, "DEXJPUS": jpy / usd, "DEXUSUK": usd / gbp}
    (tmp_path / "fred").mkdir()
    for name, rates in fred.items():
        rates.rename(name).rename_axis("observation_date").to_csv(tmp_path / f"fred/{name}.csv")
    pairs = pd.DataFrame({"eur/usd": usd, "JPY=X": jpy / usd, "GBPEUR=X": 1 / gbp})
    long = pairs.rename_axis(index="date", columns="symbol").stack().reset_index(name="close")
    per_dollar = RATES.assign(EUR=1.0).div(usd, axis=0)
    files = sorted((tmp_path / "fred").iterdir())
    expected = in_euros(PRICES.ffill()).to_numpy()
    RATES.set_axis(["Dollar", "Yen rate", "Pond"], axis=1).to_csv(tmp_path / "own.csv")
    named = f"{tmp_path / 'own.csv'}:EURUSD=Dollar,EURJPY=Yen rate,EURGBP=Pond"
    for fx in (tmp_path / "ecb.csv", tmp_path / "fred", files, pairs, long, per_dollar, named):
        np.testing.assert_allclose(panel(currency="eur", fx=fx).closes, expected, rtol=1e-12)
    in_yen = expected * jpy.reindex(PRICES.index, method="ffill").to_numpy()[:, None]
    np.testing.assert_allclose(panel(currency="JPY", fx=RATES).closes, in_yen, rtol=1e-12)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, r"JPY \(7201.T, 7202.T and 1 more\).*--fx FILE.*already converted \(--no-fx"),
        ({"fx": RATES}, "which currency the account is in"),
        (EUROS | {"fx": RATES[["USD", "GBP"]]}, "no rate from JPY .* to EUR"),
        (EUROS | {"currency": "EUT"}, "Did you mean 'EUR'"),
        (EUROS | {"fx": 1 / RATES}, "other way round.*JPYEUR"),
        (EUROS | {"fx": RATES.add_prefix("rate ")}, "Name each column by its pair"),
        (EUROS | {"fx": RATES.loc["2019-03":]}, "set start=2019-03-01"),
        (EUROS | {"fx": RATES.loc[:"2019-10-31"]}, "set end=2019-11-08"),
        (EUROS | {"fx": RATES.drop(RATES.loc["2019-06-04":"2019-06-14"].index)}, "10 days"),
        (EUROS | {"fx": RATES.iloc[::20]}, "01-14 to 2019-01-29.*end=2019-01-11"),
        (EUROS | {"exchange": "XNYSE"}, "Did you mean.*XNYS"),
        (EUROS | {"listings": {"AAA": {"currency": "dollars"}}}, "is no currency"),
        (EUROS | {"listings": {"BP.L": {"currency": "gbp"}}}, "pounds or pence"),
        (EUROS | {"listings": {"AAA": {"lot_size": -1}}}, "a lot is a number"),
        (EUROS | {"listings": pd.DataFrame({"ticker": ["X"], "currency": "USD"})}, "Spell them"),
    ],
)
def test_refusals_name_the_cause(settings, message):
    with pytest.raises(pc.PortclustError, match=message):
        panel(**settings)


@pytest.mark.parametrize(
    ("settings", "doubt"),
    [
        ({}, ""),
        ({"fx": RATES.assign(USD=0.9)}, "1 USD costs about 1.* usually cost less"),
        ({"fx": RATES.assign(GBP=1 / RATES["GBP"])}, "1 GBP costs about 0.* usually cost more"),
        ({"listings": {"BP.L": {"currency": "GBP"}}}, "BP.L .* look like GBX"),
        ({"listings": {"VOD.L": {"currency": "GBP"}}}, ""),
    ],
)
def test_a_rate_upside_down_and_pence_called_pounds_are_doubted(settings, doubt):
    notes = panel(PRICES.assign(**{"BP.L": 10 * PRICES["BP.L"]}), **EUROS | settings).notes
    said = [note.message for note in notes if note.kind == "coverage"]
    assert len(said) == bool(doubt) and re.search(doubt, "".join(said))


def test_a_suffix_outlasts_an_exchange_that_cannot_be_right():
    usual = panel(**EUROS).exchanges.tolist()
    assert panel(exchange="XNYS", **EUROS).exchanges.tolist() == usual
    found = panel(listings={"7201.T": {"exchange": "Tokyo"}, "AAA": {"exchange": "NYQ"}}, **EUROS)
    assert found.exchanges.tolist() == usual and "TOKYO" in found.groups["exchange"]
    alone = panel(PRICES[["AAA", "BBB"]], listings={"AAA": {"exchange": "NYQ"}})
    assert any("No calendar is known for NYQ" in note.message for note in alone.notes)


def test_rates_may_begin_with_the_run_and_end_with_their_stocks():
    late = panel(**EUROS | {"fx": RATES.loc["2019-03":], "start": "2019-06"})
    assert late.date(0) == "2019-03-01"
    gone, rates = PRICES.copy(), RATES.copy()
    gone.loc["2019-09":, gone.columns.str.endswith(".T")] = rates.loc["2019-09":, "JPY"] = np.nan
    ended = panel(gone, currency="EUR", fx=rates)
    assert ended.exits.prices == pytest.approx(ended.closes[-1, :3], rel=0.02)


def test_one_market_and_converted_prices_are_left_alone():
    plain = market(4, 80)
    for names in (["A.L", "B.L", "C.L", "D.L"], ["BRK.B", "MKC.V", "KO", "BF.B"]):
        alone = panel(prices := plain.set_axis(names, axis=1))
        assert np.array_equal(alone.closes, prices.sort_index(axis=1))
        assert (alone.return_days, alone.periods_per_year) == (1, 252)
    with_a_coin = panel(plain.set_axis(["AGG", "BTC-USD", "GLD", "SPY"], axis=1))
    german = panel(plain.set_axis(["A.DE", "B.DE", "C.F", "D.MU"], axis=1))
    assert with_a_coin.periods_per_year == german.periods_per_year == 252
    assert np.allclose(panel(plain.add_suffix(".L"), currency="GBP").closes, plain / 100)
    assert np.array_equal(panel(fx=False).closes, PRICES.ffill(), equal_nan=True)
    with pytest.raises(pc.DataError, match="account is in EUR"):
        panel(plain.add_suffix(".L"), currency="EUR")
    with pytest.raises(pc.DataError, match="currency of S01, S02, S03 is unknown"):
        panel(plain, listings={"S00": {"currency": "JPY"}}, **EUROS)


@pytest.mark.parametrize("rows", [slice(100, 101), slice(100, None)])
def test_a_rate_that_jumps_gets_a_caveat(rows):
    rates = RATES.copy()
    rates.loc[rates.index[rows], "JPY"] *= 1.6
    (said,) = {note.message for note in panel(currency="EUR", fx=rates).notes} - {
        note.message for note in panel(**EUROS).notes
    }
    assert "1 JPY goes from" in said and f"{rates.index[100]:%Y-%m-%d}" in said


def test_numbered_tickers_beside_suffixes_show_their_currencies():
    prices = market(3, 80).set_axis(["GB1.L", "JP1.T", "US1"], axis=1)
    with pytest.raises(pc.DataError, match=r"GBP \(GB1.L\), JPY \(JP1.T\), USD \(US1\)"):
        panel(prices)
    assert any(
        "(US1) are taken as American" in note.message for note in panel(prices, fx=False).notes
    )


def test_listings_come_before_settings_and_suffixes(tmp_path):
    (file := tmp_path / "listings.csv").write_text(
        "My listings\n\nCountry;Symbol;CCY;MIC;Lot size;Broker symbol;GICS Sector\n"
        "GB;bp.l;USD;;;BP.;Energy\nID;AAA;;xnas;10;;energy\nNA;7201.T;JPY;XTKS;100;7201;\n"
    )
    found = panel(listings=file, lot_size=1, **EUROS)
    columns = found.tickers.get_indexer(["BP.L", "AAA", "7201.T", "VOD.L"])
    assert found.currencies[columns].tolist() == ["USD", "USD", "JPY", "GBP"]
    assert found.quote_units[columns].tolist() == [1, 1, 1, 0.01]
    assert found.exchanges[columns].tolist() == ["XLON", "XNAS", "XTKS", "XLON"]
    assert found.lot_sizes[columns].tolist() == [1, 10, 100, 1]
    assert found.broker_symbols[columns].tolist() == ["BP.", "AAA", "7201", "VOD.L"]
    assert found.groups["country"][columns].tolist() == ["GB", "ID", "NA", ""]
    assert found.sectors == {"AAA": "Energy", "BP.L": "Energy"}


def test_volume_and_indices_are_converted():
    traded, index = traded_value(PRICES), PRICES["AAA"].dropna()
    found = panel(volume=traded, benchmark=index.rename("ACWI"), **EUROS)
    assert found.liquidity.adv[-1] == pytest.approx(in_euros(traded).tail(63).mean().to_numpy())
    dollars = RATES["USD"].reindex(index.index, method="ffill")
    assert found.benchmark.to_numpy() == pytest.approx((index / dollars).to_numpy())
    own = {"AAA": {"currency": "USD"}, "ACWI": {"currency": "EUR"}}
    assert (
        panel(market=index.rename("ACWI"), listings=own, **EUROS).market.iloc[-1] == index.iloc[-1]
    )
    unnamed = panel(benchmark=index.rename(None), **EUROS)
    assert unnamed.benchmark.iloc[-1] == index.iloc[-1]
    assert any("taken to be in EUR" in note.message for note in unnamed.notes)


@pytest.mark.parametrize(
    ("name", "currency"),
    [("index", "USD"), ("DAX", "EUR"), ("^N225", "JPY"), ("World (GBP)", "GBP")],
)
def test_an_index_has_the_currency_of_its_name_or_else_of_the_stocks(name, currency):
    found = panel(PRICES[["AAA", "BBB"]], benchmark=PRICES["CCC"].rename(name), **EUROS)
    assert found.benchmark.iloc[-1] == pytest.approx(
        PRICES["CCC"].iloc[-1] * found.rate(currency, -1)
    )


def test_the_regimes_of_one_series_are_in_the_accounts_currency():
    local = PRICES[["7201.T"]].dropna()
    converted, expected = (
        pc.regime_history(table, random_starts=0, **settings).features
        for table, settings in ((local, EUROS), (in_euros(local), {"fx": False}))
    )
    pd.testing.assert_frame_equal(converted, expected)
    pc.regime_history(local, random_starts=0)


def test_a_holiday_drops_no_row_and_no_stock():
    """Tokyo was shut for six days in 2019's Golden Week. One stock alone is on Xetra."""
    found = panel(delist_after=3, **EUROS)
    assert found.dates.equals(PRICES.index) and not len(found.exits.rows)
    assert (found.return_days, found.periods_per_year) == (3, 260)
    for last in range(15, len(PRICES)):
        assert (View(found, last, 0, 10).exclusions() == ELIGIBLE).all()
    checked = pc.check(PRICES, **EUROS)
    assert checked.gaps.empty and checked.dropped.empty and not checked.warnings
    assert not pc.check(PRICES.loc["2019-04-29":], **EUROS).late
    suspended = PRICES.assign(**{"7201.T": PRICES["7201.T"] * 0 + 50})
    assert len(pc.check(suspended, **EUROS).stale) == 1


def test_stale_frozen_and_suspect_prices_are_judged_in_local_terms():
    prices, rates = PRICES.copy(), RATES.copy()
    prices.loc["2019-09":, "BP.L"] = 50.0
    prices.loc["2019-12-02":, ["SAP.DE", "7201.T"]] = np.nan
    rates.loc["2019-07":, "JPY"] *= 2.5
    found = panel(prices, currency="EUR", fx=rates)
    reasons = pd.Series(
        View(found, found.dates.get_loc("2019-12-10"), 0, 200).exclusions(), found.tickers
    )
    expected = {"7201.T": UNPRICED, "BP.L": FROZEN, "SAP.DE": UNPRICED}
    assert reasons[reasons != ELIGIBLE].to_dict() == expected
    assert not set(found.suspects["ticker"]) - {"BP.L"}


def test_closing_times_set_return_days():
    assert panel(PRICES[["BP.L", "VOD.L", "SAP.DE"]], **EUROS).return_days == 1
    assert panel(return_days=5, **EUROS).return_days == 5
    assert panel(PRICES.ffill().resample("W-FRI").last().iloc[:-1], **EUROS).return_days == 1
    two = {"AAA": {"exchange": "XNAS"}, "BBB": {"exchange": "XNYS"}}
    assert panel(PRICES[["AAA", "BBB"]], listings=two).periods_per_year == 252
    assert exchanges.hours_between_closes(["XTKS", "XHKG"]) == 1.5
    assert exchanges.hours_between_closes(exchanges.calendar_names()) > 12


def test_holidays_alone_open_the_caveats():
    unlabelled = PRICES.rename(columns=lambda ticker: ticker.replace(".", "_"))
    assert "several exchanges" in pc.backtest(unlabelled, pc.Strategy(**EQUAL)).caveats[0]
    gappy = market(30, 300).mask(np.random.default_rng(0).random((300, 30)) < 0.03)
    assert not [note for note in panel(gappy).notes if note.kind == "exchanges"]


def test_month_end_and_the_next_trade_day_follow_the_calendar():
    days = pd.bdate_range("2024-02-01", "2024-04-05").drop(["2024-02-19", "2024-03-29"])
    prices = market(3, len(days)).set_axis(days)
    strategy = pc.Strategy(rebalance="month_end", **EQUAL)
    result = pc.backtest(prices, strategy, exchange="XNYS", baselines=False)
    assert result.targets().index.strftime("%m-%d").tolist() == ["02-29", "03-28"]
    unknown = pc.backtest(prices, strategy, baselines=False)
    late = "With month_end, a rebalance fell in the next month after a holiday, on 2024-04-01"
    assert late in " ".join(unknown.caveats) and "month_end" not in " ".join(result.caveats)

    def after(table, **settings):
        return f"{next_trade_day(pc.read_prices(table), pc.Account(**settings)):%a %m-%d}"

    assert after(prices.loc[:"2024-03-28"], exchange="nyse") == "Mon 04-01"
    assert after(prices.loc[:"2024-03-28"]) == "Fri 03-29"
    assert after(PRICES.loc[:"2019-04-26"].filter(like=".T")) == "Tue 05-07"
    assert after(PRICES.loc[:"2019-04-26"]) == "Mon 04-29"
    old = pd.bdate_range("2025-11-30", "2026-01-04", freq="C", weekmask="Sun Mon Tue Wed Thu")
    changed = old.append(pd.bdate_range("2026-01-05", "2026-01-16"))
    assert after(market(3, len(changed)).set_axis(changed)) == "Mon 01-19"
    assert after(market(3, 25).set_axis(old[:25])) == "Sun 01-04"
    is_open, known = exchanges.sessions("XTKS", day_numbers(["1990-01-01", "2019-01-01"]))
    assert (is_open.tolist(), known.tolist()) == ([True, False], [False, True])


def test_later_rates_and_listings_change_nothing_earlier():
    strategy = pc.Strategy(lookback=40, rebalance="month_end", picks=4, volatility_target=0.1)
    settings = EUROS | {"volume": traded_value(PRICES), "baselines": False}
    whole = pc.backtest(PRICES, strategy, **settings)
    day = pd.Timestamp("2019-07-31")
    rates = RATES.copy()
    rates.loc[day:] *= np.random.default_rng(0).lognormal(0, 0.1, rates.loc[day:].shape)
    joined = PRICES.assign(**{"NEW.AX": PRICES["AAA"].loc["2019-08":]})
    other = pc.backtest(joined, strategy, **settings | {"fx": rates.assign(AUD=1.6)})
    assert whole.equity.loc[:"2019-07-30"].equals(other.equity.loc[:"2019-07-30"])
    assert whole.equity.loc[day].item() != other.equity.loc[day].item()
    earlier = [
        result.weights.query("date <= @day", local_dict={"day": day}) for result in (whole, other)
    ]
    pd.testing.assert_frame_equal(*earlier, check_exact=True)
    for end in ("2019-04-30", "2019-05-06", "2019-05-31", "2019-12-30"):
        cut = pc.backtest(PRICES.loc[:end], strategy, **settings | {"fx": RATES.loc[:end]})
        assert np.array_equal(cut.equity, whole.equity.loc[:end])


def test_live_orders_run_through_a_year_of_holidays():
    """The broker fills each order whose exchange is open, at the day's close."""
    strategy = pc.Strategy(lookback=10, picks=4, rebalance=5, pick_cash_like=True)
    result = pc.backtest(PRICES, strategy, baselines=False, **EUROS)
    closes, held, cash, today = result.panel.prices(), pd.Series(0.0, PRICES.columns), 1e6, None
    for day, target in result.targets().iterrows():
        account = {"previous": today, "holdings": held[held != 0].to_dict(), "cash": cash}
        today = pc.next_weights(PRICES[PRICES.index < day], strategy, **account, **EUROS)
        assert today.trade_date == day.date()
        assert today.weights.sub(target, fill_value=0).abs().max() < 1e-9
        market = today.memory.market
        np.testing.assert_allclose(market, result.panel.market[market.index], rtol=1e-12)
        filled = today.orders["shares"].reindex(closes.loc[day].dropna().index, fill_value=0.0)
        held, cash = held.add(filled, fill_value=0), cash - filled @ closes.loc[day].dropna()


def test_an_exchange_that_joins_later_changes_no_default():
    late = PRICES[["AAA", "BBB"]].assign(**{"7201.T": PRICES["7201.T"].loc["2019-08":]})
    found = panel(late, **EUROS)
    assert (found.return_days, found.periods_per_year) == (1, 252)
    assert "set return_days=3" in found.notes[0].message


def test_each_command_takes_the_settings(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    PRICES.to_csv("p.csv")
    RATES[["USD"]].to_csv("a.csv")
    RATES[["JPY", "GBP"]].to_csv("b.csv")
    assert main(["clusters", "p.csv", "--no-report"]) == 2
    assert "--no-fx" in capsys.readouterr().err
    flags = ["p.csv", "--currency", "EUR", "--fx", "a.csv", "--fx", "b.csv"]
    assert main(["clusters", *flags, "--no-report", "--return-days", "2"]) == 0
    assert main(["regimes", "p.csv", "--no-fx", "--no-report", "--random-starts", "0"]) == 0
    assert main(["check", *flags]) == 0
    assert "Exchanges: XTKS 3, XNYS 3, XLON 2, XETR 1." in capsys.readouterr().out
    grid = {"lookback": [20, 40], "account": {"currency": "EUR", "fx": ["a.csv", "b.csv"]}}
    assert len(pc.sweep("p.csv", grid, workers=1).trials) == 2


def test_currencies_explain_all_of_a_run_whose_local_prices_stand_still(tmp_path):
    still = PRICES * 0 + 50 + np.random.default_rng(0).normal(0, 1e-7, PRICES.shape)
    result = pc.backtest(still, pc.Strategy(**EQUAL), cost_bps=0, baselines=False, **EUROS)
    table, run = result.currencies, result.runs[result.name]
    expected = {"JPY": 3 / 9, "USD": 3 / 9, "GBP": 2 / 9}
    assert table["weight"].to_dict() == pytest.approx(expected, abs=0.01)
    assert table["return"].sum() == pytest.approx(run.returns.sum() / run.years, abs=1e-6)
    assert table["risk_share"].sum() == pytest.approx(1, abs=1e-3)
    assert any("made up 100% of its variance" in line for line in result.verdict)
    stored = pc.load(result.save(tmp_path / "run", report=False))
    pd.testing.assert_frame_equal(stored.currencies, table)
    pegged = pc.backtest(PRICES, pc.Strategy(**EQUAL), **EUROS | {"fx": RATES * 0 + RATES.mean()})
    assert pegged.currencies[["return", "risk_share"]].abs().max(axis=None) < 1e-12


@pytest.fixture
def real(reference, monkeypatch):
    monkeypatch.chdir(reference / "data")
    return pc.read_prices("global_stocks_2015_2025.parquet")


@pytest.mark.parametrize("currency", ["EUR", "JPY"])
def test_a_holding_in_six_currencies_is_shares_times_local_price_times_rate(real, currency):
    prices, file = real.loc["2023":].iloc[:, ::5], "fx/eurofxref-hist.zip"
    strategy = pc.Strategy(rebalance=["2023-02-02"], **EQUAL)
    result = pc.backtest(prices, strategy, currency=currency, fx=file, cost_bps=0, baselines=False)
    ecb = pd.read_csv(file, index_col=0, parse_dates=True).sort_index()
    per_euro = ecb.assign(EUR=1.0, GBp=100 * ecb["GBP"]).reindex(prices.index, method="ffill")
    shares = result.trades.set_index("ticker")["shares"]
    codes = pd.read_csv("global_listings.csv", index_col=0)["currency"][shares.index]
    worth = (prices[shares.index].ffill() / per_euro[codes].to_numpy()) @ shares
    expected = (worth * per_euro[currency]).loc["2023-02-02":]
    assert codes.nunique() == 6
    np.testing.assert_allclose(result.equity.iloc[1:, 0], expected, rtol=1e-9)


def test_the_ecbs_and_freds_rates_agree(real):
    prices = real.loc[:"2025-07", ~real.columns.str.endswith(".HK")].loc["2021-06":].iloc[:, ::6]
    fred = [f"fx/DEX{pair}.csv" for pair in ("USEU", "JPUS", "USUK", "SZUS")]
    ecb, fed = (
        pc.backtest(prices, pc.Strategy(**EQUAL), currency="EUR", fx=fx, baselines=False).equity
        for fx in ("fx/eurofxref-hist.zip", fred)
    )
    assert 0 < (ecb / fed - 1).abs().mean(axis=None) < 0.005


def test_time_zones_hide_neither_twins_nor_risk(real):
    euros = {"currency": "EUR", "fx": "fx/eurofxref-hist.zip", "baselines": ["equal-weight"]}
    result = pc.backtest(real, pc.Strategy(clusters=40, rebalance="quarter"), **euros)
    labels = result.clusters.query("strategy == 'hausdorff'")
    labels = labels.pivot_table("cluster", "date", "ticker")
    pairs = pd.read_csv("global_listings.csv").dropna(subset="same_as")
    pairs = pairs[pairs["same_as"].str.endswith(".T")]
    assert (labels[pairs["ticker"]].to_numpy() == labels[pairs["same_as"]].to_numpy()).mean() > 0.9
    monthly = result.equity["equal-weight"].pct_change(21).std() * (260 / 21) ** 0.5
    assert result.summary.loc["equal-weight", "volatility"] == pytest.approx(monthly, rel=0.05)


def test_the_guides_memo_runs(real, tmp_path):
    page = (Path(__file__).parents[2] / "docs/global.md").read_text(encoding="utf-8")
    words = shlex.split(page.split("```text")[1].split("```")[0].replace("\\\n", " "))[1:-1]
    assert main([*words, str(tmp_path / "memo"), "--start", "2024", "--no-report"]) == 0
    assert set(pc.load(tmp_path / "memo").currencies.index) <= {"USD", "JPY", "GBP", "CHF", "HKD"}


def test_a_review_does_not_count_an_order_for_a_shut_exchange_as_cash_and_rounding(tmp_path):
    prices, terms = world(), {"currency": "EUR", "fx": euro_rates(), "cost_bps": 0}
    prices.loc["2019-05-20":, "7201.T"] *= 1.2  # Tokyo was shut from 27 April to 6 May.
    mix, day = pc.Strategy(weights={"7201.T": 0.5, "AAA": 0.5}), terms | {"journal": tmp_path / "j"}
    first = pc.next_weights(prices[:"2019-04-30"], mix, cash=1e7, cash_buffer=0, **day)
    held = first.orders["target"].to_dict()
    pc.next_weights(prices[:"2019-05-31"], mix, holdings=held, cash=first.cash_after, **day)
    found = pc.review(tmp_path / "j", prices)
    assert found.attribution["cash and rounding"] == pytest.approx(0, abs=5e-3)


def test_a_benchmark_models_holding_moves_with_its_currency_on_a_holiday(tmp_path):
    PRICES.to_csv(file := tmp_path / "funds.csv")
    mix = in_euros(PRICES.ffill()).loc["2019-05-01":"2019-05-31", ["7201.T", "AAA"]]
    expected = (mix / mix.iloc[0]).mean(axis=1).loc["2019-05-02"]  # Tokyo is shut.
    for benchmark in ({"7201.T": 0.5, "AAA": 0.5}, f"{file}:AAA=0.5,7201.T=0.5"):
        levels = panel(benchmark=benchmark, **EUROS).benchmark
        assert levels.index[-1] == PRICES.index[-1]  # Tokyo is shut then too.
        assert levels["2019-05-02"] / levels["2019-05-01"] == pytest.approx(expected, rel=1e-9)
