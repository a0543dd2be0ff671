"""Cells as ids and categories."""

import polars as pl

from bidwright.logs.tables.formulas import restored
from bidwright.logs.tables.table import Rows


def to_ids(rows: Rows, column: str) -> pl.Series:
    """The column as text, with leading zeros kept."""
    cells = rows.frame[column]
    if cells.dtype.is_float():
        # pandas turns whole numbers with a gap into floats.
        cells = cells.fill_nan(None)
        exact = 2.0 ** (24 if cells.dtype == pl.Float32 else 53)
        rows.refuse(column, cells.abs() > exact, "an id too long for a float to hold. Store ids as text.")
        return cells.cast(pl.String).str.strip_suffix(".0")
    text = cells if cells.dtype == pl.Categorical else cells.cast(pl.String)
    return restored(text) if rows.lines else text


def with_decimal_points(rows: Rows, column: str) -> pl.Series | None:
    """A text column with 0,5 turned into 0.5, or None unless it holds such numbers and nothing else."""
    cells = rows.frame[column]
    text = pl.concat([cells.cast(pl.String), rows.telling_cells(column)])
    if text.str.contains(r"^[-+]?\d+(,\d+)?([eE][-+]?\d+)?$").all() and text.str.contains(",").any():
        return text.head(len(cells)).str.replace(",", ".", literal=True).cast(cells.dtype)
    return None
