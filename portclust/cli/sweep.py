"""`portclust sweep`"""

from argparse import ArgumentParser, Namespace

from portclust._util.formatting import SUMMARY
from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.settings.account import TRIAL_SETTINGS, Account
from portclust.settings.grid import read_grid
from portclust.settings.strategy import Strategy
from portclust.studies.sweeps.workers import Workers

SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    grid = "A strategy file in which any value may be a list. It varies each --strategy."
    parser.add_argument("--grid", metavar="FILE", help=f"{grid} The flags below override it.")
    out = "The output folder. The same command resumes an interrupted sweep in it."
    parser.add_argument("--out", metavar="DIR", required=True, help=out)
    parser.add_argument("--force", action="store_true", help="Start again, replacing its content.")
    parser.add_argument("--workers", type=int, metavar="N", help="Processes (default: every core).")
    scheduler = "Run on the dask cluster with this scheduler (needs the extra dask)."
    parser.add_argument("--scheduler", metavar="ADDRESS", help=scheduler)
    parser.add_argument("--no-report", action="store_true", help="Leave out report.html.")
    shared.add_json(parser)
    shared.add_strategy(parser, several=True, without=Account.model_fields.keys() - TRIAL_SETTINGS)
    shared.add_prices(parser)


def run(arguments: Namespace) -> None:
    settings = Account(**shared.flags_of(arguments, Account)).given()
    settings |= shared.flags_of(arguments, Strategy)
    grid = read_grid(arguments.grid, arguments.strategy, **settings)  # before the slow imports
    shared.reserve(arguments, arguments.out)
    with Workers(arguments.workers, arguments.scheduler, grid.trials) as workers:
        prices = shared.prices_of(arguments)
        if volumes := grid.account.get("volume"):
            grid.account["volume"] = [shared.volume_of(arguments, each, prices) for each in volumes]
        from portclust.api.sweep import run_sweep

        saving = arguments.out, arguments.force, not arguments.no_report
        with terminal.progress() as progress:
            result = run_sweep(prices, grid, workers, *saving, progress)

    terminal.note(*result.remarks)
    if arguments.json:
        tables = {name: getattr(result, name) for name in ("assessment", "yearly", "trials")}
        terminal.print_json(tables | {"findings": result.findings, "folder": arguments.out})
    else:
        terminal.print_heading(result.description)
        terminal.print_sentences(result.findings)
        trials = result.trials
        formats = {name: (name, "") for name in result.varied} | SUMMARY
        if trials["first_trade"].nunique() > 1:
            formats["shared_sharpe"] = ("Shared Sharpe", ".2f")
        for label, own in trials.dropna(subset="rank").groupby("account", sort=False):
            print(f"\nThe best by Sharpe ratio{f', with {label}' if label else ''}\n")
            terminal.print_table(own.nsmallest(SHOWN, "rank"), formats)
    terminal.note(f"Saved in {arguments.out}")
