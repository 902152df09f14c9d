"""Every page's examples run, in order, in an empty folder.

A `python` block is executed, and so is each `portclust` line of an `sh` block. A `toml` block
that starts with `# NAME.toml` is saved under that name and loaded.
"""

import doctest
import re
import shlex
import sys
import tomllib
from itertools import takewhile
from pathlib import Path
from textwrap import dedent

import pytest

import portclust as pc
from portclust.cli.main import main
from tools import generate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def run_page(page: Path) -> None:
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block[1], dedent(block[2])
        if language == "python":
            above = "\n" * text.count("\n", 0, block.start(2))  # Tracebacks give the page's lines.
            exec(compile(above + code, page, "exec"), namespace)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("portclust "):
                    assert exit_code(line) == 0, line
        elif language == "toml" and (named := re.match(r"# (\S+\.toml)\n", code)):
            tomllib.loads(code)
            Path(named[1]).write_text(code, encoding="utf-8")


def exit_code(line: str) -> int | str | None:
    words = takewhile(lambda word: word not in ("|", ">"), shlex.split(line, comments=True)[1:])
    try:
        return main(list(words))
    except SystemExit as stop:  # after --help
        return stop.code


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "yfinance", None)  # No example may download.


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, sketches):
    run_page(page)


@pytest.mark.parametrize("name", sorted(set(pc.__all__) - {"plot"}))
def test_a_docstrings_examples_run(name, sketches):
    runner = doctest.DebugRunner()
    for examples in doctest.DocTestFinder().find(getattr(pc, name), globs={"pc": pc}):
        runner.run(examples)
    assert getattr(pc, name).__doc__ and not runner.failures


@pytest.mark.parametrize("file", generate.FILES)
def test_generated_files_are_up_to_date(file):
    assert (ROOT / file).read_text(encoding="utf-8") == generate.FILES[file]()


@pytest.mark.parametrize(
    "guide", ["backtest", "global", "diagnose", "models", "trading", "skfolio"]
)
def test_a_guide_opens_with_a_command_that_is_run(guide):
    blocks = BLOCK.findall((ROOT / f"docs/{guide}.md").read_text(encoding="utf-8"))
    language, code = next(block for block in blocks if block[0] != "python")
    assert language == "sh" and code.startswith("portclust ")


def test_the_readme_links_to_every_page_and_to_nothing_else_that_is_missing():
    links = re.findall(r"\]\((?!http)([^)#]+)", PAGES[0].read_text(encoding="utf-8"))
    assert all((ROOT / link).exists() for link in links)
    assert {ROOT / link for link in links} >= set(PAGES[1:])


def test_every_picture_is_shown():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert all(f"img/{picture.name})" in text for picture in ROOT.glob("docs/img/*"))


def test_the_tutorials_memo_runs_on_the_reference_data(reference, monkeypatch, tmp_path, sketches):
    text = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    (command,) = [block[2] for block in BLOCK.finditer(text) if block[1] == "text"]
    monkeypatch.chdir(reference / "data")
    assert exit_code(command.replace("\\\n", " ").replace("memo", str(tmp_path / "memo"))) == 0
    memo = pc.load(tmp_path / "memo")
    assert set(memo.factors["factor"]) == {"alpha", "Mkt-RF", "SMB", "HML", "RMW", "CMA", "Mom"}
    assert any("factors cover" in line for line in memo.run["caveats"])


@pytest.mark.parametrize(
    ("block", "error"),
    [
        ("python\n1 / 0", ZeroDivisionError),
        ("sh\nportclust backtest \\\n  --picks 1", AssertionError),
        ("toml\n# mine.toml\nlinkage = ward", tomllib.TOMLDecodeError),
    ],
)
def test_a_broken_example_fails(block, error, tmp_path):
    (page := tmp_path / "page.md").write_text(f"# Page\n\n```{block}\n```\n")
    with pytest.raises(error):
        run_page(page)
