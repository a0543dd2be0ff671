"""What a bidder sees and what it must answer: the contract between strategies and any market.

The types are the guarantee. They have no field for a later auction, for the price of a lost one, or for
the click of an impression that was not bought, so no strategy can use those.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numba.extending import is_jitted

from bidwright.arrays import Flags, Floats, Integers
from bidwright.budget.slots import SlotPlan
from bidwright.errors import InputError


class Auction(NamedTuple):
    """What is known of an auction before bidding."""

    value: float
    """What the impression is expected to bring: pCTR times the worth of a click."""
    pctr: float
    floor: float
    """CPM."""
    first_price: bool
    time: float
    """Seconds since 1970 in UTC; 0 if the log has no times."""


class Auctions(NamedTuple):
    """A batch of auctions: the fields of `Auction`, as arrays."""

    value: Floats
    pctr: Floats
    floor: Floats
    first_price: Flags
    time: Floats


class Progress(NamedTuple):
    """The running state of the current budget period: the flight, a day or slot of it, or an episode."""

    budget: float
    """Currency, as is `budget_left`."""
    budget_left: float
    auctions_seen: int
    auctions_left: float
    """Counting the one at hand, so at least 1. A forecast, unless there are episodes or no times."""


class Feedback(NamedTuple):
    """What a bidder learned during one tick, in which the results of these auctions came in.

    They are the tick's own auctions, unless notices come late. All arrays but `clicked` line up with them.
    """

    first: int
    """The number of the first of them, counting from 0 over the whole flight."""
    auctions: Auctions
    bid: Floats
    """CPM, as placed: shaded, cut to the budget left and the buyer's limits, and 0 for no bid."""
    wanted: Floats
    """What the rule asked for, before shading and the maximum bid; or `bid`, where money ran short."""
    won: Flags
    paid: Floats
    """CPM; 0 for a lost auction."""
    clicked: Integers
    """The numbers of the bought auctions, in this tick or earlier, whose click has just become known."""


BidRule = Callable[[Auction, Progress, Floats], float]
"""A Numba function from an auction, the running state and the parameters to a CPM; 0 or less is no bid."""

BatchRule = Callable[[Auctions, Progress], Floats]
"""A NumPy function from a tick's auctions, and the running state before the first, to their CPMs."""

Controller = Callable[[Feedback, Progress, Floats], None]
"""Changes the parameters in place after a tick, given the running state at its last auction.

A Numba function keeps the whole replay compiled; any other callable works too.
"""


class Tick(NamedTuple):
    """A tick ends after so many auctions or seconds, whichever comes first, and with its budget period."""

    auctions: int = 1000
    seconds: float = 60.0
    warm_up: bool = False
    """Start with very short ticks, each adding an eighth to the auctions seen, so as to learn quickly."""


DEFAULT_TICK = Tick()


@dataclass(frozen=True)
class Bidder:
    """A strategy that is ready to run once: its `params` change as it bids."""

    rule: BidRule
    params: Floats
    controller: Controller | None = None
    tick: Tick = DEFAULT_TICK
    settings: Mapping[str, float] = field(default_factory=dict)
    """What was chosen or tuned, for the report."""
    shades: bool = False
    """Whether the rule gives what a win is worth, to be lowered in first-price auctions."""
    slots: SlotPlan | None = None
    """Gives the rule a budget for each slot of time, in place of the whole."""

    def __post_init__(self) -> None:
        params = self.params
        if not (
            is_jitted(self.rule) and params.dtype == np.float64 and params.ndim == 1 and params.flags.carray
        ):
            raise InputError(
                "A Bidder takes a Numba function as its rule, and a flat float64 array of parameters."
            )


@dataclass(frozen=True)
class BatchBidder:
    """A bidder in plain NumPy, which prices a whole tick in one call and keeps its own state."""

    bid: BatchRule
    observe: Callable[[Feedback, Progress], None]
    tick: Tick = DEFAULT_TICK
    settings: Mapping[str, float] = field(default_factory=dict)
    shades: bool = False
    slots: SlotPlan | None = None


def is_compiled(bidder: Bidder | BatchBidder) -> bool:
    """Whether it can run from tick to tick without Python."""
    return isinstance(bidder, Bidder) and (bidder.controller is None or is_jitted(bidder.controller))


def tell(bidder: Bidder | BatchBidder, feedback: Feedback, progress: Progress) -> None:
    """End a tick from Python."""
    if isinstance(bidder, BatchBidder):
        bidder.observe(feedback, progress)
    elif bidder.controller is not None:
        bidder.controller(feedback, progress, bidder.params)
