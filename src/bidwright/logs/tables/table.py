"""What every format offers: its column names at once, and its rows on request."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.shards import Segment, Workspace
from bidwright.logs.tables.decimals import Decimals

type Types = Mapping[str, type[pl.DataType]]

_MISSING = pl.lit(pl.Series([["", "null", "NULL", "Null", "None", "\\N", "N/A", "n/a"]]))
"""Not `NA`, which is Namibia and North America, nor iPinYou's slot format `Na`."""


@dataclass(frozen=True)
class Rows:
    """A table's cells, with what it takes to point a user to one of them."""

    frame: pl.DataFrame
    name: str
    lines: Sequence[Sequence[int]] = ()
    """For a text file, the line of each row, in runs."""
    decimals: Decimals = Decimals.USUAL
    notes: tuple[str, ...] = ()
    first_row: int = 0
    """Where these rows start in their table."""
    elsewhere: Mapping[str, pl.Series] | None = field(default=None, repr=False)
    """If they are only a piece of it: cells from the whole that show how a column is written."""

    @property
    def decimal_comma(self) -> bool:
        """Whether the file writes a half as 0,5."""
        return self.decimals is Decimals.COMMA

    def telling_cells(self, column: str) -> pl.Series:
        return (self.elsewhere or {}).get(column, pl.Series(column, dtype=pl.String))

    def place(self, row: int) -> str:
        """Where a row, counted from 0, is for someone who opens the file."""
        offset, row = row, self.first_row + row
        for run in self.lines:
            if offset < len(run):
                return f"{self.name}, row {row + 1} (line {run[offset]})"
            offset -= len(run)
        return f"{self.name}, row {row + 1}"

    def refuse(self, column: str, faulty: pl.Series, problem: str) -> None:
        """Raise an InputError that quotes the column's first faulty cell, if it has one."""
        if not (faulty := faulty.head(self.frame.height)).any():
            return
        rows = faulty.arg_true()
        cell = self.frame[column][rows[0]]
        shown = "empty" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
        shown = repr(shown[:60]) if isinstance(cell, str) else shown
        count = f"{'' if self.elsewhere is None else 'At least '}{len(rows):,}"
        others = f" {count} rows have this fault." if len(rows) > 1 else ""
        raise InputError(f"{self.place(rows[0])}: `{column}` is {shown}, {problem}{others}")


@dataclass(frozen=True)
class Piece:
    """As many of a table's rows as fit in memory, ready to be loaded by any process."""

    outline: Rows
    """Their types and their place in the table, with none of their cells."""
    segment: Segment
    near: bool = True
    """Whether it costs little to read them again."""

    @classmethod
    def of(cls, rows: Rows, workspace: Workspace) -> Self:
        return cls(replace(rows, frame=rows.frame.clear()), workspace.keep(rows.frame))

    def load(self) -> Rows:
        return replace(self.outline, frame=self.segment.load(self.outline.frame.schema))


class Table(Protocol):
    name: str
    """What messages call this table."""
    format: str
    """How it is read, in words."""
    columns: Sequence[str]
    size_bytes: int
    """About what it would take as plain text; 0 if it is in memory already."""

    def read(self, types: Types) -> Rows:
        """Load the named columns of all the rows."""
        pieces = [piece.load() for piece in self.pieces(types, Workspace())]
        lines = [run for piece in pieces for run in piece.lines]
        return replace(pieces[-1], frame=pl.concat(piece.frame for piece in pieces), lines=lines, first_row=0)

    def pieces(self, types: Types, workspace: Workspace) -> list[Piece]:
        """The named columns, in at least one piece. The last has the table's notes.

        The types are wishes. Text comes back as Categorical where that is asked, and as numbers or times
        only if every cell is a plain one. A column that has a type of its own keeps it.
        """
        ...


def in_pieces(blocks: Iterable[Rows], most: int) -> Iterator[Rows]:
    """Consecutive blocks, of which there is at least one, gathered until one more would be too many rows."""
    waiting: list[Rows] = []
    first_row = count = 0

    def gathered() -> Rows:
        frame, lines = (
            pl.concat(each.frame for each in waiting),
            [run for each in waiting for run in each.lines],
        )
        return replace(waiting[-1], frame=frame, lines=lines, first_row=first_row)

    for block in blocks:
        if count and count + block.frame.height > most:
            yield gathered()
            waiting, first_row, count = [], first_row + count, 0
        waiting.append(block)
        count += block.frame.height
    yield gathered()


def name_key(name: str) -> str:
    """What is left of a name without its case and spacing: `Pay Price` and `pay_price` give `payprice`."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def plain_name(name: str) -> str:
    """What a feature is called, however its heading is typed: `Slot Width` gives `slot_width`."""
    return "_".join(name.lower().split())


def missing_as_null(text: pl.Expr) -> pl.Expr:
    return pl.when(~text.is_in(_MISSING)).then(text)
