"""A run of auctions with everything that the exchange knows of them, in the form that kernels read."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from bidwright.arguments import require_choice
from bidwright.arrays import Flags, Floats, Integers
from bidwright.bidding.bidder import Auctions
from bidwright.bidding.shading.win_curves import NO_WIN_CURVES, WinCurves
from bidwright.money import MAX_CPM, NANOS_PER_CPM, NANOS_PER_UNIT, cpm_to_nanos
from bidwright.paged import long_array, runs

AuctionType = Literal["first", "second"]
Ties = Literal["win", "lose"]

NO_KNOWN_PRICE = 2**62
"""The price of an auction that the log lost: above any bid, so that it is never taken to be won."""


class Market(NamedTuple):
    """Auctions in time order, cut into periods that each get a fresh budget. Made by `Market.of`."""

    auctions: Auctions
    """The part that bidders are shown."""
    price_nanos: Integers
    """What a bid must match: the highest rival bid, or the floor if that is higher."""
    margin_nanos: int
    """By how much a bid must exceed the price: 0 if a tie wins, 1 if it loses."""
    period_edges: Integers
    """Period i holds the auctions from `period_edges[i]` up to `period_edges[i + 1]`."""
    auctions_left: Floats
    """What bidders are told, at each auction, of how many its period still holds."""
    clicked: Integers
    """The auctions whose impression was clicked, in the order that the clicks became known."""
    click_known_at: Integers
    """For each of those, how many auctions had been held by then."""
    win_curves: WinCurves
    """A price model's forecasts, for bidders that shade. Without them, they learn win rates as they go."""
    notice_delay_s: float
    """How long a bidder waits for each result. Meanwhile its bid is reserved."""
    max_bid_nanos: int
    max_nanos_per_value: float
    """The cost cap: spend never exceeds this times the value bought."""

    @classmethod
    def of(
        cls,
        *,
        pctr: ArrayLike,
        price_nanos: ArrayLike,
        value: ArrayLike | None = None,
        floor_nanos: ArrayLike | None = None,
        first_price: ArrayLike = False,
        time: ArrayLike | None = None,
        click: ArrayLike = False,
        click_time: ArrayLike | None = None,
        ties: Ties = "win",
        period_edges: ArrayLike | None = None,
        notice_delay_s: float = 0.0,
        max_bid: float | None = None,
        cost_cap: float = np.inf,
    ) -> Market:
        """By default there is one period. Bidders are told exactly how many auctions theirs has left.

        `max_bid` is a CPM, and `cost_cap` is currency per unit of value.
        """
        price = np.asarray(price_nanos, np.int64)
        count = len(price)
        floor = zeros = long_array(count if floor_nanos is None or time is None else 0)
        if floor_nanos is not None:
            price = np.maximum(price, floor_nanos, out=long_array(count, np.int64))
            floor = np.divide(floor_nanos, NANOS_PER_CPM, out=long_array(count))
        auctions = Auctions(
            value=_frozen(pctr if value is None else value, np.float64, count),
            pctr=_frozen(pctr, np.float64, count),
            floor=_frozen(floor, np.float64, count),
            first_price=_frozen(first_price, np.bool_, count),
            time=_frozen(zeros if time is None else time, np.float64, count),
        )
        edges = np.asarray([0, count] if period_edges is None else period_edges, np.int64)
        auctions_left = long_array(count)
        for run in runs(0, count):
            ends = np.repeat(edges[1:], np.diff(edges.clip(run.start, run.stop)))
            auctions_left[run] = ends - np.arange(run.start, run.stop)
        clicked, known_at = _clicks_by_arrival(_frozen(click, np.bool_, count), auctions.time, click_time)
        return cls(
            auctions=auctions,
            price_nanos=_frozen(price, np.int64, count),
            margin_nanos=int(ties == "lose"),
            period_edges=_frozen(edges, np.int64, len(edges)),
            auctions_left=_frozen(auctions_left, np.float64, count),
            clicked=_frozen(clicked, np.int64, len(clicked)),
            click_known_at=_frozen(known_at, np.int64, len(clicked)),
            win_curves=read_only(NO_WIN_CURVES),
            notice_delay_s=float(notice_delay_s),
            max_bid_nanos=NO_KNOWN_PRICE if max_bid is None else int(cpm_to_nanos(min(max_bid, MAX_CPM))),
            max_nanos_per_value=float(cost_cap * NANOS_PER_UNIT),
        )


def check_ties(ties: str | None) -> None:
    require_choice("ties", ties, (None, *get_args(Ties)))


def _clicks_by_arrival(click: Flags, time: Floats, click_time: ArrayLike | None) -> tuple[Integers, Integers]:
    """A click with no time of its own is known as soon as its auction is over."""
    clicked = np.flatnonzero(click)
    known_at = clicked + 1
    if click_time is not None:
        arrival = np.fmax(np.asarray(click_time)[clicked], time[clicked])
        known_at = np.maximum(known_at, np.searchsorted(time, arrival))
    order = np.argsort(known_at, kind="stable")
    return clicked[order], known_at[order]


def _frozen(values: ArrayLike, dtype: DTypeLike, count: int) -> NDArray[Any]:
    array = np.asarray(values, dtype)
    if array.shape != (count,) or not array.flags.c_contiguous:
        array, given = long_array(count, dtype), array
        array[:] = given
    return read_only(array)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Every market's arrays are read-only views, so that one compiled kernel serves all markets."""
    view = array.view()
    view.flags.writeable = False
    return view
