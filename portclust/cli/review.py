"""`portclust review`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from portclust._util.formatting import ATTRIBUTION, REVIEW
from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.errors import DataError, SettingsError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--journal", metavar="DIR", help="The account's journal. It may also be the first argument."
    )
    shared.add_output(parser)
    shared.add_prices(parser, "Price files or a folder", default="the journal's")


def run(arguments: Namespace) -> None:
    if not (arguments.journal or arguments.prices):
        raise SettingsError("Name the journal: portclust review DIR.")
    journal = arguments.journal or arguments.prices.pop(0)
    if not Path(journal).is_dir():
        raise DataError(f"{journal}: there is no such folder.")
    paths, options = shared.price_source(arguments)
    folder = shared.output_of(arguments, "review")
    from portclust.api.review import review
    from portclust.files.price_files import PriceFiles

    with terminal.progress() as progress:
        found = review(journal, PriceFiles(paths, options) if paths else None, progress=progress)
    found.save(folder, force=arguments.force)

    attribution = found.attribution.to_frame()
    if arguments.json:
        tables = {"summary": found.summary.rename_axis("name"), "attribution": attribution}
        sentences = {"findings": found.findings, "caveats": found.caveats}
        terminal.print_json(tables | sentences | {"gap": found.gap, "folder": folder})
    else:
        terminal.print_heading(found.description)
        terminal.print_sentences(found.findings)
        print()
        terminal.print_table(found.summary, REVIEW)
        print()
        attribution.loc["the gap"] = found.gap
        terminal.print_table(attribution, {"return": ATTRIBUTION["return"]})
        print()
        terminal.print_sentences(found.caveats)
    terminal.note(f"Saved in {folder}. Open report.html.")
