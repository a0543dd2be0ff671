"""Advertisers that take their turn in one call."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from bidwright.arena.turn import Hall, Roster, auctions_for, compiled_turn, hear, progress_at
from bidwright.arrays import Floats
from bidwright.bidding.batch import BatchChecks
from bidwright.bidding.bidder import Auction, BatchBidder, Bidder, Progress, is_compiled, tell
from bidwright.bidding.shading.win_rates import WinRates
from bidwright.compiled import kernel

Turn = Callable[[int, int], None]
"""Hear the results that are due, then bid on the auctions from the first number up to the second."""


def turn_of(
    hall: Hall,
    members: Sequence[int],
    bidders: Sequence[Bidder | BatchBidder],
    auctions_left: Floats,
    hearings: Collection[int],
) -> Turn:
    """The members are compiled and differ only in their parameters, or else there is just one.

    They hear their results when the count of auctions settled is among `hearings`.
    """
    first = bidders[0]
    params = [bidder.params if isinstance(bidder, Bidder) else np.empty(0) for bidder in bidders]
    shading = len(members) if first.shades and hall.rules.first_price else 0
    roster = Roster(
        members=np.array(members, np.int64),
        params=np.concatenate(params),
        edges=np.cumulative_sum(np.array([len(own) for own in params]), include_initial=True),
        auctions_left=auctions_left,
        wanted=np.empty((shading, hall.book.bid_nanos.shape[1])),
        shaded_nanos=np.empty((shading, hall.book.bid_nanos.shape[1]), np.int64),
        win_rates=_blank_win_rates(shading),
    )
    if isinstance(first, Bidder) and is_compiled(first):
        turn = compiled_turn(hall, roster, first.rule, first.controller)
        return lambda start, stop: turn(start in hearings, start, stop)
    return _InPython(hall, roster, first, hearings).take_turn


def _blank_win_rates(bidders: int) -> WinRates:
    tallies, counts = WinRates.blank(needed=bidders > 0)
    rows = len(counts) + bidders
    return WinRates(
        np.zeros((rows, *tallies.shape[1:]), tallies.dtype), np.zeros((rows, *counts.shape[1:]), counts.dtype)
    )


class _InPython:
    """One advertiser whose rule or controller is not compiled."""

    def __init__(
        self, hall: Hall, roster: Roster, bidder: Bidder | BatchBidder, hearings: Collection[int]
    ) -> None:
        if isinstance(bidder, BatchBidder):
            room = 1 + hall.book.bid_nanos.shape[1]
            roster = roster._replace(params=np.zeros(room), edges=np.array([0, room]))
        else:
            bidder = replace(bidder, params=roster.params)
        rule = bidder.rule if isinstance(bidder, Bidder) else _next_prepared_bid
        self._place_bids = compiled_turn(hall, roster, rule, None)
        self._hall, self._roster, self._bidder, self._hearings = hall, roster, bidder, hearings
        self._checks = BatchChecks()

    def take_turn(self, start: int, stop: int) -> None:
        hall, roster, bidder = self._hall, self._roster, self._bidder
        if start in self._hearings and hall.book.accounts["heard"][roster.members[0]] < start:
            tell(bidder, hear(hall, roster, 0, start), progress_at(hall, roster, 0, start - 1))
        if isinstance(bidder, BatchBidder) and start < stop:
            roster.params[0], roster.params[1 : 1 + stop - start] = 0, self._bids(bidder, start, stop)
        self._place_bids(False, start, stop)

    def _bids(self, bidder: BatchBidder, start: int, stop: int) -> Floats:
        block = self._hall, self._roster.members[0], start, stop
        progress = progress_at(self._hall, self._roster, 0, start)
        return self._checks.bids(bidder.bid, lambda: auctions_for(*block), progress, start)


@kernel
def _next_prepared_bid(auction: Auction, progress: Progress, params: Floats) -> float:
    """The parameters are the count of bids handed out so far, and then the block's bids."""
    params[0] += 1
    return float(params[int(params[0])])
