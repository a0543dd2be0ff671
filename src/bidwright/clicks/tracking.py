"""Keeps a click model's Bayesian layer up to date with the impressions that a bidder buys."""

import copy
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from bidwright.arrays import Flags, Floats
from bidwright.clicks.posterior import ClickPosterior, Scored
from bidwright.learning.exploration import Learning

ROUND_S = 300.0
"""How often the layer learns, and how long a click is waited for before its impression is judged."""
REMEMBERED = 2**18
"""Impressions. The oldest make way, clicked or not, so past 400 a second the layer learns from a sample."""
_LEARNED_AT_ONCE = 2**14
_KEYS = count(1)


class Lesson(NamedTuple):
    bought: Scored
    clicked: Flags
    elapsed_s: float


class Tracker:
    """Rounds keep to the clock, so a replay and a live bidder learn the same things at the same auctions."""

    def __init__(self, posterior: ClickPosterior, how: Learning, seed: int) -> None:
        self._posterior, self._how, self._rng = posterior, how, np.random.default_rng(seed)
        self._draw = posterior.draw(self._rng) if how == "thompson" else None
        self._ring: Any = _ring_of(0, 0)
        self._bought = self._judged = 0
        """How many impressions ever have been."""
        self._late: list[int] = []
        """The numbers of those whose click came after they were judged."""
        self._round: float | None = None
        self.key = next(_KEYS)
        """Tells it from every other tracker."""

    def pctr(self, auctions: Scored) -> Floats:
        if self._draw is not None:
            return auctions.pctr_given(self._draw)
        return self._posterior.upper_bound(auctions) if self._how == "ucb" else self._posterior.mean(auctions)

    def bought(self, key: int, time: float, ids: bytes, logit: float) -> None:
        """`ids` are the impression's row of `Scored.ids`."""
        if not self._bought:
            self._ring = _ring_of(REMEMBERED, len(ids))
        self._ring[self._bought % REMEMBERED] = key, time, logit, False, ids
        self._bought += 1

    def clicked(self, key: int) -> None:
        """A click after the judgement is counted beside the miss that it was taken for."""
        for place in np.flatnonzero(self._ring["key"][: self._bought] == key).tolist():
            number = self._bought - 1 - (self._bought - 1 - place) % REMEMBERED
            if number < self._judged and not self._ring["clicked"][place]:
                self._late.append(number)
            self._ring["clicked"][place] = True

    def lesson_at(self, now: float) -> Lesson | None:
        """What there is to learn, if a round has begun since the last call."""
        began = now // ROUND_S * ROUND_S
        before, self._round = self._round, max(began, self._round or began)
        return self.lesson(began - ROUND_S, began - before) if before is not None and began > before else None

    def lesson(self, bought_by: float, elapsed_s: float) -> Lesson:
        """Judge the impressions that were bought up to this time."""
        oldest = self._bought - REMEMBERED
        waiting = np.arange(max(self._judged, oldest), self._bought)
        is_due = self._ring["time"][waiting % REMEMBERED] <= bought_by
        due = waiting[np.logical_and.accumulate(is_due)]
        late, self._late = np.array([number for number in self._late if number >= oldest], np.int64), []
        self._judged = self._bought - len(waiting) + len(due)
        places = np.append(late, due) % REMEMBERED
        ids = self._ring["ids"][places, None].view(np.int32) if len(places) else np.zeros((0, 0), np.int32)
        return Lesson(Scored(ids, self._ring["logit"][places]), self._ring["clicked"][places], elapsed_s)

    def learn(self, lesson: Lesson) -> None:
        """Works on a copy, so that another thread may go on asking for `pctr`."""
        posterior, (bought, clicked, elapsed_s) = copy.deepcopy(self._posterior), lesson
        for start in range(0, len(clicked) or 1, _LEARNED_AT_ONCE):
            part = slice(start, start + _LEARNED_AT_ONCE)
            posterior.update(bought.take(part), clicked[part], 0.0 if start else elapsed_s)
        self._posterior = posterior
        if self._draw is not None:
            self._draw = posterior.draw(self._rng)


def _ring_of(length: int, id_bytes: int) -> Any:
    """Filled at once, so that a bidder takes at its start the memory that it will need an hour later."""
    fields = [("key", "i8"), ("time", "f8"), ("logit", "f8"), ("clicked", "?"), ("ids", f"V{id_bytes}")]
    ring = np.empty(length, np.dtype(fields, align=True))
    ring["key"] = -1
    return ring
