"""Run a grid of settings, and store the result."""

from collections.abc import Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

from portclust._util.threads import cores, single_blas_thread
from portclust.errors import PortclustError, SettingsError
from portclust.files.output import atomic_file, read_manifest, write_csv, write_manifest
from portclust.files.prices import read_prices
from portclust.results.provenance import describe_data, versions
from portclust.settings.files import plain
from portclust.settings.grid import read_grid
from portclust.studies.sweeps.dispatch import Dispatcher
from portclust.studies.sweeps.jobs import Outcome
from portclust.studies.sweeps.pools import Pool, ProcessPool
from portclust.studies.sweeps.result import Sweep
from portclust.studies.sweeps.store import Store
from portclust.studies.sweeps.trials import Study, Trial, prepare
from portclust.trading.runner import Progress, silent

# Trade days x stocks x trials below which starting processes takes longer than the work.
WORTH_PROCESSES = 1_500_000


def sweep(
    prices: Any,
    grid: str | PathLike[str] | Mapping[str, Any],
    out: str | PathLike[str] | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    force: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> Sweep:
    """Backtest every combination in a grid, from one common start.

    `grid` is a grid file, or its content: `{"picks": [5, 10], "account": {"cost_bps": [5, 20]}}`.
    Other keywords override its settings. With `out`, results are stored as they come, and the
    same call resumes an interrupted sweep. It runs on `workers` processes (default: every core,
    unless the sweep is tiny), or on the dask cluster whose `scheduler` is at that address.
    """
    if workers is not None and workers < 1:
        raise SettingsError(f"workers must be at least 1, not {workers}.")
    checked = read_grid(grid, **settings)
    study = prepare(read_prices(prices), checked)
    manifest = {
        "grid": plain(checked._asdict()),
        "start": str(study.settings[0].account.start),
        "data": describe_data(study.panels[0]),
        "fingerprint": study.fingerprint(),
        "versions": versions(),
    }
    store = Store(out, manifest | {"finished": False}, force)
    store.outcomes |= {
        t.number: {"trial": t.number, "error": t.error} for t in study.trials if t.error
    }

    def record(outcomes: list[Outcome]) -> None:
        store.add(outcomes)
        progress("Trials", len(store.outcomes), len(study.trials))

    with single_blas_thread():
        if left := [trial for trial in study.trials if trial.number not in store.outcomes]:
            record([])
            with closing(_pool(study, left, workers, scheduler)) as pool:
                Dispatcher(study.panels, pool, record).run(left)
        if all("error" in outcome for outcome in store.outcomes.values()):
            raise PortclustError(f"Every trial failed. The first: {store.outcomes[0]['error']}")
        result = Sweep(study, store.outcomes)
        manifest |= {"finished": True, "findings": result.findings}
    if store.folder:
        _write(result, store.folder, manifest, report, keep=store.finished)
    return result


def _pool(study: Study, left: list[Trial], workers: int | None, scheduler: str | None) -> Pool:
    if scheduler is not None:
        try:
            from portclust.studies.sweeps.cluster import ClusterPool
        except ImportError:
            raise SettingsError(
                'A scheduler needs the extra dask: pip install ".[dask]".'
            ) from None
        return ClusterPool(study.panels, scheduler)
    if workers is None:
        days = sum(len(trial.schedule.rows) for trial in left if trial.schedule)
        workers = cores() if days * max(len(study.panels[0].tickers), 50) > WORTH_PROCESSES else 1
    return ProcessPool(study.panels, workers) if workers > 1 else Pool(study.panels)


def _write(result: Sweep, folder: Path, manifest: dict[str, Any], report: bool, keep: bool) -> None:
    """`keep` spares the files of a finished sweep, which a user may have edited."""
    files: dict[str, Any] = {
        f"best-{position}.toml" if position > 1 else "best.toml": result.strategy_file(trial)
        for position, trial in enumerate(result.assessment["best_trial"], 1)
    }
    if report:
        from portclust.report.sweep import sweep_page

        content = [*result.findings, *result.remarks], result.trials, result.varied, result.yearly
        files["report.html"] = sweep_page(result.description, *content)
    files |= {f"{name}.csv": getattr(result, name) for name in ("assessment", "yearly", "trials")}
    for name, written in files.items():
        if not (keep and (folder / name).exists()):
            with atomic_file(folder / name, force=True) as draft:
                if isinstance(written, str):
                    draft.write_text(written, encoding="utf-8")
                else:
                    write_csv(written, draft)
    write_manifest(folder, "sweep", manifest, sorted({*files, *read_manifest(folder)["files"]}))
