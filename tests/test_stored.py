"""What each released format version wrote must keep opening. Never rewrite tests/stored/."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import portclust as pc
from portclust.api.migrations import MIGRATIONS
from portclust.files.manifest import FORMAT_VERSION

STORED = Path(__file__).parent / "stored"


def test_each_earlier_version_has_a_migration_and_a_stored_folder():
    earlier = [str(version) for version in range(1, FORMAT_VERSION)]
    assert sorted(folder.name for folder in STORED.iterdir()) == earlier
    assert len(MIGRATIONS) == len(earlier)


def test_a_version_1_backtest_opens_whole():
    stored = pc.load(STORED / "1/backtest")
    assert set(stored.tables) >= {
        "summary",
        "evidence",
        "equity",
        "weights",
        "trades",
        "clusters",
        "regimes",
    }
    assert stored.equity.index[-1] == pd.Timestamp("2022-12-28")
    assert stored.summary["final_equity"].to_dict() == stored.equity.iloc[-1].to_dict()
    again = pc.backtest(
        pc.sample_prices(), pc.Strategy(**stored.run["strategy"]), **stored.run["account"]
    )
    assert again.equity.iloc[-1].to_dict() == pytest.approx(stored.equity.iloc[-1].to_dict())


def test_a_version_1_sweep_opens_and_its_strategy_file_runs():
    folder = STORED / "1/sweep"
    stored, best = pc.load(folder), folder / "best.toml"
    assert stored.trials["picks"].tolist() == [3, 4]
    again = pc.backtest(
        pc.sample_prices(), pc.Strategy.from_toml(best), **pc.Account.from_toml(best).given()
    )
    assert again.summary["sharpe"].iloc[0] == pytest.approx(stored.trials["sharpe"].max())


def test_version_2_folders_open_and_give_their_reports_and_their_state():
    backtest, sweep, weights = (pc.load(STORED / "2" / k) for k in ("backtest", "sweep", "weights"))
    assert backtest.summary["final_equity"].to_dict() == backtest.equity.iloc[-1].to_dict()
    assert backtest.run["verdict"][0][:20] in backtest.report() and "picks" in sweep.report()
    strategy = pc.Strategy(**weights.run["strategy"])
    today = {"prices": pc.sample_prices().loc["2021":], "trade_date": "2022-12-08"}
    chained = pc.next_weights(strategy=strategy, previous=STORED / "2/weights", **today)
    assert chained.weights.to_dict() == pytest.approx(
        pc.next_weights(strategy=strategy, **today).weights.to_dict()
    )


def copy_of(kind, tmp_path):
    """With the times that its files had when they were written, which git does not keep."""
    folder = shutil.copytree(STORED / "1" / kind, tmp_path / kind)
    for file in folder.iterdir():
        os.utime(file, (1e9, 1e9))
    return folder


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def sweep_again(folder, **options):
    prices, grid = pc.sample_prices(), {"picks": [3, 4]}
    return pc.sweep(prices, grid, folder, start="2022-11", report=False, **options)


def test_a_version_1_sweep_is_not_resumed_and_force_sets_it_aside(tmp_path):
    folder, done = copy_of("sweep", tmp_path), []
    before = contents(folder)
    with pytest.raises(pc.OutputError, match=r"another version of portclust.*--force"):
        sweep_again(folder)
    assert contents(folder) == before
    sweep_again(folder, force=True, progress=lambda *step: done.append(step[1]))
    assert done[0] == 0 and pc.load(folder).run["format_version"] == FORMAT_VERSION
    assert set(before.values()) <= set(contents(folder).values())
    assert pc.load(folder / "version-1").trials.equals(pc.load(STORED / "1/sweep").trials)


def test_force_refuses_a_version_1_folder_with_a_file_edited_later(tmp_path):
    folder = copy_of("sweep", tmp_path)
    (folder / "best.toml").write_text("# edited")
    before = contents(folder)
    with pytest.raises(pc.OutputError, match=r"changed since portclust wrote it: best\.toml"):
        sweep_again(folder, force=True)
    assert contents(folder) == before and len(pc.load(folder).trials) == 2


@pytest.mark.parametrize(
    "table", sorted(STORED.glob("1/*/*.csv")), ids=lambda file: f"{file.parent.name}-{file.stem}"
)
def test_a_version_1_table_that_was_cut_short_is_refused(table, tmp_path):
    folder, whole = copy_of(table.parent.name, tmp_path), table.read_bytes()
    lines, cuts = whole.splitlines(keepends=True), [b"", whole[:-3]]
    if len(lines) > 1:
        lost = 2 if table.stem == "evidence" else 1  # No other table knows of its last row.
        cuts.append(b"".join(lines[:-lost]))
    for cut in cuts:
        (folder / table.name).write_bytes(cut)
        with pytest.raises(pc.OutputError, match=table.name):
            pc.load(folder)


def test_an_altered_cell_of_version_1_equity_is_refused(tmp_path):
    file = copy_of("backtest", tmp_path) / "equity.csv"
    file.write_text(file.read_text().replace("99900.09", "99000.09", 1))
    with pytest.raises(pc.OutputError, match=r"equity\.csv does not agree with summary"):
        pc.load(file.parent)
