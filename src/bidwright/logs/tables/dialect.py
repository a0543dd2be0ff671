"""How a delimited text file is laid out."""

import csv
import io
import re
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bidwright.errors import InputError
from bidwright.logs.tables.decimals import Decimals, decimals_of
from bidwright.logs.tables.table import name_key

MAX_TITLE_ROWS = 50
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class Dialect:
    names: Sequence[str]
    """One for each field; empty for a field that is not to be read."""
    separator: str
    quoted: bool = True
    skip_lines: int = 0
    """The lines above the first row: the header and any title."""
    decimals: Decimals = Decimals.USUAL
    last_optional: bool = False
    """Whether a whole row may lack its last field."""
    encoding_errors: str = "strict"

    def describe(self) -> str:
        words = ["TSV" if self.separator == "\t" else f"CSV separated by {self.separator!r}"]
        words += ["decimal commas"] * (self.decimals is Decimals.COMMA)
        words += [f"header on line {self.skip_lines}"] * (self.skip_lines > 1)
        return ", ".join(words)


def read_dialect(head: str, name: str, likely_separator: str, known: Collection[str]) -> Dialect:
    """The dialect of a file with a header, from its first lines.

    The header is the row that has the most `known` names, so that titles above it are passed over even
    when a spreadsheet has padded them to the table's width.
    """
    keys = {name_key(column) for column in known}
    separator, title_lines = likely_separator, 0
    rows = _rows(head, separator)
    header = _row_with_known_names(rows, keys)
    # Starting the sniffer takes longer than reading a small file, so it is asked only when in doubt.
    if header is None or len(rows[header][1]) == 1:
        separator, title_lines = _sniff(head) or (likely_separator, 0)
        rows = _rows(head, separator)
        header = _row_with_known_names(rows, keys)
    if header is None:
        header = next((at for at, (line, _) in enumerate(rows) if line > title_lines), 0)
        if not rows or any(re.fullmatch(NUMBER, cell) for cell in rows[header][1]):
            raise InputError(f"{name} has no header. Add a first row that names its columns.")

    line, names = rows[header]
    known_cells: list[str] = []
    other_cells: list[str] = []
    for at, column in enumerate(names):
        cells = (row[at] for _, row in rows[header + 1 :] if at < len(row))
        (known_cells if name_key(column) in keys else other_cells).extend(cells)
    return Dialect(
        names, separator, skip_lines=line, decimals=decimals_of(separator, known_cells, other_cells)
    )


def _rows(head: str, separator: str) -> list[tuple[int, list[str]]]:
    """Each row that is not blank, with its last line."""
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, list(map(str.strip, row))) for row in reader)
    return [(line, row) for line, row in rows if any(row)]


def _row_with_known_names(rows: Sequence[tuple[int, list[str]]], keys: Collection[str]) -> int | None:
    scores = []
    width = max((len(row) for _, row in rows), default=0)
    for _, row in rows[: MAX_TITLE_ROWS + 1]:
        known, filled = sum(name_key(cell) in keys for cell in row), sum(map(bool, row))
        scores.append((known, filled))
        if known > 1 and filled == width:
            break
    best = max(scores, default=(0, 0))
    return scores.index(best) if best[0] else None


def _sniff(head: str) -> tuple[str, int] | None:
    """The separator and the number of title lines, if DuckDB sees several columns."""
    import duckdb

    offline: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    query = "SELECT Delimiter, SkipRows, len(Columns) FROM sniff_csv(?, ignore_errors = ?)"
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=offline) as database:
        sample = Path(folder) / "head.csv"
        sample.write_text("\n".join(head.splitlines()), encoding="utf-8")
        # Only the strict sniffer passes over titles, and only the lax one over a broken row.
        for lax in (False, True):
            try:
                [(separator, title_lines, columns)] = database.execute(query, [str(sample), lax]).fetchall()
            except duckdb.InvalidInputException:
                continue
            if columns > 1:
                return separator, title_lines
    return None
