"""Strategies in plain NumPy."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bidwright.arrays import Floats
from bidwright.bidding.bidder import DEFAULT_TICK, Auctions, BatchBidder, BatchRule, Feedback, Progress
from bidwright.bidding.strategy import Briefing, Strategy
from bidwright.errors import InputError


class BatchStrategy(Strategy):
    """Subclass this to bid with NumPy. Each run works on its own copy of the object.

    >>> class Proportional(BatchStrategy):
    ...     def bid(self, auctions, progress):
    ...         return 80_000 * auctions.value
    """

    tick = DEFAULT_TICK

    def prepare(self, briefing: Briefing) -> None:
        """Called once, before the first auction."""

    @abstractmethod
    def bid(self, auctions: Auctions, progress: Progress) -> Floats:
        """A CPM for each auction, or 0 for no bid. May be called twice, so it must change nothing."""

    def observe(self, feedback: Feedback, progress: Progress) -> None:
        """Called after each tick: the place to learn and to pace."""

    def start(self, briefing: Briefing) -> BatchBidder:
        own = copy.deepcopy(self)
        own.prepare(briefing)
        return BatchBidder(own.bid, own.observe, own.tick)


@dataclass(frozen=True)
class BatchFunction(Strategy):
    """A strategy that is nothing but a batch rule."""

    rule: BatchRule

    def start(self, briefing: Briefing) -> BatchBidder:
        return BatchBidder(self.rule, lambda feedback, progress: None)


class BatchChecks:
    """Gets one run's bids from a batch rule. Checks for look-ahead grow rarer, so that they cost little."""

    def __init__(self) -> None:
        self._next_check = 0.0

    def bids(
        self, rule: BatchRule, auctions: Callable[[], Auctions], progress: Progress, first: int
    ) -> Floats:
        """`auctions` makes a fresh copy of the batch, whose first auction has the number `first`."""
        bids = checked_bids(rule, auctions(), progress)
        if len(bids) > 1 and first >= self._next_check:
            _refuse_lookahead(rule, auctions(), progress, bids)
            self._next_check = 1.25 * first
        return bids


def checked_bids(rule: BatchRule, auctions: Auctions, progress: Progress) -> Floats:
    """The rule's bids, which must be a number for each auction or one for all."""
    answer = rule(auctions, progress)
    count = len(auctions.value)
    try:
        bids = np.broadcast_to(np.asarray(answer, np.float64), count)
    except (TypeError, ValueError) as error:
        raise InputError(f"The strategy must return one CPM for each of {count} auctions: {error}") from error
    if np.isnan(bids).any():
        raise InputError("The strategy returned NaN or None as a bid. Return 0 for no bid.")
    return bids


def _refuse_lookahead(rule: BatchRule, auctions: Auctions, progress: Progress, bids: Floats) -> None:
    """Hide the batch's second half, and refuse the rule if that changes its bids on the first.

    A rule that answers the same question in two ways is random, and cannot be judged like this.
    """
    half = (len(bids) + 1) // 2
    earlier = Auctions(*(column[:half] for column in auctions))  # type: ignore[arg-type]
    blind, again = (checked_bids(rule, earlier, progress) for _ in range(2))
    if np.array_equal(blind, again) and not np.allclose(blind, bids[:half], rtol=1e-4):
        raise InputError(
            "The strategy's bid on an auction depends on later auctions of the batch, which a live bidder "
            "cannot see. Keep means, ranks and counts in `observe`, and price each auction by itself."
        )
