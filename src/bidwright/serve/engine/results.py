"""A campaign's auctions, from the bid until its strategy has been told the result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bidwright.arrays import Integers
from bidwright.bidding.bidder import Auctions, Feedback, Progress
from bidwright.bidding.shading.win_rates import WinRates, learn_win_rates
from bidwright.compiled import kernel
from bidwright.money import NANOS_PER_CPM
from bidwright.serve.engine.desk import AUCTION, Desk, Funds, progress_of
from bidwright.serve.ledger import Notice
from bidwright.serve.ledger.notices import NOT_ON_PRICE

_FIRST_LENGTH = 256


class Results:
    def __init__(self) -> None:
        self.ring: Any = np.zeros(_FIRST_LENGTH, AUCTION)
        self._clicked: list[int] = []

    def hear(self, notice: Notice) -> None:
        """An impression is won once it is billed. One that was reported as lost stays so."""
        token, record = notice.token, self.ring[notice.token.auction % len(self.ring)]
        if notice.kind == "click":
            self._clicked.append(token.auction)
        elif notice.kind in ("bill", "loss") and record["time"] == token.time:
            record["wait"] = 0
            if notice.kind == "bill":
                record["won"], record["paid"] = True, notice.charged_nanos / NANOS_PER_CPM
            elif notice.flag == NOT_ON_PRICE:
                record["sent"] = False

    def take_clicks(self, stop: int) -> Integers:
        """Those of the auctions before `stop`."""
        clicked = [number for number in self._clicked if number < stop]
        self._clicked = [number for number in self._clicked if number >= stop]
        return np.array(clicked, np.int64)

    def resize(self, length: int, start: int, stop: int) -> None:
        numbers, ring = np.arange(start, stop), np.zeros(length, AUCTION)
        ring[numbers % length] = self.ring.take(numbers, mode="wrap")
        self.ring = ring


@kernel
def take_results(
    desks: Sequence[Desk], funds: Funds, slot: int, now: float, at_least: int, win_rates: WinRates
) -> tuple[Feedback, Progress]:
    """The oldest `at_least` auctions, and those after them up to one whose result is still awaited."""
    pace, ring = desks[slot].pace[0], desks[slot].auctions
    start, stop = pace.reported, pace.reported + at_least
    while stop < pace.seen and ring[stop % len(ring)].time + ring[stop % len(ring)].wait <= now:
        stop += 1
    pace.reported = stop
    numbers, flags = np.empty((8, stop - start)), np.empty((2, stop - start), np.bool_)
    for i in range(stop - start):
        each = ring[(start + i) % len(ring)]
        numbers[0, i], numbers[1, i], numbers[2, i], numbers[3, i] = (
            each.value,
            each.pctr,
            each.floor,
            each.time,
        )
        numbers[4, i], numbers[5, i], numbers[6, i] = each.bid, each.wanted, each.paid
        numbers[7, i], flags[0, i], flags[1, i] = each.bid * each.sent, each.first_price, each.won
    auctions, clicked = (
        Auctions(numbers[0], numbers[1], numbers[2], flags[0], numbers[3]),
        np.empty(0, np.int64),
    )
    if pace.shades:  # Only a bid that reached the exchange says anything of its prices.
        learn_win_rates(
            win_rates, Feedback(start, auctions, numbers[7], numbers[5], flags[1], numbers[6], clicked)
        )
    feedback = Feedback(start, auctions, numbers[4], numbers[5], flags[1], numbers[6], clicked)
    return feedback, progress_of(desks[slot], funds, slot, pace.seen - 1, pace.auctions_left)
