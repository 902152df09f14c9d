"""What each released format version wrote must keep opening. Never rewrite tests/stored/."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import portclust as pc

STORED = Path(__file__).parent / "stored"


def test_a_version_1_backtest_opens_whole():
    stored = pc.load(STORED / "1/backtest")
    assert set(stored.tables) == {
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


def test_a_version_1_sweep_resumes_from_its_parts(tmp_path):
    folder, steps = shutil.copytree(STORED / "1/sweep", tmp_path / "sweep"), []
    options = {"start": "2022-11", "report": False, "progress": lambda *step: steps.append(step)}
    swept = pc.sweep(pc.sample_prices(), {"picks": [3, 4]}, folder, **options)
    assert not steps
    assert swept.trials["sharpe"].tolist() == pc.load(folder).trials["sharpe"].tolist()
