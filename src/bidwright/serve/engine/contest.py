"""The compiled heart of the live bidder: each campaign's rule prices its candidates, and the highest is sent.

It does for a batch of requests what `market.exchange` does for a log, with the same rules and limits.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bidwright.arrays import Integers
from bidwright.bidding.bidder import Auction
from bidwright.bidding.shading.win_curves import WinCurves
from bidwright.bidding.shading.win_rates import WinRates
from bidwright.budget.traffic import count_auction
from bidwright.compiled import inlined, kernel
from bidwright.market.exchange import bid_nanos, shaded, under_cap, within_limits
from bidwright.money import NANOS_PER_CPM
from bidwright.serve.engine.desk import Desk, Funds, forecast_without_counting, money_left, progress_of

OFFER = np.dtype(
    [
        ("impression", "i8"),  # its number in the batch; an impression has an offer for each deal
        ("floor", "f8"),
        ("wait", "f8"),
        ("first_price", "?"),
        ("fixed_price", "?"),
        ("counts", "?"),  # not a test or an explanation, which leave no trace
        ("late", "?"),
    ],
    align=True,
)
CANDIDATE = np.dtype(
    [
        ("offer", "i8"),
        ("ad", "i8"),
        ("slot", "i8"),
        ("pctr", "f8"),
        ("value", "f8"),
        ("asked", "f8"),  # the rule's CPM
        ("bid", "i8"),
        ("number", "i8"),  # among its campaign's auctions
        ("curve", "i8"),  # its row of the win curves, or -1
        ("verdict", "i8"),
    ],
    align=True,
)

VERDICTS = ("bid", "under_floor", "outbid", "pacing", "no_budget", "no_lease", "busy", "late")
"""Of a request's candidates, the one whose verdict comes first here gives its reason."""
BID, _UNDER_FLOOR, _OUTBID, _PACING, _NO_BUDGET, _NO_LEASE, _BUSY, _LATE = range(len(VERDICTS))
_GOLDEN_RATIO = 0.6180339887


@kernel
def in_need(desks: Sequence[Desk], candidates: Any, now: float, room: int) -> Integers:
    """The campaigns whose tick, hour or stretch has ended, or whose ring lacks `room` for this batch."""
    needy = np.zeros(len(desks), np.bool_)
    for candidate in candidates:
        desk = desks[candidate.slot]
        pace = desk.pace[0]
        needy[candidate.slot] = (
            pace.seen >= pace.tick_stop
            or now >= min(pace.tick_ends, pace.hour_ends, pace.stretch_ends)
            or pace.seen - pace.reported + room > len(desk.auctions)
        )
    return np.flatnonzero(needy)


@kernel
def choose(desks: Sequence[Desk], funds: Funds, offers: Any, candidates: Any, now: float) -> Integers:
    """Price every candidate, and return each impression's highest. Shading comes later, for those alone."""
    chosen, highest = np.full(offers[-1].impression + 1, -1), np.zeros(offers[-1].impression + 1)
    for place in range(len(candidates)):
        candidate = candidates[place]
        offer = offers[candidate.offer]
        candidate.verdict = _price(desks[candidate.slot], funds, offer, candidate, now)
        # Under one nano, so that it only shares out ties.
        rank = candidate.bid + (candidate.number * (candidate.slot + 1) * _GOLDEN_RATIO) % 1
        if candidate.verdict == _OUTBID and rank > highest[offer.impression]:
            chosen[offer.impression], highest[offer.impression] = place, rank
    return chosen[chosen >= 0]


@kernel
def place(
    desks: Sequence[Desk],
    funds: Funds,
    offers: Any,
    candidates: Any,
    chosen: Integers,
    curves: WinCurves,
    win_rates: WinRates,
    now: float,
) -> None:
    """Settle the bid of each chosen candidate, whose verdict becomes `BID` if it is to be sent."""
    placed = np.zeros(len(desks), np.int64)
    for number in chosen:
        candidate = candidates[number]
        desk, offer = desks[candidate.slot], offers[candidate.offer]
        pace, cpm = desk.pace[0], candidate.asked
        if offer.fixed_price:
            cpm = offer.floor
        elif pace.shades and offer.first_price:
            auction = Auction(candidate.value, candidate.pctr, offer.floor, True, now)
            own = curves if candidate.curve >= 0 else curves[:0]
            cpm = shaded(own, candidate.curve, win_rates, candidate.number, auction, cpm)
        room = _room(desk, funds, candidate) - placed[candidate.slot]
        candidate.bid, wanted = within_limits(candidate.asked, cpm, pace.max_bid, room)
        sent = candidate.bid >= max(bid_nanos(offer.floor), 1)
        candidate.verdict = BID if sent else _UNDER_FLOOR
        if offer.counts:
            placed[candidate.slot] += sent * candidate.bid
            record = desk.auctions[candidate.number % len(desk.auctions)]
            record.bid, record.wanted = candidate.bid / NANOS_PER_CPM, wanted
            record.sent, record.wait = sent, sent * offer.wait


@inlined
def _price(desk: Desk, funds: Funds, offer: Any, candidate: Any, now: float) -> int:
    pace, slot = desk.pace[0], candidate.slot
    if offer.late:
        return _LATE
    if now >= pace.stretch_ends or pace.seen - pace.reported >= len(desk.auctions):
        return _BUSY if funds.available[slot] else _NO_LEASE
    left = count_auction(desk.this_hour, now) if offer.counts else forecast_without_counting(desk, now)
    auction = Auction(candidate.value, candidate.pctr, offer.floor, offer.first_price, now)
    asked = candidate.asked
    if not pace.prepared:
        asked = desk.rule[0](auction, progress_of(desk, funds, slot, pace.seen, left), desk.params)
    candidate.asked = asked = asked if asked > 0 and auction.pctr >= pace.threshold else 0.0
    shaded_away = pace.shades and offer.first_price and asked < offer.floor
    room = _room(desk, funds, candidate)
    candidate.bid, wanted = within_limits(asked, 0.0 if shaded_away else asked, pace.max_bid, room)
    candidate.number = pace.seen
    if offer.counts:
        record = desk.auctions[pace.seen % len(desk.auctions)]
        record.value, record.pctr, record.floor, record.first_price, record.time = auction
        record.bid, record.wanted, record.paid, record.wait = candidate.bid / NANOS_PER_CPM, wanted, 0, 0
        record.sent = record.won = False
        pace.seen, pace.auctions_left = pace.seen + 1, left

    least = max(bid_nanos(offer.floor), 1)
    if candidate.bid >= least:
        return _OUTBID
    if money_left(desk, funds, slot) < least:
        return _NO_BUDGET
    if funds.available[slot] < least:
        return _NO_LEASE
    return _UNDER_FLOOR if asked > 0 and room >= least else _PACING


@inlined
def _room(desk: Desk, funds: Funds, candidate: Any) -> int:
    slot = candidate.slot
    capped = under_cap(desk.pace[0].cap, funds.spent[slot], funds.value[slot] + candidate.value)
    return int(min(money_left(desk, funds, slot), funds.available[slot], capped))
