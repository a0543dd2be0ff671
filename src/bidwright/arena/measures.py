"""What each advertiser bought, whether its multiplier settled, and how evenly a thing is shared."""

from typing import NamedTuple

import numpy as np

from bidwright.arena.day import Day
from bidwright.arena.results import Evenness
from bidwright.arena.rules import Rules
from bidwright.arena.settlement import NOBODY, Standings, cost_nanos, expected_clicks
from bidwright.arrays import Floats, Integers
from bidwright.compiled import kernel

SETTLED_WITHIN = 0.1


class Purchases(NamedTuple):
    """An entry for each advertiser."""

    impressions: Integers
    clicks: Integers
    spend_nanos: Integers
    value: Floats


@kernel
def purchases(day: Day, rules: Rules, standings: Standings, start: int, stop: int) -> Purchases:
    impressions, clicks, spend = np.zeros((3, len(day.offsets)), np.int64)
    value = np.zeros(len(day.offsets))
    for auction in range(start, stop):
        for slot in range(len(rules.discounts)):
            advertiser = standings.bidder[auction, slot]
            if advertiser != NOBODY:
                expected = expected_clicks(day, rules, advertiser, auction, slot)
                impressions[advertiser] += 1
                clicks[advertiser] += day.luck[auction, slot] < expected
                spend[advertiser] += cost_nanos(rules, standings, auction, slot)
                value[advertiser] += expected
    return Purchases(impressions, clicks, spend, value)


def settling(multipliers: Floats, opens: Floats) -> tuple[float, float | None]:
    """A multiplier's level, and the share of the day's auctions after which it kept near that, if it did.

    `opens` has that share for each window. The level is the median over the middle half of the day, and must
    be reached by mid-day. The last quarter is not judged: there, bids follow whatever money is left.
    """
    judged = opens < 3 / 4
    multipliers, opens = multipliers[judged], opens[judged]
    level = float(np.median(multipliers[len(multipliers) // 3 :]))
    astray = np.flatnonzero(np.abs(multipliers - level) > SETTLED_WITHIN * level)
    since = float(np.append(opens, 1)[astray[-1] + 1]) if len(astray) else 0.0
    return level, since if level > 0 and since <= 1 / 2 else None


def evenness(amounts: Floats) -> Evenness:
    total, count = amounts.sum(), len(amounts)
    if total == 0:
        return Evenness(None, None)
    ranks = 2 * np.arange(1, count + 1) - count - 1
    return Evenness(
        gini=float(ranks @ np.sort(amounts) / (count * total)),
        jain=float(total**2 / (count * (amounts @ amounts))),
    )
