"""Keeps a click model's Bayesian layer up to date with the impressions that a bidder buys."""

import copy
from collections import OrderedDict, deque
from dataclasses import dataclass
from itertools import count
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from bidwright.arrays import Floats
from bidwright.clicks.posterior import ClickPosterior, Scored
from bidwright.learning.linear import sum_over

Learning = Literal["track", "thompson", "ucb"]
"""Bid by the Bayesian layer's mean, by a draw from it, or by its upper bound."""

ROUND_S = 300.0
"""How often the layer learns, and how long a click is waited for before its impression is judged."""
_REMEMBERED = 100_000
"""Judged impressions whose click, if it still comes, is counted beside the miss that it was taken for."""
_KEYS = count(1)


@dataclass(slots=True)
class _Impression:
    time: float
    ids: bytes
    logit: float
    clicked: bool = False


class Lesson(NamedTuple):
    bought: Scored
    clicked: list[bool]
    elapsed_s: float


class Tracker:
    """Rounds keep to the clock, so a replay and a live bidder learn the same things at the same auctions."""

    def __init__(self, posterior: ClickPosterior, how: Learning, seed: int) -> None:
        self._posterior, self._how, self._rng = posterior, how, np.random.default_rng(seed)
        self._draw = posterior.draw(self._rng) if how == "thompson" else None
        self._waiting: OrderedDict[int, _Impression] = OrderedDict()
        self._judged: OrderedDict[int, _Impression] = OrderedDict()
        self._late: deque[_Impression] = deque()
        self._round: float | None = None
        self.key = next(_KEYS)
        """Tells it from every other tracker."""

    def pctr(self, auctions: Scored) -> Floats:
        if self._draw is not None:
            return expit(auctions.logits + sum_over(self._draw, auctions.ids))
        return self._posterior.upper_bound(auctions) if self._how == "ucb" else self._posterior.mean(auctions)

    def bought(self, key: int, time: float, ids: bytes, logit: float) -> None:
        """`ids` are the impression's row of `Scored.ids`."""
        self._waiting[key] = _Impression(time, ids, logit)

    def clicked(self, key: int) -> None:
        if key in self._waiting:
            self._waiting[key].clicked = True
        elif impression := self._judged.pop(key, None):
            self._late.append(_Impression(impression.time, impression.ids, impression.logit, clicked=True))

    def lesson_at(self, now: float) -> Lesson | None:
        """What there is to learn, if a round has begun since the last call."""
        began = now // ROUND_S * ROUND_S
        before, self._round = self._round, max(began, self._round or began)
        return self.lesson(began - ROUND_S, began - before) if before is not None and began > before else None

    def lesson(self, bought_by: float, elapsed_s: float) -> Lesson:
        """Judge the impressions that were bought up to this time."""
        judged = [self._late.popleft() for _ in range(len(self._late))]
        while self._waiting and next(iter(self._waiting.values())).time <= bought_by:
            key, impression = self._waiting.popitem(last=False)
            judged.append(impression)
            if not impression.clicked:
                self._judged[key] = impression
        while len(self._judged) > _REMEMBERED:
            self._judged.popitem(last=False)
        ids = np.frombuffer(b"".join([each.ids for each in judged]), np.int32)
        bought = Scored(ids.reshape(len(judged), -1 if judged else 0), np.array([x.logit for x in judged]))
        return Lesson(bought, [each.clicked for each in judged], elapsed_s)

    def learn(self, lesson: Lesson) -> None:
        """Works on a copy, so that another thread may go on asking for `pctr`."""
        posterior = copy.deepcopy(self._posterior)
        posterior.update(*lesson)
        self._posterior = posterior
        if self._draw is not None:
            self._draw = posterior.draw(self._rng)
