"""Click probabilities that depend on what a strategy has bought, as a live bidder's do."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy.special import expit

from bidwright.arrays import Floats
from bidwright.bidding.bidder import Feedback
from bidwright.clicks import Scored
from bidwright.clicks.tracking import ROUND_S, Tracker

_ROUND_WITHOUT_TIMES = 2000
"""In auctions. In a log with no times, every click is known at once."""


class Scores(Protocol):
    """A click model's view of the replayed auctions."""

    def ahead(self, start: int, stop: int) -> int:
        """Score as many of these auctions as can be without their results, and return the next one."""

    def bought(self, rows: list[int]) -> None: ...

    scored: Scored


class SharedScores:
    """Those that no purchase changes."""

    def __init__(self, scored: Scored) -> None:
        self.scored = scored

    def ahead(self, start: int, stop: int) -> int:
        return stop

    def bought(self, rows: list[int]) -> None:
        pass


class OwnAppraiser:
    """One strategy's own scores, its own Bayesian layer on top of them, or both."""

    def __init__(self, scores: Scores, tracker: Tracker | None, times: Floats | None) -> None:
        self._scores, self._tracker, self._times = scores, tracker, times
        self._pctr: Callable[[Scored], Floats] = tracker.pctr if tracker else lambda each: expit(each.logits)

    def pctr(self, start: int, stop: int) -> Floats:
        if self._tracker is not None:
            stop = min(stop, self._enter_round(self._tracker, start))
        return self._pctr(self._scores.scored.take(slice(start, self._scores.ahead(start, stop))))

    def learn(self, feedback: Feedback) -> None:
        won = np.flatnonzero(feedback.won)
        rows = (feedback.first + won).tolist()
        self._scores.bought(rows)
        if self._tracker is not None:
            ids, logits = self._scores.scored
            for row, time in zip(rows, feedback.auctions.time[won].tolist(), strict=True):
                self._tracker.bought(row, time, ids[row].tobytes(), logits[row])
            for row in feedback.clicked.tolist():
                self._tracker.clicked(row)

    def _enter_round(self, tracker: Tracker, row: int) -> int:
        """Learn, if this auction begins a round. Returns the first auction of the next."""
        if self._times is None:
            if row % _ROUND_WITHOUT_TIMES == 0:
                tracker.learn(tracker.lesson(np.inf, 0))
            return (row // _ROUND_WITHOUT_TIMES + 1) * _ROUND_WITHOUT_TIMES
        if lesson := tracker.lesson_at(self._times[row]):
            tracker.learn(lesson)
        return int(np.searchsorted(self._times, (self._times[row] // ROUND_S + 1) * ROUND_S))
