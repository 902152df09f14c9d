"""A folder from `load` in place of the result that was saved."""

import json
import re
import shutil
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import portclust as pc
from portclust import plot
from portclust.api.load import Stored
from portclust.cli.main import main
from portclust.files.typed_csv import write_csv

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")
VERSION_1 = Path(__file__).parents[1] / "stored/1"
NEED_PRICES = {"clusters": {"correlations-2018", "linkages-2018"}, "regimes": {"seeds"}}


def pictures(page):
    return dict(re.findall(r'<figure id="(.*?)">(.*?)</figure>', page, re.DOTALL))


def written(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def as_version_1(folder, tmp_path):
    """That format had no `features`, description, checksums or types."""
    copy = shutil.copytree(folder, tmp_path / "old")
    run = json.loads((copy / "run.json").read_text(encoding="utf-8"))
    run = {key: run[key] for key in ("kind", "settings", "data", "findings", "notes", "files")}
    run |= {"format_version": 1, "files": [name for name in run["files"] if name != "features.csv"]}
    (copy / "run.json").write_text(json.dumps(run))
    return pc.load(copy)


@pytest.mark.parametrize("kind", ["backtest", "sweep"])
def test_a_folder_gives_the_very_same_report(kind, folders, sketches):
    same = pc.load(folders[kind]).report(details=True) == written(folders[kind])
    assert same  # A comparison of megabytes would take pytest minutes to explain.


@pytest.mark.parametrize("kind", NEED_PRICES)
def test_a_history_lacks_only_what_needs_the_prices(kind, folders, tmp_path, sketches):
    first = pictures(written(folders[kind]))
    again = pictures(pc.load(folders[kind]).report())
    assert {name for name in first if first[name] != again.get(name)} == NEED_PRICES[kind]
    assert pictures(as_version_1(folders[kind], tmp_path).report()).keys() == again.keys()


def test_version_1_weeks_give_their_points(folders, regimes, tmp_path):
    assert np.allclose(as_version_1(folders["regimes"], tmp_path).features, regimes.points[2:])


def test_a_version_1_backtest_has_a_report(sketches):
    stored = pc.load(VERSION_1 / "backtest")
    page = stored.report()
    shown = ["growth", "drawdown"]
    assert list(pictures(page)) == shown
    opening = page.split("<figure")[0]
    assert all(line in page for line in stored.run["findings"]) and "Survivorship" in opening
    assert "96,613" in opening


def test_a_version_1_backtest_gives_its_skill(folders, skill, tmp_path, sketches):
    folder = shutil.copytree(VERSION_1 / "backtest", tmp_path / "old")
    run = json.loads((folder / "run.json").read_text(encoding="utf-8"))
    offsets = skill.offsets[skill.offsets["strategy"] == "single"].set_index("offset")
    for name, table in (skill.tables() | {"offsets": offsets}).items():
        write_csv(table, folder / f"{name}.csv")
        run["files"].append(f"{name}.csv")
    (folder / "run.json").write_text(json.dumps(run))
    page = pc.load(folder).report()
    assert pictures(page)["random"] == pictures(written(folders["backtest"]))["random"]
    assert skill.findings[0] in page


def test_a_version_2_backtest_has_a_memo_and_an_appendix(tmp_path, sketches):
    folder = shutil.copytree(VERSION_1.parent / "2/backtest", tmp_path / "old")
    run = pc.load(folder).run
    assert main(["report", str(folder), "--details"]) == 0
    page = unescape((folder / "details.html").read_text(encoding="utf-8"))
    answer, method = page.split("<h2>The method")
    assert "Its last targets" in answer and "<h2>Appendix" in method
    assert run["verdict"][0] in answer and all(line in page for line in run["verdict"])
    assert main(["report", str(folder), "--details"]) == 2
    assert main(["report", str(folder), "--out", str(folder / "equity.csv"), "--force"]) == 2


def test_a_version_1_backtest_gives_its_years():
    stored = pc.load(VERSION_1 / "backtest")
    years, summary = stored.yearly.set_index("strategy"), stored.summary
    assert np.allclose(100_000 * (1 + years["return"]), summary["final_equity"])
    span = (len(stored.equity) - 1) / 252
    assert np.allclose(years[["turnover", "costs"]], summary[["turnover", "costs"]] * span)


def test_a_version_1_sweep_has_a_report(ax, sketches):
    stored = pc.load(VERSION_1 / "sweep")
    assert list(pictures(stored.report())) == ["heat-maps-1"]
    cells = plot.heat_map(stored, "picks", None, ax=ax).images[0].get_array()
    assert np.allclose(cells, stored.trials["sharpe"])


def test_a_folder_stands_in_for_skill_and_capacity(folders, skill, capacity):
    stored = pc.load(folders["backtest"])
    for draw, subject in ((plot.random_picks, skill), (plot.capacity, capacity)):
        ours, theirs = (
            draw(s, Figure().subplots()).lines[0].get_xydata() for s in (stored, subject)
        )
        assert np.array_equal(ours, theirs)


def test_what_a_folder_cannot_give_is_named(folders, prices, tmp_path, ax):
    old, new = pc.load(VERSION_1 / "backtest"), {k: pc.load(f) for k, f in folders.items()}
    weights = pc.load(pc.next_weights(prices).save(tmp_path / "weights"))
    unfinished = Stored(new["sweep"].run | {"finished": False}, {})
    for attempt, reason in (
        (lambda: plot.tree(old, ax), "'merges', and this backtest folder"),
        (lambda: plot.diversification(old, ax), "'diversification'"),
        (lambda: plot.turnover(new["sweep"], ax), "'equity', and this sweep folder"),
        (lambda: plot.tree(new["backtest"], ax, date="2018"), "needs the prices"),
        (lambda: plot.correlation_matrix(new["clusters"], ax), "needs the prices"),
        (lambda: plot.period_tree(new["clusters"], ax, linkage="single"), "needs the prices"),
        (lambda: plot.weekly_scatter(new["regimes"], ax, start=1), "needs the prices"),
        (weights.report, "A weights folder has no report"),
        (unfinished.report, "not finished"),
    ):
        with pytest.raises(pc.DataError, match=reason):
            attempt()
