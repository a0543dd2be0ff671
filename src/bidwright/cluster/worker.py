"""What happens around each task on a worker. It imports no numerical library: see `Site.enter`."""

import os
import pickle
import socket
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self

from bidwright.errors import InputError

_THREAD_LIMITS = ("POLARS_MAX_THREADS", "NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PJRT_NPROC")


class Parcel(NamedTuple):
    """A value that stays pickled until the worker is ready for it."""

    pickled: bytes
    buffers: list[Any]
    """The memory of its arrays, if they are to be read where they lie in the object store."""

    def open(self) -> Any:
        return pickle.loads(self.pickled, buffers=self.buffers)


@dataclass(frozen=True)
class Site:
    """The surroundings of the process that gives out the tasks."""

    scratch: Path
    """A folder under its TMPDIR that no other job has."""
    directory: Path
    import_paths: tuple[str, ...]
    version: str

    @classmethod
    def here(cls, scratch: Path) -> Self:
        return cls(scratch.absolute(), Path.cwd(), tuple(sys.path), _version())

    def enter(self) -> None:
        """Every task checks its own node, since one may join at any time."""
        if _version() != self.version:
            raise InputError(
                f"The node {socket.gethostname()} has Bidwright {_version()}. Install {self.version} there."
            )
        if not self.scratch.is_dir():
            raise InputError(
                f"The node {socket.gethostname()} cannot see the temporary files in {self.scratch.parent}. "
                "Set TMPDIR to a folder that every node mounts at the same path."
            )
        # Where the directory is missing, a relative path must find nothing, and not some other file.
        os.chdir(self.directory if self.directory.is_dir() else self.scratch)
        sys.path += [path for path in self.import_paths if path not in sys.path]
        # A task has one core, and each library sizes its pool of threads when it is first loaded.
        os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))


def run(site: Site, function: Parcel, *arguments: Parcel) -> bytes:
    """Ray would hand back arrays that are read-only, so the result is pickled too."""
    from ray import cloudpickle

    site.enter()
    try:
        result = function.open()(*(argument.open() for argument in arguments))
    except (InputError, FileNotFoundError) as error:
        if not any(isinstance(each, FileNotFoundError) for each in (error, error.__cause__)):
            raise
        raise InputError(
            f"On the node {socket.gethostname()}: {str(error).rstrip('.')}. "
            "Every node must see the job's files at the same paths, or read them from an object store."
        ) from error
    return bytes(cloudpickle.dumps(result, pickle.HIGHEST_PROTOCOL))


@cache
def _version() -> str:
    return version("bidwright")
