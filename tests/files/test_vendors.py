"""Made-up prices in vendors' layouts give the adjusted values, or a remedy that works."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from portclust.errors import DataError
from portclust.files.prices import read_prices

SPLIT = "2020-02-03"


@pytest.fixture
def quoted(long):
    """A long table whose closes are twice the adjusted ones until a split."""
    factor = np.where(long["date"] < SPLIT, 2.0, 1.0)
    return long.assign(close=long["close"] * factor, factor=factor)


@pytest.mark.parametrize(
    ("price", "factor"), [("prccd", "ajexdi"), ("prccm", "ajexm"), ("PRC", "CFACPR")]
)
def test_known_factors_are_applied(price, factor, quoted, clean, save):
    table = quoted.rename(columns={"close": price, "factor": factor})
    assert_frame_equal(read_prices(save(table.to_csv(index=False))), clean)
    alone = table[table["ticker"] == "BBB"].drop(columns="ticker")
    assert_frame_equal(read_prices(save(alone.to_csv(index=False), "BBB.csv")), clean[["BBB"]])
    assert read_prices(table, price_column=price)["BBB"].iloc[0] == 2 * clean["BBB"].iloc[0]


def test_a_total_return_factor_holds_until_the_next(long, clean):
    long["trfd"] = np.nan
    long.loc[(long["ticker"] == "BBB") & (long["date"] < "2020-01-10"), "trfd"] = 1.0
    long.loc[(long["ticker"] == "BBB") & (long["date"] == SPLIT), "trfd"] = 1.25
    clean.loc[SPLIT:, "BBB"] *= 1.25
    assert_frame_equal(read_prices(long.rename(columns={"close": "prccd"})), clean)


def test_a_factor_of_unknown_meaning_is_refused(long, quoted, clean):
    table = long.assign(adj_factor=quoted["factor"])
    with pytest.raises(DataError, match=r"'adj_factor' suggests.*--price-column"):
        read_prices(table)
    assert_frame_equal(read_prices(table, price_column="close"), clean)
    assert_frame_equal(read_prices(long.assign(adj_factor=1.0)), clean)


@pytest.mark.parametrize("name", ["close_qfq", "close_hfq", "fClose", "adj_px", "price_adjusted"])
def test_the_adjusted_close_wins(name, long, quoted, clean):
    table = quoted.assign(**{name: long["close"]}, ret_adjusted_prices=0.01)
    assert_frame_equal(read_prices(table), clean)


@pytest.mark.parametrize(
    "labels",
    [
        ("{}(P)", "{}(RI)", "{}(VO)"),
        ("{}(UP)~U$", "{}(P#S)~U$", "{}(MV)~U$"),
        ("{}", "{} - TOT RETURN IND", "{} - MARKET VALUE"),
        ("{} - TURNOVER BY VOLUME", "{}", "{} - MARKET VALUE"),
    ],
)
def test_datatypes_are_not_stocks(labels, clean, save):
    parts = [(clean * n).rename(columns=x.format) for n, x in zip((2, 1, 3), labels, strict=True)]
    table = pd.concat(parts, axis=1)
    assert_frame_equal(read_prices(save(table.to_csv())), clean)
    assert_frame_equal(read_prices(table), clean)


@pytest.mark.parametrize("unit", ["ms", "ns"])
def test_bars_in_single_letters_with_unix_time(unit, bars, clean, save):
    stamps = clean.index.tz_localize("America/New_York").as_unit(unit).astype("int64")
    table = bars.set_axis(list("ohlcv"), axis=1).assign(t=stamps, n=7)
    assert_frame_equal(read_prices(save(table.to_csv(index=False), "BBB.csv")), clean[["BBB"]])


def test_numbered_fields_are_not_tickers(bars, clean, save):
    table = bars.set_axis(["OPEN_PRC", "HIGH_1", "LOW_1", "TRDPRC_1", "ACVOL_UNS"], axis=1)
    prices = read_prices(save(table.to_csv(), "BBB.csv"), price_column="TRDPRC_1")
    assert_frame_equal(prices, clean[["BBB"]])


@pytest.mark.parametrize("label", ["X", "...1", "Unnamed: 0"])
def test_row_numbers_are_no_stock(label, clean, save):
    table = clean.reset_index().set_axis(range(1, 81, 2)).rename_axis(label)
    assert_frame_equal(read_prices(save(table.to_csv())), clean)


def test_row_numbers_under_two_header_rows(clean, save):
    table = pd.concat({"Close": clean, "Open": clean + 1}, axis=1, names=["Price", "Ticker"])
    assert_frame_equal(read_prices(save(table.reset_index().to_csv())), clean)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    ("spelling", "months"),
    [
        ("{}. {} {}", "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez"),
        ("{}. {} {}", "Jän Februar März April Mai Juni Juli August Sept. Oktober Nov. Dezember"),
        ("{}-{}-{}", "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."),
        ("{} de {} de {}", "enero feb marzo abr mayo jun jul ago sept oct nov dic"),
        ("{}/{}/{}", "jan fev março abr mai jun jul ago set out nov dez"),
    ],
)
def test_month_names(spelling, months, encoding, clean, save):
    clean.index = pd.DatetimeIndex(list(pd.date_range("2020", periods=40, freq="10D")), name="date")
    days = [spelling.format(d.day, months.split()[d.month - 1], d.year) for d in clean.index]
    text = clean.set_axis(days).to_csv(sep=";", decimal=",")
    assert_frame_equal(read_prices(save(text.encode(encoding))), clean)


def test_a_change_of_ticker_is_not_taken_for_a_delisting(long, clean):
    long["gvkey"] = long["ticker"].map({"AAA": 1, "BBB": 2, "CCC": 3})
    classes = long.replace({"gvkey": {2: 1}})
    assert_frame_equal(read_prices(classes), clean)
    long.loc[(long["ticker"] == "AAA") & (long["date"] >= SPLIT), "ticker"] = "ZZZ"
    with pytest.raises(DataError, match=r"AAA becomes ZZZ.*--ticker-column gvkey"):
        read_prices(long)
    followed = read_prices(long, ticker_column="gvkey")
    assert_frame_equal(followed, clean.set_axis(["1", "2", "3"], axis=1))
    assert list(read_prices(long, ticker_column="ticker")) == ["AAA", "BBB", "CCC", "ZZZ"]


def test_rows_of_several_kinds_are_named(long, bars):
    with pytest.raises(DataError, match="Their series is 'EQ' and 'BL'"):
        read_prices(pd.concat([long.assign(series="EQ"), long[:1].assign(series="BL", close=9)]))
    with pytest.raises(DataError, match="are fields, not stocks"):
        read_prices(bars.reset_index().melt("date"))


def test_folders_in_a_folder(clean, long, save, tmp_path):
    (tmp_path / "bulk").mkdir()
    for ticker, exchange in zip(clean, ["nyse", "nyse", "nasdaq"], strict=True):
        save(clean[ticker].rename("Close").to_csv(), f"bulk/{exchange}/{ticker}.txt")
    save("", "bulk/nyse/DDD.txt")
    prices = read_prices(tmp_path / "bulk")
    assert_frame_equal(prices, clean)
    assert "Empty files were left out: DDD.txt." in prices.attrs["portclust"]["notes"]
    long.to_parquet(tmp_path / "parts", partition_cols=["ticker"], index=False)
    assert_frame_equal(read_prices(tmp_path / "parts"), clean)


def test_other_objects(clean):
    assert_frame_equal(read_prices(pa.table(clean.reset_index())), clean)
    with pytest.raises(DataError, match="StringIO cannot be read"):
        read_prices(io.StringIO(clean.to_csv()))


def test_one_stock_from_crsp_without_its_permno(clean, save):
    close = clean["BBB"]
    table = pd.DataFrame({"PRC": close, "RET": close.pct_change(), "VOL": 500})
    prices = read_prices(save(table.to_csv(), "BBB.csv"))
    assert_frame_equal(prices, 100 * clean[["BBB"]] / close.iloc[0])


@pytest.mark.parametrize(
    ("labels", "note"), [("prccd,divd", "trfd"), ("close,dividends", "Dividends were not added")]
)
def test_dividends_are_not_left_out_without_a_note(labels, note, save):
    text = f"ticker,date,{labels}\nAAA,2020-01-02,50,0\nAAA,2020-01-03,49,1\n"
    assert note in " ".join(read_prices(save(text)).attrs["portclust"]["notes"])
