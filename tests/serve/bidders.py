"""A bidder on loopback, with a clock that the test moves."""

import asyncio
import http.client
import json
import socket
import threading
from contextlib import AsyncExitStack, contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from bidwright.serve.clocks import Clock
from bidwright.serve.server import running

MONDAY = datetime(2030, 1, 7, tzinfo=UTC).timestamp()
NOON = MONDAY + 43_200
BANNER = '{ type = "banner", width = 300, height = 250, image = "https://cdn.example/ad.png" }'


class SetClock(Clock):
    def __init__(self, time):
        self.time = time

    def now(self):
        return self.time


class Reply(NamedTuple):
    status: int
    body: bytes
    headers: dict

    @property
    def json(self):
        return json.loads(self.body)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def campaign(name="shoes", extra="", *, strategy="fixed:bid=2", creative=BANNER, money="daily_budget = 1000"):
    return f"""
[campaigns.{name}]
landing = "https://www.{name}.example/?id={{click_id}}"
max_bid = 50
strategy = "{strategy}"
creatives.ad = {creative}
{money}
{extra}
"""


def request(imp=None, **changes):
    return {"id": "r", "imp": [{"id": "1", "banner": {"w": 300, "h": 250}} | (imp or {})]} | changes


def filled(address, **macros):
    for name, value in macros.items():
        address = address.replace(f"${{AUCTION_{name.upper()}}}", str(value))
    return address


def call(connection, address, body=None, headers=None, method=None):
    path = "/" + address.split("/", 3)[3] if "://" in address[:8] else address
    body = json.dumps(body).encode() if isinstance(body, dict) else body
    connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
    response = connection.getresponse()
    return Reply(response.status, response.read(), {k.lower(): v for k, v in response.getheaders()})


class Bidder:
    def __init__(self, path, port, clock, worker, loop):
        self.path, self.port, self.clock, self.worker, self._loop = path, port, clock, worker, loop
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def move_to(self, time):
        self.clock.time = time
        self.run(self.worker.catch_up())

    def call(self, address, body=None, headers=None, method=None):
        return call(self.connection, address, body, headers, method)

    def bids(self, asked, exchange="x"):
        reply = self.call(f"/bid/{exchange}", {"tmax": 60_000} | asked)
        assert reply.status in (200, 204)
        return reply.json["seatbid"][0]["bid"] if reply.status == 200 else []

    def bid(self, asked=None, exchange="x"):
        [bid] = self.bids(asked or request(), exchange)
        return bid

    def buy(self, asked=None, price=1):
        bid = self.bid(asked)
        assert self.call(filled(bid["burl"], price=price)).status == 204
        return bid

    def reasons(self, asked, exchange="x"):
        [impression] = self.call(f"/explain?exchange={exchange}", asked).json["impressions"]
        return {answer["campaign"]: answer["reason"] for answer in impression["campaigns"]}

    def totals(self, name="shoes"):
        """By day, in order."""
        return list(self.worker.store.totals()[name].values())


@contextmanager
def bidder(folder, config, *, time=NOON, port=None):
    """With no `time`, it keeps the real one and does its own chores."""
    path, port, clock = folder / "bidder.toml", port or free_port(), time and SetClock(time)
    path.write_text(config if "[exchanges" in config else config + "\n[exchanges.x]", encoding="utf-8")
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        entering = stack.enter_async_context(running(path, port=port, clock=clock))
        live = Bidder(path, port, clock, asyncio.run_coroutine_threadsafe(entering, loop).result(), loop)
        stack.callback(live.connection.close)
        yield live
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
