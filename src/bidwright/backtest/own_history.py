"""Scores auctions with user histories that hold only what one strategy bought."""

from collections import defaultdict
from copy import deepcopy
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from bidwright.clicks import ClickModel, Scored
from bidwright.features.history import ASSUMED_CLICK_DELAY_US, UserHistory, context_fields, live_histories
from bidwright.features.inputs import Inputs
from bidwright.logs import AuctionLog

_WINDOW = 64
"""How many auctions are scored at once. A purchase spoils the scores of its user's later ones."""
_EPOCH = datetime.fromtimestamp(0, UTC)


class OwnHistories:
    def __init__(self, model: ClickModel, log: AuctionLog) -> None:
        self._model, self._frame, self._timed = model, log.frame, log.has("time")
        self.scored = Scored(model.encoder.encode(log), np.empty(len(log)))
        self._context = [slot for _, slot in context_fields(model.encoder)]
        numbered = log.frame.select(user=pl.col("user").cast(pl.Categorical).to_physical()).with_row_index()
        earlier = pl.when(pl.col("user").is_not_null()).then(pl.col("index").shift().over("user"))
        self._users, self._previous = (
            numbered.select(column.cast(pl.Int64).fill_null(-1)).to_series().to_numpy()
            for column in (pl.col("user"), earlier)
        )
        self._fresh = np.zeros(len(log), np.bool_)
        self._scored_to = 0
        self._shown: defaultdict[int, UserHistory] = defaultdict(UserHistory)
        self._clicks: defaultdict[int, list[tuple[datetime, list[int]]]] = defaultdict(list)

    def ahead(self, start: int, stop: int) -> int:
        """Stops before a user's second auction, which waits for the result of the first."""
        returning = np.flatnonzero(self._previous[start : min(stop, start + _WINDOW)] >= start)
        stop = start + int(returning[0]) if len(returning) else min(stop, start + _WINDOW)
        if not self._fresh[start:stop].all():
            self._scored_to = max(self._scored_to, start + _WINDOW)
            self._score(start + np.flatnonzero(~self._fresh[start : start + _WINDOW]))
        return stop

    def bought(self, rows: list[int]) -> None:
        for row in rows:
            if (user := int(self._users[row])) < 0:
                continue
            time, context = self._time(row), self.scored.ids[row, self._context].tolist()
            self._shown[user].add(time, context)
            if "click" in self._frame.columns and self._frame["click"][row]:
                self._clicks[user].append((self._click_time(row, time), context))
            later = slice(row + 1, self._scored_to)
            self._fresh[later] &= self._users[later] != user

    def _score(self, rows: np.ndarray) -> None:
        times = self._frame["time"].gather(rows).to_list() if self._timed else [None] * len(rows)
        users = [self._history(*each) for each in zip(self._users[rows].tolist(), times, strict=True)]
        history = live_histories(users, times, self._model.encoder)
        self.scored.logits[rows] = self._model.logits(Inputs(self.scored.ids[rows], history))
        self._fresh[rows] = True

    def _history(self, user: int, now: datetime | None) -> UserHistory | None:
        """A click joins it only once it has happened."""
        if user not in self._clicks:
            return self._shown.get(user)
        history = deepcopy(self._shown[user])
        for time, context in self._clicks[user]:
            if now is None or time < now:
                history.add(time, context, click=True)
        return history

    def _time(self, row: int) -> datetime:
        time: datetime = self._frame["time"][row] if self._timed else _EPOCH + timedelta(seconds=row)
        return time

    def _click_time(self, row: int, shown: datetime) -> datetime:
        logged = self._frame["click_time"][row] if "click_time" in self._frame.columns else None
        return max(logged or shown + timedelta(microseconds=ASSUMED_CLICK_DELAY_US), shown)
