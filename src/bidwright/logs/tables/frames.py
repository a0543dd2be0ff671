"""Tables whose columns have types of their own: frames and Parquet files."""

import io
from collections.abc import Sequence

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.tables.streams import Source
from bidwright.logs.tables.table import Rows, Types, missing_as_null


class FrameTable:
    def __init__(self, frame: pl.LazyFrame, name: str, format: str, size_bytes: int = 0) -> None:
        self.name = name
        self.format = format
        self.size_bytes = size_bytes
        self._frame = frame
        try:
            self._schema = frame.collect_schema()
        except (pl.exceptions.PolarsError, OSError) as error:
            raise self._unreadable(error) from error
        # pandas saves its index under such a name.
        self.columns: Sequence[str] = [
            name for name in self._schema if name.strip() and not name.startswith("__index_level_")
        ]

    def read(self, types: Types) -> Rows:
        columns = [flattened(name, self._schema[name], wish) for name, wish in types.items()]
        try:
            return Rows(self._frame.select(columns).collect(), self.name)
        except (pl.exceptions.PolarsError, OSError) as error:
            raise self._unreadable(error) from error

    def _unreadable(self, error: Exception) -> InputError:
        reason = str(error).splitlines()[0]
        return InputError(
            f"Cannot read {self.name} ({reason}). If it was cut short, copy or export it again."
        )


def open_parquet(source: Source) -> FrameTable:
    if source.compressed:
        frame = pl.scan_parquet(io.BytesIO(source.whole()))
    else:
        frame = pl.scan_parquet(source.path.absolute(), glob=False)
    return FrameTable(frame, str(source.path), "Parquet", source.size_bytes)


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
