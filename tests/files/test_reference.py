"""Real vendors' files."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import portclust as pc
from portclust.errors import DataError
from portclust.files.factors import read_factors
from portclust.files.lookups import read_sectors
from portclust.files.membership import membership_mask, read_membership
from portclust.files.prices import read_prices
from portclust.files.series import read_cash_rate
from portclust.files.tables import read_table
from portclust.files.volume import read_traded_value
from portclust.studies.check import check
from tests.statements import shares_and_cash

FOREIGN = {"european_semicolon.csv": "Luk", "stooq_polish.csv": "Zamkniecie"}


def test_every_vendor_layout(reference):
    expected = pd.read_csv(reference / "data/vendor_expected.csv", dtype={"ticker": str})
    for name, stocks in expected.groupby("file"):
        path = reference / "data/vendor" / name
        prices = read_prices(path, price_column=FOREIGN.get(name))
        assert list(prices) == stocks["ticker"].fillna(path.stem).tolist()
        for stock, ticker in zip(stocks.itertuples(), prices, strict=True):
            series = prices[ticker].dropna()
            assert len(series) == stock.prices
            assert list(series.index[[0, -1]].astype(str)) == [stock.first_date, stock.last_date]
            assert series.iloc[-1] / series.iloc[0] == pytest.approx(stock.last_over_first, 2e-6)


@pytest.mark.parametrize("name", FOREIGN)
def test_foreign_files_list_their_columns(name, reference):
    with pytest.raises(DataError, match=f"{FOREIGN[name]}.*--price-column"):
        read_prices(reference / "data/vendor" / name)


def test_the_dow_wide_long_and_by_ticker(reference, save, tmp_path):
    wide = read_prices(reference / "data/dow30_1991_2003.csv.gz")
    long = wide.rename_axis(columns="ticker").stack().rename("price")
    for ticker in wide:
        save(wide[ticker].rename("Close").to_csv(), f"dow/{ticker}.csv")
    for source in (save(long.to_csv()), tmp_path / "dow"):
        assert_frame_equal(read_prices(source), wide, check_exact=True)
    assert check(wide).moves.empty


def test_the_large_table_and_its_side_files(reference):
    found = check(reference / "data/us_stocks_1990_2024.parquet")
    assert {"NVR", "HUBB", "TSCO"} <= set(found.moves["ticker"])
    assert len(found.moves) < 50
    assert found.stale.loc[0, ["ticker", "rows"]].tolist() == ["HUBB", 68]
    assert "Survivorship" in found.warnings[0]
    tickers = list(found.prices)
    assert len(read_sectors(reference / "data/sp500_sectors.csv", tickers)["sector"]) == 483
    spells = read_membership(reference / "data/sp500_membership.csv")
    members, _ = membership_mask(spells, found.prices.index, tickers)
    assert found.prices.where(members).loc["2008-01-02"].count() == 252


def test_ken_french(reference):
    rates = read_cash_rate(reference / "data/vendor/ken_french_factors_daily.csv")
    assert (1 + rates["2022-12-29"]) ** (1 / 252) - 1 == pytest.approx(0.00016, rel=0.01)


def test_real_factors_and_rates(reference):
    five = reference / "data/F-F_Research_Data_5_Factors_2x3_daily.csv.gz"
    factors = read_factors([five, reference / "data/F-F_Momentum_Factor_daily.csv.gz"])
    assert list(factors) == ["Mkt-RF", "SMB", "HML", "RMW", "CMA", "Mom"]
    last = [-0.55, -0.48, 0.35, 1.66, 0.77, -1.17]
    np.testing.assert_allclose(100 * factors.loc["2026-01-30"], last)
    bills, french = read_cash_rate(reference / "data/DTB3.csv.gz"), read_cash_rate(five)
    assert french["1980":"1999"].mean() == pytest.approx(bills["1980":"1999"].mean(), rel=0.1)


@pytest.mark.parametrize(
    "name",
    [
        "india_2010_2020_traded_value",
        "sp500_members_2013_2018_traded_value",
        "us_stocks_2005_2024_traded_value",
        "sp500_weights_2006_2026",
    ],
)
def test_real_tables_are_read_as_they_are(name, reference):
    path = reference / f"data/{name}.parquet"
    table = pd.read_parquet(path)
    read = read_traded_value if "traded" in name else read_table
    assert_frame_equal(read(path, list(table)), table.astype(float), check_names=False)


def test_the_cases_of_side_files(reference, monkeypatch):
    monkeypatch.chdir(reference / "cases")
    tickers = list(read_prices("prices.csv"))
    for name, bravo, cash in [
        ("summary_and_lots", 200, None),
        ("cash_in_value_column", 200, 30_000),
        ("statement_sections", 200, None),
        ("thousands", 1200, None),
    ]:
        held = {"ALFA": 100, "BRVO": bravo}
        assert shares_and_cash(f"holdings_{name}.csv", tickers) == (held, cash)
    for name in ("factors_in_fractions", "factors_monthly_with_annual_block"):
        january = read_cash_rate(f"{name}.csv")["2022-12-31"]
        assert (1 + january) ** (31 / 365.25) == pytest.approx(1.004)
    spells = read_membership("membership_snapshots.csv").set_index("ticker")
    assert spells.loc["DLTA", "end"] == spells.loc["ECHO", "start"] == pd.Timestamp("2024-02-15")
    with pytest.raises(DataError, match=r"sectors_all_dashes.csv, column Sector"):
        read_sectors("sectors_all_dashes.csv", tickers)


def test_the_cases_of_prices(reference, monkeypatch):
    monkeypatch.chdir(reference / "cases")
    industries = read_prices("industries_monthly_blocks.csv", returns="percent")
    assert len(industries) == 72
    assert industries["Alfa"].pct_change()["2018-02-28"] == pytest.approx(0.0176)
    assert read_prices("weekly_two_weekdays.csv").count().tolist() == [40] * 6
    assert read_prices("crsp_monthly_factor.csv")["90001"].nunique() == 1
    delisted = read_prices("crsp_monthly_delisting.csv").attrs["portclust"]["vendor_delistings"]
    assert delisted == ["90001"]
    assert read_prices("compustat_two_issues.csv").max().tolist() == [0.31, 25.5, 10]
    funds = read_prices("fund_returns_code.csv", price_column="mret", returns=True)
    assert funds["BBBBX"].tolist() == pytest.approx([100, 102, 100.98])
    series = read_prices("exchange_series.csv", where="SERIES=EQ")
    assert series.to_dict("list") == {"ALFA": [41, 42, 43], "BRVO": [71, 72, 73]}
    assert "Raë Lärî" in read_prices("utf8_names.csv")
    chinese = read_prices("chinese_gbk.csv", price_column="收盘价", encoding="gbk")
    assert (len(chinese), chinese.loc["2024-03-28"].item()) == (30, 10.07)

    strategy, market = pc.Strategy(lookback=6, gate=False), "monthly_dated_first_market.csv"
    returns = pc.backtest("monthly_dated_first.csv", strategy, market=market).equity.pct_change()
    assert returns["market"].corr(returns["equal-weight"]) > 0.999
