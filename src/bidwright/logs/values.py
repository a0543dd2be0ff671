"""Each role's cells to checked values of the role's type."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from bidwright.logs.tables import Rows, name_key, to_flags, to_ids, to_numbers, to_times
from bidwright.money import MAX_CPM

IDS = ("auction_id", "user", "campaign")
FLAGS = ("won", "click", "conversion")
TIMES = ("time", "click_time", "conversion_time")

_AUCTION_TYPE = pl.Enum(["first", "second"])


@dataclass(frozen=True)
class _Range:
    low: float
    high: float
    words: str
    may_be_empty: bool = False


_CPM = _Range(0, MAX_CPM, f"a CPM from 0 to {MAX_CPM:,.0f}", may_be_empty=True)
_PROBABILITY = _Range(0, 1, "a probability from 0 to 1")
_RANGES: Mapping[str, _Range] = {
    **dict.fromkeys(("price", "floor", "bid", "min_to_win"), _CPM),
    **dict.fromkeys(("pctr", "true_pctr"), _PROBABILITY),
    "value": _Range(0, 1e15, "a number from 0 to 1e15"),
    "weight": _Range(sys.float_info.min, 1e15, "a number above 0, up to 1e15"),
}


def wished_type(role: str | None, *, compact: bool) -> type[pl.DataType]:
    """What to ask a table for, for a role or a feature. `compact` trades some speed for memory."""
    if role in _RANGES:
        return pl.Float64
    if role in FLAGS:
        return pl.Int8
    if not compact or role == "auction_id":
        return pl.String
    return pl.Datetime if role == "time" else pl.Categorical


def parse_role(
    rows: Rows, role: str, column: str, timezone: str, *, counts: bool, lost: pl.Series | None = None
) -> pl.Series:
    """The role's values. `counts` lets a flag be a count; `lost` marks rows whose cell may be NaN."""
    if role in IDS:
        return to_ids(rows, column)
    if role in FLAGS:
        return to_flags(rows, column, counts=counts)
    if role == "auction_type":
        return _auction_types(rows, column)
    if role in TIMES:
        times = to_times(rows, column, timezone)
        if role == "time" and times.has_nulls():
            rows.refuse(column, times.is_null(), "but every auction needs a time. Correct or remove the row.")
        return times

    numbers, allowed = to_numbers(rows, column), _RANGES[role]
    if lost is not None:
        numbers = numbers.set(lost & numbers.is_nan(), None)
    faulty = ~numbers.is_between(allowed.low, allowed.high)
    if numbers.has_nulls():
        faulty = faulty.fill_null(not allowed.may_be_empty)
    remedy = "Leave it empty if there is none." if allowed.may_be_empty else "Correct or remove the row."
    rows.refuse(column, faulty, f"but must be {allowed.words}. {remedy}")
    return numbers.fill_null(0) if role == "floor" else numbers


def _auction_types(rows: Rows, column: str) -> pl.Series:
    text = to_ids(rows, column).cast(pl.String).fill_null("second")
    # OpenRTB numbers them.
    meanings = {"first": "first", "firstprice": "first", "1": "first"}
    meanings |= {"second": "second", "secondprice": "second", "2": "second"}
    spellings = {spelling: meanings.get(name_key(spelling)) for spelling in text.unique()}
    types = text.replace_strict(spellings, return_dtype=pl.String).cast(_AUCTION_TYPE)
    rows.refuse(column, types.is_null(), "but must be first or second. Correct or remove the row.")
    return types
