"""Choosing the reader for each file or frame."""

import csv
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Protocol, runtime_checkable

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.tables.decimals import Decimals
from bidwright.logs.tables.delimited import DelimitedTable
from bidwright.logs.tables.dialect import read_dialect
from bidwright.logs.tables.files import find_files
from bidwright.logs.tables.frames import FrameTable, ParquetTable
from bidwright.logs.tables.json_lines import JsonLinesTable, array_as_lines
from bidwright.logs.tables.streams import Source, to_text
from bidwright.logs.tables.table import Table, plain_name
from bidwright.logs.tables.workbook import sheet_as_csv
from bidwright.stores import Location, Url

MAX_COLUMNS = 10_000


@runtime_checkable
class ArrowStream(Protocol):
    """A pandas frame, an Arrow table, or anything else that exports its rows to Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


type FilePattern = str | PathLike[str] | Url
type TableSource = FilePattern | Sequence[FilePattern] | pl.DataFrame | pl.LazyFrame | ArrowStream
type FixedForms = Callable[[Source, bytes], Table | None]
"""Given a file and its first lines, its table if it is in a form that needs no header."""


def open_tables(
    source: TableSource, known: Collection[str] = (), fixed_forms: FixedForms | None = None
) -> list[Table]:
    """One table for a frame, or one for each file. `known` names help to find a header under a title."""
    if isinstance(source, str | PathLike | Url):
        source = [source]
    if isinstance(source, Sequence):
        if not all(isinstance(pattern, str | PathLike | Url) for pattern in source):
            raise InputError("A list of sources must hold only paths. Concatenate frames into one first.")
        return [open_file(path, known, fixed_forms) for path in find_files(source)]
    return [_with_usable_names(FrameTable(_to_polars(source), "the frame", "frame"))]


def open_file(path: Location, known: Collection[str], fixed_forms: FixedForms | None) -> Table:
    return _with_usable_names(_by_format(path, known, fixed_forms))


def _with_usable_names(table: Table) -> Table:
    if not table.columns:
        raise InputError(f"{table.name} has no columns. Export it again, or leave it out.")
    if len(table.columns) > MAX_COLUMNS:
        raise InputError(
            f"{table.name} has {len(table.columns):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Export only those that are needed."
        )
    for name, count in Counter(map(plain_name, table.columns)).items():
        if count > 1:
            raise InputError(f"{table.name} has more than one column named `{name}`. Rename one.")
        # Polars would take such a name for a pattern that matches other columns.
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            raise InputError(f"{table.name} has a column named `{name}`, which cannot be used. Rename it.")
    return table


def _by_format(path: Location, known: Collection[str], fixed_forms: FixedForms | None) -> Table:
    source = Source(path).decoded()
    head = source.head()
    if not head.strip():
        raise InputError(f"{path} is empty. Export it again, or leave it out.")
    if head.startswith(b"PAR1"):
        return ParquetTable(source)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old .xls workbook, or has a password. Save it as plain .xlsx or CSV.")
    if head.startswith(b"PK\x03\x04"):
        if source.suffix == ".zip":
            raise InputError(f"{path} is a zip archive. Unpack it first.")
        sheet = Source(path, sheet_as_csv(source))
        return _delimited(sheet, sheet.head(), known, "Excel workbook")
    if head.lstrip().startswith(b"[") and source.suffix == ".json":
        return JsonLinesTable(Source(path, array_as_lines(source)))
    if head.lstrip().startswith(b"{") or source.suffix in (".json", ".jsonl", ".ndjson"):
        return JsonLinesTable(source)
    if fixed_forms and (table := fixed_forms(source, head)):
        return table
    return _delimited(source, head, known)


def _delimited(source: Source, head: bytes, known: Collection[str], format: str | None = None) -> Table:
    name = str(source.path)
    separator = "\t" if source.suffix in (".tsv", ".txt") else ","
    try:
        dialect = read_dialect(to_text(head, name), name, separator, known)
    except csv.Error as error:
        raise InputError(f"{name} is not a table ({error}). Save it as CSV or Parquet.") from error
    if source.encoding != "utf-8" and dialect.decimals is Decimals.USUAL:
        dialect = replace(
            dialect, decimals=Decimals.UNKNOWN
        )  # Excel saves UTF-16 with tabs in every country.
    return DelimitedTable(source, dialect, format)


def _to_polars(frame: pl.DataFrame | pl.LazyFrame | ArrowStream) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame
    if not isinstance(frame, ArrowStream):
        raise InputError(
            f"A {type(frame).__name__} is no table. Pass paths, or a Polars, pandas or Arrow frame."
        )
    import pyarrow

    try:
        # Through Arrow, pandas's NaN becomes a missing value and a named index becomes a column.
        return pl.DataFrame(pyarrow.table(frame))
    except (ValueError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"Cannot read the frame ({error}). Give each column one name and one type."
        ) from error
