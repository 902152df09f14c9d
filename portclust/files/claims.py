"""One writer at a time for each file or folder, and a place for its drafts.

A claim on NAME is a lock on `.portclust-NAME.lock` beside it, with the folder
`.portclust-NAME.draft`. Both go when the claim ends. The system frees the lock of a killed run, so
a later claim can tell its leavings from the drafts of a live one.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import takewhile
from pathlib import Path

from portclust.errors import OutputError

PREFIX = ".portclust-"
PATIENCE = 0.2  # seconds, since a run that is only tidying up also holds a lock for a moment
_reserved: ContextVar[frozenset[Path]] = ContextVar("reserved", default=frozenset())


class Taken(OutputError):
    """Another run is writing there."""


@contextmanager
def claim(target: Path, shown: object) -> Iterator[Path]:
    """Yield an empty folder for drafts of `target`, which messages call `shown`."""
    lock = _lock_of(target)
    with ExitStack() as held:
        with writing(shown):
            if lock not in _reserved.get():
                held.enter_context(_made_for_now(lock.parent))
                tidy(lock.parent)
                held.enter_context(_locked(lock, PATIENCE, shown))
            held.callback(_reserved.reset, _reserved.set(_reserved.get() - {lock}))
            drafts = lock.with_suffix(".draft")
            shutil.rmtree(drafts, ignore_errors=True)
            drafts.mkdir()
        yield drafts


@contextmanager
def reservation(target: Path) -> Iterator[None]:
    """Let the next claim in this thread take over the one that it already has on `target`."""
    token = _reserved.set(_reserved.get() | {_lock_of(target)})
    try:
        yield
    finally:
        _reserved.reset(token)


def tidy(folder: Path) -> None:
    """Remove the locks and drafts that killed runs left in a folder."""
    with suppress(OSError):
        for lock in folder.glob(f"{PREFIX}*.lock"):
            with suppress(Taken, OSError), _locked(lock, 0, lock):
                pass


@contextmanager
def writing(shown: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"Cannot write {shown}: {error.strerror or error}.") from None


def _lock_of(target: Path) -> Path:
    return target.with_name(f"{PREFIX}{target.name}.lock")


@contextmanager
def _locked(lock: Path, patience: float, shown: object) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        held = FileLock(lock).acquire(timeout=patience)
    except Timeout:
        message = f"Another portclust run is writing {shown}. Wait for it, or choose another name."
        raise Taken(message) from None
    with held:
        try:
            yield
        finally:
            shutil.rmtree(lock.with_suffix(".draft"), ignore_errors=True)
            # filelock never settles for a removed file. On Windows it removes this one itself.
            with suppress(OSError):
                lock.unlink()


@contextmanager
def _made_for_now(folder: Path) -> Iterator[None]:
    """Make a folder and those above it, and afterwards remove the new ones that stayed empty."""
    new = list(takewhile(lambda place: not place.exists(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for place in new:
                place.rmdir()
