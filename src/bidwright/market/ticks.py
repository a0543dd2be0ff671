"""Where the ticks of a replay begin and end."""

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.bidding.bidder import Tick
from bidwright.compiled import kernel
from bidwright.market.market import Market

WHOLE_PERIOD = Tick(auctions=2**62, seconds=np.inf)


def cut_into_ticks(market: Market, tick: Tick) -> Integers:
    """A row for each tick: its period's first auction, its own first auction, and the one after its last."""
    auctions, seconds, warm_up = tick
    return _cut(market.period_edges, market.auctions.time, max(int(auctions), 1), float(seconds), warm_up)


@kernel
def tick_end(start: int, time: float, auctions: int, seconds: float, warm_up: bool) -> tuple[int, float]:
    """The auction number and the time before which a tick ends, given those of its first auction."""
    length = min(auctions, 2 + start // 8) if warm_up else auctions
    return start + length, (np.floor(time / seconds) + 1) * seconds


@kernel
def _cut(period_edges: Integers, time: Floats, auctions: int, seconds: float, warm_up: bool) -> Integers:
    ticks = []
    for period in range(len(period_edges) - 1):
        start = opened = period_edges[period]
        while start < period_edges[period + 1]:
            stop, deadline = tick_end(start, time[start], auctions, seconds, warm_up)
            stop = min(stop, period_edges[period + 1])
            if time[start] < deadline <= time[stop - 1]:
                stop = start + 1
                while time[stop] < deadline:
                    stop += 1
            ticks.append((opened, start, stop))
            start = stop
    rows = np.empty((len(ticks), 3), np.int64)
    for number, (opened, start, stop) in enumerate(ticks):
        rows[number, 0], rows[number, 1], rows[number, 2] = opened, start, stop
    return rows
