"""The compiled turn of a team of advertisers: each hears its own results, then prices the next block."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from bidwright.arena.day import Day, pctrs
from bidwright.arena.rules import Rules
from bidwright.arena.settlement import Book, Standings, cost_nanos, expected_clicks
from bidwright.arrays import Floats, Integers
from bidwright.bidding.bidder import Auction, Auctions, BidRule, Controller, Feedback, Progress
from bidwright.bidding.pointers import controller_pointer, rule_pointer
from bidwright.bidding.shading.win_rates import WinRates, best_learned_bid, learn_win_rates
from bidwright.compiled import kernel
from bidwright.market.exchange import bid_nanos
from bidwright.money import NANOS_PER_CPM, NANOS_PER_UNIT


class Hall(NamedTuple):
    """What all teams share. During a turn, a team writes only its own members' rows."""

    day: Day
    rules: Rules
    book: Book
    standings: Standings
    bid_sums: Floats
    """For each advertiser and window of the day, the CPMs that it bid and had the money for."""
    value_sums: Floats
    """The same for the values that it was shown."""


class Roster(NamedTuple):
    """Advertisers that share a bid rule and a controller, and what each keeps to itself."""

    members: Integers
    params: Floats
    edges: Integers
    """Member m has `params[edges[m] : edges[m + 1]]`."""
    auctions_left: Floats
    """What members are told at each auction."""
    wanted: Floats
    """Laid out like `Book.bid_nanos`: the members' bids before shading. Empty if they do not shade."""
    shaded_nanos: Integers
    """The same bids after shading, before they are cut to the money left."""
    win_rates: WinRates
    """Member m's start at row m. Rows are by floor and there is one floor, so no two members meet."""


@kernel
def _take_turn(
    hall: Hall, roster: Roster, rules: Any, controllers: Any, hears: bool, start: int, stop: int
) -> None:
    rule, controller = rules[0], controllers[0]
    for member in range(len(roster.members)):
        params = roster.params[roster.edges[member] : roster.edges[member + 1]]
        if hears and hall.book.accounts[roster.members[member]].heard < start:
            feedback = hear(hall, roster, member, start)
            controller(feedback, progress_at(hall, roster, member, start - 1), params)
        if start < stop:
            _place_bids(hall, roster, member, rule, params, start, stop)


@kernel
def _place_bids(
    hall: Hall, roster: Roster, member: int, rule: BidRule, params: Floats, start: int, stop: int
) -> None:
    """The whole block is priced from the running state at its start, since none of it is settled yet."""
    advertiser = roster.members[member]
    account, progress = hall.book.accounts[advertiser], progress_at(hall, roster, member, start)
    value, time = pctrs(hall.day, advertiser, start, stop), hall.day.time[start:stop]
    reserve, first_price = hall.rules.reserve_nanos / NANOS_PER_CPM, hall.rules.first_price
    left, threshold, columns = account.left, account.threshold, slice(start - account.heard, None)

    cpms = np.empty(len(value))
    for i in range(len(value)):
        cpm = rule(Auction(value[i], value[i], reserve, first_price, time[i]), progress, params)
        cpms[i] = cpm if cpm > 0 and value[i] >= threshold else 0.0
    if len(roster.wanted):
        wanted, shaded = roster.wanted[member, columns], roster.shaded_nanos[member, columns]
        win_rates = _own_win_rates(roster, member)
        for i in range(len(value)):
            wanted[i] = cpms[i]
            cpms[i] = (
                best_learned_bid(win_rates, cpms[i], value[i], reserve, start + i) if cpms[i] > 0 else 0.0
            )
            shaded[i] = bid_nanos(cpms[i])

    bids, bid_sum, value_sum = hall.book.bid_nanos[advertiser, columns], 0.0, 0.0
    for i in range(len(value)):
        bid = bid_nanos(cpms[i])
        bids[i] = min(bid, left)
        bid_sum += bid * (bid <= left)
        value_sum += value[i]
    window = start * hall.bid_sums.shape[1] // len(hall.day.time)
    hall.bid_sums[advertiser, window] += bid_sum / NANOS_PER_CPM
    hall.value_sums[advertiser, window] += value_sum


@kernel
def hear(hall: Hall, roster: Roster, member: int, stop: int) -> Feedback:
    """The member's own results, from where it last heard up to `stop`. Nothing in them is a rival's."""
    day, rules, book, standings, _, _ = hall
    advertiser, bidder = roster.members[member], standings.bidder
    start = book.accounts[advertiser].heard
    book.accounts[advertiser].heard = stop
    count, places = stop - start, bidder.shape[1]
    won, paid, clicked, clicks = np.zeros(count, np.bool_), np.zeros(count), np.empty(count, np.int64), 0
    holders = bidder[start:stop].ravel()
    for cell in range(len(holders)):
        if holders[cell] == advertiser:
            row, slot = divmod(cell, places)
            if slot < places - 1:
                won[row], paid[row] = True, cost_nanos(rules, standings, start + row, slot) / NANOS_PER_CPM
                clicked[clicks] = start + row
                clicks += day.luck[start + row, slot] < expected_clicks(
                    day, rules, advertiser, start + row, slot
                )
    bid = book.bid_nanos[advertiser, :count] / NANOS_PER_CPM
    wanted = bid
    if len(roster.wanted):
        was_cut = roster.shaded_nanos[member, :count] > book.bid_nanos[advertiser, :count]
        wanted = np.where(was_cut, bid, roster.wanted[member, :count])
    auctions = auctions_for(hall, advertiser, start, stop)
    feedback = Feedback(start, auctions, bid, wanted, won, paid, clicked[:clicks].copy())
    if len(roster.wanted):
        learn_win_rates(_own_win_rates(roster, member), feedback)
    return feedback


@kernel
def auctions_for(hall: Hall, advertiser: int, start: int, stop: int) -> Auctions:
    value = pctrs(hall.day, advertiser, start, stop)
    return Auctions(
        value,
        value.copy(),
        np.full(stop - start, hall.rules.reserve_nanos / NANOS_PER_CPM),
        np.full(stop - start, hall.rules.first_price),
        hall.day.time[start:stop].copy(),
    )


@kernel
def progress_at(hall: Hall, roster: Roster, member: int, auction: int) -> Progress:
    account = hall.book.accounts[roster.members[member]]
    return Progress(
        account.budget / NANOS_PER_UNIT,
        account.left / NANOS_PER_UNIT,
        auction - account.opened,
        roster.auctions_left[auction],
    )


@kernel
def _own_win_rates(roster: Roster, member: int) -> WinRates:
    return WinRates(roster.win_rates.tallies[member:], roster.win_rates.counts[member:])


def compiled_turn(
    hall: Hall, roster: Roster, rule: BidRule, controller: Controller | None
) -> Callable[..., None]:
    """`_take_turn` for this team, as a function of `hears`, `start` and `stop`."""
    team = hall, roster, rule_pointer(rule), controller_pointer(controller)
    signature = tuple(map(numba.typeof, (*team, False, 0, 0)))
    return functools.partial(_take_turn.compile(signature), *team)  # type: ignore[attr-defined]
