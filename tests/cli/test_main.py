import json
import os
import subprocess
import sys
from unittest.mock import Mock

import pytest
from numba.core import event

import portclust as pc
from portclust._util.compiled import before_loading
from portclust.cli import compiling
from portclust.cli.main import COMMANDS, main
from tests.markets import market


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    market().to_csv("prices.csv")

    def command(line):
        return main(line.split()), *capsys.readouterr()

    return command


@pytest.fixture
def blank_report(monkeypatch):
    monkeypatch.setattr(pc.Result, "report", lambda *_, **__: "")


def test_a_backtest_runs_into_a_new_dated_folder(run, tmp_path, blank_report):
    assert run("backtest prices.csv")[0] == 0
    (folder,) = tmp_path.glob("portclust-backtest-*")
    tables = {"clusters", "equity", "evidence", "regimes", "summary", "trades", "weights"}
    tables |= {"blend_evidence", "offsets", "exposure", "yearly", "costs", "pick_correlations"}
    tables |= {"diversification", "shares", "periods", "by_regime", "contributions", "merges"}
    tables |= {"holdings", "unit_value"}
    assert {file.name for file in folder.iterdir()} == {
        "report.html",
        "run.json",
        *(f"{t}.csv" for t in tables),
    }
    assert (
        (folder / "summary.csv")
        .read_text()
        .startswith(
            "strategy,cagr,volatility,sharpe,max_drawdown,turnover,exposure,pick_correlation,"
        )
    )


def test_flags_override_the_file_and_equal_python(run, tmp_path):
    (tmp_path / "s.toml").write_text(
        "picks = 3\nlookback = 60\nexposure.upward = 0.9\n[account]\ncost_bps = 50\ncapital = 7"
    )
    flags = (
        "--picks 4 --exposure downward=0.2 --cost-bps 5 --delisting-return -0.3 --baselines ward"
    )
    _, out, _ = run(
        f"backtest --strategy s.toml {flags} --gate prices.csv --json --no-report --random 3"
    )
    strategy = pc.Strategy(picks=4, lookback=60, exposure={"upward": 0.9, "downward": 0.2})
    expected = pc.backtest(
        market(), strategy, cost_bps=5, capital=7, baselines=["ward"]
    ).equity.iloc[-1]
    printed = json.loads(out)
    assert {row["strategy"]: row["final_equity"] for row in printed["summary"]} == pytest.approx(
        expected.to_dict()
    )
    assert len(printed["skill"]["random"]) == len(pc.load(printed["folder"]).random) == 3


def test_every_setting_has_a_flag_and_every_command_has_help(run, capsys):
    for command in COMMANDS:
        assert command in run("--help")[1]
        with pytest.raises(SystemExit, match="0"):
            run(f"{command} --help")
        text = capsys.readouterr().out
        for name in [*pc.Strategy.model_fields, *pc.Account.model_fields] * (command == "backtest"):
            assert f"--{name.replace('_', '-')} " in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bactest", "Did you mean 'backtest'"),
        ("backtest --stickyness 0", "Did you mean '--stickiness'"),
        ("backtest --picks 1", "at least 2"),
        ("backtest --picks", "expected one argument"),
        ("backtest missing.csv", "missing.csv"),
        ("backtest --strategy missing.toml", "missing.toml"),
        ("backtest --out prices.csv", "a file is in the way"),
        ("backtest --random 0", "at least 1"),
        ("backtest prices.csv --sector-max 0.5", "--sectors"),
        ("backtest prices.csv --max-weight 0.05", "max_weight 0.05 cannot hold"),
        ("backtest prices.csv --strategy stedy", "Did you mean 'steady'"),
        ("backtest prices.csv --strategy steady --strategy steady", "'steady' is taken"),
        ("backtest --capacity prices.csv", "--volume"),
        ("backtest prices.csv --capacity 1M,lots", "not 'lots'"),
        ("weights prices.csv --trade-date tomorrow", "year first"),
        ("weights prices.csv --cash -5", "worth nothing"),
        ("sweep prices.csv --out s", "--grid"),
    ],
)
def test_mistakes_exit_with_2_and_write_nothing(run, tmp_path, line, message):
    code, out, err = run(line)
    assert (code, out) == (2, "") and message in err
    assert [file.name for file in tmp_path.iterdir()] == ["prices.csv"]


def test_nothing_is_overwritten_without_force_and_force_spares_other_files(
    run, tmp_path, blank_report
):
    assert run("backtest prices.csv --out out")[0] == 0
    (tmp_path / "out/mine.txt").write_text("keep")
    assert "--force" in run("backtest prices.csv --out out --picks 3")[2]
    assert pc.load("out").run["strategy"]["picks"] is None
    assert run("backtest prices.csv --out out --picks 3 --force --no-report")[0] == 0
    assert pc.load("out").run["strategy"]["picks"] == 3
    assert (tmp_path / "out/mine.txt").exists() and not (tmp_path / "out/report.html").exists()
    assert "not a folder that portclust wrote" in run("backtest prices.csv --out . --force")[2]


def test_an_interrupted_save_leaves_nothing(run, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(pc.Result, "report", interrupt)
    assert run("backtest prices.csv --out out")[0] == 130
    assert [file.name for file in tmp_path.iterdir()] == ["prices.csv"]


def test_weights_writes_weights_and_orders(run, tmp_path):
    (tmp_path / "held.csv").write_text("Symbol;Quantity\nS01;100\n")
    code, out, _ = run("weights prices.csv --holdings held.csv --cash 5000 --out w")
    expected = pc.next_weights(market(), holdings={"S01": 100}, cash=5000)
    assert code == 0 and "Trade on 2016-08-11, which is already past, from prices up to" in out
    assert pc.load("w").weights.set_index("ticker")["weight"].to_dict() == pytest.approx(
        expected.weights.to_dict()
    )
    assert pc.load("w").orders["shares"].tolist() == expected.orders["shares"].tolist()


def test_sweep_prints_the_best_trials_and_their_assessment(run, tmp_path, sketches):
    (tmp_path / "grid.toml").write_text("picks = [3, 4]\nlookback = 60")
    code, out, _ = run("sweep prices.csv --grid grid.toml --out s --cost-bps 3 --workers 1")
    assert code == 0 and "deflated Sharpe ratio" in out
    assert pc.Account.from_toml("s/best.toml").cost_bps == 3
    assert (
        len(
            json.loads(run("sweep prices.csv --grid grid.toml --out s --cost-bps 3 --json")[1])[
                "trials"
            ]
        )
        == 2
    )


def test_help_and_refusals_import_nothing_heavy():
    script = """
import sys
from portclust.cli.main import COMMANDS, main
refused = [[name, wrong] for name in COMMANDS for wrong in ("--no-such-flag", "no-such.csv")]
for line in [*refused, ["clusters", "--period", "yaer"], ["regimes", "--random-starts", "-1"]]:
    assert main(line) == 2 and not {"numpy", "pandas"} & set(sys.modules), line
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0 and done.stderr.count("cannot be") == 2, done.stderr


def test_the_whole_process_imports_little_of_vectorbt_and_gets_the_same_equity(run):
    script = """
import sys
from portclust.cli.main import main
assert main() == 0 and "vectorbt.portfolio.dispatch" in sys.modules
unused = {"vectorbt.portfolio.base", "sklearn", "matplotlib", "ipywidgets", "scipy.stats._stats_py"}
assert "cvxpy" in sys.modules and not unused & set(sys.modules)
from scipy.stats import entropy, norm  # What was postponed is there when it is needed.
assert entropy([1, 1], base=2) == 1 and norm.cdf(0) == 0.5
assert not hasattr(sys.modules["scipy.stats"], "nothing")
import vectorbt.portfolio.nb  # what vectorbt falls back on without its Rust engine
"""
    line = "backtest prices.csv --no-baselines --no-report --out o"
    subprocess.run([sys.executable, "-c", script, *line.split()], check=True)
    same = pc.backtest("prices.csv", baselines=False)
    assert pc.load("o").equity.equals(same.equity)


def test_a_second_process_compiles_only_for_an_empty_cache_and_is_awaited(monkeypatch):
    child = Mock()
    monkeypatch.setattr(compiling.subprocess, "Popen", child)
    monkeypatch.setattr(compiling, "cores", lambda: 2)
    for cached, children in ((1, 0), (0, 1)):
        with compiling.compiling_trading_aside():
            for _ in range(cached + 1):
                before_loading[-1]("portclust.market.quotes")
            with event.trigger_event("numba:compile"):
                assert child.call_count == children and not child.return_value.wait.called
            before_loading[-1]("portclust.trading.bookkeeping")
            assert child.return_value.wait.call_count == children
    assert not before_loading and child.return_value.kill.called
    monkeypatch.setattr(sys, "argv", ["-c", *sys.path])
    exec(compiling.MODEL_BACKTEST.replace("gc.disable()", "").replace("_inits()", "_inits"), {})


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file/cache"),
    }
    script = (
        "import portclust as pc; print(pc.correlation_distance([[1, 2], [2, 1]])[0, 1].round(6))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | nowhere, capture_output=True, text=True
    )
    assert done.stdout == "2.0\n"


def test_force_does_not_replace_a_file_that_is_not_its_own(run, tmp_path):
    run("weights prices.csv --out w")
    (tmp_path / "w/orders.csv").write_text("mine")
    assert run("weights prices.csv --out w --force --cash 1000")[0] == 2
    assert (tmp_path / "w/orders.csv").read_text() == "mine" and len(pc.load("w").weights)


def test_a_folder_named_like_a_choice_is_not_prices(run, tmp_path):
    (tmp_path / "ward").mkdir()
    assert "\nward " in run("backtest prices.csv --baselines ward --no-report")[1]


def test_the_end_in_a_strategy_file_does_not_hide_todays_prices(run, tmp_path):
    (tmp_path / "s.toml").write_text('[account]\nend = "2016-03-01"')
    assert "prices up to 2016-08-10" in run("weights prices.csv --strategy s.toml")[1]


def test_exclusions_add_to_a_files_and_cash_may_be_negative(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text('account.exclude = ["MRK"]')
    (tmp_path / "held.csv").write_text("ticker,shares\nKO,1000\n")
    flags = "--strategy mine.toml --exclude KO --holdings held.csv --cash -5e3 --out next"
    assert main(["weights", *flags.split()]) == 0
    assert pc.load("next").run["account"]["exclude"] == ["MRK", "KO"]
