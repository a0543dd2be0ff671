"""One visit of a worker to the store: a transaction, and then a reading of all that is new.

A visit runs in a thread and touches nothing of the worker's. If its reply is lost, making it again is safe.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import msgspec

from bidwright.serve.ledger.accounts import Balance, read_balances
from bidwright.serve.ledger.backend import LOG_LENGTHS, Backend
from bidwright.serve.ledger.booking import RECORD_LIFETIME_S, Booking, book
from bidwright.serve.ledger.leasing import Renewal, Terms, renew
from bidwright.serve.ledger.notices import Notice
from bidwright.serve.ledger.transaction import Transaction, entry_keys, transact
from bidwright.serve.ledger.user_records import CHANGED_USERS, UserNews, read_users, record_events

_CHANGED_CAMPAIGNS = "changed_campaigns"
_CHANGES_LIFETIME_S = 60
_MAX_CHANGES_READ = 1_000

_decode_notices = msgspec.json.Decoder(list[Notice]).decode


class Cursors(NamedTuple):
    """The last entry read of each log."""

    inbox: int = 0
    campaigns: int = 0
    users: int = 0


class Visit(NamedTuple):
    worker: int
    now: float
    bookings: Sequence[Booking]
    forwarded: Sequence[Notice]
    """Wins and losses of other workers' bids."""
    renewal: Renewal | None
    cursors: Cursors
    inbox_cleared: int
    days: Mapping[str, int]
    """The budget day of each campaign that the worker follows."""
    unread: Collection[str]
    """Campaigns whose balance it needs whether or not that changed."""
    missed_users: Collection[str]
    user_limit: int


class Reply(NamedTuple):
    new: list[bool]
    """For each booking."""
    terms: Terms | None
    cursors: Cursors
    notices: list[Notice]
    """About this worker's bids, whichever worker received them."""
    balances: dict[tuple[str, int], Balance]
    users: UserNews


def pay_visit(backend: Backend, visit: Visit) -> Reply:
    new, terms = transact(backend, visit.now, lambda transaction: _write(transaction, visit))
    # Read after the commit, the inbox holds every bill that was in time for the buckets just released.
    inbox, before = _inbox(visit.worker), visit.cursors
    last = Cursors(
        *backend.counters([(LOG_LENGTHS, log) for log in (inbox, _CHANGED_CAMPAIGNS, CHANGED_USERS)])
    )
    keys = entry_keys(inbox, before.inbox, last.inbox)
    entries = backend.records(keys)
    notices = [notice for key in keys for notice in _decode_notices(entries.get(key, "[]"))]
    changed = {*visit.unread, *_changed_campaigns(backend, before.campaigns, last.campaigns, visit.days)}
    balances = read_balances(backend, [(name, visit.days[name]) for name in changed if name in visit.days])
    users = read_users(backend, before.users, last.users, visit.missed_users, visit.user_limit)
    return Reply(new, terms, last, notices, balances, users)


def _write(transaction: Transaction, visit: Visit) -> tuple[list[bool], Terms | None]:
    new = book(transaction, visit.bookings)
    booked = [booking.notice for booking, is_new in zip(visit.bookings, new, strict=True) if is_new]
    record_events(transaction, booked)
    terms = renew(transaction, visit.worker, visit.renewal) if visit.renewal else None

    # A worker's own bills go through its inbox too: it then hears of one even if this reply is lost.
    by_bidder = defaultdict(list)
    for notice in (*visit.forwarded, *booked):
        by_bidder[notice.token.worker].append(notice)
    for bidder, notices in by_bidder.items():
        transaction.append(_inbox(bidder), notices, RECORD_LIFETIME_S)
    transaction.changes.deleted += entry_keys(_inbox(visit.worker), visit.inbox_cleared, visit.cursors.inbox)

    billed = {notice.token.campaign for notice in booked if notice.kind == "bill"}
    if changed := billed | (terms.changed if terms else set()):
        transaction.append(_CHANGED_CAMPAIGNS, changed, _CHANGES_LIFETIME_S)
    return new, terms


def _changed_campaigns(backend: Backend, after: int, last: int, every: Collection[str]) -> Collection[str]:
    if last - after > _MAX_CHANGES_READ:
        return every
    entries = backend.records(entry_keys(_CHANGED_CAMPAIGNS, after, last))
    if len(entries) < last - after:
        return every
    return {campaign for entry in entries.values() for campaign in msgspec.json.decode(entry)}


def _inbox(worker: int) -> str:
    return f"inbox:{worker}"
