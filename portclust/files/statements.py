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
_SWEEP_FUND = re.compile(r"[A-Z]+\*\*")  # how Fidelity marks the fund that holds the cash
_TOTAL = re.compile(r"(?i)^\s*(sub|grand|account)?[ -]?totals?\b|\s(sub-?)?totals?\W*$")
_BALANCE = r"(?i)^\s*(ending cash|cash balance|cash)\W*$"


def read_statement(
    source: Any, tickers: Sequence[str], options: FileOptions
) -> tuple[Table, dict[str, float], float | None]:
    """The table, the shares of each holding with its lots added up, and any cash."""
    whole = open_records(source, "shares", options)
    parts = _positions(sections(whole, _FIELDS))
    rows = pd.concat([_rows(part, tickers) for part in parts], ignore_index=True)
    rows = _without_lots(whole, rows)
    if len(_currencies(rows)) < 2:
        _check_totals(whole, rows, "value", rounding=0.5)
        _check_totals(whole, rows, "shares", rounding=0.005)
    stocks, money = rows[rows["kind"] == "stock"], rows[rows["kind"] == "cash"]
    if len(currencies := _currencies(money)) > 1:
        raise whole.error(f"it has cash in {listed(currencies)}. Give it in the prices' currency.")
    cash = float(money["value"].sum()) if len(money) else _balance(whole, parts)
    if not np.isfinite(cash or 0):
        raise whole.error("its cash is not a finite amount. Correct it.")
    return whole, stocks.groupby("name")["shares"].sum().to_dict(), cash


def _positions(parts: list[Table]) -> list[Table]:
    """The tables of positions, among those of trades and dividends."""
    titled = [part for part in parts if re.search("(?i)open positions", " ".join(part.head[0]))]
    untraded = [part for part in parts if part.find(_OF_TRADES) is None]
    if not titled and len(untraded or parts) > 1:
        raise parts[0].error("it holds several tables of tickers and shares. Keep the positions.")
    return titled or untraded or parts


def _rows(table: Table, tickers: Sequence[str]) -> pd.DataFrame:
    """Each row's line, name, numbers, marks and kind: stock, cash or total."""
    given = [words.ticker_text(cell) for cell in table.cells(0)]
    found = words.match(given, tickers)
    cells = [table.row(row) for row in range(len(table))]
    rows = pd.DataFrame({"line": table.lines, **_numbers(table)})
    rows["name"] = [ticker or name for name, ticker in zip(given, found, strict=True)]
    rows["priced"] = np.array([ticker is not None for ticker in found], bool)
    rows["filled"] = [str([bool(cell) for cell in row]) for row in cells]
    for field, names in _TEXTS.items():
        column = table.find(names)
        rows[field] = pd.Series("" if column is None else table.cells(column), rows.index, str)
    repeated = rows["name"].duplicated(keep=False)
    rows["kind"] = list(map(_kind, rows.itertuples(), cells, repeated))
    last_named = max(rows.index[(rows["name"] != "") & (rows["kind"] != "")], default=-1)
    rows.loc[(rows.index > last_named) & (rows["kind"] == "stock"), "kind"] = "total"

    for row in rows.index[rows["kind"] == "cash"]:
        if named := re.search(_CURRENCY, words.word(rows.at[row, "name"])):
            rows.at[row, "currency"] = named[0].upper()
        if np.isnan(rows.at[row, "value"]):
            rows.at[row, "value"] = rows.at[row, "shares"]
    short = rows["side"].str.fullmatch("(?i)short|s") & (rows["kind"] == "stock")
    rows.loc[short, ["shares", "value"]] = -rows.loc[short, ["shares", "value"]].abs()
    _check_stocks(table, rows[rows["kind"] == "stock"])
    return rows[rows["kind"] != ""]


def _numbers(table: Table) -> dict[str, np.ndarray]:
    """The shares, and whatever the table has to check them by. There, words count as nothing."""
    # Only where cells are parted by commas is 1.200 surely not twelve hundred.
    mark = decimal_mark(table, [1], counts=table.separator not in ("", ","))
    table = replace(table, options=table.options.replace(decimal=mark))
    numbers = {"shares": read_numbers(table, [1])[:, 0]}
    for field, names in _NUMBERS.items():
        numbers[field] = np.full(len(table), np.nan)
        if (column := table.find(names)) is not None:
            numbers[field] = read_numbers(table, [column], codes=r"[*%a-z]|^\D*$")[:, 0]
    return numbers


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
    is_money = name in words.CURRENCIES or _SWEEP_FUND.fullmatch(name)
    at_par = np.isnan(row.price) or row.price == 1
    if (is_money and at_par) or any(_CASH.fullmatch(words.word(label)) for label in labels):
        return "cash"
    if any(_TOTAL.search(label) for label in labels):
        return "total"
    return "" if is_date(name) else "stock"


def _check_stocks(table: Table, stocks: pd.DataFrame) -> None:
    """Refuse what is not a holding, and shares that do not give the value beside them."""
    if len(table) - 1 in stocks.index:
        table.check_end(max(1, table.find(_NUMBERS["value"]) or 0) + 1)
    worth = stocks["shares"] * stocks["price"] * stocks["multiplier"].fillna(1)
    # A price may be in pence, and a value in another currency than its stock's.
    agrees = [np.isclose(worth * unit, stocks["value"], rtol=0.05, atol=1) for unit in (1, 0.01)]
    comparable = stocks["priced"] & worth.notna() & stocks["value"].notna()
    comparable &= len(_currencies(stocks)) < 2
    sold = stocks["side"].str.match("(?i)sell|sold")
    redated = stocks.groupby("name")["date"].transform("nunique") > 1
    for faulty, message in [
        (stocks["name"] == "", "there is no ticker. Fill it in, or remove the row."),
        (~np.isfinite(stocks["shares"]), "it has no amount. Give the shares held, or the cash."),
        (sold, "this is a sale, so the file lists trades. Give the positions held."),
        (redated, "it has several dates. Keep one, or if they are lots', name them 'acquired'."),
        (comparable & ~np.any(agrees, axis=0), "its shares times its price are not its value."),
    ]:
        for row in stocks.index[faulty][:1]:
            raise table.error(message, row)


def _currencies(rows: pd.DataFrame) -> list[str]:
    return list(filter(None, rows["currency"].unique()))


def _without_lots(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Leave out the lots of a stock that also has a row for them all."""
    level = rows["level"].str.lower()
    summed = rows["name"].isin(rows["name"][level.isin(["summary", "position"])])
    rows = rows[~(summed & level.str.contains("lot"))]
    if (rows["kind"] == "total").any():
        return rows  # The totals will show a stock that is counted twice.
    stocks = rows[rows["kind"] == "stock"]
    for name, lots in stocks[stocks["name"].duplicated(keep=False)].groupby("name"):
        for row in lots.iloc[[0, -1]].itertuples():
            stands_out = (lots["filled"] == row.filled).sum() == 1
            if stands_out and row.shares and np.isclose(2 * row.shares, lots["shares"].sum()):
                problem = f"row {row.line} may be the sum of the other rows of {name}"
                raise table.error(f"{problem}. Keep either that row or the lots.")
    return rows


def _check_totals(table: Table, rows: pd.DataFrame, column: str, rounding: float) -> None:
    """A total is of one stock, or of the rows as far as another total or an end; cash or not."""
    kinds, stated = rows["kind"].to_numpy(), rows[column].to_numpy()
    amounts = np.where(kinds == "total", 0, np.nan_to_num(stated))
    totals = np.flatnonzero(kinds == "total")
    running = np.cumsum([[0, *amounts], [0, *np.where(kinds == "cash", 0, amounts)]], axis=1)
    edges = running[:, [0, *totals, -1]]
    by_stock = pd.Series(amounts).groupby(rows["name"].to_numpy()).sum()
    for number, row in enumerate(totals, 1):
        above = edges[:, [number]] - edges[:, :number]
        below = edges[:, number + 1 :] - edges[:, [number]]
        name = rows["name"].iloc[row]
        sums = [*above.ravel(), *below.ravel(), *by_stock.reindex([name, *name.split()])]
        agrees = np.isclose(sums, stated[row], rtol=1e-4, atol=rounding * len(rows))
        if not (agrees.any() or np.isnan(stated[row])):
            raise table.error(
                f"row {rows['line'].iloc[row]} states a total of {stated[row]:,.10g}, but the rows "
                f"above it add up to {above[0, -1] or above[0, 0]:,.10g}. Look for a row that is "
                "missing, or counted twice."
            )


def _balance(table: Table, positions: list[Table]) -> float | None:
    """The cash that a statement gives apart from its positions."""
    outside = ~np.isin(table.lines, np.concatenate([part.lines for part in positions]))
    labelled = np.any([matches(as_text(column), _BALANCE) for column in table.columns], axis=0)
    for row in map(int, np.flatnonzero(outside & labelled)):
        cells = table.row(row)
        amounts = [column for column, cell in enumerate(cells) if is_number(cell)]
        if len(amounts) == 1 or (amounts and words.find(cells, ["endingcash"]) is not None):
            return float(read_numbers(table.keep(slice(row, row + 1)), amounts[:1])[0, 0])
    return None
