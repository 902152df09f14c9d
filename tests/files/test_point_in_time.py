"""Vendors' conventions of time and units, each of which once gave a wrong figure in silence."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.files.factors import read_factors
from portclust.files.membership import membership_mask, read_membership
from portclust.files.series import read_cash_rate
from portclust.files.tables import read_table
from portclust.files.volume import read_traded_value

FUNDAMENTALS = """tic,datadate,{published},eps
A,2023-06-30,2023-11-15,1
A,2023-09-30,2023-10-25,2
A,2023-12-31,2024-02-20,3
B,2023-06-30,2023-12-01,4
B,2023-09-30,2023-12-01,5
B,2023-12-31,,6
C,2023-12-31,2023-12-15,7
"""
KNOWN = {
    ("2023-10-25", "A"): 2,
    ("2023-12-01", "B"): 5,
    ("2023-12-31", "C"): 7,
    ("2024-02-20", "A"): 3,
}


def cells(table):
    return {(f"{day:%Y-%m-%d}", t): value for (day, t), value in table.stack().dropna().items()}


@pytest.mark.parametrize("published", ["rdq", "filingDate", "Publish Date"])
def test_a_figure_is_known_from_its_publication(published, save):
    text = FUNDAMENTALS.format(published=published)
    frame = pd.read_csv(save(text), parse_dates=["datadate", published])
    for source in (frame, pd.read_csv(save(text.replace("-", ""))), save(text.replace("-", ""))):
        table = read_table(source, ["A", "B", "C"])
        assert cells(table) == KNOWN and table.attrs["notes"][0].endswith("left out: 1.")


def test_a_later_date_of_unknown_meaning_must_be_named(save):
    file, tickers = save(FUNDAMENTALS.format(published="Bekendmaking")), ["A", "B", "C"]
    with pytest.raises(pc.DataError, match=r"Bekendmaking.*published=COLUMN"):
        read_table(file, tickers)
    assert cells(read_table(f"{file}:date=datadate,published=Bekendmaking", tickers)) == KNOWN
    assert len(cells(read_table(f"{file}:date=datadate", tickers))) == 7
    with pytest.raises(pc.SettingsError, match="Did you mean 'published'"):
        read_table(f"{file}:date=datadate,publised=Bekendmaking", tickers)


@pytest.mark.parametrize(
    ("code", "paid", "delisted", "complete"),
    [
        (574, 320, "", False),
        (574, 415, "", True),
        (231, 321, "", True),
        (574, 321, 320, True),
        (231, 320, 320, False),
    ],
)
def test_a_partial_month_is_no_delisting_return(code, paid, delisted, complete, save):
    head, last = ("DLSTDT", f"20080{delisted}") if delisted else ("SHRCD", "11")
    prices = pc.read_prices(
        save(
            f"PERMNO,date,DLSTCD,DLPDT,DLRET,PRC,RET,{head}\n1,20080131,,,,10,0,\n"
            f"1,20080229,,,,10,0,\n1,20080331,{code},20080{paid},-0.02,,,{last}\n"
        )
    )
    assert prices["1"].tolist() == pytest.approx([100, 100, 98])
    assert prices.attrs["portclust"]["vendor_delistings"] == (["1"] if complete else [])


@pytest.mark.parametrize(("end", "days"), [("MbrEndDt", 2), ("thru", 2), ("end", 1)])
def test_a_vendors_last_day_of_membership_counts(end, days, save):
    spells = read_membership(save(f"permno,start,{end}\n1,2024-01-02,2024-01-03\n"))
    assert membership_mask(spells, pd.bdate_range("2024-01-01", periods=5), ["1"])[0].sum() == days


def test_compustat_quotes_are_per_share_and_in_one_currency(save):
    text = (
        "gvkey,iid,datadate,curcdd,qunit,prccd,cshtrd\n"
        "1,01,19981230,BRL,1000,50000,10\n1,01,19990104,BRL,1,51,10\n"
        "2,01,19981230,FRF,1,65.5957,10\n2,01,19990104,EUR,1,11,10\n"
    )
    prices = pc.read_prices(save(text))
    assert np.allclose(prices, [[50, 10], [51, 11]])
    assert pc.read_prices(prices).attrs["portclust"]["currencies"] == {"1": "BRL", "2": "EUR"}
    assert np.allclose(read_traded_value(save(text), ["1", "2"]), 10 * prices)
    with pytest.raises(pc.DataError, match="2 is quoted in both USD and EUR"):
        pc.read_prices(save(text.replace("FRF", "USD")))


def test_sharadars_dividends_are_reinvested_or_missed_aloud(save):
    rows = {"close": [100, 98, 99], "dividends": [0, 2, 0], "closeunadj": [200, 196, 99]}
    table = pd.DataFrame({"ticker": "A", "date": pd.bdate_range("2024", periods=3), **rows})
    assert pc.read_prices(table)["A"].tolist() == pytest.approx([98, 98, 99])
    notes = pc.read_prices(table.drop(columns="dividends")).attrs["portclust"]["notes"]
    assert "leaves out dividends" in notes[-1]


def test_an_index_of_interest_gives_its_rate(save):
    days = pd.bdate_range("2023", periods=80, name="observation_date")
    levels = pd.Series(1.05 * 1.04 ** ((days - days[0]).days / 365.25), days).round(8)
    rates = read_cash_rate(save(levels.rename("SOFRINDEX").to_csv()))
    assert rates.index[0] == days[1] and np.allclose(rates, 0.04, atol=1e-5)
    with pytest.raises(pc.DataError, match="looks like an index"):
        read_cash_rate(save(levels.rename("IUDZOS2").to_csv()))


def test_a_factor_keeps_its_return_on_another_files_holiday():
    days = pd.bdate_range("2024", periods=4)
    ours = pd.DataFrame({"MKT": [0.01, 0.02, -0.01, 0.01], "RF": 0.001}, days)
    theirs = pd.DataFrame({"MOM": [0.01, -0.02, 0.01]}, days.delete(1))
    joined = read_factors([ours, theirs], risk_free=True)
    assert joined.iloc[1].to_dict() == pytest.approx({"MKT": 0.0098, "RF": 0.002001, "MOM": -0.02})
    assert list(read_factors([ours, theirs])) == ["MKT", "MOM"]


def test_the_first_of_several_short_blocks_is_read(save):
    def block(title, dates):
        return f"\n  {title}\n,Lo,Hi\n" + "".join(f"{d}, 1.5, -2.5\n" for d in dates)

    months = range(202101, 202109)
    text = "Returns.\n" + block("Monthly", months) + block("Annual", [2021]) + block("Size", months)
    assert pc.read_prices(save(text), returns="percent").shape == (8, 2)


def test_a_header_row_of_dates_does_not_turn_the_table(save):
    updated = ",".join(f"2024-03-{day}" for day in range(20, 27))
    rows = "".join(f"2024-03-1{day},{'1.5,' * 6}2.5\n" for day in range(3))
    prices = pc.read_prices(save(f"Updated,{updated}\nSeries,A,B,C,D,E,F,G\n{rows}"))
    assert list(prices) == list("ABCDEFG") and len(prices) == 3
