import asyncio
import random

import pytest

from bidwright.errors import InputError
from bidwright.serve.ledger import (
    LEASE_S,
    TOKEN_LIFETIME_S,
    Notice,
    Quarter,
    StoreUnavailable,
    Totals,
    group_commit,
    marks,
    open_store,
)
from tests.serve.ledger.driver import DAY, START, Worker, budget


def day_of(store, day=DAY):
    return store.totals()["shoes"][day]


def test_a_bill_settles_a_reservation_once(start, store):
    worker = start(budget(total=1000))
    token = worker.bid(100, value=0.25)
    ledger = worker.ledger
    assert (ledger.available[0], ledger.reserved[0]) == (900, 100)
    assert [worker.tell("bill", token, 70) for _ in range(2)] == [True, False]
    assert (ledger.available[0], ledger.reserved[0], ledger.spent_today[0]) == (930, 0, 70)
    assert (ledger.spent_total[0], ledger.value_total[0]) == (70, 0.25)
    assert [worker.tell(kind, token) for kind in ("click", "conversion") * 2] == [True, True, False, False]
    assert [notice.kind for notice in worker.heard] == ["bill", "click", "conversion"]
    worker.sync()
    assert day_of(store) == Totals(70, 930, impressions=1, clicks=1, conversions=1, value=0.25)
    assert store.spend_over_time(DAY) == {"shoes": {START: Quarter(70, 1, 0.25)}}


def test_a_missing_price_or_one_above_the_bid_books_the_bid_and_is_flagged(start, store):
    worker = start(budget())
    worker.tell("bill", worker.bid(80), None)
    worker.tell("bill", worker.bid(60), 5000)
    worker.tell("bill", worker.bid(60, value=float("nan")), 0)
    assert [notice.flag for notice in worker.heard] == ["no_price", "above_bid", ""]
    totals = day_of(store)
    assert (totals.billed_nanos, totals.flagged_bills, totals.disputed_nanos, totals.value) == (
        140,
        2,
        4940,
        0,
    )


def test_tests_audits_and_outlived_tokens_are_never_billed(start, store):
    worker = start(budget())
    assert not worker.tell("bill", worker.bid(test=True), 50)
    assert not worker.tell("bill", worker.bid(), flag="audit")
    assert not worker.tell("bill", worker.bid(), 50, now=START + TOKEN_LIFETIME_S + 1)
    assert (day_of(store).impressions, worker.heard) == (0, [])


def test_a_bill_is_a_duplicate_for_as_long_as_its_token_lasts_and_across_restarts(start):
    first = start(budget())
    token = first.bid()
    first.tell("bill", token, 50)
    last_moment = START + TOKEN_LIFETIME_S
    second = start(budget(), now=last_moment)
    assert not second.tell("bill", token, 50, now=last_moment)
    assert second.ledger.spent_total[0] == 50


def test_a_late_bill_is_charged_to_the_day_of_its_bid(start, store):
    worker = start(budget(daily=1000))
    token, tomorrow = worker.bid(), START + 86_400
    worker.set_budgets(budget(daily=1000, day=DAY + 1))
    worker.sync(tomorrow)
    assert worker.tell("bill", token, 70, now=tomorrow)
    assert day_of(store) == Totals(70, 0, impressions=1, late_nanos=70)
    ledger = worker.ledger
    assert (ledger.available[0], ledger.spent_today[0], ledger.spent_total[0]) == (1000, 0, 70)


def test_yesterdays_lease_funds_today_at_the_first_sync(start):
    worker = start(budget(total=1000))
    worker.bid(100, lasts=10)
    worker.bid(30, lasts=50)
    worker.set_budgets(budget(total=1000, day=DAY + 1))
    worker.sync(START + 20)
    assert worker.ledger.available[0] == 970


def test_reservations_follow_their_campaign_to_a_new_slot(start):
    worker = start(budget(total=1000), budget(total=500, campaign="hats: 帽\t'"))
    token = worker.bid(slot=1)
    worker.set_budgets(budget(total=300, campaign="hats: 帽\t'"), budget(total=1000))
    assert worker.ledger.available.tolist() == [200, 1000]
    worker.tell("bill", token, 40)
    assert worker.ledger.available.tolist() == [260, 1000]
    assert worker.ledger.spent_total.tolist() == [40, 0]
    with pytest.raises(InputError, match="same name"):
        worker.set_budgets(budget(), budget())


def test_notices_reach_the_worker_that_bid_once(start, store):
    bidder, other = start(budget()), start(budget())
    won, lost = bidder.bid(), bidder.bid()
    for worker in (other, other, bidder):
        worker.tell("loss", lost)
    for kind in ("win", "bill", "win", "bill"):
        other.tell(kind, won, 70)
    other.sync()
    bidder.sync()
    assert sorted(notice.kind for notice in bidder.heard) == ["bill", "loss", "win"]
    assert (bidder.ledger.reserved[0], bidder.ledger.spent_today[0], other.heard) == (0, 70, [])
    other.tell("bill", lost, 20)
    bidder.sync()
    bidder.sync()
    assert (day_of(store).billed_nanos, day_of(store).late_nanos) == (90, 20)


def test_a_bill_at_another_worker_is_heard_before_its_bucket_is_released(start):
    bidder = start(budget(total=100))
    token = bidder.bid(100)
    start(budget(total=100)).tell("bill", token, 100, now=START + 9)
    bidder.sync(START + 20)
    assert (bidder.ledger.available[0], bidder.ledger.reserved[0]) == (0, 0)


def test_a_lease_covers_a_stated_time(start):
    worker = start(budget())
    assert worker.bid(lasts=60 + LEASE_S + 1) is None
    token = worker.bid(now=START + LEASE_S, lasts=60)
    assert worker.bid(now=START + LEASE_S + 0.1) is None
    worker.tell("loss", token)
    assert worker.ledger.available[0] == 0
    worker.sync(START + 6)
    assert worker.bid(now=START + 6)


def test_a_dead_workers_lease_is_held_until_its_last_possible_bid_has_expired(start):
    dead = start(budget(total=1000))
    token = dead.bid(now=START + LEASE_S, lasts=60)
    heir = start(budget(total=1000), now=token.expires)
    assert heir.ledger.available[0] == 0
    heir.tell("bill", token, 100, now=token.expires)
    for _ in range(2):
        heir.sync(token.expires + 3)
    assert heir.ledger.available[0] == 900


def test_a_worker_taken_for_dead_starts_again_from_nothing(start, store):
    slow = start(budget(total=1000))
    token = slow.bid()
    ahead = start(budget(total=1000), now=START + 100)
    slow.sync(START + 1)
    assert slow.ledger.available[0] + slow.ledger.reserved[0] + ahead.ledger.available[0] == 1000
    slow.tell("bill", token, 100, now=START + 2)
    assert day_of(store).late_nanos == 100


def test_closing_returns_what_is_unreserved(start, store, run):
    worker = start(budget(total=1000))
    worker.bid(100, lasts=10)
    run(worker.ledger.close(START))
    assert (worker.bid(), day_of(store).held_nanos) == (None, 100)
    heir = start(budget(total=1000))
    assert (heir.ledger.available[0], heir.ledger.traffic_share) == (900, 1.0)
    for _ in range(2):
        heir.sync(START + 15)
    assert heir.ledger.available[0] == 1000


def test_a_sudden_load_is_covered_after_one_sync(start):
    worker = start(budget(total=10**9))
    placed = []
    for tick in range(3):
        placed.append(sum(worker.bid() is not None for _ in range(1500)))
        worker.sync(START + tick / 10)
    assert placed == [256, 1500, 1500]


def test_an_idle_worker_leaves_the_money_to_a_busy_one(start):
    idle, busy = start(budget(total=5000)), start(budget(total=5000))
    for tick in range(40):
        now = START + tick / 10
        busy.ledger.requests += 100
        while token := busy.bid(100, now):
            busy.tell("bill", token, 100, now=now)
        busy.sync(now)
        idle.sync(now)
    assert busy.ledger.spent_total[0] >= 4900
    assert busy.ledger.traffic_share == pytest.approx(1 - idle.ledger.traffic_share, abs=0.01)
    assert busy.ledger.traffic_share > 0.99


def test_two_busy_workers_both_get_a_share_of_a_small_budget(start):
    workers = [start(budget(total=5000)), start(budget(total=5000))]
    for worker in workers * 4:
        worker.ledger.requests += 100
        worker.sync(START + 1)
    assert all(worker.ledger.available[0] >= 500 for worker in workers)


def test_amounts_beyond_53_bits_are_exact(start, store):
    total = 2**55 + 1
    worker = start(budget(total=total, max_bid=10**15))
    worker.tell("bill", worker.bid(10**15), 10**15 - 1)
    worker.sync()
    assert worker.ledger.available[0] == day_of(store).held_nanos == total - 10**15 + 1


def test_concurrent_bills_share_commits(start, store, run, monkeypatch):
    worker = start(budget())
    commits, commit = [], store.backend.commit
    monkeypatch.setattr(store.backend, "commit", lambda changes: commits.append(1) or commit(changes))
    monkeypatch.setattr(group_commit, "MAX_WAITING", 400)
    notices = [Notice("bill", worker.bid(10), START, 7) for _ in range(200)]

    async def submit_all():
        return await asyncio.gather(
            *map(worker.ledger.submit, notices * 2 + notices[:1]), return_exceptions=True
        )

    *answers, refused = run(submit_all())
    assert answers == [True] * 200 + [False] * 200
    assert isinstance(refused, StoreUnavailable)
    assert (len(commits), day_of(store).billed_nanos) == (1, 1400)


def test_a_quiet_sync_writes_nothing(start, store, monkeypatch):
    worker = start(*(budget(campaign=f"c{number}") for number in range(1000)))
    worker.sync()
    worker.tell("loss", worker.bid(10))
    monkeypatch.setattr(store.backend, "commit", lambda changes: pytest.fail("wrote"))
    worker.sync(START + 0.1)
    assert (worker.ledger.available == 25_600).all()


def test_a_failed_sync_leaves_its_errands_for_the_next(start, store, monkeypatch):
    def fail():
        raise StoreUnavailable

    bidder, other = start(budget()), start()
    bidder.tell("bill", bidder.bid(), 70)
    bidder.sync()
    other.sync()
    other.set_budgets(budget(total=0))
    other.tell("loss", bidder.bid())
    with monkeypatch.context() as patch:
        patch.setattr(store.backend, "transaction", fail)
        with pytest.raises(StoreUnavailable):
            other.sync()
    other.sync()
    bidder.sync()
    assert (other.ledger.spent_total[0], bidder.ledger.reserved[0]) == (70, 0)


def test_a_failing_listener_loses_nothing(start, caplog):
    worker = start(budget())
    worker.ledger.on_notice = lambda notice: 1 / 0
    assert worker.tell("bill", worker.bid(), 70)
    assert (worker.ledger.reserved[0], worker.ledger.spent_total[0]) == (0, 70)
    assert "ZeroDivisionError" in caplog.text


def test_old_bids_are_forgotten_but_their_bills_are_still_heard(start, monkeypatch):
    monkeypatch.setattr(marks, "_PAGE_BIDS", 4)
    worker = start(budget())
    first, second, *_ = [worker.bid() for _ in range(8)]
    worker.sync()
    worker.sync(START + 60)
    assert worker.tell("win", first, now=START + 60)
    worker.sync(START + 100)
    assert not worker.tell("win", second, now=START + 100)
    assert worker.tell("bill", second, 5, now=START + 100)
    assert [notice.kind for notice in worker.heard] == ["win", "bill"]


def test_a_day_spends_its_budget_with_few_wins_and_no_loss_notices(run, tmp_path):
    daily, chance = 300_000, random.Random(0)
    worker = Worker(run, open_store(tmp_path / "ledger.db"), budget(daily=daily, max_bid=1000))
    ledger = worker.ledger
    for second in range(0, 86_400, 60):
        now = START + second
        worker.sync(now)
        # Even pacing, with open bids counted at their expected cost.
        due = daily * (second + 60) / 86_400
        while ledger.spent_today[0] + ledger.cost_share[0] * ledger.reserved[0] < due:
            if not (token := worker.bid(500, now, lasts=55)):
                break
            if chance.random() < 0.05:
                worker.tell("bill", token, 350, now=now)
    assert 0.98 * daily <= ledger.spent_today[0] <= daily
    assert ledger.cost_share[0] == pytest.approx(0.05 * 0.7, rel=0.6)
