"""Where a job keeps its shards, and who works on them."""

import io
import math
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any, Self

import polars as pl

from bidwright.logs.shards.segment import Layer, Segment
from bidwright.progress import track
from bidwright.scratch import full_disk_explained, scratch_folder

SHARD_CELLS = 12_000_000
SHARD_ROWS = 2_000_000
"""A shard has at most so many cells and rows, which bounds the memory that a task takes."""
MEMORY_BYTES = 512 << 20
"""What a job may hold in memory between tasks. The rest goes to temporary files."""

_ROW_GROUP = 1 << 16


class Workspace:
    """Inside a `with` block it spills to temporary files, which go when the block ends. Outside one it
    holds everything in memory.

    Sent to another process, it writes every frame to the same folder, so that only descriptions come back.
    """

    def __init__(self, executor: Executor | None = None) -> None:
        self._executor = executor
        self._shard_cells, self._shard_rows = SHARD_CELLS, SHARD_ROWS
        self._room_bytes = math.inf
        self._folder: Path | None = None
        self._cleanup = ExitStack()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._room_bytes = MEMORY_BYTES
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._cleanup.close()
            self._room_bytes, self._folder = math.inf, None

    def __getstate__(self) -> dict[str, Any]:
        shared = {"_shard_cells": self._shard_cells, "_shard_rows": self._shard_rows}
        return shared | ({"_room_bytes": 0, "_folder": self._scratch()} if self.bounded else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        Workspace.__init__(self)
        vars(self).update(state)

    @property
    def bounded(self) -> bool:
        return self._room_bytes < math.inf

    @property
    def spilling(self) -> bool:
        return self._room_bytes <= 0

    def expect(self, size_bytes: float) -> None:
        """Of a log that will not fit, it is no use to hold the start."""
        if size_bytes > self._room_bytes:
            self._room_bytes = 0

    def shard_rows(self, columns: int) -> int:
        return max(min(self._shard_cells // max(columns, 1), self._shard_rows), 1)

    def keep(self, frame: pl.DataFrame) -> Segment:
        """Each file has a fresh name, so a task can be run again, even while its first attempt goes on."""
        if not (frame.height and frame.width):
            return Segment(frame.height)
        with self._lock:
            self._room_bytes -= frame.estimated_size()
        if not self.spilling:
            return Segment.of(frame)
        # Through memory, because Polars reports a full disk as a malformed file.
        frame.write_parquet(
            buffer := io.BytesIO(), compression="lz4", statistics=False, row_group_size=_ROW_GROUP
        )
        file = self._scratch() / f"{uuid.uuid4().hex}.parquet"
        with full_disk_explained():
            file.write_bytes(buffer.getbuffer())
        return Segment(frame.height, (Layer(pl.scan_parquet(file, glob=False), tuple(frame.columns), file),))

    def map[T](
        self,
        task: Callable[..., T],
        first: Sequence[Any],
        *others: Iterable[Any],
        doing: str,
        threads: int = 1,
    ) -> Iterator[T]:
        """The results of `task`, in order. With no executor, it runs here in so many `threads`.

        The task is a top-level function or a partial of one, and changes nothing but by `keep`.
        """
        if len(first) < 2:
            yield from map(task, first, *others, strict=False)
            return
        own = ThreadPoolExecutor(threads) if self._executor is None and threads > 1 else None
        with own or nullcontext():
            executor = self._executor or own
            yield from track((executor.map if executor else map)(task, first, *others), doing, len(first))

    def _scratch(self) -> Path:
        with self._lock:
            if self._folder is None:
                self._folder = self._cleanup.enter_context(scratch_folder())
            return self._folder
