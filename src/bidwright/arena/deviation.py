"""What one advertiser could have had by bidding k times value, while the others' bids stay as they were."""

from typing import NamedTuple

import numpy as np

from bidwright.arena.day import Day
from bidwright.arena.rules import WHOLE, Rules
from bidwright.arena.settlement import Standings
from bidwright.arrays import Floats, Integers
from bidwright.compiled import kernel
from bidwright.money import NANOS_PER_CPM


class Deviation(NamedTuple):
    multiplier: float
    """CPM per unit of value: the lowest that buys `value`."""
    value: float

    def gain_over(self, value: float) -> float:
        """As a share of the larger of the two values."""
        return (self.value - value) / (max(self.value, value) or 1)


def best_deviation(
    day: Day, rules: Rules, standings: Standings, advertiser: int, rows: slice, budget: int, guess: float
) -> Deviation:
    """The best multiplier whose purchases among these auctions fit the budget. The deviator wins its ties.

    Value and cost both rise with k, in a step wherever the bid passes a rival's. So the best k is the last
    step that fits. Only the steps up to a limit are sorted, and the limit rises from `guess` until one fails.
    """
    common, own = day.common[rows], day.own[day.offsets[advertiser] :][rows]
    standings = Standings(standings.bidder[rows], standings.bid_nanos[rows])
    limit = 1.1 * guess * NANOS_PER_CPM or 1.0
    while True:
        at, gain, cost, beyond = _steps(rules, standings, advertiser, common, own, limit)
        order = np.argsort(at)
        at, bought = at[order], gain[order].cumsum()
        fits = (at * bought if rules.first_price else cost[order].cumsum()) <= budget
        if beyond == np.inf or not fits.all():
            break
        limit = max(1.5 * limit, beyond)
    # Steps at the same k can only be taken together.
    affordable = np.flatnonzero(fits & (np.diff(at, append=np.inf) > 0))
    if not len(affordable):
        return Deviation(0.0, 0.0)
    return Deviation(float(at[affordable[-1]] / NANOS_PER_CPM), float(bought[affordable[-1]]))


@kernel
def _steps(
    rules: Rules, standings: Standings, advertiser: int, common: Floats, own: Floats, limit: float
) -> tuple[Floats, Floats, Floats, float]:
    """The k of each step up to `limit`, the value and the second-price cost that it adds, and the next k."""
    slots = len(rules.discounts)
    at, gain, cost = np.empty((3, slots * len(common)))
    count, beyond, prices = 0, np.inf, np.empty(slots, np.int64)
    bidder, ranked = standings
    for auction in range(len(common)):
        value = common[auction] * own[auction]
        if max(ranked[auction, slots], rules.reserve_nanos) > beyond * value:
            continue  # Most auctions end here: even the best losing bid is out of reach.
        passed = 0
        for slot in range(slots):
            passed |= bidder[auction, slot] == advertiser
            prices[slot] = max(ranked[auction, slot + passed], rules.reserve_nanos)
        share_below, cost_below = 0, 0
        for slot in range(slots - 1, -1, -1):
            k = prices[slot] / value
            if k > limit:
                beyond = min(beyond, k)
                break
            share, paid = rules.discounts[slot], prices[slot] * rules.discounts[slot] // WHOLE
            at[count], gain[count] = k, value * (share - share_below) / WHOLE
            cost[count] = paid - cost_below
            share_below, cost_below, count = share, paid, count + 1
    return at[:count], gain[:count], cost[:count], beyond


def price_of_top_slot(rules: Rules, standings: Standings, advertiser: int) -> Integers:
    """In each auction, the nanos that the advertiser had to match."""
    own = standings.bidder[:, 0] == advertiser
    return np.maximum(
        np.where(own, standings.bid_nanos[:, 1], standings.bid_nanos[:, 0]), rules.reserve_nanos
    )
