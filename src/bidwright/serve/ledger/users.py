"""A worker's bounded copy of what is known about users. Reading it never waits."""

from bisect import bisect_right
from collections import OrderedDict, defaultdict
from collections.abc import Collection

from bidwright.features.history import UserHistory
from bidwright.serve.ledger.notices import release_time
from bidwright.serve.ledger.tokens import Token
from bidwright.serve.ledger.user_records import USER_LIFETIME_S, UserNews, UserRecord, decode_user

CACHED_USERS = 200_000
MAX_OPEN_BIDS = 500_000
"""How many bids of one worker can count against caps until they expire. Further ones count once billed."""
_MAX_MISSES = 20_000

_OpenBids = dict[str, tuple[str, ...]]
"""For each user, the campaign of each of their open bids."""


class UserState:
    """One user's record at the moment of `Users.get`, and this worker's bids for them as they come."""

    __slots__ = ("_open_bids", "_shown", "_user", "history")

    def __init__(self, user: str, record: UserRecord, open_bids: _OpenBids) -> None:
        self._user, self._shown, self._open_bids = user, record.shown, open_bids
        self.history: UserHistory = record.history

    def impressions(self, campaign: str, since: float) -> int:
        """The campaign's impressions after `since`, and its noted bids that may yet become impressions."""
        times = self._shown.get(campaign)
        count = len(times) - bisect_right(times, since) if times else 0
        return count + self._open_bids.get(self._user, ()).count(campaign)

    def most_impressions(self) -> int:
        """No campaign's `impressions` are more, so a higher cap needs no look."""
        shown = max(map(len, self._shown.values())) if self._shown else 0
        return shown + len(self._open_bids.get(self._user, ()))


_NO_RECORD = UserRecord()


class Users:
    """Holds the users who changed or were asked for most recently. A `Ledger` keeps it up to date.

    While every stored user fits, a miss means that there is nothing to fetch.
    Records stay encoded, which makes them small and hides them from the garbage collector.
    """

    def __init__(self, capacity: int = CACHED_USERS) -> None:
        self.capacity = capacity
        self._records: OrderedDict[str, str] = OrderedDict()
        self._holds_all = True
        self._missed: set[str] = set()
        self._open_bids: _OpenBids = {}
        self._expiring: defaultdict[int, defaultdict[str, dict[str, int]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        """How many open bids there are, by the second of their release, their campaign and their user."""
        self._noted = 0
        self._now = 0.0

    def __len__(self) -> int:
        return len(self._records)

    def get(self, user: str) -> UserState:
        """What is known here. If the store may know more, the next sync fetches it."""
        if (text := self._records.get(user)) is not None:
            self._records.move_to_end(user)
            record = decode_user(text)
            if self._now - record.updated <= USER_LIFETIME_S:
                return UserState(user, record, self._open_bids)
        elif not self._holds_all and len(self._missed) < _MAX_MISSES:
            self._missed.add(user)
        return UserState(user, _NO_RECORD, self._open_bids)

    def note_bid(self, token: Token) -> None:
        """Count a bid as an impression until its loss, bill or expiry."""
        if (user := token.user) and self._noted < MAX_OPEN_BIDS:
            counts = self._expiring[release_time(token.expires)][token.campaign]
            counts[user] = counts.get(user, 0) + 1
            self._open_bids[user] = (*self._open_bids.get(user, ()), token.campaign)
            self._noted += 1

    def resolve_bid(self, token: Token) -> None:
        """Call it once for a bid."""
        bucket = self._expiring.get(release_time(token.expires))
        if bucket and (counts := bucket.get(token.campaign)) and counts.get(token.user):
            counts[token.user] -= 1
            self._forget(token.user, token.campaign)

    def release(self, now: float) -> None:
        self._now = now
        for second in [second for second in self._expiring if second <= now]:
            for campaign, counts in self._expiring.pop(second).items():
                for user, count in counts.items():
                    for _ in range(count):
                        self._forget(user, campaign)

    def take_missed(self) -> Collection[str]:
        missed, self._missed = self._missed, set()
        return missed

    def learn(self, news: UserNews) -> None:
        if news.overflowed:
            self._records.clear()  # Any of them may be out of date.
            self._holds_all = False
        for user, text in news.records.items():
            self._records[user] = text
            self._records.move_to_end(user)
        while len(self._records) > self.capacity:
            self._records.popitem(last=False)
            self._holds_all = False

    def _forget(self, user: str, campaign: str) -> None:
        self._noted -= 1
        if len(bids := self._open_bids.pop(user)) > 1:
            place = bids.index(campaign)
            self._open_bids[user] = bids[:place] + bids[place + 1 :]
