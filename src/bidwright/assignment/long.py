"""Scores with a row for each eligible pair of user and campaign, in any order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.arrays import Integers
from bidwright.assignment.blocks import BLOCK_USERS, PAIR, VIEW_SCORE, Block, PairsBlock
from bidwright.assignment.campaigns import Campaigns
from bidwright.assignment.columns import joined_ids, numbers_of, read_ids
from bidwright.assignment.scores import Scores
from bidwright.assignment.store import Store
from bidwright.errors import InputError
from bidwright.logs.tables import Rows, Table


class LongTable(NamedTuple):
    """A table, and the names of its three columns."""

    table: Table
    user: str
    campaign: str
    score: str


class _Roster:
    """Numbers users in the order in which they first appear."""

    def __init__(self) -> None:
        self.users: list[pl.Series] = []
        self._count = 0
        self._codes = pl.Series(dtype=pl.Categorical(pl.Categories.random()))  # Keeps its categories alive.
        self._number_of_code = np.empty(0, np.int64)

    def numbers(self, ids: pl.Series) -> Integers:
        self._codes = ids.cast(pl.String).cast(self._codes.dtype)
        codes = self._codes.to_physical().to_numpy()
        missing = max(int(codes.max()) + 1 - len(self._number_of_code), 0)
        self._number_of_code = np.append(self._number_of_code, np.full(missing, -1))
        new = np.flatnonzero(
            pl.Series(codes).is_first_distinct().to_numpy() & (self._number_of_code[codes] < 0)
        )
        self._number_of_code[codes[new]] = self._count + np.arange(len(new))
        self._count += len(new)
        self.users.append(ids.gather(new))
        return self._number_of_code.take(codes)


class _Piles:
    """Each block's pairs as they arrive: in memory while they fit, and then in a file for each block."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: defaultdict[int, list[NDArray[np.void]]] = defaultdict(list)
        self._paths: defaultdict[int, Path] = defaultdict(store.new_path)

    def add(self, blocks: Integers, pairs: NDArray[np.void]) -> None:
        piles = np.split(pairs[np.argsort(blocks, kind="stable")], np.cumsum(np.bincount(blocks))[:-1])
        for block in np.unique(blocks).tolist():
            if self._store.fits(piles[block].nbytes):
                self._held[block].append(piles[block].copy())
            else:
                with self._store.writing(self._paths[block], "ab") as file:
                    file.write(piles[block].data)

    def take(self, block: int) -> NDArray[np.void]:
        """The block's pairs, in order of campaign and row."""
        saved = [np.fromfile(self._paths[block], PAIR)] if block in self._paths else []
        pairs = np.concatenate([*self._held.pop(block, []), *saved])
        return pairs[np.argsort(_keys(pairs))]

    def put_back(self, block: int, pairs: NDArray[np.void]) -> NDArray[np.void] | Path:
        if block not in self._paths:
            return pairs
        with self._store.writing(self._paths[block]) as file:
            file.write(pairs.data)
        return self._paths[block]


def read_long(name: str, tables: Iterable[LongTable], campaigns: Campaigns, store: Store) -> Scores:
    roster, piles, listed = _Roster(), _Piles(store), np.zeros(len(campaigns), np.bool_)
    for ids, pairs in _pairs(tables, campaigns, store):
        blocks_of_pairs, pairs["row"] = np.divmod(roster.numbers(ids), BLOCK_USERS)
        piles.add(blocks_of_pairs, pairs)
        listed[pairs["campaign"]] = True
    users = joined_ids(roster.users, name)
    campaigns.check_scored(listed, name)

    blocks: list[Block] = []
    for block, start in enumerate(range(0, len(users), BLOCK_USERS)):
        pairs = piles.take(block)
        for campaign, row, _ in pairs[1:][np.diff(_keys(pairs)) == 0][:1].tolist():
            raise InputError(
                f"{name} has user `{users[start + row]}` more than once for campaign "
                f"`{campaigns.names[campaign]}`. Keep one score for each pair."
            )
        blocks.append(PairsBlock(piles.put_back(block, pairs), min(BLOCK_USERS, len(users) - start), ~listed))
    unlisted = campaigns.listed(np.flatnonzero(~listed))
    note = f"{name} has no rows for view {unlisted}, so every user is eligible there."
    return Scores(name, users, blocks, sparse=True, notes=(*store.notes, *[note] * (not listed.all())))


def _pairs(
    tables: Iterable[LongTable], campaigns: Campaigns, store: Store
) -> Iterator[tuple[pl.Series, NDArray[np.void]]]:
    for table, user, campaign, score in tables:
        for rows in store.pieces(table, {user: pl.String, campaign: pl.Categorical, score: pl.Float64}):
            ids, pairs = read_ids(rows, user), np.empty(rows.frame.height, PAIR)
            pairs["campaign"] = numbers = _campaign_numbers(rows, campaign, campaigns)
            scores = numbers_of(rows, score)
            pairs["score"] = np.where(np.isnan(scores) & campaigns.views[numbers], VIEW_SCORE, scores)
            if (faulty := pl.Series(np.isnan(pairs["score"]))).any():
                culprit = campaigns.names[numbers[faulty][0]]
                rows.refuse(
                    score,
                    faulty,
                    f"for user `{ids.filter(faulty)[0]}` and campaign `{culprit}`. "
                    "Give a number, or leave the row out if the user is not eligible.",
                )
            yield ids, pairs


def _campaign_numbers(rows: Rows, column: str, campaigns: Campaigns) -> NDArray[np.int16]:
    names = read_ids(rows, column).cast(pl.String)
    numbers = {
        name: campaigns.number_of(name, rows.name, "remove its rows")
        for name in names.unique(maintain_order=True)
    }
    return names.replace_strict(numbers, return_dtype=pl.Int16).to_numpy()


def _keys(pairs: NDArray[np.void]) -> Integers:
    keys: Integers = pairs["campaign"].astype(np.int64) * BLOCK_USERS + pairs["row"]
    return keys
