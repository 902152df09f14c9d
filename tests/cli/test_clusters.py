import json

import pandas as pd
import pytest

import portclust as pc
from portclust.cli.main import main
from tests.markets import market

TABLES = ("overview", "members", "moves", "events", "linkages", "merges")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_sample_is_described_in_a_new_dated_folder(tmp_path, capsys, sketches):
    assert main(["clusters", "--start", "2020", "--detail", "1"]) == 0
    (folder,) = tmp_path.glob("portclust-clusters-*")
    manifest, out = json.loads((folder / "run.json").read_text()), capsys.readouterr().out
    assert set(manifest["files"]) == {"report.html", *(f"{name}.csv" for name in TABLES)}
    assert manifest["kind"] == "clusters" and manifest["settings"]["start"] == "2020-01-01"
    assert pc.load(folder).overview["stocks"].tolist() == [20] * 3
    assert "The clusters of 2022" in out and "CVX XOM" in out


def test_a_ticker_like_a_formula_stays_text_in_every_table(tmp_path, capsys):
    prices = market().rename(columns={"S00": "=1+1"})
    prices.to_csv("prices.csv")
    pd.DataFrame({"ticker": prices.columns, "sector": "@x"}).to_csv("sectors.csv", index=False)
    line = "clusters prices.csv --sectors sectors.csv --period quarter --out o --no-report --json"
    assert main(line.split()) == 0
    assert json.loads(capsys.readouterr().out)["members"][0]["ticker"] == "=1+1"
    cells = {c for file in tmp_path.glob("o/*.csv") for c in pd.read_csv(file).to_numpy().flat}
    assert {"'=1+1", "'@x"} <= cells and not any(str(cell)[0] in "=@" for cell in cells)


def test_flags_override_a_strategy_file(tmp_path, capsys):
    (tmp_path / "mine.toml").write_text('linkage = "single"\nclusters = 3\n[account]\nstart = 2021')
    line = "clusters --strategy mine.toml --clusters 4 --no-report --json"
    assert main(line.split()) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [row["clusters"] for row in printed["overview"]] == [4, 4]
    assert printed["settings"]["linkage"] == "single"
