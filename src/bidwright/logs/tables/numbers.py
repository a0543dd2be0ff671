"""Cells to numbers and flags."""

import polars as pl

from bidwright.logs.tables.decimals import Decimals
from bidwright.logs.tables.table import Rows

# A spreadsheet saves TRUE and FALSE in its own language.
_TRUE = ("true", "t", "yes", "y", "wahr", "ja", "vrai", "oui", "verdadero", "verdadeiro", "vero", "waar")
_FALSE = ("false", "f", "no", "n", "falsch", "nein", "faux", "non", "falso", "onwaar")
_FLAGS = dict.fromkeys(_TRUE, "1") | dict.fromkeys(_FALSE, "0")
_MAX_SHAPES = 1000
_IN_DOUBT = {Decimals.USUAL: ",", Decimals.UNKNOWN: "[,.]"}
_NO_THOUSANDS = r"^-?0[.,]|[.,](\d\d?|\d{4,})$"
_CURRENCY = "[$€£¥₹]"


def to_numbers(rows: Rows, column: str) -> pl.Series:
    """The column as Float64. Text may have a decimal comma, marks between thousands, and $ or %."""
    cells = rows.frame[column]
    if cells.dtype == pl.Float32:
        return cells.cast(pl.String).cast(pl.Float64)  # So that 0.1 stays 0.1, not 0.10000000149.
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64)
    # The telling cells help to choose the convention. Faults among them are left to their own piece.
    text = pl.concat([cells.cast(pl.String), rows.telling_cells(column)], rechunk=True)
    if (plain := _plain(text, rows.decimals)) is not None:
        return plain.head(len(cells))

    text = _without_signs(_trimmed(text))
    with_point, with_comma = (
        _parse(text, decimal=".", thousands=","),
        _parse(text, decimal=",", thousands="."),
    )
    if with_point.null_count() != with_comma.null_count():
        numbers = min(with_point, with_comma, key=pl.Series.null_count)
    else:
        numbers = with_comma if rows.decimal_comma else with_point
    rows.refuse(
        column,
        numbers.is_null() & text.is_not_null(),
        "which is not a number written like the others. Write digits only, with no unit.",
    )
    if with_point.null_count() == with_comma.null_count() and (marks := _IN_DOUBT.get(rows.decimals)):
        rows.refuse(
            column,
            text.str.contains(marks) & (with_point != with_comma),
            "where the mark could be for decimals or thousands. Leave out a mark between thousands, or add "
            "a 0 to the decimals.",
        )
    return numbers.head(len(cells))


def one_of_each_shape(text: pl.Series) -> pl.Series:
    """Cells that differ in more than their digits, and so show every way in which numbers are written."""
    text = text.drop_nulls().unique(maintain_order=True)
    return text.filter(text.str.replace_all(r"\B0|[1-9]", "9").is_first_distinct()).head(_MAX_SHAPES)


def to_flags(rows: Rows, column: str, *, counts: bool = False) -> pl.Series:
    """The column as Boolean, from 0 or 1, true or false, or yes or no. With `counts`, 2 or more is true."""
    cells = rows.frame[column]
    if cells.dtype == pl.Boolean:
        return cells
    numbers = cells if cells.dtype.is_numeric() else cells.cast(pl.String).cast(pl.Int8, strict=False)
    faulty = pl.Series([False])
    if numbers.null_count() > cells.null_count():
        text = _trimmed(cells.cast(pl.String)).str.to_lowercase().replace(_FLAGS)
        numbers = text.str.replace(r",0+$", "").cast(pl.Float64, strict=False)
        faulty = numbers.is_null() & text.is_not_null()
    valid = (numbers >= 0) & (numbers % 1 == 0) if counts else (numbers == 0) | (numbers == 1)
    expected = "a count" if counts else "0 or 1 (or true or false, yes or no)"
    rows.refuse(column, faulty | ~valid, f"but must be {expected}. Correct or remove the row.")
    return numbers != 0


def _plain(text: pl.Series, decimals: Decimals) -> pl.Series | None:
    """The numbers, if they are digits with one decimal mark that is not in doubt: the usual, quick case."""
    numbers, settled = text.cast(pl.Float64, strict=False), decimals in (Decimals.POINT, Decimals.USUAL)
    if numbers.null_count() > text.null_count():
        if text.str.contains(".", literal=True).any():
            return None
        numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        settled = decimals is Decimals.COMMA
    if numbers.null_count() > text.null_count():
        return None
    if settled or text.head(100).str.contains(_NO_THOUSANDS).any():
        return numbers
    return None if text.str.contains("[.,]").any() else numbers


def _trimmed(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.strip_chars().replace(["", "NA"], None)


def _without_signs(text: pl.Series) -> pl.Series:
    """Percentages as fractions, and amounts without the column's first currency. Any other stays a fault."""
    for sign in text.str.extract(_CURRENCY, 0).drop_nulls().head(1):
        text = text.str.replace(rf"^(-?)[{sign}]\s*|\s*[{sign}]$", "$1")
    return text.str.replace(r"\s*%$", "e-2")


def _parse(text: pl.Series, *, decimal: str, thousands: str) -> pl.Series:
    """The numbers as one convention reads them, null where it cannot."""
    mark = rf"[{thousands}\s']"
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({mark}\d{{3}})+([{decimal}]\d*)?$")
    digits = text.str.replace_all(mark, "").zip_with(
        grouped, text.str.replace_all(thousands, "?", literal=True)
    )
    return digits.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
