"""`portclust backtest`"""

from argparse import ArgumentParser, Namespace

from portclust._util.formatting import EVIDENCE, LEGEND, summary_formats
from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.errors import SettingsError


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_output(parser)
    parser.add_argument("--no-report", action="store_true", help="Leave out report.html.")
    parser.add_argument(
        "--random",
        type=int,
        metavar="N",
        help="Rank the strategy among N portfolios of random picks; also show what each step "
        "adds, the cost at which its edge is gone, and its results on other trade days.",
    )
    parser.add_argument("--seed", type=int, default=0, help="For --random. Default: 0.")
    shared.add_strategy(parser)
    shared.add_prices(parser)


def run(arguments: Namespace) -> None:
    strategy, account = shared.strategy_of(arguments)
    if (arguments.random is not None and arguments.random < 1) or arguments.seed < 0:
        raise SettingsError("--random must be at least 1, and --seed at least 0.")
    folder = shared.output_of(arguments, "backtest")
    prices = shared.prices_of(arguments)
    from portclust.api.backtest import backtest

    with terminal.progress() as progress:
        result = backtest(prices, strategy, progress=progress, **account.given())
        skill = (
            result.skill(arguments.random, arguments.seed, progress) if arguments.random else None
        )
        progress("Writing", 0, 1)
        result.save(folder, report=not arguments.no_report, skill=skill, force=arguments.force)

    findings = result.findings + (skill.findings if skill else [])
    terminal.note(*result.remarks)
    if arguments.json:
        tables = {"summary": result.summary, "evidence": result.evidence}
        extra = {"skill": skill.tables()} if skill else {}
        terminal.print_json(
            {**tables, **extra, "findings": findings, "folder": folder, **result.provenance}
        )
    else:
        print(f"{result.description}\n")
        terminal.print_table(result.summary, summary_formats(result.summary))
        terminal.print_sentences([LEGEND])
        if len(result.evidence):
            print(f"\n{result.name} less each of the others (paired block bootstrap)\n")
            terminal.print_table(result.evidence.set_index("against"), EVIDENCE)
        print()
        terminal.print_sentences(findings)
    terminal.note(f"Saved in {folder}")
