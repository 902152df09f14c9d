"""Comparing named strategies, varying a preset, and files that extend others."""

import json
from types import SimpleNamespace

import pytest

import portclust as pc
from portclust.cli.main import main
from portclust.settings.grid import read_grid
from portclust.studies.sweeps import workers
from tests.markets import market

PRICES = market(rows=700)
STEADY = pc.Strategy.preset("steady")


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_named_strategies_are_ranked_and_assessed_as_their_own_backtests(tmp_path):
    short = pc.Strategy(lookback=60)
    ideas = [STEADY.replace(lookback=60), short.replace(picks=3), short.replace(picks=5)]
    swept = pc.sweep(PRICES, ideas, tmp_path / "out", report=False)
    names = ["steady", "hausdorff (picks=3)", "hausdorff (picks=5)"]
    assert swept.trials["strategy"].tolist() == names and swept.varied == ["strategy"]
    assert swept.assessment[["overfitting_probability", "walk_forward_sharpe"]].notna().all().all()
    for trial, idea in enumerate(ideas):
        alone = pc.backtest(PRICES, idea, baselines=False, **swept.account(trial))
        assert alone.equity.iloc[-1, 0] == swept.trials.at[trial, "final_equity"]
    assert pc.Strategy.from_toml(tmp_path / "out/best.toml") == swept.best
    with pytest.raises(pc.OutputError, match="another grid"):
        pc.sweep(PRICES, [ideas[0].replace(tranches=2), *ideas[1:]], tmp_path / "out")


def test_the_command_varies_each_strategy_with_the_grid(write, capsys):
    PRICES.to_csv("prices.csv")
    write("grid.toml", "picks = [3, 4]")
    write("mine.toml", 'name = "mine"\npicks = 9\n[account]\ncost_bps = 3')
    command = "sweep prices.csv --strategy steady --strategy mine.toml --grid grid.toml --out out"
    assert main(f"{command} --lookback 60 --no-report --json".split()) == 0
    assert json.loads(capsys.readouterr().out)["findings"]
    trials = pc.load("out").trials[["picks", "strategy", "cost_bps"]]
    assert trials.to_numpy().tolist() == [[n, s, 3] for n in (3, 4) for s in ("steady", "mine")]


def test_a_grid_changes_only_what_it_names(write):
    content = {"keep_lowest": {"beta": [0.5, 0.8]}}
    by_file = read_grid(write("grid.toml", 'extends = "steady"\nkeep_lowest.beta = [0.5, 0.8]'))
    for grid in (read_grid(content, "steady"), by_file):
        last = grid.strategy({name: values[-1] for name, values in grid.decision.items()})
        assert last == STEADY.replace(keep_lowest={"volatility": 0.5, "beta": 0.8})
    assert read_grid({"a": STEADY, "b": STEADY}).decision == {"strategy": ["a", "b"]}
    assert list(read_grid(["steady", STEADY]).strategies) == ["steady #1", "steady #2"]


def test_a_file_extends_a_preset_or_a_file_with_its_own_paths(write):
    costs = write("firm/costs.csv", "ticker,cost_bps\nA,5")
    write(
        "firm/base.toml",
        'extends = "steady"\npicks = 5\n[account]\ncost_bps = "costs.csv"\nexclude = ["A"]',
    )
    file = write("mine.toml", 'extends = "firm/base.toml"\nkeep_lowest = {}\naccount.exclude = "B"')
    assert pc.Strategy.from_toml(file) == STEADY.replace(picks=5, keep_lowest=None)
    assert pc.Account.from_toml(file) == pc.Account(cost_bps=costs, exclude=["A", "B"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "stedy"', "Did you mean 'steady'"),
        ('extends = "gone.toml"', r"a\.toml: .*gone\.toml: No such file"),
        ('extends = "b.toml"', "leads back"),
        ('extends = ["steady"]', "one preset or file"),
        ('[account]\nextends = "steady"', "top of the file"),
    ],
)
def test_a_bad_parent_is_refused(text, message, write):
    write("b.toml", 'extends = "a.toml"')
    with pytest.raises(pc.SettingsError, match=message):
        pc.Strategy.from_toml(write("a.toml", text))


@pytest.mark.parametrize("grid", [None, [], [3], 3, {"extends": "steady"}])
def test_what_is_neither_a_grid_nor_strategies_is_refused(grid):
    with pytest.raises(pc.SettingsError, match="strateg"):
        pc.sweep(PRICES, grid)


@pytest.mark.parametrize(
    ("count", "trials", "work", "early", "used"),
    [
        (None, 500, 10**9, 1, 4),
        (None, 500, 10, 1, 1),
        (None, 9, 10**9, 0, 4),
        (1, 500, 10**9, 0, 1),
    ],
)
def test_processes_start_early_for_many_trials_and_only_once(
    count, trials, work, early, used, monkeypatch
):
    started, closed = [], []

    def start(size):
        started.append(SimpleNamespace(workers=size, close=lambda: closed.append(size)))
        return started[-1]

    monkeypatch.setattr(workers, "ProcessPool", start)
    monkeypatch.setattr(workers, "cores", lambda: 4)
    with workers.Workers(count, None, trials) as starting:
        assert len(started) == early and starting.pool(work).workers == used
    assert len(closed) == len(started) <= 1
