"""The replay: hold each auction in turn, charge the winner, and report back after every tick."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import is_jitted

from bidwright.bidding.batch import batch_bids, refuse_lookahead
from bidwright.bidding.bidder import (
    Auction,
    Auctions,
    BatchBidder,
    Bidder,
    BidRule,
    Controller,
    Feedback,
    Flags,
    Floats,
    Integers,
    Progress,
    Tick,
)
from bidwright.compiled import kernel
from bidwright.market.market import Market
from bidwright.money import MAX_CPM, NANOS_PER_CPM, NANOS_PER_UNIT, Nanos

_WHOLE_PERIOD = Tick(auctions=2**62, seconds=np.inf)


class Outcome(NamedTuple):
    """What one bidder did in each auction."""

    bid_nanos: Integers
    won: Flags


def replay(market: Market, bidder: Bidder | BatchBidder, budget: Nanos) -> Outcome:
    """Run a bidder through the market, with `budget` afresh in each period.

    A bid is cut to the budget left and no winner pays more than its bid, so nothing can overspend.
    """
    count = len(market.price_nanos)
    outcome = Outcome(np.empty(count, np.int64), np.empty(count, np.bool_))
    if isinstance(bidder, BatchBidder):
        _replay_batches(market, bidder, budget, outcome)
    elif bidder.controller is None or is_jitted(bidder.controller):
        ticks = _ticks(market, bidder.tick if bidder.controller else _WHOLE_PERIOD)
        _hold(market, budget, budget, ticks, bidder.rule, bidder.params, bidder.controller, outcome)
    else:
        _replay_with_python_controller(market, bidder, bidder.controller, budget, outcome)
    return outcome


@kernel
def costs_nanos(market: Market, outcome: Outcome, rows: Integers) -> Integers:
    """What the bidder paid in each of these auctions."""
    costs = np.empty(len(rows), np.int64)
    first_price, price, (bid, won) = market.auctions.first_price, market.price_nanos, outcome
    for place, row in enumerate(rows):
        costs[place] = _cost(won[row], first_price[row], bid[row], price[row])
    return costs


@kernel
def _cost(won: bool, first_price: bool, bid: int, price: int) -> int:
    return won * (bid if first_price else price)


@kernel
def _hold_auctions(
    market: Market,
    budget: int,
    left: int,
    ticks: Integers,
    rule: BidRule,
    params: Floats,
    controller: Controller,
    controlled: bool,
    outcome: Outcome,
) -> int:
    """Hold the auctions of these ticks, and return the money left."""
    value, pctr, floor, first_price, time = market.auctions
    for tick in range(len(ticks)):
        opened, start, stop = ticks[tick]
        if start == opened:
            left = budget
        for row in range(np.uint64(start), np.uint64(stop)):  # unsigned: no check for a negative index
            auction = Auction(value[row], pctr[row], floor[row], first_price[row], time[row])
            cpm = rule(auction, _progress(market, budget, left, opened, row), params)
            bid = min(int(min(cpm, MAX_CPM) * NANOS_PER_CPM + 0.5), left) if cpm > 0 else 0
            won = (bid >= market.price_nanos[row] + market.margin_nanos) & (bid > 0)
            outcome.bid_nanos[row] = bid
            outcome.won[row] = won
            left -= _cost(won, auction.first_price, bid, market.price_nanos[row])
        if controlled:
            feedback = _feedback(market, outcome, start, stop)
            controller(feedback, _progress(market, budget, left, opened, stop - 1), params)
    return left


@kernel
def _progress(market: Market, budget: int, left: int, opened: int, row: int) -> Progress:
    seen = np.int64(row) - opened
    return Progress(budget / NANOS_PER_UNIT, left / NANOS_PER_UNIT, seen, market.auctions_left[row])  # type: ignore[arg-type]


@kernel
def _feedback(market: Market, outcome: Outcome, start: int, stop: int) -> Feedback:
    """Copies, not views: a view would let Python code reach the rest of the log through its `base`."""
    arrived = market.clicked[
        np.searchsorted(market.click_known_at, start, "right") : np.searchsorted(
            market.click_known_at, stop, "right"
        )
    ]
    return Feedback(
        start,
        _auctions(market, start, stop),
        outcome.bid_nanos[start:stop] / NANOS_PER_CPM,
        outcome.won[start:stop].copy(),
        costs_nanos(market, outcome, np.arange(start, stop)) / NANOS_PER_CPM,
        arrived[outcome.won[arrived]],
    )


@kernel
def _auctions(market: Market, start: int, stop: int) -> Auctions:
    value, pctr, floor, first_price, time = market.auctions
    return Auctions(
        value[start:stop].copy(),
        pctr[start:stop].copy(),
        floor[start:stop].copy(),
        first_price[start:stop].copy(),
        time[start:stop].copy(),
    )


def _ticks(market: Market, tick: Tick) -> Integers:
    return _cut_into_ticks(
        market.period_edges, market.auctions.time, int(tick.auctions), float(tick.seconds), tick.warm_up
    )


@kernel
def _cut_into_ticks(
    period_edges: Integers, time: Floats, auctions: int, seconds: float, warm_up: bool
) -> Integers:
    """A row for each tick: its period's first auction, its own first auction, and the one after its last."""
    ticks = []
    for period in range(len(period_edges) - 1):
        start = opened = period_edges[period]
        while start < period_edges[period + 1]:
            length = min(auctions, 2 + start // 8) if warm_up else auctions
            stop = min(start + length, period_edges[period + 1])
            deadline = (np.floor(time[start] / seconds) + 1) * seconds
            if time[stop - 1] >= deadline:
                stop = start + max(np.searchsorted(time[start:stop], deadline), 1)
            ticks.append((opened, start, stop))
            start = stop
    return np.array(ticks)


def _replay_with_python_controller(
    market: Market, bidder: Bidder, controller: Controller, budget: int, outcome: Outcome
) -> None:
    left = budget
    for tick in _ticks(market, bidder.tick):
        opened, start, stop = tick
        left = _hold(market, budget, left, tick[None], bidder.rule, bidder.params, None, outcome)
        progress = _progress(market, budget, left, opened, stop - 1)
        controller(_feedback(market, outcome, start, stop), progress, bidder.params)


def _replay_batches(market: Market, bidder: BatchBidder, budget: int, outcome: Outcome) -> None:
    left, next_check = budget, 0.0
    for number, tick in enumerate(_ticks(market, bidder.tick)):
        opened, start, stop = tick
        progress = _progress(market, budget, budget if start == opened else left, opened, start)
        bids = batch_bids(bidder.bid, _auctions(market, start, stop), progress)
        if stop - start > 1 and number >= next_check:  # ever more rarely, so that checks cost little
            refuse_lookahead(bidder.bid, _auctions(market, start, stop), progress, bids)
            next_check = 1.25 * number
        params = np.concatenate([[start - opened], bids])
        left = _hold(market, budget, left, tick[None], _prepared_bid, params, None, outcome)
        progress = _progress(market, budget, left, opened, stop - 1)
        bidder.observe(_feedback(market, outcome, start, stop), progress)


@kernel
def _prepared_bid(auction: Auction, progress: Progress, params: Floats) -> float:
    """The parameters are the count of auctions seen before the tick, and then the tick's bids."""
    return params[1 + progress.auctions_seen - int(params[0])]  # type: ignore[no-any-return]


@kernel
def _no_control(feedback: Feedback, progress: Progress, params: Floats) -> None:
    pass


def _hold(
    market: Market,
    budget: int,
    left: int,
    ticks: Integers,
    rule: BidRule,
    params: Floats,
    controller: Controller | None,
    outcome: Outcome,
) -> int:
    control = controller or _no_control
    return _loop()(market, budget, left, ticks, rule, params, control, controller is not None, outcome)


@functools.cache
def _loop() -> Callable[..., int]:
    """`_hold_auctions`, taking its rule and controller as function pointers.

    Left to infer their types, Numba would compile the loop again for every strategy in every process.
    """
    numbers, flags, integers = np.empty(0), np.empty(0, np.bool_), np.empty(0, np.int64)
    auction, progress = Auction(0.0, 0.0, 0.0, False, 0.0), Progress(0.0, 0.0, 0, 0.0)
    feedback = Feedback(
        0, Auctions(numbers, numbers, numbers, flags, numbers), numbers, flags, numbers, integers
    )

    def pointer(result: Any, *arguments: object) -> Any:
        return types.FunctionType(result(*map(numba.typeof, arguments)))

    signature = types.int64(
        numba.typeof(Market.of(pctr=numbers, price_nanos=integers)),
        types.int64,
        types.int64,
        types.int64[:, ::1],
        pointer(types.float64, auction, progress, numbers),
        numba.typeof(numbers),
        pointer(types.void, feedback, progress, numbers),
        types.boolean,
        numba.typeof(Outcome(integers, flags)),
    )
    return _hold_auctions.compile(signature)  # type: ignore[attr-defined,no-any-return]
