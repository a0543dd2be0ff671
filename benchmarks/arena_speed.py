"""The time that a day of 48 advertisers takes, and how near their strategies come to an equilibrium.

`python benchmarks/arena_speed.py 20000` tries it on a shorter day.
"""

import sys
from collections.abc import Iterator
from functools import partial
from statistics import fmean
from typing import Any

from harness import best_seconds, print_table

from bidwright.arena import compete

ADVERTISERS = 48
SEEDS = range(5)
MARKETS: dict[str, dict[str, Any]] = {
    "`auto`, second price": {},
    "`dual`, second price": {"strategies": "dual"},
    "`auto`, `dual`, `pid` and `lyapunov`": {"strategies": ["auto", "dual", "pid", "lyapunov"]},
    "`auto`, GSP with 3 slots": {"auction": "gsp"},
    "`auto`, first price": {"auction": "first"},
}


def speed(auctions: int) -> Iterator[list[str]]:
    """Of the whole call: drawing the day, playing it, and finding every advertiser's best deviation."""
    runs = [partial(compete, ADVERTISERS, auctions=auctions, **settings) for settings in MARKETS.values()]
    for name, seconds in zip(MARKETS, best_seconds(*runs, repeats=3), strict=True):
        yield [name, f"{seconds:.2f}", f"{ADVERTISERS * auctions / seconds / 1e6:.1f}"]


def equilibrium(auctions: int) -> Iterator[list[str]]:
    for name, settings in MARKETS.items():
        days = [compete(ADVERTISERS, auctions=auctions, seed=seed, **settings) for seed in SEEDS]
        gaps = [[getattr(day, key) for day in days] for key in ("nash_gap", "steady_nash_gap")]
        yield [
            name,
            f"{fmean(day.settled for day in days):.0f}",
            *(f"{fmean(each):.1%} ({min(each):.1%} to {max(each):.1%})" for each in gaps),
            f"{fmean(day.evenness.gini for day in days):.3f}",
            f"{fmean(day.evenness_per_budget.gini for day in days):.3f}",
        ]


def main(auctions: int = 500_000) -> None:
    print_table([f"{ADVERTISERS} advertisers, {auctions:,} auctions", "Seconds", "M bids/s"], speed(auctions))
    measures = ["Settled", "Largest gain", "At mid-day", "Gini", "Gini per budget"]
    print_table([f"Mean of {len(SEEDS)} simulated days", *measures], equilibrium(auctions))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
