"""An assignment as a bidder holds it: a lookup from user to campaign."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from os import PathLike
from typing import Any
from zlib import crc32

import numpy as np
import polars as pl

from bidwright.assignment.columns import CAMPAIGN, USER, check_unique, read_ids
from bidwright.logs.tables import open_tables, require_column


class Audiences(Mapping[str, str]):
    """A read-only hash table in flat arrays: each user takes their id's bytes and about 11 more.

    A dict would take over 100. The ids lie end to end, in order of bucket.
    """

    def __init__(self, users: pl.Series, campaigns: pl.Series) -> None:
        ids, names = users.cast(pl.Binary), campaigns.unique(maintain_order=True)
        self.campaigns: tuple[str, ...] = tuple(names)
        """Those that have any user."""
        self._bucket_count = max(len(ids), 1)
        buckets = np.fromiter(map(crc32, ids), np.uint32, len(ids)) % self._bucket_count
        order = np.argsort(buckets)
        self._ids: bytes = users.gather(order).str.join("").cast(pl.Binary).item()
        self._offsets = _running_totals(ids.bin.size().to_numpy()[order])
        self._buckets = _running_totals(np.bincount(buckets, minlength=self._bucket_count))
        self._codes = memoryview(campaigns.cast(pl.Enum(names)).to_physical().to_numpy()[order].data)

    def get(self, user: str, default: Any = None) -> Any:
        key, offsets = user.encode(), self._offsets
        bucket = crc32(key) % self._bucket_count
        at, stop = self._buckets[bucket], self._buckets[bucket + 1]
        while at < stop:
            if self._ids[offsets[at] : offsets[at + 1]] == key:
                return self.campaigns[self._codes[at]]
            at += 1
        return default

    def __getitem__(self, user: str) -> str:
        campaign: str | None = self.get(user)
        if campaign is None:
            raise KeyError(user)
        return campaign

    def __contains__(self, user: object) -> bool:
        return isinstance(user, str) and self.get(user) is not None

    def __iter__(self) -> Iterator[str]:
        return (self._ids[start:stop].decode() for start, stop in pairwise(self._offsets))

    def __len__(self) -> int:
        return len(self._codes)


def read_audiences(path: str | PathLike[str]) -> Audiences:
    """Each user's campaign, from a table with the columns `user` and `campaign`, as `assign` writes it."""
    users, campaigns = [], []
    for table in open_tables(path, (*USER, *CAMPAIGN)):
        user, campaign = require_column(table, USER), require_column(table, CAMPAIGN)
        rows = table.read({user: pl.String, campaign: pl.String})
        users.append(read_ids(rows, user).cast(pl.String))
        campaigns.append(read_ids(rows, campaign).cast(pl.String))
    check_unique(pl.concat(users), str(path))
    return Audiences(pl.concat(users), pl.concat(campaigns))


def _running_totals(counts: np.typing.NDArray[np.integer]) -> memoryview:
    """From 0, in the smallest type that holds them. Python indexes a memoryview faster than an array."""
    totals = np.zeros(len(counts) + 1, np.min_scalar_type(int(counts.sum())))
    np.cumsum(counts, dtype=totals.dtype, out=totals[1:])
    return memoryview(totals.data)
