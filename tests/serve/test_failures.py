"""The real command under load, while its workers are killed and its store fails."""

import http.client
import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from bidwright.serve.ledger import open_store
from tests.serve.bidders import call, campaign, filled, free_port, request

BUDGET_NANOS, PRICE_NANOS = 1_500_000_000, 1_500_000
ASKED = request(tmax=60_000)


def wait_for(condition):
    for _ in range(12_000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


class Server:
    def __init__(self, folder, store, workers):
        self.port, self.store = free_port(), store
        money = (
            f"budget = {BUDGET_NANOS / 1e9}\nstart = {time.strftime('%F', time.gmtime(time.time() - 86_400))}"
        )
        money += f"\nend = {time.strftime('%F', time.gmtime(time.time() + 86_400))}"
        settings = f'[server]\nstore = "{store}"\nworkers = {workers}\n[exchanges.x]'
        (folder / "bidder.toml").write_text(
            campaign(money=money).replace("max_bid = 50", "max_bid = 2") + settings
        )
        self.command = [
            sys.executable,
            "-m",
            "bidwright",
            "serve",
            folder / "bidder.toml",
            "--port",
            str(self.port),
        ]
        self.process = subprocess.Popen(self.command)

    def call(self, address, body=None):
        """A new connection each time, so that any worker may answer. None if none did."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        with suppress(OSError, http.client.HTTPException), closing(connection):
            return call(connection, address, body)
        time.sleep(0.02)
        return None

    def workers(self):
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        return [int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]

    def totals(self):
        with closing(open_store(self.store)) as store:
            return list(store.totals()["shoes"].values())

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


class Exchange(threading.Thread):
    """Wins most bids, and sends each notice twice, out of order, until it is acknowledged."""

    def __init__(self, server, seed):
        super().__init__()
        self.server, self.rng = server, random.Random(seed)
        self.owed, self.billed, self.statuses, self.bidding = [], set(), set(), True
        self.quota = 0  # Of bills, so that the budget outlasts the failures.

    def run(self):
        while self.bidding or self.owed:
            asks = self.bidding and len(self.billed) < self.quota
            if asks and len(self.owed) < 20:
                self.ask()
            if self.owed and (len(self.owed) > 8 or not asks):
                self.notify(self.owed.pop(self.rng.randrange(len(self.owed))))
            elif not asks:
                time.sleep(0.01)

    def ask(self):
        reply = self.server.call("/bid/x", ASKED)
        self.statuses.add(reply and reply.status)
        if not reply or reply.status != 200:
            time.sleep(0.01)
            return
        [bid] = reply.json["seatbid"][0]["bid"]
        if bid["price"] >= PRICE_NANOS / 1e6 and self.rng.random() < 0.8:
            self.owed += [filled(bid[kind], price=PRICE_NANOS / 1e6) for kind in ("nurl", "burl", "burl")]
        else:
            self.owed += [filled(bid["lurl"], loss=102)] * 2

    def notify(self, address):
        reply = self.server.call(address)
        self.statuses.add(reply and reply.status)
        if not reply or reply.status != 204:
            self.owed.append(address)
            time.sleep(0.01)
        elif "/bill/" in address:
            self.billed.add(address)


def limit_files(pids, size):
    for pid in pids:
        with suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_no_bill_is_lost_or_repeated_and_the_budget_holds(tmp_path, store_location, request):
    server = Server(tmp_path, store_location, workers=2)
    exchanges = [Exchange(server, seed) for seed in range(3)]

    def billed():
        return sum(len(exchange.billed) for exchange in exchanges)

    def allow(more):
        for exchange in exchanges:
            exchange.quota = len(exchange.billed) + more

    def until_more_are_billed():
        target = billed() + 60
        allow(30)
        wait_for(lambda: billed() >= target)

    try:
        for exchange in exchanges:
            exchange.start()
        until_more_are_billed()
        os.kill(killed := server.workers()[0], signal.SIGKILL)
        wait_for(lambda: len(set(server.workers()) - {killed}) == 2)
        until_more_are_billed()

        redis = request.getfixturevalue("redis_server") if "://" in store_location else None
        writers = [redis.process.pid] if redis else server.workers()
        limit_files(writers, 1)  # As good as a full disk.
        allow(30)
        wait_for(lambda: any(503 in exchange.statuses for exchange in exchanges))
        if redis:
            redis.kill()
            redis.start()
        else:
            limit_files(writers, resource.RLIM_INFINITY)
        until_more_are_billed()
        allow(10_000)
        wait_for(lambda: all(getattr(server.call("/bid/x", ASKED), "status", 0) == 204 for _ in range(30)))
    finally:
        for exchange in exchanges:
            exchange.bidding = False
        for exchange in exchanges:
            exchange.join(60)
            exchange.owed.clear()
        status = server.stop()

    days = server.totals()
    assert status == 0
    assert sum(day.impressions for day in days) == billed()
    assert sum(day.billed_nanos for day in days) == billed() * PRICE_NANOS
    assert sum(day.billed_nanos - day.late_nanos + day.held_nanos for day in days) <= BUDGET_NANOS
    assert set().union(*(exchange.statuses for exchange in exchanges)) <= {200, 204, 503, None}


def test_a_stop_returns_the_lease_and_a_port_in_use_is_named(tmp_path):
    server = Server(tmp_path, tmp_path / "ledger.db", workers=1)
    try:
        wait_for(lambda: server.call("/healthz"))
        assert server.call("/bid/x", ASKED).status == 200
        second = subprocess.run(server.command, capture_output=True, text=True, check=False)
    finally:
        status = server.stop()

    assert (status, second.returncode) == (0, 2)
    assert f"Cannot listen on 127.0.0.1 port {server.port}" in second.stderr
    assert sum(day.held_nanos for day in server.totals()) == 2_000_000
    assert [file.suffix for file in (tmp_path / "bids").glob("bids-*")] == [".parquet"]
