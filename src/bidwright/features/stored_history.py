"""Users' histories as columns of a log, so that a shard can be scored with no other at hand."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from bidwright.arrays import Integers
from bidwright.features.encoder import Encoder
from bidwright.features.history import KEPT, LENGTH, History, LogHistories, context_fields
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards import ROW, ShardedLog, grouped_by, sorted_by

_AGES, _EVENTS = " ages", " events"
HISTORY_COLUMNS = (_AGES, _EVENTS)

_ROLES = ("user", "time", "won", "click", "click_time")
_ROWS_AT_ONCE = 1 << 18


class StoredHistories:
    """Reads them back, as `LogHistories` would have found them in the whole log."""

    def __init__(self, log: AuctionLog) -> None:
        self._log = replace(log, frame=log.frame[list(HISTORY_COLUMNS)])

    def of(self, rows: Integers) -> History:
        frame = self._log.take(rows).frame
        ages, events = (frame[column].to_numpy(writable=True) for column in HISTORY_COLUMNS)
        counts, context = np.hsplit(events, [len(KEPT)])
        return History(ages, context.reshape(len(rows), LENGTH, context.shape[1] // LENGTH), counts)


def histories(log: ShardedLog, encoder: Encoder, rows: range | Integers) -> ShardedLog:
    """The `HISTORY_COLUMNS` of these rising rows, found by bringing each user's auctions together."""
    encoder.check(log.outline)
    events = log.select(*_ROLES, *(field.column for field, _ in context_fields(encoder))).numbered()
    groups = grouped_by(events, "user")
    found = events.derive(partial(_histories, encoder, rows), shards=groups, doing="Tracing users")
    events.discard_copies(groups)
    ordered = sorted_by(found, ROW)
    ordered.discard_copies([found])
    return ordered.drop(ROW)


def _histories(encoder: Encoder, wanted: range | Integers, group: AuctionLog) -> pl.DataFrame:
    row, user = pl.col(ROW), pl.col("user")
    if isinstance(wanted, range):
        chosen = row.is_between(wanted.start, wanted.stop - 1)
    else:
        chosen = row.is_in(pl.Series(wanted).implode())
    # Numbers stand in for the names, of which Polars would otherwise keep every one that it has seen.
    number = user.cast(pl.String).cast(pl.Categorical(pl.Categories.random())).to_physical()
    frame = group.frame.with_columns(number).filter(chosen | user.is_in(user.filter(chosen).implode()))
    finder = LogHistories(replace(group, frame=frame.with_columns(user.cast(pl.String))), encoder)
    rows = np.flatnonzero(frame.select(chosen).to_series())
    parts = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
    return pl.concat(_as_columns(finder.of(part)) for part in parts).hstack([frame[ROW].gather(rows)])


def _as_columns(history: History) -> pl.DataFrame:
    rows, places, fields = history.context.shape
    events = np.hstack([history.counts, history.context.reshape(rows, places * fields)])
    schema = {_AGES: pl.Array(pl.Float32, LENGTH), _EVENTS: pl.Array(pl.Int32, events.shape[1])}
    return pl.DataFrame({_AGES: history.ages, _EVENTS: events} if rows else None, schema)
