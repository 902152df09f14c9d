"""Run a grid of settings, and store the result."""

from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from os import PathLike
from typing import Any, Unpack

from portclust._util.progress import Progress, silent
from portclust._util.threads import single_blas_thread
from portclust.api.sweep_result import Sweep
from portclust.errors import PortclustError
from portclust.files.output import Contents, Destination
from portclust.results.provenance import user_steps, versions
from portclust.settings.account import TRIAL_SETTINGS, Account
from portclust.settings.grid import Grid, read_grid
from portclust.settings.keywords import SweepKeywords
from portclust.settings.signatures import takes_settings
from portclust.settings.strategy import Strategy, checked_account
from portclust.studies.sweeps.dispatch import dispatch
from portclust.studies.sweeps.jobs import Outcome
from portclust.studies.sweeps.store import Store
from portclust.studies.sweeps.trials import SweepPlan, prepare
from portclust.studies.sweeps.workers import Workers

TABLES = ("assessment", "yearly", "trials")
Named = Strategy | str | PathLike[str]


@takes_settings(Account, TRIAL_SETTINGS)
def sweep(
    prices: Any,
    grid: str | PathLike[str] | Mapping[str, Any] | Sequence[Named] | None = None,
    out: str | PathLike[str] | None = None,
    *,
    strategy: Named | Sequence[Named] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    force: bool = False,
    account: Account | None = None,
    progress: Progress = silent,
    **settings: Unpack[SweepKeywords],
) -> Sweep:
    """Backtest every combination in a grid, or a list of strategies, from one common start.

    Any setting of a `Strategy` or an `Account` is also a keyword, which overrides the grid and may
    be a list too.

    Parameters
    ----------
    prices
        Anything that `read_prices` takes.
    grid
        A grid file, or its content: `{"picks": [5, 10], "account": {"cost_bps": [5, 20]}}`. Or a
        list of strategies, presets and strategy files to compare, or a dict of strategies by name.
    out
        A folder, in which results are stored as they come. The same call resumes an interrupted
        sweep.
    strategy
        The strategy, preset or strategy file that the grid varies, or a list of them (default:
        `Strategy()`).
    workers
        Processes (default: every core, unless the sweep is tiny).
    scheduler
        The address of a dask scheduler, to run on its cluster instead.
    report
        Whether the folder gets report.html.
    force
        Start afresh in a folder that holds another result.
    account
        Settings that override the grid's, as one object.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    Sweep
        The trials, ranked, and how far to trust the best.

    Examples
    --------
    >>> swept = pc.sweep(pc.sample_prices(), {"picks": [4, 6], "stickiness": [0, 0.1]}, start=2015)
    >>> len(swept.trials)
    4
    >>> ideas = pc.sweep(pc.sample_prices(), ["steady", pc.Strategy(picks=4)], start=2015)
    >>> ideas.trials["strategy"].tolist()
    ['steady', 'hausdorff']
    """
    checked = read_grid(grid, strategy, **checked_account(account, {}).given() | dict(settings))
    with Workers(workers, scheduler, checked.trials) as starting:
        return run_sweep(prices, checked, starting, out, force, report, progress)


def run_sweep(
    prices: Any,
    grid: Grid,
    workers: Workers,
    out: str | PathLike[str] | None,
    force: bool,
    report: bool,
    progress: Progress,
) -> Sweep:
    """`sweep`, for a caller that has checked the grid and started the workers already."""
    with nullcontext() if out is None else Destination(out, force) as folder:
        plan = prepare(prices, grid)
        store = Store(folder, _manifest(plan), _file_names(plan, report))
        with single_blas_thread():
            result = _run(plan, store, workers, progress)
            record = result.record
        if folder:
            store.finish(record, _contents(result, report))
    return result


def _manifest(plan: SweepPlan) -> dict[str, Any]:
    return {
        "grid": plan.grid.record(),
        "start": str(plan.scenarios[0].account.start),
        "data": plan.data[0],
        "fingerprint": plan.fingerprint(),
        "versions": versions(),
    }


def _run(plan: SweepPlan, store: Store, workers: Workers, progress: Progress) -> Sweep:
    store.outcomes |= {
        t.number: {"trial": t.number, "error": t.error} for t in plan.trials if t.error
    }

    def record(outcomes: list[Outcome]) -> None:
        store.add(outcomes)
        progress("Trials", len(store.outcomes), len(plan.trials))

    if left := [trial for trial in plan.trials if trial.number not in store.outcomes]:
        record([])
        days = sum(len(trial.schedule.turns) for trial in left if trial.schedule)
        with closing(workers.pool(days * max(len(plan.panels[0].tickers), 50))) as pool:
            pool.runs_user_steps = bool(user_steps(t.strategy for t in left if t.strategy))
            pool.load(plan.panels)
            dispatch(left, pool, record)
    if all("error" in outcome for outcome in store.outcomes.values()):
        raise PortclustError(f"Every trial failed. The first: {store.outcomes[0]['error']}")
    return Sweep(plan, store.outcomes)


def _file_names(plan: SweepPlan, report: bool) -> list[str]:
    """Every file that `_contents` can give."""
    best = [_best_name(position) for position in range(len(plan.scenarios))]
    return [*best, *(f"{name}.csv" for name in TABLES), *(["report.html"] if report else [])]


def _best_name(position: int) -> str:
    return f"best-{position + 1}.toml" if position else "best.toml"


def _contents(result: Sweep, report: bool) -> Contents:
    files: dict[str, Any] = {
        _best_name(position): result.strategy_file(trial)
        for position, trial in enumerate(result.assessment["best_trial"])
    }
    if report:
        files["report.html"] = result.report()
    return files | {f"{name}.csv": getattr(result, name) for name in TABLES}
