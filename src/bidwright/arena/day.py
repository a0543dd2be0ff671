"""A day's auctions, and what each is worth to each advertiser."""

import math
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.budget import Flight
from bidwright.compiled import kernel
from bidwright.market.simulation.traffic import DAY_MS, SECOND_MS, arrivals, midnight_ms

MEAN_PCTR = 0.0008
_SPREAD = 0.8
"""The standard deviation of the logarithm of one advertiser's pCTR."""
_LAG = 1009


class Day(NamedTuple):
    """Advertiser a's pCTR in auction i is `common[i] * own[offsets[a] + i]`.

    All advertisers read one row of independent draws, each from a place of its own. Within an auction their
    draws are independent, and memory grows with auctions plus advertisers, not with their product.
    """

    time: Floats
    common: Floats
    own: Floats
    offsets: Integers
    tickets: Floats
    """Of equal bids in auction i, that of the advertiser a with the highest `tickets[i + a]` ranks first."""
    luck: Floats
    """For each auction and slot. The impression is clicked if this is under its discounted pCTR."""

    @classmethod
    def draw(
        cls,
        rng: np.random.Generator,
        when: date,
        auctions: int,
        advertisers: int,
        slots: int,
        correlation: float,
    ) -> Day:
        """`correlation` is that between the logarithms of two advertisers' pCTRs."""

        def factor(share: float, count: int) -> Floats:
            """Log-normal with a mean of 1, and this share of the variance."""
            spread = _SPREAD * math.sqrt(share)
            return np.exp(spread * rng.standard_normal(count) - spread**2 / 2)

        [time_ms] = arrivals(rng, auctions, when, 1, auctions)
        return cls(
            time=time_ms / SECOND_MS,
            common=MEAN_PCTR * factor(correlation, auctions),
            own=factor(1 - correlation, auctions + _LAG * advertisers),
            offsets=_LAG * np.arange(advertisers),
            tickets=rng.random(auctions + advertisers),
            luck=rng.random((auctions, slots)),
        )


def flight_on(when: date) -> Flight:
    return Flight(midnight_ms(when) / SECOND_MS, (midnight_ms(when) + DAY_MS) / SECOND_MS, ZoneInfo("UTC"))


@kernel
def pctrs(day: Day, advertiser: int, start: int, stop: int) -> Floats:
    offset = day.offsets[advertiser]
    return day.common[start:stop] * day.own[offset + start : offset + stop]
