"""A place for scores that had to be parsed or computed, so that this is done once."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from math import inf
from pathlib import Path
from typing import IO

import numpy as np

from bidwright.assignment.blocks import Block, FileBlock, MemoryBlock
from bidwright.errors import InputError
from bidwright.logs.shards import Workspace
from bidwright.logs.tables import Rows, Table
from bidwright.logs.tables.table import Types

MEMORY_BYTES = 1 << 30


class Store:
    """Keeps the first gigabyte in memory and the rest in a folder, or with no folder all in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder, self._free_bytes, self._files = folder or Path(), MEMORY_BYTES if folder else inf, 0
        self.notes: dict[str, None] = {}
        """What the reader remarked on the tables so far, each once."""

    def pieces(self, table: Table, types: Types) -> Iterator[Rows]:
        """The table's rows, as many at a time as fit in memory."""
        with Workspace() if self._free_bytes < inf else nullcontext(Workspace()) as workspace:
            pieces = table.pieces(types, workspace)
            self.notes |= dict.fromkeys(pieces[-1].outline.notes)
            loaded = (piece.load() for piece in pieces)
            yield from (rows for rows in loaded if rows.frame.height)

    def fits(self, size_bytes: int) -> bool:
        """Whether so much more may stay in memory. It is counted either way."""
        self._free_bytes -= size_bytes
        return self._free_bytes >= 0

    def new_path(self) -> Path:
        self._files += 1
        return self._folder / str(self._files)

    @contextmanager
    def writing(self, path: Path, mode: str = "wb") -> Iterator[IO[bytes]]:
        try:
            with path.open(mode) as file:
                yield file
        except OSError as error:
            raise InputError(
                f"Cannot keep the scores in {self._folder.parent}: {error.strerror or error}. "
                "Set TMPDIR to a folder with more room."
            ) from error

    def keep(self, block: MemoryBlock) -> Block:
        if self.fits(sum(column.nbytes for column in block.scores)):
            return block
        path = self.new_path()
        with self.writing(path) as file:
            for column in block.scores:
                np.save(file, column)
        return FileBlock(path, block.size, len(block.scores))
