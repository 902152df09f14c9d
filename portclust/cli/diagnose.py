"""`portclust diagnose`"""

from argparse import ArgumentParser, Namespace
from typing import Any

from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.errors import DataError
from portclust.settings.account import Account
from portclust.settings.analysis import DiagnosisOptions
from portclust.settings.sources import FileSpec
from portclust.settings.strategy import Strategy


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--holdings",
        "--weights",
        metavar="FILE",
        help="A broker's export, a table of weights, weights such as SPY=0.6,AGG=0.4, or equally "
        "weighted tickers such as AAPL,KO,XOM.",
    )
    parser.add_argument(
        "--strategy",
        action="append",
        metavar="FILE",
        help="A strategy file or a preset, whose screens and limits apply to the swaps. Without "
        "--holdings, a model portfolio to diagnose.",
    )
    shared.add_output(parser)
    parser.add_argument("--no-report", action="store_true", help="Leave out report.html.")
    shared.add_settings(parser, DiagnosisOptions, "diagnosis")
    shared.add_settings(
        parser, Strategy, "window, screens and limits", DiagnosisOptions.OF_STRATEGY
    )
    shared.add_settings(parser, Account, "market and costs", DiagnosisOptions.OF_ACCOUNT)
    shared.add_prices(parser)


def run(arguments: Namespace) -> None:
    strategy, account = shared.strategy_of(arguments)
    options = DiagnosisOptions(**shared.flags_of(arguments, DiagnosisOptions)).given()
    holdings = _holdings(arguments.holdings)
    folder = shared.output_of(arguments, "diagnosis")
    prices = shared.price_files(arguments)
    from portclust.api.diagnose import diagnose
    from portclust.report.diagnosis import diagnosis_blocks

    # A file's `end` closes the backtest that it came from; it must not hide today's prices.
    account = account.replace(end=getattr(arguments, "end", None))
    with terminal.progress():
        found = diagnose(prices, holdings, strategy, account=account, **options)
        found.save(folder, report=not arguments.no_report, force=arguments.force)

    if arguments.json:
        tables = {name: getattr(found, name) for name in found.TABLES}
        summary = {"summary": found.summary.to_dict(), "folder": folder}
        terminal.print_json(tables | summary | found.record)
    else:
        terminal.print_heading(found.description)
        for block in diagnosis_blocks(found):
            terminal.print_blocks([block, ""])
    terminal.note(*found.notes, f"Saved in {folder}")


def _holdings(text: str | None) -> Any:
    """A file that exists, or else tickers, with or without their numbers."""
    if text is None or FileSpec.of(text).path.exists():
        return text
    pairs = [pair.partition("=") for pair in text.split(",")]
    if len(pairs) > 1 and "=" not in text:
        return [ticker.strip() for ticker, *_ in pairs if ticker.strip()]
    if FileSpec.of(text).options or not all(ticker.strip() and sign for ticker, sign, _ in pairs):
        raise DataError(f"{text}: there is no such file. Weights are written SPY=0.6,AGG=0.4.")
    numbers = {ticker.strip(): number.strip() for ticker, _, number in pairs}
    if len(numbers) < len(pairs):
        raise DataError(f"{text}: a ticker is there twice.")
    return numbers
