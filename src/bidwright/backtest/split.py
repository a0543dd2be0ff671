"""Which rows are replayed, and which come before them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bidwright.backtest.scored import seconds
from bidwright.budget import Flight
from bidwright.budget.flight import Moment
from bidwright.errors import InputError
from bidwright.logs import AuctionLog

_TRAINING_SHARE = 2 / 3
_FAIR_SHARES = (0.3, 0.9)
"""A split at midnight is preferred if it leaves training a share of the rows in this range."""


@dataclass(frozen=True)
class Split:
    """A log in time order, of which rows `first:` are replayed. The flight is None if it has no times."""

    log: AuctionLog
    first: int
    flight: Flight | None

    @classmethod
    def by_flight(cls, log: AuctionLog, start: Moment | None, end: Moment | None) -> Self:
        if start or end:
            log.require("time", "--start or --end")
        log = log.in_time_order()
        times = seconds(log, "time")
        if times is None:
            return cls(log, 0, None)
        flight = Flight.around(times[0], times[-1], log.timezone, start, end)
        first, stop = np.searchsorted(times, [flight.start, flight.end]).tolist()
        if first == stop:
            whole = Flight.around(times[0], times[-1], log.timezone)
            raise InputError(f"{log.name} covers {whole}, and has no auction from {flight}.")
        return cls(log.rows(0, stop), first, flight)

    @property
    def earlier(self) -> AuctionLog:
        return replace(
            self.log.rows(0, self.first), name=f"The training part ({self.first:,} rows) of {self.log.name}"
        )

    @property
    def replayed(self) -> AuctionLog:
        return self.log.rows(self.first)

    def holding_back(self) -> Self:
        """Keep about the first two thirds of the flight's rows for training."""
        count = len(self.log) - self.first
        first = self.first + round(count * _TRAINING_SHARE)
        if count < 2:
            raise InputError(
                f"{self.log.name} has one auction, which cannot be split for training. Pass --train."
            )
        times = seconds(self.log, "time")
        if self.flight is None or times is None:
            return replace(self, first=first)
        midnights = self.flight.midnights()
        fair = [
            (abs(row - first), row, midnight)
            for row, midnight in zip(np.searchsorted(times, midnights).tolist(), midnights, strict=True)
            if _FAIR_SHARES[0] <= (row - self.first) / count <= _FAIR_SHARES[1]
        ]
        # Of midnights with no auction between them, the last: the flight should not open on empty days.
        _, first, start = min(fair, key=lambda cut: (cut[0], -cut[2]), default=(0, first, times[first]))
        return replace(self, first=first, flight=replace(self.flight, start=start))

    def after(self, time: float) -> Self | None:
        """Replay only the auctions after this time. None if there are none, or the log has no times."""
        times = seconds(self.log, "time")
        if self.flight is None or times is None or times[-1] <= time:
            return None
        first = max(self.first, int(np.searchsorted(times, time, "right")))
        start = max(
            [self.flight.start, time, *(day for day in self.flight.midnights() if day <= times[first])]
        )
        return replace(self, first=first, flight=replace(self.flight, start=start))
