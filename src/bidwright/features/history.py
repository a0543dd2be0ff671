"""What was known about a user when an auction ran: their latest impressions and clicks."""

import math
from bisect import insort
from collections.abc import Sequence
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.features.encoder import Encoder, encode_column
from bidwright.features.fields import PADDING, Field
from bidwright.logs.log import AuctionLog

KEPT = (6, 2)
"""How many impressions and how many clicks a history holds. Clicks are too rare to share one queue."""
LENGTH = sum(KEPT)
ASSUMED_CLICK_DELAY_US = 300 * 10**6
"""When a click counts as known, in a log with times but no `click_time`."""

_CONTEXT_COLUMNS = ("campaign", "domain", "site", "app", "creative")
_MAX_CONTEXT = 2
_EVENTS_AT_ONCE = 1 << 19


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
    return [encoder.categories[name] for name in _CONTEXT_COLUMNS if name in encoder.categories][
        :_MAX_CONTEXT
    ]


def empty_history(rows: int, encoder: Encoder) -> History:
    return History(
        np.full((rows, LENGTH), -1, dtype=np.float32),
        np.zeros((rows, LENGTH, len(context_fields(encoder))), dtype=np.int32),
        np.zeros((rows, len(KEPT)), dtype=np.int32),
    )


class _Events(NamedTuple):
    keys: NDArray[np.int64]
    """Rising: the user, and then how many auctions had run by the event's time."""
    rows: NDArray[np.int32]


class LogHistories:
    """Finds the history of any row of a log. An event is in it only if it came strictly before the row."""

    def __init__(self, log: AuctionLog, encoder: Encoder) -> None:
        self._encoder, self._timed = encoder, log.has("time")
        self._streams: list[_Events] = []
        if not log.has("user"):
            return
        frame = self._frame = log.frame
        self._users = frame["user"].cast(pl.Categorical).to_physical()
        self._times = frame["time"].to_physical().to_numpy() if self._timed else np.arange(len(log))
        self._moments = self._times if not self._timed or frame["time"].is_sorted() else np.sort(self._times)
        shown = self._users.is_not_null() & frame["won"] if log.has("won") else self._users.is_not_null()
        clicked = shown & frame["click"] if log.has("click") else shown.clear()
        self._streams = [
            self._events(rows.arg_true().to_numpy(), kind) for kind, rows in enumerate((shown, clicked))
        ]

    def of(self, rows: NDArray[np.int64]) -> History:
        history = empty_history(len(rows), self._encoder)
        if not self._streams:
            return history
        # In order of user, so that searches and reads move through memory in one direction.
        users = self._users.gather(rows).cast(pl.Int64).fill_null(-1).to_numpy()
        order = np.argsort(users)
        # Events are keyed by the auctions up to and at their time; an auction, by those before it.
        ranks = np.searchsorted(self._moments, self._times[rows])[order] + 1
        users, times = users[order], self._times[rows][order]
        for kind, events in enumerate(self._streams):
            stop = np.searchsorted(events.keys, self._key(users, ranks))
            history.counts[order, kind] = counts = stop - np.searchsorted(events.keys, self._key(users, 0))
            having, back = np.nonzero(counts[:, None] > np.arange(KEPT[kind]))
            found, places = events.rows[stop[having] - 1 - back], (order[having], sum(KEPT[:kind]) + back)
            history.ages[places] = (times[having] - self._known_at(found, kind)) / 1e6 * self._timed
            for number, (context, _) in enumerate(context_fields(self._encoder)):
                history.context[*places, number] = encode_column(
                    context, self._frame[context.column].gather(found)
                )[:, 0]
        return history

    def _known_at(self, rows: NDArray[np.integer], kind: int) -> NDArray[np.int64]:
        """When the impressions (kind 0) or the clicks (kind 1) of these rows became known."""
        shown: NDArray[np.int64] = self._times[rows]
        if kind == 0 or not self._timed:
            return shown
        known = pl.Series(shown + ASSUMED_CLICK_DELAY_US)
        if "click_time" in self._frame.columns:
            known = self._frame["click_time"].gather(rows).to_physical().fill_null(known)
        # A skewed clock must not make a click known before its own auction.
        return known.clip(lower_bound=pl.Series(shown)).to_numpy()

    def _events(self, rows: NDArray[np.integer], kind: int) -> _Events:
        if kind or self._moments is not self._times:
            rows = rows[np.argsort(self._known_at(rows, kind), kind="stable")]
        # Sorting the user and the place in time order as one number needs no further array of that length.
        keys, ranks = np.empty(len(rows), np.int64), np.empty(len(rows), np.int32)
        parts = [slice(start, start + _EVENTS_AT_ONCE) for start in range(0, len(rows), _EVENTS_AT_ONCE)]
        for part in parts:
            users = self._users.gather(rows[part]).to_numpy().astype(np.int64)
            keys[part] = users << 32 | np.arange(part.start, part.start + len(users))
            ranks[part] = np.searchsorted(self._moments, self._known_at(rows[part], kind), side="right")
        keys.sort()
        ordered = np.empty(len(rows), np.int32)
        for part in parts:
            places = keys[part] % 2**32
            ordered[part], keys[part] = rows[places], self._key(keys[part] >> 32, ranks[places])
        return _Events(keys, ordered)

    def _key(self, users: NDArray[np.int64], ranks: NDArray[np.integer] | int) -> NDArray[np.int64]:
        return users * (len(self._moments) + 1) + ranks


Event = tuple[float, tuple[int, ...]]
"""Seconds since 1970, and a context."""


class UserHistory(msgspec.Struct, array_like=True, gc=False):
    """One user's history, as a live bidder keeps it. Its size is bounded."""

    counts: list[int] = msgspec.field(default_factory=lambda: [0, 0])
    events: tuple[list[Event], list[Event]] = msgspec.field(default_factory=lambda: ([], []))

    def add(self, time: datetime | float, context: Sequence[int], *, click: bool = False) -> None:
        """Record an impression, or a click as it becomes known. `context` is from `ClickModel.context`."""
        self.counts[click] += 1
        insort(self.events[click], (_seconds(time), tuple(context)), key=_time_of)
        del self.events[click][: -KEPT[click]]


def live_histories(
    users: Sequence[UserHistory | None], times: Sequence[datetime | float | None], encoder: Encoder
) -> History:
    """The history of each user at the time of their request."""
    history = empty_history(len(users), encoder)
    width = history.context.shape[2]
    places, ages, contexts, counts = [], [], [], history.counts.reshape(-1).data
    for row, (user, time) in enumerate(zip(users, times, strict=True)):
        if user is None:
            continue
        now = math.inf if time is None else _seconds(time)
        for kind, events in enumerate(user.events):
            place, count = row * LENGTH + kind * KEPT[0], user.counts[kind]
            for then, context in reversed(events):
                if then >= now:
                    count -= 1
                    continue
                places.append(place)
                ages.append(0 if time is None else now - then)
                # An earlier model may have described the event by other fields.
                contexts.append(context if len(context) == width else (PADDING,) * width)
                place += 1
            counts[2 * row + kind] = count
    if places:
        history.ages.reshape(-1)[places] = ages
        history.context.reshape(len(users) * LENGTH, width)[places] = contexts
    return history


def _seconds(time: datetime | float) -> float:
    return time.timestamp() if isinstance(time, datetime) else time


_time_of = itemgetter(0)
