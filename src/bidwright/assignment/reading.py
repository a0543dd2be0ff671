"""Opening a table of scores, wide or long."""

from collections.abc import Sequence

import polars as pl

from bidwright.assignment.blocks import Block
from bidwright.assignment.campaigns import Campaigns
from bidwright.assignment.columns import CAMPAIGN, USER, check_unique, joined_ids
from bidwright.assignment.long import LongTable, read_long
from bidwright.assignment.scores import Scores
from bidwright.assignment.store import Store
from bidwright.assignment.wide import read_wide
from bidwright.errors import InputError
from bidwright.logs import ReadOptions
from bidwright.logs.tables import Table, TableSource, find_column, name_key, open_tables, require_column

_SCORE = ("score", "pctr", "value")


def read_scores(source: TableSource, campaigns: Campaigns, store: Store, options: ReadOptions) -> Scores:
    """A table is long if it has a `campaign` column."""
    user_names, campaign_names = (
        (name_key(options.columns[usual[0]]),) if usual[0] in options.columns else usual
        for usual in (USER, CAMPAIGN)
    )
    tables = open_tables(source, (*user_names, *campaign_names, *_SCORE))
    name = tables[0].name + f" and {len(tables) - 1} more" * (len(tables) > 1)
    if find_column(tables[0], campaign_names):
        long = [_long_table(table, user_names, campaign_names, options) for table in tables]
        return read_long(name, long, campaigns, store)

    parts: list[pl.Series] = []
    blocks: list[Block] = []
    for table in tables:
        user = require_column(table, user_names)
        own_users, own_blocks = read_wide(table, user, _other_columns(table, options, user), campaigns, store)
        parts += own_users
        blocks += own_blocks
    users = joined_ids(parts, name)
    check_unique(users, name)
    return Scores(name, users, blocks, notes=tuple(store.notes))


def _long_table(
    table: Table, users: Sequence[str], campaigns: Sequence[str], options: ReadOptions
) -> LongTable:
    user, campaign = require_column(table, users), require_column(table, campaigns)
    others = _other_columns(table, options, user, campaign)
    score = others[0] if len(others) == 1 else find_column(table, _SCORE)
    if score is None or score not in others:
        raise InputError(
            f"{table.name} has a `{campaign}` column, so it needs a `score` column too. "
            "If it describes users for a click model to score, pass --model DIR."
        )
    return LongTable(table, user, campaign, score)


def _other_columns(table: Table, options: ReadOptions, *taken: str) -> list[str]:
    ignored = set(map(name_key, options.ignore))
    return [column for column in table.columns if column not in taken and name_key(column) not in ignored]
