import asyncio
import signal
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from bidwright.errors import InputError
from bidwright.serve.ledger import LEASE_S, StoreUnavailable, open_store, redis_backend, sqlite_backend
from bidwright.serve.ledger.booking import RECORD_LIFETIME_S
from tests.serve.ledger.driver import DAY, START, Worker, budget


def test_workers_that_start_together_share_their_secrets(store_location):
    with ThreadPoolExecutor(4) as threads:
        [secret] = set(threads.map(lambda _: open_store(store_location).secret("tokens"), range(4)))
    assert len(secret) == 32
    assert open_store(store_location).secret("users") != secret


def test_only_its_owner_can_read_the_file(tmp_path):
    with closing(open_store(tmp_path / "new" / "ledger.db")) as store:
        store.secret("tokens")
        assert {stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "new").iterdir()} == {0o600}


@pytest.mark.parametrize(
    ("script", "message"),
    [("PRAGMA user_version = 2", "has format 2"), ("PRAGMA application_id = 0", "another program's")],
)
def test_a_database_of_another_kind_is_refused(tmp_path, script, message):
    open_store(tmp_path / "ledger.db").close()
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as connection:
        connection.execute(script)
    with pytest.raises(InputError, match=message):
        open_store(tmp_path / "ledger.db")


def test_a_wrong_location_is_explained(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Not a database. " * 50)
    for location in (notes, tmp_path, notes / "ledger.db", "postgres://127.0.0.1/ledger"):
        with pytest.raises(InputError, match="ledger"):
            open_store(location)
    assert notes.read_text() == "Not a database. " * 50


def test_sqlite_prunes_what_has_outlived_its_token(run, tmp_path):
    store = open_store(tmp_path / "ledger.db")
    worker, secret = Worker(run, store, budget()), store.secret("tokens")
    token = worker.bid()
    worker.tell("bill", token, 1)
    record = f"bid:{token.worker}:{token.serial}"
    for age, kept in ((RECORD_LIFETIME_S - 1, True), (RECORD_LIFETIME_S + 1, False)):
        worker.sync(START + age)
        assert bool(store.backend.records([record])) == kept
    assert (store.secret("tokens"), store.totals([DAY])["shoes"][DAY].billed_nanos) == (secret, 1)


def test_redis_is_told_each_records_lifetime(run, redis_server):
    worker = Worker(run, open_store(redis_server.url.replace("redis:", "valkey:")), budget())
    token = worker.bid()
    worker.tell("bill", token, 1)
    lifetime = redis_server.client.ttl(f"bidwright:record:bid:{token.worker}:{token.serial}")
    assert lifetime == pytest.approx(RECORD_LIFETIME_S, abs=600)


@pytest.mark.parametrize(
    ("setting", "value"), [("appendfsync", "everysec"), ("maxmemory-policy", "volatile-lru")]
)
def test_a_server_that_could_lose_a_bill_is_refused(run, redis_server, setting, value):
    worker = Worker(run, open_store(redis_server.url), budget())
    redis_server.client.config_set(setting, value)
    with pytest.raises(StoreUnavailable, match=setting):
        worker.tell("bill", worker.bid(), 1)
    with pytest.raises(InputError, match=setting):
        open_store(redis_server.url)


def test_a_server_that_lost_its_data_is_not_taken_for_unspent_budgets(run, redis_server):
    worker = Worker(run, open_store(redis_server.url), budget(total=1000))
    redis_server.client.flushall()
    with pytest.raises(StoreUnavailable, match="lost the ledger"):
        worker.sync()


def test_a_server_out_of_memory_books_nothing_by_halves(run, redis_server):
    store = open_store(redis_server.url)
    worker = Worker(run, store, budget())
    token = worker.bid()
    redis_server.client.config_set("maxmemory", 1)
    with pytest.raises(StoreUnavailable, match="memory"):
        worker.tell("bill", token, 70)
    redis_server.client.config_set("maxmemory", 0)
    assert worker.tell("bill", token, 70)
    assert store.totals()["shoes"][DAY].billed_nanos == 70


def test_a_message_never_shows_the_password(redis_server):
    redis_server.client.config_set("requirepass", "right")
    with pytest.raises(InputError, match=f"127.0.0.1:{redis_server.port}") as caught:
        open_store(redis_server.url.replace("//", "//:hunter2@"))
    assert "hunter2" not in str(caught.value)


def test_a_worker_stops_at_the_end_of_its_lease_and_resumes(run, store_location, request, monkeypatch):
    for backend in (sqlite_backend, redis_backend):
        monkeypatch.setattr(backend, "TIMEOUT_S", 0.5)
    store = open_store(store_location)
    worker = Worker(run, store, budget(total=1000))
    if store_location.startswith("redis:"):
        server = request.getfixturevalue("redis_server").process
        server.send_signal(signal.SIGSTOP)
        restore = lambda: server.send_signal(signal.SIGCONT)  # noqa: E731
    else:
        blocker = sqlite3.connect(store_location)
        blocker.execute("BEGIN IMMEDIATE")
        restore = blocker.close
    with pytest.raises(StoreUnavailable):
        worker.sync(START + 1)
    token, later = worker.bid(now=START + LEASE_S), START + LEASE_S + 1
    with pytest.raises(StoreUnavailable):
        worker.tell("bill", token, 70, now=later)
    assert worker.bid(now=later) is None
    restore()
    assert worker.tell("bill", token, 70, now=later)
    worker.sync(later)
    assert worker.ledger.available[0] == 930


class TestRaces:
    """Redis takes no lock, so another worker can act between a transaction's reads and its commit."""

    @pytest.fixture
    def race(self, run, redis_server, monkeypatch):
        def prepare(terms, rival_acts):
            store = open_store(redis_server.url)
            worker, rival = Worker(run, store, terms), Worker(run, open_store(redis_server.url), terms)
            commit = store.backend.commit

            def overtaken(changes):
                monkeypatch.undo()
                rival.run = asyncio.run
                rival_acts(rival)
                return commit(changes)

            monkeypatch.setattr(store.backend, "commit", overtaken)
            return store, worker, rival

        return prepare

    def test_a_bill_at_two_workers_is_booked_by_one(self, race):
        store, worker, _ = race(budget(), lambda rival: rival.tell("bill", token, 70))
        token = worker.bid()
        assert not worker.tell("bill", token, 70)
        assert store.totals()["shoes"][DAY].billed_nanos == 70

    def test_two_bills_for_one_user_are_both_counted(self, race):
        _, worker, _ = race(budget(), lambda rival: rival.tell("bill", rival.bid(user="ann"), 70))
        worker.tell("bill", worker.bid(user="ann"), 70)
        assert worker.ledger.users.get("ann").impressions("shoes", 0) == 2

    def test_the_last_of_a_budget_is_leased_once(self, race):
        def lease(worker):
            worker.set_budgets(budget(daily=100, day=DAY + 1))
            worker.sync()

        _, worker, rival = race(budget(daily=100), lease)
        lease(worker)
        assert (worker.ledger.available[0], rival.ledger.available[0]) == (0, 100)

    def test_a_bill_overtaken_by_its_release_is_late(self, race):
        store, worker, bidder = race(budget(), lambda bidder: bidder.sync(START + 20))
        worker.tell("bill", bidder.bid(lasts=10), 70, now=START + 9)
        assert store.totals()["shoes"][DAY].late_nanos == 70
