"""Lets the click model's Bayesian layer learn, during a replay, from the impressions that were bought."""

import numpy as np

from bidwright.arrays import Floats
from bidwright.backtest.sources import Learning
from bidwright.bidding.bidder import Feedback
from bidwright.clicks import ClickPosterior, Scored

_WAIT_FOR_CLICK_S = 300


class LearningAppraiser:
    """One strategy's own posterior. An impression is judged once its click has had time to arrive."""

    def __init__(self, posterior: ClickPosterior, auctions: Scored, how: Learning, seed: int) -> None:
        self._posterior, self._auctions, self._how = posterior, auctions, how
        self._rng = np.random.default_rng(seed)
        self._waiting, self._bought_at = np.empty(0, np.int64), np.empty(0)
        self._now: float | None = None

    def pctr(self, start: int, stop: int) -> Floats:
        auctions = self._auctions.take(slice(start, stop))
        if self._how == "thompson":
            return self._posterior.thompson(auctions, self._rng)
        return self._posterior.upper_bound(auctions) if self._how == "ucb" else self._posterior.mean(auctions)

    def learn(self, feedback: Feedback) -> None:
        times = feedback.auctions.time
        now, before = times[-1], times[0] if self._now is None else self._now
        waiting = np.append(self._waiting, feedback.first + np.flatnonzero(feedback.won))
        bought_at = np.append(self._bought_at, times[feedback.won])
        clicked = np.isin(waiting, feedback.clicked)
        # In a log with no times, every click is known at once.
        unclicked = ~clicked & ((bought_at <= now - _WAIT_FOR_CLICK_S) | (now == 0))
        # A click that comes later still is counted too, beside the miss that it was taken for.
        judged = np.append(feedback.clicked, waiting[unclicked])
        labels = np.arange(len(judged)) < len(feedback.clicked)
        self._posterior.update(self._auctions.take(judged), labels, now - before)
        self._waiting, self._bought_at = waiting[~clicked & ~unclicked], bought_at[~clicked & ~unclicked]
        self._now = now
