"""Tables whose columns have types of their own: frames and Parquet files."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.shards import Segment, Workspace
from bidwright.logs.shards.segment import Layer
from bidwright.logs.tables.streams import Source
from bidwright.logs.tables.table import Piece, Rows, Table, Types, in_pieces, missing_as_null
from bidwright.stores import Url

_CELL_BYTES = 8


class FrameTable(Table):
    """A frame in memory, or a query, which is run once."""

    def __init__(
        self, frame: pl.DataFrame | pl.LazyFrame, name: str, format: str, size_bytes: int = 0
    ) -> None:
        self.name = name
        self.format = format
        self.size_bytes = size_bytes
        self._frame = frame
        with failures_explained(name):
            self._schema = frame.collect_schema()
        # pandas saves its index under such a name.
        self.columns: Sequence[str] = [
            name for name in self._schema if name.strip() and not name.startswith("__index_level_")
        ]

    def pieces(self, types: Types, workspace: Workspace) -> list[Piece]:
        plan, most = self._plan(types), workspace.shard_rows(len(types))
        with failures_explained(self.name):
            if isinstance(self._frame, pl.DataFrame):
                frame = plan.collect(engine="in-memory")
                return _sliced(Piece(Rows(frame.clear(), self.name), Segment.of(frame)), most)
            frames = chain(
                [pl.DataFrame(schema=plan.collect_schema())], plan.collect_batches(chunk_size=most)
            )
            pieces = in_pieces((Rows(frame, self.name) for frame in frames), most)
            return [Piece.of(rows, workspace) for rows in pieces]

    def _plan(self, types: Types) -> pl.LazyFrame:
        return self._frame.lazy().select(flattened(name, self._schema[name], types[name]) for name in types)


@dataclass(frozen=True)
class _ParquetPiece(Piece):
    def load(self) -> Rows:
        with failures_explained(self.outline.name):
            frame = self.segment.layers[0].cells.lazy().collect()
        return replace(self.outline, frame=frame)


class ParquetTable(FrameTable):
    """Any run of its rows can be read alone, so cutting it into pieces reads nothing."""

    def __init__(self, source: Source) -> None:
        path = source.path
        if source.compressed:
            frame = pl.scan_parquet(io.BytesIO(source.whole()))
        else:
            frame = pl.scan_parquet(str(path) if isinstance(path, Url) else path.absolute(), glob=False)
        super().__init__(frame, str(path), "Parquet")
        with failures_explained(self.name):
            self._height: int = frame.select(pl.len()).collect().item()
        self.size_bytes = self._height * len(self._schema) * _CELL_BYTES
        self._near = not (source.compressed or isinstance(path, Url))

    def pieces(self, types: Types, workspace: Workspace) -> list[Piece]:
        plan, most = self._plan(types), workspace.shard_rows(len(types))
        with failures_explained(self.name):
            empty = pl.DataFrame(schema=plan.collect_schema())
        whole = Segment(self._height, (Layer(plan, tuple(types)),))
        return _sliced(_ParquetPiece(Rows(empty, self.name), whole, self._near), most)


def _sliced(whole: Piece, most: int) -> list[Piece]:
    rows = whole.segment.rows
    return [
        replace(
            whole,
            outline=replace(whole.outline, first_row=start),
            segment=whole.segment.slice(start, min(start + most, rows)),
        )
        for start in range(0, rows or 1, most)
    ]


@contextmanager
def failures_explained(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"Cannot read {name} ({reason}). If it was cut short, copy or export it again."
        ) from error


def flattened(name: str, dtype: pl.DataType, wish: type[pl.DataType]) -> pl.Expr:
    """The column with one plain value in each cell: a list is comma-joined, a record JSON, a span seconds."""
    cells = pl.col(name)
    if isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested():
        cells = cells.cast(pl.List(pl.String)).list.join(",")
    elif dtype.is_nested():
        cells = pl.when(cells.is_not_null()).then(pl.struct(cells).struct.json_encode())
    elif dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    elif dtype == pl.Categorical:
        return missing_as_null(cells)
    elif dtype in (pl.Enum, pl.Null, pl.Binary, pl.Object):
        cells = cells.cast(pl.String)
    elif dtype != pl.String:
        return cells
    return missing_as_null(cells).cast(pl.Categorical if wish == pl.Categorical else pl.String)
