"""What the store keeps about a user, and how workers hear that it changed."""

from bisect import insort
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec

from bidwright.features.history import UserHistory
from bidwright.serve.ledger.backend import Backend
from bidwright.serve.ledger.notices import Notice
from bidwright.serve.ledger.transaction import Transaction, entry_keys

USER_LIFETIME_S = 30 * 86_400
"""How long a user is remembered after their last impression or click. No cap's window may be longer."""
MAX_CAP = 100
"""How many impressions are counted for one user and campaign. No frequency cap may be higher."""

CHANGED_USERS = "changed_users"
"""The log of users whose records changed. It lasts as long as they do, so it also lists them all."""

_READ_AT_ONCE = 2_000


class UserRecord(msgspec.Struct, array_like=True, gc=False):
    updated: float = 0.0
    shown: dict[str, list[float]] = {}
    """Rising times of each campaign's latest impressions."""
    history: UserHistory = msgspec.field(default_factory=UserHistory)

    def add(self, notice: Notice) -> None:
        token, click = notice.token, notice.kind == "click"
        self.updated = max(self.updated, notice.time)
        self.history.add(notice.time if click else token.time, token.context, click=click)
        if not click:
            insort(self.shown.setdefault(token.campaign, []), token.time)
            oldest = self.updated - USER_LIFETIME_S
            self.shown = {name: times[-MAX_CAP:] for name, times in self.shown.items() if times[-1] >= oldest}


decode_user = msgspec.json.Decoder(UserRecord).decode


class UserNews(NamedTuple):
    records: dict[str, str]
    """From the least recently changed to the most."""
    overflowed: bool
    """Whether more users changed than were read."""


def record_events(transaction: Transaction, notices: Sequence[Notice]) -> None:
    """Add new bills and clicks to their users' records."""
    notices = [notice for notice in notices if notice.token.user and notice.kind != "conversion"]
    if not notices:
        return
    stored = transaction.claim([_key(notice.token.user) for notice in notices])
    records: dict[str, UserRecord] = {}
    for notice in notices:
        if (user := notice.token.user) not in records:
            record = decode_user(stored.get(_key(user), "[]"))
            records[user] = record if notice.time - record.updated <= USER_LIFETIME_S else UserRecord()
        records[user].add(notice)
    for user, record in records.items():
        transaction.write(_key(user), record, USER_LIFETIME_S)
    transaction.append(CHANGED_USERS, list(records), USER_LIFETIME_S)


def read_users(backend: Backend, after: int, last: int, missed: Collection[str], limit: int) -> UserNews:
    """The records of the `missed` users, and of at most `limit` that the log names between two entries."""
    changed: dict[str, None] = {}
    while last > after and len(changed) <= limit:
        keys = entry_keys(CHANGED_USERS, max(after, last - _READ_AT_ONCE), last)
        if not (entries := backend.records(keys)):
            break  # These have expired, and so have all before them.
        for key in reversed(keys):
            changed.update(dict.fromkeys(msgspec.json.decode(entries.get(key, "[]"))))
        last -= len(keys)
    users = [*missed, *reversed(list(changed)[:limit])]
    records: dict[str, str] = {}
    for start in range(0, len(users), _READ_AT_ONCE):
        keys = [_key(user) for user in users[start : start + _READ_AT_ONCE]]
        if found := backend.records(keys):
            records.update({key.partition(":")[2]: found[key] for key in keys if key in found})
    return UserNews(records, len(changed) > limit)


def _key(user: str) -> str:
    return f"user:{user}"
