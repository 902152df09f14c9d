"""Frames, time zones, returns and limits."""

import json
from io import StringIO
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from portclust._util import sizes
from portclust.errors import DataError, SettingsError
from portclust.files.prices import read_prices
from portclust.files.reader import sources
from portclust.files.sample import sample_prices


def fields(frame):
    both = {"Close": frame * 2, "Adj Close": frame, "Volume": frame * 0}
    return pd.concat(both, axis=1, names=["Price", "Ticker"])


FRAMES = {
    "clean": lambda f: f,
    "shuffled": lambda f: f.sample(frac=1, random_state=0).iloc[:, ::-1],
    "a date twice": lambda f: pd.concat([f, f[3:5]]),
    "nullable": lambda f: f.convert_dtypes(),
    "arrow": lambda f: f.reset_index().convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda f: f.astype(object).where(f.notna(), None),
    "text": lambda f: f.astype(str).set_axis(f.index.strftime("%Y-%m-%d")),
    "days": lambda f: f.set_axis(f.index.date),
    "periods": lambda f: f.to_period("D"),
    "nanoseconds": lambda f: f.set_axis(f.index.as_unit("ns")),
    "dates in a column": lambda f: f.reset_index(),
    "filtered rows": lambda f: f.reset_index().set_axis(np.arange(40) ** 2),
    "zoned": lambda f: f.tz_localize("Asia/Tokyo"),
    "fields over tickers": fields,
    "tickers over fields": lambda f: fields(f).swaplevel(axis=1).sort_index(axis=1),
    "parameters over tickers": lambda f: pd.concat({10: f}, axis=1),
    "read without its header": lambda f: pd.read_csv(StringIO(fields(f).to_csv())),
    "stacked": lambda f: f.stack(),
    "stacked fields": lambda f: fields(f).stack(),
    "a frame for each": lambda f: {t: f[t].to_frame("Close") for t in f},
    "vectorbt's Data": lambda f: SimpleNamespace(data={t: f[t].to_frame("Close") for t in f}),
    "a list of series": lambda f: [f[t] for t in f],
    "turned": lambda f: f.T,
}


@pytest.mark.parametrize("form", FRAMES)
def test_frames_in_any_form(form, clean):
    source = FRAMES[form](clean)
    before = source.copy() if isinstance(source, pd.DataFrame) else None
    prices = read_prices(source)
    assert_frame_equal(prices, clean, check_exact=True)
    assert prices.to_numpy().flags.c_contiguous
    prices.iloc[:] = 1.0
    if before is not None:
        assert_frame_equal(source, before)
        assert not source.attrs


def test_a_series_and_tickers_that_are_numbers(clean):
    series = clean["BBB"].copy()
    prices = read_prices(series)
    prices.iloc[0, 0] = 1.0
    assert_frame_equal(read_prices(series), clean[["BBB"]])
    assert list(read_prices(clean.set_axis([7203, 700, 9], axis=1))) == ["700", "7203", "9"]
    assert read_prices(clean.astype("float32")).to_numpy().dtype == np.float64


def test_a_bad_cell_is_named(clean):
    frame = clean.astype(object)
    frame.iloc[2, 1] = "oops"
    with pytest.raises(DataError, match=r"\(2020-01-08\), column BBB: 'oops' is not a number"):
        read_prices(frame)
    with pytest.raises(DataError, match="ndarray cannot be read"):
        read_prices(clean.to_numpy())
    with pytest.raises(DataError, match="no rows"):
        read_prices(pd.DataFrame())


def test_empty_rows_and_tickers_are_left_out_and_named(clean):
    frame = clean.assign(GONE=np.nan)
    frame.iloc[1] = np.nan
    prices = read_prices(frame)
    assert_frame_equal(prices, clean.drop(clean.index[1]))
    assert prices.attrs["portclust"]["notes"] == [
        "Tickers without any price were left out: GONE.",
        "Dates without any price were left out: 2020-01-07.",
    ]


ZONES = ["Asia/Tokyo", "Asia/Kolkata", "Pacific/Auckland", "Europe/Paris", "America/New_York"]


@pytest.mark.parametrize("zone", ZONES)
def test_local_midnights_saved_as_utc(zone, clean, save):
    clean = clean.set_axis(clean.index + pd.Timedelta(weeks=8))  # over a change of the clocks
    frame = clean.tz_localize(zone).tz_convert("UTC")
    assert_frame_equal(read_prices(frame), clean)
    assert_frame_equal(read_prices(save(frame.to_csv())), clean)
    assert_frame_equal(read_prices(frame, timezone=zone), clean)


def test_several_zones_in_one_table(clean, save):
    zones = ["Asia/Tokyo", "Europe/Paris", "America/New_York"]
    series = [clean[t].tz_localize(zone) for t, zone in zip(clean, zones, strict=True)]
    frame = pd.concat(series, axis=1, sort=True)
    for zone in ["UTC", *zones]:
        assert_frame_equal(read_prices(frame.tz_convert(zone)), clean)
    long = pd.concat(s.rename("close").reset_index().assign(ticker=s.name) for s in series)
    assert_frame_equal(read_prices(long), clean)
    assert_frame_equal(read_prices(save(long.to_csv())), clean)


@pytest.mark.parametrize("zone", ["UTC", None])
@pytest.mark.parametrize("hour", [6, 15, 16.5, 21])
def test_closing_times_keep_their_day(zone, hour, clean):
    frame = clean.set_axis(clean.index + pd.Timedelta(hours=hour)).tz_localize(zone)
    assert_frame_equal(read_prices(frame), clean)


def test_times_that_the_weekdays_cannot_settle_need_the_zone(clean):
    frame = clean.tz_localize("Asia/Tokyo").tz_convert("UTC")
    monthly = clean.set_axis(pd.date_range("2020", periods=40, freq="MS", tz="Asia/Tokyo"))
    for doubtful in (frame[6:9], frame.tz_localize(None), monthly.tz_convert("UTC")):
        with pytest.raises(DataError, match="--timezone"):
            read_prices(doubtful)
    assert_frame_equal(read_prices(frame[6:9], timezone="asia/tokyo"), clean[6:9])
    with pytest.raises(SettingsError, match="timezone"):
        read_prices(frame, timezone="Mars")


@pytest.mark.parametrize("saved_in", ["local", "UTC"])
@pytest.mark.parametrize(
    ("zone", "hours"),
    [
        ("America/New_York", range(10, 20)),
        ("Australia/Sydney", range(10, 17)),
        ("Asia/Riyadh", range(10, 16)),
    ],
)
def test_intraday_rows_become_the_local_days_last(zone, hours, saved_in, clean):
    if zone == "Asia/Riyadh":  # trades from Sunday to Thursday
        clean = clean.set_axis(clean.index - pd.Timedelta(days=1))
    bars = [(clean + hours[-1] - h).set_axis(clean.index + pd.Timedelta(hours=h)) for h in hours]
    frame = pd.concat(bars).tz_localize(zone).sample(frac=1, random_state=0)
    assert_frame_equal(read_prices(frame.tz_convert("UTC") if saved_in == "UTC" else frame), clean)


def test_a_separate_column_of_times(save):
    path = save("Date,Time,Close\n2020-01-02,4:00 PM,3.5\n2020-01-02,9:30 AM,2.5\n")
    assert read_prices(path).to_numpy().tolist() == [[3.5]]


@pytest.mark.parametrize(
    ("kind", "convert"),
    [
        (True, lambda r: r),
        ("percent", lambda r: 100 * r),
        ("log", np.log1p),
        ("log-percent", lambda r: 100 * np.log1p(r)),
        ("simple", lambda r: r.map("{:.12%}".format, na_action="ignore")),
        ("percent", lambda r: r.map("{:.12%}".format, na_action="ignore")),
        (True, lambda r: r.stack().rename("return").reset_index(level=1)),
    ],
)
def test_returns_are_compounded(kind, convert, clean):
    returns = clean.ffill().pct_change().where(clean.notna())
    prices = read_prices(convert(returns), returns=kind)
    assert_frame_equal(prices, 100 * clean / clean.bfill().iloc[0])
    assert prices.attrs["portclust"]["from_returns"]


def test_what_is_not_prices_is_refused_as_what_it_looks_like():
    prices = sample_prices()[-300:]
    returns = prices.pct_change()
    for source, kind, message in [
        (returns, None, "look like returns, not prices. Pass --returns "),
        (100 * returns, None, "--returns percent"),
        (1 + returns, None, r"1 \+ returns"),
        (returns.cov(), None, "covariance"),
        (pd.DataFrame(returns.cov().to_numpy()), None, "covariance"),
        (prices, True, "look like prices"),
        (100 * returns, True, "look like percent"),
        (returns, "percent", "look like fractions"),
        (returns.fillna(-1.5), True, "AAPL has a return of -1.5 on 2021-10-20"),
    ]:
        with pytest.raises(DataError, match=message):
            read_prices(source, returns=kind)


CRSP = """PERMNO,date,TICKER,PRC,RET,DLRET
10001,20200102,OLD,40,C,
10001,20200103,NEW,-22,0.1,
10001,20200106,NEW,,-99,
10001,20200107,NEW,11,-0.5,-0.3
10002,20200102,NEW,,B,
10002,20200103,NEW,10,C,
10002,20200106,NEW,12,0.2,
10002,20200107,NEW,,,-1
10003,20200106,CCC,5,0.25,
10003,20200107,CCC,5,0,S
"""


def test_crsp_prices_come_from_its_returns(save, tmp_path):
    prices = read_prices(save(CRSP))
    expected = [[100, 110, np.nan, 38.5], [np.nan, 100, 120, 120e-10], [np.nan, np.nan, 125, 125]]
    np.testing.assert_allclose(prices.T, expected)
    prices.to_parquet(tmp_path / "saved.parquet")
    for again in (prices, read_prices(prices), read_prices(tmp_path / "saved.parquet")):
        facts = json.loads(json.dumps(again.attrs["portclust"]))
        assert facts["vendor_delistings"] == ["10001", "10002"]
    assert read_prices(prices[["10002"]]).attrs["portclust"]["vendor_delistings"] == ["10002"]
    assert_frame_equal(read_prices(pd.read_csv(save(CRSP))), prices)
    assert read_prices(save(CRSP), price_column="PRC")["10001"].dropna().tolist() == [40, 22, 11]


@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 39), ("MAX_CELLS", 119)])
def test_limits(limit, value, clean, long, save, monkeypatch):
    monkeypatch.setattr(sizes, limit, value)
    files = [save(clean[t].to_csv(), f"{t}.csv") for t in clean]
    for source in (clean, save(clean.to_csv()), long, files):
        with pytest.raises(DataError, match=f"limit of {value}"):
            read_prices(source)


def test_a_long_table_is_refused_before_its_pivot():
    count = 30_000
    days = pd.date_range("1930", periods=count)
    long = pd.DataFrame({"date": days, "ticker": np.arange(count), "close": 1.5})
    with pytest.raises(DataError, match="30,000 rows by 30,000 columns"):
        read_prices(long)


def test_a_file_that_unpacks_too_large(clean, tmp_path, monkeypatch):
    clean.to_csv(tmp_path / "prices.csv.gz")
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    with pytest.raises(DataError, match="larger than the limit"):
        read_prices(tmp_path / "prices.csv.gz")


def test_the_sample():
    prices = sample_prices()
    assert prices.shape == (8313, 20)
    assert prices.loc["1990-01-02", "AMD"] == 4.125
    assert "examples only" in prices.attrs["portclust"]["notes"][0]
