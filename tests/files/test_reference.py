"""Real vendors' files."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from portclust.errors import DataError
from portclust.files.lookups import read_sectors
from portclust.files.membership import membership_mask, read_membership
from portclust.files.prices import read_prices
from portclust.files.series import read_cash_rate
from portclust.studies.check import check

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
    assert len(read_sectors(reference / "data/sp500_sectors.csv", tickers)) == 483
    spells = read_membership(reference / "data/sp500_membership.csv")
    members, _ = membership_mask(spells, found.prices.index, tickers)
    assert found.prices.where(members).loc["2008-01-02"].count() == 252


def test_ken_french(reference):
    rates = read_cash_rate(reference / "data/vendor/ken_french_factors_daily.csv")
    assert (1 + rates["2022-12-29"]) ** (1 / 252) - 1 == pytest.approx(0.00016, rel=0.01)
