import json

import pandas as pd
import pytest

from portclust.cli.main import main
from tests.markets import market


@pytest.fixture(autouse=True)
def _index(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    market(rows=800)["S00"].to_csv("index.csv")


def test_an_index_is_labelled_and_hindsight_is_marked(tmp_path, capsys, sketches):
    assert main(["regimes", "index.csv", "--out", "o"]) == 0
    out, err = capsys.readouterr()
    assert out.startswith("S00, ") and "Walking forward" in out and "description only" in err
    assert "description only" in (tmp_path / "o/report.html").read_text(encoding="utf-8")
    assert list(pd.read_csv("o/weeks.csv"))[3:] == [
        f"{labels}_{level}"
        for labels in ("walk_forward", "hindsight")
        for level in ("class", "regime")
    ]
    assert main(["regimes", "index.csv", "--out", "o"]) == 2
    assert "--force" in capsys.readouterr().err


def test_the_sample_as_json_with_more_weeks(capsys):
    line = "regimes --end 1994 --regime-weeks 3 --random-starts 2 --no-report --json"
    assert main(line.split()) == 0
    printed = json.loads(capsys.readouterr().out)
    assert len(printed["seeds"]) == 3 and "return_2" in printed["centres"][0]
    assert printed["weeks"][-1]["date"] == "1994-12-30"
    assert printed["weeks"][-1]["next_return"] is None
