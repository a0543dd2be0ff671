"""Consecutive rows of a log, and where each of their columns is to be found."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from bidwright.errors import InputError


class Layer(NamedTuple):
    cells: pl.DataFrame | pl.LazyFrame
    """In memory, or a plan to read them."""
    columns: tuple[str, ...]
    file: Path | None = None
    """The temporary file that holds them, if one does."""


@dataclass(frozen=True)
class Segment:
    """Columns lie in layers, so that adding one copies none of the others. No column is in two."""

    rows: int
    layers: tuple[Layer, ...] = ()

    @classmethod
    def of(cls, frame: pl.DataFrame) -> Self:
        return cls(frame.height, (Layer(frame, tuple(frame.columns)),))

    @property
    def columns(self) -> list[str]:
        return [column for layer in self.layers for column in layer.columns]

    @property
    def in_memory(self) -> bool:
        return all(isinstance(layer.cells, pl.DataFrame) for layer in self.layers)

    def select(self, columns: Collection[str]) -> Self:
        layers = []
        for layer in self.layers:
            if kept := tuple(column for column in layer.columns if column in columns):
                cells = layer.cells[list(kept)] if isinstance(layer.cells, pl.DataFrame) else layer.cells
                layers.append(Layer(cells, kept, layer.file))
        return type(self)(self.rows, tuple(layers))

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Only these columns, under their new names."""
        layers = (
            Layer(
                layer.cells.select(pl.col(column).alias(names[column]) for column in layer.columns),
                tuple(names[column] for column in layer.columns),
                layer.file,
            )
            for layer in self.select(names).layers
        )
        return type(self)(self.rows, tuple(layers))

    def slice(self, start: int, stop: int) -> Self:
        if stop - start == self.rows:
            return self
        layers = (layer._replace(cells=layer.cells.slice(start, stop - start)) for layer in self.layers)
        return type(self)(stop - start, tuple(layers))

    def beside(self, other: Segment) -> Self:
        """With the other's columns too, in place of any of the same name."""
        own = self.select(set(self.columns) - set(other.columns))
        return type(self)(self.rows, (*own.layers, *other.layers))

    def load(self, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
        """These columns in these types. One that the segment lacks is empty."""
        found = {cells.name: cells for layer in self.layers for cells in _collected(layer)}
        return pl.DataFrame(height=self.rows).hstack(
            [
                _cast(found[name], dtype) if name in found else pl.Series(name, dtype=dtype).clear(self.rows)
                for name, dtype in schema.items()
            ]
        )


def _collected(layer: Layer) -> pl.DataFrame:
    if isinstance(layer.cells, pl.DataFrame):
        return layer.cells
    try:
        return layer.cells.select(layer.columns).collect(engine="in-memory")
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(
            f"Cannot read a part of the log again ({str(error).splitlines()[0]}). "
            "Leave its files, and those in TMPDIR, as they are until the command ends."
        ) from error


def _cast(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    if cells.dtype == dtype:
        return cells
    return (cells if dtype.is_numeric() else cells.cast(pl.String)).cast(dtype)
