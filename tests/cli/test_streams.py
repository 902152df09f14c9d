import errno
import io
import json
import os
import re
import subprocess
import sys

import pytest

from portclust.cli import terminal
from portclust.cli.main import main
from tests.markets import market

ODD = {"S01": "A\x1b[2JB", "S02": "C\x9b\x07\u202eD", "S03": "日本é"}
RAW = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
COMMANDS = [
    "check",
    "clusters --no-report",
    "weights --picks all --weights equal --cash 9000",
    "backtest --no-report --name \x1b]0;x\x07日本",
    "backtest --strategy \x1b[2J日本.toml",
]


@pytest.fixture(autouse=True)
def prices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    market().rename(columns=ODD).to_parquet("prices.parquet")


def stream_in_place_of(name, monkeypatch, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, newline="")
    monkeypatch.setattr(sys, name, stream)
    return stream


def text_of(stream):
    stream.seek(0)
    return stream.read()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "ascii"])
@pytest.mark.parametrize("line", COMMANDS, ids=ascii)
def test_users_text_is_spelt_out_where_it_cannot_be_printed(line, encoding, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    streams = [stream_in_place_of(name, monkeypatch, encoding) for name in ("stdout", "stderr")]
    assert main([*line.split(), "prices.parquet"]) == (2 if "--strategy" in line else 0)
    printed = "".join(map(text_of, streams))
    assert not RAW.search(printed) and r"\x1b" in printed and r"\x1b[1m" not in printed
    assert ("日本" if encoding == "utf-8" else r"\u65e5\u672c") in printed


def test_a_table_stays_aligned_and_json_stays_exact(monkeypatch):
    out = stream_in_place_of("stdout", monkeypatch, "cp1252")
    table = (
        market().rename(columns=ODD | {"S04": "two\nlines"}).T.iloc[:, :1].set_axis(["x"], axis=1)
    )
    terminal.print_table(table, {"x": ("Price", ".2f")})
    lines = text_of(out).splitlines()
    assert len(lines) == 14 and len(set(map(len, lines))) == 1
    out = stream_in_place_of("stdout", monkeypatch, "cp1252")
    assert (
        main(["weights", "prices.parquet", "--picks", "all", "--weights", "equal", "--json"]) == 0
    )
    assert set(ODD.values()) < {row["ticker"] for row in json.loads(text_of(out))["weights"]}


def test_a_note_beside_the_progress_bar_is_guarded_too(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def run(_):
        with terminal.progress() as progress:
            progress("task \x1b[8m", 1, 2)
            terminal.note("note \x1b[8m hidden")

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setattr("portclust.cli.check.run", run)
    assert main(["check"]) == 0
    drawn = screen.getvalue()
    assert "\x1b[8m" not in drawn and r"note \x1b[8m" in drawn and r"task \x1b[8m" in drawn
    assert "\x1b[2K" in drawn  # The bar still redraws itself.


class Full(io.StringIO):
    def write(self, _):
        raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(("stream", "reason"), [(Full(), "No space left"), (None, "it is closed")])
def test_lost_output_is_an_error_but_the_result_is_saved(stream, reason, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdout", stream)
    err = stream_in_place_of("stderr", monkeypatch)
    assert main(["weights", "prices.parquet", "--out", "out"]) == main(["check", "--help"]) == 2
    assert "Saved in out" in text_of(err) and (tmp_path / "out/weights.csv").exists()
    assert text_of(err).count(f"Cannot write to standard output: {reason}") == 2


@pytest.mark.parametrize("stream", [Full(), None])
def test_lost_notes_change_nothing(stream, monkeypatch):
    out = stream_in_place_of("stdout", monkeypatch)
    monkeypatch.setattr(sys, "stderr", stream)
    assert main(["weights", "prices.parquet", "--json"]) == 0 and main(["nonsense"]) == 2
    assert json.loads(text_of(out))["weights"]


def whole_process(stdout):
    command = [sys.executable, "-m", "portclust", "--help"]
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    return done.returncode, done.stderr.splitlines()


@pytest.mark.skipif(sys.platform != "linux", reason="It needs /dev/full.")
def test_the_process_ends_cleanly_on_a_full_disk_or_a_reader_that_has_left():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        message = "portclust: error: Cannot write to standard output: No space left on device."
        assert whole_process(full) == (2, [message])
    reader, writer = os.pipe()
    os.close(reader)
    assert whole_process(writer) == (0, [])
    os.close(writer)
