"""Excel workbooks."""

import csv
import io
import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing
from zipfile import ZipFile

from bidwright.errors import InputError
from bidwright.logs.tables.streams import MAX_WHOLE_BYTES, Source

MAX_CELLS = 50_000_000

_Sheet = list[Sequence[object]]


def sheet_as_csv(source: Source) -> bytes:
    """The workbook's one sheet of data as CSV, so that it is read by the rules of any other table."""
    try:
        sheets = _sheets(io.BytesIO(source.whole()), str(source.path))
    except InputError:
        raise
    except Exception as error:  # A damaged archive fails in many ways, with no common base.
        raise InputError(f"{source.path} is not a whole .xlsx workbook ({error}). Save it again.") from error
    if len(sheets) > 1:
        sheets = {title: rows for title, rows in sheets.items() if sum(len(row) > 1 for row in rows) > 1}
    if len(sheets) != 1:
        raise InputError(
            f"{source.path} has tables on {len(sheets)} sheets ({', '.join(sheets) or 'none'}). "
            "Save each table as a file of its own."
        )

    [rows] = sheets.values()
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        row and [*row, *[None] * (width - len(row))] for row in rows
    )
    return text.getvalue().encode()


def _sheets(file: io.BytesIO, name: str) -> dict[str, _Sheet]:
    import openpyxl

    _check_archive(ZipFile(file), name)
    sheets = {}
    # Its warnings are about styles and other things that hold no data.
    with (
        warnings.catch_warnings(action="ignore"),
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # The stated size can be too small.
            sheets[sheet.title] = _trimmed(sheet.iter_rows(values_only=True), name)
    return sheets


def _check_archive(archive: ZipFile, name: str) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_WHOLE_BYTES:
        raise InputError(f"{name} unpacks to over {MAX_WHOLE_BYTES >> 20:,} MB. Save it as CSV.")
    # A library that writes formulas saves nothing or 0 for their values, and asks for them to be worked out.
    sheets = (archive.read(member) for member in archive.namelist() if member.startswith("xl/worksheets/"))
    if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") and any(b"</f>" in sheet for sheet in sheets):
        raise InputError(f"{name} has formulas with no saved values. Open it in a spreadsheet and save it.")


def _trimmed(rows: Iterable[Sequence[object]], name: str) -> _Sheet:
    """Each row up to its last value: cells that are only coloured come as None."""
    kept: _Sheet = []
    width = 1
    for row in rows:
        width = max(width, len(row))
        if width * (len(kept) + 1) > MAX_CELLS:
            raise InputError(
                f"{name} has a sheet that spans over {MAX_CELLS:,} cells. Delete any stray cells far from "
                "the table, or save it as CSV."
            )
        end = len(row)
        while end and row[end - 1] is None:
            end -= 1
        kept.append(row[:end])
    return kept
