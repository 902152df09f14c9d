"""`portclust clusters`, and what `portclust regimes` shares with it."""

from argparse import ArgumentParser, Namespace
from typing import Any

from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.settings.account import Account
from portclust.settings.analysis import AnalysisOptions, ClusterOptions
from portclust.settings.strategy import Strategy
from portclust.studies.histories.formats import PERIODS_LEGEND, period_formats

MOST_NAMED = 60  # stocks whose latest clusters are printed


def add_arguments(parser: ArgumentParser) -> None:
    add_analysis(parser, ClusterOptions, "clusters")
    shared.add_prices(parser)


def run(arguments: Namespace) -> None:
    history = analyse(arguments, ClusterOptions, "clusters", "cluster_history")
    if arguments.json:
        return
    terminal.print_table(history.overview, period_formats(history.overview.columns))
    terminal.print_sentences([PERIODS_LEGEND])
    period, numbers = next(reversed(history.numbers.items()))
    if len(numbers) <= MOST_NAMED:
        print(f"\nThe clusters of {period}\n")
        groups = numbers.groupby(numbers).groups.items()
        terminal.print_sentences(f"{n or 'alone'}: {' '.join(names)}" for n, names in groups)
    print()
    terminal.print_sentences(history.findings)


def add_analysis(parser: ArgumentParser, model: type[AnalysisOptions], title: str) -> None:
    shared.add_output(parser)
    parser.add_argument("--no-report", action="store_true", help="Leave out report.html.")
    parser.add_argument(
        "--strategy", action="append", metavar="FILE", help="A strategy file or a preset."
    )
    shared.add_settings(parser, model, title)
    shared.add_settings(parser, Strategy, "model", model.OF_STRATEGY)
    shared.add_settings(parser, Account, "dates and universe", model.OF_ACCOUNT)


def analyse(arguments: Namespace, model: type[AnalysisOptions], kind: str, function: str) -> Any:
    """Check, run and save an analysis. Print it as JSON, or else print its heading."""
    strategy, account = shared.strategy_of(arguments)
    options = model(**shared.flags_of(arguments, model)).used(strategy, account)
    folder = shared.output_of(arguments, kind)
    prices = shared.prices_of(arguments)
    from portclust.api import histories

    with terminal.progress() as progress:
        history = getattr(histories, function)(prices, strategy, progress=progress, **options)
        progress("Writing", 0, 1)
        history.save(folder, report=not arguments.no_report, force=arguments.force)

    terminal.note(*history.remarks, f"Saved in {folder}")
    if arguments.json:
        tables = {name: getattr(history, name) for name in history.TABLES}
        terminal.print_json(
            {**tables, "findings": history.findings, "folder": folder, **history.provenance}
        )
    else:
        terminal.print_heading(history.description)
    return history
