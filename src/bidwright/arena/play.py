"""Plays a day block by block: all advertisers price a block, in threads, and then it is settled."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bidwright.arena.day import Day
from bidwright.arena.rules import Rules
from bidwright.arena.settlement import ACCOUNT, Book, Standings, settle
from bidwright.arena.teams import Turn, turn_of
from bidwright.arena.timetable import Timetable
from bidwright.arena.turn import Hall
from bidwright.arrays import Floats, Integers
from bidwright.bidding import BatchBidder, Bidder
from bidwright.bidding.bidder import is_compiled
from bidwright.budget import Flight, TrafficHistory
from bidwright.market.market import Market, read_only
from bidwright.market.ticks import cut_into_ticks
from bidwright.money import Nanos
from bidwright.parallel import thread_count
from bidwright.progress import track

WINDOWS = 48
_LONGEST_USUAL_BLOCK = 512
_BIDS_PER_THREAD = 4096
"""In one block. With fewer, waking a thread takes longer than its work."""


class Entrant(NamedTuple):
    bidder: Bidder | BatchBidder
    budget: Nanos


class Played(NamedTuple):
    standings: Standings
    multipliers: Floats
    """For each advertiser and window of the day, its bids over its values. NaN if no block began there."""


def usual_block(auctions: int) -> int:
    """The root of the count: the scale on which pacing controllers are built to react."""
    return min(math.isqrt(auctions), _LONGEST_USUAL_BLOCK)


def play(
    day: Day,
    flight: Flight,
    history: TrafficHistory | None,
    rules: Rules,
    entrants: Sequence[Entrant],
    block: int,
) -> Played:
    """The outcome does not depend on the number of threads."""
    count, bidders = len(day.time), [entrant.bidder for entrant in entrants]
    timetables: dict[int, Timetable] = {}
    for members in _grouped(bidders, _slot_seconds):
        plans = {member: (entrants[member].budget, bidders[member].slots) for member in members}
        timetables |= dict.fromkeys(members, Timetable(flight, history, day.time, plans))
    openings = np.unique(np.concatenate([timetable.edges for timetable in timetables.values()]))
    blocks = np.union1d(_block_edges(count, block), openings)

    teams = _grouped(bidders, _likeness)
    clock = Market.of(pctr=0, price_nanos=np.zeros(count, np.int64), time=day.time)
    hearings = [_hearings(bidders[team[0]], clock, timetables[team[0]].edges, blocks) for team in teams]
    # An odd number of cache lines, or the rows would all compete for the same few places in the cache.
    width = 8 * (max(int(np.diff(ends, prepend=0).max()) for ends in hearings) // 8 + 1 | 1)
    book = Book(np.zeros(len(bidders), ACCOUNT), np.empty((len(bidders), width), np.int64))
    standings = Standings.blank(count, len(rules.discounts))
    hall = Hall(day, rules, book, standings, *np.zeros((2, len(bidders), WINDOWS)))

    threads = max(min(thread_count(), len(bidders) * block // _BIDS_PER_THREAD), 1)
    crews: list[list[Turn]] = [[] for _ in range(threads)]
    for team, ends in zip(teams, hearings, strict=True):
        for share in filter(None, (team[thread::threads] for thread in range(threads))):
            own = [bidders[member] for member in share]
            left = timetables[share[0]].auctions_left
            min(crews, key=len).append(turn_of(hall, share, own, left, set(ends.tolist())))

    with ThreadPoolExecutor(threads) as pool:

        def take_turns(start: int, stop: int) -> None:
            others = [pool.submit(_work, crew, start, stop) for crew in crews[1:]]
            _work(crews[0], start, stop)
            for other in others:
                other.result()

        opening = set(openings.tolist())
        for start, stop in track(pairwise(blocks.tolist()), "Competing", len(blocks) - 1):
            if start in opening:
                take_turns(start, start)  # The last results of a stretch are heard against its own budget.
                for timetable in dict.fromkeys(timetables.values()):
                    timetable.open(start, book.accounts)
            take_turns(start, stop)
            settle(day, rules, book, standings, start, stop)
        take_turns(count, count)
    with np.errstate(invalid="ignore"):
        return Played(standings, hall.bid_sums / hall.value_sums)


def _work(crew: list[Turn], start: int, stop: int) -> None:
    for turn in crew:
        turn(start, stop)


def _block_edges(auctions: int, block: int) -> Integers:
    """Blocks are shorter as the day opens, when all is to be learned, and as it closes and money runs out."""
    edges = [0]
    while (start := edges[-1]) < auctions:
        edges.append(start + min(block, 2 + start // 8, 1 + (auctions - start) // 8))
    return np.array(edges)


def _hearings(bidder: Bidder | BatchBidder, clock: Market, stretches: Integers, blocks: Integers) -> Integers:
    """A bidder hears its results as soon as the block in which one of its ticks ends has been settled."""
    if isinstance(bidder, Bidder) and bidder.controller is None and not bidder.shades:
        return blocks[1:]
    ticks = cut_into_ticks(clock._replace(period_edges=read_only(np.unique(stretches))), bidder.tick)
    return np.unique(blocks[np.searchsorted(blocks, ticks[:, 2])])


def _grouped(
    bidders: Sequence[Bidder | BatchBidder], key: Callable[[Bidder | BatchBidder], Hashable]
) -> list[list[int]]:
    groups = defaultdict(list)
    for advertiser, bidder in enumerate(bidders):
        groups[key(bidder)].append(advertiser)
    return list(groups.values())


def _slot_seconds(bidder: Bidder | BatchBidder) -> float | None:
    return bidder.slots.seconds if bidder.slots else None


def _likeness(bidder: Bidder | BatchBidder) -> Hashable:
    """Equal for bidders that one compiled call can serve."""
    if isinstance(bidder, Bidder) and is_compiled(bidder):
        return bidder.rule, bidder.controller, bidder.tick, bidder.shades, _slot_seconds(bidder)
    return id(bidder)
