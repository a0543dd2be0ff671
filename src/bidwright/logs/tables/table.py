"""What every format offers: its column names at once, and its rows on request."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import polars as pl

from bidwright.errors import InputError

Types: TypeAlias = Mapping[str, type[pl.DataType]]

_MISSING = pl.lit(pl.Series([["", "null", "NULL", "Null", "None", "\\N", "N/A", "n/a"]]))
"""Not `NA`, which is Namibia and North America, nor iPinYou's slot format `Na`."""


@dataclass(frozen=True)
class Rows:
    """A table's cells, with what it takes to point a user to one of them."""

    frame: pl.DataFrame
    name: str
    lines: Sequence[Sequence[int]] = ()
    """For a text file, the line of each row, in runs."""
    decimal_comma: bool = False
    """Whether the file writes a half as 0,5."""
    notes: tuple[str, ...] = ()

    def place(self, row: int) -> str:
        """Where a row, counted from 0, is for someone who opens the file."""
        offset = row
        for run in self.lines:
            if offset < len(run):
                return f"{self.name}, row {row + 1} (line {run[offset]})"
            offset -= len(run)
        return f"{self.name}, row {row + 1}"

    def refuse(self, column: str, faulty: pl.Series, problem: str) -> None:
        """Raise an InputError that quotes the column's first faulty cell, if it has one."""
        if not faulty.any():
            return
        rows = faulty.arg_true()
        cell = self.frame[column][rows[0]]
        shown = "empty" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
        shown = repr(shown[:60]) if isinstance(cell, str) else shown
        others = f" {len(rows):,} rows have this fault." if len(rows) > 1 else ""
        raise InputError(f"{self.place(rows[0])}: `{column}` is {shown}, {problem}{others}")


class Table(Protocol):
    name: str
    """What messages call this table."""
    format: str
    """How it is read, in words."""
    columns: Sequence[str]
    size_bytes: int
    """About what it would take as plain text; 0 if it is in memory already."""

    def read(self, types: Types) -> Rows:
        """Load the named columns.

        The types are wishes. Text comes back as Categorical where that is asked, and as numbers or times
        only if every cell is a plain one. A column that has a type of its own keeps it.
        """
        ...


def name_key(name: str) -> str:
    """What is left of a name without its case and spacing: `Pay Price` and `pay_price` give `payprice`."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def missing_as_null(text: pl.Expr) -> pl.Expr:
    return pl.when(~text.is_in(_MISSING)).then(text)
