import json

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.cli.main import main
from portclust.weights.covariance import estimate

BLOCKS = {f"{block}{number}": block for block in "ABC" for number in range(6)}
MINE = {"A0": 0.25, "A1": 0.25, "A2": 0.1, "B0": 0.15, "B1": 0.15, "C0": 0.1}


def _prices():
    """Three blocks of six stocks. Block A is the most volatile, and C the least."""
    rng = np.random.default_rng(0)
    returns = rng.normal(size=(300, 3)).repeat(6, axis=1) + 0.6 * rng.normal(size=(300, 18))
    returns = (returns + 0.3 * rng.normal(size=(300, 1))) * np.repeat([0.02, 0.012, 0.008], 6)
    dates = pd.bdate_range("2020-01-01", periods=300, name="date")
    return pd.DataFrame(50 * (1 + returns).cumprod(axis=0), dates, list(BLOCKS))


PRICES = _prices()
TWO = pd.DataFrame({"ticker": ["A0", "B0"]})
WINDOW = PRICES.pct_change().tail(252)


@pytest.fixture(scope="module")
def found():
    return pc.diagnose(PRICES, MINE, sectors=BLOCKS)


def after_swaps(found):
    weights = found.holdings["weight"].reindex(PRICES.columns, fill_value=0.0)
    for sell, buy in found.swaps[["sell", "buy"]].to_numpy():
        weights[[sell, buy]] = 0.0, weights[sell]
    return weights


def test_the_figures_are_those_of_the_window(found):
    weights = pd.Series(MINE)
    own, market = WINDOW[weights.index] @ weights, WINDOW.mean(axis=1)
    assert found.summary["volatility"] == pytest.approx(own.std() * 252**0.5)
    assert found.summary["beta"] == pytest.approx(own.cov(market) / market.var())
    ratio = weights @ WINDOW[weights.index].std() / own.std()
    assert found.summary["effective_bets"] == pytest.approx(ratio**2)
    risk = weights * WINDOW[weights.index].apply(own.cov) / own.var()
    np.testing.assert_allclose(found.holdings.loc[weights.index, "risk"], risk)
    groups = found.groups.set_index("group")
    np.testing.assert_allclose(groups["risk"], risk.groupby(BLOCKS).sum()[groups.index])


def test_the_clusters_are_the_blocks_riskiest_first(found):
    assert found.clusters["members"].tolist() == ["A0, A1, A2", "B0, B1", "C0"]
    np.testing.assert_allclose(found.clusters["weight"], [0.6, 0.3, 0.1])
    pair = WINDOW["B0"].add(1).apply(np.log).corr(WINDOW["B1"].add(1).apply(np.log))
    np.testing.assert_allclose(found.clusters["correlation"][1:], [pair, np.nan])
    assert found.clusters["risk"].sum() == pytest.approx(1)
    assert len(pc.diagnose(PRICES, MINE, same_bet=0.95, swaps=0).clusters) == 6


def test_ranks_are_among_random_portfolios_of_as_many_stocks(found):
    rng = np.random.default_rng(1)
    draws = [WINDOW.to_numpy()[:, rng.choice(18, 6, False)].mean(axis=1) for _ in range(2000)]
    others, ranks = np.std(draws, axis=1, ddof=1) * 252**0.5, found.ranks.loc["volatility"]
    assert ranks["median"] == pytest.approx(np.median(others), rel=0.02)
    assert ranks["rank"] == pytest.approx((others < ranks["portfolio"]).mean(), abs=0.03)


def test_the_worst_fall_is_that_of_todays_weights_bought_at_its_top(found):
    market = (1 + PRICES.pct_change().mean(axis=1).fillna(0)).cumprod()
    end = (market / market.cummax()).idxmin()
    start, fall = market[:end].idxmax(), found.falls.iloc[0]
    assert (fall["start"], fall["end"]) == (start, end)
    moves = PRICES.loc[end] / PRICES.loc[start] - 1
    assert fall["portfolio"] == pytest.approx(moves[list(MINE)] @ pd.Series(MINE))


def test_the_swaps_state_four_fifths_of_the_factor_covariances_promise(found):
    risk, before = estimate(WINDOW.to_numpy().copy(), "factor"), pd.Series(MINE, PRICES.columns)
    ratio = risk.variance(after_swaps(found).to_numpy()) / risk.variance(
        before.fillna(0).to_numpy()
    )
    assert found.swaps["estimated_fall"].iloc[-1] == pytest.approx(1 - ratio**0.5)
    stated = found.summary["volatility"] * (1 - 0.8 * (1 - ratio**0.5))
    assert found.summary["volatility_after"] == pytest.approx(stated)
    assert found.swaps["sell"].iloc[0] in ("A0", "A1")
    assert found.swaps["volatility"].is_monotonic_decreasing


@pytest.mark.parametrize("settings", [{"lookback": 63}, {"return_days": 4}])
def test_with_a_quarter_of_the_returns_the_optimism_is_twice_as_great(settings):
    swaps = pc.diagnose(PRICES, MINE, **settings).swaps
    np.testing.assert_allclose(swaps["fall"], 0.6 * swaps["estimated_fall"])


def test_a_pegged_stock_is_not_bought():
    moves = np.random.default_rng(2).normal(size=300) * np.repeat([0.01, 0.001], [200, 100])
    calm, pegged = np.abs(moves).mean() * np.sign(moves), moves
    for returns, is_bought in (calm, True), (pegged, False):
        swaps = pc.diagnose(PRICES.assign(BID=50 * np.cumprod(1 + returns)), MINE).swaps
        assert ("BID" in swaps["buy"].tolist()) == is_bought


def test_a_swap_buys_only_what_its_sale_pays_a_lot_of(found):
    best = found.swaps["buy"].iloc[0]
    dear = pc.diagnose(PRICES.assign(**{best: PRICES[best] * 1000}), MINE)
    assert best not in dear.swaps["buy"].tolist()
    assert len(dear.orders) == 2 * len(dear.swaps) == 6
    assert pc.diagnose(PRICES, {"A0": 100, "A1": 200}, lot_size=10_000).swaps.empty


def test_the_orders_make_the_swaps_in_lots_and_never_overdraw():
    shares = {"A0": 800, "A1": 700, "B0": 300, "C0": 100}
    found = pc.diagnose(PRICES, shares, swaps=2, lot_size=10, cost_bps=20)
    orders, swaps = found.orders, found.swaps
    assert set(orders.index) == {*swaps["sell"], *swaps["buy"]}
    assert (orders.loc[swaps["sell"], "target"] == 0).all()
    assert (orders["shares"] % 10 == 0).all()
    bought, sold = (orders.loc[swaps[side], "value"].to_numpy() for side in ("buy", "sell"))
    np.testing.assert_allclose(bought, -sold, atol=11 * PRICES.iloc[-1].max())
    np.testing.assert_allclose(swaps["cost"], 0.002 * (bought - sold))
    assert orders["value"].sum() + orders["cost"].sum() <= 0


@pytest.mark.parametrize(
    ("settings", "holds"),
    [
        ({"exclude": ["C1", "C2", "C3", "C4"]}, lambda w: not w["C1":"C4"].any()),
        ({"keep_highest": {"volatility": 12}}, lambda w: not w["C1":].any()),
        ({"sector_max": {"C": 0.3}}, lambda w: w["C0":].sum() <= 0.3 + 1e-9),
        ({"group_min": {"sector": {"A": 0.5}}}, lambda w: w[:"A5"].sum() >= 0.5 - 1e-9),
        ({"group_min": {"sector": {"A": 0.7}}}, lambda w: w[:"A5"].sum() >= 0.6 - 1e-9),
        ({"max_weight": 0.2}, lambda w: w.drop(list(MINE)).max() <= 0.2),
        ({"max_turnover": 0.3}, lambda w: w.drop(list(MINE)).sum() <= 0.3),
        (
            {"strategy": pc.Strategy(group_max={"cluster": 0.45}, clusters=3)},
            lambda w: w["C0":].sum() <= 0.45 + 1e-9,
        ),
        (
            {"max_tracking_error": 0.05, "benchmark": MINE, "covariance": "sample"},
            lambda w: (WINDOW @ w.sub(pd.Series(MINE), fill_value=0)).std() * 252**0.5 < 0.055,
        ),
    ],
)
def test_swaps_keep_to_screens_limits_and_exclusions(settings, holds, found):
    limited = pc.diagnose(PRICES, MINE, sectors=BLOCKS, **settings)
    assert not holds(after_swaps(found))
    assert len(limited.swaps)
    assert holds(after_swaps(limited))


def test_holdings_without_enough_prices_are_named_and_left_out(found):
    young = PRICES.assign(NEW=PRICES["C5"].tail(50))
    weights = {ticker: weight * 0.8 for ticker, weight in MINE.items()} | {"NEW": 0.15, "ZZZ": 0.05}
    partly = pc.diagnose(young, weights, swaps=0)
    assert partly.findings[0].startswith("20.0% of the account is left out")
    assert "NEW (15.0%): its prices start" in partly.findings[0]
    assert "ZZZ (5.0%): it has no prices" in partly.findings[0]
    assert partly.summary["volatility"] == pytest.approx(found.summary["volatility"])


def test_a_limit_is_a_share_of_all_that_is_invested():
    mine = {"A0": 0.3, "B0": 0.3, "ZZZ": 0.4}
    assert not pc.diagnose(PRICES, mine, max_weight=0.35).notes
    assert "A0 has 30.0%" in pc.diagnose(PRICES, mine, max_weight=0.25).notes[0]


def test_an_excluded_holding_is_measured_and_cash_is_riskless(found):
    half = pc.diagnose(PRICES, {ticker: w / 2 for ticker, w in MINE.items()}, exclude="A0", swaps=0)
    assert half.summary["cash"] == pytest.approx(0.5)
    assert half.summary["volatility"] == pytest.approx(found.summary["volatility"] / 2)


def test_with_only_the_holdings_prices_there_are_no_ranks_or_swaps():
    alone = pc.diagnose(PRICES[["A0", "C0"]], pc.Strategy(weights={"A0": 0.6, "C0": 0.4}))
    assert alone.ranks["rank"].isna().all()
    assert alone.swaps.empty
    assert "There is no other stock to buy" in alone.findings[-1]
    assert "Portfolio diagnosis" in alone.report()


def test_one_holding_of_1_is_the_whole_account_and_one_bet():
    one = pc.diagnose(PRICES.join(PRICES.add_suffix("X")), {"A0": 1}, swaps=0)
    assert one.summary["value"] == pytest.approx(100_000)
    assert one.ranks["rank"].isna().tolist() == [False, False, True]
    share = pc.diagnose(PRICES, {"A0": 1}, cash=0, swaps=0)
    assert share.summary["value"] == PRICES["A0"].iloc[-1]


def test_shorts_are_ranked_among_portfolios_with_as_much_invested(found):
    short = pc.diagnose(PRICES, {ticker: -weight for ticker, weight in MINE.items()})
    pd.testing.assert_series_equal(short.ranks.loc["volatility"], found.ranks.loc["volatility"])


def test_tickers_alone_are_equally_weighted():
    weights = pc.diagnose(PRICES, ["A0", "b0", "C0", "C1"], swaps=0).holdings["weight"]
    assert weights.to_dict() == pytest.approx(dict.fromkeys(["A0", "B0", "C0", "C1"], 0.25))


def test_the_default_window_gives_way_to_a_short_year():
    year = PRICES.tail(250)
    own = year.pct_change()[list(MINE)] @ pd.Series(MINE)
    assert pc.diagnose(year, MINE).summary["volatility"] == pytest.approx(own.std() * 252**0.5)
    with pytest.raises(pc.DataError, match="needs 127 rows"):
        pc.diagnose(PRICES.tail(100), MINE)


def test_later_prices_change_nothing():
    end = PRICES.index[270]
    cut, ended = pc.diagnose(PRICES[:end], MINE), pc.diagnose(PRICES, MINE, end=end)
    assert cut.findings == ended.findings
    pd.testing.assert_frame_equal(cut.orders, ended.orders)


def test_values_are_in_the_accounts_currency_and_risk_is_over_return_days():
    yen = pd.Series(np.linspace(120, 160, 300), PRICES.index, name="EURJPY").to_frame()
    listings = pd.DataFrame({"currency": ["JPY"] * 6 + ["EUR"] * 12}, PRICES.columns)
    account = {"currency": "EUR", "fx": yen, "listings": listings, "return_days": 3}
    abroad = pc.diagnose(PRICES, {"A0": 160_000, "B0": 100}, swaps=1, **account)
    euros = PRICES[["A0", "B0"]].assign(A0=PRICES["A0"] / yen["EURJPY"])
    values = euros.iloc[-1] * [160_000, 100]
    np.testing.assert_allclose(abroad.holdings.loc[values.index, "value"], values)
    longer = euros.tail(253).pct_change(3) @ (values / values.sum())
    year = abroad.provenance["data"]["periods_per_year"]
    assert abroad.summary["volatility"] == pytest.approx(longer.std() * (year / 3) ** 0.5)
    assert abroad.orders.loc["A0", ["price", "currency"]].tolist() == [PRICES["A0"].iloc[-1], "JPY"]


@pytest.mark.parametrize(
    "content",
    [
        "ticker,weight\nA0,0.5\nB0,0.3\nCASH,0.2\n",
        "My model\n\nSymbol;Weight (%)\na0;50,0\nB0;30,0\n",
        "A0,50%\nB0,30%\n",
        "Date,Symbol,% of Portfolio\n2021-02-01,A0,50\n2021-02-01,B0,30\n",
        "Ticker,Allocation\nA0,50\nB0,30\nCash,20\nTotal,100\n",
        "Symbol,Market Value\nA0,3000\nB0,3000\nA0,2000\nUSD,2000\n",
        "Symbol,Quantity,Weight\nA0,{a},1\nB0,{b},1\nCASH,2000,1\n",
    ],
)
def test_files_of_weights_values_and_shares_agree(content, tmp_path):
    file, last = tmp_path / "mine.csv", PRICES.iloc[-1]
    file.write_text(content.format(a=5000 / last["A0"], b=3000 / last["B0"]))
    weights = pc.diagnose(PRICES, file, swaps=0).holdings["weight"]
    assert weights.to_dict() == pytest.approx({"A0": 0.5, "B0": 0.3})


@pytest.mark.parametrize(
    ("holdings", "settings", "message"),
    [
        (None, {}, "Give the holdings"),
        ({"ZZZ": 0.5, "YYY": 0.5}, {}, "no prices for YYY, ZZZ"),
        (pd.Series({"A0": 50, "B0": 30}, name="weight"), {}, "neither 1 nor 100"),
        ({"A0": "50%", "B0": "0.3"}, {}, "Write them all alike"),
        ({"A0": 0.5, "B0": 0.3, "CASH": 0.1}, {}, "add up to 90.0%"),
        ({"A0": 33.3, "B0": 33.3, "C0": 33.3}, {}, "may be weights or shares"),
        ({"A0": 0.5, "B0": np.nan}, {}, r"the holdings, row 2 \(B0\): it has no number"),
        (TWO.assign(weight=0.5, date=["2021-01-04", "2021-02-01"]), {}, "several dates"),
        (TWO.assign(value=500, currency=["USD", "JPY"]), {}, "several currencies: JPY, USD"),
        (TWO.assign(target=0.5), {}, "may have weight or value"),
        (MINE, {"cash": 100}, "cash goes with shares"),
        (MINE, {"lookback": 400}, "needs 401 rows"),
        (MINE, {"swap": 2}, "Did you mean 'swaps'"),
    ],
)
def test_slips_are_refused_with_their_cause(holdings, settings, message):
    with pytest.raises(pc.PortclustError, match=message):
        pc.diagnose(PRICES, holdings, **settings)


def test_the_command_prints_and_saves_what_python_gives(found, tmp_path, capsys):
    PRICES.to_csv(tmp_path / "prices.csv")
    weights = ",".join(f"{ticker}={weight}" for ticker, weight in MINE.items())
    command = ["diagnose", str(tmp_path / "prices.csv"), "--holdings", weights, "--no-report"]
    assert main([*command, "--out", str(tmp_path / "text")]) == 0
    assert "A0, A1, A2 are the same bet" in capsys.readouterr().out
    assert main([*command, "--out", str(tmp_path / "json"), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["summary"] == pytest.approx(found.summary.to_dict())
    stored = pc.load(tmp_path / "text")
    pd.testing.assert_frame_equal(stored.swaps, found.swaps, check_index_type=False)
    assert stored.record["findings"] == found.findings
