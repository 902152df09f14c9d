"""No result is lost or mixed with another, and no user's file is touched."""

import datetime as dt
import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import portclust as pc
from portclust.cli.main import main
from portclust.files import locks
from portclust.files.output import Destination, atomic_file, write_folder
from tests.markets import market

TABLE = pd.DataFrame({"value": [1.5, 2.5]})
# It stops, with its draft begun, until it is killed or its input ends.
WRITER = """
import sys
from portclust.files.output import atomic_file, write_folder

def pause():
    print("writing", flush=True)
    return sys.stdin.read()

if sys.argv[1].endswith(".csv"):
    with atomic_file(sys.argv[1], True) as draft:
        draft.write_text("half")
        pause()
else:
    write_folder(sys.argv[1], True, "test", {}, {}, pause)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def writer(target):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, target], **pipes) as process:
        assert process.stdout.readline().strip() == b"writing"
        yield process


def save(force=False, names=("a", "b"), out="out"):
    return write_folder(out, force, "test", {}, dict.fromkeys(names, TABLE), lambda: "page")


def sweep(picks=(3, 4), **options):
    return pc.sweep(market(), {"picks": picks, "lookback": 60}, "out", report=False, **options)


def everything():
    return {path.as_posix(): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def leavings():
    return sorted(Path().rglob(".*"))


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(locks, "TIMEOUT", 0.02)


@pytest.mark.parametrize("earlier", ["nothing", "an empty folder", "a result"])
def test_a_second_command_is_refused_before_it_reads_any_prices(earlier, capsys):
    Path("grid.toml").write_text("picks = [3, 4]")
    if earlier == "a result":
        save()
    elif earlier == "an empty folder":
        Path("out").mkdir()
    with writer("out") as first:
        commands = "backtest", "weights", "clusters", "regimes", "sweep --grid grid.toml"
        for command, force in product(commands, ["", "--force"]):
            assert main(f"{command} missing.csv --out ./out/ {force}".split()) == 2
            assert "Another portclust run is writing" in capsys.readouterr().err
    assert first.returncode == 0 and pc.load("out").run["files"] == ["report.html"]
    assert not leavings()


def test_a_command_holds_its_folder_while_it_works(monkeypatch):
    def second_run(_):
        with ThreadPoolExecutor(1) as pool, pytest.raises(pc.OutputError, match="Another"):
            pool.submit(save, True).result()
        return market()

    monkeypatch.setattr("portclust.cli.arguments.prices_of", second_run)
    assert main(["weights", "--out", "out"]) == 0
    assert pc.load("out").run["kind"] == "weights" and not leavings()


def test_two_commands_in_one_second_get_a_dated_folder_each(monkeypatch):
    clock = SimpleNamespace(now=lambda: dt.datetime(2024, 1, 2))
    monkeypatch.setattr("portclust.cli.arguments.dt", SimpleNamespace(datetime=clock))
    market().to_csv("prices.csv")
    name = "portclust-weights-20240102-000000"
    with writer(name):
        assert main(["weights", "prices.csv"]) == 0
    assert [pc.load(out).run["kind"] for out in (name, f"{name}-2")] == ["test", "weights"]


def test_a_second_fetch_is_refused_and_a_file_that_appears_meanwhile_stays(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "yfinance", None)
    with writer("p.csv"):
        assert main(["fetch", "KO", "--out", "p.csv", "--force"]) == 2
    assert "Another portclust run is writing p.csv" in capsys.readouterr().err
    with pytest.raises(pc.OutputError, match="exists"), atomic_file("q.csv", False) as draft:
        draft.write_text("ours")
        Path("q.csv").write_text("mine")
    assert everything() == {"p.csv": b"half", "q.csv": b"mine"}


def test_of_many_at_once_never_two_hold_a_folder():
    inside, held = threading.Lock(), []

    def run(_):
        with suppress(pc.OutputError), Destination("out", True):
            assert inside.acquire(blocking=False)
            held.append(len(leavings()))
            inside.release()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, range(200)))
    assert held and not everything()


def test_the_drafts_of_killed_runs_go_and_those_of_live_ones_stay():
    Path("existing").mkdir()
    with writer("live") as live:
        alive = leavings()
        for target in ("other", "p.csv", "existing"):
            with writer(target) as process:
                process.kill()
        assert len(leavings()) > len(alive) > 0
        save(out="existing")
        assert leavings() == alive
    assert live.returncode == 0 and not leavings()
    assert sorted(path.name for path in Path().iterdir()) == ["existing", "live"]


def test_a_refused_command_leaves_no_folders():
    assert main(["backtest", "missing.csv", "--out", "a/b/out"]) == 2
    assert not everything()


@pytest.mark.parametrize("name", ["a.csv", "b.csv", "report.html", "run.json"])
def test_force_refuses_to_replace_an_edited_file(name):
    file = save() / name
    file.write_text(file.read_text().replace("{", '{"note": 1,', 1) + "\n")
    before = everything()
    with pytest.raises(pc.OutputError, match=f"changed since portclust wrote it: {name}"):
        save(force=True, names=["a"])
    assert everything() == before


def test_force_takes_no_name_outside_the_folder_from_run_json():
    Path("mine.csv").write_text("mine")
    Path("out").mkdir()
    manifest = {"format_version": 1, "kind": "test", "files": ["../mine.csv"]}
    Path("out/run.json").write_text(json.dumps(manifest))
    with pytest.raises(pc.OutputError, match="not a folder that portclust wrote"):
        save(force=True)


@pytest.mark.parametrize("damaged", [b"", b"value\n1.5\n", b"value\n1.5\n2.", b"value\n1.5\n2.6\n"])
def test_a_damaged_table_is_refused_by_name(damaged):
    (save() / "b.csv").write_bytes(damaged)
    with pytest.raises(pc.OutputError, match=r"b\.csv has been cut short or changed"):
        pc.load("out")


def test_a_sweep_opens_with_an_edited_strategy_and_mends_a_deleted_table():
    swept = sweep()
    Path("out/best.toml").write_text("# edited")
    Path("out/mine.csv").write_text("mine")
    assert set(pc.load("out").tables) == {"assessment", "trials", "yearly"}
    Path("out/trials.csv").unlink()
    sweep()
    assert pc.load("out").trials.equals(swept.trials)
    with pytest.raises(pc.OutputError, match=r"wrote it: best\.toml"):
        sweep(force=True)
    assert Path("out/best.toml").read_text() == "# edited"


@pytest.mark.parametrize("name", ["best.toml", "yearly.csv", "parts"])
def test_a_sweep_refuses_a_users_file_in_its_way_before_any_trial(name):
    (save() / name).write_text("mine")
    before = everything()
    with pytest.raises(pc.OutputError, match=f"{name} is .* Move it first"):
        sweep(force=True, progress=lambda *_: pytest.fail("It began."))
    assert everything() == before


def test_force_removes_a_sweeps_own_parts_and_no_others():
    sweep()
    mine = {"out/parts/notes.txt", "out/parts/0.npz", f"out/parts/0-{'a' * 16}.npz"}
    for name in mine:
        Path(name).write_text("mine")
    assert sweep([5, 6], force=True).trials.equals(sweep([5, 6]).trials)
    save(force=True)
    assert {name for name in everything() if name.startswith("out/parts/")} == mine


@pytest.mark.parametrize("existing", [False, True])
def test_nothing_is_forced_into_a_running_sweep(existing):
    def intrude(*_):
        for run in (lambda: sweep([5, 6], force=True), sweep, lambda: save(force=True)):
            with pytest.raises(pc.OutputError, match="Another portclust run"):
                run()

    if existing:
        save()
    assert sweep(force=True, progress=intrude).trials.equals(pc.load("out").trials)
    assert not leavings()


def test_a_sweep_does_not_finish_in_a_folder_that_became_anothers():
    sweep([5, 6])
    shutil.move("out", "other")

    def swap(_, done, total):
        if done == total:
            shutil.copytree("other", "out", dirs_exist_ok=True)

    with pytest.raises(pc.OutputError, match="another grid"):
        sweep(progress=swap)
    assert pc.load("out").run == pc.load("other").run


def test_a_forced_sweep_that_cannot_run_leaves_the_earlier_result():
    sweep()
    before = everything()
    with pytest.raises(pc.PortclustError, match="Every trial failed"):
        sweep(force=True, gate=lambda market: 2.0)
    assert everything() == before


def test_damaged_parts_and_those_of_another_sweep_are_run_again():
    sweep([5, 6])
    shutil.move("out/parts", "other")
    expected = sweep(force=True).trials
    for part in Path("out/parts").iterdir():
        part.write_bytes(part.read_bytes()[:-9])
    shutil.copytree("other", "out/parts", dirs_exist_ok=True)
    assert sweep().trials.equals(expected)


def test_a_sweep_of_another_method_is_not_resumed(monkeypatch):
    sweep()
    monkeypatch.setattr("portclust.studies.sweeps.store.METHOD", "later")
    with pytest.raises(pc.OutputError, match=r"another version of portclust.*--force"):
        sweep()
    sweep(force=True)
    assert pc.load("out").run["fingerprint"]["method"] == "later"
