"""The compiled heart of the replay: hold each auction, charge the winner, and tell it what it may know."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np

from bidwright.arrays import Flags, Floats, Integers
from bidwright.bidding.bidder import Auction, Auctions, BidRule, Controller, Feedback, Progress
from bidwright.bidding.pointers import controller_pointer, rule_pointer
from bidwright.bidding.shading.win_curves import best_forecast_bid
from bidwright.bidding.shading.win_rates import WinRates, best_learned_bid, learn_win_rates
from bidwright.compiled import kernel
from bidwright.market.market import Market
from bidwright.money import MAX_CPM, NANOS_PER_CPM, NANOS_PER_UNIT

ACCOUNT = np.dtype(
    [
        ("budget", "i8"),  # of the current period; all money is in nanos
        ("limit", "i8"),  # what `spent` may reach in this period
        ("spent", "i8"),  # in the whole flight, on auctions whose result has come in
        ("reserved", "i8"),  # the bids of the other auctions, any of which may have won
        ("value", "f8"),  # bought
        ("settled", "i8"),  # how many auctions' results have come in
        ("opened", "i8"),  # the period's first auction
        ("threshold", "f8"),  # the pCTR below which not to bid
    ]
)
Account = Any
"""An array of one record of type `ACCOUNT`."""


class Outcome(NamedTuple):
    """What one bidder did in each auction."""

    bid_nanos: Integers
    won: Flags
    wanted_cpm: Floats
    """As `Feedback.wanted`. Empty if there is neither shading nor a maximum bid."""


def hold_auctions(
    market: Market,
    ticks: Integers,
    rule: BidRule,
    params: Floats,
    controller: Controller | None,
    shades: bool,
    account: Account,
    win_rates: WinRates,
    outcome: Outcome,
) -> None:
    """Fill in the outcome of these ticks. The controller must be compiled.

    A bid is cut to the money that is neither spent nor reserved, and no winner pays more than its bid, so
    nothing can overspend.
    """
    bidder = rule_pointer(rule), params, controller_pointer(controller)
    reports = controller is not None or len(win_rates.counts) > 0
    _compiled_loop(rule)(market, ticks, *bidder, reports, shades, account, win_rates, outcome)


@kernel
def hold_ticks(
    market: Market,
    ticks: Integers,
    rules: Sequence[BidRule],
    params: Floats,
    controllers: Sequence[Controller],
    reports: bool,
    shades: bool,
    accounts: Account,
    win_rates: WinRates,
    outcome: Outcome,
) -> None:
    """`hold_auctions` for compiled callers, with the rule and the controller from `bidding.pointers`."""
    value, pctr, floor, first_price, time = market.auctions
    price, auctions_left, (bids, wins, wanted_cpm) = market.price_nanos, market.auctions_left, outcome
    rule, controller, account = rules[0], controllers[0], accounts[0]
    for tick in range(len(ticks)):
        opened, start, stop = ticks[tick, 0], ticks[tick, 1], ticks[tick, 2]
        if start == opened:
            account.opened, account.limit = opened, account.spent + account.budget
        budget, limit, threshold, reported = account.budget, account.limit, account.threshold, account.settled
        spent, reserved, bought, settled = account.spent, account.reserved, account.value, account.settled
        for number in range(start, stop):
            row = np.uint64(number)  # Unsigned, which spares each read a check for a negative index.
            auction = Auction(value[row], pctr[row], floor[row], first_price[row], time[row])
            cpm = rule(auction, _progress(budget, limit - spent, number - opened, auctions_left[row]), params)
            cpm = cpm if cpm > 0 and auction.pctr >= threshold else 0.0
            offer = (
                _shaded(market, win_rates, number, auction, cpm) if shades and auction.first_price else cpm
            )
            affordable = limit - spent - reserved
            if market.max_nanos_per_value < np.inf:  # Even a win at its own bid must keep to the cost cap.
                allowed = market.max_nanos_per_value * (bought + auction.value) - spent
                affordable = min(affordable, bid_nanos(allowed / NANOS_PER_CPM))
            capped = min(bid_nanos(offer), market.max_bid_nanos)
            bid = max(min(capped, affordable), 0)
            if len(wanted_cpm):
                wanted_cpm[row] = cpm if bid == capped else bid / NANOS_PER_CPM
            bids[row], wins[row] = bid, (bid >= price[row] + market.margin_nanos) & (bid > 0)

            reserved += bid
            due = number + 1
            if market.notice_delay_s > 0 and due < len(time):
                due = settled
                while due <= number and time[due] + market.notice_delay_s <= time[number + 1]:
                    due += 1
            while settled < due:
                row = np.uint64(settled)
                reserved -= bids[row]
                spent += _cost(wins[row], first_price[row], bids[row], price[row])
                bought += wins[row] * value[row]
                settled += 1
        account.spent, account.reserved, account.value, account.settled = spent, reserved, bought, settled
        if reports and settled > reported:
            feedback = feedback_on(market, outcome, reported, settled)
            if len(win_rates.counts):
                learn_win_rates(win_rates, feedback)
            controller(feedback, progress_at(market, accounts, stop - 1), params)


@kernel
def bid_nanos(cpm: float) -> int:
    return int(min(cpm, MAX_CPM) * NANOS_PER_CPM + 0.5)


@kernel
def _shaded(market: Market, win_rates: WinRates, row: int, auction: Auction, worth: float) -> float:
    if worth == 0:
        return 0.0
    if len(market.win_curves):
        bid = best_forecast_bid(market.win_curves, row, worth, auction.floor)
    else:
        bid = best_learned_bid(win_rates, worth, auction.value, auction.floor)
    return bid + market.margin_nanos / NANOS_PER_CPM if bid > 0 else 0.0


@kernel
def _cost(won: bool, first_price: bool, bid: int, price: int) -> int:
    return won * (bid if first_price else price)


@kernel
def costs_nanos(market: Market, outcome: Outcome, rows: Integers) -> Integers:
    """What the bidder paid in each of these auctions."""
    costs = np.empty(len(rows), np.int64)
    first_price, price, (bid, won, _) = market.auctions.first_price, market.price_nanos, outcome
    for place, row in enumerate(rows):
        costs[place] = _cost(won[row], first_price[row], bid[row], price[row])
    return costs


@kernel
def _progress(budget: int, left: int, auctions_seen: int, auctions_left: float) -> Progress:
    return Progress(budget / NANOS_PER_UNIT, max(left, 0) / NANOS_PER_UNIT, auctions_seen, auctions_left)


@kernel
def progress_at(market: Market, accounts: Account, row: int) -> Progress:
    account = accounts[0]
    left = account.limit - account.spent
    return _progress(account.budget, left, row - account.opened, market.auctions_left[row])


@kernel
def auctions_between(market: Market, start: int, stop: int) -> Auctions:
    """Copies, not views: a view would let Python code reach the rest of the log through its `base`."""
    value, pctr, floor, first_price, time = market.auctions
    return Auctions(
        value[start:stop].copy(),
        pctr[start:stop].copy(),
        floor[start:stop].copy(),
        first_price[start:stop].copy(),
        time[start:stop].copy(),
    )


@kernel
def feedback_on(market: Market, outcome: Outcome, start: int, stop: int) -> Feedback:
    known_at = market.click_known_at
    arrived = market.clicked[np.searchsorted(known_at, start + 1) : np.searchsorted(known_at, stop + 1)]
    bid = outcome.bid_nanos[start:stop] / NANOS_PER_CPM
    return Feedback(
        start,
        auctions_between(market, start, stop),
        bid,
        outcome.wanted_cpm[start:stop].copy() if len(outcome.wanted_cpm) else bid,
        outcome.won[start:stop].copy(),
        costs_nanos(market, outcome, np.arange(start, stop)) / NANOS_PER_CPM,
        arrived[outcome.won[arrived]],
    )


@functools.lru_cache
def _compiled_loop(rule: BidRule) -> Callable[..., None]:
    """The arguments' types never change, and working them out on every call takes longer than a short tick."""
    floats, flags, integers = np.empty(0), np.empty(0, np.bool_), np.empty(0, np.int64)
    market, ticks = Market.of(pctr=floats, price_nanos=integers), np.empty((0, 3), np.int64)
    bidder = rule_pointer(rule), floats, controller_pointer(None), False, False
    state = np.zeros(1, ACCOUNT), WinRates.blank(needed=False), Outcome(integers, flags, floats)
    return hold_ticks.compile(tuple(map(numba.typeof, (market, ticks, *bidder, *state))))  # type: ignore[attr-defined,no-any-return]
