"""Finding and reading the columns of users, campaigns and scores."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from numpy.typing import NDArray

from bidwright.errors import InputError
from bidwright.logs.tables import Rows, to_ids, to_numbers

USER = ("user", "userid", "ipinyouid")
CAMPAIGN = ("campaign", "campaignid", "advertiser")


def read_ids(rows: Rows, column: str) -> pl.Series:
    """The column as it was given: whole numbers if it has that type, and otherwise text."""
    cells = rows.frame[column]
    ids = cells if cells.dtype.is_integer() else to_ids(rows, column).cast(pl.String)
    rows.refuse(column, ids.is_null(), "but every row needs one. Fill it in, or remove the row.")
    return ids


def numbers_of(rows: Rows, column: str) -> NDArray[Any]:
    """NaN where a cell is empty. A column of floats is not copied."""
    cells = rows.frame[column]
    return (cells if cells.dtype.is_float() else to_numbers(rows, column)).to_numpy()


def joined_ids(parts: Sequence[pl.Series], name: str) -> pl.Series:
    if not parts:
        raise InputError(f"{name} has column names but no users. Export it again.")
    return pl.concat([part.to_frame("user") for part in parts], how="vertical_relaxed").to_series()


def check_unique(users: pl.Series, name: str) -> None:
    # Sorted hashes take a fraction of the memory of a set of the ids.
    if users.hash().sort().n_unique() == len(users):
        return
    repeats = users.filter(~users.is_first_distinct())
    if len(repeats):
        others = f" {len(repeats):,} rows repeat a user." if len(repeats) > 1 else ""
        raise InputError(
            f"{name} has user `{repeats[0]}` more than once. Keep one row for each user.{others}"
        )
