"""`portclust fetch`"""

from argparse import ArgumentParser, Namespace

from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.errors import SettingsError
from portclust.files.output import atomic_file
from portclust.files.typed_csv import write_csv

_FORMATS = (".csv", ".csv.gz", ".parquet")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tickers", nargs="+", metavar="TICKER", help="As Yahoo spells them.")
    parser.add_argument("--out", required=True, metavar="FILE", help=f"{', '.join(_FORMATS)}.")
    parser.add_argument("--start", metavar="DATE", help="The first day (default: the earliest).")
    parser.add_argument("--end", metavar="DATE", help="The last day (default: today).")
    parser.add_argument(
        "--skip-failed", action="store_true", help="Write the file even if some tickers fail."
    )
    parser.add_argument("--force", action="store_true", help="Replace the file if it exists.")
    shared.add_json(parser)


def run(arguments: Namespace) -> None:
    if not arguments.out.endswith(_FORMATS):
        raise SettingsError(f"--out must end in one of {', '.join(_FORMATS)}: {arguments.out}.")
    from portclust.files.yahoo import fetch

    with atomic_file(arguments.out, arguments.force) as draft:
        prices = fetch(
            arguments.tickers,
            start=arguments.start,
            end=arguments.end,
            skip_failed=arguments.skip_failed,
        )
        if draft.suffix == ".parquet":
            prices.to_parquet(draft)
        else:
            write_csv(prices, draft)

    failed, (first, last) = prices.attrs["portclust"]["failed"], prices.index[[0, -1]].date
    if failed:
        terminal.note(f"Yahoo gave no prices for {', '.join(failed)}.")
    if arguments.json:
        span = {"rows": len(prices), "first_date": first, "last_date": last}
        terminal.print_json(
            {"file": arguments.out, "tickers": list(prices), "failed": failed, **span}
        )
    else:
        print(f"{prices.shape[1]:,} tickers from {first} to {last}, saved in {arguments.out}")
