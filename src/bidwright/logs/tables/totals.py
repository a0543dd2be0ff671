"""Rows of totals above or under a table. Total is also a company, so only their sums prove what they are."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.tables.dialect import Dialect
from bidwright.logs.tables.numbers import to_numbers
from bidwright.logs.tables.table import Rows, Types

TOTAL_LABEL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totaal|totale|total (général|general|geral)|sum(me|a)?|average|mean"
    r"|gesamt(summe|ergebnis)?|итого|合计|总计|合計)\s*(:.*)?",
    re.IGNORECASE,
)
_ROUNDING = 0.005
"""A spreadsheet saves cells as it shows them, but sums them as it holds them."""
_LINE = re.compile(rb"[\r\n]*([^\r\n]+)")


class Suspect(NamedTuple):
    """A row that may hold totals."""

    column: str
    label: str | None
    """Its cell in that column: a word such as Total, or nothing where a row's name would be."""
    leads: bool
    """Whether that word is the first thing in the row."""
    figures: dict[str, str]


Split = Callable[[bytes, Dialect], tuple[bytes, list[Suspect]]]


def split_top(block: bytes, dialect: Dialect) -> tuple[bytes, list[Suspect]]:
    """A file's first block with a blank line in place of a first row that is labelled as totals."""
    line = _LINE.match(block)
    if line and (suspect := _suspect(_cells(line[1], dialect))) and suspect.leads:
        return block[: line.start(1)] + block[line.end() :], [suspect]
    return block, []


def split_end(block: bytes, dialect: Dialect) -> tuple[bytes, list[Suspect]]:
    """A file's last block without the closing rows that may be totals."""
    suspects: list[Suspect] = []
    end = stop = len(block)
    while stop:
        start = block.rfind(b"\n", 0, stop - 1) + 1
        start = block.rfind(b"\r", start, stop - 1) + 1 or start
        if any((cells := _cells(block[start:stop], dialect)).values()):
            suspect = _suspect(cells)
            if suspect is None or (suspects and not suspect.leads):
                break
            suspects.insert(0, suspect)
            end = start
        stop = start
    return block[:end], suspects


def are_totals(suspects: Sequence[Suspect], read_others: Callable[[Types], Iterable[Rows]]) -> bool:
    """Whether they hold the sums of the other rows, or are data. Doubt is an error."""
    summed = {column for suspect in suspects for column in suspect.figures}
    sums: Counter[str] = Counter()
    height = 0
    for rows in read_others(dict.fromkeys(summed | {suspect.column for suspect in suspects}, pl.String)):
        if any(label in rows.frame[column] for column, label, _, _ in suspects if not _is_subtotal(label)):
            return False
        height += rows.frame.height
        sums.update({column: _sum(rows, column) for column in summed})

    for suspect in suspects:
        own = replace(rows, frame=pl.DataFrame(suspect.figures))
        stated = {column: number for column in suspect.figures if (number := _sum(own, column))}
        agree = [math.isclose(number, sums[column], rel_tol=_ROUNDING) for column, number in stated.items()]
        # With no word to say so, it takes more to rule out chance.
        if any(agree) and (height > 1 if suspect.label else height > 2 and all(agree)):
            return True
    if labels := [suspect.label or "" for suspect in suspects if suspect.leads]:
        raise InputError(
            f"{rows.name} has what looks like a row of totals ({labels[0][:60]!r}), but the other rows do "
            "not add up to it. Remove it and any subtotals, or move it between other rows if it is data."
        )
    return False


def _is_subtotal(label: str | None) -> bool:
    return (label or "").lower().startswith("sub")


def _suspect(cells: dict[str, str]) -> Suspect | None:
    filled = [(column, cell) for column, cell in cells.items() if cell]
    labels = [(column, cell) for column, cell in filled if TOTAL_LABEL.fullmatch(cell)]
    figures = {column: cell for column, cell in filled if re.search(r"\d", cell)}
    if not figures:
        return None
    if labels:
        return Suspect(*labels[0], labels[0] == filled[0], figures)
    first = next(iter(cells))
    return Suspect(first, None, False, figures) if not cells[first] and len(figures) == len(filled) else None


def _cells(line: bytes, dialect: Dialect) -> dict[str, str]:
    text = line.decode(errors="replace").strip("\r\n")
    try:
        row = next(csv.reader([text], delimiter=dialect.separator, skipinitialspace=True))
    except csv.Error:
        return {"": "unreadable"}  # The table's own reader will say why.
    return {name: cell.strip() for name, cell in zip(dialect.names, row, strict=False) if name}


def _sum(rows: Rows, column: str) -> float:
    try:
        return float(to_numbers(rows, column).sum())
    except InputError:
        return math.nan
