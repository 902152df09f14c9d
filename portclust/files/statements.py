"""The rows of a broker's positions, checked against their own values and totals."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from portclust.files.balances import currency_code, currency_of_amount, is_in_base, unit_of_cash
from portclust.files.reader import words
from portclust.files.reader.cells import decimal_mark, holds_words, is_number, read_numbers
from portclust.files.reader.dates import is_date
from portclust.files.reader.records import sections
from portclust.files.reader.table import Table, is_text
from portclust.files.reader.words import spaced
from portclust.files.symbols import PRICE_TOLERANCE, Securities

_FIELDS = {
    "shares": spaced("""
        shares quantity qty units position sharesheld numberofshares holding holdings
        quantityheld currentquantity openquantity unitsheld sharequantity aantal anzahl stück
        stückzahl bestand quantité cantidad quantità quantidade antal antall
    """)
}
_NUMBERS = {
    "price": spaced("""
        lastprice closeprice closingprice markprice marketprice currentprice shareprice ltp price
        last close closing mark slotkoers koers schlusskurs kurs cours clôture precio prezzo
    """),
    "value": spaced("""
        marketvalue mktval mktvalue currentvalue curval positionvalue markvalue totalvalue value
        waarde marktwert kurswert wert valeur valorisation valor valore marknadsvärde
    """),
    "multiplier": spaced("mult multiplier"),
}
SHARES, VALUES = _FIELDS["shares"], _NUMBERS["value"]  # the headings of those columns
_TEXTS = {
    "side": spaced(
        "side longshort ls positiontype direction buysell action transactiontype position type"
    ),
    "level": spaced("datadiscriminator levelofdetail rowtype level detail"),
    "currency": spaced("currency currencyprimary ccy curr localcurrency währung devise valuta"),
    "date": spaced("asofdate asof reportdate date"),
}
_OF_TRADES = spaced("datetime date tradedate settlementdate exdate proceeds transactionid action")
_CURRENCY = "|".join(words.CURRENCIES).lower()
_CASH = re.compile(
    rf"(ending|closing|(un)?settled|uninvested|available|free|{_CURRENCY})?(cash|sweep)"
    rf"({_CURRENCY}|and|cash|balance|investments?|equivalents?|funds?|money|market|sweep|vehicle"
    rf"|alternatives|account|ftx)*|({_CURRENCY})curncy|pendingactivity|coreposition|creditbalance"
    "|(margin|debit)(balance|loan|debit)|bargeld|verrechnungskonto|liquidités|efectivo|liquidità"
)
_SWEEP_FUND = re.compile(r"[A-Z]+\*\*")  # how Fidelity marks the fund that holds the cash
_MONEY_FUND = re.compile(
    r"(?i)^[A-Z]{3}XX$|money|mmkt|mmda|settlement|sweep|deposit|liquidity|cash$|fdic|bank|dollars?$"
)
_PENCE = re.compile(r"(?i:pence|gbx|zac|\((p|c)\))|GBp|^ILA$|\dp$")
_TOTAL = re.compile(r"(?i)^\s*(sub|grand|account)?[ -]?totals?\b|\s(sub-?)?totals?\W*$")
_NO_DOLLARS = [code for code in words.CURRENCIES if code[-1] != "D"]
_PLACEHOLDER = r"(?i)\W*|n/?a|various|multiple|unknown"  # in place of the date of a lot


def position_rows(whole: Table, known: Securities) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows of stocks, cash and totals; and the lines of the file that they and their lots fill.

    Columns: kind, symbol, shares, price, value, currency, whether cash `is_fund`, and whether a
    price is said to be `in_pence` or cents.
    """
    parts = _positions(sections(whole, _FIELDS))
    rows = pd.concat([_rows(part, known) for part in parts], ignore_index=True)
    # A footer such as `Net cash, 500` has its amount under no heading of the positions.
    is_footer = (rows["kind"] == "") & rows["shares"].isna() & rows["value"].isna()
    lines = rows.loc[~is_footer, "line"].to_numpy()
    rows = _without_lots(whole, rows[rows["kind"] != ""])
    if _currency_count(rows["currency"]) < 2:
        _check_totals(whole, rows, "value", rounding=0.5)
        _check_totals(whole, rows, "shares", rounding=0.005)
    return rows, lines


def is_cash_label(label: str) -> bool:
    """Whether a row that is named so holds cash, as `CASH`, `USD Cash` and `Sweep` do."""
    return bool(_CASH.fullmatch(words.word(label)))


def _positions(parts: list[Table]) -> list[Table]:
    """The tables of positions, among those of trades and dividends."""
    titled = [part for part in parts if re.search("(?i)open positions", " ".join(part.head[0]))]
    untraded = [part for part in parts if part.find(_OF_TRADES) is None]
    if not titled and len(untraded or parts) > 1:
        raise parts[0].error("it holds several tables of tickers and shares. Keep the positions.")
    return titled or untraded or parts


def _rows(table: Table, known: Securities) -> pd.DataFrame:
    """Each row's line, name, numbers, marks and kind: stock, cash, total or none."""
    given = [words.ticker_text(cell) for cell in table.cells(0)]
    at_broker = () if known.broker_symbols is None else known.broker_symbols
    found = words.match(given, [*known.tickers, *at_broker])
    cells = [table.row(row) for row in range(len(table))]
    value_column, value_currency = _value_column(table)
    rows = pd.DataFrame({"line": table.lines, **_numbers(table, value_column)})
    names = [ticker or name for name, ticker in zip(given, found, strict=True)]
    rows["name"] = rows["symbol"] = pd.Series(names, dtype=str)
    rows["priced"] = np.array([ticker is not None for ticker in found], bool)
    rows["filled"] = [str([bool(cell) for cell in row]) for row in cells]
    for field, labels in _TEXTS.items():
        column = table.find(labels)
        if column is None and field == "currency":
            column = _column_of_currencies(table)
        rows[field] = pd.Series("" if column is None else table.cells(column), rows.index, str)
    currencies = rows["currency"].copy()
    rows["currency"] = currencies.map(lambda c: currency_code(c) or c.strip("- ").upper())
    price = table.find(_NUMBERS["price"])
    quoted = [""] * len(table) if price is None else table.cells(price)
    label = "" if price is None else table.label(price)
    units = zip(quoted, currencies, strict=True)
    rows["in_pence"] = [any(map(_PENCE.search, (label, *each))) for each in units]
    repeated = rows["name"].duplicated(keep=False)
    rows["kind"] = list(map(_kind, rows.itertuples(), cells, repeated))
    rows["is_fund"] = rows["kind"] == "fund"
    rows.loc[rows["is_fund"], "kind"] = "cash"
    # Beside the balances by currency, their sum in the base currency is no further cash.
    is_sum = np.array([is_in_base(row) for row in cells], bool) & (rows["kind"] == "cash")
    if (rows["kind"] == "cash").sum() > is_sum.sum():
        rows.loc[is_sum, "kind"] = ""
    rows.loc[_undated_lots(rows), "kind"] = ""
    last_named = max(rows.index[(rows["name"] != "") & (rows["kind"] != "")], default=-1)
    rows.loc[(rows.index > last_named) & (rows["kind"] == "stock"), "kind"] = "total"

    listed_in = set(() if known.currencies is None else known.currencies) - {""}
    for row in rows.index[rows["kind"] == "cash"]:
        amount, currency = _cash(table, row, rows.loc[row], value_currency)
        signs = (currency_of_amount(cell, listed_in) for cell in cells[row] if is_number(cell))
        rows.loc[row, ["value", "currency"]] = amount, currency or next(filter(None, signs), "")
    # Beside cash in euros or yen, a price in dollars shows that the two differ.
    if not listed_in and rows.loc[rows["kind"] == "cash", "currency"].isin(_NO_DOLLARS).any():
        in_dollars = np.array([cell.startswith("$") for cell in quoted], bool)
        rows.loc[in_dollars & (rows["currency"] == ""), "currency"] = "USD"
    short = rows["side"].str.fullmatch("(?i)short|s") & (rows["kind"] == "stock")
    rows.loc[short, ["shares", "value"]] = -rows.loc[short, ["shares", "value"]].abs()
    one_currency = _currency_count([*rows["currency"], *listed_in, value_currency]) < 2
    _check_stocks(table, rows[rows["kind"] == "stock"], one_currency)
    return rows


def _value_column(table: Table) -> tuple[int | None, str]:
    """The column of values, and the currency that its label names, as `Value in EUR` does."""
    labels = [table.label(column) for column in range(len(table.columns))]
    bare = [re.sub(rf"(?i)\b(in )?({_CURRENCY})\b", "", label) for label in labels]
    # Some brokers put the code of the currency under the label, and the amount beside it.
    bare = ["" if holds_words(c) else label for label, c in zip(bare, table.columns, strict=True)]
    column = words.find(bare, table.options.ranked(_NUMBERS["value"]))
    return column, _currency_in(labels[column]) if column else ""


def _column_of_currencies(table: Table) -> int | None:
    """The first that holds nothing but their codes, whatever its label."""
    codes = ((n, set(table.cells(n)) - {""}) for n in range(2, len(table.columns)))
    return next(
        (column for column, cells in codes if cells and all(map(currency_code, cells))), None
    )


def _currency_in(label: str) -> str:
    return next(filter(None, map(currency_code, re.findall(r"[A-Za-z]+", label))), "")


def _numbers(table: Table, value_column: int | None) -> dict[str, np.ndarray]:
    """The shares, and whatever the table has to check them by. There, words count as nothing."""
    if (price := table.find(_NUMBERS["price"])) is not None and is_text(table.columns[price]):
        bare = pc.replace_substring_regex(table.columns[price], r"(\d)p$", r"\1")  # 250.5p
        table = replace(table, columns=[*table.columns[:price], bare, *table.columns[price + 1 :]])
    # Only where cells are parted by commas is 1.200 surely not twelve hundred.
    mark = decimal_mark(table, [1], counts=table.separator not in ("", ","))
    table = replace(table, options=table.options.replace(decimal=mark))
    numbers = {"shares": read_numbers(table, [1])[:, 0]}
    for field, names in _NUMBERS.items():
        numbers[field] = np.full(len(table), np.nan)
        if (column := value_column if field == "value" else table.find(names)) is not None:
            numbers[field] = read_numbers(table, [column], codes=r"[*%a-z]|^\D*$")[:, 0]
    numbers["price"] = np.where(numbers["price"] > 0, numbers["price"], np.nan)
    return numbers


def _cash(table: Table, number: int, row: pd.Series, value_currency: str) -> tuple[float, str]:
    """The amount on a row of cash, and its currency."""
    label = row["name"] or " ".join(table.row(number))
    currency = _currency_in(re.sub("(?i)cash", " ", label)) or row["currency"]
    # A quantity of cash is in its own currency, while its value may have been converted.
    if np.isnan(row["value"]) or (currency and np.isfinite(row["shares"]) and row["shares"]):
        amount = row["shares"]
    else:
        amount, currency = row["value"], value_currency or currency
    if (
        np.isnan(amount) and len(stated := _money(table.row(number))) == 1
    ):  # Some brokers put it under another heading.
        amount = read_numbers(table.keep(slice(number, number + 1)), stated)[0, 0]
    if not np.isfinite(amount):
        raise table.error("it has no amount. Give the shares held, or the cash.", number)
    if amount > 0 and re.match("margin|debit", words.word(label)):
        raise table.error("this may be a loan. If so, make it negative; else name it CASH.", number)
    return amount * unit_of_cash(table.row(number)), currency


def _money(cells: list[str]) -> list[int]:
    """The columns of the amounts that have a currency's sign."""
    amounts = (column for column, cell in enumerate(cells) if is_number(cell))
    return [n for n in amounts if "$" in cells[n] or currency_of_amount(cells[n])]


def _kind(row: Any, cells: list[str], repeated: bool) -> str:
    """Empty for a blank line, a remark, or a lot that stands under its stock with only a date."""
    name, spelled = row.name, [words.word(cell) for cell in cells]
    labels = [name] if any(map(str.isalnum, name)) else cells
    is_cash = any(map(is_cash_label, labels))
    if np.isnan(row.shares) and np.isnan(row.value):
        if is_cash and not row.priced and len(_money(cells)) == 1:
            return "cash"
        is_holding = row.priced or words.looks_like_ticker(name) or _CASH.fullmatch(spelled[0])
        return "stock" if is_holding or (is_cash and any(map(is_number, cells))) else ""
    if (repeated or not name) and not set(spelled).isdisjoint(words.TOTALS):
        return "total"
    if row.priced:
        return "stock"
    at_par = row.price == 1 or (np.isnan(row.price) and not abs(row.shares - row.value) > 0.01)
    is_currency = name in words.CURRENCIES and (
        np.isnan(row.price) or at_par or not {"cash", "forex", "currency"}.isdisjoint(spelled)
    )
    if is_cash or is_currency or (at_par and _SWEEP_FUND.fullmatch(name)):
        return "cash"
    if re.match(r"(?i)total cash.*\bin [A-Z]{3}", name):  # the sum of the balances, converted
        return ""
    if any(_TOTAL.search(label) for label in labels):
        return "total"
    is_stated = np.isfinite(row.price) or np.isfinite(row.value)
    if at_par and any(map(_MONEY_FUND.search, cells if is_stated else [name])):
        return "fund"
    return "" if is_date(name) or (np.isnan(row.shares) and row.value == 0) else "stock"


def _undated_lots(rows: pd.DataFrame) -> list[int]:
    """The rows without a name that, with any dated lots, add up to the stock above them."""
    unnamed = rows["name"].str.fullmatch(_PLACEHOLDER) & ~rows["priced"]
    undated, dated = unnamed & (rows["kind"] == "stock"), rows["name"].map(is_date).astype(bool)
    is_lot, lots = undated | dated | (rows["kind"] == ""), []
    for _, group in rows.groupby((~is_lot).cumsum()) if undated.any() else ():
        shares = group["shares"].to_numpy()
        if np.isclose(shares[0], np.nansum(shares[1:])):
            lots += group.index[1:].tolist()
    return lots


def _check_stocks(table: Table, stocks: pd.DataFrame, one_currency: bool) -> None:
    """Refuse what is not a holding, and shares that do not give the value beside them."""
    if len(table) - 1 in stocks.index:
        table.check_end(max(1, table.find(_NUMBERS["value"]) or 0) + 1)
    worth = stocks["shares"] * stocks["price"] * stocks["multiplier"].fillna(1)
    # A price may be in pence, and a value in another currency than its stock's.
    agrees = [np.isclose(worth * unit, stocks["value"], rtol=0.05, atol=1) for unit in (1, 0.01)]
    comparable = stocks["priced"] & worth.notna() & stocks["value"].notna() & one_currency
    unnamed = stocks["name"].str.fullmatch(r"\W*")
    sold = stocks["side"].str.match("(?i)sell|sold")
    redated = stocks.groupby("name")["date"].transform("nunique") > 1
    each = stocks["price"].fillna(stocks["value"].where(stocks["value"] > 20) / stocks["shares"])
    first = each.groupby([stocks["name"], stocks["currency"]]).transform("first")
    for faulty, message in [
        (unnamed, "there is no ticker. Fill it in, or remove the row."),
        (
            stocks["shares"].isna() & stocks["value"].notna() & ~stocks["priced"],
            "it has a value but no shares. If it is cash, name it CASH; or else remove the row.",
        ),
        (~np.isfinite(stocks["shares"]), "it has no amount. Give the shares held, or the cash."),
        (sold, "this is a sale, so the file lists trades. Give the positions held."),
        (redated, "it has several dates. Keep one, or if they are lots', name them 'acquired'."),
        (comparable & ~np.any(agrees, axis=0), "its shares times its price are not its value."),
        (
            stocks["priced"] & ((each / first - 1).abs() > PRICE_TOLERANCE),
            "an earlier row has this symbol at another price, so one may be another security. "
            "Give each row its currency, or rename one.",
        ),
    ]:
        for row in stocks.index[faulty][:1]:
            raise table.error(message, row)


def _currency_count(currencies: Any) -> int:
    return len(set(currencies) - {""})


def _without_lots(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Leave out the lots of a stock that also has a row for them all."""
    level = rows["level"].str.lower()
    summed = rows["name"].isin(rows["name"][level.isin(["summary", "position"])])
    rows = rows[~(summed & level.str.contains("lot"))]
    if (rows["kind"] == "total").any():
        return rows  # The totals will show a stock that is counted twice.
    stocks = rows[rows["kind"] == "stock"]
    repeated = stocks[stocks.duplicated(["name", "currency"], keep=False)]
    for (name, _), lots in repeated.groupby(["name", "currency"]):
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
