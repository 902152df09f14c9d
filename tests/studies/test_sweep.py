import re
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from unittest.mock import Mock

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from matplotlib.figure import Figure

import portclust as pc
from portclust.decision import correlations, gate, scan
from portclust.results.figures import figures
from portclust.studies.sweeps import workers
from portclust.studies.sweeps.assessment import assess
from portclust.studies.sweeps.pools import Pool
from tests.markets import market, ragged, signal, traded_value
from tests.options import SECTORS, at_least_average, best_signal

PRICES = ragged(rows=900)
GRID = {
    "lookback": [60, 120],
    "linkage": ["hausdorff", "single"],
    "picks": [3, 5],
    "clusters": [4, 9],
    "exposure": {"downward": [0, 0.5]},
    "account": {"cost_bps": [0, 30], "cash_rate": 0.02},
}
# Equal weights, from a step that kills its process once, or waits for the test to kill the sweep.
STEP = """
import os, time
from pathlib import Path

def weights(returns):
    here = Path(__file__).parent
    if returns.shape == (120, 3):
        while (here / "wait").exists():
            (here / f"waiting-{os.getpid()}").touch()
            time.sleep(0.05)
        try:
            (here / "die").unlink()
            os._exit(9)
        except FileNotFoundError:
            pass
    return [1 / returns.shape[1]] * returns.shape[1]
"""
FRAGILE = 'lookback = [60, 120]\npicks = [3, 4]\nweights = "fragile:weights"\nrebalance = "quarter"'


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep") / "out"
    return pc.sweep(PRICES, GRID, folder, workers=1), folder


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as running:
        yield running.scheduler_address


@pytest.fixture
def fragile(tmp_path):
    """A grid file, and the bytes of its trials.csv from an undisturbed run."""
    (tmp_path / "fragile.py").write_text(STEP)
    (tmp_path / "grid.toml").write_text(FRAGILE)
    pc.sweep(PRICES, tmp_path / "grid.toml", tmp_path / "calm", workers=1, report=False)
    return tmp_path / "grid.toml", (tmp_path / "calm/trials.csv").read_bytes()


def assert_each_equals_its_backtest(result, prices):
    for number, row in result.trials[result.trials["error"].isna()].iterrows():
        account = result.account(number)
        alone = figures(
            pc.backtest(prices, result.strategy(number), baselines=False, **account).run()
        )
        assert row[list(alone)].to_dict() == alone


def test_every_trial_equals_the_same_strategy_run_alone(swept):
    result, _ = swept
    assert result.trials["start"].unique().tolist() == [f"{PRICES.index[121]:%F}"]
    assert_each_equals_its_backtest(result, PRICES)


SHORT = ragged()
TABLES = {"data": {"alpha": signal(SHORT)}, "volume": traded_value(SHORT), "sectors": SECTORS}
CAPS = pd.Series({"S01": 0.1, "S02": 0.0})


@pytest.mark.parametrize(
    "grid",
    [
        {"keep_highest": {"alpha": [8, 0.8]}, "representative": ["alpha", best_signal]},
        {"max_weight": [None, CAPS, CAPS * 2], "constraints": [None, at_least_average], "picks": 8},
        {"tranches": [1, 3], "rebalance": ["month_end", ["2015-06-06", "2015-11-03"]]},
        {"max_volume_days": [None, 0.2], "account": {"capital": [1e6, 1e7], "impact": [0, 1]}},
        {"max_short": [0, 0.3], "picks": "all", "account": {"borrow_bps": [0, 500]}},
        {"weights": ["alpha", "equal"], "account": {"data_lag": [0, 45]}},
    ],
    ids=lambda grid: "-".join(grid),
)
def test_trials_with_own_data_limits_and_costs_equal_their_backtests(grid):
    result = pc.sweep(SHORT, grid, lookback=60, workers=1, **TABLES)
    assert result.trials["error"].isna().all()
    assert result.trials["final_equity"].nunique() > len(result.trials) / 2
    assert_each_equals_its_backtest(result, SHORT)


def test_the_best_file_repeats_a_trial_with_tables_dates_and_limits(tmp_path):
    TABLES["data"]["alpha"].to_csv(tmp_path / "alpha.csv")
    grid = {
        "keep_highest": {"alpha": [8, 10]},
        "max_weight": CAPS,
        "constraints": "tests.options:at_least_average",
        "rebalance": ["2015-06-06", "2015-11-03"],
        "account": {"data": {"alpha": tmp_path / "alpha.csv"}, "cost_bps": CAPS * 300},
    }
    settings = {"lookback": 60, "tranches": 2, "max_short": 0.2, "report": False}
    trials, best = (
        pc.sweep(SHORT, grid, tmp_path / "o", **settings).trials,
        tmp_path / "o/best.toml",
    )
    again = pc.backtest(SHORT, pc.Strategy.from_toml(best), account=pc.Account.from_toml(best))
    assert again.summary["sharpe"].iloc[0] == trials["sharpe"].max()


@pytest.mark.parametrize("setting", ["data", "volume", "max_weight", "cost_bps"])
def test_a_sweep_is_not_resumed_once_a_side_table_has_changed(setting, tmp_path):
    def run(x):
        tables = {
            "data": {"alpha": signal(SHORT, x)},
            "volume": traded_value(SHORT, seed=x),
            "max_weight": CAPS * x,
            "cost_bps": pd.Series(5.0 * x, SHORT.columns),
        }
        given = {setting: tables[setting]}
        return pc.sweep(SHORT, {"picks": [4, 5]}, tmp_path / "o", report=False, **given).trials

    pd.testing.assert_frame_equal(run(1), run(1))
    with pytest.raises(pc.OutputError, match="other data"):
        run(2)


def test_suspect_prices_come_first_and_a_ruined_trial_has_no_rank():
    prices = market()
    prices.iloc[330:] *= 0.8
    prices.iloc[-3:, :3] *= 3
    grid = {"picks": "all", "weights": "equal", "gate": False, "max_leverage": [1, 10]}
    swept = pc.sweep(prices, grid, volatility_target=2)
    assert swept.findings[0].startswith("Suspect prices changed the final equity of 1 of the 2")
    assert swept.findings[-1] == "Trials whose equity reached zero, and that have no rank: 1."
    assert swept.trials["rank"].isna().tolist() == [False, True]


def test_trials_that_cannot_run_are_recorded_and_accounts_are_ranked_apart(swept):
    trials = swept[0].trials
    assert trials["error"].notna().equals((trials["picks"] == 5) & (trials["clusters"] == 4))
    for _, own in trials.dropna(subset="rank").groupby("cost_bps"):
        assert own.sort_values("sharpe", ascending=False, kind="stable")["rank"].tolist() == list(
            range(1, 25)
        )


def test_the_exported_files_repeat_the_best_trials(swept):
    result, folder = swept
    for name, best in zip(
        ("best.toml", "best-2.toml"), result.assessment["best_trial"], strict=True
    ):
        account = pc.Account.from_toml(folder / name).given()
        again = pc.backtest(PRICES, pc.Strategy.from_toml(folder / name), **account)
        assert again.summary["sharpe"].iloc[0] == pc.load(folder).trials.loc[best, "sharpe"]


def test_shared_work_is_done_once(monkeypatch):
    calls = {}

    def counted(owner, name, pieces):
        real = getattr(owner, name)

        def count(*arguments):
            calls[name] = calls.get(name, 0) + len(pieces(arguments[1]))
            return real(*arguments)

        monkeypatch.setattr(owner, name, count)

    counted(correlations.RollingCorrelations, "keys", list)
    counted(scan, "partitions", lambda requests: {request[:2] for request in requests})
    counted(gate, "fit_expanding", list)
    days = len(pc.sweep(PRICES, GRID, workers=1).returns().resample("MS"))
    assert calls == {"keys": 2 * days, "partitions": 4 * days, "fit_expanding": days}


def test_processes_and_a_cluster_give_the_same_file(swept, cluster, tmp_path):
    for name, how in {"many": {"workers": 2}, "dask": {"scheduler": cluster}}.items():
        pc.sweep(PRICES, GRID, tmp_path / name, report=False, **how)
        assert (tmp_path / name / "trials.csv").read_bytes() == (
            swept[1] / "trials.csv"
        ).read_bytes()


@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_a_killed_worker_changes_nothing(fragile, tmp_path, request, where):
    how = (
        {"workers": 2}
        if where == "processes"
        else {"scheduler": request.getfixturevalue("cluster")}
    )
    (tmp_path / "die").touch()
    pc.sweep(PRICES, fragile[0], tmp_path / "out", report=False, **how)
    assert not (tmp_path / "die").exists()
    assert (tmp_path / "out/trials.csv").read_bytes() == fragile[1]


class Doomed(Pool):
    """As with real processes, a worker's death takes every running job with it."""

    workers, crashes = 2, (ChildProcessError,)

    def submit(self, job):
        future = super().submit(job)
        future.is_fatal = any(spec.trial == 2 for spec in job.specs)
        return future

    def wait(self, futures):
        if any(future.is_fatal for future in futures):
            for future in futures:
                future.result = Mock(side_effect=ChildProcessError)
        return list(futures)


def test_a_trial_that_always_kills_its_worker_fails_alone(monkeypatch):
    monkeypatch.setattr(workers, "ProcessPool", lambda count: Doomed())
    grid = {"lookback": [60, 120], "picks": [3, 4], "rebalance": "quarter"}
    trials = pc.sweep(PRICES, grid, workers=2).trials
    assert trials["error"].fillna("").str.contains("died").tolist() == [False, False, True, False]


def test_a_killed_sweep_resumes(fragile, tmp_path):
    PRICES.to_parquet(tmp_path / "prices.parquet")
    (tmp_path / "wait").touch()
    command = "-m portclust sweep prices.parquet --grid grid.toml --out out --workers 1"
    with subprocess.Popen([sys.executable, *command.split()], cwd=tmp_path) as process:
        while not list(tmp_path.glob("out/parts/[0-9]*")) and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert not (tmp_path / "out/trials.csv").exists()
    (tmp_path / "wait").unlink()
    done = []
    pc.sweep(
        PRICES, fragile[0], tmp_path / "out", workers=1, progress=lambda *step: done.append(step[1])
    )
    assert 0 < done[0] < 4
    assert (tmp_path / "out/trials.csv").read_bytes() == fragile[1]
    assert not list(tmp_path.rglob(".portclust-*"))


def test_workers_end_with_a_killed_sweep(fragile, tmp_path):
    PRICES.to_parquet(tmp_path / "prices.parquet")
    (tmp_path / "wait").touch()
    command = "-m portclust sweep prices.parquet --grid grid.toml --out out --workers 2"
    with subprocess.Popen([sys.executable, *command.split()], cwd=tmp_path) as process:
        while not (waiting := list(tmp_path.glob("waiting-*"))) and process.poll() is None:
            time.sleep(0.05)
        worker = psutil.Process(int(waiting[0].name.removeprefix("waiting-")))
        process.kill()
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.05)
    (tmp_path / "wait").unlink()
    assert time.monotonic() < deadline


def test_no_sweep_leaves_its_prices_on_the_scheduler(cluster, monkeypatch):
    def plugins():
        with Client(cluster, set_as_default=False) as client:
            names = client.run_on_scheduler(lambda dask_scheduler: [*dask_scheduler.worker_plugins])
            return names, client.run(lambda dask_worker: [*dask_worker.plugins])

    before = plugins()
    with pytest.raises(pc.PortclustError, match="Every trial failed"):
        pc.sweep(PRICES, {"gate": lambda market: 2.0}, scheduler=cluster)
    monkeypatch.setattr(pc, "__version__", "0.0.0")
    with pytest.raises(pc.SettingsError, match=r"not 0\.0\.0"):
        pc.sweep(PRICES, {"picks": [3, 4]}, scheduler=cluster)
    assert plugins() == before


def test_a_folder_of_other_data_or_another_grid_is_refused(tmp_path):
    def run(prices=PRICES, picks=(3, 4), **options):
        return pc.sweep(prices, {"picks": picks}, tmp_path / "out", report=False, **options)

    first = run()
    with pytest.raises(pc.OutputError, match="other data"):
        run(PRICES * 1.01)
    with pytest.raises(pc.OutputError, match="another grid"):
        run(picks=[3, 5])
    pd.testing.assert_frame_equal(run().trials, first.trials)
    assert (
        run(picks=[5, 6, 7], force=True).trials["holdings"].min() > first.trials["holdings"].max()
    )


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"pick": [3]}, "Did you mean 'picks'"),
        ({"picks": [3, 1]}, "at least 2"),
        ({"picks": []}, "empty list"),
        ({"lookback": [5000, 6000]}, "too short"),
        ({"lookback": range(3, 1000), "picks": range(2, 200)}, "limit is 100,000"),
        ({"gate": lambda market: 2.0}, "Every trial failed.*exposure must be"),
    ],
)
def test_a_bad_grid_is_refused(grid, message):
    with pytest.raises(pc.PortclustError, match=message):
        pc.sweep(PRICES, grid)


def test_the_yearly_choice_knows_only_the_past_and_pays_for_switching():
    dates = pd.bdate_range("2000", "2009-12-31")
    noise = np.random.default_rng(0).normal(0, 0.001, (len(dates), 1))
    edge = np.where(dates.year.to_numpy()[:, None] < 2006, [0.001, 0], [0, 0.02])
    returns = pd.DataFrame(noise + edge, dates, [10, 11])
    cash, spans = np.zeros(len(dates)), np.full(len(dates), 1 / 261)
    yearly = assess(returns, 11, cash, spans, 252, 0.01)[1].set_index("year")
    assert yearly.index[0] == 2003 and (yearly.loc[:2006, "trial"] == 10).all()
    switch = yearly.index[yearly["trial"] == 11][0]
    assert yearly.loc[switch, "chosen_return"] == pytest.approx(
        (1 + returns.loc[str(switch), 11]).prod() * 0.98 - 1
    )


def test_a_trial_cannot_win_by_starting_after_a_crash():
    grid = {"rebalance": ["month", "quarter", "year"]}
    swept = pc.sweep(pc.sample_prices(), grid, start="2008-01-15", end="2013")
    trials, returns = swept.trials, swept.returns()
    assert trials["first_trade"].tolist() == ["2008-02-01", "2008-04-01", "2009-01-02"]
    np.testing.assert_allclose(trials["shared_sharpe"], returns.mean() / returns.std() * 252**0.5)
    assert (trials["sharpe"].idxmax(), swept.best.rebalance) == (2, "quarter")
    cells = pc.plot.heat_map(trials, "rebalance", None, ax=Figure().subplots()).images[0]
    np.testing.assert_allclose(cells.get_array()[0], trials["shared_sharpe"])
    other = pc.plot.heat_map(trials, "rebalance", None, "cagr", ax=Figure().subplots())
    assert "unequal dates" in other.get_title("left")


def test_a_trial_that_stays_in_cash_is_neither_ranked_nor_assessed():
    grid = {"picks": [3, 12], "weights": "equal", "gate": False, "lookback": 60}
    swept = pc.sweep(market(), grid, min_trade=20_000)
    assert swept.findings[0].startswith("1 of the 2 trials left 5% or more")
    assert swept.trials["rank"].isna().tolist() == [False, True]
    assert swept.assessment["trials"].tolist() == [1]


def test_savings_are_no_gain_and_longer_returns_rank_as_they_are_reported():
    grid = {"picks": [3, 4], "lookback": 60, "account": {"flows": [0, 50_000]}}
    swept = pc.sweep(market(), grid, cost_bps=0, return_days=3)
    plain, saving = (swept.returns(account) for account in swept.assessment["account"])
    np.testing.assert_allclose(plain, saving, atol=1e-12)
    np.testing.assert_allclose(swept.trials["shared_sharpe"], swept.trials["sharpe"])
    assert swept.trials["final_equity"].max() > 5 * swept.trials["final_equity"].min()


@pytest.mark.parametrize("flows", [1000, {"2015-04-15": 9000, "2015-06-10": 4000}])
def test_a_trial_gets_the_flows_of_its_own_backtest(flows):
    strategies = [pc.Strategy(lookback=60, rebalance=every) for every in ("month", "quarter")]
    account = {"start": "2015-04-10", "flows": flows}
    swept = pc.sweep(market(), strategies, workers=1, **account).trials
    alone = [pc.backtest(market(), each, baselines=False, **account) for each in strategies]
    np.testing.assert_allclose(swept["final_equity"], [each.equity.iloc[-1, 0] for each in alone])


def steady(market, level):
    return level


def test_a_changed_step_is_not_resumed_and_finished_files_are_not_rewritten(tmp_path):
    def run(level):
        grid = {"gate": partial(steady, level=level), "picks": [3, 4]}
        pc.sweep(PRICES, grid, tmp_path / "out", report=False)

    run(0.2)
    (tmp_path / "out/best.toml").write_text("# edited")
    run(0.2)
    assert (tmp_path / "out/best.toml").read_text() == "# edited"
    with pytest.raises(pc.OutputError, match="other code"):
        run(0.9)


def test_a_sweep_all_in_cash_has_no_best_and_still_opens(tmp_path):
    swept = pc.sweep(PRICES, {"gate": lambda market: 0.0, "picks": [3, 4]}, tmp_path / "out")
    assert pc.load(tmp_path / "out").assessment.empty
    with pytest.raises(pc.DataError, match="none is best"):
        swept.best  # noqa: B018


def test_tables_of_exposures_are_named_as_settings():
    swept = pc.sweep(PRICES, {"exposure": [{"downward": 0}, {"downward": 1}], "picks": [3, 4]})
    assert re.search(r'\(exposures=\{"downward": \d\}, picks=\d\)', swept.findings[0])


@pytest.mark.parametrize("order", [["medoid", "alpha"], ["alpha", "medoid"]])
def test_a_trial_on_expired_data_fails_wherever_it_stands_in_the_grid(order):
    data = {"alpha": signal(PRICES).iloc[:6]}
    swept = pc.sweep(PRICES, {"representative": order}, data=data)
    errors = swept.trials.set_index("representative")["error"]
    assert "has expired" in str(errors["alpha"])
    assert pd.isna(errors["medoid"])
