"""Rows of totals under a table. Total is also a company's name, so only their sums prove what they are."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.tables.dialect import Dialect
from bidwright.logs.tables.numbers import to_numbers
from bidwright.logs.tables.table import Rows, Types

_LABEL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totaa?l|totale|total (général|general|geral)|sum(me|a)?|average|mean"
    r"|gesamt(summe|ergebnis)?|итого|合计|总计|合計)\s*(:.*)?",
    re.IGNORECASE,
)
_ROUNDING = 0.005
"""A spreadsheet saves cells as it shows them, but sums them as it holds them."""


def split_footer(block: bytes, dialect: Dialect) -> tuple[bytes, list[dict[str, str]]]:
    """A file's last block without the closing rows that are labelled as totals, and their filled cells."""
    footer: list[dict[str, str]] = []
    end = stop = len(block)
    while stop:
        start = block.rfind(b"\n", 0, stop - 1) + 1
        start = block.rfind(b"\r", start, stop - 1) + 1 or start
        if cells := _cells(block[start:stop], dialect):
            if not _LABEL.fullmatch(cells[0][1]):
                break
            footer.insert(0, {name: cell for name, cell in cells if name})
            end = start
        stop = start
    return block[:end], footer


def holds_totals(footer: Sequence[dict[str, str]], read_body: Callable[[Types], Iterable[Rows]]) -> bool:
    """True if a number in the footer is its column's sum, and False if it is data. Doubt is an error."""
    cells = [cell for row in footer for cell in row.items()]
    figures = [(column, text) for column, text in cells if re.search(r"\d", text)]
    if not figures:
        return False
    labels = {cell for cell in cells if _LABEL.fullmatch(cell[1])}
    sums: Counter[str] = Counter()
    height = 0
    for rows in read_body({column: pl.String for column, _ in cells}):
        if any((rows.frame[column] == label).any() for column, label in labels):
            return False
        height += rows.frame.height
        sums.update({column: _sum(rows, column) for column, _ in figures})

    for column, text in figures:
        stated = _sum(replace(rows, frame=pl.DataFrame({column: [text]})), column)
        if height > 1 and stated and math.isclose(stated, sums[column], rel_tol=_ROUNDING):
            return True
    raise InputError(
        f"{rows.name} ends with what looks like a row of totals ({cells[0][1][:60]!r}), but the rows above "
        "do not show that it is their sum. Remove it, or move it up if it is data."
    )


def _cells(line: bytes, dialect: Dialect) -> list[tuple[str, str]]:
    """Each filled cell, after the name of its column."""
    text = line.decode(errors="replace").strip("\r\n")
    with suppress(csv.Error):
        row = next(csv.reader([text], delimiter=dialect.separator, skipinitialspace=True))
        return [(name, cell.strip()) for name, cell in zip(dialect.names, row, strict=False) if cell.strip()]
    return [("", text)]


def _sum(rows: Rows, column: str) -> float:
    try:
        return float(to_numbers(rows, column).sum())
    except InputError:
        return math.nan
