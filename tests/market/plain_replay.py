"""The replay's rules again, one auction at a time in plain Python, to hold the compiled replay to."""

import math

import numpy as np

from bidwright.bidding import Auction, Auctions, Feedback, Progress


def plain_replay(rows, bidder, budget, *, ties, episode):
    """`rows` are dicts with money in nanos. Returns each auction's bid and cost, the cost None if lost."""
    bids, costs, reported = [], [], set()
    tick_start = 0
    for number, row in enumerate(rows):
        seen = number % episode
        if seen == 0:
            left = budget
        to_come = min(episode - seen, len(rows) - number)
        cpm = bidder.rule(
            _auction(row), Progress(budget / 1e9, left / 1e9, seen, float(to_come)), bidder.params
        )
        bid = min(math.floor(min(cpm, 1e9) * 1e6 + 0.5), left) if cpm > 0 else 0

        to_beat = max(row["price"], row["floor"])
        cost = None
        if bid > to_beat or (ties == "win" and bid == to_beat and bid > 0):
            cost = bid if row["first_price"] else to_beat
            left -= cost
        bids.append(bid)
        costs.append(cost)

        if bidder.controller and (to_come == 1 or _tick_ends(rows, tick_start, number, bidder.tick)):
            arrived = _arrived(rows, costs, number) - reported
            reported |= arrived
            feedback = Feedback(
                tick_start,
                Auctions(*map(np.array, zip(*map(_auction, rows[tick_start : number + 1]), strict=True))),
                np.array(bids[tick_start:]) / 1e6,
                np.array(bids[tick_start:]) / 1e6,
                np.array([cost is not None for cost in costs[tick_start:]]),
                np.array([cost or 0 for cost in costs[tick_start:]]) / 1e6,
                np.array(sorted(arrived), np.int64),
            )
            bidder.controller(
                feedback, Progress(budget / 1e9, left / 1e9, seen, float(to_come)), bidder.params
            )
            tick_start = number + 1
    return bids, costs


def _auction(row):
    return Auction(row["pctr"], row["pctr"], row["floor"] / 1e6, row["first_price"], row["time"])


def _tick_ends(rows, start, number, tick):
    length = min(tick.auctions, 2 + start // 8) if tick.warm_up else tick.auctions
    return (
        number + 1 - start == length
        or rows[number + 1]["time"] // tick.seconds > rows[start]["time"] // tick.seconds
    )


def _arrived(rows, costs, number):
    """The bought auctions whose click is known before the next auction is held."""
    now = rows[number + 1]["time"] if number + 1 < len(rows) else math.inf
    return {
        earlier
        for earlier, row in enumerate(rows[: number + 1])
        if row["click"] and costs[earlier] is not None and row["time"] + row["delay"] <= now
    }
