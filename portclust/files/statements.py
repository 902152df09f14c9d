"""A list of holdings or a broker's statement, checked against its own values and totals."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from portclust.files.reader import words
from portclust.files.reader.cells import decimal_mark, is_number, read_numbers
from portclust.files.reader.dates import is_date
from portclust.files.reader.records import open_records, sections
from portclust.files.reader.table import Table, as_text, listed, matches
from portclust.files.reader.words import spaced
from portclust.settings.reading import FileOptions

_FIELDS = {
    "shares": spaced("""
        shares quantity qty units position sharesheld numberofshares holding holdings
        quantityheld currentquantity
    """)
}
_NUMBERS = {
    "price": spaced(
        "lastprice closeprice markprice marketprice currentprice shareprice price last"
    ),
    "value": spaced("marketvalue mktval currentvalue positionvalue totalvalue value"),
    "multiplier": spaced("mult multiplier"),
}
_TEXTS = {
    "side": spaced(
        "side longshort positiontype direction buysell action transactiontype position type"
    ),
    "level": spaced("datadiscriminator levelofdetail rowtype level detail"),
    "currency": spaced("currency currencyprimary ccy"),
    "date": spaced("asofdate asof reportdate date"),
}
_OF_TRADES = spaced("datetime date tradedate settlementdate exdate proceeds transactionid action")
_CURRENCY = "|".join(words.CURRENCIES).lower()
_CASH = re.compile(
    rf"({_CURRENCY})?cash({_CURRENCY}|balance|(and)?(cash)?(investments|equivalents)|andmoneymarket)?"
    "|pendingactivity"
)
_TOTAL = r"(?i)^\s*(sub|grand|account)?[ -]?totals?\b|\s(sub-?)?totals?\W*$"
_BALANCE = r"(?i)^\s*(ending cash|cash balance|cash)\W*$"


def read_statement(
    source: Any, tickers: Sequence[str], options: FileOptions
) -> tuple[Table, dict[str, float], float | None]:
    """The table, the shares of each holding with its lots added up, and any cash."""
    whole = open_records(source, "shares", options)
    parts = _positions(sections(whole, _FIELDS))
    rows = pd.concat([_rows(part, tickers) for part in parts], ignore_index=True)
    rows = _without_lots(whole, rows)
    _check_totals(whole, rows)
    stocks, money = rows[rows["kind"] == "stock"], rows[rows["kind"] == "cash"]
    if money["currency"].nunique() > 1:
        currencies = listed(list(money["currency"].unique()))
        raise whole.error(f"it has cash in {currencies}. Give one amount, in the prices' currency.")
    cash = float(money["cash"].sum()) if len(money) else _balance(whole, parts)
    return whole, stocks.groupby("name")["shares"].sum().to_dict(), cash


def _positions(parts: list[Table]) -> list[Table]:
    """The tables of positions, among those of trades and dividends."""
    titled = [part for part in parts if re.search("(?i)open positions", " ".join(part.head[0]))]
    untraded = [part for part in parts if part.find(_OF_TRADES) is None]
    if not titled and len(untraded or parts) > 1:
        raise parts[0].error("it holds several tables of tickers and shares. Keep the positions.")
    return titled or untraded or parts


def _rows(table: Table, tickers: Sequence[str]) -> pd.DataFrame:
    """Each row's line, name, kind (stock, cash or total), numbers and marks."""
    rows = pd.DataFrame({"line": table.lines})
    given = [words.ticker_text(cell) for cell in table.cells(0)]
    found = words.match(given, tickers)
    rows["name"] = [ticker or name for name, ticker in zip(given, found, strict=True)]
    rows["priced"] = np.array([ticker is not None for ticker in found], bool)
    for field, names in _TEXTS.items():
        column = table.find(names)
        rows[field] = "" if column is None else table.cells(column)
    # Only where cells are parted by commas is 1.200 surely not twelve hundred.
    mark = decimal_mark(table, [1], counts=table.separator not in ("", ","))
    table = replace(table, options=table.options.replace(decimal=mark))
    rows["shares"] = read_numbers(table, [1])[:, 0]
    for field, names in _NUMBERS.items():
        column = table.find(names)
        numbers = np.nan if column is None else read_numbers(table, [column], codes=r"[*a-z]|^\D*$")
        rows[field] = np.broadcast_to(numbers, (len(table), 1))[:, 0]
    cells = [table.row(row) for row in range(len(table))]
    rows["filled"] = [str([bool(cell) for cell in row]) for row in cells]
    repeated = rows["name"].duplicated(keep=False)
    rows["kind"] = list(map(_kind, rows.itertuples(), cells, repeated))
    rows["cash"] = rows["value"].fillna(rows["shares"])
    for row in rows.index[rows["kind"] == "cash"]:
        named = re.search(_CURRENCY, words.word(rows.at[row, "name"]))
        rows.at[row, "currency"] = named[0].upper() if named else rows.at[row, "currency"] or None

    short = rows["side"].astype(str).str.fullmatch("(?i)short|s") & (rows["kind"] == "stock")
    rows.loc[short, ["shares", "value"]] = -rows.loc[short, ["shares", "value"]].abs()
    _check_rows(table, rows)
    return rows[rows["kind"] != ""]


def _kind(row: Any, cells: list[str], repeated: bool) -> str:
    """Empty for a blank line, a remark, or a lot that stands under its stock with only a date."""
    name, spelled = row.name, [words.word(cell) for cell in cells]
    if np.isnan(row.shares) and np.isnan(row.value):
        is_holding = row.priced or words.looks_like_ticker(name) or _CASH.fullmatch(spelled[0])
        return "stock" if is_holding else ""
    if (repeated or not name) and not set(spelled).isdisjoint(words.TOTALS):
        return "total"
    if row.priced:
        return "stock"
    labels = [name] if name else cells
    is_sweep = name.endswith("**")  # how Fidelity marks the fund that holds the cash
    is_money = name in words.CURRENCIES and (np.isnan(row.price) or row.price == 1)
    if is_sweep or is_money or any(_CASH.fullmatch(words.word(label)) for label in labels):
        return "cash"
    if any(re.search(_TOTAL, label) for label in labels):
        return "total"
    return "" if is_date(name) else "stock"


def _check_rows(table: Table, rows: pd.DataFrame) -> None:
    """Refuse what is not a holding, and shares that do not give the value beside them."""
    if len(rows) and rows["kind"].iloc[-1] == "stock":
        table.check_end(max(2, (table.find(_NUMBERS["value"]) or 0) + 1))
    last_named = max(rows.index[(rows["name"] != "") & (rows["kind"] != "")], default=-1)
    rows.loc[(rows.index > last_named) & (rows["kind"] == "stock"), "kind"] = "total"
    stocks = rows[rows["kind"] == "stock"]
    worth = stocks["shares"] * stocks["price"] * stocks["multiplier"].fillna(1)
    # A price may be in pence, and a value in another currency than its stock's.
    agrees = [np.isclose(worth * unit, stocks["value"], rtol=0.05, atol=1) for unit in (1, 0.01)]
    comparable = (
        stocks["priced"] & (worth * stocks["value"]).notna() & (stocks["currency"].nunique() < 2)
    )
    dates = stocks.groupby("name")["date"].transform("nunique")
    faults = {
        "there is no ticker. Fill it in, or remove the row.": stocks["name"] == "",
        "it has no amount. Give the shares held, or the cash.": ~np.isfinite(stocks["shares"]),
        "this is a sale, so the file lists trades. Give the positions held.": (
            stocks["side"].astype(str).str.match("(?i)sell|sold")
        ),
        "it is listed on several dates. Keep one date, or if these are lots, name the column "
        "'acquired'.": dates > 1,
        "its shares times its price are not its value. Check the columns, and --decimal.": (
            comparable & ~np.any(agrees, axis=0)
        ),
    }
    for message, faulty in faults.items():
        for row in stocks.index[faulty][:1]:
            raise table.error(message, row)


def _without_lots(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Leave out the lots of a stock that also has a row for them all."""
    level = rows["level"].astype(str).str.lower()
    summed = rows["name"].isin(rows["name"][level.isin(["summary", "position"])])
    rows = rows[~(summed & level.str.contains("lot"))]
    if (rows["kind"] == "total").any():
        return rows  # The totals will show a stock that is counted twice.
    for name, lots in rows[rows["kind"] == "stock"].groupby("name"):
        for _, row in lots.iloc[[0, -1]].iterrows():
            stands_out = (lots["filled"] == row["filled"]).sum() == 1 < len(lots)
            if stands_out and row["shares"] and np.isclose(2 * row["shares"], lots["shares"].sum()):
                raise table.error(
                    f"row {row['line']} may be the sum of the other rows of {name}. Keep either "
                    "that row or the lots."
                )
    return rows


def _check_totals(table: Table, rows: pd.DataFrame) -> None:
    """A total is of the rows above it since another total, of those below it, or of a stock's."""
    totals = rows["kind"] == "total"
    if rows["currency"].replace("", None).nunique() > 1:
        return
    for column in ("value", "shares"):
        amounts = rows[column].fillna(rows["cash"]) if column == "value" else rows[column]
        amounts = amounts.where(~totals, 0).fillna(0)
        for at, total in rows[totals & rows[column].notna()].iterrows():
            edges = [-1, *rows.index[totals], np.inf]
            runs = [(rows.index > min(at, e)) & (rows.index < max(at, e)) for e in edges if e != at]
            named = rows["name"].map(lambda name, label=total["name"]: name in label.split())
            sums = [
                amounts[run & counted].sum()
                for run in [*runs, named]
                for counted in (True, rows["kind"] != "cash")
            ]
            if not np.isclose(
                sums, total[column], rtol=1e-4, atol=len(rows) / 2 * (column == "value")
            ).any():
                raise table.error(
                    f"row {total['line']} states a total of {total[column]:,.10g}, but the rows "
                    f"above it add up to {sums[0]:,.10g}. Look for a row that is missing, or "
                    "counted twice."
                )


def _balance(table: Table, positions: list[Table]) -> float | None:
    """The cash that a statement gives apart from its positions."""
    outside = ~np.isin(table.lines, np.concatenate([part.lines for part in positions]))
    labelled = np.any([matches(as_text(column), _BALANCE) for column in table.columns], axis=0)
    for row in map(int, np.flatnonzero(outside & labelled)):
        cells = table.row(row)
        amounts = [column for column, cell in enumerate(cells) if is_number(cell)]
        if len(amounts) == 1 or (amounts and words.find(cells, ["endingcash"]) is not None):
            line = table.keep(slice(row, row + 1))
            return float(read_numbers(line, amounts[:1])[0, 0])
    return None
