"""Membership, sectors, delisting returns, holdings, the market and the cash rate."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from portclust.errors import DataError
from portclust.files.lookups import (
    read_by_ticker,
    read_delisting_returns,
    read_sectors,
)
from portclust.files.membership import membership_mask, read_membership
from portclust.files.series import read_cash_rate, read_market
from tests.statements import shares_and_cash

TICKERS = ["0700", "AAA", "BRK-B", "NA"]
SPELLS = """ticker,start_date,end_date
BRK.B,2020-01-02,2020-01-14
NA,2020-01-03,
GONE,2019-05-01,2020-01-03
OLD,2001-01-02,2002-01-02
"""


@pytest.mark.parametrize(
    "content",
    [
        "Members\n\n" + SPELLS.replace(",", ";").upper() + "\nSource: our records\n",
        SPELLS.replace(",\n", "\n").encode("utf-16"),
        SPELLS.replace(",\n", ",present\n"),
        SPELLS.partition("\n")[2],
        "To,Symbol,From\n14/1/2020,BRK.B,2/1/2020\n,NA,3/1/2020\n3/1/2020,GONE,1/5/2019\n"
        "2/1/2002,OLD,2/1/2001\n",
    ],
    ids=["titled", "typed", "present", "no header", "day first"],
)
def test_membership_in_any_form(content, save):
    expected = read_membership(save(SPELLS))
    assert expected.iloc[0].astype(str).tolist() == [
        "BRK.B",
        "2020-01-02 00:00:00",
        "2020-01-14 00:00:00",
    ]
    assert_frame_equal(read_membership(save(content)), expected)
    assert_frame_equal(read_membership(expected), expected)
    assert_frame_equal(read_membership(expected.set_index("ticker")), expected)


def test_a_spell_includes_its_start_and_not_its_end(save):
    dates = pd.to_datetime(["2020-01-02", "2020-01-03", "2020-01-13", "2020-01-14"])
    spells = read_membership(save(SPELLS + "700,,2020-01-03\n700,2020-01-14,9999-12-31\n"))
    mask, unpriced = membership_mask(spells, dates, ["0700", "AAA", "BRK_B", "NA"])
    assert mask.T.astype(int).tolist() == [[1, 0, 0, 1], [0, 0, 0, 0], [1, 1, 1, 0], [0, 1, 1, 1]]
    assert unpriced == ["GONE"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SPELLS + "X,2020-01-05,2020-01-04\n", r"row 6 \(X\): the spell ends before"),
        (SPELLS + "X,soon,\n", "column start_date: 'soon' is not a date"),
        (SPELLS + "X,2020-0", "cut short|not a date"),
        (SPELLS + "X,2020-01-02,2020-01-1", "cut short|ends before"),
        ("ticker,start,end\nX,01/02/2020,\n", "--date-order"),
        ("ticker,start,end\n", "no spells"),
        ("ticker,weight\nX,1\n", "ticker, start and end. Found: ticker, weight"),
    ],
)
def test_faulty_membership(content, message, save):
    with pytest.raises(DataError, match=message):
        read_membership(save(content))


def test_sectors(save):
    expected = {"BRK-B": "Financials", "NA": "Financials"}
    text = "Symbol,Security,GICS Sector\nBRK.B,B,Financials\nNA,N,financials.\nAAA,A,\nZ,Z,Energy\n"
    given = {"BRK_B": "Financials", "NA": "Financials", "Z": "Energy", "AAA": None}
    for source in (save(text), given, pd.Series(given), pd.Series(given).to_frame("sector")):
        assert read_sectors(source, TICKERS)["sector"] == expected
    with pytest.raises(DataError, match="NA has both Financials and Energy"):
        read_sectors(save(text + "NA,N,Energy\n"), TICKERS)


def test_delisting_returns(save):
    expected = {"0700": -1.0, "BRK-B": -0.3}
    text = "Ticker;Delisting return\n700;-1\nBRK.B;-30,0%\nOTHER;0,1\n"
    for source in (save(text), {700: -1, "brk.b": -0.3}, pd.Series(expected)):
        assert read_delisting_returns(source, TICKERS) == pytest.approx(expected)
    assert read_delisting_returns({}, TICKERS) == {}
    with pytest.raises(DataError, match="no prices for OTHER"):
        read_delisting_returns({"AAA": 0, "OTHER": 0.1}, TICKERS)
    with pytest.raises(DataError, match=r"AAA.*cannot be -30.*at least -1"):
        read_delisting_returns({"AAA": -30}, TICKERS)


def test_holdings(save):
    text = (
        "Positions as of 01/31/2024\n\nAccount,Symbol,Quantity,Price\n"
        '1,AAA,"1,200",3\n1,BRK/B,1.5,4\n2,AAA,300,3\n2,SOLD,0,1\n,Cash,$250.75,\n,Total,1752.25,\n'
    )
    assert shares_and_cash(save(text), TICKERS) == ({"AAA": 1500, "BRK-B": 1.5}, 250.75)
    assert shares_and_cash(save("NA 10\n0700 5"), TICKERS) == ({"0700": 5, "NA": 10}, None)
    assert shares_and_cash(save("ticker,shares\n"), TICKERS) == ({}, None)
    assert shares_and_cash({"CASH": 5}, TICKERS) == ({}, 5)
    assert shares_and_cash({"CASH": 5}, ["CASH"]) == ({"CASH": 5}, None)
    for source, message in [
        ({"YYY": 1, "ZZZ": 1}, "no prices for YYY, ZZZ"),
        ({"AAA": "many"}, "'many' is not a number"),
        (save("ticker,weight\nAAA,0.5\n"), "ticker and shares. Found: ticker, weight"),
    ]:
        with pytest.raises(DataError, match=message):
            shares_and_cash(source, TICKERS)


def test_the_market_is_one_named_series(bars, clean, save):
    assert_series_equal(read_market(save(bars.to_csv(), "SPX.csv")), bars["Close"].rename("SPX"))
    assert read_market(clean["BBB"].rename(None)).name == "market"
    assert_series_equal(read_market(clean[["AAA"]]), clean["AAA"].dropna())
    with pytest.raises(DataError, match="one series, and this has AAA, BBB, CCC"):
        read_market(clean)


@pytest.mark.parametrize(
    "text",
    [
        "DATE,DGS3MO\n2014-01-02,0.07\n2014-01-03,.\n2014-01-06,0.05\n",
        "observation_date,ANY\n2014-01-02,0.07\n2014-01-03,\n2014-01-06,0.05\n",
        "date;rate\n2014-01-06;0,05%\n2014-01-02;0,07%\n",
        "date,Rate (%)\n2014-01-02,0.07\n2014-01-06,0.05\n",
        "date,fraction\n2014-01-02,0.0007\n2014-01-06,0.0005\n",
    ],
)
def test_cash_rates_become_yearly_fractions(text, save):
    rates = read_cash_rate(save(text))
    assert list(rates.index.astype(str)) == ["2014-01-02", "2014-01-06"]
    np.testing.assert_allclose(rates, [0.0007, 0.0005], rtol=1e-3)
    assert_series_equal(read_cash_rate(rates), rates)


def test_percent_is_never_taken_for_fractions(clean, save):
    rates = pd.Series(0.04, clean.index)
    assert (read_cash_rate(rates) == 0.04).all()
    assert (read_cash_rate((10 * rates).rename("fraction")) == 0.4).all()
    for source in (100 * rates, rates.rename("DGS3MO"), rates.rename("RF")):
        with pytest.raises(DataError, match="look like percent"):
            read_cash_rate(source)
    with pytest.raises(DataError, match="percent or fractions"):
        read_cash_rate(save(rates.rename("rate").to_csv()))
    with pytest.raises(DataError, match="one column of rates"):
        read_cash_rate(save(clean.to_csv()))


def test_a_row_of_data_is_never_taken_for_a_header(save):
    text = ",Sector,\nticker,sector,\nDATE,Media,\nAAA,Banks,\n"
    assert read_sectors(save(text), ["AAA", "DATE"])["sector"] == {"AAA": "Banks", "DATE": "Media"}
    text = "Row,Class,Symbol,Shares\nPosition,Stock,AAA,5\nPosition,Stock,NA,6\n"
    assert shares_and_cash(save(text), TICKERS) == ({"AAA": 5, "NA": 6}, None)


def test_sectors_that_say_nothing_are_refused(save):
    with pytest.raises(DataError, match=r"prices.csv, column Sector: it is empty"):
        read_sectors(save("Ticker,Sector,Weight\nAAA,-,1\nNA,-,2\n"), TICKERS)
    with pytest.raises(DataError, match="no prices for X, Y"):
        read_sectors({"X": "Energy", "Y": "Banks"}, TICKERS)


@pytest.mark.parametrize(
    ("what", "text", "value"),
    [
        ("cost_bps", "ticker,cost_bps\nAAA,0.5", 0.5),
        ("cost_bps", "Symbol,Name,Cost\nAAA,A,5", 5),
        ("cost_bps", "ticker,cost\nAAA,0.05%", 5),
        ("cost_bps", "ticker,cost\nAAA,5 bps", 5),
        ("cost_bps", "ticker;Cost (%)\nAAA;0,05", 5),
        ("min_weight", "ticker,min,max\nAAA,-0.05,0.2", -0.05),
        ("max_weight", "ticker,min,max\nAAA,-0.05,0.2", 0.2),
        ("max_weight", "ticker,Max weight %\nAAA,0.5", 0.005),
        ("max_weight", "AAA,20%", 0.2),
    ],
)
def test_a_setting_by_ticker(what, text, value, save):
    path = save(f"{text}\n{text.splitlines()[-1].replace('AAA', 'OTHER')}\n")
    assert read_by_ticker(path, what, TICKERS) == {"AAA": pytest.approx(value)}


def test_a_faulty_setting_by_ticker(save):
    tickers = ["AAPL", "KO", "MSFT"]
    assert read_by_ticker({"ko": 0.1, "XOM": 0.2}, "max_weight", tickers) == {"KO": 0.1}
    for source, what, message in [
        ({"KO": 0.1, "APPL": 0.2}, "max_weight", "Did you mean AAPL"),
        ({"XOM": 0.1}, "max_weight", "no prices for XOM"),
        (pd.Series({"KO": 5}), "max_weight", "cannot be 5"),
        ({"KO": -1}, "cost_bps", "cannot be -1"),
        (save("ticker,cost\nKO,0.001\n"), "cost_bps", "may be fractions"),
    ]:
        with pytest.raises(DataError, match=message):
            read_by_ticker(source, what, tickers)
