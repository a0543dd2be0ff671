"""Raw cell values, made to read the same whichever format carried them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.arrays import Floats

MISSING = ""

_SPELLINGS = {"null": MISSING, "nan": MISSING, "true": "1", "false": "0"}
# No exponents, and too few digits to overflow: hexadecimal ids such as 12e4 must stay text.
_PLAIN_NUMBER = re.compile(r"[+-]?\d{1,30}(\.\d*)?")
_LIST_ITEM = re.compile(r"""[^,;|\[\]"']+""")


def as_text(value: object) -> str:
    """One spelling for each value, so that 7, 7.0, "7" and "007" are the same category."""
    if value is None:
        return MISSING
    if isinstance(value, float):
        # Six digits are what a Float32 column and its text have in common.
        return str(int(value)) if value.is_integer() else _SPELLINGS.get(text := f"{value:.6g}", text)
    if isinstance(value, list | tuple):
        return ",".join(map(as_text, value))
    text = str(value).strip()
    if number := _PLAIN_NUMBER.fullmatch(text):
        return as_text(float(text)) if number[1] else str(int(text))
    return _SPELLINGS.get(text.lower(), text)


def as_number(value: Any) -> float:
    """The value as a number, or NaN if it is none."""
    try:
        return float(value)
    except TypeError, ValueError:
        return float("nan")


def as_numbers(values: Sequence[object]) -> Floats:
    """`as_number` of each, which NumPy does at once unless some are words."""
    try:
        return np.asarray(values, np.float64)
    except ValueError:
        return np.array([as_number(value) for value in values])


def as_items(value: object) -> Iterable[object]:
    """The members of a list, or of text that lists them between commas, semicolons or bars."""
    if isinstance(value, list | tuple | set | frozenset):
        return value
    return _LIST_ITEM.findall(value) if isinstance(value, str) else (value,)


def factorize(column: pl.Series) -> tuple[list[Any], NDArray[np.uint32]]:
    """A column's distinct values, and each row's position among them.

    Logs repeat their values, so Python code that runs once for each distinct value is fast enough for
    whole columns, and the same code can serve a single request.
    """
    if isinstance(column.dtype, pl.List | pl.Array):
        column = column.cast(pl.List(pl.String)).list.join(",")
    rows = column.to_frame("value")
    distinct = rows.unique(maintain_order=True).with_row_index("position")
    positions = rows.join(distinct, on="value", how="left", nulls_equal=True, maintain_order="left")
    return distinct["value"].to_list(), positions["position"].to_numpy()
