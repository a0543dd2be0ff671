"""One worker's ledger. Everything here runs on its event loop; only visits to the store run in a thread."""

import asyncio
import logging
import math
import secrets
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from bidwright.errors import InputError
from bidwright.serve.ledger.backend import StoreUnavailable
from bidwright.serve.ledger.booking import Booking
from bidwright.serve.ledger.group_commit import GroupCommit
from bidwright.serve.ledger.leases import Budget, Leases
from bidwright.serve.ledger.leasing import Presence, Renewal
from bidwright.serve.ledger.marks import Marks
from bidwright.serve.ledger.notices import BITS, DURABLE, Notice, checked
from bidwright.serve.ledger.store import Store
from bidwright.serve.ledger.users import CACHED_USERS, Users
from bidwright.serve.ledger.visit import Cursors, Reply, Visit, pay_visit

LEASE_S = 5.0
"""How long a worker may go on bidding after its last successful sync."""
LONGEST_EXPIRY_S = 1800
MAX_FORWARDED = 100_000
"""How many wins and losses wait for other workers while the store is away. The oldest are then dropped."""

_REQUESTS_HALF_LIFE_S = 3.0
_BUSY_RECENT_REQUESTS = 8_000
"""About 2,000 a second."""
_RESOLVED = BITS["bill"] | BITS["loss"]

_log = logging.getLogger(__name__)


class Ledger:
    """Reserves money for bids without waiting, from leases that `sync` keeps filled.

    The arrays have one item for each slot. They change in place, but `set_budgets` makes new ones.
    """

    def __init__(
        self,
        store: Store,
        longest_expiry_s: float = LONGEST_EXPIRY_S,
        *,
        lease_s: float = LEASE_S,
        cached_users: int = CACHED_USERS,
    ) -> None:
        # Random rather than counted, so that no store restored from a backup can issue it again.
        self.worker = secrets.randbits(53)
        self.users = Users(cached_users)
        self.on_notice: Callable[[Notice], object] = lambda notice: None
        """Called once for each distinct notice about this worker's bids."""
        self.requests = 0
        """For the bidder to count up."""
        self.traffic_share = 1.0
        """This worker's share of the recent requests of all live workers."""
        self.valid_until = -math.inf
        """When bidding stops, unless a sync succeeds first."""

        self._backend, self._longest_expiry_s, self._lease_s = store.backend, longest_expiry_s, lease_s
        self._leases, self._marks = Leases(), Marks()
        self.reserve = self._leases.reserve
        self._thread = ThreadPoolExecutor(1, "ledger")
        self._turn = asyncio.Lock()
        self._commits = GroupCommit(self._commit)
        self._forwarded: deque[Notice] = deque(maxlen=MAX_FORWARDED)
        self._billed_after_loss: list[Booking] = []
        self._cursors, self._inbox_cleared = Cursors(), 0
        self._joined = self._closed = False
        self._now = self._last_expiry = self._recent_requests = 0.0
        self._requests_counted, self._workers = 0, 1
        self._days: dict[str, int] = {}
        self._unread: set[str] = set()
        self.set_budgets(())

    def set_budgets(self, budgets: Sequence[Budget]) -> None:
        """Name the campaigns, in the order of their slots. A new campaign or day has money after a sync."""
        days = {budget.campaign: budget.day for budget in budgets}
        if len(days) < len(budgets) or any("\0" in campaign for campaign in days):
            raise InputError("Two campaigns have the same name, or one has a null character. Rename it.")
        self._unread = self._unread | {name for name, day in days.items() if self._days.get(name) != day}
        self._days = days
        leases, slots = self._leases, slice(len(budgets))
        leases.set_budgets(budgets)
        self.available = leases.available[slots]
        """Nanos leased and not reserved."""
        self.reserved = leases.reserved[slots]
        """Nanos of this worker's open bids of the current budget day."""
        self.spent_today, self.spent_total = leases.spent_today[slots], leases.spent_total[slots]
        """Nanos billed to all workers, as last known."""
        self.value_total = leases.value_total[slots]
        self.cost_share = leases.cost_share[slots]
        """The share of reserved money that has lately ended up billed."""

    def expiry(self, now: float, wanted_s: float) -> float:
        """When a bid may expire. A longer life than the leases cover is granted from the next sync on."""
        if wanted_s <= self._longest_expiry_s and now + wanted_s <= self._leases.last_expiry:
            return now + wanted_s
        self._longest_expiry_s = max(self._longest_expiry_s, wanted_s)
        return min(now + wanted_s, self._leases.last_expiry)

    def expire(self, now: float) -> None:
        """Stop bidding if the leases have run out. Call it before each batch of bids."""
        if now > self.valid_until:
            self._leases.void()

    async def submit(self, notice: Notice) -> bool:
        """Take a notice, and say whether it was new. Notices of tests and audits are ignored.

        A bill, click or conversion is durable when this returns; otherwise it raises `StoreUnavailable`.
        """
        if notice.is_ignored or notice.kind not in DURABLE:
            return self.hear(notice)
        is_own_bill = notice.kind == "bill" and notice.token.worker == self.worker
        marks = self._marks.add(notice.token.serial, 0) if is_own_bill else None
        return await self._commits.submit(Booking(checked(notice), (marks or 0) & _RESOLVED == BITS["loss"]))

    def hear(self, notice: Notice) -> bool:
        """`submit` for a win or a loss, which wait for nothing.

        One of another worker's bid is passed on at the next sync, and always counts as new here.
        """
        if notice.is_ignored:
            return False
        if notice.token.worker != self.worker:
            self._forwarded.append(checked(notice))
            return True
        if is_new := self._apply(notice):
            self._tell(notice)
        return is_new

    async def sync(self, now: float) -> None:
        """Hear other workers' news, release expired bids and renew the leases. Raises `StoreUnavailable`."""
        async with self._turn:
            self.expire(now)
            if not self._closed and await self._renew(now):
                await self._renew(now)

    async def close(self, now: float) -> None:
        """Stop bidding and return what is unreserved. Open bids keep their money until they expire."""
        if self._closed:
            return
        self._closed, self.valid_until = True, -math.inf
        self._leases.void()
        await self._commits.drain()
        async with self._turn:
            try:
                # The first may bring notices that end reservations, which the second returns.
                await self._renew(now)
                await self._renew(now)
            except StoreUnavailable as error:
                _log.warning("%s This worker's leases stay held until they expire.", error)

    async def _commit(self, bookings: Sequence[Booking]) -> list[bool]:
        async with self._turn:
            reply = await self._visit(max(booking.notice.time for booking in bookings), bookings, None)
            for notice in self._absorb(reply):
                self._tell(notice)
        return reply.new[: len(bookings)]

    async def _renew(self, now: float) -> bool:
        """Say whether renewing again at once could get more money."""
        leases = self._leases
        renewal, covered_s = self._renewal(now), self._longest_expiry_s
        reply = await self._visit(now, (), renewal)
        self._joined = reply.terms is not None
        if reply.terms is None:
            leases.forfeit()
            self.valid_until = -math.inf
        else:
            leases.receive(renewal.asks, reply.terms.granted_nanos)
            self._share_traffic(reply.terms.others_requests)
            if not self._closed:
                self.valid_until = now + self._lease_s
                leases.last_expiry = self.valid_until + covered_s
        # Bills first: an expired bucket is released only of the bids that had none.
        heard = self._absorb(reply)
        freed = leases.release(max(renewal.released_until, leases.released_until))
        self.users.release(now)
        self._marks.forget(leases.released_until, leases.serial, leases.last_release)
        leases.trim()
        if self._closed or not self._joined:
            leases.void()
        leases.age(max(0.0, now - self._now))
        self._now = now
        for notice in heard:
            self._tell(notice)
        gave_back = any(ask.day != self._days.get(ask.campaign) for ask in renewal.asks)
        return freed or gave_back or not self._joined

    def _renewal(self, now: float) -> Renewal:
        leases = self._leases
        self._recent_requests *= 0.5 ** (max(0.0, now - self._now) / _REQUESTS_HALF_LIFE_S)
        self._recent_requests += self.requests - self._requests_counted
        self._requests_counted = self.requests
        self._commits.gathers = self._recent_requests > _BUSY_RECENT_REQUESTS
        if self._closed:
            presence = Presence(0.0, leases.last_release(), 0.0)
        else:
            # In whole seconds, so that an idle worker writes to the store only once in each.
            alive_until = math.floor(now) + 1 + self._lease_s
            self._last_expiry = max(self._last_expiry, alive_until + self._longest_expiry_s)
            presence = Presence(alive_until, self._last_expiry, self._recent_requests)
        asks = leases.ask(self.traffic_share, self._workers, closing=self._closed)
        return Renewal(presence, max(math.floor(now), leases.released_until), asks, not self._joined)

    def _share_traffic(self, others_requests: Sequence[float]) -> None:
        # One request is credited to each worker, so that idle ones share equally.
        self._workers = 1 + len(others_requests)
        own = self._recent_requests + 1
        self.traffic_share = own / (own + sum(others_requests) + len(others_requests))

    async def _visit(self, now: float, bookings: Sequence[Booking], renewal: Renewal | None) -> Reply:
        forwarded, corrections, unread = list(self._forwarded), self._billed_after_loss, self._unread
        self._forwarded.clear()
        self._billed_after_loss, self._unread = [], set()
        visit = Visit(
            self.worker,
            now,
            [*bookings, *corrections],
            forwarded,
            renewal,
            self._cursors,
            self._inbox_cleared,
            self._days,
            unread,
            self.users.take_missed(),
            self.users.capacity,
        )
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._thread, pay_visit, self._backend, visit
            )
        except BaseException:
            self._forwarded = deque([*forwarded, *self._forwarded], MAX_FORWARDED)
            self._billed_after_loss += corrections
            self._unread |= unread
            raise

    def _absorb(self, reply: Reply) -> list[Notice]:
        """Take in a visit's news, and return the notices that are new."""
        self._inbox_cleared, self._cursors = self._cursors.inbox, reply.cursors
        self._leases.learn(reply.balances)
        self.users.learn(reply.users)
        return [notice for notice in reply.notices if self._apply(notice)]

    def _apply(self, notice: Notice) -> bool:
        """Apply a notice about one of this worker's bids, and say whether it is new."""
        kind, token = notice.kind, notice.token
        marks = self._marks.add(token.serial, BITS[kind])
        # The store lets the other kinds through only once.
        if kind in ("win", "loss") and (marks is None or marks & BITS[kind]):
            return False
        if BITS[kind] & _RESOLVED:
            is_open = marks is not None and not marks & _RESOLVED
            self._leases.settle(token, notice.charged_nanos if kind == "bill" else 0, is_open=is_open)
            if is_open:
                self.users.resolve_bid(token)
            if kind == "bill" and marks and marks & BITS["loss"]:
                self._billed_after_loss.append(Booking(notice, after_loss=True))
        return True

    def _tell(self, notice: Notice) -> None:
        try:
            self.on_notice(notice)
        except Exception:
            # The notice is booked whatever its listener does, and those after it must still be heard.
            _log.exception("The listener failed on a %s notice.", notice.kind)
