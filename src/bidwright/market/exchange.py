"""The compiled heart of the replay: hold each auction, charge the winner, and tell it what it may know."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from bidwright.bidding.bidder import (
    Auction,
    Auctions,
    BidRule,
    Controller,
    Feedback,
    Flags,
    Floats,
    Integers,
    Progress,
)
from bidwright.compiled import kernel
from bidwright.market.market import Market
from bidwright.money import MAX_CPM, NANOS_PER_CPM, NANOS_PER_UNIT


class Outcome(NamedTuple):
    """What one bidder did in each auction."""

    bid_nanos: Integers
    won: Flags


def hold_auctions(
    market: Market,
    ticks: Integers,
    rule: BidRule,
    params: Floats,
    controller: Controller | None,
    budget: int,
    left: int,
    outcome: Outcome,
) -> int:
    """Fill in the outcome of these ticks, and return the money left. The controller must be compiled.

    A bid is cut to the money left and no winner pays more than its bid, so nothing can overspend.
    """
    control = controller or _no_control
    return _compiled_loop()(
        market, ticks, rule, params, control, controller is not None, budget, left, outcome
    )


@kernel
def _loop(
    market: Market,
    ticks: Integers,
    rule: BidRule,
    params: Floats,
    controller: Controller,
    controlled: bool,
    budget: int,
    left: int,
    outcome: Outcome,
) -> int:
    value, pctr, floor, first_price, time = market.auctions
    price, auctions_left, (bids, wins) = market.price_nanos, market.auctions_left, outcome
    for tick in range(len(ticks)):
        opened, start, stop = ticks[tick, 0], ticks[tick, 1], ticks[tick, 2]
        if start == opened:
            left = budget
        for number in range(start, stop):
            row = np.uint64(number)  # Unsigned, which spares each read a check for a negative index.
            auction = Auction(value[row], pctr[row], floor[row], first_price[row], time[row])
            cpm = rule(auction, progress_of(budget, left, number - opened, auctions_left[row]), params)
            bid = min(int(min(cpm, MAX_CPM) * NANOS_PER_CPM + 0.5), left) if cpm > 0 else 0
            won = (bid >= price[row] + market.margin_nanos) & (bid > 0)
            bids[row], wins[row] = bid, won
            left -= _cost(won, auction.first_price, bid, price[row])
        if controlled:
            progress = progress_of(budget, left, stop - 1 - opened, auctions_left[stop - 1])
            controller(feedback_on(market, outcome, start, stop), progress, params)
    return left


@kernel
def _cost(won: bool, first_price: bool, bid: int, price: int) -> int:
    return won * (bid if first_price else price)


@kernel
def costs_nanos(market: Market, outcome: Outcome, rows: Integers) -> Integers:
    """What the bidder paid in each of these auctions."""
    costs = np.empty(len(rows), np.int64)
    first_price, price, (bid, won) = market.auctions.first_price, market.price_nanos, outcome
    for place, row in enumerate(rows):
        costs[place] = _cost(won[row], first_price[row], bid[row], price[row])
    return costs


@kernel
def progress_of(budget: int, left: int, auctions_seen: int, auctions_left: float) -> Progress:
    return Progress(budget / NANOS_PER_UNIT, left / NANOS_PER_UNIT, auctions_seen, auctions_left)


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
    return Feedback(
        start,
        auctions_between(market, start, stop),
        outcome.bid_nanos[start:stop] / NANOS_PER_CPM,
        outcome.won[start:stop].copy(),
        costs_nanos(market, outcome, np.arange(start, stop)) / NANOS_PER_CPM,
        arrived[outcome.won[arrived]],
    )


@kernel
def _no_control(feedback: Feedback, progress: Progress, params: Floats) -> None:
    pass


@functools.cache
def _compiled_loop() -> Callable[..., int]:
    """`_loop`, taking its rule and controller as function pointers.

    Left to infer their types, Numba would compile the loop again for every strategy in every process.
    """
    floats, flags, integers = np.empty(0), np.empty(0, np.bool_), np.empty(0, np.int64)
    auction, progress = Auction(0.0, 0.0, 0.0, False, 0.0), Progress(0.0, 0.0, 0, 0.0)
    feedback = Feedback(0, Auctions(floats, floats, floats, flags, floats), floats, flags, floats, integers)

    def pointer(result: Any, *arguments: object) -> Any:
        return types.FunctionType(result(*map(numba.typeof, arguments)))

    signature = types.int64(
        numba.typeof(Market.of(pctr=floats, price_nanos=integers)),
        types.int64[:, ::1],
        pointer(types.float64, auction, progress, floats),
        numba.typeof(floats),
        pointer(types.void, feedback, progress, floats),
        types.boolean,
        types.int64,
        types.int64,
        numba.typeof(Outcome(integers, flags)),
    )
    return _loop.compile(signature)  # type: ignore[attr-defined,no-any-return]
