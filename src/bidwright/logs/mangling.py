"""Finding the columns that a spreadsheet has ruined.

It takes a long id, or a list such as 10063,10075, for one number. It then keeps 15 digits at most, and writes
them in groups of three or with an exponent.
"""

import shlex
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from bidwright.logs.tables import Rows

_SAMPLE_ROWS = 1_000
_ROUNDED_LIST = r"^[1-9]\d{0,2}(,\d{3}){4,},000$"
_ROUNDED_ID = r"^\d([.,]\d+)?[Ee]\+\d+$"
_ROUNDED_CATEGORY = r"^\d([.,]\d+)?[Ee]\+(1[5-9]|[2-9]\d|\d{3})$"
"""Under 1E+15 it may be a true quantity."""
_IN_THOUSANDS = r"^[1-9]\d{0,2}(,\d{3})+$"
_SURELY_IN_THOUSANDS = r"^\d\d?(,\d{3})*,0\d\d(,\d{3})*$"
_TOLERABLE_SHARE = 0.1
"""A few rounded values only merge rare categories. A mangled list invents tags, and merged ids join users."""


@dataclass(frozen=True)
class Damage:
    message: str
    ruinous: bool


def sample_step(rows: int) -> int:
    """A spreadsheet treats a whole column alike, so every n-th of so many rows shows what it did."""
    return max(1, rows // _SAMPLE_ROWS)


def find_damage(rows: Rows, step: int, ids: Collection[str]) -> list[Damage]:
    """`rows` has every `step`-th row of a table's features and `ids`, and the lines of all its rows."""
    columns = [name for name, dtype in rows.frame.schema.items() if dtype in (pl.String, pl.Categorical)]
    if not columns or rows.frame.is_empty():
        return []
    sample = rows.frame[columns].cast(pl.String)
    signs = pl.concat(sample.get_columns()).str.contains(
        f"{_ROUNDED_LIST}|{_ROUNDED_ID}|{_SURELY_IN_THOUSANDS}"
    )

    found = []
    for at in (signs.arg_true() // sample.height).unique().sort():
        column, text = columns[at], sample[columns[at]]
        regrouped = text.str.contains(_ROUNDED_LIST)
        if not rows.decimal_comma and text.filter(text.str.contains(",")).str.contains(_IN_THOUSANDS).all():
            regrouped |= text.str.contains(_SURELY_IN_THOUSANDS)
        mangled = regrouped | text.str.contains(_ROUNDED_ID if column in ids else _ROUNDED_CATEGORY)
        if mangled.any():
            row = mangled.arg_true()[0]
            message = (
                f"{rows.place(row * step)}: `{column}` is {text[row][:60]!r}. A spreadsheet seems to have "
                "read such values as numbers, and regrouped or rounded their digits. Export the column again "
                f"as plain text, or leave it out with --ignore {shlex.quote(column)}."
            )
            widespread = mangled.sum() > _TOLERABLE_SHARE * text.count()
            found.append(Damage(message, ruinous=column in ids or regrouped.any() or widespread))
    return found
