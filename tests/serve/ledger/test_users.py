from datetime import UTC, datetime

import pytest

from bidwright.features.history import UserHistory
from bidwright.serve.ledger import USER_LIFETIME_S, user_records
from tests.serve.ledger.driver import START, budget


def shown(worker, user, since=0.0):
    return worker.ledger.users.get(user).impressions("shoes", since)


def show(worker, *users):
    for user in users:
        worker.tell("bill", worker.bid(user=user), 1)


def test_bills_and_clicks_make_the_history_that_a_replay_would(start):
    worker, expected = start(budget()), UserHistory()
    tokens = [worker.bid(now=START + step / 4, user="ann", context=(step, 7)) for step in range(9)]
    for token in tokens[::-1] * 2:
        worker.tell("bill", token, 1, now=START + 4)
    for token in tokens:
        expected.add(datetime.fromtimestamp(token.time, UTC), list(token.context))
    for kind in ("click", "click", "conversion"):
        worker.tell(kind, tokens[2], now=START + 5)
    expected.add(datetime.fromtimestamp(START + 5, UTC), [2, 7], click=True)
    assert worker.ledger.users.get("ann").history == expected
    assert worker.ledger.users.get("bob").history == UserHistory()
    assert (shown(worker, "ann"), shown(worker, "ann", START + 1), shown(worker, "bob")) == (9, 4, 0)
    assert worker.ledger.users.get("ann").impressions("hats", 0) == 0


def test_other_workers_know_after_one_sync_and_new_ones_from_the_start(start):
    first, second = start(budget()), start(budget())
    show(first, "ann", "ann")
    assert shown(second, "ann") == 0
    second.sync()
    assert shown(second, "ann") == shown(start(budget()), "ann") == 2


@pytest.mark.parametrize(("ending", "left"), [("loss", 0), ("bill", 1), ("expiry", 0)])
def test_an_open_bid_counts_until_it_ends(start, ending, left):
    worker = start(budget())
    token = worker.bid(user="ann")
    worker.ledger.users.note_bid(token)
    assert shown(worker, "ann") == 1
    if ending != "expiry":
        worker.tell(ending, token, 1)
        assert shown(worker, "ann") == left
    worker.sync(START + 20)
    assert shown(worker, "ann") == left


def test_each_open_bid_of_a_user_ends_once_and_by_itself(start):
    worker = start(budget())
    tokens = [worker.bid(user="ann") for _ in range(3)]
    for token in tokens:
        worker.ledger.users.note_bid(token)
    worker.tell("loss", tokens[0], 1)
    assert shown(worker, "ann") == 2
    worker.tell("bill", tokens[0], 1)  # Shown after all. The other two are still open.
    assert shown(worker, "ann") == 3
    worker.sync(START + 20)
    assert shown(worker, "ann") == 1


def test_the_cache_is_bounded_and_fetches_what_it_dropped(start):
    worker = start(budget(), cached_users=3)
    show(worker, *"abcde")
    for reader in (worker, start(budget(), cached_users=3)):
        assert [shown(reader, user) for user in "acdez"] == [0, 1, 1, 1, 0]
        reader.sync()
        assert (shown(reader, "a"), len(reader.ledger.users)) == (1, 3)


def test_a_worker_that_fell_far_behind_keeps_nothing_stale(start, monkeypatch):
    monkeypatch.setattr(user_records, "_READ_AT_ONCE", 2)
    writer, reader = start(budget()), start(budget(), cached_users=3)
    show(writer, "a")
    reader.sync()
    show(writer, *"abcdefg")
    reader.sync()
    assert shown(reader, "a") == 0
    reader.sync()
    assert shown(reader, "a") == 2


def test_a_miss_fetches_nothing_while_every_user_is_cached(start):
    worker = start(budget())
    show(worker, "ann")
    assert shown(worker, "bob") == 0
    assert not worker.ledger.users.take_missed()


def test_a_user_is_forgotten_after_the_stated_time(start):
    worker, later = start(budget()), START + USER_LIFETIME_S + 1
    show(worker, "ann")
    worker.sync(later)
    assert shown(worker, "ann") == 0
    worker.tell("bill", worker.bid(now=later, user="ann"), 1, now=later)
    assert worker.ledger.users.get("ann").history.counts == [1, 0]
