"""Whatever stops a save, the folder holds the old result or the new one, whole."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

import portclust as pc
from portclust.files.output import Destination, write_folder
from portclust.files.stored import open_folder

OLD = {"a": pd.DataFrame({"x": [1.0]}), "b": pd.DataFrame({"x": [2.0]})}
NEW = {"a": pd.DataFrame({"x": [3.0]}), "c": pd.DataFrame({"x": [4.0]})}
CHANGES = ("mkdir", "rename", "replace", "rmdir", "unlink")


def save(folder, tables):
    return write_folder(folder, True, "test", {}, tables, lambda: str(list(tables)))


def content(folder):
    return {name: table.to_csv() for name, table in open_folder(folder)[1].items()}


def files(folder):
    found = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def earlier_result(kind, folder):
    if kind == "version 1":
        shutil.copytree(Path(__file__).parents[1] / "stored/1/sweep", folder)
        for file in folder.iterdir():
            os.utime(file, (1e9, 1e9))
    else:
        save(folder, NEW if kind == "the same" else OLD)
    if kind == "a sweep":
        with Destination(folder, True) as destination:
            destination.add_part(0, b"part")
    (folder / "mine.txt").write_text("mine")
    return folder


def before_each_change(patch, action):
    def watched(real):
        return lambda *given, **named: (action(), real(*given, **named))[1]

    for name in CHANGES:
        patch.setattr(os, name, watched(getattr(os, name)))


@pytest.mark.parametrize("kind", ["another", "the same", "a sweep", "version 1"])
def test_a_kill_at_any_step_leaves_one_result(kind, tmp_path, monkeypatch):
    """A kill leaves the folder as it is before some change, so each of those states is copied."""

    def states_of(folder, work):
        states = []
        with monkeypatch.context() as patch:
            before_each_change(patch, lambda: states.append(files(folder)))
            work()
        return [state for n, state in enumerate(states) if state not in states[:n]]

    def restored(state):
        folder = tmp_path / str(next(numbers))
        for name, data in state.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return folder

    def recover(folder):
        with Destination(folder, True):
            pass

    numbers, folder = count(), earlier_result(kind, tmp_path / "out")
    old, old_files = content(folder), files(folder)
    states = states_of(folder, lambda: save(folder, NEW))
    new, new_files = content(folder), files(folder)
    assert len(states) > 6 and set(new) == set(NEW) and new_files["mine.txt"] == b"mine"
    for number, state in enumerate(states):
        killed = restored(state)
        survivor = content(killed)
        assert survivor in (old, new)
        recovering = states_of(killed, lambda killed=killed: recover(killed))
        assert files(killed) == (old_files if survivor == old else new_files)
        if kind == "another" and number % 2:  # The next run is killed too, as it clears up.
            assert all(content(restored(again)) == survivor for again in recovering)


@pytest.mark.parametrize("lasting", [False, True])
def test_a_failure_at_any_step_leaves_one_result(lasting, tmp_path, monkeypatch):
    for step in count():
        folder, calls = earlier_result("a sweep", tmp_path / str(step)), count()
        old, failed = content(folder), False

        def fail(calls=calls, step=step):
            if (call := next(calls)) == step or (lasting and call > step):
                raise PermissionError(errno.EACCES, "Permission denied")

        with monkeypatch.context() as patch:
            before_each_change(patch, fail)
            try:
                save(folder, NEW)
            except pc.OutputError:
                failed = True
        assert content(folder) == (old if failed else {k: v.to_csv() for k, v in NEW.items()})
        assert set(content(save(folder, NEW))) == set(NEW) and not list(folder.glob(".*"))
        if next(calls) <= step:
            break
    assert step > 10


def test_a_file_that_is_open_elsewhere_loses_neither_result(tmp_path, monkeypatch):
    folder, real = save(tmp_path / "out", OLD), os.replace
    before = files(folder)

    def replace(source, target):
        if folder / "b.csv" in (source, target):
            raise PermissionError(errno.EACCES, "Permission denied", str(source))
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(pc.OutputError, match=r"b\.csv.*Close any program.*new-result-1"):
        save(folder, NEW)
    assert before.items() <= files(folder).items()
    assert set(pc.load(folder / "new-result-1").tables) == set(NEW)


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOTSUP, errno.ENOSYS])
def test_a_drive_without_flock_still_saves_and_still_locks(code, tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    folder = save(tmp_path / "out", OLD)
    with Destination(folder, True), ThreadPoolExecutor(1) as pool:
        assert "Another portclust run" in str(pool.submit(save, folder, NEW).exception())
    assert set(content(save(folder, NEW))) == set(NEW) and not list(tmp_path.rglob(".*"))
