"""Files as people and spreadsheets save them give the same table as a clean one."""

import bz2
import gzip
import lzma
import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from portclust.errors import DataError
from portclust.files.prices import read_prices
from portclust.files.typed_csv import write_csv


def dated(frame, spelling):
    return frame.to_csv(date_format=spelling)


def formatted(frame, spell, **options):
    return frame.map(spell, na_action="ignore").to_csv(**options)


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def lines(frame, change):
    return "\n".join(change(frame.to_csv().splitlines())) + "\n"


def serial(frame):
    return frame.set_axis((frame.index - pd.Timestamp("1899-12-30")).days)


WIDE = {
    "plain": lambda f: f.to_csv(),
    "semicolons and decimal commas": lambda f: f.to_csv(sep=";", decimal=","),
    "quoted decimal commas": lambda f: f.to_csv(decimal=","),
    "tabs": lambda f: f.to_csv(sep="\t"),
    "pipes": lambda f: f.to_csv(sep="|"),
    "aligned with spaces": lambda f: f.reset_index().to_string(index=False),
    "spaces after commas": lambda f: f.to_csv(quoting=1).replace(",", ", "),
    "windows": lambda f: "\ufeff" + f.to_csv(lineterminator="\r\n"),
    "old mac": lambda f: f.to_csv(lineterminator="\r"),
    "doubled line ends": lambda f: f.to_csv(lineterminator="\r\r\n"),
    "no last line end": lambda f: f.to_csv().rstrip(),
    "utf-16": lambda f: f.to_csv(sep="\t").encode("utf-16"),
    "utf-16 without a mark": lambda f: f.to_csv().encode("utf-16-le"),
    "sep line": lambda f: "sep=;\n" + f.to_csv(sep=";"),
    "title": lambda f: "Closing prices, daily, USD\n\n" + f.to_csv(),
    "title without a blank": lambda f: "Prices 2020,,,\n" + f.to_csv(),
    "details": lambda f: "Start,2020-01-06\nEnd,2020-02-28\n2020-03-01\nRows,40\n\n" + f.to_csv(),
    "footer": lambda f: f.to_csv() + "\nAverage,4.1,990.2,60.3\n(40 rows)\nSource: us, 2020\n",
    "dated footer": lambda f: f.to_csv() + '"Downloaded from Us as of 03-01-2020 10:15am"\n',
    "units": lambda f: lines(f, lambda rows: [rows[0], ",USD,EUR,GBP", *rows[1:]]),
    "groups": lambda f: ",Tech,,Energy\n" + f.to_csv(),
    "company names": lambda f: "Name,A Inc,B Inc,C Inc\n" + f.to_csv(),
    "blank rows": lambda f: lines(f, lambda rows: [*rows[:9], "", ",,,", "  ", *rows[9:], ",,,"]),
    "margins": lambda f: lines(f, lambda rows: [",,,,,", *(f",{row}," for row in rows)]),
    "trailing separators": lambda f: lines(f, lambda rows: [rows[0], *(r + "," for r in rows[1:])]),
    "empty ends left off": lambda f: lines(f, lambda rows: [row.rstrip(",") for row in rows]),
    "repeated header": lambda f: f[:22].to_csv() + f[18:].to_csv(),
    "header of R": lambda f: f.to_csv(index_label=False),
    "unnamed dates": lambda f: f.rename_axis(None).to_csv(),
    "row numbers": lambda f: f.reset_index().to_csv(),
    "dates last": lambda f: f.reset_index().iloc[:, ::-1].to_csv(index=False),
    "newest first": lambda f: f[::-1].to_csv(),
    "shuffled": lambda f: f.sample(frac=1, random_state=0).to_csv(),
    "remarks and years": lambda f: f.assign(Note="ok", Year=2020).to_csv(),
    "total column": lambda f: f.assign(Total=f.sum(axis=1)).to_csv(),
    "across the top": lambda f: f.T.to_csv(),
    "across with names": lambda f: "Prices\n" + f.T.assign(name="x").iloc[:, ::-1].to_csv(),
    "across with a date": lambda f: f.T.assign(ipo="1999-01-04").iloc[:, ::-1].to_csv(),
    "serials across": lambda f: serial(f).T.to_csv(),
    "serials": lambda f: serial(f).to_csv(),
    "unnamed serials": lambda f: serial(f).rename_axis(None).to_csv(),
    "epoch seconds": lambda f: f.set_axis(f.index.as_unit("s").astype(int)).to_csv(),
    "epoch milliseconds": lambda f: f.set_axis(f.index.as_unit("ms").astype(int)).to_csv(),
    "dollars": lambda f: formatted(f, "${:,.2f}".format),
    "accounting": lambda f: formatted(f, " $ {:,.2f} ".format, na_rep=" - "),
    "pounds in a code page": lambda f: formatted(f, "£{:.2f}".format).encode("cp1252"),
    "euros": lambda f: formatted(f, lambda v: f"{german(v)} €", sep=";").encode("cp1252"),
    "swiss": lambda f: formatted(f, lambda v: f"CHF {v:,.2f}".replace(",", "'")),
    "french": lambda f: formatted(f, lambda v: german(v).replace(".", "\u202f"), sep=";"),
    "exponents": lambda f: f.to_csv(float_format="%.6E"),
    **{
        f"missing as {word}": lambda f, word=word: f.to_csv(na_rep=word)
        for word in ["NA", "n/a", "#N/A", "#N/A N/A", "null", "NaN", "None", "-", ".", " "]
    },
    "missing as a no-break space": lambda f: f.to_csv(na_rep="\u00a0"),
    **{
        f"dates as {spelling}": lambda f, spelling=spelling: dated(f, spelling)
        for spelling in [
            *["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d-%m-%y"],
            *["%m/%d/%y", "%y/%m/%d", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y", "%Y-%b-%d"],
            *["%a, %d %b %Y", "%Y年%m月%d日", "%Y-%m-%d 00:00:00", "%m/%d/%Y 4:00:00 PM"],
            *["%Y-%m-%dT00:00:00.000Z", "%Y-%m-%d 00:00:00+09:00", "%Y%m%d160000", " %Y-%m-%d "],
        ]
    },
}


@pytest.mark.parametrize("form", WIDE)
def test_a_wide_table_in_any_form(form, clean, save):
    assert_frame_equal(read_prices(save(WIDE[form](clean))), clean, check_exact=True)


LONG = {
    "plain": lambda f: f.to_csv(index=False),
    "row numbers": lambda f: f.sample(frac=1, random_state=0).to_csv(),
    "capitals": lambda f: f.set_axis(["DATE", "SYMBOL", "ADJ_CLOSE"], axis=1).to_csv(index=False),
    "brackets": lambda f: f.set_axis(["<DATE>", "<TICKER>", "<CLOSE>"], axis=1).to_csv(index=False),
    "foreign": lambda f: f.set_axis(["Datum", "Aktie", "Kurs"], axis=1).to_csv(index=False),
    "ticker first": lambda f: f.iloc[:, [1, 2, 0]].to_csv(index=False, sep=";", decimal=","),
    "more columns": lambda f: f.assign(name="Société", listed="1999-01-04", volume=7).to_csv(),
    "adjusted": lambda f: f.assign(adjClose=f["close"], close=1.5).to_csv(index=False),
    "no header": lambda f: f.to_csv(index=False, header=False),
    "twice": lambda f: pd.concat([f, f]).to_csv(index=False),
    "one ticker mistyped": lambda f: f.to_csv(index=False).replace("AAA", " aaa", 1),
}


@pytest.mark.parametrize("form", LONG)
def test_a_long_table_in_any_form(form, clean, long, save):
    assert_frame_equal(read_prices(save(LONG[form](long))), clean, check_exact=True)


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lzma.compress, lambda data: pa.compress(data, "zstd", True)],
)
def test_compression_is_found_without_the_name(pack, clean, save):
    assert_frame_equal(read_prices(save(pack(clean.to_csv().encode()))), clean)


def test_parquet_and_workbooks(clean, long, tmp_path):
    clean.to_parquet(tmp_path / "wide.parquet")
    long.astype({"ticker": "category"}).to_parquet(tmp_path / "long.parquet")
    long.assign(date=long["date"].dt.date).to_parquet(tmp_path / "days.parquet")
    clean.to_excel(tmp_path / "wide.xlsx", startrow=2, startcol=1)
    clean.T.to_excel(tmp_path / "across.xlsx")
    long.set_index(["date", "ticker"]).to_excel(tmp_path / "merged cells.xlsx")
    pd.concat({"Close": clean, "Open": clean + 1}, axis=1).to_excel(tmp_path / "two rows.xlsx")
    for path in tmp_path.iterdir():
        assert_frame_equal(read_prices(path), clean, obj=path.name)


def test_a_workbook_of_several_tables_needs_the_sheet(clean, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        (clean * 2).to_excel(book, sheet_name="Open")
        clean.to_excel(book, sheet_name="Close")
    with pytest.raises(DataError, match="--sheet: Open, Close"):
        read_prices(path)
    assert_frame_equal(read_prices(path, sheet="close"), clean)


def test_a_file_for_each_ticker(clean, save, tmp_path):
    paths = [
        save(clean["AAA"].rename("Adj Close").to_csv(), "all/AAA.csv"),
        save(gzip.compress(clean["BBB"].rename("Luk").to_csv(sep=";").encode()), "all/BBB.CSV.gz"),
        save(clean["CCC"].dropna().to_csv(header=False), "all/CCC.txt"),
    ]
    for name in ["README.txt", ".hidden.csv", "~$open.xlsx", "chart.png"]:
        save("not prices", f"all/{name}")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for path in paths:
            archive.write(path, path.name)
    for source in (paths, tmp_path / "all", tmp_path / "all.zip"):
        assert_frame_equal(read_prices(source), clean)


def test_a_file_for_each_period_must_agree(clean, save):
    paths = [save(clean[:25].to_csv(), "early.csv"), save(clean[20:].to_csv(), "late.csv")]
    assert_frame_equal(read_prices(paths), clean)
    save((clean[20:] * 2).to_csv(), "late.csv")
    with pytest.raises(DataError, match=r"late.csv: BBB is .* on 2020-02-03, but .*early.csv"):
        read_prices(paths)


@pytest.mark.parametrize("label", ["{t}.{f}", "{f}_{t}", "{t} {f}", "('{f}', '{t}')"])
def test_labels_that_join_ticker_and_field(label, clean, save):
    fields = {"Close": clean * 2, "Adj Close": clean, "Volume": clean * 0 + 7}
    fields |= {} if "(" in label else {"Yield": clean / 9}
    table = {label.format(t=t, f=f): frame[t] for f, frame in fields.items() for t in clean}
    assert_frame_equal(read_prices(save(pd.DataFrame(table).to_csv())), clean)


def test_stocks_side_by_side_with_their_own_dates(clean, save):
    blocks = [clean[ticker].dropna().reset_index() for ticker in clean]
    assert_frame_equal(read_prices(save(pd.concat(blocks, axis=1).to_csv(index=False))), clean)
    blocks = [block.set_axis(["Date", "PX_LAST"], axis=1) for block in blocks]
    text = "AAA,,BBB,,CCC,\n" + pd.concat(blocks, axis=1).to_csv(index=False)
    assert_frame_equal(read_prices(save(text)), clean)


@pytest.mark.parametrize(
    "tickers",
    [
        ["0700", "7203", "9988"],
        ["000001", "200011", "600519"],
        ["10107", "14593", "93436"],
        ["NA", "NULL", "TRUE"],
        ["LOW", "NAV", "OPEN"],
        ["HIGH", "LOW", "OPEN"],
        ["DAY", "ID", "TIME"],
        ["BID", "RIC", "VOL"],
        ["day", "id", "low"],
        ["BACPL", "BACpL", "C"],
        ["0700", "7203", "IBM"],
        ["ALL", "SUM", "USD"],
        ["1E5", "INF", "NAN"],
        ["=A", "BRK.B", "^GSPC"],
        ["Apple Inc", "Total", "Ørsted"],
    ],
    ids=" ".join,
)
def test_tickers_stay_as_they_are(tickers, clean, tmp_path):
    clean = clean.set_axis(tickers, axis=1)
    long = clean.rename_axis(columns="ticker").stack().dropna().rename("close").reset_index()
    for frame in (clean, long, clean.T.rename_axis("ticker")):
        write_csv(frame, tmp_path / "prices.csv")
        assert_frame_equal(read_prices(tmp_path / "prices.csv"), clean)
        assert_frame_equal(read_prices(frame), clean)


@pytest.mark.parametrize("scale", [1e-6, 50, 210, 20_000, 1e7])
def test_penny_and_high_prices(scale, clean, save):
    scaled = clean * scale if scale < 1 else (clean * scale).round()
    assert_frame_equal(read_prices(save(scaled.to_csv(float_format="%.17g"))), scaled)


def test_the_adjusted_close_wins_and_is_named(bars, save):
    prices = read_prices(save(bars.assign(**{"Adj Close": 5.0}).to_csv(), "BRK.B.csv"))
    assert (prices["BRK.B"] == 5).all()
    assert "Prices are from the column 'Adj Close'." in prices.attrs["portclust"]["notes"]
    prices = read_prices(save(bars.to_csv(), "BRK.B.csv"))
    assert prices["BRK.B"].equals(bars["Close"])
    assert "Prices are from the column 'Close'." in prices.attrs["portclust"]["notes"]
    for spell in ("{} Price".format, "{}_price".format, "4. {}".format, str.upper):
        assert read_prices(bars.rename(columns=spell)).iloc[:, 0].equals(bars["Close"])
    assert read_prices(bars, price_column="open").iloc[:, 0].equals(bars["Open"])


@pytest.mark.parametrize(
    "labels",
    [
        {"Open": "Apertura", "High": "Max", "Low": "Min", "Close": "Cierre", "Volume": "Volumen"},
        {"Open": "始値", "High": "高値", "Low": "安値", "Close": "終値"},
        {"Close": "Schluss", "Volume": "Stück"},
    ],
)
def test_foreign_fields_are_never_read_as_stocks(labels, bars, save):
    frame = bars[list(labels)].rename(columns=labels)
    for source in (save(frame.to_csv()), frame.astype(float)):
        with pytest.raises(DataError, match=f"{labels['Close']}.*--price-column"):
            read_prices(source)
        prices = read_prices(source, price_column=labels["Close"])
        assert prices.iloc[:, 0].equals(bars["Close"])


def test_day_and_month_are_settled_by_the_whole_column_or_by_the_flag(save):
    path = save("date,A,B\n01/02/2020,1.5,2\n02/02/2020,1.6,3\n")
    with pytest.raises(DataError, match=r"'01/02/2020'.*--date-order dmy.*--date-order mdy"):
        read_prices(path)
    assert str(read_prices(path, date_order="dmy").index[0].date()) == "2020-02-01"
    assert str(read_prices(path, date_order="mdy").index[0].date()) == "2020-01-02"
    path = save(path.read_text() + "13/02/2020,1.7,4\n")
    assert str(read_prices(path).index[0].date()) == "2020-02-01"


@pytest.mark.parametrize("spelling", ["%Y-%m", "%Y%m", "%b %Y", "%b-%y", "%m/%Y", "%YM%m"])
def test_a_month_is_its_last_day(spelling, clean, save):
    months = pd.DatetimeIndex(pd.date_range("2015-01", periods=40, freq="ME"), freq=None)
    monthly = clean.set_axis(months.as_unit("us").rename("date"))
    assert_frame_equal(read_prices(save(dated(monthly, spelling))), monthly)


@pytest.mark.parametrize(
    ("cells", "point", "comma"),
    [(["1,234", "1,240"], 1234, 1.234), (["1.002", "987"], 1.002, 1002)],
)
def test_a_mark_that_may_be_either_needs_the_flag(cells, point, comma, save):
    path = save(f"date;A\n2020-01-02;{cells[0]}\n2020-01-03;{cells[1]}\n")
    with pytest.raises(DataError, match=r"row 2 .*--decimal point"):
        read_prices(path)
    assert read_prices(path, decimal="point").iloc[0, 0] == point
    assert read_prices(path, decimal=",").iloc[0, 0] == comma


def test_another_column_may_settle_the_mark(save):
    path = save('date,close,volume\n2020-01-02,"71,200","1,234,567"\n')
    assert read_prices(path).iloc[0, 0] == 71_200


HEAD = "date,A,B\n2020-01-02,10.5,20.5\n"
TAIL = "2020-01-06,10.7,20.7\n2020-01-07,10.8,20.8\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        ("date,A,B\n", "no rows"),
        ("date,A,B\n2020-01-02,,\n", "no price"),
        (np.random.default_rng(0).bytes(3000), "not text"),
        (bytes(3000), "not text"),
        ("<!DOCTYPE html><html>", "web page"),
        (gzip.compress(HEAD.encode())[:-9], "cut short"),
        (b"PAR1" + bytes(50), "cut short"),
        (b"PK\x03\x04" + bytes(50), "cut short"),
        (HEAD + TAIL + "2020-01-08,10.", "row 5 (2020-01-08): the last line is cut short"),
        (HEAD + TAIL + "2020-0", "cut short"),
        (HEAD + TAIL + "2020-01-08,10.9,2", "cut short"),
        (HEAD + "2020-01-03,20.6\n" + TAIL, "row 3 (2020-01-03): this row has fewer cells"),
        (HEAD + "2020-01-03,10,6,20.6\n" + TAIL, "row 3 (2020-01-03), column 4"),
        (HEAD + "2020-01-03,abc,20.6\n" + TAIL, "row 3 (2020-01-03), column A: 'abc' is not"),
        (HEAD + "2020-01-03,#REF!,20.6\n" + TAIL, "'#REF!' is not a number"),
        (HEAD + "2020-01-03,1.2K,20.6\n" + TAIL, "'1.2K' is not a number"),
        (HEAD + '2020-01-03,"10,6",20.6\n' + TAIL, "'10,6' is not a number with a decimal point"),
        (HEAD + "2020-01-03,0,20.6\n" + TAIL, "A has a price of 0 on 2020-01-03"),
        (HEAD + "2020-01-03,10.6,-2\n" + TAIL, "B has a price of -2 on 2020-01-03"),
        (HEAD + "2020-01-03,inf,20.6\n" + TAIL, "A has a price of inf on 2020-01-03"),
        (HEAD + "2020-02-30,10.6,20.6\n" + TAIL, "row 3, column date: '2020-02-30' is not a date"),
        (HEAD + ",10.6,20.6\n" + TAIL, "row 3, column date: there is no date"),
        ("date,A,B\n2020-13-01,1.5,2.5\n" + TAIL, "'2020-13-01' is not a date"),
        (HEAD + TAIL + "2020-01-32,1.5,2.5\n", "'2020-01-32' is not a date"),
        (HEAD + "2020-01-02,10.6,20.5\n", "A has two values for 2020-01-02: 10.5 in row 2"),
        (HEAD + "date,B,A\n" + TAIL, "row 3 (date): a different header"),
        ("date,A,A\n" + TAIL, "tickers are repeated: A"),
        ("date,A, Inc,B\n" + TAIL, "the header has more cells than any row"),
        ("date,A,B\n2020-01-02,10.5 dollars,20.5\n", "'10.5 dollars' is not a number"),
        ("date,A,Volume\n" + TAIL, "'Volume' is no stock"),
        (TAIL, "no header"),
        (",\n" + TAIL, "no header"),
        ("A,B\n1.5,2.5\n1.6,2.6\n", "no column holds dates"),
        ("date,ticker,close\n2020-01-02,A,1.5\n2020-01-02,,2.5\n", "there is no ticker"),
        ("date,ticker,open,volume\n2020-01-02,A,1.5,7\n", "--price-column"),
        ("date,Open,High,Low\n2020-01-02,1.5,1.6,1.4\n", "--price-column"),
        ("date,A,B,Close\n2020-01-02,1.5,1.6,1.4\n", "one stock or several"),
        ("date,A\n2020-01-10,1\n2020-02-10,1\n10/13/2020,1\n2020-01-11,1\n", "swapped"),
    ],
    ids=lambda value: None if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_is_refused_with_its_place(content, message, save):
    with pytest.raises(DataError, match=f"prices.csv.*{re.escape(message)}"):
        read_prices(save(content))


def test_missing_paths_and_empty_folders(tmp_path):
    with pytest.raises(DataError, match=r"gone\.csv: no such file"):
        read_prices(tmp_path / "gone.csv")
    with pytest.raises(DataError, match="the folder holds no"):
        read_prices(tmp_path)
    with pytest.raises(DataError, match="No file was given"):
        read_prices([])


@pytest.mark.parametrize("seed", range(60))
def test_random_tables_in_random_forms(seed, save):
    random = np.random.default_rng(seed)

    def any_of(*choices):
        return choices[random.integers(len(choices))]

    pool = ["A", "BRK.B", "NA", "TRUE", "0700", "7203.T", "LOW", "OPEN", "NAV", "ÅF", "X Y", "^N"]
    tickers = sorted(random.choice(pool, random.integers(2, 9), replace=False).tolist())
    start = pd.Timestamp("1975") + pd.Timedelta(days=random.integers(17_000))
    days = pd.date_range(start, periods=random.integers(35, 90), freq=any_of("B", "D", "W-FRI"))
    steps = random.normal(0, 0.02, (len(days), len(tickers))).cumsum(axis=0)
    values = (10 ** random.uniform(-1, 5, len(tickers)) * np.exp(steps)).round(any_of(2, 4))
    values[:, 1:][random.random(values[:, 1:].shape) < 0.1] = np.nan
    table = pd.DataFrame(values, pd.DatetimeIndex(days, freq=None, name="date"), tickers)

    number = any_of("{}", "{:.4f}", "{:,.4f}", "${:,.4f}", "{:.4f} EUR")
    marks = any_of({}, str.maketrans(",.", ".,"), str.maketrans(",.", " ,"))
    cells = table.map(lambda value: number.format(value).translate(marks), na_action="ignore")
    cells.index = days.strftime(any_of("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%Y%m%d", "%d %b %Y"))
    cells = cells.rename_axis(index=any_of("Date", "DATE", "Datum"), columns="Ticker")
    cells = cells.iloc[:: any_of(1, -1), random.permutation(len(tickers))]
    shaped = any_of(cells, cells.T, cells.stack().rename(any_of("Close", "adj_close", "Price")))
    text = shaped.to_csv(
        sep=any_of(*",;\t|"),
        na_rep=any_of("", "NA", "#N/A", "null"),
        quoting=any_of(0, 1),
        lineterminator=any_of("\n", "\r\n"),
    )
    text = any_of("", "My prices\n\n", "# exported\n") + text + any_of("", "\n\n", "\nThe end\n")
    data = any_of(bytes, gzip.compress)(text.encode(any_of("utf-8", "utf-8-sig", "utf-16")))
    assert_frame_equal(read_prices(save(data)), table, check_exact=True)


def test_words_at_the_ends_of_a_column_hide_nothing_between_them(save):
    def column(*cells):
        rows = [f"2024-01-{day:02},{cell},1" for day, cell in enumerate(cells, 8)]
        return read_prices(save("\n".join(["date,AAA,BBB", *rows, ""])))["AAA"]

    np.testing.assert_equal(
        column("NA", "10.5", "\u00a0", "10.25", "#N/A").to_numpy(),
        [np.nan, 10.5, np.nan, 10.25, np.nan],
    )
    with pytest.raises(DataError, match="'NAB' is not a number"):
        column("NA", "10.5", "NAB", "10.25", "NA")


def test_a_frame_of_text_may_write_na_too(clean):
    text = clean.map(repr, na_action="ignore").fillna("NA").astype("str")
    text.iloc[0, 0], expected = "NA", clean.copy()
    expected.iloc[0, 0] = np.nan
    assert_frame_equal(read_prices(text), read_prices(expected), check_exact=True)
