"""The compiled heart of the replay: hold each auction, charge the winner, and tell it what it may know."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np

from bidwright.arrays import Flags, Floats, Integers
from bidwright.bidding.bidder import Auction, Auctions, BidRule, Controller, Feedback, Progress
from bidwright.bidding.fixed import fixed_bid
from bidwright.bidding.linear import linear_bid
from bidwright.bidding.pointers import controller_pointer, rule_pointer
from bidwright.bidding.shading.win_curves import WinCurves, best_forecast_bid
from bidwright.bidding.shading.win_rates import WinRates, best_learned_bid, learn_win_rates
from bidwright.compiled import inlined, kernel
from bidwright.market.market import Market
from bidwright.money import MAX_CPM, NANOS_PER_CPM, NANOS_PER_UNIT

ACCOUNT = np.dtype(
    [
        ("budget", "i8"),  # of the current period; all money is in nanos
        ("beyond", "i8"),  # if that period is a slot or a step of a plan, what its flight or day has besides
        ("aim", "i8"),  # what `spent`, with the likely cost of open bids, may reach in this period
        ("limit", "i8"),  # what `spent` may reach even if every open bid wins
        ("spent", "i8"),  # in the whole flight, on auctions whose result has come in
        ("reserved", "i8"),  # the bids of the other auctions, any of which may have won
        ("offered", "f8"),  # the sum of the bids that led to `spent`, if notices come late
        ("value", "f8"),  # bought
        ("settled", "i8"),  # how many auctions' results have come in
        ("opened", "i8"),  # the period's first auction
        ("threshold", "f8"),  # the pCTR below which not to bid
    ]
)
Account = Any
"""An array of one record of type `ACCOUNT`."""

LINEAR, _FIXED = 1, 2
_SIMPLE_RULES: dict[BidRule, int] = {linear_bid: LINEAR, fixed_bid: _FIXED}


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
    *,
    learns: bool = True,
) -> None:
    """Fill in the outcome of these ticks. The controller must be compiled. Unless `learns`, neither it nor
    the win rates hear of any result.

    A bid is cut to the money that is neither spent nor reserved, and no winner pays more than its bid, so
    nothing can overspend. Against a slot's budget, as in the live bidder, an open bid counts only at what it
    is likely to cost: in full, open bids would choke the end of every slot.
    """
    bidder = rule_pointer(rule), _SIMPLE_RULES.get(rule, 0), params, controller_pointer(controller)
    reports = learns and (controller is not None or len(win_rates.counts) > 0)
    _compiled_loop(rule)(market, ticks, *bidder, reports, shades, account, win_rates, outcome)


@kernel
def hold_ticks(
    market: Market,
    ticks: Integers,
    rules: Sequence[BidRule],
    simple_rule: int,
    params: Floats,
    controllers: Sequence[Controller],
    reports: bool,
    shades: bool,
    accounts: Account,
    win_rates: WinRates,
    outcome: Outcome,
) -> None:
    """`hold_auctions` for compiled callers, with the rule and the controller from `bidding.pointers`."""
    rule, controller, account = rules[0], controllers[0], accounts[0]
    plain = (
        not len(outcome.wanted_cpm) and market.max_nanos_per_value == np.inf and market.notice_delay_s == 0
    )
    for tick in range(len(ticks)):
        opened, start, stop = ticks[tick, 0], ticks[tick, 1], ticks[tick, 2]
        if start == opened:
            account.opened, account.limit = opened, account.spent + account.budget + account.beyond
            committed = account.spent + _likely_cost(account.reserved, account.spent, account.offered)
            account.aim = min(committed + account.budget, account.limit)
        reported = account.settled
        # Constant arguments have the compiler make a copy of the loop without what they rule out. The
        # simplest rules gain most: their copies make no call, and never load the fields that they ignore.
        if not plain:
            _hold(market, start, stop, rule, params, shades, account, win_rates, outcome, False)
        elif simple_rule == LINEAR:
            _hold(market, start, stop, linear_bid, params, shades, account, win_rates, outcome, True)
        elif simple_rule == _FIXED:
            _hold(market, start, stop, fixed_bid, params, shades, account, win_rates, outcome, True)
        else:
            _hold(market, start, stop, rule, params, shades, account, win_rates, outcome, True)
        if reports and account.settled > reported:
            feedback = feedback_on(market, outcome, reported, account.settled)
            if len(win_rates.counts):
                learn_win_rates(win_rates, feedback)
            controller(feedback, progress_at(market, accounts, stop - 1), params)


@inlined
def _hold(
    market: Market,
    start: int,
    stop: int,
    rule: BidRule,
    params: Floats,
    shades: bool,
    account: Any,
    win_rates: WinRates,
    outcome: Outcome,
    plain: bool,
) -> None:
    """`plain` promises no shading, maximum bid, cost cap or late notice."""
    value, pctr, floor, first_price, time = market.auctions
    price, auctions_left, (bids, wins, wanted_cpm) = market.price_nanos, market.auctions_left, outcome
    budget, limit, threshold, opened = account.budget, account.limit, account.threshold, account.opened
    spent, reserved, bought, settled = account.spent, account.reserved, account.value, account.settled
    cap, aim, offered = market.max_nanos_per_value, account.aim, account.offered
    for number in range(start, stop):
        row = np.uint64(number)  # Unsigned, which spares each read a check for a negative index.
        auction = Auction(value[row], pctr[row], floor[row], first_price[row], time[row])
        left = aim - spent if plain else _left(aim, limit, spent, reserved, offered)
        cpm = rule(auction, _progress(budget, left, number - opened, auctions_left[row]), params)
        cpm = cpm if (cpm > 0) & (auction.pctr >= threshold) else 0.0
        if plain:
            bid = min(bid_nanos(cpm), left)
        else:
            offer = cpm
            if shades and auction.first_price:
                offer = shaded(market.win_curves, number, win_rates, number, auction, cpm)
                offer += market.margin_nanos / NANOS_PER_CPM * (offer > 0)
            room = min(left, limit - spent - reserved, under_cap(cap, spent, bought + auction.value))
            bid, wanted = within_limits(cpm, offer, market.max_bid_nanos, room)
            if len(wanted_cpm):
                wanted_cpm[row] = wanted
        # 1 or 0, as the sign bit of the shortfall. The compiler would turn a comparison into a branch, and no
        # processor can predict who wins an auction.
        won = (max(price[row] + market.margin_nanos, 1) - 1 - bid) >> 63 & 1
        bids[row], wins[row] = bid, won
        if plain:
            spent += _cost(won, auction.first_price, bid, price[row])
            bought += won * auction.value
            continue
        reserved += bid
        is_last = number + 1 == len(time)
        while settled <= number and (is_last or time[settled] + market.notice_delay_s <= time[number + 1]):
            reserved -= bids[settled]
            offered += bids[settled]
            spent += _cost(wins[settled], first_price[settled], bids[settled], price[settled])
            bought += wins[settled] * value[settled]
            settled += 1
    account.spent, account.reserved, account.offered, account.value = spent, reserved, offered, bought
    account.settled = stop if plain else settled


@kernel
def _left(aim: int, limit: int, spent: int, reserved: int, offered: float) -> int:
    """What a rule is told. Open bids choke the end of a whole budget, so there it does well to run ahead."""
    return aim - spent - (_likely_cost(reserved, spent, offered) if aim < limit else 0)


@kernel
def _likely_cost(reserved: int, spent: int, offered: float) -> int:
    """Until a first result comes, every bid is expected to be paid in full."""
    return int(reserved * (spent / offered)) if offered else reserved


@kernel
def within_limits(asked: float, offer: float, max_bid: int, room: int) -> tuple[int, float]:
    """The bid in nanos and `Feedback.wanted`, from the rule's CPM before and after shading."""
    most = min(bid_nanos(offer), max_bid)
    bid = max(min(most, room), 0)
    return bid, asked if bid == most else bid / NANOS_PER_CPM


@kernel
def under_cap(nanos_per_value: float, spent: int, value: float) -> int:
    """The highest bid at which a win, bringing the value bought up to this, would keep to the cost cap."""
    return bid_nanos(
        (nanos_per_value * value - spent) / NANOS_PER_CPM if nanos_per_value < np.inf else MAX_CPM
    )


@kernel
def bid_nanos(cpm: float) -> int:
    return int(min(cpm, MAX_CPM) * NANOS_PER_CPM + 0.5)


@kernel
def shaded(
    curves: WinCurves, row: int, win_rates: WinRates, number: int, auction: Auction, worth: float
) -> float:
    """The first-price bid on the auction with this `number`: by its `row` of the curves, if there are any."""
    if worth == 0:
        return 0.0
    if len(curves):
        return best_forecast_bid(curves, row, worth, auction.floor)
    return best_learned_bid(win_rates, worth, auction.value, auction.floor, number)


@kernel
def _cost(won: int, first_price: bool, bid: int, price: int) -> int:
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
    left = _left(account.aim, account.limit, account.spent, account.reserved, account.offered)
    return _progress(account.budget, left, row - account.opened, market.auctions_left[row])


@kernel
def feedback_on(market: Market, outcome: Outcome, start: int, stop: int) -> Feedback:
    """Copies, not views: a view would let Python code reach the rest of the log through its `base`."""
    numbers, flags = np.empty((7, stop - start)), np.empty((2, stop - start), np.bool_)
    value, pctr, floor, first_price, time = market.auctions
    price, (bids, wins, wanted) = market.price_nanos, outcome
    for place in range(stop - start):
        i, row = np.uint64(place), np.uint64(start + place)
        numbers[0, i], numbers[1, i], numbers[2, i], numbers[3, i] = (
            value[row],
            pctr[row],
            floor[row],
            time[row],
        )
        numbers[4, i] = bids[row] / NANOS_PER_CPM
        numbers[5, i] = wanted[row] if len(wanted) else numbers[4, i]
        numbers[6, i] = _cost(wins[row], first_price[row], bids[row], price[row]) / NANOS_PER_CPM
        flags[0, i], flags[1, i] = first_price[row], wins[row]
    auctions = Auctions(numbers[0], numbers[1], numbers[2], flags[0], numbers[3])
    clicked = _clicks_arrived(market.clicked, market.click_known_at, wins, start, stop)
    return Feedback(start, auctions, numbers[4], numbers[5], flags[1], numbers[6], clicked)


@kernel
def _clicks_arrived(clicked: Integers, known_at: Integers, won: Flags, start: int, stop: int) -> Integers:
    first = last = np.searchsorted(known_at, start + 1)
    while last < len(known_at) and known_at[last] <= stop:
        last += 1
    bought, count = np.empty(last - first, np.int64), 0
    for place in range(first, last):
        bought[count] = clicked[place]
        count += won[clicked[place]]
    return bought[:count]


@functools.lru_cache
def _compiled_loop(rule: BidRule) -> Callable[..., None]:
    """The arguments' types never change, and working them out on each call takes longer than a tick."""
    floats, flags, integers = np.empty(0), np.empty(0, np.bool_), np.empty(0, np.int64)
    market, ticks = Market.of(pctr=floats, price_nanos=integers), np.empty((0, 3), np.int64)
    bidder = rule_pointer(rule), 0, floats, controller_pointer(None), False, False
    state = np.zeros(1, ACCOUNT), WinRates.blank(needed=False), Outcome(integers, flags, floats)
    return hold_ticks.compile(tuple(map(numba.typeof, (market, ticks, *bidder, *state))))  # type: ignore[attr-defined,no-any-return]
