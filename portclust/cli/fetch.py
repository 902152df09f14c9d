"""`portclust fetch`"""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.errors import SettingsError
from portclust.files.output import atomic_file
from portclust.files.typed_csv import write_csv
from portclust.settings.market import MarketSettings

_FORMATS = (".csv", ".csv.gz", ".parquet")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tickers", nargs="+", metavar="TICKER", help="As Yahoo spells them.")
    parser.add_argument("--out", required=True, metavar="FILE", help=f"{', '.join(_FORMATS)}.")
    parser.add_argument("--volume-out", metavar="FILE", help="Also save the traded value.")
    parser.add_argument(
        "--listings-out", metavar="FILE", help="Also save each ticker's currency and exchange."
    )
    parser.add_argument(
        "--fx-out", metavar="FILE", help="Keep the prices local, and save the exchange rates."
    )
    parser.add_argument(
        "--currency",
        metavar="CODE",
        help="Convert to this one, such as EUR; with --fx-out, the rates are to it (default: USD).",
    )
    parser.add_argument("--start", metavar="DATE", help="The first day (default: the earliest).")
    parser.add_argument("--end", metavar="DATE", help="The last day (default: today).")
    parser.add_argument(
        "--skip-failed", action="store_true", help="Write the file even if some tickers fail."
    )
    parser.add_argument("--force", action="store_true", help="Replace files that exist.")
    shared.add_json(parser)


def run(arguments: Namespace) -> None:
    wanted = (arguments.out, arguments.volume_out, arguments.listings_out, arguments.fx_out)
    files = [file for file in wanted if file]
    for file in files:
        if not file.endswith(_FORMATS):
            raise SettingsError(f"{file} must end in one of {', '.join(_FORMATS)}.")
    if len({Path(file).expanduser().resolve() for file in files}) < len(files):
        raise SettingsError("Each table needs its own file: give different files.")
    settings = MarketSettings(start=arguments.start, end=arguments.end, currency=arguments.currency)
    from portclust.api.fetch import fetch_tables

    with ExitStack() as stack:
        drafts = [stack.enter_context(atomic_file(file, arguments.force)) for file in files]
        found = fetch_tables(
            arguments.tickers, settings, arguments.skip_failed, arguments.fx_out is not None
        )
        tables = [table for file, table in zip(wanted, found, strict=True) if file]
        for draft, table in zip(drafts, tables, strict=True):
            if draft.suffix == ".parquet":
                table.to_parquet(draft)
            else:
                write_csv(table, draft)

    prices = found.prices
    facts, (first, last) = prices.attrs["portclust"], prices.index[[0, -1]].date
    failed = facts["failed"]
    for note in facts["notes"]:
        terminal.note(note)
    if arguments.currency and not (arguments.fx_out or arguments.listings_out):
        terminal.note(
            f"They are converted, so run them with --currency {settings.currency} --no-fx."
        )
    if arguments.json:
        span = {"rows": len(prices), "first_date": first, "last_date": last}
        terminal.print_json(
            {"file": arguments.out, "tickers": list(prices), "failed": failed, **span}
        )
    else:
        saved = ", ".join(files)
        print(f"{prices.shape[1]:,} tickers from {first} to {last}, saved in {saved}")
