"""Ranks the bids of a block of auctions, and charges the winners."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.arena.day import Day
from bidwright.arena.rules import WHOLE, Rules
from bidwright.arrays import Integers
from bidwright.compiled import kernel

NOBODY = -1

ACCOUNT = np.dtype(
    [
        ("budget", "i8"),  # of the day, or of its current slot of time; all money is in nanos
        ("left", "i8"),  # of that
        ("opened", "i8"),  # the first auction that it covers
        ("threshold", "f8"),  # the pCTR below which not to bid
        ("heard", "i8"),  # how many auctions' results the advertiser has been told
    ]
)
Accounts = Any
"""A record of type `ACCOUNT` for each advertiser."""


class Book(NamedTuple):
    """The bids that advertisers have placed, and their accounts."""

    accounts: Accounts
    bid_nanos: Integers
    """A row for each advertiser, from the first auction whose result it has not heard."""


class Standings(NamedTuple):
    """A row for each auction: the slots from the top, and then the best bid that got none."""

    bidder: NDArray[np.int32]
    """`NOBODY` where too few bids reached the reserve."""
    bid_nanos: Integers
    """0 for nobody's."""

    @classmethod
    def blank(cls, auctions: int, slots: int) -> Standings:
        shape = (auctions, slots + 1)
        return cls(np.full(shape, NOBODY, np.int32), np.zeros(shape, np.int64))


@kernel
def settle(day: Day, rules: Rules, book: Book, standings: Standings, start: int, stop: int) -> None:
    """Each bid is cut to the money left, and nobody pays more than its bid, so nobody overspends."""
    bidder, ranked = standings
    tickets, last = day.tickets, len(rules.discounts)
    left, bids = book.accounts["left"].copy(), book.bid_nanos.ravel()
    rows = np.arange(len(left)) * book.bid_nanos.shape[1] - book.accounts["heard"]
    for auction in range(start, stop):
        needed = max(rules.reserve_nanos, 1)
        for advertiser in range(len(left)):
            cell = np.uint64(rows[advertiser] + auction)  # Unsigned, to spare a check for a negative index.
            bid = bids[cell]
            if bid > left[advertiser]:
                bid = bids[cell] = left[advertiser]
            if bid < needed:
                continue
            place = last + 1
            while place > 0 and (
                bid > ranked[auction, place - 1]
                or (
                    bid == ranked[auction, place - 1]
                    and tickets[auction + advertiser] > tickets[auction + bidder[auction, place - 1]]
                )
            ):
                place -= 1
                if place < last:
                    bidder[auction, place + 1] = bidder[auction, place]
                    ranked[auction, place + 1] = ranked[auction, place]
            if place <= last:
                bidder[auction, place], ranked[auction, place] = advertiser, bid
                needed = max(needed, ranked[auction, last])
        for slot in range(last):
            if bidder[auction, slot] != NOBODY:
                left[bidder[auction, slot]] -= cost_nanos(rules, standings, auction, slot)
    book.accounts["left"][:] = left


@kernel
def cost_nanos(rules: Rules, standings: Standings, auction: int, slot: int) -> int:
    """The winner's own bid, or else the next one or the reserve, times the discount and rounded down."""
    price = max(standings.bid_nanos[auction, slot + (not rules.first_price)], rules.reserve_nanos)
    return int(price * rules.discounts[slot] // WHOLE)


@kernel
def expected_clicks(day: Day, rules: Rules, advertiser: int, auction: int, slot: int) -> float:
    pctr = day.common[auction] * day.own[day.offsets[advertiser] + auction]
    return float(pctr * rules.discounts[slot] / WHOLE)
