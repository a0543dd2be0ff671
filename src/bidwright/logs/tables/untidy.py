"""Delimited text with blank rows, line breaks in cells, stray quotes or broken rows."""

import csv
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.tables.dialect import Dialect
from bidwright.logs.tables.streams import to_text


@dataclass(frozen=True)
class Part:
    frame: pl.DataFrame
    lines: Sequence[int]
    """The line on which each row starts."""
    rest: bytes
    """The start of a row that goes on in the next block."""
    next_line: int


def parse_untidy(
    block: bytes, dialect: Dialect, wanted: Collection[str], name: str, first_line: int, *, last: bool
) -> Part:
    """The wanted columns as text, or an error that names the broken line."""
    lines = io.StringIO(to_text(block, name, first_line, dialect.encoding_errors), newline="").readlines()
    reader = csv.reader(
        [line.strip() for line in lines] if dialect.separator == " " else lines,
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    width = len(dialect.names)
    rows, row_lines, lines_done = [], [], 0
    try:
        for row in reader:
            line, lines_done = first_line + lines_done, reader.line_num
            if not any(map(str.strip, row)):
                continue
            if dialect.last_optional and len(row) == width - 1 and lines[lines_done - 1].endswith("\n"):
                row.append("")
            if len(row) != width:
                at_end = last and lines_done == len(lines)
                raise InputError(f"{name}, line {line}: {_wrong_width(len(row), dialect, at_end=at_end)}")
            own_lines = lines[line - first_line : lines_done]
            # TSV is often written with no quoting at all, so its quotes may be mere text.
            if len(own_lines) > 1 and all(text.count("\t") == width - 1 > 0 for text in own_lines):
                raise InputError(
                    f"{name}, line {line}: a quote opens here and runs over what look like whole rows. "
                    "Remove it, or put the whole value in quotes and double it."
                )
            rows.append(row)
            row_lines.append(line)
    except csv.Error as error:
        if last or reader.line_num < len(lines):
            raise InputError(
                f"{name}, line {first_line + lines_done}: quotes do not pair up ({error}). Either the file "
                'was cut short, or a quote inside quoted text needs doubling ("").'
            ) from error

    columns = {
        column: pl.Series([row[at] for row in rows], dtype=pl.String)
        for at, column in enumerate(dialect.names)
        if column in wanted
    }
    return Part(
        pl.DataFrame(columns), row_lines, "".join(lines[lines_done:]).encode(), first_line + lines_done
    )


def _wrong_width(fields: int, dialect: Dialect, *, at_end: bool) -> str:
    count = f"the row has {fields} field{'s' * (fields != 1)} where {len(dialect.names)} are expected."
    if fields > len(dialect.names):
        return f"{count} Put quotes around any value that holds {dialect.separator!r}."
    if at_end:
        return f"{count} The file seems cut short: copy it again, or remove that line."
    return f"{count} Mend or remove that line."
