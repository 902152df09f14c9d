import json

import pytest

from portclust.cli.main import main
from portclust.files.sample import sample_prices


@pytest.fixture
def faulty(tmp_path):
    prices = sample_prices().loc["2015":"2019"]
    prices.loc["2016-06-01":, "KO"] /= 2
    prices.loc["2017-03-01":"2017-03-31", "PG"] = 80.0
    prices.loc["2018-05-01":"2018-05-03", "GE"] = None
    prices.iloc[100, 1:] = None
    path = tmp_path / "long.csv"
    prices.rename_axis(columns="Symbol").stack().rename("Adj Close").to_csv(path)
    return str(path)


def test_it_says_how_it_read_and_what_looks_wrong(faulty, capsys):
    assert main(["check", faulty]) == 0
    text = " ".join(capsys.readouterr().out.split())
    for expected in [
        "20 tickers, 1,258 rows from 2015-01-02 to 2019-12-31; exchange days, 252 rows a year",
        "Prices are from the column 'Adj Close'.",
        "too few stocks have a price: 2015-05-28.",
        "Survivorship",
        "KO 2016-06-01 split -49.9%",
        "PG 2017-03-01 2017-03-31 23",
        "GE 2018-05-01 2018-05-03 3",
    ]:
        assert expected in text


def test_json(faulty, capsys):
    assert main(["check", faulty, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [(move["ticker"], move["kind"]) for move in report["moves"]] == [("KO", "split")]
    assert report["dropped"] == ["2015-05-28"]


def test_reading_flags_and_a_single_stock(tmp_path, capsys):
    path = tmp_path / "ERIC.csv"
    path.write_text("Dato;Luk;Antal\n01/02/2020;1,234;5\n02/02/2020;1,235;6\n")
    flags = ["--price-column", "luk", "--date-order", "dmy", "--decimal", "comma"]
    assert main(["check", str(path), *flags]) == 0
    text = capsys.readouterr().out
    assert "2 rows from 2020-02-01 to 2020-02-02" in text
    assert "Suspect moves: none" in text


def test_flags_that_choose_rows_text_and_dates(tmp_path, capsys):
    rows = [
        f"2020-0{m}-01,Лукойл,{kind},1{m}.{len(kind)}\n" for m in (1, 2, 3) for kind in ("Q", "BL")
    ]
    path = tmp_path / "bars.csv"
    path.write_text("date,symbol,series,close\n" + "".join(rows), encoding="cp1251")
    assert main(["check", str(path)]) == 2
    message = " ".join(capsys.readouterr().err.split())
    assert "--where 'series=Q'" in message and "--encoding" in message
    flags = ["--where", "series=Q", "--encoding", "cp1251", "--dated", "start", "--json"]
    assert main(["check", str(path), *flags]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["tickers"], report["last_date"]) == (["Лукойл"], "2020-03-31")
