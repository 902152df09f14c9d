"""`portclust report`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from portclust.cli import terminal
from portclust.errors import OutputError
from portclust.files.manifest import read_manifest
from portclust.files.output import atomic_file


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="A result that portclust saved.")
    parser.add_argument("--details", action="store_true", help="Add a backtest's appendix.")
    out = "The file to write (default: in the folder, details.html with --details, or memo.html)."
    parser.add_argument("--out", metavar="FILE", help=out)
    parser.add_argument("--force", action="store_true", help="Replace that file if it exists.")


def run(arguments: Namespace) -> None:
    folder = Path(arguments.folder).expanduser()
    own_files = ["run.json", *read_manifest(folder)["files"]]
    file = Path(arguments.out or folder / ("details.html" if arguments.details else "memo.html"))
    if file.expanduser().resolve() in [(folder / name).resolve() for name in own_files]:
        raise OutputError(f"{file} is part of the saved result. Choose another name.")
    with atomic_file(file, arguments.force) as draft:
        from portclust.api.load import load

        draft.write_text(load(folder).report(details=arguments.details), encoding="utf-8")
    terminal.note(f"Saved in {file}")
