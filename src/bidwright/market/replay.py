"""Takes a bidder through a market: in one compiled run if it can, and otherwise tick by tick."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numba.extending import is_jitted

from bidwright.bidding.batch import batch_bids, refuse_lookahead
from bidwright.bidding.bidder import (
    Auction,
    BatchBidder,
    Bidder,
    BidRule,
    Controller,
    Feedback,
    Floats,
    Integers,
    Progress,
    Tick,
)
from bidwright.compiled import kernel
from bidwright.market.exchange import Outcome, auctions_between, feedback_on, hold_auctions, progress_of
from bidwright.market.market import Market
from bidwright.market.ticks import WHOLE_PERIOD, cut_into_ticks
from bidwright.money import Nanos

_ROUND = Tick(auctions=2000, seconds=600)
"""How often an appraiser learns."""


class Appraiser(Protocol):
    """A bidder's own click probabilities, which may learn from what it buys."""

    def pctr(self, start: int, stop: int) -> Floats: ...

    def learn(self, feedback: Feedback) -> None: ...


Appraisers = Callable[[], Appraiser]
"""Makes a fresh one for each run."""


def replay(
    market: Market, bidder: Bidder | BatchBidder, budget: Nanos, appraiser: Appraiser | None = None
) -> Outcome:
    """Run a bidder through the market, with `budget` afresh in each period."""
    if appraiser is not None:
        return _replay_appraised(market, bidder, budget, appraiser)
    needs_ticks = isinstance(bidder, BatchBidder) or bidder.controller is not None
    run = _Run(market, bidder, budget)
    run.play(cut_into_ticks(market, bidder.tick if needs_ticks else WHOLE_PERIOD))
    return run.outcome


def _replay_appraised(
    market: Market, bidder: Bidder | BatchBidder, budget: Nanos, appraiser: Appraiser
) -> Outcome:
    """The bidder is shown the appraiser's pCTR in place of the market's, a round of ticks at a time."""
    given = market.auctions
    value, pctr = np.empty_like(given.value), np.empty_like(given.pctr)
    shown = given._replace(value=value.view(), pctr=pctr.view())
    shown.value.flags.writeable = shown.pctr.flags.writeable = False
    run = _Run(market._replace(auctions=shown), bidder, budget)

    ticks = cut_into_ticks(market, bidder.tick)
    starts = ticks[:, 1]
    new_round = (np.diff(starts // _ROUND.auctions) > 0) | (np.diff(given.time[starts] // _ROUND.seconds) > 0)
    for some in np.split(ticks, np.flatnonzero(new_round) + 1):
        start, stop = some[0, 1], some[-1, 2]
        pctr[start:stop] = appraiser.pctr(start, stop)
        value[start:stop] = given.value[start:stop] / given.pctr[start:stop] * pctr[start:stop]
        run.play(some)
        appraiser.learn(feedback_on(run.market, run.outcome, start, stop))
    return run.outcome


class _Run:
    def __init__(self, market: Market, bidder: Bidder | BatchBidder, budget: Nanos) -> None:
        count = len(market.price_nanos)
        self.market, self.outcome = market, Outcome(np.empty(count, np.int64), np.empty(count, np.bool_))
        self._bidder, self._budget = bidder, budget
        self._left: int = budget
        self._next_check = 0.0

    def play(self, ticks: Integers) -> None:
        bidder = self._bidder
        if isinstance(bidder, BatchBidder):
            for tick in ticks:
                self._hold(tick[None], _prepared_bid, self._prepare_bids(bidder, *tick))
                bidder.observe(*self._report(*tick))
        elif bidder.controller is None or is_jitted(bidder.controller):
            self._hold(ticks, bidder.rule, bidder.params, bidder.controller)
        else:
            for tick in ticks:
                self._hold(tick[None], bidder.rule, bidder.params)
                bidder.controller(*self._report(*tick), bidder.params)

    def _hold(
        self, ticks: Integers, rule: BidRule, params: Floats, controller: Controller | None = None
    ) -> None:
        self._left = hold_auctions(
            self.market, ticks, rule, params, controller, self._budget, self._left, self.outcome
        )

    def _prepare_bids(self, bidder: BatchBidder, opened: int, start: int, stop: int) -> Floats:
        """The parameters of `_prepared_bid`."""
        progress = self._progress(self._budget if start == opened else self._left, opened, start)
        bids = batch_bids(bidder.bid, auctions_between(self.market, start, stop), progress)
        if stop - start > 1 and start >= self._next_check:  # Ever more rarely, so that checks cost little.
            refuse_lookahead(bidder.bid, auctions_between(self.market, start, stop), progress, bids)
            self._next_check = 1.25 * start
        return np.concatenate([[start - opened], bids])

    def _report(self, opened: int, start: int, stop: int) -> tuple[Feedback, Progress]:
        return feedback_on(self.market, self.outcome, start, stop), self._progress(
            self._left, opened, stop - 1
        )

    def _progress(self, left: int, opened: int, row: int) -> Progress:
        return progress_of(self._budget, left, row - opened, self.market.auctions_left[row])


@kernel
def _prepared_bid(auction: Auction, progress: Progress, params: Floats) -> float:
    """The parameters are the count of auctions seen before the tick, and then the tick's bids."""
    return float(params[1 + progress.auctions_seen - int(params[0])])
