"""One writer at a time for each file or folder, and a place for its drafts.

The lock on NAME is the file `.portclust-NAME.lock` beside it, and its drafts are in the folder
`.portclust-NAME.draft`. Both go when the lock is released. A killed run loses its lock, so a later
run can tell stale drafts from those of a live one.
"""

import errno
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import takewhile
from pathlib import Path
from typing import Any

from portclust.errors import OutputError

PREFIX = ".portclust-"
TIMEOUT = 0.2  # seconds, since a run that only removes stale locks also holds one for a moment
# What a drive without flock answers, as some network drives do.
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)
_shared: ContextVar[frozenset[Path]] = ContextVar("shared", default=frozenset())


class Locked(OutputError):
    """Another run is writing there."""


@contextmanager
def lock_for_writing(target: Path, shown: object) -> Iterator[Path]:
    """Keep other runs from writing `target`, and yield an empty folder for drafts of it.

    Raises `Locked` if another run has it. Messages call it `shown`.
    """
    lock = _lock_of(target)
    with ExitStack() as held:
        with as_output_error(shown):
            if lock not in _shared.get():
                held.enter_context(_temporary_parents(lock.parent))
                remove_stale_locks(lock.parent)
                held.enter_context(_locked(lock, TIMEOUT, shown))
            held.callback(_shared.reset, _shared.set(_shared.get() - {lock}))
            drafts = lock.with_suffix(".draft")
            shutil.rmtree(drafts, ignore_errors=True)
            drafts.mkdir()
        yield drafts


@contextmanager
def reentrant(target: Path) -> Iterator[None]:
    """Let this thread lock `target` once more, while it already holds that lock."""
    token = _shared.set(_shared.get() | {_lock_of(target)})
    try:
        yield
    finally:
        _shared.reset(token)


def remove_stale_locks(folder: Path) -> None:
    """Remove the locks and drafts that killed runs left in a folder."""
    with suppress(OSError):
        for file in [*folder.glob(f"{PREFIX}*.lock"), *folder.glob(f"{PREFIX}*.pid")]:
            with suppress(Locked, OSError), _locked(file.with_suffix(".lock"), 0, file):
                pass


@contextmanager
def as_output_error(shown: object) -> Iterator[None]:
    """Turn the system's errors into an `OutputError` that names what was being written."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"Cannot write {shown}: {error.strerror or error}.") from None


def _lock_of(target: Path) -> Path:
    return target.with_name(f"{PREFIX}{target.name}.lock")


@contextmanager
def _locked(lock: Path, timeout: float, shown: object) -> Iterator[None]:
    from filelock import Timeout

    try:
        held = _acquire(lock, timeout)
    except Timeout:
        message = f"Another portclust run is writing {shown}. Wait for it, or choose another name."
        raise Locked(message) from None
    with held:
        try:
            yield
        finally:
            shutil.rmtree(lock.with_suffix(".draft"), ignore_errors=True)
            # filelock never settles for a removed file. On Windows it removes this one itself.
            with suppress(OSError):
                lock.unlink()


def _acquire(lock: Path, timeout: float) -> AbstractContextManager[Any]:
    """The system's lock, or on a drive that has none, a file that names this process."""
    from filelock import FileLock, SoftFileLock

    try:
        return FileLock(lock, fallback_to_soft=False).acquire(timeout=timeout)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
    lock.unlink(missing_ok=True)
    return SoftFileLock(lock.with_suffix(".pid")).acquire(timeout=timeout)


@contextmanager
def _temporary_parents(folder: Path) -> Iterator[None]:
    """Make a folder and those above it, and afterwards remove the new ones that stayed empty."""
    new = list(takewhile(lambda place: not place.exists(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for place in new:
                place.rmdir()
