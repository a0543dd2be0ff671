"""A campaign's running state, in the form that compiled code reads."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.typed import List

from bidwright.arrays import Floats, Integers
from bidwright.bidding.bidder import BidRule, Progress
from bidwright.budget.traffic import count_auction
from bidwright.compiled import kernel
from bidwright.money import NANOS_PER_UNIT

PACE = np.dtype(
    [
        ("budget", "i8"),  # of the current stretch; all money is in nanos
        ("limit", "i8"),  # what the flight's spend may reach in it
        ("threshold", "f8"),  # the pCTR below which not to bid
        ("opened", "i8"),  # its first auction
        ("seen", "i8"),  # how many auctions the campaign has taken part in
        ("reported", "i8"),  # how many of them the strategy has been told the result of
        ("auctions_left", "f8"),  # as forecast at the last one
        ("tick_stop", "i8"),
        ("tick_ends", "f8"),
        ("hour_ends", "f8"),
        ("stretch_ends", "f8"),
        ("max_bid", "i8"),
        ("cap", "f8"),  # the cost cap, in nanos per unit of value
        (
            "is_final",
            "?",
        ),  # whether `limit` is the budget, against which the ledger counts open bids in full
        ("shades", "?"),
        ("prepared", "?"),  # whether a NumPy rule has priced the candidates already
    ],
    align=True,
)

AUCTION = np.dtype(
    [
        *(
            (name, "f8") for name in ("value", "pctr", "floor", "time", "bid", "wanted", "paid")
        ),  # as `Feedback`
        ("wait", "f4"),  # how many seconds after `time` a bid with no notice counts as lost
        ("first_price", "?"),
        ("sent", "?"),  # not if it was under the floor, or another campaign bid more
        ("won", "?"),
    ],
    align=True,
)


class Desk(NamedTuple):
    rule: Sequence[BidRule]
    params: Floats
    pace: Any
    """One record of `PACE`."""
    this_hour: Any
    """The traffic forecast's."""
    auctions: Any
    """A ring of `AUCTION`, whose length is a power of 2. It holds those from `reported` up to `seen`."""


class Funds(NamedTuple):
    """The ledger's arrays, with an item for each campaign."""

    available: Integers
    reserved: Integers
    spent_today: Integers
    spent: Integers
    value: Floats
    cost_share: Floats
    traffic_share: float


@kernel
def money_left(desk: Desk, funds: Funds, slot: int) -> int:
    """In the stretch. Open bids count at what they are expected to cost."""
    return int(desk.pace[0].limit - funds.spent[slot] - int(funds.reserved[slot] * funds.cost_share[slot]))


@kernel
def progress_of(desk: Desk, funds: Funds, slot: int, number: int, auctions_left: float) -> Progress:
    """A worker paces its share of the money over its share of the traffic.

    Bidding slows once less is left than open bids reserve. Pacing as if that much more were left reaches this
    point sooner, with time still to spend the rest.
    """
    pace, share, nanos = desk.pace[0], funds.traffic_share, max(money_left(desk, funds, slot), 0)
    nanos += pace.is_final * min(int(funds.reserved[slot] * (1 - funds.cost_share[slot]) / share), nanos)
    budget, left = pace.budget / NANOS_PER_UNIT, min(nanos, pace.budget) / NANOS_PER_UNIT
    return Progress(budget * share, left * share, number - pace.opened, auctions_left)


@kernel
def forecast_without_counting(desk: Desk, now: float) -> float:
    left = count_auction(desk.this_hour, now)
    desk.this_hour[0].seen -= 1
    return left


@kernel
def next_progress(desks: Sequence[Desk], funds: Funds, slot: int, now: float) -> Progress:
    """What the campaign's rule would be given for an auction now."""
    desk = desks[slot]
    return progress_of(desk, funds, slot, desk.pace[0].seen, forecast_without_counting(desk, now))


class Desks:
    """Every campaign's. Numba's own list methods would be compiled anew in each process.

    Python gives kernels the list and a slot: working out the type of one desk takes longer than a tick.
    """

    def __init__(self, first: Desk, count: int) -> None:
        self.all: Sequence[Desk] = _repeated(first, count)

    def __setitem__(self, slot: int, desk: Desk) -> None:
        _put(self.all, slot, desk)


@kernel
def _repeated(desk: Desk, count: int) -> Any:
    desks = List()
    for _ in range(count):
        desks.append(desk)
    return desks


@kernel
def _put(desks: Any, slot: int, desk: Desk) -> None:
    desks[slot] = desk
