"""A campaign's auctions, from the bid until its strategy has been told the result."""

from typing import Any

import numpy as np

from bidwright.bidding.bidder import Auctions, Feedback
from bidwright.money import NANOS_PER_CPM
from bidwright.serve.engine.desk import AUCTION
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

    def feedback(self, start: int, stop: int) -> tuple[Feedback, Feedback]:
        """The strategy's, and the same with no bid where none reached the exchange."""
        records = self.ring.take(np.arange(start, stop), mode="wrap")
        auctions = Auctions(*(records[name].copy() for name in Auctions._fields))
        outcome = (records[name].copy() for name in ("bid", "wanted", "won", "paid"))
        clicked = np.array([number for number in self._clicked if number < stop], np.int64)
        self._clicked = [number for number in self._clicked if number >= stop]
        feedback = Feedback(start, auctions, *outcome, clicked)  # type: ignore[call-arg]
        return feedback, feedback._replace(bid=feedback.bid * records["sent"])

    def resize(self, length: int, start: int, stop: int) -> None:
        numbers, ring = np.arange(start, stop), np.zeros(length, AUCTION)
        ring[numbers % length] = self.ring.take(numbers, mode="wrap")
        self.ring = ring
