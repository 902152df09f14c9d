"""Brokers' exports give the shares that are held, or a refusal."""

import numpy as np
import pandas as pd
import pytest

from portclust.errors import DataError
from portclust.files.holdings import read_holdings
from portclust.files.symbols import Securities
from tests.statements import shares_and_cash

TICKERS = ["AAA", "BBB", "TTE"]
HELD = {"AAA": 30, "BBB": 1200}

SECTIONS = """Statement,Header,Field Name,Field Value
Cash Report,Header,Currency Summary,Currency,Total,Securities,Futures
Cash Report,Data,Starting Cash,Base Currency Summary,9,9,0
Cash Report,Data,Ending Cash,Base Currency Summary,-250.5,-250.5,0
Trades,Header,DataDiscriminator,Symbol,Date/Time,Quantity,Proceeds
{trades}Open Positions,Header,DataDiscriminator,Currency,Symbol,Quantity,Mult,Close Price,Value
Open Positions,Data,Summary,USD,AAA,30,1,10,300
Open Positions,Data,Lot,USD,AAA,10,,10,100
Open Positions,Data,Lot,USD,AAA,20,,10,200
Open Positions,Data,Summary,USD,BBB,1200,1,2.5,3000
Open Positions,Data,Lot,USD,BBB,1200,,2.5,3000
Open Positions,Total,,USD,,,,,3300
Codes,Header,Code,Meaning,More,And more
Codes,Data,A,Assignment,BBB,7
""".format(trades='Trades,Data,Order,AAA,"2024-03-28, 10:00:00",1,-10\n' * 70)

ACCOUNTS = """"Positions for all accounts as of 04:15 PM ET"

"Joint 1"
"Symbol","Description","Qty (Quantity)","Price","Mkt Val (Market Value)"
"AAA","A CORP","10","$10.00","$100.00"
"Cash & Cash Investments","--","--","--","-$300.50"
"Account Total","--","--","--","-$200.50"

"Joint 2"
"Symbol","Description","Qty (Quantity)","Price","Mkt Val (Market Value)"
"AAA","A CORP","20","$10.00","$200.00"
"BBB","B TOTAL MARKET","1,200","$2.50","$3,000.00"
"Cash & Cash Investments","--","--","--","$50.00"
"Account Total","--","--","--","$3,250.00"
"""

EXPORTS = {
    "sections": SECTIONS,
    "accounts": ACCOUNTS,
    "a sweep fund": "Account,Symbol,Qty,Last Price,Current Value,Type\nX,CORE**,,,$49.50,Cash\n"
    "X,AAA,30,$10.00,$300.00,Cash\nX,BBB,1200,$2.50,$3000.00,Margin\n"
    'X,Pending Activity,,,-$300.00,\n\n"Date downloaded Oct-01-2024"\n',
    "trades below": "Symbol,Shares,Share Price,Total Value\nAAA,30,10,300\nBBB,1200,2.5,3000\n"
    "USD,-250.5,1,-250.5\n\nTrade Date,Transaction Type,Symbol,Shares\n2024-01-02,Sell,AAA,5\n",
    "subtotals": "Symbol,Lot,Shares\nAAA,a,10\nAAA,b,20\nAAA,Subtotal,30\nBBB,a,1200\n"
    "BBB Total,,1200\nCASH,,(250.50)\n",
    "total on top": "Symbol,Shares,Value\nTotal,,3049.5\nAAA,30,300\nBBB,1200,3000\nCash,,-250.5\n",
    "lots under their dates": "Cash balance,-250.5\n\nSymbol,Qty,Value\nAAA,30,300\n"
    " 01/15/2020,10,100\n 02/17/2021,20,200\nBBB,1200,3000\n,,3300\n",
    "cash without a symbol": "Name;Symbol;Quantity;Price;Value\nCash;;;;-250,50\n"
    "A;AAA;30;1.000,00;300,00\nB;BBB;1.200;250,00;3.000,00\n",
    "cash as a column": "Account,Currency,Starting Cash,Ending Cash\nU1,BASE_SUMMARY,1,-2600\n,,,\n"
    "U1,USD,1,-200\nU2,USD,1,-50.5\nend\nAccount,Currency,Symbol,Quantity\nU1,USD,AAA,30\n"
    "U2,USD,BBB,1200\n",
    "cash on every row": "Symbol,Qty,Cash Balance\nAAA,30,-250.5\nBBB,1200,-250.5\n",
    "a settlement fund": "Cash balance,-1250.5\n\nName,Symbol,Shares,Share Price,Total Value\n"
    "A,AAA,30,10,300\nB,BBB,1200,2.5,3000\nFederal Money Market,FMMXX,1000,1.00,1000\n",
    "a lot without a date": "Symbol,Qty,Value\nAAA,30,300\n 01/15/2020,10,100\n,,\n"
    " Various,15,150\n --,5,50\n"
    "BBB,1200,3000\nCash & Sweep Vehicle,,-250.5\nFutures Cash,--,$0.00\n",
    "a loan apart": "Cash Balance,Margin Balance\n10,-260.5\n\nSymbol,Qty\nAAA,30\nBBB,1200\n",
    "a sum in the base currency": "Symbol,Currency,Qty,Value\nCash (base currency),JPY,,-37000\n"
    "Cash,USD,,-250.5\nAAA,USD,30,300\nBBB,USD,1200,3000\nTotal Cash (in JPY),,,-37000\n",
    "balances below": "Equity Symbol,Quantity,Market Value\nAAA,30,300\nBBB,1200,3000\n\n"
    "Currency,Cash,Market Value\nUSD,-250.5,3300\n",
    "cash under another heading": "Symbol,Qty,Price,Change,Value\nAAA,30,$10,$1,$300\n"
    "BBB,1200,$2.50,$1,$3000\nSettled Cash,,,,$49.50\nPending Activity,,,-$300.00,\n",
    "a bank's sweep": "Available Cash,-1250.5\n\nSymbol,Name,Qty,Mark\nAAA,A,30,10\n"
    "BBB,B,1200,2.5\nMSBNK,A BANK NA,1000,1.00\n",
    "in German": "Produkt;Symbol/ISIN;Anzahl;Schlusskurs;Wert;;Wert in EUR\n"
    "CASH & CASH FUND & FTX CASH (EUR);;;;EUR;-250,50;-250,50\nA;AAA;30;10,00;EUR;300,00;300,00\n"
    "B;BBB;1200;2,50;EUR;3000,00;3000,00\n",
}


@pytest.mark.parametrize("form", EXPORTS)
def test_an_export(form, save):
    assert shares_and_cash(save(EXPORTS[form]), TICKERS) == (HELD, -250.5)


def test_a_statement_saved_again_by_a_spreadsheet(save, tmp_path):
    frame = pd.read_csv(save(SECTIONS), header=None, names=range(9), dtype=str)
    frame.to_excel(tmp_path / "statement.xlsx", header=False, index=False)
    for source in (tmp_path / "statement.xlsx", save(frame.to_csv(header=False, index=False))):
        assert shares_and_cash(source, TICKERS) == (HELD, -250.5)


@pytest.mark.parametrize(
    "text",
    [
        "ticker,shares\nAAA,-30\nBBB,5\n",
        "ticker,shares\nAAA,(30)\nBBB,5\n",
        "ticker,shares\nAAA,30-\nBBB**,5\n",
        "ticker,side,shares,price,value,term\nAAA,Short,30,2,60,Long\nBBB,Long,5,1,5,Short\n",
        "Symbol,Quantity,Type\nAAA,-30,Short\nBBB,5,Margin\n",
        "Symbol,Position,Quantity\nAAA,SHORT,30\nBBB,LONG,5\n",
    ],
)
def test_shorts(text, save):
    assert shares_and_cash(save(text), TICKERS) == ({"AAA": -30, "BBB": 5}, None)


def test_what_has_no_prices_keeps_its_name(save):
    text = "Symbol,Name,Qty,Price,Value\nTTE,Total,5,2,10\nAAA 18DEC26 60 C,Call,-2,6.4,-1280\n"
    assert shares_and_cash(save(text), TICKERS) == ({"AAA 18DEC26 60 C": -2, "TTE": 5}, None)
    assert shares_and_cash({"gone": 3, "cash": -1}, TICKERS) == ({"gone": 3}, -1)


def test_numbers_in_memory_leave_no_doubt():
    held = {"AAA": 100, "BBB": 12.346}
    for source in (held, pd.Series(held)):
        assert shares_and_cash(source, TICKERS) == (held, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SECTIONS.replace("Lot", "Part"), "states a total of 3,300, but .* 6,600"),
        ("Symbol,Qty,Price\nAAA,10,50\nAAA,1000,8\n", "row 3 .* at another price"),
        ("Symbol,Qty,Value\nAAA,10,500\nLiquide,,900\nBBB,1,5\n", "If it is cash, name it CASH"),
        (ACCOUNTS.replace("$3,250", "$4,250"), "row 14 states a total of 4,250"),
        ("ticker,shares\nAAA,10\nBBB,20\nTotal,70\n", "total of 70"),
        ("ticker,shares,price,value\nAAA,10,2.5,250\n", r"row 2 \(AAA\): its shares times"),
        ("ticker,shares,bought\nAAA,30,\nAAA,10,2020\nAAA,20,2021\n", "row 2 may be the sum"),
        ("date,ticker,shares\n2020-01-31,AAA,5\n2020-02-28,AAA,6\n", "several dates"),
        ("ticker,side,shares\nAAA,Buy,5\nAAA,Sell,3\n", "lists trades"),
        ("ticker,shares,value\nAAA,5,9\nMargin balance,,6\n", "may be a loan"),
        ("ticker;shares\nAAA;1.200\nBBB;50\n", "--decimal"),
        ("ticker,shares\nAAA,\nBBB,50\n", "no amount"),
        ("ticker,shares\n,5\nBBB,50\n", "no ticker"),
        ("ticker,shares\nAAA,5\n,50\n", "total of 50"),
        ("ticker,shares\nAAA,5\nqty,symbol\n5,BBB\n", "several tables"),
        ("ticker,shares,price,value\nAAA,10,2.5,25\nBBB,12", "cut short"),
    ],
    ids=range(16),
)
def test_what_does_not_add_up_is_refused(text, message, save):
    with pytest.raises(DataError, match=message):
        read_holdings(save(text), TICKERS)


@pytest.mark.parametrize("seed", range(20))
def test_random_lots_with_their_totals(seed, save):
    random = np.random.default_rng(seed)
    lots = pd.DataFrame({"Symbol": random.choice(TICKERS, 8), "Qty": random.integers(1, 3000, 8)})
    lots = lots.assign(Price=12.25, Value=lots["Qty"] * 12.25)
    total = pd.DataFrame({"Symbol": ["Total"], "Value": lots["Value"].sum()})
    marks = {"sep": ";", "decimal": ","} if seed % 2 else {}
    path = save(pd.concat([lots, total]).to_csv(index=False, **marks))
    assert shares_and_cash(path, TICKERS) == (lots.groupby("Symbol")["Qty"].sum().to_dict(), None)
    with pytest.raises(DataError, match="states a total"):
        read_holdings(save(pd.concat([lots[1:], total]).to_csv(index=False, **marks)), TICKERS)


KNOWN = Securities(["AAA", "BRK-B", "RY", "RY.TO", "7203.T"], np.array([10, 400, 95, 130, 2500.0]))


@pytest.mark.parametrize(
    ("rows", "positions", "others"),
    [
        ("BRKB,1,400,\n7203,2,2500,", {"BRK-B": 1, "7203.T": 2}, {}),
        ("BRKB,1,,\nAAA,2,,", {"AAA": 2}, {"BRKB": "BRK-B"}),
        ("RY,1,130,", {"RY.TO": 1}, {}),
        ("RY US Equity,1,95,", {"RY": 1}, {}),
        ("AAA,1,10,USD\nAAA,900,10.2,CAD\nRY,3,95,USD", None, None),
        ("AAA,1,10,USD\nAAA,900,8,CAD", {"AAA": 1}, {"AAA:CAD": "AAA"}),
        ("AAA,900,8,CAD\nBRK.B,1,400,USD", {"BRK-B": 1}, {"AAA:CAD": "AAA"}),
        ("AAA,1,10,\nAAA-PR,5,10,\nBRK.A,1,400,", {"AAA": 1}, {"AAA-PR": "AAA", "BRK.A": ""}),
    ],
)
def test_a_symbol_is_a_ticker_only_if_its_price_and_currency_allow(rows, positions, others, save):
    path = save(f"Symbol,Quantity,Price,Currency\n{rows}\n")
    if positions is None:
        with pytest.raises(DataError, match="AAA is held in CAD, USD"):
            read_holdings(path, KNOWN)
    else:
        statement = read_holdings(path, KNOWN)
        assert statement.positions["shares"].to_dict() == positions
        assert statement.others["resembles"].to_dict() == others


def test_the_listings_tell_one_symbol_on_two_exchanges_apart(save):
    known = Securities(["RY", "RY.TO", "7203.T"], None, ["USD", "CAD", "JPY"], ["RY", "RY", "TYT"])
    text = "Symbol,Quantity,Currency\nRY,1,CAD\nRY,2,USD\nTYT,3,JPY\nCASH,5,JPY\nUSD,6,\n"
    statement = read_holdings(save(text), known)
    assert statement.shares == {"RY.TO": 1, "RY": 2, "7203.T": 3}
    assert statement.cash == {"JPY": 5, "USD": 6}


def test_a_summary_of_the_cash_is_in_the_base_currency(save):
    unnamed = SECTIONS.replace("Codes,Header", "Open Positions,Total,,SEK,,,,,34000\nCodes,Header")
    assert read_holdings(save(unnamed), TICKERS).cash == {"SEK": -250.5}
    text = SECTIONS.replace("Cash Report,Header", "Account,Data,Base Currency,JPY\nCash,Header")
    assert read_holdings(save(text), TICKERS).cash == {"JPY": -250.5}
    text = text.replace("Trades,Header", "Cash,Data,Ending Cash,USD,-2,-2,0\nTrades,Header")
    assert read_holdings(save(text), TICKERS).cash == {"USD": -2}


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ('"Positions as of 04:15 PM ET, 2024/03/28"\n\nSymbol,Qty\nAAA,1\n', "2024-03-28"),
        ('Period,"March 1, 2024 - March 28, 2024"\nSymbol,Qty\nAAA,1\n', "2024-03-28"),
        ('Symbol,Qty\nAAA,1\n\n"Date downloaded Oct-01-2024"\n', "2024-10-01"),
        ("Symbol,Qty,ReportDate\nAAA,1,20240328\n", "2024-03-28"),
        ("Symbol,Qty,Acquired\nAAA,1,2020-03-28\n", "None"),
    ],
)
def test_the_date_of_a_statement(text, date, save):
    assert str(read_holdings(save(text), TICKERS).date) == date


@pytest.mark.parametrize(
    ("code", "currency"), [("GBX", "GBP"), ("GBp", "GBP"), ("ZAc", "ZAR"), ("KWF", "KWD")]
)
@pytest.mark.parametrize(
    "export",
    ["Symbol,Qty,Currency\nAAA,30,\nCASH,5000,{}\n", "Cash,5000,{}\n\nSymbol,Qty\nAAA,30\n"],
)
def test_cash_in_a_minor_unit_is_counted_in_the_whole_one(export, code, currency, tmp_path):
    (tmp_path / "h.csv").write_text(export.format(code))
    assert read_holdings(tmp_path / "h.csv", TICKERS).cash == {currency: 5 if code == "KWF" else 50}


def test_a_flex_querys_cash_report_may_follow_its_positions(save):
    text = (
        "ClientAccountID,CurrencyPrimary,Symbol,Quantity,MarkPrice\nU1,USD,AAA,30,10\n"
        "ClientAccountID,CurrencyPrimary,ToDate,StartingCash,EndingCash\nU1,USD,20240328,9,-250\n"
    )
    found = read_holdings(save(text), TICKERS)
    assert (found.shares, found.cash) == ({"AAA": 30}, {"USD": -250})


@pytest.mark.parametrize("label", ["Net cash balance", "Loan balance", "Settlement fund"])
def test_a_footer_that_may_be_cash_is_not_passed_over(label, save):
    text = f"Symbol,Name,Quantity,Value\nAAA,A,30,300\n\n{label},-250\n"
    assert read_holdings(save(text), TICKERS).unread_cash == label


def test_saxo_marks_a_short_under_l_s(save):
    text = "Symbol,L/S,Quantity\nAAA,Long,30\nBBB,Short,20\n"
    assert read_holdings(save(text), TICKERS).shares == {"AAA": 30, "BBB": -20}


def test_a_refusal_shows_the_header_and_not_the_title_above_it(save):
    text = "Client ID,AB1234\n\nSymbol,ISIN,Quantity Available\nAAA,IN1,30\n"
    with pytest.raises(DataError, match="Found: Symbol, ISIN, Quantity Available"):
        read_holdings(save(text), TICKERS)
