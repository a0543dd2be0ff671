"""Arrays with an entry for each auction of a log of any length.

A long one lies in a temporary file, so kernels index it as they would any other. The system would keep each
page that was touched in the process until memory ran short, so a thread hands them back as it goes.
"""

import math
import mmap
import os
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bidwright.scratch import full_disk_explained

LONG_BYTES = 100_000_000
"""An array is paged past this size, with each entry taken as 8 bytes or more."""
RUN_ROWS = 1 << 20

_RELEASE_EVERY_S = 0.05


def long_array(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros. The file has no name, so it goes with the array, or with the process."""
    entries, size = math.prod(shape) if isinstance(shape, tuple) else int(shape), np.dtype(dtype).itemsize
    if entries * max(size, 8) <= LONG_BYTES:
        return np.zeros(shape, dtype)
    with full_disk_explained(), tempfile.TemporaryFile() as file:
        file.truncate(entries * size)
        if sys.platform == "linux":  # A page that found the disk full would end the process with no word.
            os.posix_fallocate(file.fileno(), 0, entries * size)
        pages = mmap.mmap(file.fileno(), entries * size)
    if sys.platform != "win32":
        threading.Thread(target=_release, args=[weakref.ref(pages)], daemon=True).start()
    return np.frombuffer(pages, dtype).reshape(shape)


def runs(start: int, stop: int) -> Iterator[slice]:
    """These rows in pieces, so that NumPy's temporary arrays stay short."""
    return (slice(first, min(first + RUN_ROWS, stop)) for first in range(start, stop, RUN_ROWS))


def _release(reference: weakref.ref[mmap.mmap]) -> None:
    """Nothing is lost: the pages are the file's, and come back when they are next touched."""
    while (pages := reference()) is not None:
        pages.madvise(mmap.MADV_DONTNEED)
        del pages
        time.sleep(_RELEASE_EVERY_S)
