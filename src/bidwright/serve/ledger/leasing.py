"""The store's side of a lease: who holds what, until when, and how much more the budgets allow."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from bidwright.serve.ledger.accounts import DAYS, of_day, of_flight
from bidwright.serve.ledger.backend import Counter
from bidwright.serve.ledger.notices import release_time
from bidwright.serve.ledger.transaction import Transaction

_WORKERS = "workers"
_FOREVER = 2**62


class Ask(NamedTuple):
    """One lease, stated whole rather than as a change, so that saying it twice does no harm."""

    campaign: str
    day: int
    holding_nanos: int
    """What the worker has reserved or may reserve now."""
    wanted_nanos: int
    """How much more it would like."""
    total: int | None
    daily: int | None


class Presence(msgspec.Struct, array_like=True):
    """A worker's record."""

    alive_until: float
    last_expiry: float
    """No bid that its leases cover expires later."""
    recent_requests: float
    writes: int = 0
    """Makes the record differ after any change to the worker's leases, so that a stale writer fails."""


class Renewal(NamedTuple):
    presence: Presence
    released_until: int
    """The worker is about to release the buckets up to this second: from now on their bills are late."""
    asks: Sequence[Ask]
    joining: bool
    """Whether the worker knows that it holds nothing."""


class Terms(NamedTuple):
    granted_nanos: list[int]
    """For each ask."""
    others_requests: list[float]
    """The recent requests of each other live worker."""
    changed: set[str]
    """Campaigns whose committed money changed."""


def released_until(worker: int) -> Counter:
    return "released", str(worker)


def renew(transaction: Transaction, worker: int, renewal: Renewal) -> Terms | None:
    """Record a worker's leases and top them up. None if it was taken for dead, and has lost them."""
    backend, now = transaction.backend, transaction.changes.now
    keys = {number: _key(number) for number in {worker, *map(int, backend.book(_WORKERS))}}
    texts = backend.records(list(keys.values()))
    workers = {n: msgspec.json.decode(texts[key], type=Presence) for n, key in keys.items() if key in texts}
    before = workers.pop(worker, None)
    if before is None and not renewal.joining:
        return None
    dead = [number for number, other in workers.items() if release_time(other.last_expiry) <= now]
    transaction.changes.expected.update({keys[n]: texts.get(keys[n]) for n in (worker, *dead)})

    changed = {campaign for number in dead for campaign in _free(transaction, number)}
    granted: list[int] = []
    if before is None or renewal.asks or before.alive_until != renewal.presence.alive_until:
        _record(transaction, worker, renewal, before)
        granted = _grant(transaction, worker, renewal.asks)
        added = transaction.changes.added
        changed |= {ask.campaign for ask in renewal.asks if added[_held(worker, ask.campaign, ask.day)]}
    others = [other.recent_requests for other in workers.values() if other.alive_until > now]
    return Terms(granted, others, changed)


def _record(transaction: Transaction, worker: int, renewal: Renewal, before: Presence | None) -> None:
    writes = before.writes + 1 if before else 0
    transaction.write(_key(worker), msgspec.structs.replace(renewal.presence, writes=writes))
    transaction.changes.added[_WORKERS, str(worker)] += int(before is None)
    _release(transaction, worker, renewal.released_until)


def _grant(transaction: Transaction, worker: int, asks: Sequence[Ask]) -> list[int]:
    counters = [_held(worker, ask.campaign, ask.day) for ask in asks]
    counters += [counter for ask in asks if ask.wanted_nanos for counter in _limits(ask)]
    stored = dict(zip(counters, transaction.backend.counters(counters), strict=True))
    # Returns come first: what yesterday's lease gives back, today's may take.
    for ask in asks:
        change = ask.holding_nanos - stored[_held(worker, ask.campaign, ask.day)]
        _hold(transaction, worker, ask.campaign, ask.day, change)
    granted = []
    for ask in asks:
        limits = _limits(ask) if ask.wanted_nanos else {}
        rooms = [most - stored[name] - transaction.changes.added[name] for name, most in limits.items()]
        if grant := max(0, min([ask.wanted_nanos, *rooms])):
            _hold(transaction, worker, ask.campaign, ask.day, grant)
            transaction.changes.ceilings.update(limits)
            transaction.changes.added[DAYS, str(ask.day)] = 1
        granted.append(grant)
    return granted


def _free(transaction: Transaction, worker: int) -> list[str]:
    """End a dead worker's leases, and name their campaigns."""
    campaigns = []
    for name, nanos in transaction.backend.book(f"held:{worker}").items():
        day, campaign = name.split(":", 1)
        _hold(transaction, worker, campaign, int(day), -nanos)
        campaigns.append(campaign)
    transaction.changes.deleted.append(_key(worker))
    transaction.changes.added[_WORKERS, str(worker)] -= 1
    _release(transaction, worker, _FOREVER)
    return campaigns


def _release(transaction: Transaction, worker: int, until: int) -> None:
    [before] = transaction.backend.counters([released_until(worker)])
    transaction.changes.added[released_until(worker)] += until - before


def _hold(transaction: Transaction, worker: int, campaign: str, day: int, nanos: int) -> None:
    added = transaction.changes.added
    added[_held(worker, campaign, day)] += nanos
    added[of_day(campaign, day, "committed")] += nanos
    added[of_flight(campaign, "committed")] += nanos


def _limits(ask: Ask) -> dict[Counter, int]:
    budgets = {
        of_day(ask.campaign, ask.day, "committed"): ask.daily,
        of_flight(ask.campaign, "committed"): ask.total,
    }
    return {counter: budget for counter, budget in budgets.items() if budget is not None}


def _held(worker: int, campaign: str, day: int) -> Counter:
    return f"held:{worker}", f"{day}:{campaign}"


def _key(worker: int) -> str:
    return f"worker:{worker}"
