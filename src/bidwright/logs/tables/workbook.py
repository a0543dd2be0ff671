"""Excel workbooks."""

import csv
import io
import warnings
from contextlib import closing

from bidwright.errors import InputError
from bidwright.logs.tables.streams import Source

MAX_WORKBOOK_BYTES = 200 << 20


def sheet_as_csv(source: Source) -> bytes:
    """The workbook's one sheet of data as CSV, so that it is read by the rules of any other table."""
    import openpyxl

    if source.size_bytes > MAX_WORKBOOK_BYTES:
        raise InputError(f"{source.path} is over {MAX_WORKBOOK_BYTES >> 20} MB. Save it as CSV.")
    sheets = {}
    try:
        # Its warnings are about styles and other things that hold no data.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(
                openpyxl.load_workbook(io.BytesIO(source.whole()), read_only=True, data_only=True)
            ) as book,
        ):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # The stated size can be too small.
                rows = list(sheet.iter_rows(values_only=True))
                if (
                    sum(any(cell is not None for cell in row[1:]) for row in rows) > 1
                    or len(book.worksheets) == 1
                ):
                    sheets[sheet.title] = rows
    except Exception as error:  # A damaged archive fails in many ways, with no common base.
        raise InputError(f"{source.path} is not a whole .xlsx workbook ({error}). Save it again.") from error
    if len(sheets) != 1:
        raise InputError(
            f"{source.path} has tables on {len(sheets)} sheets ({', '.join(sheets) or 'none'}). "
            "Save each table as a file of its own."
        )

    [rows] = sheets.values()
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([*row, *[None] * (width - len(row))] for row in rows)
    return text.getvalue().encode()
