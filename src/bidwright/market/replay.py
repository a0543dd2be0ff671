"""Takes a bidder through a market: in one compiled run if it can, and otherwise tick by tick."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.bidding.batch import BatchChecks
from bidwright.bidding.bidder import (
    Auction,
    Auctions,
    BatchBidder,
    Bidder,
    BidRule,
    Controller,
    Feedback,
    Progress,
    is_compiled,
    tell,
)
from bidwright.bidding.shading.win_rates import WinRates, learn_win_rates
from bidwright.compiled import kernel
from bidwright.market.exchange import (
    ACCOUNT,
    Outcome,
    feedback_on,
    hold_auctions,
    progress_at,
)
from bidwright.market.market import NO_KNOWN_PRICE, Market, read_only
from bidwright.market.ticks import WHOLE_PERIOD, cut_into_ticks
from bidwright.money import Nanos
from bidwright.paged import long_array


class Appraiser(Protocol):
    """A bidder's own click probabilities, which may learn from what it buys."""

    def pctr(self, start: int, stop: int) -> Floats:
        """Of these auctions, or of as many of the first as need none of each other's results."""

    def learn(self, feedback: Feedback) -> None: ...


Appraisers = Callable[[], Appraiser]
"""Makes a fresh one for each run."""


def replay(
    market: Market, bidder: Bidder | BatchBidder, budget: Nanos, appraiser: Appraiser | None = None
) -> Outcome:
    """Run a bidder through the market, with `budget` afresh in each period."""
    run = Replay(market, bidder, appraiser)
    run.play(run.ticks, budget)
    return run.outcome


class Replay:
    """One bidder's way through a market, which the caller may stop after any tick."""

    def __init__(
        self, market: Market, bidder: Bidder | BatchBidder, appraiser: Appraiser | None = None
    ) -> None:
        count = len(market.price_nanos)
        self._shades = shades = bidder.shades and bool(market.auctions.first_price.any())
        self._win_rates = WinRates.blank(needed=shades and not len(market.win_curves))
        learns = isinstance(bidder, BatchBidder) or bidder.controller or appraiser or shades
        self.ticks = cut_into_ticks(market, bidder.tick if learns else WHOLE_PERIOD)
        wanted = long_array(count if shades or market.max_bid_nanos < NO_KNOWN_PRICE else 0)
        self.outcome = Outcome(long_array(count, np.int64), long_array(count, np.bool_), wanted)
        self._bidder, self._appraiser = bidder, appraiser
        self._accounts = np.zeros(1, ACCOUNT)
        self._checks = BatchChecks()
        self._market = self._given = market
        if appraiser is not None:  # The bidder is shown the appraiser's figures in place of the market's.
            self._value, self._pctr = long_array(count), long_array(count)
            shown = market.auctions._replace(value=read_only(self._value), pctr=read_only(self._pctr))
            self._market = market._replace(auctions=shown)

    @property
    def spent(self) -> Nanos:
        """As far as the bidder has been told."""
        return Nanos(int(self._accounts["spent"][0]))

    @property
    def value(self) -> float:
        """Bought, as far as the bidder has been told."""
        return float(self._accounts["value"][0])

    def play(self, ticks: Integers, budget: Nanos, threshold: float = 0.0, beyond: int = 0) -> None:
        """Play the next of `self.ticks`. Each period that opens among them gets `budget`.

        If that is a part of a larger budget, `beyond` is the rest, which open bids may also reserve.
        """
        self._accounts[["budget", "threshold", "beyond"]] = budget, threshold, beyond
        bidder = self._bidder
        if isinstance(bidder, Bidder) and is_compiled(bidder) and self._appraiser is None:
            self._hold(ticks, bidder.rule, bidder.params, bidder.controller, learns=True)
            return
        for opened, start, stop in ticks.tolist():
            reported = self._settled
            self._play_tick(opened, start, stop)
            if feedback := self._feedback_since(reported):
                self._report(feedback, progress_at(self._market, self._accounts, stop - 1))

    def _play_tick(self, opened: int, start: int, stop: int) -> None:
        bidder, appraiser = self._bidder, self._appraiser
        progress = progress_at(self._market, self._accounts, start)
        if start == opened:
            progress = progress._replace(budget_left=progress.budget, auctions_seen=0)
        while start < stop:
            end, reported = self._appraise(appraiser, start, stop) if appraiser else stop, self._settled
            part = np.array([[opened, start, end]])
            if isinstance(bidder, BatchBidder):
                bids = self._checks.bids(bidder.bid, partial(self._auctions, start, end), progress, start)
                self._hold(part, _prepared_bid, np.concatenate([[start - opened], bids]))
            else:
                self._hold(part, bidder.rule, bidder.params)
            if appraiser and (feedback := self._feedback_since(reported)):
                appraiser.learn(feedback)
            start = end

    def _appraise(self, appraiser: Appraiser, start: int, stop: int) -> int:
        """Returns how far the appraiser got."""
        pctr, given = appraiser.pctr(start, stop), self._given.auctions
        rows = slice(start, start + len(pctr))
        self._pctr[rows], self._value[rows] = pctr, given.value[rows] / given.pctr[rows] * pctr
        return int(rows.stop)

    def _report(self, feedback: Feedback, progress: Progress) -> None:
        if len(self._win_rates.counts):
            learn_win_rates(self._win_rates, feedback)
        tell(self._bidder, feedback, progress)

    def _hold(
        self,
        ticks: Integers,
        rule: BidRule,
        params: Floats,
        controller: Controller | None = None,
        *,
        learns: bool = False,
    ) -> None:
        state = self._accounts, self._win_rates, self.outcome
        hold_auctions(self._market, ticks, rule, params, controller, self._shades, *state, learns=learns)

    @property
    def _settled(self) -> int:
        return int(self._accounts["settled"][0])

    def _feedback_since(self, reported: int) -> Feedback | None:
        settled = self._settled
        return feedback_on(self._market, self.outcome, reported, settled) if settled > reported else None

    def _auctions(self, start: int, stop: int) -> Auctions:
        """Copies, for the reason that feedback is."""
        return Auctions(*(column[start:stop].copy() for column in self._market.auctions))  # type: ignore[arg-type]


@kernel
def _prepared_bid(auction: Auction, progress: Progress, params: Floats) -> float:
    """The parameters are the count of auctions seen before the tick, and then the tick's bids."""
    return float(params[1 + progress.auctions_seen - int(params[0])])
