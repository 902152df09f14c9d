"""`portclust regimes`"""

from argparse import ArgumentParser, Namespace

from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.cli.clusters import add_analysis, analyse
from portclust.settings.analysis import RegimeOptions
from portclust.studies.histories.formats import DURATIONS, NEXT_WEEK


def add_arguments(parser: ArgumentParser) -> None:
    add_analysis(parser, RegimeOptions, "random seeds")
    shared.add_prices(parser, "One index, or the stocks whose mean is labelled")


def run(arguments: Namespace) -> None:
    history = analyse(arguments, RegimeOptions, "regimes", "regime_history")
    if arguments.json:
        return
    regimes = history.next_week[history.next_week["level"] == "regime"]
    for table, formats in ((regimes, NEXT_WEEK), (history.durations, DURATIONS)):
        terminal.print_table(table.set_index("labels"), formats)
        print()
    terminal.print_sentences(history.findings)
