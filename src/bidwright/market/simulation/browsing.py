"""Which user each auction is for, and which slot that user is looking at."""

import numpy as np

from bidwright.arrays import Flags
from bidwright.compiled import kernel
from bidwright.market.simulation.draws import Floats, Ints
from bidwright.market.simulation.inventory import Inventory
from bidwright.market.simulation.traffic import MINUTE_MS

_ACTIVITY_OFFSET = 0.005
"""The user at quantile x is active in proportion to 1 / (x + this): the busiest at 38 times the mean."""
_SESSION_SHARE = 0.3
_PAGE_MS = 3 * MINUTE_MS
_SAME_SITE_SHARE = 0.5
_SAME_TOPIC_SHARE = 0.6


class Browsing:
    """Users who come back, in sessions, to the kinds of site that they saw last."""

    def __init__(self, inventory: Inventory, population: int) -> None:
        self._inventory = inventory
        self._last_slot = np.full(population, -1, dtype=np.int32)

    def visits(self, rng: np.random.Generator, time_ms: Ints) -> tuple[Ints, Ints]:
        """The user and the slot of each of the next auctions."""
        rows, inventory = len(time_ms), self._inventory
        quantile = _ACTIVITY_OFFSET * np.expm1(rng.random(rows) * np.log1p(1 / _ACTIVITY_OFFSET))
        population = len(self._last_slot)
        user = np.minimum((quantile * population).astype(np.int64), population - 1)

        # A session goes on when an auction takes over the user of one that ran a page view earlier.
        follower = np.flatnonzero(rng.random(rows) < _SESSION_SHARE)
        page_ms = rng.exponential(_PAGE_MS, len(follower)).astype(np.int64) + 1
        leader = np.full(rows, -1)
        leader[follower] = time_ms.searchsorted(time_ms[follower] - page_ms, "right") - 1

        habit = rng.random(rows)
        slot = _browse(
            user,
            leader,
            (leader >= 0) & (habit < _SAME_SITE_SHARE),
            habit < _SAME_TOPIC_SHARE,
            rng.random(rows),
            self._last_slot,
            inventory.tickets,
            inventory.site_tickets,
            inventory.topic_tickets,
        )
        return user, slot


@kernel
def _browse(
    user: Ints,
    leader: Ints,
    same_site: Flags,
    same_topic: Flags,
    uniform: Floats,
    last_slot: Ints,
    tickets: Ints,
    site_tickets: Ints,
    topic_tickets: Ints,
) -> Ints:
    """Return the slots, and overwrite `user` where a session goes on.

    Every move draws a slot in proportion to its traffic, so habits leave each slot's share as it was.
    """
    slot = np.empty(len(user), dtype=np.int64)
    for row in range(len(user)):
        if leader[row] >= 0:
            user[row] = user[leader[row]]
        last = last_slot[user[row]]
        low, high = 0, len(tickets)
        if last >= 0 and same_site[row]:
            low, high = site_tickets[last, 0], site_tickets[last, 1]
        elif last >= 0 and same_topic[row]:
            low, high = topic_tickets[last, 0], topic_tickets[last, 1]
        slot[row] = last_slot[user[row]] = tickets[low + int(uniform[row] * (high - low))]
    return slot
