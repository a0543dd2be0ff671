"""Real processes on a real store, while things break."""

import asyncio
import random
import resource
import sys
from collections import Counter
from contextlib import contextmanager
from subprocess import PIPE

import msgspec
import pytest

from bidwright.serve.ledger import Notice, Token, open_store
from tests.serve.ledger.bidding_process import BID_LASTS_S, SPEED, TERMS
from tests.serve.ledger.driver import DAY

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")


class Exchange:
    """Bills some bids and loses others, telling any worker, out of order, often twice and sometimes late."""

    def __init__(self, location, root):
        self.location, self.root, self.chance = location, root, random.Random(0)
        self.workers, self.listeners, self.bidders = [], [], set()
        self.owed, self.sent_late, self.acknowledged = {}, set(), set()
        self.called_new, self.refusals, self.billing = Counter(), 0, True

    async def start_worker(self):
        command = (sys.executable, "-m", "tests.serve.ledger.bidding_process", self.location)
        worker = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, cwd=self.root)
        self.workers.append(worker)
        self.listeners.append(asyncio.create_task(self.listen(worker)))

    async def kill_worker(self):
        worker = self.workers.pop(0)
        worker.kill()
        await worker.wait()

    async def listen(self, worker):
        async for line in worker.stdout:
            word, subject = msgspec.json.decode(line)
            if word == "bid":
                self.auction(msgspec.convert(subject, Token))
            elif (notice := msgspec.convert(subject, Notice)).kind == "bill":
                self.refusals += word == "refused"
                self.called_new[notice.token] += word == "new"
                if word != "refused":
                    self.acknowledged.add(notice.token)

    def auction(self, token):
        self.bidders.add(token.worker)
        luck, later = self.chance.random(), asyncio.get_running_loop().call_later
        if luck < 0.5 and self.billing:
            notice = self.owed[token] = Notice("bill", token, 0, self.chance.randint(50, 100))
            later(self.chance.uniform(0, 0.1), self.send, Notice("win", token, 0))
        elif luck < 0.8:
            notice = Notice("loss", token, 0)
        else:
            return  # No notice ever comes.
        delay = 0
        if luck < 0.03 and token in self.owed:
            self.sent_late.add(token)
            delay = (BID_LASTS_S + 1) / SPEED
        for _ in range(self.chance.randint(1, 3)):
            later(delay + self.chance.uniform(0, 0.1), self.send, notice)

    def send(self, notice):
        if self.workers:
            self.chance.choice(self.workers).stdin.write(msgspec.json.encode(notice) + b"\n")

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                assert all(worker.returncode is None for worker in self.workers), "a worker died unaided"
                await asyncio.sleep(0.02)

    async def until_more_bills(self):
        goal = len(self.acknowledged) + 60
        await self.until(lambda: len(self.acknowledged) >= goal)

    async def until_more_refusals(self):
        goal = self.refusals + 10
        await self.until(lambda: self.refusals >= goal)

    async def collect(self):
        """Send again only what was never acknowledged, so that a lost acknowledged bill stays lost."""
        self.billing = False
        await asyncio.sleep((BID_LASTS_S + 1) / SPEED)
        async with asyncio.timeout(60):
            while unpaid := self.owed.keys() - self.acknowledged:
                for token in unpaid:
                    self.send(self.owed[token])
                await asyncio.sleep(0.2)


@contextmanager
def full_disk(processes):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    for process in processes:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    for process in processes:
        if process.returncode is None:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)


async def break_things(exchange, server):
    await asyncio.gather(*(exchange.start_worker() for _ in range(3)))
    await exchange.until(lambda: len(exchange.bidders) == 3)
    await exchange.until_more_bills()
    await exchange.kill_worker()
    await exchange.until_more_bills()

    with full_disk([server.process] if server else exchange.workers):
        await exchange.until_more_refusals()
        if server:
            server.kill()  # If it has not already stopped, as Redis does when it cannot write.
    if server:
        server.start()
    await exchange.until_more_bills()

    if server:
        server.kill()
        await exchange.until_more_refusals()
        server.start()
    else:
        # SQLite's restart: with nobody left, the next worker must recover the write-ahead log.
        await asyncio.gather(exchange.kill_worker(), exchange.kill_worker())
        await asyncio.gather(exchange.start_worker(), exchange.start_worker())
    await exchange.until_more_bills()

    def sold(campaign):
        return sum(bill.price_nanos for token, bill in exchange.owed.items() if token.campaign == campaign)

    await exchange.until(lambda: sold("shoes") > 29_000 and sold("hats") > 19_000)
    await exchange.collect()


def test_no_acknowledged_bill_is_lost_or_counted_twice(store_location, request):
    server = request.getfixturevalue("redis_server") if store_location.startswith("redis:") else None
    exchange = Exchange(store_location, request.config.rootpath)

    async def scenario():
        try:
            await break_things(exchange, server)
        finally:
            while exchange.workers:
                await exchange.kill_worker()
        await asyncio.gather(*exchange.listeners)

    asyncio.run(scenario())
    assert max(exchange.called_new.values()) == 1
    found = open_store(store_location).totals()
    for terms in TERMS:
        totals = found[terms.campaign][DAY]
        bills = [bill for token, bill in exchange.owed.items() if token.campaign == terms.campaign]
        assert (totals.impressions, totals.billed_nanos) == (len(bills), sum(b.price_nanos for b in bills))
        assert totals.late_nanos >= sum(
            bill.price_nanos for bill in bills if bill.token in exchange.sent_late
        )
        assert 0 < totals.billed_nanos - totals.late_nanos <= (terms.daily or terms.total or float("inf"))
