"""Scores with a row for each user and a column for each campaign."""

import shlex
from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow.parquet

from bidwright.assignment.blocks import (
    BLOCK_USERS,
    Block,
    ParquetBlock,
    in_blocks,
    open_parquet,
    wide_column,
)
from bidwright.assignment.campaigns import Campaigns
from bidwright.assignment.columns import numbers_of, read_ids
from bidwright.assignment.store import Store
from bidwright.errors import InputError
from bidwright.logs.tables import Table
from bidwright.stores import Location, locate


def read_wide(
    table: Table, user: str, scored: Sequence[str], campaigns: Campaigns, store: Store
) -> tuple[list[pl.Series], list[Block]]:
    """The table's users, in parts, and its blocks. Parquet and frames are used where they lie."""
    names = _column_of_each(table, scored, campaigns)
    if table.format == "Parquet" and (blocks := _parquet_blocks(locate(table.name), names, campaigns)):
        return [read_ids(rows, user) for rows in store.pieces(table, {user: pl.String})], blocks

    users, blocks = [], []
    for rows in store.pieces(table, {user: pl.String, **dict.fromkeys(scored, pl.Float64)}):
        users.append(read_ids(rows, user))
        columns = [
            wide_column(numbers_of(rows, name) if name else None, rows.frame.height, view=view)
            for name, view in zip(names, campaigns.views, strict=True)
        ]
        blocks += map(store.keep, in_blocks(columns))
    return users, blocks


def _column_of_each(table: Table, scored: Sequence[str], campaigns: Campaigns) -> list[str | None]:
    names: list[str | None] = [None] * len(campaigns)
    for column in scored:
        number = campaigns.number_of(column.strip(), table.name, f"pass --ignore {shlex.quote(column)}")
        if names[number]:
            raise InputError(
                f"In {table.name}, both `{names[number]}` and `{column}` could be campaign "
                f"`{campaigns.names[number]}`. Remove one."
            )
        names[number] = column
    campaigns.check_scored(np.array([name is not None for name in names]), table.name)
    return names


def _parquet_blocks(path: Location, names: Sequence[str | None], campaigns: Campaigns) -> list[Block]:
    """Empty if the scores are not stored as plain numbers."""
    try:
        with open_parquet(path) as file:
            metadata = file.metadata
    except pyarrow.ArrowException, OSError:
        return []  # Such as a file that was compressed whole, which the general reader unpacks.
    types = map(metadata.schema.to_arrow_schema().field, filter(None, names))
    if not all(pyarrow.types.is_floating(own.type) or pyarrow.types.is_integer(own.type) for own in types):
        return []
    blocks: list[Block] = []
    groups, size = [], 0
    for group in range(metadata.num_row_groups):
        groups.append(group)
        size += metadata.row_group(group).num_rows
        if size >= BLOCK_USERS // 2 or (size and group == metadata.num_row_groups - 1):
            blocks.append(ParquetBlock(path, metadata, groups, size, names, campaigns.views))
            groups, size = [], 0
    return blocks
