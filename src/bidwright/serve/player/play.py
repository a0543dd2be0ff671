"""Sends a log's auctions, clicks and conversions in order, each at its time."""

import heapq
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from os import PathLike
from typing import Any

import msgspec
import numpy as np

from bidwright.arrays import Floats
from bidwright.backtest.scored import price_nanos, refusal_to_replay, seconds
from bidwright.errors import InputError
from bidwright.features.history import ASSUMED_CLICK_DELAY_US
from bidwright.logs import AuctionLog, LogSource, ReadOptions, read_log
from bidwright.market.logged_prices import is_uncertain
from bidwright.money import cpm_to_nanos
from bidwright.progress import track
from bidwright.serve.client import Client
from bidwright.serve.config import load_config
from bidwright.serve.player.exchange import Held, LogExchange
from bidwright.serve.player.requests import Requests

_DAY_S = 86_400
_CONNECTIONS = 8
_TOO_LATE = object()


class Played(msgspec.Struct):
    auctions: int = 0
    skipped: int = 0
    """Further auctions, which were not sent because the bidder's clock had left them behind."""
    bids: int = 0
    wins: int = 0
    spend: float = 0.0
    clicks: int = 0
    conversions: int = 0
    prices: list[float] = []
    """The CPM that was bid on each auction, or 0."""

    def totals(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in self.__struct_fields__ if name != "prices"}


def play(
    config: str | PathLike[str],
    log: LogSource,
    *,
    exchange: str | None = None,
    port: int | None = None,
    rate: float | None = None,
    wait_until: Callable[[float], object] | None = None,
    reading: ReadOptions | None = None,
) -> Played:
    """By default, each auction is sent when the bidder's clock shows its time of day, until that day ends.

    With a `rate`, the whole log is sent at so many auctions a second. With `wait_until`, it is sent one call
    at a time, and that function is given the log's time before each auction, click and conversion.
    """
    loaded = load_config(config, port=port)
    name = loaded.exchange_named(exchange)
    auctions = read_log(log, reading or ReadOptions(timezone=loaded.timezone)).in_time_order()
    if refusal := refusal_to_replay(auctions):
        raise InputError(refusal)
    with closing(Client(loaded.server, name)) as client:
        connections = 1 if wait_until else _CONNECTIONS
        if wait_until is None:
            auctions, wait_until = _at_rate(auctions, rate) if rate else _by_bidders_clock(auctions, client)
        player = _Player(LogExchange(loaded, name, client), auctions, wait_until)
        return player.play(Requests(loaded, auctions.features), connections)


class _Player:
    def __init__(self, exchange: LogExchange, log: AuctionLog, wait_until: Callable[[float], object]) -> None:
        self._exchange, self._log, self._wait_until = exchange, log, wait_until
        self._times, self._played = _times(log), Played()
        self._events: list[tuple[float, str, float | None]] = []
        """A heap of times, addresses to call, and for a click the time of its conversion."""

    def play(self, requests: Requests, connections: int) -> Played:
        held: deque[tuple[dict[str, Any], float, Future[Held]]] = deque()
        with ThreadPoolExecutor(connections) as pool:
            rows = track(self._rows(), "Playing", len(self._log))
            for number, (row, now, price, is_known) in enumerate(rows):
                self._follow_events(now)
                if self._wait_until(now) is _TOO_LATE:
                    self._played.skipped += 1
                    continue
                request = requests.of(row, number)
                asked = pool.submit(self._exchange.hold, request, price, price_is_known=is_known)
                held.append((row, now, asked))
                while held and (len(held) >= connections or held[0][2].done()):
                    self._count(*held.popleft())
            while held:
                self._count(*held.popleft())
        self._wait_until = lambda _: None
        self._follow_events(math.inf)
        return self._played

    def _rows(self) -> Iterator[tuple[dict[str, Any], float, int, bool]]:
        log, prices = self._log, price_nanos(self._log)
        if log.has("floor"):
            prices = np.maximum(prices, cpm_to_nanos(log.frame["floor"].to_numpy()))
        is_known = ~log.frame.select(is_uncertain(log)).to_series().to_numpy()
        columns = self._times.tolist(), prices.tolist(), is_known.tolist()
        return zip(log.frame.iter_rows(named=True), *columns, strict=True)

    def _count(self, row: dict[str, Any], now: float, asked: Future[Held]) -> None:
        (bid, paid, click), played = asked.result(), self._played
        played.auctions, played.bids = played.auctions + 1, played.bids + (bid > 0)
        played.prices.append(bid)
        if paid is None:
            return
        played.wins, played.spend = played.wins + 1, round(played.spend + paid / 1000, 9)
        if row.get("click") and click:
            clicked = max(_time(row, "click_time") or now + ASSUMED_CLICK_DELAY_US / 1e6, now)
            converted = max(_time(row, "conversion_time") or 0, clicked) if row.get("conversion") else None
            heapq.heappush(self._events, (clicked, click, converted))

    def _follow_events(self, until: float) -> None:
        while self._events and self._events[0][0] <= until:
            now, address, converted = heapq.heappop(self._events)
            self._wait_until(now)
            conversion, is_click = self._exchange.follow(address), address.startswith("/click")
            self._played.clicks += is_click
            self._played.conversions += not is_click
            if conversion and converted is not None:
                heapq.heappush(self._events, (converted, conversion, None))


def _time(row: dict[str, Any], column: str) -> float | None:
    return row[column].timestamp() if row.get(column) else None


def _times(log: AuctionLog) -> Floats:
    """A log with no times is spread evenly over a day."""
    times = seconds(log, "time")
    return np.linspace(0, _DAY_S, len(log), endpoint=False) if times is None else times


def _at_rate(log: AuctionLog, rate: float) -> tuple[AuctionLog, Callable[[float], None]]:
    if not 0 < rate < math.inf:
        raise InputError("--rate takes a number of auctions a second, above 0.")
    times, began = _times(log), time.monotonic()
    return log, lambda now: time.sleep(max(began + int(times.searchsorted(now)) / rate - time.monotonic(), 0))


def _by_bidders_clock(log: AuctionLog, client: Client) -> tuple[AuctionLog, Callable[[float], object]]:
    """Up to a day of the log, starting at the time of day that the bidder's clock shows."""
    health, times = msgspec.json.decode(client.call("/healthz").body), _times(log)
    start = times[0] - (times[0] - health["time"]) % _DAY_S
    start += _DAY_S * bool(times[0] - start > _DAY_S / 24 and times[-1] > start + _DAY_S)
    first, stop = times.searchsorted([start, start + _DAY_S]).tolist()
    began = time.monotonic()

    def wait_until(now: float) -> object:
        early_s = began + (now - start) / health["speed"] - time.monotonic()
        if early_s > 0 and now > times[first]:  # The first goes at once, since it starts a rehearsal's clock.
            time.sleep(early_s)
        return _TOO_LATE if early_s < -1 else None

    return log.rows(first, stop), wait_until
