"""A worker that bids without pause, prints its tokens, and answers the notices on its standard input."""

import asyncio
import sys
import time
from contextlib import suppress

import msgspec

from bidwright.serve.ledger import Ledger, Notice, StoreUnavailable, open_store
from tests.serve.ledger.driver import START, budget, place_bid

SPEED = 10
BID_LASTS_S = 6
TERMS = (budget(total=30_000), budget(total=10**9, daily=20_000, campaign="hats"), budget(campaign="socks"))


def clock():
    """The same in every process, and faster than the real one."""
    return START + SPEED * time.monotonic()


def say(*message):
    print(msgspec.json.encode(message).decode(), flush=True)


async def bid(ledger):
    while True:
        for slot, terms in enumerate(TERMS):
            ledger.requests += 1
            if token := place_bid(ledger, terms, slot, 100, clock(), BID_LASTS_S, user="ann"):
                say("bid", token)
        await asyncio.sleep(0.01)


async def sync(ledger):
    while True:
        with suppress(StoreUnavailable):
            await ledger.sync(clock())
        await asyncio.sleep(0.03)


async def answer(ledger, notice):
    try:
        is_new = await ledger.submit(msgspec.structs.replace(notice, time=clock()))
    except StoreUnavailable:
        say("refused", notice)
    else:
        say("new" if is_new else "repeat", notice)


async def main(location):
    ledger = Ledger(open_store(location), BID_LASTS_S)
    ledger.set_budgets(TERMS)
    lines = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    async with asyncio.TaskGroup() as tasks:
        endless = [tasks.create_task(work(ledger)) for work in (bid, sync)]
        async for line in lines:
            tasks.create_task(answer(ledger, msgspec.json.decode(line, type=Notice)))
        for task in endless:
            task.cancel()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
