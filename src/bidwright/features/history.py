"""What was known about a user when an auction ran: their latest impressions and clicks."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.features.encoder import Encoder, encode_column
from bidwright.features.fields import Category, Field
from bidwright.logs.log import AuctionLog

KEPT = (6, 2)
"""How many impressions and how many clicks a history holds. Clicks are too rare to share one queue."""
LENGTH = sum(KEPT)
ASSUMED_CLICK_DELAY_US = 300 * 10**6
"""When a click counts as known, in a log with times but no `click_time`."""

_CONTEXT_COLUMNS = ("campaign", "domain", "site", "app", "creative")
_MAX_CONTEXT = 2


class History(NamedTuple):
    """For each auction, the user's impressions and then clicks, each from the latest back."""

    ages: NDArray[np.float32]
    """(rows, LENGTH) seconds since each event; negative where there is none."""
    context: NDArray[np.int32]
    """(rows, LENGTH, context fields) ids that say what was shown and where."""
    counts: NDArray[np.int32]
    """(rows, 2) all of the user's earlier impressions and clicks, kept or not."""


def context_fields(encoder: Encoder) -> list[tuple[Field, int]]:
    """The fields that describe a past event, each with its slot in an encoded row."""
    found: list[tuple[Field, int]] = [
        (candidate, slots.start)
        for column in _CONTEXT_COLUMNS
        for candidate, slots in zip(encoder.fields, encoder.slots, strict=True)
        if isinstance(candidate, Category) and candidate.column.lower() == column
    ]
    return found[:_MAX_CONTEXT]


def empty_history(rows: int, encoder: Encoder) -> History:
    return History(
        np.full((rows, LENGTH), -1, dtype=np.float32),
        np.zeros((rows, LENGTH, len(context_fields(encoder))), dtype=np.int32),
        np.zeros((rows, len(KEPT)), dtype=np.int32),
    )


class _Events(NamedTuple):
    keys: NDArray[np.int64]
    """Sorted by user and then time."""
    times: NDArray[np.int64]
    rows: NDArray[np.int64]


class LogHistories:
    """Finds the history of any row of a log. An event is in it only if it came strictly before the row."""

    def __init__(self, log: AuctionLog, encoder: Encoder) -> None:
        self._encoder, self._timed = encoder, log.has("time")
        self._streams: list[_Events] = []
        if not log.has("user"):
            return
        frame = log.frame
        users = frame["user"].cast(pl.Categorical).to_physical().cast(pl.Int64)
        self._users = users.fill_null(-1).to_numpy()
        self._times = frame["time"].dt.epoch("us").to_numpy() if self._timed else np.arange(len(log))
        self._moments = np.sort(self._times)
        self._context = [encode_column(kind, frame[kind.column])[:, 0] for kind, _ in context_fields(encoder)]
        shown = (self._users >= 0) & (frame["won"].to_numpy() if log.has("won") else True)
        impressions = np.flatnonzero(shown)
        clicks = np.flatnonzero(shown & (frame["click"].to_numpy() if log.has("click") else False))
        self._streams = [
            self._events(impressions, self._times[impressions]),
            self._events(clicks, self._click_times(log, clicks)),
        ]

    def of(self, rows: NDArray[np.int64]) -> History:
        history = empty_history(len(rows), self._encoder)
        for kind, events in enumerate(self._streams):
            users, times = self._users[rows], self._times[rows]
            first = np.searchsorted(events.keys, self._key(users, 0))
            # Events are keyed by the auctions up to and at their time; an auction, by those before it.
            stop = np.searchsorted(events.keys, self._key(users, np.searchsorted(self._moments, times) + 1))
            history.counts[:, kind] = counts = stop - first
            for back in range(KEPT[kind]):
                place, having = sum(KEPT[:kind]) + back, np.flatnonzero(counts > back)
                found = stop[having] - 1 - back
                history.ages[having, place] = (times[having] - events.times[found]) / 1e6 * self._timed
                for number, ids in enumerate(self._context):
                    history.context[having, place, number] = ids[events.rows[found]]
        return history

    def _click_times(self, log: AuctionLog, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        shown = self._times[rows]
        if not self._timed:
            return shown
        known = pl.Series(shown + ASSUMED_CLICK_DELAY_US)
        if log.has("click_time"):
            known = log.frame["click_time"].gather(rows).dt.epoch("us").fill_null(known)
        # A skewed clock must not make a click known before its own auction.
        return known.clip(lower_bound=pl.Series(shown)).to_numpy()

    def _events(self, rows: NDArray[np.int64], times: NDArray[np.int64]) -> _Events:
        keys = self._key(self._users[rows], np.searchsorted(self._moments, times, side="right"))
        order = np.argsort(times, kind="stable")
        order = order[np.argsort(keys[order], kind="stable")]
        return _Events(keys[order], times[order], rows[order])

    def _key(self, users: NDArray[np.int64], ranks: NDArray[np.int64] | int) -> NDArray[np.int64]:
        return users * (len(self._moments) + 1) + ranks


class _Event(NamedTuple):
    time: datetime
    context: list[int]


@dataclass
class UserHistory:
    """One user's history, as a live bidder keeps it. Its size is bounded."""

    counts: list[int] = field(default_factory=lambda: [0, 0])
    events: tuple[list[_Event], list[_Event]] = field(default_factory=lambda: ([], []))

    def add(self, time: datetime, context: list[int], *, click: bool = False) -> None:
        """Record an impression, or a click as it becomes known. `context` is from `ClickModel.context`."""
        self.counts[click] += 1
        insort(self.events[click], _Event(time, context), key=_time_of)
        del self.events[click][: -KEPT[click]]


def live_histories(
    users: Sequence[UserHistory | None], times: Sequence[datetime | None], encoder: Encoder
) -> History:
    """The history of each user at the time of their request."""
    history = empty_history(len(users), encoder)
    for row, (user, now) in enumerate(zip(users, times, strict=True)):
        if user is None:
            continue
        for kind, events in enumerate(user.events):
            known = events[: bisect_left(events, now, key=_time_of)] if now else events
            history.counts[row, kind] = user.counts[kind] - (len(events) - len(known))
            for place, event in enumerate(reversed(known), start=sum(KEPT[:kind])):
                history.ages[row, place] = (now - event.time).total_seconds() if now else 0
                history.context[row, place] = event.context
    return history


def _time_of(event: _Event) -> datetime:
    return event.time
