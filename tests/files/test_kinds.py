"""Kinds of price files that need a rule or a flag of their own."""

import gzip
import re
import subprocess
import sys
import warnings
import zipfile
from io import BytesIO

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from pyarrow import parquet

from portclust.errors import DataError, SettingsError
from portclust.files.lookups import read_by_ticker, read_sectors
from portclust.files.prices import read_prices
from portclust.files.reader import delimited
from portclust.files.series import read_cash_rate, read_market
from portclust.files.side_files import read_beside
from portclust.files.tables import read_table
from portclust.settings.strategy import Strategy


def notes(prices):
    return " ".join(prices.attrs["portclust"]["notes"])


def on(frame, dates):
    index = pd.DatetimeIndex(dates, freq=None, name="date").as_unit("us")
    return frame.set_axis(index)


@pytest.mark.parametrize("name", ["Raë Lärî", "Société", "貴州茅台", "Сбербанк", "£"])
@pytest.mark.parametrize("encoding", [None, "gbk"])
def test_utf8_is_never_read_as_anything_else(name, encoding, clean, save):
    path = save(clean.rename(columns={"CCC": name}).to_csv())
    assert name in read_prices(path, encoding=encoding)


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("gbk", ["开盘价", "最高价", "最低价", "收盘价", "成交量"]),
        ("cp932", ["始値", "高値", "安値", "終値", "出来高"]),
        ("cp1251", ["Открытие", "Максимум", "Минимум", "Закрытие", "Объём"]),
    ],
)
def test_a_code_page_is_named_by_its_flag(encoding, labels, bars, save):
    more = {f"{labels[4]}{n}": bars["Volume"] * n for n in range(2, 12)}
    path = save(bars.set_axis(labels, axis=1).assign(**more).to_csv().encode(encoding))
    for options in ({}, {"price_column": labels[3]}):
        with pytest.raises(DataError, match=r"--price-column.*--encoding"):
            read_prices(path, **options)
    prices = read_prices(path, price_column=labels[3], encoding=encoding)
    assert prices.iloc[:, 0].equals(bars["Close"])
    with pytest.raises(SettingsError, match="code page's name"):
        read_prices(path, encoding="klingon")


def test_other_text_is_windows_1252_and_says_so(clean, save):
    prices = read_prices(save(clean.rename(columns={"CCC": "Nestlé"}).to_csv().encode("cp1252")))
    assert "Nestlé" in prices
    assert "--encoding" in notes(prices)


@pytest.mark.parametrize("codes", [("ALV", "BMW"), (600519, 600036)])
def test_one_message_names_every_flag(codes, save):
    rows = [
        f"0{day}/02/2020;{code};Firma {'AB'[n]};{n + 1},{day}00;{n + 1},{day}50\n"
        for day in (3, 4, 5)
        for n, code in enumerate(codes)
    ]
    text = "Datum;Kennung;Firma;Erster;Letzter\n" + "".join(rows)
    if isinstance(codes[0], int):
        text = text.replace(";Firma A", "").replace(";Firma B", "").replace(";Firma", "")
    with pytest.raises(DataError) as refusal:
        read_prices(save(text))
    for flag in ("--price-column", "--ticker-column", "--date-order", "--decimal"):
        assert flag in str(refusal.value)
    flags = {"price_column": "Letzter", "date_order": "dmy", "decimal": "comma"}
    with pytest.raises(DataError, match="--ticker-column"):
        read_prices(save(text), **flags)
    prices = read_prices(save(text), ticker_column="Kennung", **flags)
    assert prices.loc["2020-02-05"].to_dict() == {str(codes[0]): 1.55, str(codes[1]): 2.55}


def test_the_prices_flags_settle_only_a_side_files_doubts(save):
    options = {"date_order": "dmy", "decimal": "comma", "encoding": "cp1251"}
    reading = read_prices(save("date;A\n01/02/2020;1,234\n"), **options).attrs["portclust"]
    for cells, day, value in [
        ("03/02/2020;1,500", "2020-02-03", 1.5),
        ("02/13/2020;1.5", "2020-02-13", 1.5),
        ("2020-02-03;1.500", "2020-02-03", 1500),
    ]:
        market = read_beside(reading, read_market, save(f"date;Close\n{cells}\n"))
        assert market.to_dict() == {pd.Timestamp(day): value}
    for encoding in ("cp1251", "utf-8"):
        path = save("ticker,sector\nA,Банки\n".encode(encoding))
        assert read_beside(reading, read_sectors, path, ["A"])["sector"] == {"A": "Банки"}


@pytest.mark.parametrize(
    "rest",
    [
        lambda f: "\n\n  Equal weighted\n" + (f * 2).to_csv(),
        lambda f: "\nVolumes\n" + f.set_axis(["X", "Y", "Z"], axis=1).to_csv(),
        lambda f: "\nAnnual:\nJanuary-December\n\ndate,AAA,BBB,CCC\n  2020,1.5,2.5,3.5\n\nEnd\n",
    ],
)
def test_of_several_titled_tables_the_first_is_read(rest, clean, save):
    prices = read_prices(save("Value weighted\n" + clean.to_csv() + rest(clean)))
    assert_frame_equal(prices, clean)
    assert "Only the first of several tables was read" in notes(prices)


def test_pages_and_stocks_are_not_other_tables(clean, long, save):
    pages = clean[:20].to_csv() + "\nPage 2\n" + clean[20:].to_csv()
    stocks = "".join(f"{t}\n{rows.to_csv(index=False)}\n" for t, rows in long.groupby("ticker"))
    for text in (pages, stocks):
        assert_frame_equal(read_prices(save(text)), clean)


def test_where_keeps_rows(clean, long, save):
    other = long.assign(series="BL", close=9.5)
    own = long.assign(series=np.where(long.index % 2, "EQ", "BE"))
    path = save(pd.concat([own, other]).assign(code=10).to_csv(index=False))
    with pytest.raises(DataError, match=r"--where 'series=..'.*--ticker-column 'ticker,series'"):
        read_prices(path)
    for where in ("SERIES=eq|BE", "series=EQ|BE,code=10", {"series": "EQ|BE", "code": 10}):
        assert_frame_equal(read_prices(path, where=where), clean)
    for where, message in [("series=X", "It has BE, EQ, BL"), ("kind=EQ", "no column")]:
        with pytest.raises(DataError, match=message):
            read_prices(path, where=where)
    with pytest.raises(SettingsError, match="SERIES=EQ"):
        read_prices(path, where="EQ")


def test_ids_of_two_columns(clean, long, save):
    ids = long["ticker"].map({"AAA": "7,01", "BBB": "7,04", "CCC": "8,1"})
    ids = ids.str.split(",", expand=True).set_axis(["gvkey", "iid"], axis=1)
    table = long.drop(columns="ticker").join(ids)
    expected = clean.set_axis(["7", "7-04", "8"], axis=1)
    assert_frame_equal(read_prices(save(table.to_csv(index=False))), expected)
    assert_frame_equal(read_table(table, list(expected)), expected)
    sectors = save("gvkey,iid,sector\n7,01,Energy\n7,04,Banks\n")
    assert read_sectors(sectors, list(expected))["sector"] == {"7": "Energy", "7-04": "Banks"}
    table = table.rename(columns={"gvkey": "symbol", "iid": "market"})
    assert list(read_prices(table, ticker_column="symbol,market")) == ["7-01", "7-04", "8-1"]


def test_crsps_newer_monthly_format(save):
    rows = [(1, "N", "P"), (2, "N", "M"), (3, "N", "N")]
    text = "PERMNO,MthCalDt,MthRet,MthDelFlg\n" + "".join(
        f"{permno},2020-01-31,0.1,{first}\n{permno},2020-02-28,-0.5,{second}\n"
        for permno, first, second in rows
    )
    assert read_prices(save(text)).attrs["portclust"]["vendor_delistings"] == ["1"]
    unflagged = pd.read_csv(save(text)).drop(columns="MthDelFlg")
    assert read_prices(unflagged).attrs["portclust"]["vendor_delistings"] == ["1", "2", "3"]
    split = "PERMNO,MthCalDt,MthPrc,MthCumFacPr\n1,2020-01-31,90,3\n1,2020-02-28,30,1\n"
    assert read_prices(save(split))["1"].tolist() == [30, 30]


def test_a_letter_is_a_missing_return(save):
    text = "ticker,caldt,mret\nA,20230131,R\nA,20230228,0.02\nA,20230331,-0.5\n"
    assert read_prices(save(text), returns=True)["A"].tolist() == pytest.approx([100, 102, 51])


@pytest.mark.parametrize(("written", "meant"), [("MS", "ME"), ("QS", "QE"), ("W-MON", "W-FRI")])
def test_bars_dated_by_their_start_move_to_their_end(written, meant, clean, save):
    bars = on(clean, pd.date_range("2001-01-01", periods=40, freq=written))
    expected = on(clean, pd.date_range("2001-01-01", periods=40, freq=meant))
    for source in (bars, save(bars.to_csv()), expected):
        assert_frame_equal(read_prices(source), expected)
    assert "--dated end" in notes(read_prices(bars))
    assert_frame_equal(read_prices(read_prices(bars, dated="end")), bars)
    assert_frame_equal(read_table(bars, list(bars)), bars)


def test_a_flag_moves_bars_that_only_the_user_knows_to_be_dated_by_their_start(clean):
    bars = on(clean, pd.date_range("2001-01-01", periods=40, freq="BMS"))
    assert_frame_equal(read_prices(bars), bars)
    moved = read_prices(read_prices(bars, dated="start"))
    assert_frame_equal(moved, on(clean, pd.date_range("2001-01-01", periods=40, freq="ME")))
    sundays = on(clean, pd.date_range("2001-01-07", periods=40, freq="W-SUN"))
    moved = read_prices(sundays, dated="start")
    assert_frame_equal(moved, on(clean, pd.date_range("2001-01-12", periods=40, freq="W-FRI")))
    with pytest.raises(DataError, match="weekly or monthly"):
        read_prices(clean, dated="start")


def test_a_running_month_ends_today_with_its_latest_quote(clean):
    today = pd.Timestamp(np.datetime64("today"))
    bars = on(clean, pd.date_range(end=today, periods=40, freq="MS"))
    assert read_prices(bars).index[-1] == today
    bars = on(clean, [*pd.date_range("2001", periods=39, freq="MS"), "2004-03-17"])
    prices = read_prices(bars)
    assert len(prices) == 39
    assert prices.loc["2004-03-31"].tolist() == clean.iloc[-1].tolist()


@pytest.mark.parametrize(
    ("first", "second", "meant"), [("W-MON", "W-THU", "W-FRI"), ("BME", "ME", "ME")]
)
def test_stocks_dated_on_different_days_of_a_period_share_its_row(first, second, meant, clean):
    def every(step):
        return pd.date_range("2001-01-01", periods=40, freq=step)

    parts = [on(clean[["AAA", "BBB"]], every(first)), on(clean[["CCC"]], every(second))]
    assert_frame_equal(read_prices(parts), on(clean, every(meant)))


@pytest.mark.parametrize("seed", range(20))
def test_no_price_is_ever_dated_earlier(seed):
    random = np.random.default_rng(seed)
    steps = ["MS", "ME", "BMS", "QS", "W-MON", "W-THU", "W-SUN", "2W-MON", "3D", "B"]
    series = {}
    for ticker in "ABC"[: random.integers(1, 4)]:
        days = pd.date_range("2001", periods=random.integers(5, 30), freq=random.choice(steps))
        series[ticker] = pd.Series((days - pd.Timestamp("2000")).days.astype(float), days)
    prices = read_prices(pd.DataFrame(series))
    assert not prices.gt((prices.index - pd.Timestamp("2000")).days, axis=0).any(axis=None)


@pytest.mark.parametrize(("kind", "bits"), [("f8", 0x7FF00000000007A2), ("f4", 0x7F8007A2)])
def test_rs_missing_value_is_an_ordinary_gap(kind, bits, clean, tmp_path):
    clean = clean.astype(kind)
    values = clean.to_numpy(copy=True)
    values.view(kind.replace("f", "u"))[np.isnan(values)] = bits
    frame = pd.DataFrame(values, clean.index, clean.columns, copy=False)
    frame.to_parquet(tmp_path / "r.parquet")
    with warnings.catch_warnings(action="error"):
        for source in (frame, frame.reset_index(), frame.stack(), tmp_path / "r.parquet"):
            for read in (read_prices(source), read_table(source, list(clean))):
                assert_frame_equal(read, clean.astype(float))
                assert not np.isnan(np.fmax.reduce(read.to_numpy() * 1.0, axis=1)).any()
        assert len(read_market(frame["CCC"])) == len(read_cash_rate(frame["CCC"] / 1e3)) == 35
        assert list(read_by_ticker(frame.iloc[0], "cost_bps", list(clean))) == ["AAA", "BBB"]


@pytest.mark.parametrize("note", ["plain", '"two\nlines"', '5" nail'])
def test_a_file_that_is_split_in_pieces(note, clean, long, save, monkeypatch):
    monkeypatch.setattr(delimited, "_SAMPLE_BYTES", 200)
    monkeypatch.setattr(delimited, "_LARGEST_PIECE", 0)
    rows = [f"{line},{note}" for line in long.to_csv(index=False, header=False).splitlines()]
    text = "\n".join(["date,ticker,close,note", *rows[:50], "A remark", *rows[50:], "End", ""])
    assert_frame_equal(read_prices(save(text)), clean)
    with pytest.raises(DataError, match=r"row 83 .*'oops'"):
        read_prices(save(text.replace(rows[80], f"2020-02-14,DDD,oops,{note}")))


CAPPED = """
import resource, sys
from portclust.errors import DataError
from portclust.files.prices import read_prices
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))
for path in sys.argv[1:]:
    try:
        print(read_prices(path).shape)
    except DataError as error:
        print(error)
"""


def repeated_rows(millions):
    """A small Parquet file of very many rows."""
    rows = pa.table({"date": np.zeros(10**6, "datetime64[s]"), "A": np.ones(10**6)})
    parquet.write_table(pa.concat_tables([rows] * millions), file := BytesIO())
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="The cap is Linux's.")
def test_limits_hold_before_the_memory_is_spent(save, tmp_path):
    rows, wide = b"date,A\n2020-01-02,1.5\n", b"date" + b",A" * 3000 + b"\n"
    million = gzip.compress(b"2020-01-02,1.5\n" * 1_000_000)
    cases = {
        "header.gz": (gzip.compress(b"date" + b",A" * 10**7 + b"\n" + rows), "200,000 columns"),
        "footer.gz": (gzip.compress(rows * 99 + b",A" * 10**7 + b"\n"), "limit|unequal"),
        "rows.gz": (gzip.compress(rows) + million * 67, "times its packed size"),
        "blank lines.gz": (gzip.compress(wide * 2 + b"\n" * 10**7), "400,000,000 cells"),
        "odd lines.gz": (gzip.compress(rows * 99 + b"x\n" * 10**7), "unequal length"),
        "remarks.gz": (gzip.compress(rows + b"2020-01-03,1\n" * 99 + b"x,y\n" * 10**6), "no date"),
        "rows.parquet": (repeated_rows(20), "times its packed size"),
    }
    paths = [save(content, name) for name, (content, _) in cases.items()]
    expected = [message for _, message in cases.values()]
    for cell, value, message in [
        ("Z1048576", "x", "row 1,048,576 and column Z"),
        ("XFD1048576", 1, "column XFD"),
        ("Z1048576", None, r"\(1, 2\)"),  # a mere format
    ]:
        book = openpyxl.Workbook()
        book.active.append(["date", "A", "B"])
        book.active.append(["2020-01-02", 1.5, 2.5])
        book.active[cell], book.active[cell].number_format = value, "0.00"
        book.save(path := tmp_path / f"{len(paths)}.xlsx")
        paths.append(path)
        expected.append(message)
    with zipfile.ZipFile(path := tmp_path / "rows.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("rows.csv", rows * 3_000_000)
    command = [sys.executable, "-c", CAPPED, *paths, path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for line, message in zip(printed.splitlines(), [*expected, "packed size"], strict=True):
        assert re.search(message, line), line


def test_a_strategy_file_is_unicode(save):
    text = 'name = "Raë Lärî"\n'
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert Strategy.from_toml(save(text.encode(encoding), "a.toml")).name == "Raë Lärî"
    with pytest.raises(SettingsError, match="not UTF-8"):
        Strategy.from_toml(save(text.encode("cp1252"), "a.toml"))
