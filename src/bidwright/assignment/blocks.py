"""Blocks of users' scores. Each is a picklable description, which yields one campaign's column at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow.parquet
from numpy.typing import NDArray

from bidwright.arrays import Flags
from bidwright.errors import InputError
from bidwright.stores import Location, Url

Column = NDArray[np.floating[Any]]
"""One campaign's raw scores. NaN marks a user who is not eligible."""

BLOCK_USERS = 1 << 16
VIEW_SCORE = 1.0
"""The raw score of a view campaign that is given none: every impression is a view."""
PAIR = np.dtype([("campaign", np.int16), ("row", np.int32), ("score", np.float64)])

_PARQUET_CELLS_AT_ONCE = 1 << 19
"""Few enough to stay in the processor's cache."""


class Block(Protocol):
    @property
    def size(self) -> int:
        """How many users it holds."""
        ...

    def columns(self) -> Iterator[Column]:
        """In the order of the campaigns."""
        ...


@dataclass(frozen=True)
class MemoryBlock:
    scores: Sequence[Column]

    @property
    def size(self) -> int:
        return len(self.scores[0])

    def columns(self) -> Iterator[Column]:
        return iter(self.scores)


@dataclass(frozen=True)
class FileBlock:
    """Columns that were saved one after another in a temporary file."""

    path: Path
    size: int
    campaigns: int

    def columns(self) -> Iterator[Column]:
        with self.path.open("rb") as file:
            for _ in range(self.campaigns):
                yield np.load(file)


@dataclass(frozen=True)
class PairsBlock:
    """Only the eligible pairs: records of `PAIR` in order of campaign, in memory or in a temporary file."""

    pairs: NDArray[np.void] | Path
    size: int
    open_to_all: Flags
    """The view campaigns that list no users."""

    def columns(self) -> Iterator[Column]:
        pairs = np.fromfile(self.pairs, PAIR) if isinstance(self.pairs, Path) else self.pairs
        bounds = np.searchsorted(pairs["campaign"], np.arange(len(self.open_to_all) + 1))
        for everyone, (start, stop) in zip(self.open_to_all, pairwise(bounds), strict=True):
            column = np.full(self.size, VIEW_SCORE if everyone else np.nan)
            column[pairs["row"][start:stop]] = pairs["score"][start:stop]
            yield column


@dataclass(frozen=True)
class ParquetBlock:
    """Row groups of the user's own file, read a few columns at a time so that any group fits in memory."""

    path: Location
    metadata: pyarrow.parquet.FileMetaData
    """Kept because a wide file's footer takes longer to parse than a block to read."""
    row_groups: Sequence[int]
    size: int
    names: Sequence[str | None]
    """Each campaign's column, if it has one."""
    views: Flags

    def columns(self) -> Iterator[Column]:
        step = max(_PARQUET_CELLS_AT_ONCE // self.size, 1)
        try:
            with open_parquet(self.path, self.metadata) as file:
                for start in range(0, len(self.names), step):
                    names = self.names[start : start + step]
                    table = file.read_row_groups(
                        self.row_groups, list(filter(None, names)), use_threads=False
                    )
                    for name, view in zip(names, self.views[start:], strict=False):
                        yield wide_column(table[name].to_numpy() if name else None, self.size, view=view)
        except (pyarrow.ArrowException, OSError) as error:
            raise InputError(f"Cannot read {self.path} ({error}). Copy or export it again.") from error


def open_parquet(
    path: Location, metadata: pyarrow.parquet.FileMetaData | None = None
) -> pyarrow.parquet.ParquetFile:
    return pyarrow.parquet.ParquetFile(
        path.open() if isinstance(path, Url) else path, metadata=metadata, pre_buffer=False
    )


def wide_column(given: NDArray[Any] | None, size: int, *, view: bool) -> Column:
    """A column of a wide table as floats. A view campaign's may be absent or have gaps."""
    if given is None:
        return np.full(size, VIEW_SCORE, np.float32)
    column = given if given.dtype == np.float32 else given.astype(np.float64, copy=False)
    return np.nan_to_num(column, nan=VIEW_SCORE) if view else column


def in_blocks(columns: Sequence[Column]) -> list[MemoryBlock]:
    """Views of the columns, in blocks of equal size."""
    size = len(columns[0])
    bounds = np.linspace(0, size, -(-size // BLOCK_USERS) + 1).astype(int)
    return [MemoryBlock([column[start:stop] for column in columns]) for start, stop in pairwise(bounds)]
