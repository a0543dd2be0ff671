"""Temporary space on disk, under TMPDIR, that is given back however a run ends."""

import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from bidwright.errors import InputError

_PREFIX = "bidwright-scratch-"
_LOCK = "in-use"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder that goes when the block ends. If the process is killed outright, the next run removes it."""
    with full_disk_explained():
        _remove_abandoned()
        folder = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
    with folder as name:
        with full_disk_explained():
            lock = (Path(name) / "opening").open("wb")
        with lock:
            # It takes its name once it is held, so that no other run can find it free.
            if _take(lock):
                Path(lock.name).rename(Path(name) / _LOCK)
            yield Path(name)


def unwind_on_sigterm() -> None:
    """Make SIGTERM leave every `with` block, as Ctrl-C does. A second one ends the process at once."""

    def unwind(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        sys.exit(128 + number)

    signal.signal(signal.SIGTERM, unwind)


@contextmanager
def full_disk_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write temporary files in {tempfile.gettempdir()}: {error.strerror or error}. A large "
            "log needs up to 200 bytes an auction there. Free some space, or set TMPDIR to another folder."
        ) from error


def _remove_abandoned() -> None:
    for path in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError), path.open("r+b") as lock:
            if _take(lock):
                shutil.rmtree(path.parent)


def _take(lock: IO[bytes]) -> bool:
    """The system frees such a lock when its process dies. False if it is held, or cannot be had here."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    return False
