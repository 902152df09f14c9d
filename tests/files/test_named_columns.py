"""Any side file can have its columns named, and its own options, after its name."""

from argparse import ArgumentParser

import pandas as pd
import pytest

import portclust as pc
from portclust.cli import arguments
from portclust.files.factors import read_factors
from portclust.files.flows import read_flows
from portclust.files.holdings import read_holdings
from portclust.files.lookups import read_by_ticker, read_sectors
from portclust.files.membership import read_membership
from portclust.files.series import read_cash_rate, read_market
from portclust.files.side_files import read_beside
from portclust.files.tables import read_table
from portclust.files.volume import read_traded_value
from portclust.settings.files import toml_text

TICKERS = ["1111", "222A"]
FACTS = """Overzicht

Naam,Kenmerk,Branche,Kosten (bp),Kosten (%),Aantal,Sinds,Tot,Sector
Een,1111,Bouw,5,0.2,10,2020-01-02,2021-01-04,x
Twee,222A,Mijn,7,0.3,20,2020-03-02,2022-01-03,y
"""
DATED = """日付,銘柄名,コード,ウエイト,株数,終値
20240131,甲社,1111,0.50%,100,2
20240131,乙社,222A,0.25%,300,4
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="side.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def test_tables_by_ticker(write):
    file = f"{write(FACTS)}:ticker=Kenmerk"
    assert read_sectors(f"{file},sector=Branche", TICKERS)["sector"] == {
        "1111": "Bouw",
        "222A": "Mijn",
    }
    assert read_holdings(f"{file}, shares = aantal", TICKERS).shares == {"1111": 10, "222A": 20}
    for heading, costs in {"Kosten (bp)": [5, 7], "Kosten (%)": [20, 30]}.items():
        found = read_by_ticker(f"{file},value={heading}", "cost_bps", TICKERS)
        assert list(found.values()) == pytest.approx(costs)
    spells = read_membership(f"{file},start=Sinds,end=Tot")
    assert spells["end"].tolist() == [pd.Timestamp("2021-01-04"), pd.Timestamp("2022-01-03")]


def test_tables_by_date(write):
    file = f"{write(DATED)}:date=日付,ticker=コード"
    assert read_table(f"{file},value=ウエイト", TICKERS).iloc[0].tolist() == [0.005, 0.0025]
    for named, traded in {"volume=株数,close=終値": [200, 1200], "value=株数": [100, 300]}.items():
        assert read_traded_value(f"{file},{named}", TICKERS).iloc[0].tolist() == traded


def test_series_take_their_own_options(write):
    file = write("Dag,Stand,DGS3MO\n01/02/2024,100,5\n02/02/2024,101,5\n")
    market = read_market(f"{file}:price=Stand,date-order=dmy")
    assert market.to_dict() == {pd.Timestamp("2024-02-01"): 100, pd.Timestamp("2024-02-02"): 101}
    assert read_market(f"{file}:Stand:date_order=dmy").tolist() == [100, 101]
    rates = read_cash_rate(f"{file}:value=DGS3MO,date_order=dmy")
    assert rates.iloc[0] == pytest.approx((1 + 0.05 * 91 / 365) ** (365.25 / 91) - 1)
    factor = write("Dag,MOM\n2024-02-01,0.01\n2024-02-02,-0.02\n", "factor.csv")
    assert read_factors([f"{factor}:returns=percent"])["MOM"].tolist() == [0.0001, -0.0002]


@pytest.mark.parametrize(
    ("text", "options", "read", "remedy"),
    [
        (FACTS, "", read_sectors, "'side.csv:ticker=COLUMN,sector=COLUMN'"),
        (
            FACTS.replace("Aantal", "Stuks"),
            ":ticker=Kenmerk",
            read_holdings,
            "'side.csv:ticker=Kenmerk,shares=COLUMN'",
        ),
        (FACTS, ":ticker=Kenmerk,shares=Stuks", read_holdings, "no column is headed 'Stuks'.*Naam"),
        (FACTS, ":ticker=Naam,sector=Naam", read_sectors, "named twice"),
        (DATED, "", read_table, "ticker=COLUMN"),
        ("date,1111\n01/02/2024,1\n", "", read_table, "'side.csv:date_order=...'"),
    ],
)
def test_a_refusal_tells_how(write, text, options, read, remedy):
    with pytest.raises(pc.DataError, match=remedy):
        read_beside({}, read, f"{write(text)}{options}", TICKERS)


def test_flags_and_strategy_files_say_it_alike(write):
    file, named = write(FACTS), ":ticker=Symbool/ISIN,value=Kosten, netto"
    parser = ArgumentParser()
    arguments.add_strategy(parser)
    flags = ["--cost-bps", f"{file}{named}", "--data", f"a={file},b={file}{named}"]
    _, account = arguments.strategy_of(parser.parse_args([*flags, "--data", f"c={file}"]))
    assert account.cost_bps.options == (("ticker", "Symbool/ISIN"), ("value", "Kosten, netto"))
    assert account.data == {"a": file, "b": account.cost_bps, "c": file}
    assert pc.Account.from_toml(write(toml_text({}, account.given()), "a.toml")) == account
    beside = write(f'[account]\ncost_bps = "side.csv{named}"', "b.toml")
    assert pc.Account.from_toml(beside).cost_bps == account.cost_bps


def test_flows_take_the_role_value_and_spells_of_unknown_headings_are_told_their_roles(write):
    file = write("Tag,Betrag,Saldo\n2021-05-03,9,9\n2021-06-01,-4,5\n")
    assert read_flows(f"{file}:value=Betrag").tolist() == [9, -4]
    file = write("ticker,Von,Bis\nAA,2010-01-04,2021-06-15\nBB,2011-01-04,\nCC,2012-01-04,\n")
    with pytest.raises(pc.DataError, match="start=COLUMN,end=COLUMN"):
        read_membership(file)
