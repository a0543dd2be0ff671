"""A worker's side of its leases: the money at hand, and what its open bids have reserved.

The one rule: a lease's `available + reserved` never exceeds what the store has recorded for it. So money
is taken from `available` before the store is told, and added only after the store has answered.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bidwright.serve.ledger.accounts import Balance
from bidwright.serve.ledger.leasing import Ask
from bidwright.serve.ledger.notices import release_time
from bidwright.serve.ledger.sizing import PEAK_KEPT, lease_sizes
from bidwright.serve.ledger.tokens import Token

COST_SHARE_HALF_LIFE_S = 600
_UNLIMITED = 2**61


class Budget(NamedTuple):
    campaign: str
    day: int
    """The campaign's budget day, as a date's ordinal."""
    total: int | None
    """Nanos for the whole flight, or None for no limit."""
    daily: int | None
    max_bid_nanos: int


@dataclass(eq=False, slots=True)
class _Lease:
    budget: Budget
    row: int
    balance: Balance


class Leases:
    """One row of each array for each lease: first the slots, then past days and removed campaigns."""

    def __init__(self) -> None:
        self.slots = 0
        self.released_until = 0
        """The last expiry bucket that has been released."""
        self.last_expiry = -np.inf
        """The latest expiry that the store knows a bid may have. Minus infinity while leases are void."""
        self.serial = 0
        self._rows: list[_Lease] = []
        self._named: dict[tuple[str, int], _Lease] = {}
        self._buckets: defaultdict[int, defaultdict[_Lease, int]] = defaultdict(lambda: defaultdict(int))
        self._lay_out(0)

    def _lay_out(self, rows: int) -> None:
        self._nanos, self._floats = np.zeros((8, rows), np.int64), np.zeros((5, rows))
        self.available, self.reserved, self.spent_today, self.spent_total = self._nanos[:4]
        # Reserved since the last sync; held according to the store (-1 if not known); in nobody's hands.
        self._used, self._recorded, self._room, self._max_bid = self._nanos[4:]
        self.value_total, self.cost_share, self._peak_use, self._billed, self._resolved = self._floats
        # One item of a memoryview is several times cheaper to reach than one of an array.
        self._at_hand, self._open, self._use = self.available.data, self.reserved.data, self._used.data

    def set_budgets(self, budgets: Sequence[Budget]) -> None:
        old_nanos, old_floats, old = self._nanos, self._floats, self._named
        predecessors = {lease.budget.campaign: lease for lease in self._rows[: self.slots]}
        current = {(budget.campaign, budget.day) for budget in budgets}
        unsettled = (self.reserved != 0) | (self._recorded != 0)
        past = [
            Budget(*key, 0, 0, 0) for key, lease in old.items() if key not in current and unsettled[lease.row]
        ]
        self.slots, self._rows, self._named = len(budgets), [], {}
        self._lay_out(len(budgets) + len(past))
        for row, budget in enumerate((*budgets, *past)):
            lease = old.get((budget.campaign, budget.day))
            if source := lease or predecessors.get(budget.campaign):
                self._floats[:, row] = old_floats[:, source.row]
            else:
                # Until there is evidence, every reserved nano is expected to be billed.
                self.cost_share[row] = 1
                self._billed[row] = self._resolved[row] = budget.max_bid_nanos
            if lease:
                self._nanos[:, row] = old_nanos[:, lease.row]
            else:
                flight = source.balance[2:] if source else (0, 0, 0.0)
                lease = _Lease(budget, row, Balance(0, 0, *flight))
            self._max_bid[row] = budget.max_bid_nanos
            self._rows.append(lease)
            self._named[budget.campaign, budget.day] = lease
        # Only now, because a new day's lease copies from its predecessor's old row.
        for row, (lease, budget) in enumerate(zip(self._rows, (*budgets, *past), strict=True)):
            lease.row, lease.budget = row, budget
            self._show(lease)
        self.available[self.slots :] = 0
        self.trim()

    def reserve(self, slot: int, bid_nanos: int, expires: float) -> int | None:
        """Set money aside for a bid and return its serial, or None if the lease does not cover it."""
        if not (0 <= bid_nanos <= self._at_hand[slot] and expires <= self.last_expiry):
            return None
        if (second := release_time(expires)) <= self.released_until:
            return None
        self._at_hand[slot] -= bid_nanos
        self._open[slot] += bid_nanos
        self._use[slot] += bid_nanos
        self._buckets[second][self._rows[slot]] += bid_nanos
        self.serial = serial = self.serial + 1
        return serial

    def settle(self, token: Token, charged_nanos: int, *, is_open: bool) -> None:
        """Charge a bid, and end its reservation if it is open: neither billed nor lost before."""
        if (lease := self._named.get((token.campaign, token.day))) is None:
            return
        row, freed = lease.row, 0
        if is_open and (bucket := self._buckets.get(release_time(token.expires))):
            freed = token.bid_nanos
            bucket[lease] -= freed
            self._open[row] -= freed
            self._resolved[row] += freed
        if charged_nanos:
            self._billed[row] += charged_nanos
        if self.last_expiry > -np.inf:
            self._at_hand[row] = max(0, self._at_hand[row] + freed - charged_nanos)

    def release(self, until: int) -> bool:
        """End the reservations of expired bids, and say whether any belonged to a past day."""
        self.released_until, past = until, False
        for second in [second for second in self._buckets if second <= until]:
            for lease, nanos in self._buckets.pop(second).items():
                if nanos:
                    self._open[lease.row] -= nanos
                    self._at_hand[lease.row] += nanos
                    self._resolved[lease.row] += nanos
                    past |= lease.row >= self.slots
        return past

    def last_release(self) -> int:
        """When the last reservation that is still open will end."""
        seconds = (second for second, bucket in self._buckets.items() if any(bucket.values()))
        return max(seconds, default=self.released_until)

    def void(self) -> None:
        """Stop bidding until the next renewal."""
        self.available[:] = 0
        self.last_expiry = -np.inf

    def forfeit(self) -> None:
        """Give up everything, because the store already has."""
        self.release(max(self._buckets, default=self.released_until))
        self.void()
        self._recorded[:] = 0

    def age(self, elapsed_s: float) -> None:
        np.divide(self._billed, self._resolved, out=self.cost_share, where=self._resolved >= 1)
        np.minimum(self.cost_share, 1, out=self.cost_share)
        kept = 0.5 ** (elapsed_s / COST_SHARE_HALF_LIFE_S)
        self._billed *= kept
        self._resolved *= kept

    def ask(self, traffic_share: float, workers: int, *, closing: bool) -> list[Ask]:
        """Give up what is not needed, and list the leases that the store must hear about."""
        np.maximum(self._peak_use * PEAK_KEPT, self._used, out=self._peak_use)
        self._used[:] = 0
        free = np.maximum(self._room + np.maximum(self._recorded, 0) - self.reserved, 0)
        sizes = lease_sizes(self._max_bid, self._peak_use, free, traffic_share, workers)
        sizes[0 if closing else self.slots :] = 0
        # A lease may drift between half its size and half as much again, so most syncs write few.
        np.copyto(self.available, sizes, where=self.available > sizes + sizes // 2)
        holding = self.available + self.reserved
        short = self.available < np.minimum(sizes - sizes // 2, free)
        if workers > 1:
            short |= self.available < np.minimum(np.minimum(sizes, self._max_bid), free)
        rows = np.flatnonzero(short | (holding != self._recorded))
        wanted = np.maximum(sizes - self.available, 0)
        self._recorded[rows] = -1
        budgets = (self._rows[row].budget for row in rows.tolist())
        return [
            Ask(budget.campaign, budget.day, held, more, budget.total, budget.daily)
            for budget, held, more in zip(budgets, holding[rows].tolist(), wanted[rows].tolist(), strict=True)
        ]

    def receive(self, asks: Sequence[Ask], granted_nanos: Sequence[int]) -> None:
        for ask, grant in zip(asks, granted_nanos, strict=True):
            row = self._named[ask.campaign, ask.day].row
            self._recorded[row] = ask.holding_nanos + grant
            self._at_hand[row] += grant

    def learn(self, balances: Mapping[tuple[str, int], Balance]) -> None:
        for key, balance in balances.items():
            if lease := self._named.get(key):
                lease.balance = balance
                self._show(lease)

    def trim(self) -> None:
        """Give up what late bills or a lowered budget have left no room for."""
        recorded = np.where(self._recorded < 0, self.available + self.reserved, self._recorded)
        np.minimum(self.available, np.maximum(self._room + recorded - self.reserved, 0), out=self.available)

    def _show(self, lease: _Lease) -> None:
        row, budget, balance = lease.row, lease.budget, lease.balance
        self.spent_today[row], self.spent_total[row] = balance.billed_today, balance.billed_total
        self.value_total[row] = balance.value_total
        self._room[row] = min(
            _UNLIMITED,
            _UNLIMITED if budget.daily is None else budget.daily - balance.committed_today,
            _UNLIMITED if budget.total is None else budget.total - balance.committed_total,
        )
