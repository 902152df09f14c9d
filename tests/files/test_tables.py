"""A user's own data, traded value, factors, and membership by date."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from portclust.errors import DataError
from portclust.files.factors import read_factors
from portclust.files.membership import membership_mask, read_membership
from portclust.files.series import read_cash_rate
from portclust.files.tables import read_table
from portclust.files.volume import read_traded_value

TICKERS = ["AAA", "BBB", "CCC"]


def stacked(frame, name):
    return frame.rename_axis(columns="ticker").stack().dropna().rename(name).reset_index()


@pytest.fixture
def signal(clean):
    return (clean - clean.bfill().iloc[0]).round(2)


FORMS = {
    "wide": lambda f: f,
    "across": lambda f: f.T,
    "long": lambda f: stacked(f, "my alpha"),
    "long with words": lambda f: stacked(f, "LOW").assign(name="A firm")[::-1],
    "foreign": lambda f: stacked(f, "Wert").rename(columns={"date": "Tag", "ticker": "Aktie"}),
    "under a name": lambda f: pd.concat({"alpha": f}, axis=1),
    "spelled otherwise": lambda f: f.rename(columns=str.lower).assign(other=1),
}


@pytest.mark.parametrize("form", FORMS)
def test_own_data_in_any_form(form, signal, save):
    frame = FORMS[form](signal)
    for source in (frame, save(frame.to_csv(sep=";", decimal=","))):
        assert_frame_equal(read_table(source, [*TICKERS, "DDD"]), signal)
    truths = FORMS[form](signal > 0)
    for source in (truths, save(truths.to_csv()), save(truths.to_csv().replace("True", "yes"))):
        assert_frame_equal(read_table(source, TICKERS), (signal > 0).astype(float))


def test_own_data_by_ticker_and_with_units(signal, save, tmp_path):
    for ticker in signal:
        save(signal[ticker].rename("PE").to_csv(), f"each/{ticker}.csv")
    for source in (tmp_path / "each", dict(signal.items()), signal.stack()):
        assert_frame_equal(read_table(source, TICKERS), signal)
    path = save("date,AAA,BBB,CCC\n2020-01,1.5B,(2.5%),$300M\n")
    assert read_table(path, TICKERS).loc["2020-01-31"].tolist() == [1.5e9, -0.025, 3e8]


def test_faulty_own_data(signal):
    for source, message in [
        (signal.add_prefix("X"), "XAAA.*none is a ticker of the prices"),
        (stacked(signal, "a").assign(b=1.5), "a, b. Keep only the one"),
        (signal.replace(0, np.inf), "AAA is infinite on 2020-01-06"),
        (signal.set_axis(["aaa", "Aaa", "B"], axis=1), "may stand for AAA"),
    ]:
        with pytest.raises(DataError, match=message):
            read_table(source, TICKERS)
    exact = read_table(signal.set_axis(["AAA.", "AAA", "B"], axis=1), TICKERS)
    assert exact["AAA"].equals(signal["BBB"])


@pytest.fixture
def shares(clean):
    return (clean * 0 + np.random.default_rng(2).integers(0, 10**6, clean.shape)).round()


def test_traded_value_in_any_form(clean, long, shares, save, tmp_path):
    traded, volume = clean * shares, stacked(shares, "v")["v"]
    fields = {"Adj Close": clean / 2, "Close": clean, "Volume": shares}
    for ticker in clean:
        own = pd.DataFrame({name: frame[ticker] for name, frame in fields.items()})
        save(own.to_csv(), f"each/{ticker}.csv")
    crsp = long.rename(columns={"close": "PRC"}).assign(PRC=-long["close"], RET=0.1, VOL=volume)
    priced = [tmp_path / "each", pd.concat(fields, axis=1), long.assign(volume=volume), crsp]
    priced += [long.assign(volume=7, traded_value=volume * long["close"])]
    for source in priced:
        assert_frame_equal(read_traded_value(source, TICKERS, from_prices=True), traded)
    for source in (*priced, traded, traded.stack(), save(stacked(traded, "Umsatz").to_csv())):
        assert_frame_equal(read_traded_value(source, TICKERS), traded)


def test_volume_by_the_month_and_by_the_hour(save):
    crsp = "PERMNO,date,PRC,VOL\n1,20200131,10,5\n1,20200228,20,-99\n1,20200331,-30,2\n"
    found = read_traded_value(save(crsp), ["1"])["1"]
    np.testing.assert_array_equal(found, [5000, np.nan, 6000])
    hours = "time,Close,Volume\n" + "2020-01-02 10:00,2.5,10\n" * 2 + "2020-01-02 11:00,3,1.5K\n"
    assert read_traded_value(save(hours, "A.csv"), ["A"])["A"].tolist() == [4525]


def test_what_is_not_traded_value(clean, long, shares):
    for source, message in [
        (clean, "these are prices"),
        (long, "no volume"),
        (stacked(shares, "Volume"), "'Volume' counts shares"),
        (stacked(shares, "shares"), "'shares' counts shares"),
        (pd.concat({"Volume": shares}, axis=1), "'Volume' counts shares"),
        (shares.add_suffix(".Volume"), "'Volume' counts shares"),
        (long.rename(columns={"close": "adj close"}).assign(volume=5), "no unadjusted close"),
        (stacked(shares, "Traded value ($m)"), "thousands, millions"),
        (long.assign(vol=5, amount=long["close"] / 2), "lots or thousands"),
        (-shares, "AAA has a traded value of -.* on 2020-01-06"),
    ]:
        with pytest.raises(DataError, match=message):
            read_traded_value(source, TICKERS)
    with pytest.raises(DataError, match="these are prices"):
        read_traded_value(clean * 1e4, TICKERS, from_prices=True)


def french(percent, spelling):
    prose = "This file was made from a database of stocks, bonds, bills, and more, in full.\n"
    table = percent.rename_axis(None).to_csv(date_format=spelling, float_format="%7.2f")
    header = table.partition("\n")[0]
    annual = (
        f"\n Annual Factors: January-December\n{header}\n  2020{',  1.50' * percent.shape[1]}\n"
    )
    return f"{prose}Missing data are -99.99.\n\n{table}{annual}\nCopyright 2024\n"


def factors(step, size):
    days = pd.DatetimeIndex(list(pd.date_range("2020", periods=60, freq=step)), name="date")
    values = np.random.default_rng(3).normal(0, size, (60, 3)).round(2)
    return pd.DataFrame(values, days, ["Mkt-RF", "SMB", "Mom"]).assign(RF=round(size / 10, 2))


STEPS = [("B", "%Y%m%d", 0.5), ("W-FRI", "%Y%m%d", 1.5), ("ME", "%Y%m", 4)]


@pytest.mark.parametrize(("step", "spelling", "size"), STEPS)
def test_factors_in_any_form(step, spelling, size, save):
    percent = factors(step, size)
    expected = percent.drop(columns="RF") / 100
    signed = percent.map("{}%".format)
    for source in (save(french(percent, spelling)), percent, percent / 100, signed):
        assert_frame_equal(read_factors(source), expected)
    assert_frame_equal(read_factors(stacked(percent, "ret"))[list(expected)], expected)
    momentum = percent[["Mom"]][2:]
    momentum.iloc[0] = -99.99
    files = [
        save(french(percent.drop(columns="Mom"), spelling), "three.csv"),
        save(french(momentum, spelling), "momentum.csv"),
    ]
    assert_frame_equal(read_factors(files), expected[3:], check_freq=False)


def test_monthly_factors_meet_however_they_are_dated():
    sources = [factors("MS", 4)[["SMB"]], factors("BME", 4)[["Mom"]] / 100]
    assert_frame_equal(read_factors(sources), factors("ME", 4)[["SMB", "Mom"]] / 100)


def test_faulty_factors(clean):
    monthly = factors("ME", 4)
    for sources, message in [
        ([monthly, factors("B", 1)], "is monthly and .* is daily"),
        (clean, "look like levels"),
        (monthly.assign(SMB=monthly["SMB"] / 100), "percent and SMB like fractions"),
        ([monthly, monthly * 2], "Mkt-RF differs"),
        ([monthly[["SMB"]][:30], monthly[["Mom"]][30:]], "no date on which all"),
        (monthly[["RF"]], "RF is not one"),
    ]:
        with pytest.raises(DataError, match=message):
            read_factors(sources)


@pytest.mark.parametrize(("step", "spelling", "size"), STEPS)
def test_cash_earns_rf_from_the_row_before(step, spelling, size, save):
    percent = factors(step, size)
    percent.iloc[30:, -1] *= 2
    for source in (save(french(percent, spelling)), save((percent / 100).to_csv(), "f.csv")):
        rates = read_cash_rate(source)
        assert list(rates.index[1:]) == list(percent.index[:-1])
        days = 365.25 / 252 if step == "B" else (percent.index - rates.index).days
        np.testing.assert_allclose((1 + rates) ** (days / 365.25) - 1, percent["RF"] / 100)


@pytest.mark.parametrize(
    ("series", "earned"),
    [
        ("DTB3", (100 / (100 - 5.35 * 91 / 360)) ** (365.25 / 91) - 1),
        ("DTB1YR", 0.05739),
        ("DGS10", 1.02675**2 - 1),
        ("SOFR", np.exp(0.0535 * 365.25 / 360) - 1),
        ("OTHER", 0.0535),
    ],
)
def test_freds_quotes_become_what_a_year_earns(series, earned, save):
    rates = read_cash_rate(save(f"observation_date,{series}\n2023-08-01,5.35\n"))
    assert rates.iloc[0] == pytest.approx(earned, abs=5e-5)


def test_a_monthly_average_is_known_at_the_months_end(save):
    rows = [f"2023-0{month}-01,{month}.25\n" for month in range(1, 6)]
    for count in (1, 2, 5):
        rates = read_cash_rate(save("DATE,TB3MS\n" + "".join(rows[:count])))
        assert list(rates.index) == list(pd.date_range("2023", periods=count, freq="ME"))


@pytest.fixture
def members(clean):
    """Who is in, on every tenth day."""
    table = [[1, 1, 0, 1], [1, 0, 1, 1], [1, 0, 1, 1], [0, 1, 1, 1]]
    return pd.DataFrame(table, clean.index[5::10], ["AAA", "BBB", "T", "Y"]).astype(bool)


def lists(members):
    return members.apply(lambda row: list(row.index[row]), axis=1).rename("tickers")


def changes(members):
    return stacked(members.astype(int).where(members != members.shift()), "member")


MEMBERS = {
    "true and false": lambda m: m,
    "ones and zeros": lambda m: m.astype(int),
    "ones and blanks": lambda m: m.astype(float).where(m),
    "crosses": lambda m: m.map({True: "x", False: None}.get),
    "across": lambda m: m.T,
    "weights": lambda m: m / 3,
    "long": lambda m: stacked(m, "flag"),
    "long among others": lambda m: stacked(m, "in_index").assign(size=1.5),
    "only the changes": changes,
    "a row for each member": lambda m: stacked(m.where(m), "x").drop(columns="x"),
    "a slip": lambda m: lists(m).str.join(",").replace({"AAA,BBB,Y": "AAA,BBB,Y,aaa."}),
    "with weights": lambda m: stacked(m.where(m), "x").assign(x=33.3, name="A firm"),
    "lists": lambda m: lists(m).to_frame(),
    "commas": lambda m: lists(m).str.join(", "),
    "spaces": lambda m: lists(m).str.join(" "),
    "a cell for each": lambda m: lists(m).apply(pd.Series).add_prefix("member "),
}


@pytest.mark.parametrize("form", MEMBERS)
def test_membership_by_date(form, members, clean, save):
    expected = members.reindex(clean.index, method="ffill", fill_value=False)
    frame = MEMBERS[form](members)
    for source in (frame, save(frame.to_csv()), lists(members).to_dict()):
        mask, unpriced = membership_mask(read_membership(source), clean.index, list(members))
        assert (mask.tolist(), unpriced) == (expected.to_numpy().tolist(), [])


def test_what_is_not_membership(clean, save):
    added = "date,ticker,action\n2020-01-02,A,add\n2020-01-02,B,add\n2020-02-03,C,add\n"
    spells = "Aktie,Von,Bis\nA,2020-01-02,2021-01-04\nB,2020-01-02,2022-01-03\n"
    for source, message in [
        (clean, "neither true nor false"),
        (save(added), "list of changes"),
        (save(spells, "spells.csv"), "Give spells"),
    ]:
        with pytest.raises(DataError, match=message):
            read_membership(source)
